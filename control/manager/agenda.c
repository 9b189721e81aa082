#include <stdlib.h>

#include "control/manager/model.h"

void zf_agenda_init(struct zf_agenda *agenda)
{
    for (unsigned i = 0; i < ZF_QUEUE_COUNT; i++)
        TAILQ_INIT(&agenda->queues[i]);
}

void zf_agenda_release(struct zf_agenda *agenda)
{
    free(agenda->blockers);
}

void zf_agenda_move(struct zf_member *member, enum zf_queue_id queue)
{
    struct zf_member_queue *queues = member->manager->agenda.queues;

    if (member->entry.queue == queue)
        return;
    if (member->entry.queue != ZF_QUEUE_NONE)
        TAILQ_REMOVE(&queues[member->entry.queue], member, entry.in_queue);
    if (queue != ZF_QUEUE_NONE)
        TAILQ_INSERT_TAIL(&queues[queue], member, entry.in_queue);
    member->entry.queue = queue;
}

void zf_member_wake(struct zf_member *member)
{
    zf_agenda_move(member, ZF_QUEUE_AWAKE);
}

void zf_agenda_wake_queue(struct zf_agenda *agenda, enum zf_queue_id queue)
{
    while (!TAILQ_EMPTY(&agenda->queues[queue]))
        zf_member_wake(TAILQ_FIRST(&agenda->queues[queue]));
}

void zf_agenda_count(struct zf_member *member, unsigned doing, bool blocks)
{
    struct zf_agenda *agenda = &member->manager->agenda;
    struct zf_agenda_entry *entry = &member->entry;

    for (unsigned i = 0; doing != entry->doing && i < ZF_DOING_COUNT; i++)
        agenda->doing[i] += (doing >> i & 1) - (entry->doing >> i & 1);
    entry->doing = doing;

    if (entry->blocks)
        agenda->blockers[entry->blocked_depth]--;
    entry->blocks = blocks && member->depth != ZF_UNREACHED;
    entry->blocked_depth = member->depth;
    if (!entry->blocks)
        return;
    while (agenda->depth_count <= member->depth)
        (void)ZF_APPEND(agenda->blockers, agenda->depth_count);
    agenda->blockers[member->depth]++;
    agenda->least_depth = ZF_MIN(agenda->least_depth, member->depth);
}

uint32_t zf_agenda_open_depth(struct zf_agenda *agenda, uint32_t otherwise)
{
    while (agenda->least_depth < agenda->depth_count && !agenda->blockers[agenda->least_depth])
        agenda->least_depth++;
    return agenda->least_depth < agenda->depth_count ? agenda->least_depth : otherwise;
}

void zf_agenda_forget(struct zf_member *member)
{
    zf_agenda_count(member, 0, false);
    zf_agenda_move(member, ZF_QUEUE_NONE);
}
