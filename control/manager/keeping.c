/*
 * The Tenancy structure of each member: copies of the ledger, and a memory's keys in grace. A mark
 * on interface 0, which is read anyway, spares the search for it in members that hold nothing.
 */
#include <stdlib.h>

#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/optional.h"
#include "control/manager/registers.h"

static const struct zf_label ledger_label = {.table = "Ledger"};

bool zf_member_is_marked(const struct zf_member *member)
{
    return !member->external && member->iface_count &&
           zf_port_get(member->ports[0], ZF_IFACE_HOLDS_TENANCY);
}

void zf_member_mark(struct zf_member *member)
{
    zf_structure_update(member, &member->ports[0]->iface, ZF_SETTINGS({ZF_IFACE_HOLDS_TENANCY, 1}));
}

/* Not where a tenant or a local manager could read the ledger, or forge one. */
static bool keeps_ledger(const struct zf_member *member)
{
    return !member->external && member->identity && !member->tenancy.quarantined &&
           !zf_member_enclosure(member) &&
           (!member->parts[ZF_PART_REQUESTER_GRID] || zf_member_is_manager(member));
}

struct zf_structure *zf_member_tenancy_structure(const struct zf_member *member)
{
    return zf_optional_find(member, ZF_LAYOUT_TENANCY, zf_is_tenancy);
}

/* 0 if there is none to read. */
static uint64_t ledger_address(const struct zf_member *member)
{
    const struct zf_structure *structure = zf_member_tenancy_structure(member);

    if (!structure || !keeps_ledger(member) ||
        zf_field_get(structure->bytes, ZF_TENANCY_Capacity) < ZF_LEDGER_CAPACITY)
        return 0;
    return zf_pointer_get(structure->bytes, ZF_TENANCY_LedgerPTR);
}

enum zf_outcome zf_ledger_read_head(struct zf_member *member)
{
    member->tenancy.generation = 0;
    if (!zf_member_is_marked(member) || !keeps_ledger(member))
        return ZF_NEXT;
    if (zf_optional_fetch(member, ZF_LAYOUT_TENANCY) == ZF_AGAIN)
        return ZF_AGAIN;
    if (ledger_address(member))
        zf_batch_read(&member->manager->channel, &member->work, ledger_label,
                      ledger_address(member),
                      zf_member_buffer(member, ZF_LEDGER_CAPACITY * ZF_LEDGER_ENTRY_BYTES),
                      ZF_LEDGER_ENTRY_BYTES);
    member->cursor = ledger_address(member);
    return ZF_NEXT;
}

/* What the first step found must hold for the others, whatever is learnt meanwhile. */
static bool is_reading(const struct zf_member *member)
{
    return zf_member_is_marked(member) && ledger_address(member) &&
           member->cursor == ledger_address(member) && zf_ledger_size(member->buffer);
}

enum zf_outcome zf_ledger_read_entries(struct zf_member *member)
{
    if (is_reading(member))
        zf_batch_read(&member->manager->channel, &member->work, ledger_label, member->cursor,
                      member->buffer, zf_ledger_size(member->buffer));
    return ZF_NEXT;
}

enum zf_outcome zf_ledger_adopt(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    if (!is_reading(member))
        return ZF_NEXT;

    struct zf_ledger found = zf_ledger_decode(member->buffer);
    zf_member_buffer(member, 0);
    member->tenancy.generation = found.generation;
    if (found.generation <= manager->tenancy.ledger.generation) {
        zf_ledger_release(&found);
        return ZF_NEXT;
    }
    zf_ledger_release(&manager->tenancy.ledger);
    manager->tenancy.ledger = found;
    manager->tenancy.grants_changed = true;
    zf_tenancy_follow_ledger(manager);
    zf_tenancy_refresh(manager);
    return ZF_NEXT;
}

static bool lacks_ledger(const struct zf_member *member)
{
    return keeps_ledger(member) &&
           member->tenancy.generation != member->manager->tenancy.ledger.generation;
}

static bool differs_in_grace(const struct zf_member *member)
{
    const struct zf_structure *structure = zf_member_tenancy_structure(member);

    return (structure ? zf_field_get(structure->bytes, ZF_TENANCY_FormerRWRKey) : 0) !=
           member->tenancy.former.rw;
}

bool zf_keeping_is_due(const struct zf_member *member)
{
    return !member->external && (lacks_ledger(member) || differs_in_grace(member));
}

enum zf_outcome zf_keeping_find(struct zf_member *member)
{
    if (!zf_keeping_is_due(member))
        return ZF_NEXT;
    zf_member_mark(member);
    return zf_optional_fetch(member, ZF_LAYOUT_TENANCY);
}

/* If more has become due since the last step, the job has been scheduled again. */
enum zf_outcome zf_keeping_write(struct zf_member *member)
{
    const struct zf_member_tenancy *tenancy = &member->tenancy;
    const struct zf_ledger *ledger = &member->manager->tenancy.ledger;

    if (!zf_member_is_marked(member) || !zf_member_tenancy_structure(member))
        return ZF_NEXT;
    zf_structure_update(member, zf_member_tenancy_structure(member),
                        ZF_SETTINGS({ZF_TENANCY_FormerRORKey, tenancy->former.ro},
                                    {ZF_TENANCY_SuccessorRORKey, tenancy->successors.ro},
                                    {ZF_TENANCY_FormerRWRKey, tenancy->former.rw},
                                    {ZF_TENANCY_SuccessorRWRKey, tenancy->successors.rw}));
    if (lacks_ledger(member) && ledger_address(member)) {
        size_t size;
        uint8_t *bytes = zf_ledger_encode(ledger, &size);

        zf_batch_write(&member->manager->channel, &member->work, ledger_label,
                       ledger_address(member), bytes, size);
        member->tenancy.generation = ledger->generation;
        free(bytes);
    }
    return ZF_NEXT;
}
