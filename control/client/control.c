#include "control/client/control.h"

_Static_assert(ZF_READER_MAX_BYTES <= ZF_API_CONTROL_MAX, "a reader's read must fit one call");

static json_t *call(const struct zf_control_target *target, const char *name, uint64_t address,
                    const char *key, json_t *value, struct zf_error *error)
{
    return zf_client_call(target->client, name,
                          json_pack("{s:o, s:o, s:b, s:b, s:s}", key, value, "address",
                                    zf_json_address(address), "out_of_band", target->out_of_band,
                                    "any_order", target->any_order, "component", target->component),
                          error);
}

bool zf_client_control_read(const struct zf_control_target *target, uint64_t address, void *bytes,
                            size_t size, struct zf_error *error)
{
    if (target->pages)
        return zf_control_pages_read(target->pages, address, bytes, size, error);

    json_t *result =
        call(target, "control-read", address, "size", json_integer((json_int_t)size), error);
    size_t got = 0;

    if (!result)
        return false;
    zf_json_read_bytes(json_object_get(result, "data"), bytes, size, &got);
    json_decref(result);
    return got == size || zf_fail(error, "the node sent %zu bytes in place of %zu", got, size);
}

bool zf_client_control_write(const struct zf_control_target *target, uint64_t address,
                             const void *bytes, size_t size, struct zf_error *error)
{
    if (target->pages)
        return zf_control_pages_write(target->pages, address, bytes, size, error);

    json_t *result =
        call(target, "control-write", address, "data", zf_json_bytes(bytes, size), error);
    bool written = result != NULL;

    json_decref(result);
    return written;
}

static bool read_for_reader(void *target, uint64_t address, void *bytes, size_t size,
                            struct zf_error *error)
{
    return zf_client_control_read(target, address, bytes, size, error);
}

static bool is_granted(void *target, uint64_t address)
{
    return zf_control_pages_are_granted(((struct zf_control_target *)target)->pages, address);
}

struct zf_control_reader zf_client_control_reader(struct zf_control_target *target)
{
    return (struct zf_control_reader){read_for_reader, target, target->pages ? is_granted : NULL};
}
