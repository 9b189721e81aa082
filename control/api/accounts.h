/* The local accounts that a topology names for the bridges of one node, as IDs. */
#pragma once

#include "control/api/caller.h"
#include "control/topology/topology.h"

struct zf_accounts;

/* It keeps nothing of `topology`. `node` is a name, or "". No name is looked up yet. */
struct zf_accounts *zf_accounts_list(const struct zf_topology *topology, const char *node);

/* `accounts` may be NULL, or still be being looked up. */
void zf_accounts_free(struct zf_accounts *accounts);

/* Either looks the names up, which may take a network's time: here, or on a thread of its own. */
void zf_accounts_look_up(struct zf_accounts *accounts);
void zf_accounts_look_up_later(struct zf_accounts *accounts);

/* What follows needs this. */
bool zf_accounts_are_ready(const struct zf_accounts *accounts);

/* Logs the names that this machine does not have. They let nobody in. */
void zf_accounts_warn(const struct zf_accounts *accounts);

bool zf_accounts_are_empty(const struct zf_accounts *accounts);

/* A new object whose keys are the bridges that name the caller, in the file's order. */
json_t *zf_accounts_bridges(const struct zf_accounts *accounts, const struct zf_caller *caller);
