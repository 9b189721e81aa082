/* `zfab firmware sign` and `inspect`, which need no fabric. */
#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/image_file.h"
#include "control/cli/output.h"
#include "control/keys/manifest.h"

#define PAYLOAD_MAX (ZF_IMAGE_MAX - sizeof(struct zf_manifest))

uint8_t *zf_image_file_read(const char *path, size_t *size, struct zf_error *error)
{
    uint8_t *bytes = zf_alloc(1, ZF_IMAGE_MAX + 1);
    FILE *file = fopen(strcmp(path, "-") ? path : "/dev/stdin", "rbe");

    *size = file ? fread(bytes, 1, ZF_IMAGE_MAX + 1, file) : 0;
    if (!file || ferror(file)) {
        zf_error_set(error, "cannot read %s: %s", path, strerror(errno));
        free(bytes);
        bytes = NULL;
    }
    if (file)
        fclose(file);
    return bytes;
}

static bool read_kind(const char *word, enum zf_image_kind *kind, struct zf_error *error)
{
    for (*kind = ZF_IMAGE_FOR_BRIDGE; word && *kind <= ZF_IMAGE_FOR_ROUTER; ++*kind)
        if (strcasecmp(word, zf_image_kind_name(*kind)) == 0)
            return true;
    return zf_fail(error, "say what the image is for with --kind bridge, switch, memory or router");
}

static bool check_version(const char *version, struct zf_error *error)
{
    size_t length = 0;

    while (version && isgraph((unsigned char)version[length]))
        length++;
    return (length >= 1 && length <= ZF_MANIFEST_VERSION_BYTES && !version[length]) ||
           zf_fail(error, "give --image-version as 1 to %d ASCII characters, with no space",
                   ZF_MANIFEST_VERSION_BYTES);
}

static bool read_key(const char *path, struct zf_key_pair *vendor, struct zf_error *error)
{
    if (!path)
        return zf_fail(error, "name the vendor's secret key with --key; 'zfab key vendor FILE' "
                              "makes one");
    return zf_key_file_read(path, &zf_vendor_format, (uint8_t *)vendor, error);
}

/* It replaces nothing, since the payload or the key might be named by mistake. */
static bool write_image(const char *path, const struct zf_manifest *manifest,
                        const uint8_t *payload, struct zf_error *error)
{
    FILE *file = fopen(path, "wbxe");

    if (!file && errno == EEXIST)
        return zf_fail(error, "%s exists; remove it, or choose another name", path);
    if (!file)
        return zf_fail(error, "cannot create %s: %s", path, strerror(errno));

    bool written = fwrite(manifest, sizeof(*manifest), 1, file) == 1 &&
                   fwrite(payload, 1, manifest->length, file) == manifest->length;
    if (fclose(file) == 0 && written)
        return true;
    zf_error_set(error, "cannot write %s: %s", path, strerror(errno));
    unlink(path);
    return false;
}

static enum zf_exit run_sign(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *version = zf_option_value(invocation, "image-version");
    enum zf_exit status = ZF_EXIT_USAGE;
    struct zf_key_pair vendor;
    enum zf_image_kind kind;
    uint8_t *payload = NULL;
    size_t size = 0;

    if (read_kind(zf_option_value(invocation, "kind"), &kind, error) &&
        check_version(version, error) &&
        read_key(zf_option_value(invocation, "key"), &vendor, error))
        payload = zf_image_file_read(invocation->arguments[0], &size, error);
    if (payload && size > PAYLOAD_MAX) {
        zf_error_set(
            error, "%s is too large: a slot holds %s, of which the manifest takes %zu bytes",
            invocation->arguments[0], zf_size_text(ZF_IMAGE_MAX).text, sizeof(struct zf_manifest));
    } else if (payload) {
        struct zf_manifest manifest = zf_manifest_sign(&vendor, kind, version, payload, size);

        status = write_image(invocation->arguments[1], &manifest, payload, error) ? ZF_EXIT_OK
                                                                                  : ZF_EXIT_FAILED;
    }
    sodium_memzero(&vendor, sizeof(vendor));
    free(payload);
    return status;
}

