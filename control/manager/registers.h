/* Requests on a member's `work`, by field. */
#pragma once

#include "control/manager/model.h"

enum {
    ZF_HOST_UUID_FROM_CORE = 1,   /* in HostMgrMGRUUIDEnb */
    ZF_FIRST_EVENT_PATH = 1 << 0, /* in a manager's UEPMask */

    /* Up to SOD. Beyond Advanced 2, only version 1 of the table is laid out as we know it. */
    ZF_OPCODE_TABLE_HEAD_BYTES =
        ZF_FIELD_BYTE(ZF_OPCODE_TABLE_EnabledSODOpCodeSet) + sizeof(uint64_t),
};

struct zf_field_setting {
    zf_control_field field;
    uint64_t value;
};

#define ZF_SETTINGS(...)                            \
    (const struct zf_field_setting[]){__VA_ARGS__}, \
        ZF_COUNT(((const struct zf_field_setting[]){__VA_ARGS__}))

/* Of a part that is absent, every field is 0. */
static inline uint64_t zf_part_get(const struct zf_member *member, enum zf_part part,
                                   zf_control_field field)
{
    return member->parts[part] ? zf_field_get(member->parts[part]->bytes, field) : 0;
}

static inline uint64_t zf_core_get(const struct zf_member *member, zf_control_field field)
{
    return zf_part_get(member, ZF_PART_CORE, field);
}

static inline uint64_t zf_port_get(const struct zf_member_port *port, zf_control_field field)
{
    return zf_field_get(port->iface.bytes, field);
}

/* Reads into the copy the whole words from the field `first` to the field `last`. */
void zf_structure_read(struct zf_member *member, struct zf_structure *structure,
                       zf_control_field first, zf_control_field last);

/*
 * Changes fields of the copy and, if that made a difference, writes the words from the lowest to
 * the highest of them at once. So there must be no status register between them.
 * `structure` may be NULL.
 */
void zf_structure_update(struct zf_member *member, struct zf_structure *structure,
                         const struct zf_field_setting *settings, size_t count);

/* Writes the same words whether or not they differ, and leaves the copy as it is. */
void zf_structure_write(struct zf_member *member, const struct zf_structure *structure,
                        const struct zf_field_setting *settings, size_t count);

/* The table behind a pointer. Returns its address, or 0 if it is absent or cannot be. */
uint64_t zf_table_find(const struct zf_member *member, const struct zf_structure *owner,
                       zf_control_field pointer, struct zf_table_shape *shape);

/* Sets column 0 of each row of a VCAT to `mask`, or with 0 to the row's own VC. */
void zf_vcat_write(struct zf_member *member, const struct zf_structure *owner,
                   zf_control_field pointer, uint32_t mask);

struct zf_label_text {
    char text[160];
};

/* "Core.CompDestPTR", "LPRT" */
struct zf_label_text zf_label_text(struct zf_label label);

/* "Core.MaxInterface at 0x18 reads 9", from the copy. */
struct zf_label_text zf_register_text(const struct zf_structure *structure, zf_control_field field);

/* The label for what a pointer leads to, and the same words for that pointer. */
struct zf_label zf_pointer_label(const struct zf_structure *owner, zf_control_field pointer);
struct zf_label_text zf_pointer_text(struct zf_label pointer);

/* "no answer to a write of Core.CID0 at 0xc0". Release it with free(). */
char *zf_failure_text(const struct zf_failure *failure);
