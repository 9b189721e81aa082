/* The key that a lab's nodes share, and those that derive from it. */
#pragma once

#include "control/keys/key_file.h"
#include "control/link/peer.h"
#include "dataplane/wire/seal.h"

extern const struct zf_key_format zf_link_key_format;

struct zf_link_key {
    uint8_t bytes[ZF_SEAL_KEY_SIZE];
};

/* Reads the topology's `key_file`. */
bool zf_link_key_load(const struct zf_topology *topology, struct zf_link_key *key,
                      struct zf_error *error);

void zf_link_key_for_greetings(const struct zf_link_key *key, uint8_t derived[ZF_SEAL_KEY_SIZE]);

/* Each differs for every path, direction and pair of session numbers. */
void zf_link_keys_for_session(const struct zf_link_key *key, const struct zf_peer *peer,
                              uint8_t sending[ZF_SEAL_KEY_SIZE],
                              uint8_t receiving[ZF_SEAL_KEY_SIZE]);
