/*
 * A component's Control Space, found by following its pointers as any manager would. These are raw
 * bytes, and Core holds the MGR-UUID: publish single fields, never a whole structure.
 */
#pragma once

#include "control/http/redfish/query.h"
#include "control/layout/shape.h"

struct zf_registers {
    struct zf_query *query;
    const char *component;
    bool out_of_band;
    struct zf_error error; /* why the last read failed, or empty */
    uint8_t core[ZF_CORE_BYTES];
};

/* A table of routes, VC actions or interface masks. */
struct zf_registers_table {
    uint64_t address;
    struct zf_table_shape shape;
};

/* Reads Core. Failing is no failure of the query, since much can be said without registers. */
bool zf_registers_open(struct zf_registers *registers, struct zf_query *query,
                       const json_t *component);

bool zf_registers_read(struct zf_registers *registers, uint64_t address, void *bytes, size_t size);

/* For what cannot do without: fails the query if a read has failed. Returns NULL. */
json_t *zf_registers_give_up(const struct zf_registers *registers);

/* Each of these is also false if there is no such thing. */

bool zf_registers_interface(struct zf_registers *registers, uint32_t number,
                            uint8_t iface[ZF_IFACE_BYTES]);
bool zf_registers_statistics(struct zf_registers *registers, const uint8_t *iface,
                             uint8_t statistics[ZF_ISTATS_BYTES]);

/* The table behind a pointer of an Interface structure, or with no `iface` of the Destination's. */
bool zf_registers_table(struct zf_registers *registers, const uint8_t *iface,
                        zf_control_field pointer, struct zf_registers_table *table);

/* Core's serial number, or NULL if `registers` could not be opened. */
json_t *zf_registers_serial(const struct zf_registers *registers);
