#include "control/keys/signing.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

_Static_assert(sizeof(struct zf_key_pair) == crypto_sign_SECRETKEYBYTES &&
                   ZF_PUBLIC_KEY_BYTES == crypto_sign_PUBLICKEYBYTES &&
                   ZF_SIGNATURE_BYTES == crypto_sign_BYTES,
               "these are libsodium's");

const struct zf_key_format zf_authority_format = {"authority-key", "zfab key authority FILE",
                                                  sizeof(struct zf_key_pair), true};
const struct zf_key_format zf_authority_public_format = {
    "authority-public-key", "zfab key authority FILE", ZF_PUBLIC_KEY_BYTES, false};
const struct zf_key_format zf_vendor_format = {"vendor-key", "zfab key vendor FILE",
                                               sizeof(struct zf_key_pair), true};
const struct zf_key_format zf_vendor_public_format = {"vendor-public-key", "zfab key vendor FILE",
                                                      ZF_PUBLIC_KEY_BYTES, false};
const struct zf_key_format zf_identity_format = {"identity", "zfab key identity FILE",
                                                 sizeof(struct zf_identity), true};
const struct zf_key_format zf_identity_public_format = {
    "identity-public-key", "zfab key identity FILE", ZF_PUBLIC_KEY_BYTES, false};

struct certificate_message {
    char label[16];
    char fabric[64];
    char component[64];
    uint8_t public_key[ZF_PUBLIC_KEY_BYTES];
};

struct challenge_message {
    char label[16];
    uint8_t nonce[ZF_CHALLENGE_BYTES];
    uint8_t mgr_uuid[16];
    uint64_t serial;
    uint64_t cid;
};

void zf_key_pair_make(struct zf_key_pair *pair)
{
    struct zf_public_key unused;

    zf_crypto_start();
    crypto_sign_keypair(unused.bytes, (uint8_t *)pair);
}

static struct certificate_message certificate_message(const struct zf_certified *subject)
{
    struct certificate_message message = {"zfab identity 1"};

    memcpy(message.fabric, subject->fabric, strnlen(subject->fabric, sizeof(message.fabric)));
    memcpy(message.component, subject->component,
           strnlen(subject->component, sizeof(message.component)));
    memcpy(message.public_key, subject->public_key, sizeof(message.public_key));
    return message;
}

void zf_certificate_sign(const struct zf_key_pair *authority, const struct zf_certified *subject,
                         uint8_t certificate[ZF_SIGNATURE_BYTES])
{
    struct certificate_message message = certificate_message(subject);

    crypto_sign_detached(certificate, NULL, (const uint8_t *)&message, sizeof(message),
                         (const uint8_t *)authority);
}

bool zf_certificate_holds(const struct zf_public_key *authority, const struct zf_certified *subject,
                          const uint8_t certificate[ZF_SIGNATURE_BYTES])
{
    struct certificate_message message = certificate_message(subject);

    return crypto_sign_verify_detached(certificate, (const uint8_t *)&message, sizeof(message),
                                       authority->bytes) == 0;
}

static struct challenge_message challenge_message(const struct zf_challenge *challenge)
{
    struct challenge_message message = {"zfab response 1", .serial = htole64(challenge->serial),
                                        .cid = htole64(challenge->cid)};

    memcpy(message.nonce, challenge->nonce, sizeof(message.nonce));
    memcpy(message.mgr_uuid, challenge->mgr_uuid, sizeof(message.mgr_uuid));
    return message;
}

void zf_challenge_sign(const struct zf_key_pair *pair, const struct zf_challenge *challenge,
                       uint8_t response[ZF_SIGNATURE_BYTES])
{
    struct challenge_message message = challenge_message(challenge);

    crypto_sign_detached(response, NULL, (const uint8_t *)&message, sizeof(message),
                         (const uint8_t *)pair);
}

bool zf_challenge_is_met(const uint8_t public_key[ZF_PUBLIC_KEY_BYTES],
                         const struct zf_challenge *challenge,
                         const uint8_t response[ZF_SIGNATURE_BYTES])
{
    struct challenge_message message = challenge_message(challenge);

    return crypto_sign_verify_detached(response, (const uint8_t *)&message, sizeof(message),
                                       public_key) == 0;
}
