/* What the files of this folder share. All of it is the firmware's thread's, unless it says so. */
#pragma once

#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/host_io.h"
#include "base/io_wire.h"
#include "base/log.h"
#include "control/io/backing.h"
#include "control/io/lane.h"
#include "control/io/unit.h"
#include "dataplane/media/servant.h"

enum {
    ZF_IO_SLOTS = 128, /* buffers, each for the data of one command */
    ZF_IO_PROBES_MAX = ZF_HOST_QUEUE_DEPTH - ZF_IO_SLOTS,
    ZF_IO_PEER_GROUPS = 64,
};

/* In the `user` of a probe, beside its connection's index. Other data operations have a slot's. */
#define ZF_IO_PROBE (UINT64_C(1) << 32)

/* A command, from when it arrives until its response is posted. */
struct zf_io_task {
    STAILQ_ENTRY(zf_io_task) link;
    struct zf_io_connection *connection;
    struct zf_io_disk *disk;
    struct zf_io_message message;
    uint8_t *data; /* NULL until it has a slot */
    unsigned slot;
    uint8_t status;
};

STAILQ_HEAD(zf_io_tasks, zf_io_task);

/* A logical unit. Its own thread does its tasks in the order in which they are given. */
struct zf_io_disk {
    struct zf_io_unit *unit;
    struct zf_backing backing;
    struct zf_servant servant;
    struct zf_io_tasks tasks; /* under the unit's lock */
    pthread_mutex_t moving;   /* held while it uses a task's data */
    _Atomic bool syncing;
    struct zf_log_limit complaints;
    _Atomic uint64_t tallies[ZF_IO_DISK_TALLIES];
};

struct zf_io_controller {
    char name[ZF_IO_CONTROLLER_NAME_MAX + 1];
    uint64_t guid;
    struct zf_io_service_entry services[ZF_IO_SERVICES_MAX];
    uint32_t service_count;
    struct zf_io_disk *disks;
    uint32_t disk_count;
};

enum zf_io_state {
    ZF_IO_VACANT,
    ZF_IO_REQUESTED, /* the reply waits for the disks to finish with those that it replaces */
    ZF_IO_REPLIED,
    ZF_IO_ESTABLISHED,
    ZF_IO_IN_USE, /* its parameters are agreed */
    ZF_IO_ENDED,  /* none of its commands goes to a disk any more */
};

struct zf_io_connection {
    enum zf_io_state state;
    uint64_t id;
    uint64_t host; /* its bridge's serial number */
    struct zf_io_message request;
    struct zf_io_controller *controller;
    uint32_t depth;
    uint32_t transfer;

    struct zf_io_tasks waiting; /* for a slot */
    unsigned tasks;             /* those too */
    unsigned slots;
    unsigned at_disks;

    uint64_t heard_at;
    uint64_t probed_at; /* with success */
    uint8_t probe_by;
    bool probing;
    bool owes_farewell;
    struct zf_io_message farewell; /* the DISCONNECT */
};

/* A message on its way out. */
struct zf_io_letter {
    STAILQ_ENTRY(zf_io_letter) link;
    uint64_t host;
    uint64_t connection; /* that cannot go on without it; or 0 */
    uint64_t posted_at;
    uint8_t by;
    uint8_t detours;
    struct zf_io_message message;
};

STAILQ_HEAD(zf_io_letters, zf_io_letter);

/* The hosts whose serial numbers hash alike. One that is silent ties up only its group's share. */
struct zf_io_peer_group {
    struct zf_io_letters letters;
    unsigned unsent;
    unsigned sending;
    unsigned slots;
};

enum zf_io_lane_id {
    ZF_IO_INBOX,
    ZF_IO_OUTBOX,
    ZF_IO_DATA,
    ZF_IO_LANES,
};

struct zf_io_unit {
    char name[ZF_NAME_MAX + 1];
    struct zf_io_controller controllers[ZF_IO_CONTROLLERS_MAX];
    uint32_t controller_count;
    uint32_t change_id;
    _Atomic uint64_t tallies[ZF_IO_UNIT_TALLIES];
    _Atomic uint32_t interfaces;
    _Atomic uint32_t incarnation; /* its component's */

    struct zf_bridge *bridge;
    pthread_t thread;
    bool started;
    _Atomic bool serving;
    bool has_offered;
    _Atomic bool dismissed;
    int wake_fd; /* for the disks and the control thread */

    pthread_mutex_t lock; /* for the next three */
    struct zf_port_guid ports[ZF_IO_PORTS_MAX];
    uint32_t port_count;
    struct zf_io_tasks done; /* by the disks */

