/*
 * Which members the manager has to look at, and the sum of what they are all doing. A turn thus
 * costs what has happened since the last one, and not the size of the fabric.
 *
 * To have one member looked at, call zf_member_wake(); zf_member_schedule() does. To have all
 * looked at, which is always safe, set the manager's `stirred`. The manager's `due` does the same.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct zf_manager;
struct zf_member;

/* A member that waits for answers, or for nothing, is in no queue. */
enum zf_queue_id {
    ZF_QUEUE_NONE,
    ZF_QUEUE_AWAKE,
    ZF_QUEUE_VISITED, /* in this run */
    ZF_QUEUE_LATER,   /* for any next turn */
    ZF_QUEUE_DEEP,    /* for the tables of switches that are nearer */
    ZF_QUEUE_HELD,    /* for its turn to map regions */
    ZF_QUEUE_COUNT,
};

enum zf_doing {
    ZF_SEARCHING,   /* discovery is under way, if only by waiting for what may never answer */
    ZF_DISCOVERING, /* and more of the graph can be expected at once */
    ZF_ROUTING,
    ZF_SERVING,
    ZF_BUSY,
    ZF_DOING_COUNT,
};

struct zf_agenda_entry {
    TAILQ_ENTRY(zf_member) in_queue;
    enum zf_queue_id queue;
    unsigned doing; /* bit N: it is counted under enum zf_doing N */
    bool blocks;    /* it is counted among the blockers at `blocked_depth` */
    uint32_t blocked_depth;
};

/* Zeroed memory needs zf_agenda_init(). */
struct zf_agenda {
    TAILQ_HEAD(zf_member_queue, zf_member) queues[ZF_QUEUE_COUNT];
    uint32_t doing[ZF_DOING_COUNT];
    uint32_t *blockers; /* by depth: switches whose tables deeper members must wait for */
    size_t depth_count;
    uint32_t least_depth; /* no blocker is nearer */

    /* What was allowed in the last turn, and so what the deep and the held wait to see change. */
    uint32_t open_depth;
    unsigned open_jobs;
};

void zf_agenda_init(struct zf_agenda *agenda);
void zf_agenda_release(struct zf_agenda *agenda);

void zf_member_wake(struct zf_member *member);
void zf_agenda_move(struct zf_member *member, enum zf_queue_id queue);
void zf_agenda_wake_queue(struct zf_agenda *agenda, enum zf_queue_id queue);

/* Replaces the member's share of the counts. A blocker is counted at its present depth. */
void zf_agenda_count(struct zf_member *member, unsigned doing, bool blocks);

/* The depth of the nearest blocker, or `otherwise`. */
uint32_t zf_agenda_open_depth(struct zf_agenda *agenda, uint32_t otherwise);

/* For a member that is about to be freed. */
void zf_agenda_forget(struct zf_member *member);

/* Members that are woken meanwhile are visited too. */
#define ZF_FOR_AWAKE(member, manager) \
    TAILQ_FOREACH (member, &(manager)->agenda.queues[ZF_QUEUE_AWAKE], entry.in_queue)
