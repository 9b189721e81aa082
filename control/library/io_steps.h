/*
 * The five steps of a connection to an IO device, one exchange at a time. Each call returns as
 * libzfab's do, and its error names the step. ZF_ERR_INVALID means that what was asked for is not
 * there, and the error then lists what is.
 */
#pragma once

#include "control/library/io_line.h"
#include "control/library/io_target.h"

/* ---- Step 1 ---- */

/* The names of the bridges through which `host` may look, for json_decref(). */
int zf_io_find_bridges(struct zf_host *host, json_t **bridges, bool *file_has_units);

int zf_io_find_ports(struct zf_host *host, const char *bridge, struct zf_io_directory *directory);
int zf_io_find_paths(struct zf_host *host, const char *bridge, const struct zf_port_guid *port,
                     struct zf_io_path_records *records);

/* The same, through the first of the host's bridges that has a path. */
int zf_io_choose_bridge(struct zf_host *host, const struct zf_port_guid *port,
                        char bridge[ZF_IO_UNIT_NAME_SIZE], struct zf_io_path_records *records);

/* ---- Steps 2 and 3 ---- */

struct zf_io_found_controller {
    uint8_t slot;
    uint8_t service_count;
    uint64_t guid;
    char name[ZF_IO_CONTROLLER_NAME_MAX + 1];
    struct zf_io_service_entry services[ZF_IO_SERVICES_MAX];
};

/* A bit for each slot that has a controller. */
int zf_io_read_slots(struct zf_io_line *line, uint32_t *slots);
int zf_io_read_profile(struct zf_io_line *line, unsigned slot,
                       struct zf_io_found_controller *controller);
int zf_io_read_services(struct zf_io_line *line, struct zf_io_found_controller *controller);

/* What a target has as the index of a service. */
int zf_io_service_index(const struct zf_io_found_controller *controller, unsigned entry);

/* Both steps. */
int zf_io_locate(struct zf_io_line *line, const struct zf_io_target *target, uint64_t *service_id);

/* ---- Steps 4 and 5 ---- */

struct zf_io_host_connection {
    /* These are the caller's. The last two stay from one connection to the next. */
    uint64_t controller;
    uint64_t service_id;
    uint64_t nexus;
    uint32_t generation;

    uint64_t id; /* 0 while there is none */
    struct zf_io_parameters agreed;
};

/* `alternate` may be NULL. When it succeeds, no command of the nexus's from before is alive. */
int zf_io_establish(struct zf_io_line *line, struct zf_io_host_connection *connection,
                    const struct zf_io_path_record *alternate);

int zf_io_inquire(struct zf_io_line *line, const struct zf_io_host_connection *connection,
                  uint32_t unit, uint64_t *size, bool *writable);

/* Does nothing if there is no connection, and leaves this thread's error as it is. */
void zf_io_disconnect(struct zf_io_line *line, struct zf_io_host_connection *connection);

/* Adds the step, and what is there, to this thread's error from zf_io_target_parse(). */
int zf_io_fail_misspelt(struct zf_host *host, const struct zf_io_target *target);

int zf_io_status_code(unsigned status);

/* Unless `code` is 0, puts the step before this thread's error. Returns `code`. */
int zf_io_in_step(unsigned step, int code);
