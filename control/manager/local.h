/*
 * A local manager: the Primary Manager of one enclosure, which hands the visible members to a
 * fabric manager when it meets one, and takes them back when it is unplugged. Feed and run it in
 * place of its manager. Below it, what the fabric manager offers for the same purpose.
 */
#pragma once

#include "base/clock.h"
#include "control/manager/manager.h"

/* How often managers call each other while neither has anything to settle. */
#define ZF_CALL_INTERVAL (500 * ZF_MILLISECOND)

struct zf_local;

/* As zf_manager_create(). The policy has one enclosure, and nothing outside it. */
struct zf_local *zf_local_create(const struct zf_policy *policy, struct zf_transport transport);
void zf_local_destroy(struct zf_local *local);

/* As zf_manager_check_policy() and zf_manager_update(). */
bool zf_local_check_policy(const struct zf_local *local, const struct zf_policy *next,
                           struct zf_error *error);
void zf_local_update(struct zf_local *local, const struct zf_policy *next);

/* As zf_manager_receive() and zf_manager_run(). */
bool zf_local_receive(struct zf_local *local, const uint8_t *packet, size_t size, uint64_t now);
uint64_t zf_local_run(struct zf_local *local, uint64_t now);

/* Takes a message to MGID 0 that reached its bridge by `iface`. False if it is not for it. */
bool zf_local_hear(struct zf_local *local, uint32_t iface, const uint8_t *packet, size_t size,
                   uint64_t now);

/* Its bridge has power again. It is not to be run while that has none. */
void zf_local_notice_power(struct zf_local *local);

/* The same for its whole life. */
struct zf_manager *zf_local_manager(const struct zf_local *local);

enum zf_local_state {
    ZF_LOCAL_STARTING, /* reading its own bridge, to learn whether it has joined */
    ZF_LOCAL_ALONE,
    ZF_LOCAL_YIELDING,
    ZF_LOCAL_WAITING, /* it has joined, but lacks an offer that it can work by */
    ZF_LOCAL_JOINED,
    ZF_LOCAL_RECLAIMING,
};

struct zf_local_status {
    enum zf_local_state state;
    bool busy;
    const char *refusal; /* why it has not joined whom it has met, or NULL */
};

struct zf_local_status zf_local_status(const struct zf_local *local);

/* The fabric manager's side */

/* As zf_local_hear(). */
bool zf_manager_hear(struct zf_manager *manager, const uint8_t *packet, size_t size, uint64_t now);

/* Whether it is calling over a new border, or in the middle of a merge. */
bool zf_manager_is_merging(const struct zf_manager *manager);

struct zf_merge_status {
    bool merged;
    const char *refusal; /* or NULL */
};

/* Of the enclosure whose local manager is behind the component `bridge`. */
struct zf_merge_status zf_manager_merge_status(const struct zf_manager *manager, uint32_t bridge);

/* The cause and the fix, for an enum zf_merge_reason. */
const char *zf_merge_refusal_text(unsigned reason);
