/*
 * The Image structure. An upload goes to a buffer of its own, and takes the spare slot only once
 * all of it has been checked, so nothing that goes wrong before then touches either slot. No
 * payload is ever executed, so a slot keeps just its manifest.
 */
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/keys/manifest.h"
#include "control/layout/security.h"
#include "control/space/private.h"
#include "control/space/security.h"

/* Some 0.1 ms of hashing. */
#define SLICE (64 * ZF_KIB)

struct upload {
    crypto_generichash_state hash;
    struct zf_manifest manifest;
    bool verifying;
    size_t size;
    size_t hashed; /* of the payload */
    uint8_t *bytes;
};

struct image {
    uint8_t bytes[ZF_IMAGE_BYTES];
    struct zf_public_key vendor;
    zf_image_report *report;
    struct zf_manifest slots[ZF_IMAGE_SLOTS];
    unsigned running;
    enum zf_slot_state spare;
    struct upload *upload; /* NULL while there is none */
};

static struct image *image_of(const struct zf_space *space)
{
    return space->features[ZF_FEATURE_IMAGE];
}

static enum zf_image_kind kind_of(const struct zf_space *space)
{
    if (space->config.side.router)
        return ZF_IMAGE_FOR_ROUTER;
    if (space->kind == ZF_SPACE_SWITCH)
        return ZF_IMAGE_FOR_SWITCH;
    return space->kind == ZF_SPACE_BRIDGE ? ZF_IMAGE_FOR_BRIDGE : ZF_IMAGE_FOR_MEMORY;
}

static void end_upload(void *state)
{
    struct image *image = state;

    if (image->upload)
        free(image->upload->bytes);
    free(image->upload);
    image->upload = NULL;
}

static void show(struct image *image, enum zf_image_result result)
{
    enum zf_image_update update = ZF_UPDATE_IDLE;

    if (image->upload)
        update = image->upload->verifying ? ZF_UPDATE_VERIFYING : ZF_UPDATE_RECEIVING;
    zf_field_set(image->bytes, ZF_IMAGE_Update, update);
    zf_field_set(image->bytes, ZF_IMAGE_Result, result);
    for (unsigned i = 0; i < ZF_IMAGE_SLOTS; i++) {
        const struct zf_manifest *slot = &image->slots[i];

        zf_field_set(image->bytes, zf_slot_field(i, ZF_IMAGE_Slot0State),
                     i == image->running ? ZF_SLOT_RUNNING : image->spare);
        zf_field_set(image->bytes, zf_slot_field(i, ZF_IMAGE_Slot0Length), slot->length);
        memcpy(image->bytes + ZF_FIELD_BYTE(zf_slot_field(i, ZF_IMAGE_Slot0Version)), slot->version,
               sizeof(slot->version));
        memcpy(image->bytes + ZF_FIELD_BYTE(zf_slot_field(i, ZF_IMAGE_Slot0Digest)), slot->digest,
               sizeof(slot->digest));
    }
}

static void reset(struct zf_space *space, void *state)
{
    struct image *image = state;

    end_upload(image);
    zf_structure_start(image->bytes, ZF_LAYOUT_IMAGE);
    zf_field_set(image->bytes, ZF_IMAGE_ImageCAP_Kind, kind_of(space));
    zf_field_set(image->bytes, ZF_IMAGE_MaxLength, ZF_IMAGE_MAX);
    zf_structure_point(image->bytes, ZF_IMAGE_WindowPTR, ZF_AT_IMAGE_WINDOW);
    memcpy(image->bytes + ZF_FIELD_BYTE(ZF_IMAGE_ProjectLayoutUUID), zf_image_layout_uuid,
           ZF_UUID_BYTES);
    memcpy(image->bytes + ZF_FIELD_BYTE(ZF_IMAGE_VendorKey), &image->vendor, ZF_PUBLIC_KEY_BYTES);
    show(image, ZF_IMAGE_OK);
}

static void report_slot(const struct zf_space *space, const char *event, unsigned slot)
{
    const struct image *image = image_of(space);
    struct zf_error detail;

    zf_error_set(&detail, "version %.*s, in slot %u", ZF_MANIFEST_VERSION_BYTES,
                 image->slots[slot].version, slot);
    image->report(space->config.context, event, false, detail.text);
}

static void conclude(struct zf_space *space, enum zf_image_result result, uint64_t now)
{
    struct image *image = image_of(space);

    show(image, result);
    if (result == ZF_IMAGE_OK)
        return;
    if (result <= ZF_IMAGE_TOO_LARGE)
        zf_space_raise(space, ZF_INCIDENT_INVALID_IMAGE, 0, now);
    image->report(space->config.context, "firmware-refused", true, zf_image_result_text(result));
}

static enum zf_image_result begin(struct image *image)
{
    size_t size = zf_field_get(image->bytes, ZF_IMAGE_Length);

    end_upload(image);
    if (size > ZF_IMAGE_MAX)
        return ZF_IMAGE_TOO_LARGE;
    if (size < sizeof(struct zf_manifest))
        return ZF_IMAGE_UNSIGNED;
    image->upload = zf_alloc_aligned(sizeof(*image->upload));
    image->upload->size = size;
    image->upload->bytes = zf_alloc(1, size);
    return ZF_IMAGE_OK;
}

