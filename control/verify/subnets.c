/* The subnets that components say they are in, and who has which CID in each. */
#include "base/compare.h"
#include "control/verify/picture.h"

static struct zf_seen_subnet *find_subnet(const struct zf_picture *picture, uint32_t sid)
{
    const uint32_t *found =
        bsearch(&sid, picture->sids, picture->subnet_count, sizeof(sid), zf_compare_u32);

    return found ? &picture->subnets[found - picture->sids] : NULL;
}

void zf_subnets_list(struct zf_picture *picture)
{
    picture->sids = zf_alloc(picture->count, sizeof(*picture->sids));
    ZF_EACH_SEEN (component, picture)
        picture->sids[component->index] = component->sid;
    picture->subnet_count = zf_rows_sort(picture->sids, picture->count);
    picture->subnets = zf_alloc(picture->subnet_count, sizeof(*picture->subnets));
    for (uint32_t i = 0; i < picture->subnet_count; i++) {
        picture->subnets[i].sid = picture->sids[i];
        picture->subnets[i].lprt_rows = picture->job->assigned_cids_only ? 0 : ZF_CID_COUNT;
    }
    ZF_EACH_SEEN (component, picture) {
        struct zf_seen_subnet *subnet = find_subnet(picture, component->sid);

        component->subnet = subnet;
        *ZF_APPEND(subnet->members.items, subnet->members.count) = component;
        if (component->has_cid)
            subnet->lprt_rows = ZF_MAX(subnet->lprt_rows, component->cid + 1U);
    }
}

void zf_subnets_free(struct zf_picture *picture)
{
    for (uint32_t i = 0; i < picture->subnet_count; i++) {
        free(picture->subnets[i].members.items);
        free(picture->subnets[i].lprts.items);
    }
    free(picture->subnets);
    free(picture->sids);
}

struct zf_seen *zf_seen_at(const struct zf_picture *picture, uint32_t gcid)
{
    const struct zf_seen_subnet *subnet = find_subnet(picture, zf_gcid_sid(gcid));

    return subnet ? subnet->by_cid[zf_gcid_cid(gcid)] : NULL;
}
