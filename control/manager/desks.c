/*
 * The manager's side of each lessee's LeaseDesk, through which a program on any node asks for a
 * lease. The bridge's event has it surveyed, and the survey reads the request and writes the
 * answer.
 */
#include "control/layout/desk.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/optional.h"
#include "control/manager/registers.h"

static struct zf_structure *desk_of(const struct zf_member *member)
{
    return zf_optional_find(member, ZF_LAYOUT_DESK, zf_is_desk);
}

enum zf_outcome zf_desk_read(struct zf_member *member)
{
    if (!member->leases || member->external || !member->identity)
        return ZF_NEXT;
    if (zf_optional_fetch(member, ZF_LAYOUT_DESK) == ZF_AGAIN)
        return ZF_AGAIN;
    if (desk_of(member))
        zf_structure_read(member, desk_of(member), ZF_DESK_Sequence, ZF_DESK_Left);
    return ZF_NEXT;
}

enum zf_outcome zf_desk_attend(struct zf_member *member)
{
    struct zf_structure *structure = member->leases ? desk_of(member) : NULL;
    struct zf_desk *desk = &member->desk;

    if (!structure)
        return ZF_NEXT;

    uint32_t sequence = zf_field_get(structure->bytes, ZF_DESK_Sequence);
    if (!sequence || sequence == zf_field_get(structure->bytes, ZF_DESK_Answered))
        return ZF_NEXT;
    if (sequence != desk->sequence) {
        *desk = (struct zf_desk){sequence, {zf_desk_request(structure->bytes), member->identity}};
        member->manager->leasing.has_errands = true;
    } else if (desk->errand.answer.outcome != ZF_LEASE_PENDING) {
        const struct zf_lease_answer *answer = &desk->errand.answer;

        zf_structure_write(
            member, structure,
            ZF_SETTINGS({ZF_DESK_Answered, sequence}, {ZF_DESK_Outcome, answer->outcome},
                        {ZF_DESK_HeldID, answer->id}, {ZF_DESK_Holder, answer->holder},
                        {ZF_DESK_Left, answer->left_ms}));
    }
    return ZF_NEXT;
}

uint64_t zf_desks_run(struct zf_manager *manager)
{
    uint64_t due = ZF_NEVER;

    for (size_t i = 0; manager->leasing.has_errands && i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];
        struct zf_lease_errand *errand = &member->desk.errand;

        if (!member->desk.sequence || errand->answer.outcome != ZF_LEASE_PENDING)
            continue;
        if (zf_manager_lease(manager, errand, manager->now))
            zf_member_schedule(member, ZF_JOB_SURVEY);
        else
            due = ZF_MIN(due, manager->now + 10 * ZF_MILLISECOND);
    }
    manager->leasing.has_errands = due != ZF_NEVER;
    return due;
}
