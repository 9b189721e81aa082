#include <stdlib.h>

#include "control/manager/cids.h"

/* Where the subnet is among the manager's, or would be. */
static size_t place_of(const struct zf_subnets *subnets, unsigned sid)
{
    size_t low = 0;

    for (size_t high = subnets->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (subnets->items[middle]->sid < sid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct zf_subnet *zf_subnet_find(const struct zf_manager *manager, unsigned sid)
{
    const struct zf_subnets *subnets = &manager->subnets;
    size_t at = place_of(subnets, sid);

    return at < subnets->count && subnets->items[at]->sid == sid ? subnets->items[at] : NULL;
}

static struct zf_subnet *add_subnet(struct zf_subnets *subnets, unsigned sid)
{
    struct zf_subnet *subnet = zf_alloc(1, sizeof(*subnet));
    size_t at = place_of(subnets, sid);

    (void)ZF_APPEND(subnets->items, subnets->count);
    for (size_t i = subnets->count - 1; i > at; i--) {
        subnets->items[i] = subnets->items[i - 1];
        subnets->items[i]->index = i;
    }
    subnets->items[at] = subnet;
    subnet->sid = sid;
    subnet->index = at;
    return subnet;
}

void zf_subnet_join(struct zf_member *member, unsigned sid)
{
    struct zf_subnet *subnet = zf_subnet_find(member->manager, sid);

    if (subnet && subnet == member->subnet)
        return;
    if (member->subnet)
        zf_cids_leave(member);
    member->subnet = subnet ? subnet : add_subnet(&member->manager->subnets, sid);
    member->sid = sid;
}

void zf_subnets_vacate(struct zf_subnets *subnets)
{
    for (size_t i = 0; i < subnets->count; i++) {
        struct zf_subnet *subnet = subnets->items[i];

        subnet->gate = NULL;
        subnet->has_rows = subnet->rows_deferred = false;
        memset(subnet->by_cid, 0, sizeof(subnet->by_cid));
    }
}

void zf_subnets_release(struct zf_subnets *subnets)
{
    for (size_t i = 0; i < subnets->count; i++)
        free(subnets->items[i]);
    free(subnets->items);
}

struct zf_member *zf_member_at(const struct zf_manager *manager, uint32_t gcid)
{
    const struct zf_subnet *subnet = zf_subnet_find(manager, zf_gcid_sid(gcid));

    return subnet ? subnet->by_cid[zf_gcid_cid(gcid)] : NULL;
}

struct zf_shadow *zf_peer_table(struct zf_member *member, uint32_t peer)
{
    const struct zf_shadow *whole = &member->tables[ZF_TABLE_MSAP];
    uint64_t size = (uint64_t)ZF_CID_COUNT * member->ssap.bytes;
    unsigned sid = zf_gcid_sid(peer);
    uint64_t offset = sid * size;

    if (sid == member->sid)
        return &member->tables[ZF_TABLE_SSAP];
    for (size_t i = 0; i < member->msap_count; i++)
        if (member->msap[i]->sid == sid)
            return &member->msap[i]->shadow;

    struct zf_msap_part *part = zf_alloc(1, sizeof(*part));
    part->sid = sid;
    if (offset < whole->size)
        zf_shadow_bind(&part->shadow, whole->name, whole->address + offset,
                       ZF_MIN(size, whole->size - offset), false);
    *ZF_APPEND(member->msap, member->msap_count) = part;
    return &part->shadow;
}
