#include "control/client/region.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "control/client/control.h"

struct search {
    struct zf_client *client;
    const struct zf_region_query *query;
    struct zf_region_listing *region;
    bool found;
    struct zf_nearest nearest;
    char nearest_name[ZF_DIRECTORY_NAME_BYTES + 1];
};

static bool is_satisfied(const struct search *search)
{
    return search->found && (search->region->entry.writable || !search->query->prefer_writable);
}

static void consider(struct search *search, const char *bridge,
                     const struct zf_directory_entry *entry)
{
    if (strcmp(entry->name, search->query->name) != 0) {
        zf_nearest_offer(&search->nearest, entry->name);
        if (search->nearest.best == entry->name)
            search->nearest.best = memcpy(search->nearest_name, entry->name, sizeof(entry->name));
    } else if (!search->found || entry->writable) {
        search->found = true;
        search->region->entry = *entry;
        snprintf(search->region->bridge, sizeof(search->region->bridge), "%s", bridge);
    }
}

/* The node reads the directories for an account that may not read Control Space. */
static void consider_given(struct search *search, const char *bridge, const json_t *given)
{
    uint8_t bytes[ZF_REGION_ENTRY_BYTES] = {0};
    struct zf_directory_entry entry;
    size_t size;

    zf_json_read_bytes(given, bytes, sizeof(bytes), &size);
    zf_directory_entry_decode(bytes, &entry);
    consider(search, bridge, &entry);
}

static bool search_bridge(struct search *search, const char *bridge, struct zf_error *error)
{
    struct zf_control_target target = {search->client, bridge, .out_of_band = true};
    struct zf_control_reader reader = zf_client_control_reader(&target);
    struct zf_directory_entry *entries = NULL;
    size_t count = 0;

    if (!zf_directory_read(&reader, &entries, &count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        consider(search, bridge, &entries[i]);
    free(entries);
    return true;
}

/* The node knows from its file why a region that should exist is in no directory here. */
static void explain_absence(struct search *search, const json_t *advice, struct zf_error *error)
{
    const char *cause = zf_json_member(advice, "if_absent");

    if (!json_is_true(json_object_get(advice, "in_file"))) {
        zf_client_mark_invalid(search->client);
        zf_error_set(error, "there is no region '%s'", search->query->name);
        if (zf_nearest_suggest(&search->nearest, error))
            return;
    }
    zf_error_set(error, "%s", cause ? cause : "the region is not in any bridge's directory");
}

bool zf_region_find(struct zf_client *client, const struct zf_region_query *query,
                    struct zf_region_listing *region, struct zf_error *error)
{
    struct search search = {client, query, region, .nearest = {.wrong = query->name}};
    json_t *arguments =
        query->bridge ? json_pack("{s:s, s:s}", "region", query->name, "bridge", query->bridge)
                      : json_pack("{s:s}", "region", query->name);
    json_t *advice = zf_client_call(client, "bridges", arguments, error);
    const json_t *bridges = json_object_get(advice, "bridges");
    bool readable = advice != NULL;

    for (size_t i = 0; readable && i < json_array_size(bridges) && !is_satisfied(&search); i++) {
        const char *bridge = json_string_value(json_array_get(bridges, i));
        const json_t *given = json_object_get(json_object_get(advice, "entries"), bridge);

        if (given)
            consider_given(&search, bridge, given);
        else if (bridge)
            readable = search_bridge(&search, bridge, error);
    }
    if (readable && !search.found)
        explain_absence(&search, advice, error);
    json_decref(advice);
    return readable && search.found;
}

bool zf_region_check_range(const struct zf_region_listing *region, uint64_t offset, uint64_t length,
                           struct zf_error *error)
{
    const struct zf_directory_entry *entry = &region->entry;

    if (offset > entry->size)
        return zf_fail(error, "offset %" PRIu64 " is past the end of region '%s', whose size is %s",
                       offset, entry->name, zf_size_text(entry->size).text);
    if (length > entry->size - offset)
        return zf_fail(error,
                       "%" PRIu64 " bytes at offset %" PRIu64
                       " go past the end of region '%s', whose size is %s",
                       length, offset, entry->name, zf_size_text(entry->size).text);
    return true;
}
