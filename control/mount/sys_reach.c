#include "control/mount/sys_reach.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/mount/tree.h"

static void close_pages(struct zf_sys_reach *reach)
{
    zf_control_pages_close(reach->pages);
    free(reach->paged);
    reach->pages = NULL;
    reach->paged = NULL;
}

void zf_sys_reach_drop(struct zf_sys_reach *reach)
{
    close_pages(reach);
    zf_client_close(reach->client);
    reach->client = NULL;
}

static bool connect_node(struct zf_sys_reach *reach, struct zf_error *error)
{
    struct zf_error ignored;

    if (reach->client && !zf_client_await_input(reach->client, -1, &ignored))
        zf_sys_reach_drop(reach);
    if (!reach->client)
        reach->client = zf_client_open(reach->socket, 0, error);
    return reach->client != NULL;
}

static bool fail(struct zf_sys_reach *reach, const struct zf_error *error)
{
    struct zf_error ignored;

    /* The grants may have changed. */
    close_pages(reach);
    if (!zf_client_await_input(reach->client, -1, &ignored) &&
        !zf_client_was_dismissed(reach->client))
        zf_tree_lose_node(error->text);
    return false;
}

static json_t *call(struct zf_sys_reach *reach, const char *name, json_t *arguments,
                    struct zf_error *error)
{
    if (!connect_node(reach, error)) {
        json_decref(arguments);
        return NULL;
    }

    json_t *result = zf_client_call(reach->client, name, arguments, error);

    if (!result)
        fail(reach, error);
    return result;
}

json_t *zf_sys_reach_status(struct zf_sys_reach *reach, struct zf_error *error)
{
    return call(reach, "status", json_object(), error);
}

json_t *zf_sys_reach_show(struct zf_sys_reach *reach, const char *topic, struct zf_error *error)
{
    json_t *rows = json_array();
    json_int_t from = 0;

    do {
        json_t *page =
            call(reach, "show", json_pack("{s:s, s:I}", "topic", topic, "from", from), error);

        if (!page) {
            json_decref(rows);
            return NULL;
        }
        json_array_extend(rows, json_object_get(page, "rows"));
        from = json_integer_value(json_object_get(page, "next"));
        json_decref(page);
    } while (from);
    return rows;
}

static bool aim(struct zf_sys_reach *reach, const char *component, struct zf_control_target *target,
                struct zf_error *error)
{
    if (!connect_node(reach, error))
        return false;
    if (reach->pages && (!reach->holder || strcmp(reach->paged, component) != 0))
        close_pages(reach);
    if (reach->holder && !reach->pages) {
        reach->paged = zf_strdup(component);
        reach->pages = zf_control_pages_open(reach->client, reach->holder, reach->paged, error);
        if (!reach->pages)
            return fail(reach, error);
    }
    *target = (struct zf_control_target){reach->client, component, reach->out_of_band,
                                         .pages = reach->pages};
    return true;
}

/* Pieces end at aligned addresses, so that none splits a register. */
static size_t piece_size(uint64_t address, size_t left)
{
    return ZF_MIN(left, ZF_API_CONTROL_MAX - address % ZF_API_CONTROL_MAX);
}

bool zf_sys_reach_read(struct zf_sys_reach *reach, const char *component, uint64_t address,
                       void *bytes, size_t size, struct zf_error *error)
{
    struct zf_control_target target;

    if (!aim(reach, component, &target, error))
        return false;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = piece_size(address + done, size - done);
        if (!zf_client_control_read(&target, address + done, (uint8_t *)bytes + done, piece, error))
            return fail(reach, error);
    }
    return true;
}

bool zf_sys_reach_write(struct zf_sys_reach *reach, const char *component, uint64_t address,
                        const void *bytes, size_t size, struct zf_error *error)
{
    struct zf_control_target target;

    if (!aim(reach, component, &target, error))
        return false;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = piece_size(address + done, size - done);
        if (!zf_client_control_write(&target, address + done, (const uint8_t *)bytes + done, piece,
                                     error))
            return fail(reach, error);
    }
    return true;
}

static bool read_source(void *context, uint64_t address, void *bytes, size_t size,
                        struct zf_error *error)
{
    const struct zf_sys_source *source = context;

    return zf_sys_reach_read(source->reach, source->component, address, bytes, size, error);
}

static bool is_granted(void *context, uint64_t address)
{
    const struct zf_sys_source *source = context;
    struct zf_control_target target;
    struct zf_error ignored;

    /* If that cannot be learnt, the read which follows will say why. */
    return !aim(source->reach, source->component, &target, &ignored) ||
           zf_control_pages_are_granted(target.pages, address);
}

struct zf_control_reader zf_sys_reader(struct zf_sys_source *source)
{
    return (struct zf_control_reader){read_source, source,
                                      source->reach->holder ? is_granted : NULL};
}
