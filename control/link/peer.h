/*
 * The link protocol between one port of this node and one port of another: greeting, finding the
 * path's MTU, comparing files, and keeping both ends of each link told about each other.
 *
 * It is a state machine that is fed messages and the time. Its members are for reading, except
 * where they say otherwise. Keep-alives are the workers' job, and begin once it is established.
 */
#pragma once

#include "base/error.h"
#include "control/topology/topology.h"
#include "dataplane/wire/message.h"

/* This node, as every peer sees it. */
struct zf_self {
    const char *node;
    uint64_t incarnation;
    uint64_t keepalive;
    uint64_t file_digest;
    const struct zf_topology_digest *items; /* sorted by name */
    size_t item_count;
    uint32_t file_version; /* grows with each file that is applied */
};

struct zf_peer_config {
    const struct zf_self *self;
    const char *port; /* ours */
    const char *node; /* theirs */
    const char *node_port;
    uint16_t path_id;
    unsigned mtu; /* of our port */
    /* Link ID 0 is for a hello, which may have to be broadcast. With `mtu`, pad to fill it. */
    void (*send)(void *context, uint16_t link_id, const struct zf_message *message, unsigned mtu);
    void *context;
};

struct zf_peer_link {
    uint32_t index; /* the caller's */
    struct zf_message_link ours;
    struct zf_message_link theirs;
    bool heard;  /* `theirs` is from this session, and their file has the link */
    bool denied; /* likewise, but it has not */
    bool acknowledged;
    bool owed;            /* `ours` is to be sent at once */
    bool changed;         /* the caller clears this once it has acted on `theirs` */
    bool reset_is_wanted; /* likewise: the other end asks for our component to be reset */
};

/* The check that the MTU which was found still holds. */
struct zf_mtu_watch {
    bool confirmed;
    unsigned asked; /* times since the last answer */
    unsigned strikes;
    uint64_t due;
};

/* The search for the path's MTU. */
struct zf_probing {
    unsigned mtu; /* the most that has crossed; 0 while nothing has */
    unsigned rounds;
    uint64_t due;
    struct zf_mtu_watch watch;
};

/* The walk through the peer's file, beside ours. */
struct zf_comparison {
    bool running;
    uint32_t next; /* of their items */
    size_t ours;   /* the first of our items that has not been passed */
    size_t differences;
    struct zf_error named; /* the first few */
    uint64_t due;
};

/* The peer's file as last heard, and how far the news of ours has got. */
struct zf_file_news {
    uint32_t version;
    uint64_t digest;
    uint64_t keepalive;
    uint32_t acknowledged; /* our version, as it last heard */
    unsigned rounds;
    uint64_t due;
};

struct zf_peer {
    struct zf_peer_config config;
    uint64_t session;
    struct zf_message_hello hello; /* the last that was accepted; its `session` is 0 if none */
    bool established;
    bool changed; /* the caller clears this once it has acted on the path and on its links */
    bool hello_is_owed;
    unsigned hellos; /* sent since the path was lost */
    uint64_t hello_due;

    uint64_t challenger; /* another incarnation that greets while the path is up */
    uint64_t challenged_at;

    struct zf_probing probing;
    struct zf_comparison comparison;
    struct zf_file_news file;
    struct zf_peer_link *links;
    uint32_t link_count;
    uint32_t link_version; /* the latest of any record, so that a link can go and come back */
    uint32_t link_cursor;  /* where the last search ended; records tend to come in order */
    bool links_are_owed;
    unsigned link_rounds;
    uint64_t links_due;
};

void zf_peer_init(struct zf_peer *peer, const struct zf_peer_config *config);
void zf_peer_release(struct zf_peer *peer);

/* `ours` names both ends and our link ID. Returns the link's place in `links`. */
uint32_t zf_peer_add_link(struct zf_peer *peer, uint32_t index, const struct zf_message_link *ours);

/* Replaces each link's index by `successor[index]`, and removes those for which that is ZF_NONE. */
void zf_peer_renumber_links(struct zf_peer *peer, const uint32_t *successor);

/* Call after changing the file in `self`. The peer then learns which links have gone. */
void zf_peer_announce_file(struct zf_peer *peer);

/* Call after changing `ours` of a link. */
void zf_peer_announce(struct zf_peer *peer, struct zf_peer_link *link);

enum zf_greeting {
    ZF_GREETING_ACCEPTED, /* the peer is where this hello came from */
    ZF_GREETING_IGNORED,
    ZF_GREETING_IMPOSTOR, /* another process claims to be the peer, which is still alive */
};

/* For a hello from this peer's node and port. */
enum zf_greeting zf_peer_take_hello(struct zf_peer *peer, const struct zf_message_hello *hello,
                                    uint64_t now);

/* For a message with this path's ID. */
void zf_peer_take_message(struct zf_peer *peer, struct zf_message_reader *reader);

/* The path has fallen silent, or the port has lost its carrier. */
void zf_peer_lose(struct zf_peer *peer);

/* Sends what is due, and returns when it is next due. */
uint64_t zf_peer_run(struct zf_peer *peer, uint64_t now);

/* Whether links can be up: it is established, and carries the largest packet. */
bool zf_peer_is_usable(const struct zf_peer *peer);

/* Each is true, and says so, if the path is narrower than its ports or the files differ. */
bool zf_peer_mtu_problem(const struct zf_peer *peer, struct zf_error *problem);
bool zf_peer_file_problem(const struct zf_peer *peer, struct zf_error *problem);
