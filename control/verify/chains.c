/* No control packet reaches a memory on a point-to-point link, so the proof says what it omits. */
#include "control/verify/isolation.h"

static void warn_of_quarantined_users(struct zf_picture *picture,
                                      const struct zf_region_spec *region)
{
    for (uint32_t i = 0; i < region->grant_count; i++) {
        const struct zf_seen *user = &picture->components[region->grants[i].component];

        if (zf_seen_is_quarantined(picture, user))
            zf_find(picture, ZF_FINDING_TRUSTED, user,
                    "%s is in quarantine, but keeps region %s over its p2p64 link", user->name,
                    region->name);
    }
}

void zf_chains_warn(struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;
    uint32_t first = 0, count = 0;

    for (uint32_t i = 0; i < topology->component_count; i++)
        if (topology->components[i].direct && !count++)
            first = i;
    if (count)
        zf_find(picture, ZF_FINDING_UNSEEN, &picture->components[first],
                "memories on p2p64 links (%u), such as %s, are not checked, nor are their links "
                "and regions; see 'zfab show links'",
                count, topology->components[first].name);
    for (uint32_t i = 0; i < topology->bank_count; i++)
        warn_of_quarantined_users(picture, topology->banks[i].region);
}
