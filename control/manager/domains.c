/*
 * R-Key Domains. The regions that one tenant uses draw their keys from one domain, as do those that
 * one set of tenants shares. A bridge may use the domains of the keys that it was given, and no
 * other.
 */
#include "base/random.h"
#include "control/manager/jobs.h"
#include "control/manager/optional.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"

/* No audience is even. */
#define PINNED 2

enum {
    /* Domain 0 is everyone's, and the last is the managers'. */
    TENANT_DOMAINS = ZF_RKD_COUNT - 2,
};

static uint64_t *audiences_of(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;
    uint64_t **audiences = &manager->tenancy.audiences;

    if (*audiences)
        return *audiences;
    *audiences = zf_alloc(ZF_RKD_COUNT, sizeof(**audiences));
    for (uint32_t i = 0; i < policy->region_count; i++) {
        (*audiences)[policy->regions[i].ro_rkey >> ZF_RKD_SHIFT] = PINNED;
        (*audiences)[policy->regions[i].rw_rkey >> ZF_RKD_SHIFT] = PINNED;
    }
    return *audiences;
}

void zf_region_find_audience(struct zf_manager *manager, struct zf_managed_region *region)
{
    const struct zf_policy *policy = &manager->policy;
    uint64_t users = 0, audience = 0;

    for (uint32_t i = 0; i < region->policy->grant_count; i++) {
        uint64_t theirs = policy->components[region->policy->grants[i].component].partitions;
        uint64_t shared = theirs & region->memory->tenancy.partitions;

        users |= shared & -shared;
    }
    for (; users; users &= users - 1)
        audience += zf_ledger_name(policy->partitions[__builtin_ctzll(users)].name);
    region->tenancy.audience = policy->partition_count ? zf_mix64(audience) | 1 : 0;
}

/* It follows from the partitions' names, so that another manager comes to the same. */
static unsigned domain_for(uint64_t *audiences, uint64_t audience)
{
    unsigned first = audience / 2 % TENANT_DOMAINS, domain = 1 + first;

    for (unsigned i = 1; i <= TENANT_DOMAINS && audiences[domain] && audiences[domain] != audience;
         i++)
        domain = 1 + (first + i) % TENANT_DOMAINS;
    return domain;
}

uint32_t zf_region_key_choose(struct zf_manager *manager, const struct zf_managed_region *region,
                              uint32_t pinned, uint32_t found)
{
    uint64_t audience = region->tenancy.audience;

    if (!audience)
        return zf_key_choose(manager, pinned, found);

    uint64_t *audiences = audiences_of(manager);
    uint32_t key = zf_key_choose_in(manager, domain_for(audiences, audience), pinned, found);
    if (!audiences[key >> ZF_RKD_SHIFT] && !region->tenancy.stale)
        audiences[key >> ZF_RKD_SHIFT] = audience;
    return key;
}

static struct zf_structure *rkd_of(const struct zf_member *member)
{
    return zf_optional(member, ZF_LAYOUT_RKD, 0);
}

/* False if a region's keys are not known: its pages may hold any. */
static bool add_domains_in_use(const struct zf_member *member, uint8_t *domains)
{
    bool all_known = true;

    for (size_t i = 0; i < member->granted.count; i++) {
        const struct zf_window *window = &member->granted.items[i];

        ZF_EACH_SHARE (share, &member->manager->regions[window->region]) {
            unsigned domain = (window->writable ? share->rw_rkey : share->ro_rkey) >> ZF_RKD_SHIFT;

            all_known &= share->known;
            if (share->known)
                domains[domain / 8] |= 1U << domain % 8;
        }
    }
    return all_known;
}

static void write_domains(struct zf_member *member, const uint8_t *domains)
{
    const unsigned at = ZF_FIELD_BYTE(ZF_RKD_RKDAuth0), word = ZF_FIELD_SPAN(ZF_RKD_RKDAuth0);

    for (unsigned i = 0; i < ZF_RKD_COUNT / 8; i += word) {
        zf_control_field field = ZF_CONTROL_FIELD(8 * (at + i), 8 * word);

        zf_structure_update(member, rkd_of(member), ZF_SETTINGS({field, zf_load64(domains + i)}));
    }
}

static void copy_domains(const struct zf_member *member, uint8_t *domains)
{
    memcpy(domains, rkd_of(member)->bytes + ZF_FIELD_BYTE(ZF_RKD_RKDAuth0), ZF_RKD_COUNT / 8);
}

enum zf_outcome zf_domains_widen(struct zf_member *member)
{
    bool wanted = member->manager->policy.partition_count > 0;
    uint8_t domains[ZF_RKD_COUNT / 8];

    /* In an enclosure it also holds keys that the local manager has chosen. */
    if (!member->parts[ZF_PART_REQUESTER_GRID] || zf_member_enclosure(member) ||
        !(wanted || zf_member_is_marked(member)))
        return ZF_NEXT;
    if (zf_optional_fetch(member, ZF_LAYOUT_RKD) == ZF_AGAIN)
        return ZF_AGAIN;
    if (!rkd_of(member))
        return ZF_NEXT;
    if (!wanted) {
        zf_structure_update(member, rkd_of(member),
                            ZF_SETTINGS({ZF_RKD_RKDControl1_RKDValidationEnb, 0}));
        return ZF_NEXT;
    }
    if (!member->external)
        zf_member_mark(member);
    copy_domains(member, domains);
    add_domains_in_use(member, domains);
    write_domains(member, domains);
    return ZF_NEXT;
}

/*
 * If keys have changed since the PTEs were set, the job is to run again, and this waits for that.
 */
enum zf_outcome zf_domains_narrow(struct zf_member *member)
{
    uint8_t domains[ZF_RKD_COUNT / 8] = {0};

    if (!member->manager->policy.partition_count || !rkd_of(member) ||
        (member->jobs & ZF_JOB_BIT(ZF_JOB_REACH)))
        return ZF_NEXT;
    if (add_domains_in_use(member, domains))
        write_domains(member, domains);
    zf_structure_update(member, rkd_of(member),
                        ZF_SETTINGS({ZF_RKD_RKDControl1_RKDValidationEnb, 1}));
    return ZF_NEXT;
}
