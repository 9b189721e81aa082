#include "control/client/messages.h"

#include <stdlib.h>

#include "base/alloc.h"

enum {
    RING_CAPACITY = 4 * ZF_MIB,
    ASSEMBLIES = 64, /* messages whose pieces may be on their way at once */
};

#define CHECK_INTERVAL (250 * ZF_MILLISECOND)

/* A bridge that is reset is in no group until the manager has brought it up again. */
#define ABSENCE_MAX (2 * ZF_SECOND)

struct assembly {
    struct zf_heard heard;
    unsigned pieces;
    uint64_t missing; /* a bit for each piece; 0 while it is not in use */
    uint8_t bytes[ZF_GROUP_MESSAGE_MAX];
};

struct zf_listener {
    struct zf_attachment *attachment;
    struct zf_group_place place;
    struct zf_ring_end ring;
    size_t trailer; /* after each piece: the time at which it came, or nothing */
    uint64_t check_at;
    uint64_t absent_since; /* 0 while the bridge is in the group */
    unsigned oldest;
    struct assembly assemblies[ASSEMBLIES];
};

bool zf_group_place_find(struct zf_client *client, const char *group, const char *bridge,
                         struct zf_group_place *place, struct zf_error *error)
{
    json_t *found = zf_client_call(
        client, "membership", json_pack("{s:s, s:s*}", "group", group, "bridge", bridge), error);

    if (!found)
        return false;
    *place = (struct zf_group_place){.mgid = json_integer_value(json_object_get(found, "mgid"))};
    bridge = zf_json_member(found, "bridge");
    snprintf(place->group, sizeof(place->group), "%s", group);
    snprintf(place->bridge, sizeof(place->bridge), "%s", bridge ? bridge : "");
    json_decref(found);
    return true;
}

static const char *refusal_text(unsigned status)
{
    switch (status) {
    case ZF_HOST_NOT_IN_GROUP:
        return "it is no longer a member";
    case ZF_HOST_NO_ROUTE:
        return "no other member can be reached (see 'zfab show multicast')";
    case ZF_HOST_BRIDGE_DOWN:
        return "it is not C-Up (see 'zfab wait')";
    case ZF_HOST_OPCODE_OFF:
        return "multicast is disabled in its OpCode Set";
    default:
        return "it rejected the operation";
    }
}

static bool perform(struct zf_attachment *attachment, const struct zf_group_place *place,
                    enum zf_host_op op, uint32_t size, struct zf_error *error)
{
    struct zf_host_completion completion;

    zf_attachment_submit(
        attachment, &(struct zf_host_submission){.address = place->mgid, .size = size, .op = op});
    if (!zf_attachment_reap(attachment, &completion, error))
        return false;
    return completion.status == ZF_HOST_OK ||
           zf_fail(error, "%s cannot %s to group '%s': %s", place->bridge,
                   op == ZF_HOST_SEND ? "send" : "listen", place->group,
                   refusal_text(completion.status));
}

bool zf_message_send_buffer(struct zf_attachment *attachment, const struct zf_group_place *place,
                            size_t size, struct zf_error *error)
{
    return perform(attachment, place, ZF_HOST_SEND, size, error);
}

bool zf_message_send(const char *socket, const struct zf_group_place *place, const void *bytes,
                     size_t size, struct zf_error *error)
{
    struct zf_attachment *attachment = zf_attach(socket, place->bridge, NULL, size, error);

    if (!attachment)
        return false;
    memcpy(zf_attachment_data(attachment), bytes, size);

    bool sent = zf_message_send_buffer(attachment, place, size, error);
    zf_detach(attachment);
    return sent;
}

struct zf_listener *zf_listen(const char *socket, const struct zf_group_place *place, bool timed,
                              struct zf_error *error)
{
    struct zf_listener *listener = zf_alloc(1, sizeof(*listener));

