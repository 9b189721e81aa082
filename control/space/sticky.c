#include "control/space/sticky.h"

#include <stdlib.h>

#include "base/alloc.h"

#define CORE_BITS ZF_FIELD_BYTE(ZF_CORE_CAP1Control_SWMgmt0)

enum {
    IFACE_BITS_MASK = 3 /* SWMgmtI0 and SWMgmtI1 */
};

static uint8_t *iface_byte(const struct zf_space *space, unsigned iface)
{
    return &space->ifaces[iface].bytes[ZF_FIELD_BYTE(ZF_IFACE_ICAP2Control_SWMgmtI0)];
}

struct zf_sticky zf_sticky_save(const struct zf_space *space)
{
    struct zf_sticky sticky = {space->core[CORE_BITS], zf_alloc(space->config.iface_count, 1),
                               zf_field_get(space->directory, ZF_DIRECTORY_Keep)};

    for (unsigned i = 0; i < space->config.iface_count; i++)
        sticky.iface_bits[i] = *iface_byte(space, i) & IFACE_BITS_MASK;
    if (!sticky.keeps)
        return sticky;
    sticky.region_count = ZF_MIN(zf_field_get(space->directory, ZF_DIRECTORY_Count),
                                 zf_field_get(space->directory, ZF_DIRECTORY_Capacity));
    sticky.regions = zf_alloc(sticky.region_count + 1, ZF_REGION_ENTRY_BYTES);
    zf_space_load(space, ZF_AT_REGIONS, sticky.regions,
                  (size_t)sticky.region_count * ZF_REGION_ENTRY_BYTES);
    return sticky;
}

void zf_sticky_restore(struct zf_space *space, const struct zf_sticky *sticky)
{
    space->core[CORE_BITS] = sticky->bits;
    for (unsigned i = 0; i < space->config.iface_count; i++)
        *iface_byte(space, i) |= sticky->iface_bits[i];
    if (sticky->keeps) {
        zf_field_set(space->directory, ZF_DIRECTORY_Keep, 1);
        zf_field_set(space->directory, ZF_DIRECTORY_Count, sticky->region_count);
        zf_store_write(&space->tables, ZF_AT_REGIONS, sticky->regions,
                       (size_t)sticky->region_count * ZF_REGION_ENTRY_BYTES, 0);
    }
    free(sticky->iface_bits);
    free(sticky->regions);
}
