/*
 * The primary asks its members whom they name as PFM. It would otherwise learn that the secondary
 * has taken one only when it next wrote to it.
 */
#include "control/manager/member.h"
#include "control/manager/seat_private.h"

/* No network holds a packet so long. */
#define LATEST_WRITE ZF_SECOND

void zf_canvass_plan(struct zf_seat *seat, uint64_t due)
{
    seat->canvass.due = ZF_MIN(seat->canvass.due, due);
}

void zf_canvass_demand(struct zf_seat *seat)
{
    zf_canvass_plan(seat, seat->manager->now);
    seat->canvass.encore = seat->manager->canvassing = true;
}

static void take_answer(void *context, const struct zf_access_result *result)
{
    struct zf_canvass_question *question = context;

    /* The secondary may have changed the routes to it. A survey that fails has it found afresh. */
    if (result->error)
        zf_member_schedule(question->member, ZF_JOB_SURVEY);
    else
        question->seat->overruled |= zf_seat_names_rival(question->seat, result->bytes);
    question->member = NULL;
}

/* False if no member is left to ask. */
static bool ask_next(struct zf_seat *seat, struct zf_canvass_question *question)
{
    struct zf_manager *manager = seat->manager;
    struct zf_canvass *canvass = &seat->canvass;
    struct zf_error error;

    while (canvass->next < manager->members.count) {
        struct zf_member *member = manager->members.items[canvass->next++];

        if (member->owned && member->claimed &&
            zf_manager_control_read(manager, member->index, ZF_OWNER_AT, ZF_OWNER_BYTES,
                                    take_answer, question, &error)) {
            *question = (struct zf_canvass_question){seat, member};
            return true;
        }
    }
    return false;
}

static void finish(struct zf_seat *seat)
{
    struct zf_canvass *canvass = &seat->canvass;
    uint64_t now = seat->manager->now;

    canvass->running = false;
    if (canvass->due <= now)
        return;
    seat->manager->canvassing = seat->overruled;
    if (canvass->encore)
        zf_canvass_plan(seat, now + LATEST_WRITE);
    canvass->encore = false;
}

uint64_t zf_canvass_run(struct zf_seat *seat)
{
    struct zf_canvass *canvass = &seat->canvass;
    uint64_t now = seat->manager->now;
    bool asked = false;
    bool awaited = false;

    if (!canvass->running && canvass->due <= now) {
        canvass->running = true;
        canvass->next = 0;
        canvass->due = ZF_NEVER;
    }
    if (!canvass->running)
        return canvass->due;
    for (size_t i = 0; i < ZF_CANVASS_WINDOW; i++) {
        asked |= !canvass->questions[i].member && ask_next(seat, &canvass->questions[i]);
        awaited |= canvass->questions[i].member != NULL;
    }
    if (awaited)
        return asked ? now : ZF_NEVER;
    finish(seat);
    return canvass->due;
}
