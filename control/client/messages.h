/* Sending to a multicast group, and listening to one, as a bridge. */
#pragma once

#include "base/host_messages.h"
#include "control/client/attachment.h"
#include "control/layout/groups.h"

/* A bridge on the node that is in a group, by its own table. */
struct zf_group_place {
    char group[ZF_GROUP_NAME_BYTES];
    char bridge[ZF_GROUP_NAME_BYTES];
    unsigned mgid;
};

/* `bridge` may be NULL, for the first that is a member. */
bool zf_group_place_find(struct zf_client *client, const char *group, const char *bridge,
                         struct zf_group_place *place, struct zf_error *error);

/* Returns once the message has left the bridge. No one acknowledges it. */
bool zf_message_send(const char *socket, const struct zf_group_place *place, const void *bytes,
                     size_t size, struct zf_error *error);

/* The same, for a program that stays attached: it sends the first `size` bytes of its buffer. */
bool zf_message_send_buffer(struct zf_attachment *attachment, const struct zf_group_place *place,
                            size_t size, struct zf_error *error);

struct zf_heard {
    uint16_t source; /* CID */
    uint16_t source_subnet;
    uint32_t id;
    size_t size; /* 0 if none came in time */
    const uint8_t *bytes;
    uint64_t arrived; /* by zf_now(), when its last piece reached the bridge; 0 unless timed */
};

struct zf_listener;

/* It hears every message that reaches the bridge after this returns. */
struct zf_listener *zf_listen(const char *socket, const struct zf_group_place *place, bool timed,
                              struct zf_error *error);

/* `listener` may be NULL. */
void zf_listener_close(struct zf_listener *listener);

/*
 * Waits until `deadline` for a whole message, which is valid until the next call. One that lacks a
 * piece is never given. Fails if the node has gone, or the bridge is no longer in the group.
 */
bool zf_listener_next(struct zf_listener *listener, uint64_t deadline, struct zf_heard *heard,
                      struct zf_error *error);