    uint64_t now;
    struct zf_io_lane lanes[ZF_IO_LANES];
    struct zf_io_peer_group groups[ZF_IO_PEER_GROUPS];

    struct zf_io_connection connections[ZF_IO_CONNECTIONS_MAX];
    unsigned connections_end; /* none from here on was ever used */
    uint32_t connections_incarnation;
    unsigned probes;
    uint64_t review_at;

    struct zf_io_task *slots[ZF_IO_SLOTS];
    unsigned slots_used;
    unsigned turn; /* the connection that is offered a slot first */

    struct zf_io_letter *sending[ZF_HOST_QUEUE_DEPTH];
    unsigned sending_count;
    unsigned unsent;
    struct zf_io_letters put_off; /* their hosts had no room */
    uint64_t retry_at;
};

static inline struct zf_io_peer_group *zf_io_group_of(struct zf_io_unit *unit, uint64_t host)
{
    return &unit->groups[host % ZF_IO_PEER_GROUPS];
}

/* The interface after `by`, for when that one has failed. */
static inline uint8_t zf_io_next_by(const struct zf_io_unit *unit, uint8_t by)
{
    return zf_io_by(by % unit->interfaces);
}

/* An answer with no body yet. */
static inline struct zf_io_message zf_io_answer_to(const struct zf_io_message *question,
                                                   enum zf_io_type type, enum zf_io_status status)
{
    struct zf_io_message answer;

    memset(&answer, 0, sizeof(answer));
    answer.type = type;
    answer.status = status;
    answer.answer_by = question->answer_by;
    answer.channel = question->channel;
    answer.connection = question->connection;
    answer.tag = question->tag;
    return answer;
}

/* unit.c: one round of the firmware's thread. It never waits. */
void zf_io_unit_work(struct zf_io_unit *unit);

/* mail.c */

void zf_io_mail_start(struct zf_io_unit *unit);
void zf_io_mail_release(struct zf_io_unit *unit);

/* Hands each message that has come to the code for its type. */
void zf_io_mail_receive(struct zf_io_unit *unit);

/* If it cannot be delivered, `connection` ends, unless that is 0. */
void zf_io_post(struct zf_io_unit *unit, uint64_t host, uint64_t connection,
                const struct zf_io_message *message);
void zf_io_mail_send(struct zf_io_unit *unit);

/* agent.c: steps 2 and 3 */

void zf_io_agent_answer(struct zf_io_unit *unit, uint64_t host,
                        const struct zf_io_message *question);

/* Checks the port, the controller and the service that a REQUEST names. */
enum zf_io_status zf_io_agent_find(struct zf_io_unit *unit, const struct zf_io_request *request,
                                   struct zf_io_controller **controller);

/* connections.c: steps 4 and 5, and how connections end */

void zf_io_connections_take(struct zf_io_unit *unit, uint64_t host,
                            const struct zf_io_message *message);

/* NULL if there is none, or it has ended. */
struct zf_io_connection *zf_io_connection_find(struct zf_io_unit *unit, uint64_t id);

/* The same for a message, which must be from the connection's own host and channel. */
struct zf_io_connection *zf_io_connection_of(struct zf_io_unit *unit, uint64_t host,
                                             const struct zf_io_message *message);
void zf_io_connection_end(struct zf_io_unit *unit, struct zf_io_connection *connection,
                          enum zf_io_unit_tally cause);

/* Ends them all if the component has been reset. */
void zf_io_connections_notice_reset(struct zf_io_unit *unit);

/* After one that has ended has finished a task. */
void zf_io_connection_settle(struct zf_io_unit *unit, struct zf_io_connection *connection);

/* At `review_at`: probes the hosts that are quiet, and gives up on those that are dead. */
void zf_io_connections_review(struct zf_io_unit *unit);
void zf_io_probe_done(struct zf_io_unit *unit, const struct zf_host_completion *completion);

/* block.c */

void zf_io_block_take(struct zf_io_unit *unit, uint64_t host, const struct zf_io_message *message);

/* Takes each command as far as it can go just now. */
void zf_io_block_advance(struct zf_io_unit *unit);
void zf_io_block_drop_waiting(struct zf_io_connection *connection);

/* Once the threads have stopped. */
void zf_io_block_release(struct zf_io_unit *unit);

/* disks.c */

/* The task comes back in the unit's `done`, with its status. */
void zf_io_disk_give(struct zf_io_task *task);

/*
 * For the control thread, once the unit is dismissed. From then on the disk touches no buffer, and
 * no byte of its file. True if its thread is still waiting for a sync.
 */
bool zf_io_disk_let_go(struct zf_io_disk *disk);
