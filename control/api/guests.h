/*
 * Guests: the local accounts, other than the node's owner and root, that a bridge names in `users`
 * or `group`. A guest may make only the calls that guest_calls.c lists, and see only the topics
 * that guest_views.c lists. Whatever is added elsewhere is the owner's alone.
 */
#pragma once

#include "base/audit.h"
#include "control/api/accounts.h"
#include "control/api/handlers.h"

enum {
    ZF_GUEST_CONNECTIONS = 32,         /* of one account */
    ZF_GUEST_TENANT_CONNECTIONS = 128, /* of all accounts whose first bridge is the same */
    ZF_GUEST_CAPTURES = 4,             /* of all guests; each tenant gets one */
};

#define ZF_GUEST_BUFFER_MAX (64 * ZF_MIB) /* of an attachment or a capture */

/* guests.c */

/* Takes `accounts`, which are ready, and dismisses the guests that use what they have lost. */
void zf_guests_follow(struct zf_api *api, struct zf_accounts *accounts);

/* HTTP asks nobody who they are, so it shows guests what the socket keeps from them. */
void zf_guests_warn_of_http(const struct zf_api *api);

extern const struct zf_door zf_guest_door;

/* Whether two guests draw on one allowance. */
bool zf_guests_share(const struct zf_caller *one, const struct zf_caller *other);

/* False for a bridge in quarantine, whose users are not to learn the keys that it is given. */
bool zf_guest_is_trusted(const struct zf_api *api, const char *bridge);

/* Ends the guests' captures on a bridge that has just been put in quarantine. */
void zf_guests_follow_quarantine(const struct zf_api *api, const char *bridge);

/* Enters what a caller did. For a guest, that also concerns the tenants of its bridges. */
void zf_caller_audit(const struct zf_caller *caller, struct zf_audit_entry entry,
                     const char *detail);

/* Either fails the call and tells the audit log; returns false. `component` may be NULL. */
bool zf_guest_deny(struct zf_call *call, const struct zf_audit_entry *entry, const char *cause);
bool zf_guest_refuse(struct zf_call *call, const char *component, const char *format, ...)
    ZF_PRINTF(3);

/* guest_calls.c: true if the call's own handler is to go on with `request`, which it may change. */
bool zf_guest_permit(void *api, struct zf_call *call, const char *name, json_t *request);

/* guest_views.c */

/* Brings the caller's `trusted` up to date, for the censors. */
void zf_guest_renew_trust(const struct zf_api *api, struct zf_caller *caller);

/* False if the topic is the owner's. Otherwise the call's rows will be only the guest's. */
bool zf_guest_view(const struct zf_api *api, struct zf_call *call, const char *topic);

/* Censors of the results of these calls. */
zf_censor zf_guest_censor_wait;
zf_censor zf_guest_censor_trace;
zf_censor zf_guest_censor_interfaces;
zf_censor zf_guest_censor_audit;

/* guest_regions.c: answers "bridges". */
void zf_guest_find_region(const struct zf_api *api, struct zf_call *call, const char *region,
                          const char *only);
