/* The dimensions of a table, which has no header: the structure that points at it holds them. */
#pragma once

#include "control/layout/packed.h"

struct zf_table_shape {
    const char *name;
    uint64_t rows;
    unsigned columns;
    unsigned entry_bytes;
    /* The entries' layout, or NULL where `packed` gives it. */
    const struct zf_layout *layout;
    struct zf_packed_layout packed;
};

/* What a table's size may depend on. Each has at least the bytes of its layout. */
struct zf_table_owner {
    enum zf_layout_id id;
    const uint8_t *bytes;
    const uint8_t *component_switch; /* NULL if there is none */
    unsigned highest_vc;             /* the highest HVS among the interfaces */
    unsigned iface_count;            /* sizes the MCPRT; 0 if unknown */
};

/* The table behind one of the owner's pointers. False if its size is unknown or impossible. */
bool zf_table_shape(const struct zf_table_owner *owner, zf_control_field pointer,
                    struct zf_table_shape *shape);
