#include "control/client/control_pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/client/attachment.h"
#include "control/layout/caccess.h"
#include "dataplane/wire/codes.h"
#include "dataplane/wire/header.h"

struct zf_control_pages {
    const char *bridge;
    const char *component;
    struct zf_attachment *attachment;
    struct zf_control_group_ranges ranges;
    struct {
        uint64_t address; /* in the bridge's ZMMU; 0 unless the group is granted */
        bool writable;
    } windows[ZF_CONTROL_GROUP_COUNT + 1];
};

static void explain_refusal(const struct zf_control_pages *pages, enum zf_control_group group,
                            bool writing, unsigned reason, struct zf_error *error)
{
    const char *name = zf_reason_name(reason);
    struct zf_error cause;

    if (reason != ZF_REASON_INV_ACC_PERM)
        zf_error_set(&cause, "%s", zf_reason_meaning(reason));
    else if (group == ZF_CONTROL_GROUP_COUNT)
        zf_error_set(&cause, "that is in no group that can be granted");
    else if (!pages->windows[group].address)
        zf_error_set(&cause, "that is in the %s group, which %s is not granted",
                     zf_control_group_name(group).text, pages->bridge);
    else if (writing && !pages->windows[group].writable)
        zf_error_set(&cause, "%s may only read the %s group", pages->bridge,
                     zf_control_group_name(group).text);
    else
        zf_error_set(&cause, "the R-Key of %s has been replaced; run 'zfab wait', and try again",
                     pages->bridge);
    zf_error_set(error, "refused with Reason %s (0x%02x): %s", name ? name : "unknown", reason,
                 cause.text);
}

static const char *failure_text(unsigned status)
{
    switch (status) {
    case ZF_HOST_MEMORY_RESET:
        return "the component was reset meanwhile";
    case ZF_HOST_NO_ROUTE:
        return "the bridge has no route to it (see 'zfab wait' and 'zfab show routes')";
    case ZF_HOST_NOT_PERMITTED:
        return "the bridge's SSAP forbids requests to it";
    default:
        return zf_host_status_text(status);
    }
}

/* The bytes are at the start of the attachment's buffer, and lie in one unit of one group. */
static bool move_piece(struct zf_control_pages *pages, enum zf_host_op op, uint64_t address,
                       size_t size, struct zf_error *error)
{
    enum zf_control_group group = zf_control_group_of(&pages->ranges, address, size);
    uint64_t window =
        pages->windows[pages->windows[group].address ? group : ZF_CONTROL_BASELINE].address;
    struct zf_host_completion done;

    if (address >= ZF_CONTROL_WINDOW_SPAN)
        return zf_fail(error, "0x%" PRIx64 " is beyond the Control Space of %s", address,
                       pages->component);
    zf_attachment_submit(
        pages->attachment,
        &(struct zf_host_submission){.address = window + address, .size = size, .op = op});
    if (!zf_attachment_reap(pages->attachment, &done, error))
        return false;
    if (done.status == ZF_HOST_OK)
        return true;
    if (done.status == ZF_HOST_REFUSED)
        explain_refusal(pages, group, op == ZF_HOST_WRITE, done.reason, error);
    else
        zf_error_set(error, "%s", failure_text(done.status));
    zf_error_prefix(error, "%s cannot %s %s at 0x%" PRIx64, pages->bridge,
                    op == ZF_HOST_WRITE ? "write to" : "read from", pages->component,
                    address + done.done);
    return false;
}

bool zf_control_pages_read(struct zf_control_pages *pages, uint64_t address, void *bytes,
                           size_t size, struct zf_error *error)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = ZF_MIN(size - done, ZF_GROUP_UNIT - (address + done) % ZF_GROUP_UNIT);
        if (!move_piece(pages, ZF_HOST_READ, address + done, part, error))
            return false;
        memcpy((uint8_t *)bytes + done, zf_attachment_data(pages->attachment), part);
    }
    return true;
}

bool zf_control_pages_write(struct zf_control_pages *pages, uint64_t address, const void *bytes,
                            size_t size, struct zf_error *error)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = ZF_MIN(size - done, ZF_PAYLOAD_MAX - (address + done) % ZF_PAYLOAD_MAX);
        memcpy(zf_attachment_data(pages->attachment), (const uint8_t *)bytes + done, part);
        if (!move_piece(pages, ZF_HOST_WRITE, address + done, part, error))
            return false;
    }
    return true;
}

bool zf_control_pages_are_granted(const struct zf_control_pages *pages, uint64_t address)
{
    return pages->windows[zf_control_group_of(&pages->ranges, address, 1)].address != 0;
}

static uint64_t address_in(const json_t *object, const char *key)
{
    const char *text = zf_json_member(object, key);

    return text ? strtoull(text, NULL, 0) : 0;
}

/* The component itself says where its groups lie, in its baseline. */
static bool learn_groups(struct zf_control_pages *pages, const json_t *answer,
                         struct zf_error *error)
{
    const json_t *windows = json_object_get(answer, "windows");
    size_t count = json_integer_value(json_object_get(answer, "range_count"));

    for (size_t i = 0; i < json_array_size(windows); i++) {
        const json_t *window = json_array_get(windows, i);
        size_t group = json_integer_value(json_object_get(window, "group"));

        if (group >= ZF_CONTROL_GROUP_COUNT)
            continue;
        pages->windows[group].address = address_in(window, "address");
        pages->windows[group].writable = json_is_true(json_object_get(window, "writable"));
    }
    count = ZF_MIN(count, (size_t)ZF_GROUP_RANGES_MAX);
    if (!zf_control_pages_read(pages, address_in(answer, "ranges"), pages->ranges.entries,
                               count * ZF_GROUP_RANGE_BYTES, error))
        return false;
    pages->ranges.count = count;
    return true;
}

struct zf_control_pages *zf_control_pages_open(struct zf_client *client, const char *bridge,
                                               const char *component, struct zf_error *error)
{
    json_t *answer = zf_client_call(client, "control-windows",
                                    json_pack("{s:o, s:o}", "bridge", zf_json_text(bridge),
                                              "component", zf_json_text(component)),
                                    error);
    if (!answer)
        return NULL;

    struct zf_control_pages *pages = zf_alloc(1, sizeof(*pages));

    *pages = (struct zf_control_pages){
        bridge, component, zf_attach(zf_client_socket(client), bridge, NULL, ZF_GROUP_UNIT, error)};
    /* Until the groups are known, all that can be said is that the baseline is asked for. */
    pages->ranges.count = 1;
    zf_field_set(pages->ranges.entries[0], ZF_GROUP_RANGE_Units, UINT64_MAX);
    if (!pages->attachment || !learn_groups(pages, answer, error)) {
        zf_control_pages_close(pages);
        pages = NULL;
    }
    json_decref(answer);
    return pages;
}

void zf_control_pages_close(struct zf_control_pages *pages)
{
    if (pages)
        zf_detach(pages->attachment);
    free(pages);
}