static void print_manifest(const struct zf_manifest *manifest, bool json)
{
    char version[ZF_MANIFEST_VERSION_BYTES + 1] = "";
    char digest[2 * ZF_DIGEST_BYTES + 1], signer[2 * ZF_PUBLIC_KEY_BYTES + 1];

    for (size_t i = 0; i < ZF_MANIFEST_VERSION_BYTES && manifest->version[i]; i++)
        version[i] = isgraph((unsigned char)manifest->version[i]) ? manifest->version[i] : '?';
    sodium_bin2hex(digest, sizeof(digest), manifest->digest, ZF_DIGEST_BYTES);
    sodium_bin2hex(signer, sizeof(signer), manifest->signer.bytes, ZF_PUBLIC_KEY_BYTES);
    if (!json) {
        printf("format   %u\nkind     %s\nversion  %s\nsize     %llu\ndigest   %s\nsigner   %s\n",
               manifest->format, zf_image_kind_name(manifest->kind), version,
               (unsigned long long)manifest->length, digest, signer);
        return;
    }

    json_t *object = json_pack("{s:i, s:s, s:s, s:I, s:s, s:s}", "format", manifest->format, "kind",
                               zf_image_kind_name(manifest->kind), "version", version, "size",
                               (json_int_t)manifest->length, "digest", digest, "signer", signer);
    zf_print_json(object);
    json_decref(object);
}

static enum zf_exit run_inspect(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *key = zf_option_value(invocation, "key");
    struct zf_public_key vendor;
    struct zf_manifest manifest;
    size_t size;

    zf_crypto_start();
    if (key && !zf_key_file_read(key, &zf_vendor_public_format, vendor.bytes, error))
        return ZF_EXIT_USAGE;

    uint8_t *image = zf_image_file_read(invocation->arguments[0], &size, error);
    if (!image)
        return ZF_EXIT_USAGE;

    enum zf_image_result result =
        size > ZF_IMAGE_MAX ? ZF_IMAGE_TOO_LARGE
                            : zf_manifest_read(image, size, key ? &vendor : NULL, &manifest);
    if (result == ZF_IMAGE_OK && !zf_manifest_describes(&manifest, image + sizeof(manifest)))
        result = ZF_IMAGE_CORRUPT;
    free(image);
    if (result != ZF_IMAGE_OK) {
        zf_error_set(error, "%s: %s", invocation->arguments[0], zf_image_result_text(result));
        return ZF_EXIT_FAILED;
    }
    print_manifest(&manifest, zf_option_value(invocation, "json"));
    return ZF_EXIT_OK;
}

const struct zf_command zf_firmware_sign_command = {
    .name = "firmware sign",
    .arguments = "PAYLOAD IMAGE",
    .summary = "Make a signed firmware image",
    .description = "Writes a manifest, and then the bytes of PAYLOAD, to the new file IMAGE. All\n"
                   "three options are needed.",
    .examples = "zfab firmware sign mem.bin mem-2.0.img --key vendor.key --kind memory "
                "--image-version 2.0",
    .options =
        (const struct zf_option[]){
            {"key", "FILE", "The vendor's secret key"},
            {"kind", "KIND", "What may run it: bridge, switch, memory or router"},
            {"image-version", "TEXT", "What 'firmware show' is to call it"},
            {NULL},
        },
    .run = run_sign,
};

const struct zf_command zf_firmware_inspect_command = {
    .name = "firmware inspect",
    .arguments = "IMAGE",
    .summary = "Check a firmware image, and print its manifest",
    .description = "Without --key, it shows only that the image is as its signer left it.",
    .examples = "zfab firmware inspect mem-2.0.img --key vendor.key.pub",
    .options =
        (const struct zf_option[]){
            {"key", "FILE", "The public key that must have signed it"}, ZF_JSON_OPTION, {NULL}},
    .run = run_inspect,
};
