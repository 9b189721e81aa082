#include "control/http/redfish/registers.h"

#include <inttypes.h>
#include <string.h>

#include "control/http/redfish/tree.h"
#include "control/layout/reader.h"

bool zf_registers_read(struct zf_registers *registers, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += ZF_READER_MAX_BYTES)
        if (!zf_http_read(registers->query->source, registers->component, registers->out_of_band,
                          address + done, (uint8_t *)bytes + done,
                          ZF_MIN(size - done, (size_t)ZF_READER_MAX_BYTES), &registers->error))
            return false;
    return true;
}

static bool read_core(struct zf_registers *registers, bool out_of_band)
{
    registers->out_of_band = out_of_band;
    if (!zf_registers_read(registers, 0, registers->core, sizeof(registers->core)))
        return false;
    registers->error.text[0] = '\0';
    return true;
}

bool zf_registers_open(struct zf_registers *registers, struct zf_query *query,
                       const json_t *component)
{
    bool here = zf_redfish_is_here(query, component);

    *registers = (struct zf_registers){query, zf_row_text(component, "name")};
    if (here && read_core(registers, true))
        return true;
    /* A packet would wake one that sleeps, and wait in vain for one that is down. */
    if (zf_row_is(component, "state", "C-Up"))
        return read_core(registers, false);
    if (!here)
        zf_error_set(&registers->error,
                     "%s is not on this node, and no manager here sees it in C-Up; ask its own "
                     "node or the manager's",
                     registers->component);
    return false;
}

json_t *zf_registers_give_up(const struct zf_registers *registers)
{
    if (registers->error.text[0])
        zf_query_fail(registers->query, &registers->error);
    return NULL;
}

/* What lies beyond the structure's own Size reads as zeros, so as absent. */
static bool read_structure(struct zf_registers *registers, uint64_t address, enum zf_layout_id id,
                           uint8_t *bytes)
{
    const struct zf_layout *layout = &zf_layouts[id];

    if (!address || !zf_registers_read(registers, address, bytes, layout->bytes) ||
        zf_field_get(bytes, ZF_HEADER_Type) != layout->type)
        return false;

    uint64_t size = zf_pointer_get(bytes, ZF_HEADER_Size);
    if (size < layout->bytes)
        memset(bytes + size, 0, layout->bytes - size);
    return true;
}

/* A chain of thousands is long to follow, but its members are almost always evenly spaced. */
bool zf_registers_interface(struct zf_registers *registers, uint32_t number,
                            uint8_t iface[ZF_IFACE_BYTES])
{
    uint64_t first = zf_pointer_get(registers->core, ZF_CORE_Interface0PTR);

    if (!read_structure(registers, first, ZF_LAYOUT_IFACE, iface))
        return false;
    if (number == 0)
        return true;

    uint64_t next = zf_pointer_get(iface, ZF_IFACE_NextInterfacePTR);
    if (next > first &&
        read_structure(registers, first + number * (next - first), ZF_LAYOUT_IFACE, iface) &&
        zf_field_get(iface, ZF_IFACE_InterfaceID) == number)
        return true;
    registers->error.text[0] = '\0';
    for (uint32_t i = 0; i < number; i++) {
        if (!read_structure(registers, next, ZF_LAYOUT_IFACE, iface))
            return false;
        next = zf_pointer_get(iface, ZF_IFACE_NextInterfacePTR);
    }
    return true;
}

bool zf_registers_statistics(struct zf_registers *registers, const uint8_t *iface,
                             uint8_t statistics[ZF_ISTATS_BYTES])
{
    return read_structure(registers, zf_pointer_get(iface, ZF_IFACE_ISTATSPTR), ZF_LAYOUT_ISTATS,
                          statistics);
}

static bool find_switch(struct zf_registers *registers, uint8_t relay[ZF_SWITCH_BYTES])
{
    for (unsigned i = 0; i < ZF_CORE_FREE_POINTERS; i++)
        if (read_structure(registers, zf_pointer_get(registers->core, zf_core_free_pointers[i]),
                           ZF_LAYOUT_SWITCH, relay))
            return true;
    return false;
}

static bool table_of(const struct zf_table_owner *owner, zf_control_field pointer,
                     struct zf_registers_table *table)
{
    table->address = zf_pointer_get(owner->bytes, pointer);
    return table->address && zf_table_shape(owner, pointer, &table->shape);
}

bool zf_registers_table(struct zf_registers *registers, const uint8_t *iface,
                        zf_control_field pointer, struct zf_registers_table *table)
{
    uint8_t relay[ZF_SWITCH_BYTES], dest[ZF_DEST_BYTES], first[ZF_IFACE_BYTES];

    if (iface)
        return zf_pointer_get(iface, pointer) && find_switch(registers, relay) &&
               table_of(&(struct zf_table_owner){ZF_LAYOUT_IFACE, iface, relay}, pointer, table);
    return read_structure(registers, zf_pointer_get(registers->core, ZF_CORE_CompDestPTR),
                          ZF_LAYOUT_DEST, dest) &&
           zf_registers_interface(registers, 0, first) &&
           table_of(&(struct zf_table_owner){ZF_LAYOUT_DEST, dest, NULL,
                                             zf_field_get(first, ZF_IFACE_HVS)},
                    pointer, table);
}

json_t *zf_registers_serial(const struct zf_registers *registers)
{
    uint64_t serial = zf_field_get(registers->core, ZF_CORE_SerialNumber);

    return serial ? json_sprintf("0x%016" PRIx64, serial) : NULL;
}