static enum zf_image_result verify(struct image *image, enum zf_image_kind kind)
{
    struct upload *upload = image->upload;

    if (!upload)
        return ZF_IMAGE_NO_UPLOAD;

    enum zf_image_result result =
        zf_manifest_read(upload->bytes, upload->size, &image->vendor, &upload->manifest);
    if (result == ZF_IMAGE_OK && upload->manifest.kind != kind)
        result = ZF_IMAGE_WRONG_KIND;
    if (result != ZF_IMAGE_OK) {
        end_upload(image);
        return result;
    }
    crypto_generichash_init(&upload->hash, NULL, 0, ZF_DIGEST_BYTES);
    upload->verifying = true;
    upload->hashed = 0;
    return ZF_IMAGE_OK;
}

static enum zf_image_result swap_slots(struct zf_space *space, bool forward)
{
    struct image *image = image_of(space);

    if (image->spare != (forward ? ZF_SLOT_STAGED : ZF_SLOT_PREVIOUS))
        return forward ? ZF_IMAGE_NOTHING_STAGED : ZF_IMAGE_NO_PREVIOUS;
    image->running = !image->running;
    image->spare = forward ? ZF_SLOT_PREVIOUS : ZF_SLOT_STAGED;
    report_slot(space, forward ? "firmware-activated" : "firmware-rolled-back", image->running);
    return ZF_IMAGE_OK;
}

static enum zf_image_result obey(struct zf_space *space, unsigned command)
{
    switch (command) {
    case ZF_IMAGE_BEGIN:
        return begin(image_of(space));
    case ZF_IMAGE_VERIFY:
        return verify(image_of(space), kind_of(space));
    case ZF_IMAGE_ABORT:
        end_upload(image_of(space));
        return ZF_IMAGE_OK;
    case ZF_IMAGE_ACTIVATE:
    case ZF_IMAGE_ROLL_BACK:
        return swap_slots(space, command == ZF_IMAGE_ACTIVATE);
    default:
        return ZF_IMAGE_BAD_COMMAND;
    }
}

static void registers_changed(struct zf_space *space, const struct zf_change *change)
{
    unsigned command = zf_field_get(change->actions, ZF_IMAGE_Command);

    if (command != ZF_IMAGE_NO_COMMAND)
        conclude(space, obey(space, command), change->now);
}

/* Once the check has begun, no byte can change behind it. */
static void window_written(struct zf_space *space, const struct zf_change *change)
{
    struct upload *upload = image_of(space)->upload;

    if (upload && !upload->verifying && change->offset < upload->size)
        memcpy(upload->bytes + change->offset, change->actions,
               ZF_MIN(change->size, upload->size - change->offset));
}

uint64_t zf_space_image_due(const struct zf_space *space)
{
    const struct image *image = image_of(space);

    return image && image->upload && image->upload->verifying ? 0 : ZF_NEVER;
}

void zf_space_image_tick(struct zf_space *space, uint64_t now)
{
    struct image *image = image_of(space);
    struct upload *upload = image->upload;
    size_t slice = ZF_MIN(upload->manifest.length - upload->hashed, SLICE);
    uint8_t digest[ZF_DIGEST_BYTES];

    crypto_generichash_update(&upload->hash,
                              upload->bytes + sizeof(upload->manifest) + upload->hashed, slice);
    upload->hashed += slice;
    if (upload->hashed < upload->manifest.length)
        return;
    crypto_generichash_final(&upload->hash, digest, sizeof(digest));

    bool whole = memcmp(digest, upload->manifest.digest, sizeof(digest)) == 0;
    if (whole) {
        image->slots[!image->running] = upload->manifest;
        image->spare = ZF_SLOT_STAGED;
        report_slot(space, "firmware-staged", !image->running);
    }
    end_upload(image);
    conclude(space, whole ? ZF_IMAGE_OK : ZF_IMAGE_CORRUPT, now);
}

static bool present(const struct zf_space *space)
{
    return image_of(space) != NULL;
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("Image", ZF_SPACE_ANY, IMAGE, struct image, bytes, registers_changed),
    {"ImageWindow", ZF_SPACE_ANY, ZF_LAYOUT_IMAGE_DATA, ZF_AT_IMAGE_WINDOW,
     .changed = window_written, .rows = ZF_IMAGE_MAX / ZF_IMAGE_DATA_BYTES, .columns = 1},
};

const struct zf_feature zf_feature_image = {
    present, sizeof(struct image), reset, end_upload, areas, ZF_COUNT(areas),
};

const struct zf_public_key *zf_space_vendor(const struct zf_space *space)
{
    return present(space) ? &image_of(space)->vendor : NULL;
}

void zf_space_set_vendor(struct zf_space *space, const struct zf_public_key *vendor,
                         zf_image_report *report)
{
    struct image *image = zf_alloc(1, sizeof(*image));

    *image = (struct image){.vendor = *vendor, .report = report, .slots = {{.version = "factory"}}};
    space->features[ZF_FEATURE_IMAGE] = image;
    reset(space, image);
    zf_features_refresh(space);
}
