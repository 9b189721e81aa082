#include "control/client/firmware.h"

#include <string.h>
#include <unistd.h>

#include "control/keys/manifest.h"
#include "control/layout/extension.h"

enum {
    CHAIN_MAX = 8, /* a longer chain of Extensions is taken to loop */
    POLL_MICROSECONDS = 2000,
    REGISTER_BYTES = 8, /* Length and Command */
};

static bool refresh(struct zf_firmware *firmware, struct zf_error *error)
{
    return zf_client_control_read(&firmware->target, firmware->address, firmware->bytes,
                                  ZF_IMAGE_BYTES, error);
}

static bool try_pointer(struct zf_firmware *firmware, uint64_t address, struct zf_error *error)
{
    uint8_t start[ZF_FIELD_BYTE(ZF_IMAGE_ProjectLayoutUUID) + ZF_UUID_BYTES];

    if (firmware->address || !address)
        return true;
    if (!zf_client_control_read(&firmware->target, address, start, sizeof(start), error))
        return false;
    if (zf_field_get(start, ZF_HEADER_Type) != ZF_IMAGE_TYPE ||
        memcmp(start + sizeof(start) - ZF_UUID_BYTES, zf_image_layout_uuid, ZF_UUID_BYTES) != 0)
        return true;
    firmware->address = address;
    return refresh(firmware, error);
}

bool zf_firmware_find(struct zf_firmware *firmware, struct zf_error *error)
{
    uint8_t core[ZF_CORE_BYTES], extension[ZF_EXTENSION_BYTES];

    firmware->address = 0;
    if (!zf_client_control_read(&firmware->target, 0, core, sizeof(core), error))
        return false;

    uint64_t next = zf_pointer_get(core, ZF_CORE_CompExtPTR);
    for (unsigned i = 0; i < CHAIN_MAX && next && !firmware->address; i++) {
        if (!zf_client_control_read(&firmware->target, next, extension, sizeof(extension), error))
            return false;
        for (unsigned j = 0; j < ZF_EXTENSION_FREE_POINTERS; j++)
            if (!try_pointer(firmware, zf_pointer_get(extension, zf_extension_pointer(j)), error))
                return false;
        next = zf_pointer_get(extension, ZF_EXTENSION_NextCompExtPTR);
    }
    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++)
        if (!try_pointer(firmware, zf_pointer_get(core, zf_core_free_pointers[i]), error))
            return false;
    return true;
}

unsigned zf_firmware_slot(const struct zf_firmware *firmware, enum zf_slot_state state)
{
    unsigned slot = 0;

    while (slot < ZF_IMAGE_SLOTS &&
           zf_field_get(firmware->bytes, zf_slot_field(slot, ZF_IMAGE_Slot0State)) != state)
        slot++;
    return slot;
}

static bool await_result(struct zf_firmware *firmware, struct zf_error *error)
{
    uint64_t deadline = zf_now() + ZF_CLIENT_PATIENCE;

    for (;; usleep(POLL_MICROSECONDS)) {
        if (!refresh(firmware, error))
            return false;
        if (zf_field_get(firmware->bytes, ZF_IMAGE_Update) != ZF_UPDATE_VERIFYING)
            break;
        if (zf_now() > deadline)
            return zf_fail(error, "%s never finished checking the image",
                           firmware->target.component);
    }

    unsigned result = zf_field_get(firmware->bytes, ZF_IMAGE_Result);
    return result == ZF_IMAGE_OK || zf_fail(error, "%s refused: %s", firmware->target.component,
                                            zf_image_result_text(result));
}

bool zf_firmware_command(struct zf_firmware *firmware, enum zf_image_command command,
                         struct zf_error *error)
{
    const unsigned at = ZF_FIELD_BYTE(ZF_IMAGE_Length);

    zf_field_set(firmware->bytes, ZF_IMAGE_Command, command);
    return zf_client_control_write(&firmware->target, firmware->address + at, firmware->bytes + at,
                                   REGISTER_BYTES, error) &&
           await_result(firmware, error);
}

/* A reset during the check, or someone else's upload, leaves a Result of OK too. */
static bool has_staged(const struct zf_firmware *firmware, const uint8_t *image, size_t size)
{
    unsigned slot = zf_firmware_slot(firmware, ZF_SLOT_STAGED);

    return slot < ZF_IMAGE_SLOTS && size >= sizeof(struct zf_manifest) &&
           !memcmp(firmware->bytes + ZF_FIELD_BYTE(zf_slot_field(slot, ZF_IMAGE_Slot0Digest)),
                   image + offsetof(struct zf_manifest, digest), ZF_DIGEST_BYTES) &&
           !memcmp(firmware->bytes + ZF_FIELD_BYTE(zf_slot_field(slot, ZF_IMAGE_Slot0Version)),
                   image + offsetof(struct zf_manifest, version), ZF_MANIFEST_VERSION_BYTES);
}

bool zf_firmware_upload(struct zf_firmware *firmware, const uint8_t *image, size_t size,
                        void (*progress)(void *context, uint64_t done), void *context,
                        struct zf_error *error)
{
    uint64_t window = zf_pointer_get(firmware->bytes, ZF_IMAGE_WindowPTR);
    struct zf_control_target target = firmware->target;

    zf_field_set(firmware->bytes, ZF_IMAGE_Length, ZF_MIN(size, (size_t)UINT32_MAX));
    if (!zf_firmware_command(firmware, ZF_IMAGE_BEGIN, error))
        return false;
    target.any_order = true;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = ZF_MIN(size - done, (size_t)ZF_API_CONTROL_MAX);
        if (!zf_client_control_write(&target, window + done, image + done, piece, error)) {
            zf_error_prefix(error, "the upload broke off after %zu of %zu bytes", done, size);
            return false;
        }
        progress(context, done + piece);
    }
    return zf_firmware_command(firmware, ZF_IMAGE_VERIFY, error) &&
           (has_staged(firmware, image, size) ||
            zf_fail(error, "%s was reset, or sent another image, meanwhile; upload again",
                    target.component));
}
