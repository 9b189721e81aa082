#include "control/keys/manifest.h"

#include <sodium.h>
#include <string.h>

#define MAGIC "zfab-img"
#define SIGNED_BYTES offsetof(struct zf_manifest, signature)

_Static_assert(sizeof(struct zf_manifest) == 192 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the struct is the file's layout");

const char *zf_image_result_text(unsigned result)
{
    static const char *const texts[ZF_IMAGE_RESULTS] = {
        [ZF_IMAGE_OK] = "it is in order",
        [ZF_IMAGE_UNSIGNED] = "the image is not signed; sign it with 'zfab firmware sign'",
        [ZF_IMAGE_NEWER_FORMAT] = "the image is of a format that needs a newer zfab",
        [ZF_IMAGE_OTHER_VENDOR] = "the image is signed by another vendor's key than 'vendor_key'",
        [ZF_IMAGE_BAD_SIGNATURE] = "the image's manifest was changed after it was signed",
        [ZF_IMAGE_WRONG_LENGTH] = "the image was cut short or added to after it was signed",
        [ZF_IMAGE_WRONG_KIND] = "the image is for another kind of component",
        [ZF_IMAGE_CORRUPT] = "the image's payload is corrupt, or did not all arrive",
        [ZF_IMAGE_TOO_LARGE] = "the image is larger than a slot, which holds 16MiB",
        [ZF_IMAGE_NO_UPLOAD] = "no upload is under way, perhaps since a reset; upload again",
        [ZF_IMAGE_NOTHING_STAGED] = "no image is staged; send one with 'zfab firmware upload'",
        [ZF_IMAGE_NO_PREVIOUS] = "its other slot holds no previous image; see 'zfab firmware show'",
        [ZF_IMAGE_BAD_COMMAND] = "it does not know the command",
    };

    return result < ZF_IMAGE_RESULTS ? texts[result] : "it gave a Result that has no meaning here";
}

const char *zf_image_kind_name(unsigned kind)
{
    static const char *const names[] = {"unknown", "bridge", "switch", "memory", "router"};

    return names[kind < ZF_COUNT(names) ? kind : 0];
}

struct zf_manifest zf_manifest_sign(const struct zf_key_pair *vendor, enum zf_image_kind kind,
                                    const char *version, const uint8_t *payload, size_t length)
{
    struct zf_manifest manifest = {MAGIC, ZF_MANIFEST_FORMAT, kind, length,
                                   .signer = vendor->public_key};

    memcpy(manifest.version, version, strnlen(version, sizeof(manifest.version)));
    crypto_generichash(manifest.digest, ZF_DIGEST_BYTES, payload, length, NULL, 0);
    crypto_sign_detached(manifest.signature, NULL, (const uint8_t *)&manifest, SIGNED_BYTES,
                         (const uint8_t *)vendor);
    return manifest;
}

enum zf_image_result zf_manifest_read(const uint8_t *image, size_t size,
                                      const struct zf_public_key *vendor,
                                      struct zf_manifest *manifest)
{
    if (size < sizeof(*manifest) || memcmp(image, MAGIC, sizeof(manifest->magic)) != 0)
        return ZF_IMAGE_UNSIGNED;
    memcpy(manifest, image, sizeof(*manifest));
    if (manifest->format != ZF_MANIFEST_FORMAT)
        return ZF_IMAGE_NEWER_FORMAT;
    if (vendor && memcmp(vendor, &manifest->signer, sizeof(*vendor)) != 0)
        return ZF_IMAGE_OTHER_VENDOR;
    if (crypto_sign_verify_detached(manifest->signature, (const uint8_t *)manifest, SIGNED_BYTES,
                                    manifest->signer.bytes) != 0)
        return ZF_IMAGE_BAD_SIGNATURE;
    return manifest->length == size - sizeof(*manifest) ? ZF_IMAGE_OK : ZF_IMAGE_WRONG_LENGTH;
}

bool zf_manifest_describes(const struct zf_manifest *manifest, const uint8_t *payload)
{
    uint8_t digest[ZF_DIGEST_BYTES];

    crypto_generichash(digest, sizeof(digest), payload, manifest->length, NULL, 0);
    return memcmp(digest, manifest->digest, sizeof(digest)) == 0;
}
