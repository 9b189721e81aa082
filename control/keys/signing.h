/*
 * Ed25519 keys, and what is signed with them to admit a component: an authority's certificate, and
 * the component's answer to a challenge. Each kind of message starts with a label of its own, so a
 * signature of one kind is never valid as another. docs/admission.md gives the bytes.
 */
#pragma once

#include "control/keys/key_file.h"

enum {
    ZF_PUBLIC_KEY_BYTES = 32,
    ZF_SIGNATURE_BYTES = 64,
    ZF_CHALLENGE_BYTES = 32,
};

struct zf_public_key {
    uint8_t bytes[ZF_PUBLIC_KEY_BYTES];
};

/* As libsodium's secret key. */
struct zf_key_pair {
    uint8_t seed[32];
    struct zf_public_key public_key;
};

struct zf_identity {
    struct zf_key_pair pair;
    uint8_t certificate[ZF_SIGNATURE_BYTES]; /* zeros if no authority has signed it */
};

/* The files of a struct zf_key_pair, of its public half, and of a struct zf_identity. */
extern const struct zf_key_format zf_authority_format, zf_authority_public_format;
extern const struct zf_key_format zf_vendor_format, zf_vendor_public_format;
extern const struct zf_key_format zf_identity_format, zf_identity_public_format;

void zf_key_pair_make(struct zf_key_pair *pair);

/* It says that the component of this name, in this fabric, has this key. */
struct zf_certified {
    const char *fabric;
    const char *component;
    const uint8_t *public_key;
};

void zf_certificate_sign(const struct zf_key_pair *authority, const struct zf_certified *subject,
                         uint8_t certificate[ZF_SIGNATURE_BYTES]);
bool zf_certificate_holds(const struct zf_public_key *authority, const struct zf_certified *subject,
                          const uint8_t certificate[ZF_SIGNATURE_BYTES]);

/* All but the nonce comes from the component's Core, so an answer serves no other exchange. */
struct zf_challenge {
    const uint8_t *nonce;
    const uint8_t *mgr_uuid;
    uint64_t serial;
    uint16_t cid;
};

void zf_challenge_sign(const struct zf_key_pair *pair, const struct zf_challenge *challenge,
                       uint8_t response[ZF_SIGNATURE_BYTES]);
bool zf_challenge_is_met(const uint8_t public_key[ZF_PUBLIC_KEY_BYTES],
                         const struct zf_challenge *challenge,
                         const uint8_t response[ZF_SIGNATURE_BYTES]);
