/*
 * The primary asks its members whom they name as PFM. It would otherwise learn that the secondary
 * has taken one only when it next wrote to it.
 */
#include "control/manager/seat_private.h"

/* No network holds a packet so long. */
#define LATEST_WRITE ZF_SECOND

void zf_audit_plan(struct zf_seat *seat, uint64_t due)
{
    seat->audit.due = ZF_MIN(seat->audit.due, due);
}

void zf_audit_demand(struct zf_seat *seat)
{
    zf_audit_plan(seat, seat->manager->now);
    seat->audit.encore = seat->manager->auditing = true;
}

static void take_answer(void *context, const struct zf_access_result *result)
{
    struct zf_audit_question *question = context;

    /* The secondary may have changed the routes to it. A survey that fails has it found afresh. */
    if (result->error)
        zf_member_schedule(question->member, ZF_JOB_SURVEY);
    else
        question->seat->overruled |= zf_seat_names_rival(question->seat, result->bytes);
    question->member = NULL;
}

/* False if no member is left to ask. */
static bool ask_next(struct zf_seat *seat, struct zf_audit_question *question)
{
    struct zf_manager *manager = seat->manager;
    struct zf_audit *audit = &seat->audit;
    struct zf_error error;

    while (audit->next < manager->members.count) {
        struct zf_member *member = manager->members.items[audit->next++];

        if (member->owned && member->claimed &&
            zf_manager_control_read(manager, member->index, ZF_OWNER_AT, ZF_OWNER_BYTES,
                                    take_answer, question, &error)) {
            *question = (struct zf_audit_question){seat, member};
            return true;
        }
    }
    return false;
}

static void finish(struct zf_seat *seat)
{
    struct zf_audit *audit = &seat->audit;
    uint64_t now = seat->manager->now;

    audit->running = false;
    if (audit->due <= now)
        return;
    seat->manager->auditing = seat->overruled;
    if (audit->encore)
        zf_audit_plan(seat, now + LATEST_WRITE);
    audit->encore = false;
}

uint64_t zf_audit_run(struct zf_seat *seat)
{
    struct zf_audit *audit = &seat->audit;
    uint64_t now = seat->manager->now;
    bool asked = false;
    bool awaited = false;

    if (!audit->running && audit->due <= now) {
        audit->running = true;
        audit->next = 0;
        audit->due = ZF_NEVER;
    }
    if (!audit->running)
        return audit->due;
    for (size_t i = 0; i < ZF_AUDIT_WINDOW; i++) {
        asked |= !audit->questions[i].member && ask_next(seat, &audit->questions[i]);
        awaited |= audit->questions[i].member != NULL;
    }
    if (awaited)
        return asked ? now : ZF_NEVER;
    finish(seat);
    return audit->due;
}
