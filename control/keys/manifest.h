/* A signed firmware image is a manifest and then its payload. docs/firmware.md gives the bytes. */
#pragma once

#include "control/keys/signing.h"

enum {
    ZF_MANIFEST_FORMAT = 1,
    ZF_MANIFEST_VERSION_BYTES = 32,
    ZF_DIGEST_BYTES = 32,
};

/* Of a whole image, with its manifest. */
#define ZF_IMAGE_MAX (16 * ZF_MIB)

enum zf_image_kind {
    ZF_IMAGE_FOR_BRIDGE = 1,
    ZF_IMAGE_FOR_SWITCH,
    ZF_IMAGE_FOR_MEMORY,
    ZF_IMAGE_FOR_ROUTER,
};

/* Numbers are little-endian. */
struct zf_manifest {
    char magic[8];
    uint32_t format;
    uint32_t kind;
    uint64_t length; /* of the payload */
    uint64_t reserved;
    char version[ZF_MANIFEST_VERSION_BYTES]; /* padded with NULs, if shorter */
    uint8_t digest[ZF_DIGEST_BYTES];         /* BLAKE2b-256 of the payload */
    struct zf_public_key signer;           /* only to tell a stranger's image from a damaged one */
    uint8_t signature[ZF_SIGNATURE_BYTES]; /* of all the above */
};

/* In the order of the values of the Image structure's Result. */
enum zf_image_result {
    ZF_IMAGE_OK,
    ZF_IMAGE_UNSIGNED,
    ZF_IMAGE_NEWER_FORMAT,
    ZF_IMAGE_OTHER_VENDOR,
    ZF_IMAGE_BAD_SIGNATURE,
    ZF_IMAGE_WRONG_LENGTH,
    ZF_IMAGE_WRONG_KIND,
    ZF_IMAGE_CORRUPT,
    ZF_IMAGE_TOO_LARGE, /* the last that finds fault with an image, rather than with a command */
    ZF_IMAGE_NO_UPLOAD,
    ZF_IMAGE_NOTHING_STAGED,
    ZF_IMAGE_NO_PREVIOUS,
    ZF_IMAGE_BAD_COMMAND,
    ZF_IMAGE_RESULTS,
};

/* The cause and the fix, for any number. */
const char *zf_image_result_text(unsigned result);

/* "bridge", "switch", "memory", "router"; or "unknown". */
const char *zf_image_kind_name(unsigned kind);

struct zf_manifest zf_manifest_sign(const struct zf_key_pair *vendor, enum zf_image_kind kind,
                                    const char *version, const uint8_t *payload, size_t length);

/*
 * Copies the manifest out of an image of `size` bytes, and checks all but its kind and its digest.
 * With no `vendor`, any signer will do.
 */
enum zf_image_result zf_manifest_read(const uint8_t *image, size_t size,
                                      const struct zf_public_key *vendor,
                                      struct zf_manifest *manifest);

/* Hashes the whole payload at once. */
bool zf_manifest_describes(const struct zf_manifest *manifest, const uint8_t *payload);
