#include "control/node/stored_regions.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/printable.h"
#include "base/text.h"
#include "control/node/board.h"
#include "control/space/media.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/media/file.h"

/* A region's bytes in one memory. */
struct stored {
    const char *name;
    uint64_t size;
    struct zf_stripes stripes;
    bool leased;
    uint64_t media_offset; /* where that is known */
    bool misplaced;        /* it cannot be served from there */
};

/* The losses that have not been confirmed. */
struct losses {
    const char *discard;
    unsigned count;
    struct zf_error first;
    bool misplaced; /* the first is, through no edit */
    char names[400];
};

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = list; at && (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* NULL if the memory has no region of that name. */
static const struct zf_region_spec *heir_of(const struct zf_topology *topology, uint32_t memory,
                                            const struct stored *stored)
{
    const struct zf_bank_spec *bank = zf_topology_find_bank(topology, stored->name);

    if (bank && bank->region->memory == memory && bank->media_offset == stored->media_offset)
        return bank->region;
    for (uint32_t i = zf_topology_find_region(topology, stored->name, NULL);
         i < topology->region_count && strcmp(topology->regions[i].name, stored->name) == 0; i++)
        if (topology->regions[i].memory == memory)
            return &topology->regions[i];
    return NULL;
}

/* A region is erased before its first lease, and after its last. */
static uint64_t bytes_kept(const struct zf_region_spec *heir, const struct stored *stored)
{
    return heir && !stored->misplaced && zf_stripes_alike(&heir->stripes, &stored->stripes) &&
                   heir->leased == stored->leased
               ? ZF_MIN(heir->size, stored->size)
               : 0;
}

static const char *edit_of(const struct zf_region_spec *heir, const struct stored *stored)
{
    if (!heir)
        return "drop";
    if (heir->leased != stored->leased)
        return heir->leased ? "lease out" : "end the leasing of";
    return bytes_kept(heir, stored) ? "shrink" : "rearrange";
}

/* A pool that grows may pass to a larger default, with no edit of its stripes in sight. */
static void hint_at_stripes(struct losses *losses, const struct zf_region_spec *heir,
                            const struct stored *stored)
{
    size_t used = strlen(losses->first.text);

    if (heir && heir->stripes.ways && stored->stripes.ways &&
        heir->stripes.size != stored->stripes.size)
        snprintf(losses->first.text + used, sizeof(losses->first.text) - used,
                 " with 'interleave: %s'", zf_size_text(stored->stripes.size).text);
}

static void review(struct losses *losses, const struct zf_topology *topology, uint32_t memory,
                   const struct stored *stored)
{
    const struct zf_region_spec *heir = heir_of(topology, memory, stored);
    uint64_t kept = bytes_kept(heir, stored);
    size_t used = strlen(losses->names);

    if (kept == stored->size || is_listed(losses->discard, stored->name) ||
        is_listed(losses->names, stored->name))
        return;
    if (!losses->count++) {
        zf_error_set(&losses->first, "%s region '%s', of which %s has %s stored in %s%s%s",
                     edit_of(heir, stored), stored->name, topology->components[memory].name,
                     zf_size_text(stored->size).text, topology->components[memory].file,
                     kept ? ", to " : "", kept ? zf_size_text(kept).text : "");
        hint_at_stripes(losses, heir, stored);
        losses->misplaced = heir && stored->misplaced;
    }
    if (used + 1 + strlen(stored->name) < sizeof(losses->names))
        snprintf(losses->names + used, sizeof(losses->names) - used, "%s%s", used ? "," : "",
                 stored->name);
}

static bool conclude(const struct losses *losses, struct zf_error *error)
{
    const char *given = losses->discard ? losses->discard : "";
    char others[48] = "";

    if (losses->misplaced)
        return zf_fail(error,
                       "a media file lists region '%.*s' where it cannot be: on another's bytes, "
                       "or not on whole pages of the media; restore the file from a copy, or "
                       "confirm that the data is to be erased with --discard %s%s%s",
                       (int)strcspn(losses->names, ","), losses->names, given, given[0] ? "," : "",
                       losses->names);
    if (losses->count > 1)
        snprintf(others, sizeof(others), ", and cut %u more", losses->count - 1);
    return !losses->count ||
           zf_fail(error,
                   "the topology file would %s%s; undo that edit, or confirm that the data is to "
                   "be erased with --discard %s%s%s",
                   losses->first.text, others, given, given[0] ? "," : "", losses->names);
}

/* What an outside manager has put there is not for the topology file to judge. */
static bool has_manager(const struct zf_topology *topology, uint32_t memory)
{
    return topology->primary != ZF_NONE || topology->components[memory].direct ||
           topology->components[memory].enclosed_by != ZF_NONE;
}

/* Any manager may have written their names, and --discard takes them as they are shown. */
static bool decode_entries(const struct zf_catalog_record *record,
                           struct zf_directory_entry **entries, size_t *count,
                           struct zf_error *error)
{
    if (!zf_stored_regions_decode(record, entries, count, error))
        return false;
    for (size_t i = 0; i < *count; i++)
        zf_make_printable((*entries)[i].name, "");
    return true;
}

static bool share_bytes(const struct zf_directory_entry *one,
                        const struct zf_directory_entry *other)
{
    return one->media_offset <= other->media_offset
               ? other->media_offset - one->media_offset < one->size
               : one->media_offset - other->media_offset < other->size;
}

/* A manager would give a misplaced region another place, and so lose its data. */
static struct stored stored_in(const struct zf_directory_entry *entries, size_t count, size_t slot,
                               uint64_t media_size)
{
    const struct zf_directory_entry *entry = &entries[slot];
    bool misplaced = entry->media_offset % ZF_REGION_UNIT || entry->media_offset > media_size ||
                     entry->size > media_size - entry->media_offset;

    for (const struct zf_directory_entry *other = entries; other < entries + count; other++)
        misplaced |= other->name[0] && other->size && share_bytes(entry, other) &&
                     strcmp(entry->name, other->name) != 0;
    return (struct stored){entry->name,   entry->size,         entry->stripes,
                           entry->leased, entry->media_offset, misplaced};
}

static bool review_file(struct losses *losses, const struct zf_topology *topology, uint32_t memory,
                        struct zf_error *error)
{
    const struct zf_component_spec *spec = &topology->components[memory];
    char *path = zf_topology_path(topology, spec->file);
    struct zf_directory_entry *entries = NULL;
    struct zf_media_file file;
    struct zf_error why;
    size_t count = 0;
    bool usable = zf_media_file_open(&file, path, spec->size, false, error);

    if (usable) {
        usable = decode_entries(zf_catalog_find(&file.catalog, ZF_CATALOG_REGIONS), &entries,
                                &count, &why) ||
                 zf_fail(error, "the media file %s %s", path, why.text);
        zf_media_file_close(&file);
    }
    for (size_t i = 0; i < count && has_manager(topology, memory); i++) {
        struct stored stored = stored_in(entries, count, i, spec->size);

        if (stored.name[0])
            review(losses, topology, memory, &stored);
    }
    if (!usable)
        zf_error_prefix(error, "memory %s", spec->name);
    free(entries);
    free(path);
    return usable;
}

static bool review_new_files(struct losses *losses, const struct zf_topology *topology,
                             uint32_t node, const uint32_t *predecessor, struct zf_error *error)
{
    for (uint32_t i = 0; i < topology->component_count; i++)
        if (topology->components[i].file && topology->components[i].node == node &&
            (!predecessor || predecessor[i] == ZF_NONE) && !review_file(losses, topology, i, error))
            return false;
    return true;
}

bool zf_stored_regions_check(const struct zf_topology *topology, uint32_t node, const char *discard,
                             struct zf_error *error)
{
    struct losses losses = {discard};

    return review_new_files(&losses, topology, node, NULL, error) && conclude(&losses, error);
}

/*
 * Every node asks, wherever the memory is, since any may have the manager that does the erasing. A
 * memory that is removed whole keeps its file as it is.
 */
bool zf_stored_regions_check_change(const struct zf_topology_changes *changes, uint32_t node,
                                    struct zf_error *error)
{
    struct losses losses = {changes->discard};

    for (uint32_t i = 0; i < changes->from->region_count; i++) {
        const struct zf_region_spec *region = &changes->from->regions[i];
        uint32_t memory = changes->components.successor[region->memory];

        if (memory != ZF_NONE && changes->to->components[memory].file)
            review(&losses, changes->to, memory,
                   &(struct stored){region->name, region->size, region->stripes, region->leased});
    }
    return review_new_files(&losses, changes->to, node, changes->components.predecessor, error) &&
           conclude(&losses, error);
}

/* A share of a region that --discard names. */
struct cut {
    const struct zf_resident *resident;
    size_t slot;
    struct zf_directory_entry entry;
    uint64_t kept;
};

struct cuts {
    struct cut *items;
    size_t count;
};

static void find_cuts(struct cuts *cuts, const struct zf_resident *resident, const char *discard)
{
    const struct zf_topology *topology = resident->fabric->topology;
    struct zf_directory_entry *entries;
    struct zf_error error;
    size_t count;

    if (!decode_entries(zf_disk_regions(zf_memory_disk(resident->memory)), &entries, &count,
                        &error))
        return;
    for (size_t slot = 0; slot < count; slot++) {
        struct stored stored =
            stored_in(entries, count, slot, topology->components[resident->index].size);

        if (stored.name[0] && is_listed(discard, stored.name))
            *ZF_APPEND(cuts->items, cuts->count) =
                (struct cut){resident, slot, entries[slot],
                             bytes_kept(heir_of(topology, resident->index, &stored), &stored)};
    }
    free(entries);
}

/* A pool that loses one share is not left with the stripes of the others. */
static bool loses_a_share(const struct cuts *cuts, const struct zf_directory_entry *entry)
{
    for (const struct cut *cut = cuts->items; cut < cuts->items + cuts->count; cut++)
        if (!cut->kept && entry->stripes.ways && strcmp(cut->entry.name, entry->name) == 0)
            return true;
    return false;
}

void zf_stored_regions_discard(const struct zf_fabric *fabric, const uint32_t *predecessor,
                               const char *discard)
{
    struct cuts cuts = {0};

    for (uint32_t i = 0; discard && i < fabric->topology->component_count; i++)
        if (fabric->residents[i].memory && fabric->topology->components[i].file &&
            (!predecessor || predecessor[i] == ZF_NONE))
            find_cuts(&cuts, &fabric->residents[i], discard);
    for (size_t i = 0; i < cuts.count; i++) {
        const struct cut *cut = &cuts.items[i];
        uint64_t kept = loses_a_share(&cuts, &cut->entry) ? 0 : cut->kept;

        if (kept == cut->entry.size)
            continue;
        zf_log(ZF_LOG_WARNING, "%s: erasing %s of region %s, as --discard asks",
               fabric->topology->components[cut->resident->index].name,
               zf_size_text(cut->entry.size - kept).text, cut->entry.name);
        zf_space_cut_region(cut->resident->hosted.space, cut->slot, kept);
    }
    free(cuts.items);
    zf_boards_list_stored(fabric);
}
