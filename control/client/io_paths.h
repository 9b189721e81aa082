/* The first step of a connection to an IO unit: what the manager says, asked through a bridge. */
#pragma once

#include "control/client/client.h"

enum {
    ZF_IO_PORT_GUID_BYTES = 16,
    ZF_IO_UNIT_NAME_SIZE = 64,
};

struct zf_io_port_entry {
    uint8_t guid[ZF_IO_PORT_GUID_BYTES];
    uint64_t unit_serial;
    char unit[ZF_IO_UNIT_NAME_SIZE];
    uint16_t unit_iface;
    bool reachable; /* its link is up */
};

/* The ports of the units that share a partition with the bridge. Each unit's are together. */
struct zf_io_directory {
    struct zf_io_port_entry *ports; /* release with free() */
    size_t count;
};

struct zf_io_path_record {
    uint8_t guid[ZF_IO_PORT_GUID_BYTES]; /* of the port at which it ends */
    uint16_t host_iface;
    uint16_t unit_iface;
    uint16_t links;
};

struct zf_io_path_records {
    uint64_t unit_serial;
    char unit[ZF_IO_UNIT_NAME_SIZE];
    unsigned count; /* 1 or 2: the primary, which ends at the port if any does, and an alternate */
    struct zf_io_path_record paths[2];
    unsigned shared_links; /* that packets on both may cross */
    unsigned shared_switches;
};

enum zf_io_paths_result {
    ZF_IO_PATHS_FOUND,
    ZF_IO_PATHS_FAILED,       /* the call did: see zf_client_was_invalid() */
    ZF_IO_PATHS_UNKNOWN_PORT, /* or in another partition; the error lists the ports that there are
                               */
    ZF_IO_PATHS_NO_PATH,
    ZF_IO_PATHS_REFUSED, /* the bridge is in quarantine */
    ZF_IO_PATHS_NO_MANAGER,
};

/* `bridge` names one on the client's node. The errors of these two do not name the step. */
enum zf_io_paths_result zf_io_directory_fetch(struct zf_client *client, const char *bridge,
                                              struct zf_io_directory *directory,
                                              struct zf_error *error);
enum zf_io_paths_result zf_io_paths_fetch(struct zf_client *client, const char *bridge,
                                          const uint8_t guid[ZF_IO_PORT_GUID_BYTES],
                                          struct zf_io_path_records *records,
                                          struct zf_error *error);
