/*
 * An external can send any R-Key that it has learnt, so each memory is told which addresses it may
 * use. Even those of other partitions are, since permits and routes do not change at one instant.
 * A new list is written beside the old one, and one write then switches to it.
 */
#include "control/layout/permits.h"

#include <stdlib.h>

#include "base/random.h"
#include "control/manager/jobs.h"
#include "control/manager/optional.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/routing.h"

struct list {
    struct zf_permit *items;
    size_t count;
    uint64_t tag; /* stands for the items; 0 if there are none */
};

void zf_permits_follow_policy(struct zf_manager *manager)
{
    struct zf_tenancy *tenancy = &manager->tenancy;

    free(tenancy->externals);
    tenancy->externals = NULL;
    tenancy->external_count = 0;
    for (uint32_t i = 0; manager->policy.partition_count && i < manager->policy.component_count;
         i++)
        if (manager->members.items[i]->external)
            *ZF_APPEND(tenancy->externals, tenancy->external_count) = manager->members.items[i];
}

bool zf_member_holds_permits(const struct zf_member *member)
{
    return member->manager->tenancy.external_count && !member->external &&
           member->parts[ZF_PART_RESPONDER_GRID] && !zf_member_enclosure(member);
}

/* Stands for the externals' IDs. */
static uint64_t roster_of(const struct zf_tenancy *tenancy)
{
    uint64_t roster = 0;

    for (size_t i = 0; i < tenancy->external_count; i++)
        if (tenancy->externals[i]->has_cid)
            roster = zf_mix64(roster + zf_member_gcid(tenancy->externals[i])) | 1;
    return roster;
}

bool zf_permits_are_awaited(const struct zf_member *member, const struct zf_member *peer)
{
    return peer->external && zf_member_holds_permits(member) &&
           member->tenancy.roster != roster_of(&member->manager->tenancy);
}

static void add(struct list *list, struct zf_permit permit)
{
    if (list->count == ZF_PERMITS_MAX)
        return;
    *ZF_APPEND(list->items, list->count) = permit;
    list->tag = zf_mix64(list->tag + permit.address);
    list->tag = zf_mix64(list->tag + permit.length);
    list->tag = zf_mix64(list->tag + 2 * (uint64_t)permit.requester + permit.writable) | 1;
}

static void add_grants(struct list *list, const struct zf_member *user,
                       const struct zf_member *memory)
{
    for (size_t i = 0; i < user->granted.count; i++) {
        const struct zf_window *window = &user->granted.items[i];
        const struct zf_managed_region *region =
            zf_share_in(&user->manager->regions[window->region], memory);

        if (region && region->known)
            add(list, (struct zf_permit){region->address, region->policy->size,
                                         zf_member_gcid(user), window->writable});
    }
}

/* The empty permits come first, so that a list which is cut short leaves no one unconfined. */
static struct list list_for(const struct zf_member *memory)
{
    const struct zf_tenancy *tenancy = &memory->manager->tenancy;
    struct list list = {0};

    if (!zf_member_holds_permits(memory))
        return list;
    for (size_t i = 0; i < tenancy->external_count; i++)
        if (tenancy->externals[i]->has_cid)
            add(&list, (struct zf_permit){.requester = zf_member_gcid(tenancy->externals[i])});
    for (size_t i = 0; i < tenancy->external_count; i++)
        if (tenancy->externals[i]->has_cid)
            add_grants(&list, tenancy->externals[i], memory);
    return list;
}

static bool differs(const struct zf_member *memory)
{
    const struct zf_structure *structure = zf_member_tenancy_structure(memory);
    struct list list = list_for(memory);

    free(list.items);
    return list.tag != (structure ? zf_field_get(structure->bytes, ZF_TENANCY_PermitTag) : 0);
}

/* Until it has been served, its regions' addresses are not known, and that job sees to them. */
static bool is_ready(const struct zf_member *memory)
{
    return !memory->external && memory->parts[ZF_PART_RESPONDER_GRID] &&
           (memory->job == ZF_JOB_SERVE ||
            (memory->served.recovered && !(memory->jobs & ZF_JOB_BIT(ZF_JOB_SERVE))));
}

bool zf_permits_are_due(const struct zf_member *memory)
{
    return is_ready(memory) && differs(memory);
}

/* It has acknowledged the list, so it may now be given the externals' Access Keys. */
static enum zf_outcome confirm(struct zf_member *memory)
{
    uint64_t roster = roster_of(&memory->manager->tenancy);

    if (memory->tenancy.roster != roster) {
        memory->tenancy.roster = roster;
        zf_peers_plan(memory);
        memory->manager->stirred = true;
    }
    return ZF_NEXT;
}

enum zf_outcome zf_permits_write(struct zf_member *memory)
{
    if (!is_ready(memory))
        return ZF_NEXT;
    if (differs(memory))
        zf_member_mark(memory);
    if (!zf_member_is_marked(memory))
        return confirm(memory);
    if (zf_optional_fetch(memory, ZF_LAYOUT_TENANCY) == ZF_AGAIN)
        return ZF_AGAIN;

    struct zf_structure *structure = zf_member_tenancy_structure(memory);
    if (!structure || !differs(memory))
        return confirm(memory);

    struct list list = list_for(memory);
    uint32_t first =
        list.count <= zf_permits_first(structure->bytes) ? 0 : zf_permits_end(structure->bytes);
    bool is_staged = !list.count || memory->tenancy.staged_permits == list.tag;

    memory->tenancy.staged_permits = is_staged ? 0 : list.tag;
    if (is_staged) {
        zf_structure_update(memory, structure,
                            ZF_SETTINGS({ZF_TENANCY_FirstPermit, first},
                                        {ZF_TENANCY_PermitCount, list.count},
                                        {ZF_TENANCY_PermitTag, list.tag}));
    } else {
        uint8_t *bytes = zf_alloc(list.count, ZF_PERMIT_BYTES);

        for (size_t i = 0; i < list.count; i++)
            zf_permit_encode(bytes + i * ZF_PERMIT_BYTES, &list.items[i]);
        zf_batch_write(&memory->manager->channel, &memory->work,
                       (struct zf_label){.table = "Permits"},
                       zf_pointer_get(structure->bytes, ZF_TENANCY_PermitPTR) +
                           (uint64_t)first * ZF_PERMIT_BYTES,
                       bytes, list.count * ZF_PERMIT_BYTES);
        free(bytes);
    }
    free(list.items);
    return ZF_AGAIN;
}

/* A job that failed may have left half a list. */
enum zf_outcome zf_permits_begin(struct zf_member *memory)
{
    memory->tenancy.staged_permits = 0;
    return ZF_NEXT;
}