    listener->place = *place;
    listener->trailer = timed ? sizeof(uint64_t) : 0;
    listener->check_at = zf_now() + CHECK_INTERVAL;
    listener->attachment =
        zf_attach(socket, place->bridge, NULL, zf_ring_size(RING_CAPACITY), error);
    if (!listener->attachment ||
        !perform(listener->attachment, place, timed ? ZF_HOST_LISTEN_TIMED : ZF_HOST_LISTEN,
                 RING_CAPACITY, error)) {
        zf_listener_close(listener);
        return NULL;
    }
    listener->ring = (struct zf_ring_end){
        (struct zf_ring *)zf_attachment_data(listener->attachment), RING_CAPACITY};
    return listener;
}

void zf_listener_close(struct zf_listener *listener)
{
    if (listener)
        zf_detach(listener->attachment);
    free(listener);
}

static bool is_part_of(const struct zf_host_piece *piece, const struct assembly *assembly)
{
    return assembly->missing && assembly->heard.id == piece->message_id &&
           assembly->heard.source == piece->source &&
           assembly->heard.source_subnet == piece->source_subnet &&
           assembly->pieces == piece->pieces;
}

/* A new message takes a place that is free, or else each in turn. */
static struct assembly *assembly_for(struct zf_listener *listener,
                                     const struct zf_host_piece *piece)
{
    struct assembly *vacant = NULL;

    for (struct assembly *at = listener->assemblies; at < listener->assemblies + ASSEMBLIES; at++) {
        if (is_part_of(piece, at))
            return at;
        if (!vacant && !at->missing)
            vacant = at;
    }
    if (!vacant)
        vacant = &listener->assemblies[listener->oldest++ % ASSEMBLIES];
    vacant->heard =
        (struct zf_heard){piece->source, piece->source_subnet, piece->message_id, 0, vacant->bytes};
    vacant->pieces = piece->pieces;
    vacant->missing = UINT64_MAX >> (ZF_MESSAGE_PIECES_MAX - piece->pieces);
    return vacant;
}

/* True if that makes a message whole. The worker has checked the piece's numbers. */
static bool take_piece(struct zf_listener *listener, const struct zf_host_piece *piece,
                       struct zf_heard *heard)
{
    struct assembly *assembly = assembly_for(listener, piece);
    size_t offset = (size_t)piece->piece * ZF_MESSAGE_PIECE;

    memcpy(assembly->bytes + offset, piece->bytes, piece->size);
    assembly->heard.size = ZF_MAX(assembly->heard.size, offset + piece->size);
    assembly->missing &= ~(UINT64_C(1) << piece->piece);
    memcpy(&assembly->heard.arrived, piece->bytes + piece->size, listener->trailer);
    zf_ring_advance(&listener->ring, sizeof(*piece) + piece->size + listener->trailer);
    zf_ring_release(&listener->ring);
    if (!assembly->missing)
        *heard = assembly->heard;
    return !assembly->missing;
}

static bool check_membership(struct zf_listener *listener, uint64_t now, struct zf_error *error)
{
    struct zf_client *client = zf_attachment_client(listener->attachment);
    const struct zf_group_place *was = &listener->place;
    struct zf_group_place place;

    listener->check_at = now + CHECK_INTERVAL;
    if (!zf_client_await_input(client, -1, error))
        return false;
    if (zf_group_place_find(client, was->group, was->bridge, &place, error)) {
        listener->absent_since = 0;
        return place.mgid == was->mgid ||
               zf_fail(error, "group '%s' has another MGID now; listen again", was->group);
    }
    if (!listener->absent_since)
        listener->absent_since = now;
    return now - listener->absent_since < ABSENCE_MAX ||
           zf_fail(error, "%s is no longer in group '%s'", was->bridge, was->group);
}

bool zf_listener_next(struct zf_listener *listener, uint64_t deadline, struct zf_heard *heard,
                      struct zf_error *error)
{
    *heard = (struct zf_heard){0};
    for (uint64_t now = zf_now(); now < deadline; now = zf_now()) {
        const struct zf_host_piece *piece = zf_ring_peek(&listener->ring);

        if (now >= listener->check_at && !check_membership(listener, now, error))
            return false;
        if (piece && take_piece(listener, piece, heard))
            break;
        if (!piece)
            zf_attachment_sleep(listener->attachment, &listener->ring.ring->committed,
                                listener->ring.position);
    }
    return true;
}
