/*
 * What the rest of the manager has to do with enclosures: docs/merging.md gives the whole story.
 *
 * A local manager is the same state machine as the fabric's, with another policy. While it is
 * alone it owns its enclosure. Once it has joined a fabric the visible members are lent: it goes
 * through every step with them still, but only its share of the writes is sent.
 */
#pragma once

#include "control/manager/channel.h"
#include "dataplane/wire/merge.h"

struct zf_member;
struct zf_member_port;
struct zf_probe;

enum zf_border_kind {
    ZF_BORDER_NONE,
    ZF_BORDER_INNER, /* between a hidden member and a visible one of the same enclosure */
    ZF_BORDER_OUTER,
};

/* An interface whose peer is not this manager's to take. */
struct zf_border {
    enum zf_border_kind kind;
    bool fenced;       /* only control packets are to pass */
    bool resets_peer;  /* at the next survey */
    uint32_t findings; /* how often it has become a border */
    uint8_t refusal;   /* the last that was said over it, either way */
    uint64_t speaker;  /* the serial number of the local manager's bridge that was heard over it */
    unsigned calls;    /* that were made over it since it became one */
    uint64_t call_at;
};

/* The fabric manager's side of its talk with the local manager behind a bridge. */
struct zf_talk {
    uint8_t type; /* of the last message from there */
    uint8_t refusal;
    bool merged; /* as last reported */
    uint64_t life;
    uint64_t number;
    uint64_t heard_at;
    uint64_t revision; /* a digest of what has been done to the visible members; 0 if not enough */
    uint64_t followed; /* the revision to which the local manager has added its share */
};

struct zf_enclosed {
    bool lent;
    struct zf_talk talk;
};

/* The interfaces over which to call, as of when the manager last settled. */
struct zf_ways {
    struct zf_way {
        uint64_t serial;
        uint16_t number;
    } * items;
    size_t count;
    uint64_t reviewed; /* a count of the manager's work */
    uint64_t due;
    uint64_t number; /* of the last message */
    bool calling;    /* an answer, or the end of a merge, is awaited */
};

enum {
    ZF_URGENT_CALLS = 25 /* go unanswered before no manager is taken to be there */
};

/* SWMgmt0 and SWMgmt1, in the byte of CAP1Control that holds the sticky bits. */
enum {
    ZF_STICKY_LEFT_TO_FABRIC = 1 << 0,
    ZF_STICKY_JOINED = 1 << 1, /* on the local manager's bridge */
};

/* enclosed.c: members. */

/* NULL unless the policy puts it in one. */
const struct zf_policy_enclosure *zf_member_enclosure(const struct zf_member *member);
bool zf_member_is_hidden(const struct zf_member *member);

/* As it begins afresh. */
void zf_enclosed_begin(struct zf_member *member);

/* Locks it to a local manager. */
void zf_enclosed_lock(struct zf_member *member);

/* Whether its PMCID is not yet that of its local manager. */
bool zf_enclosed_lacks_guest(const struct zf_member *member);

/* shares.c: a `sieve` for the batches of a visible member, which is their owner. */
size_t zf_shares_sieve(void *owner, uint64_t address, size_t size, bool *passes);

/* borders.c: interfaces. The first two return true if the peer is to be left alone. */

bool zf_border_screen(struct zf_member_port *port);

/* `failure` is NULL if the probe read the peer's Core. */
bool zf_border_judge(const struct zf_probe *probe, const struct zf_failure *failure);
void zf_border_prepare_probe(struct zf_probe *probe);
void zf_border_forget(struct zf_member_port *port);

/* For a local manager: whether the peer is in its enclosure, whoever owns that now. */
bool zf_border_faces_member(const struct zf_member_port *port);

/* For a border over which no manager answers: resets the peer, if that is a member left behind. */
void zf_border_reclaim(struct zf_member_port *port);

/* Queues what its filter and `resets_peer` call for. */
void zf_border_tend(struct zf_member_port *port);

/* ways.c: messages. */

/* Lists the ways and lifts fences, if the manager has settled since it last did. True if so. */
bool zf_ways_review(struct zf_manager *manager);

/* NULL if it is no longer up. */
struct zf_member_port *zf_way_port(const struct zf_manager *manager, size_t index);

/* Has `call` speak over each way whose turn has come. Returns the time of the next. */
uint64_t zf_ways_call(struct zf_manager *manager, bool (*is_urgent)(const struct zf_member_port *),
                      void (*call)(struct zf_member_port *, void *context), void *context);

/* Fills in who sends it, and sends it by directed relay. `answered` may be NULL. */
void zf_merge_send(struct zf_manager *manager, const struct zf_address *way,
                   struct zf_merge_message *message, const struct zf_merge_message *answered);

/* The interface at which a carrier says that a message arrived, or NULL. */
struct zf_write_msg;
struct zf_member_port *zf_merge_arrival(const struct zf_manager *manager,
                                        const struct zf_write_msg *envelope);

/* Logs and audits a refusal over the port, unless it is the same as the last. */
void zf_merge_note_refusal(struct zf_member_port *port, const char *bridge,
                           enum zf_merge_reason reason);

/* merging.c: the fabric manager's calls. Returns when they are next due. */
uint64_t zf_merging_run(struct zf_manager *manager);
