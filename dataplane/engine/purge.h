/* For the rare change that no packet from before it may outlive. */
#pragma once

#include "dataplane/engine/engine.h"

struct zf_purge;

/*
 * Holds the links of these interfaces down at both ends, and has the packets that wait to cross
 * them dropped. It blocks for a grace period, after which no worker has a packet that came by one.
 */
struct zf_purge *zf_purge_begin(struct zf_engine *engine, const uint32_t *ifaces, size_t count);

/* Puts the links back as they were, and frees `purge`. They must not have been changed meanwhile.
 */
void zf_purge_end(struct zf_purge *purge);
