#include "tests/unit/manager/talkers.h"

#include "base/host_messages.h"
#include "control/manager/orders.h"

enum {
    BRIDGES_MAX = 64, /* they come first in the file */
    MESSAGES_MAX = 8192,
    CAPACITY = 256 * 1024,
};

struct message {
    uint32_t number;
    uint32_t sender;
};

static struct talker {
    struct zf_bridge *bridge;
    struct zf_session *session;
    struct zf_ring_end ring;
} talkers[BRIDGES_MAX];

static unsigned group_mgid;
static uint32_t sent;
static uint64_t heard_by[MESSAGES_MAX]; /* a bit for each bridge */

uint32_t talkers_group(const char *name)
{
    uint32_t group = zf_manager_find_group(rig.manager, name, NULL);

    ck_assert_msg(group != ZF_GROUP_NONE, "there is no group %s", name);
    return group;
}

static uint64_t members_of(const char *name, bool only_found)
{
    uint32_t group = talkers_group(name);
    uint64_t members = 0;

    for (uint32_t i = 0; i < zf_manager_group(rig.manager, group).member_count; i++) {
        struct zf_group_seat seat = zf_manager_group_seat(rig.manager, group, i);
        bool found = zf_manager_component(rig.manager, seat.component).found &&
                     !zf_manager_is_quarantined(rig.manager, seat.component);

        ck_assert(!only_found || seat.reached == found);
        members |= (uint64_t)(found || !only_found) << seat.component;
    }
    return members;
}

const char *talkers_members(const char *group)
{
    static char text[BRIDGES_MAX * 16];
    size_t used = 0;

    text[0] = '\0';
    for (uint64_t bits = members_of(group, false); bits; bits &= bits - 1)
        used += sprintf(text + used, "%s%s", used ? " " : "",
                        rig.topology->components[__builtin_ctzll(bits)].name);
    return text;
}

static void submit(const struct talker *talker, struct zf_host_submission submission)
{
    struct zf_host_queue *queue = talker->session->queue;

    queue->submissions[queue->submitted % ZF_HOST_QUEUE_DEPTH] = submission;
    queue->submitted++;
}

unsigned talkers_status(uint32_t bridge, enum zf_host_op op, unsigned mgid, uint32_t size)
{
    struct zf_host_queue *queue = talkers[bridge].session->queue;

    submit(&talkers[bridge], (struct zf_host_submission){.address = mgid, .size = size, .op = op});
    while (queue->completed != queue->submitted)
        rig_step(1);
    return queue->completions[(queue->completed - 1) % ZF_HOST_QUEUE_DEPTH].status;
}

void talkers_start(const char *group)
{
    struct zf_error error;

    group_mgid = zf_manager_group(rig.manager, talkers_group(group)).mgid;
    for (uint32_t i = 0; rig.topology->components[i].kind == ZF_KIND_BRIDGE; i++) {
        struct talker *talker = &talkers[i];

        if (talker->session)
            zf_bridge_detach(talker->bridge, talker->session);
        talker->bridge = zf_fabric_hosted(rig.fabric, i)->bridge;
        talker->session = zf_bridge_attach(
            talker->bridge, zf_ring_size(CAPACITY) + MESSAGES_MAX * sizeof(struct message), &error);
        talker->ring = (struct zf_ring_end){(struct zf_ring *)talker->session->data, CAPACITY};
        talkers_status(i, ZF_HOST_LISTEN, group_mgid, CAPACITY);
    }
}

void talkers_send(uint32_t bridge)
{
    struct message message = {sent++, bridge};
    uint64_t offset = zf_ring_size(CAPACITY) + message.number * sizeof(message);

    ck_assert_uint_le(sent, MESSAGES_MAX);
    memcpy(talkers[bridge].session->data + offset, &message, sizeof(message));
    submit(&talkers[bridge],
           (struct zf_host_submission){0, group_mgid, offset, sizeof(message), ZF_HOST_SEND});
}

void talkers_collect(void)
{
    for (uint32_t i = 0; talkers[i].session; i++) {
        struct zf_ring_end *ring = &talkers[i].ring;

        for (const struct zf_host_piece *piece; (piece = zf_ring_peek(ring));) {
            struct message message;

            memcpy(&message, piece->bytes, sizeof(message));
            if (message.sender == i || heard_by[message.number] >> i & 1)
                ck_abort_msg("bridge %u got message %u of bridge %u once too often", i,
                             message.number, message.sender);
            heard_by[message.number] |= UINT64_C(1) << i;
            zf_ring_advance(ring, sizeof(*piece) + piece->size);
        }
        zf_ring_release(ring);
    }
}

uint64_t talkers_hearers(void)
{
    talkers_collect();
    return heard_by[sent - 1];
}

void talkers_check(const char *group)
{
    uint64_t members = members_of(group, true);

    talkers_collect();
    talkers_start(group);
    for (uint64_t senders = members; senders; senders &= senders - 1) {
        talkers_send(__builtin_ctzll(senders));
        rig_run_for(ZF_MILLISECOND);
        ck_assert_uint_eq(talkers_hearers(), members & ~(senders & -senders));
    }
}
