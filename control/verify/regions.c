/*
 * Follows each page of each grant from the bridge's directory, through both ZMMUs, into the media.
 * Then looks for access that no grant gives. No finding shows a key.
 */
#include "base/compare.h"
#include "control/layout/directory.h"
#include "control/verify/isolation.h"
#include "dataplane/wire/rkey.h"

/* A region in its memory's media, or in a bridge's addresses. */
struct extent {
    const struct zf_region_spec *region;
    const struct zf_seen *holder;
    uint64_t start;
    const struct zf_seen *witness; /* of one in the media: the first bridge that reached it */
};

struct survey {
    struct zf_picture *picture;
    struct extent *media; /* by region */
    struct extent *windows;
    size_t window_count;
};

struct grant {
    struct survey *survey;
    const struct zf_region_spec *region;
    struct extent *media;
    const struct zf_seen *bridge;
    const struct zf_seen *memory;
    bool writable;
};

static uint64_t pte_get(const struct zf_zmmu_copy *zmmu, const struct zf_page *page,
                        enum zf_packed_name name)
{
    return zf_field_get(page->pte, zmmu->pte.fields[name]);
}

static struct zf_words pte_words(const struct zf_seen *owner, const struct zf_page *page)
{
    return zf_words("the PTE of %s at 0x%" PRIx64, owner->name, page->pte_address);
}

/* Returns false. */
static bool fault(const struct grant *grant, const struct zf_seen *component, struct zf_words words)
{
    struct zf_finding *finding = zf_find(grant->survey->picture, ZF_FINDING_REGION, component,
                                         "region %s: %s", grant->region->name, words.text);

    zf_finding_separates(finding, grant->bridge, grant->memory);
    return false;
}

static bool check_mapped(const struct grant *grant, const struct zf_seen *owner,
                         const struct zf_page *page, uint64_t address)
{
    if (!page->pte_address)
        return fault(grant, owner,
                     zf_words("no page grid of %s covers 0x%" PRIx64, owner->name, address));
    return page->pte ||
           fault(grant, owner,
                 zf_words("%s does not map 0x%" PRIx64, pte_words(owner, page).text, address));
}

static bool check_keys(const struct grant *grant, const struct zf_page *near, uint32_t key,
                       const struct zf_page *far)
{
    const struct zf_zmmu_copy *zmmu = grant->memory->zmmus[ZF_ZMMU_TYPE_RESPONDER];
    const struct zf_region_spec *region = grant->region;
    uint32_t ro = pte_get(zmmu, far, ZF_PACKED_RORKey), rw = pte_get(zmmu, far, ZF_PACKED_RWRKey);
    const char *wrong = NULL;

    if (!zmmu->pte.fields[ZF_PACKED_RWRKey])
        return true;
    if ((region->ro_rkey && ro != region->ro_rkey) || (region->rw_rkey && rw != region->rw_rkey))
        return fault(grant, grant->memory,
                     zf_words("%s does not hold the R-Keys that the file pins",
                              pte_words(grant->memory, far).text));
    if (grant->writable && !zf_key_opens(rw, key))
        wrong = "is not the RWRKey";
    else if (!grant->writable && zf_key_opens(rw, key))
        wrong = "allows writes, though the grant is read-only, by the RWRKey";
    else if (!grant->writable && !zf_key_opens(ro, key))
        wrong = "is not the RORKey";
    return !wrong || fault(grant, grant->bridge,
                           zf_words("the RKey in %s %s in %s", pte_words(grant->bridge, near).text,
                                    wrong, pte_words(grant->memory, far).text));
}

/* Every page, for every bridge, must put the region's start at the same byte of the media. */
static bool check_media(const struct grant *grant, const struct zf_page *near,
                        const struct zf_page *far, uint64_t offset)
{
    struct extent *media = grant->media;
    uint64_t size = zf_field_get(grant->memory->core, ZF_CORE_MaxData);
    uint64_t span = ZF_MIN(far->span, grant->region->size - offset);

    if (!media->witness)
        *media = (struct extent){grant->region, grant->memory, far->address, grant->bridge};
    if (far->address != media->start + offset)
        return fault(grant, grant->bridge,
                     zf_words("%s%s%s lead offset 0x%" PRIx64 " to byte 0x%" PRIx64
                              " of the media, but for %s the region starts at 0x%" PRIx64,
                              pte_words(grant->bridge, near).text, far->pte ? " and " : "",
                              far->pte ? pte_words(grant->memory, far).text : "", offset,
                              far->address, media->witness->name, media->start));
    /* MaxData may be the size of the media or its last address. */
    return !size || (far->address <= size && span - 1 <= size - far->address) ||
           fault(grant, grant->memory,
                 zf_words("offset 0x%" PRIx64 " lies beyond the media of %s", offset,
                          grant->memory->name));
}

static uint32_t destination_of(const struct zf_seen *bridge, const struct zf_page *page)
{
    const struct zf_zmmu_copy *zmmu = bridge->zmmus[ZF_ZMMU_TYPE_REQUESTER];
    bool global = pte_get(zmmu, page, ZF_PACKED_DATTR) == ZF_DATTR_GLOBAL;

    return zf_gcid(global ? pte_get(zmmu, page, ZF_PACKED_GblDest) : bridge->sid,
                   pte_get(zmmu, page, ZF_PACKED_LclDest));
}

/* Returns how many bytes from `offset` on are right: 0 after a fault. */
static uint64_t check_page(const struct grant *grant, uint64_t address, uint64_t offset)
{
    const struct zf_zmmu_copy *requester = grant->bridge->zmmus[ZF_ZMMU_TYPE_REQUESTER];
    const struct zf_zmmu_copy *responder = grant->memory->zmmus[ZF_ZMMU_TYPE_RESPONDER];
    struct zf_page near = zf_zmmu_look_up(requester, address);

    if (!check_mapped(grant, grant->bridge, &near, address))
        return 0;

    uint32_t gcid = destination_of(grant->bridge, &near);
    if (gcid != zf_seen_gcid(grant->memory))
        return fault(grant, grant->bridge,
                     zf_words("%s has %s in %sLclDest, but %s has CID %s",
                              pte_words(grant->bridge, &near).text, zf_gcid_text(gcid).text,
                              zf_gcid_sid(gcid) || grant->memory->sid ? "DATTR, GblDest and " : "",
                              grant->memory->name, zf_gcid_text(zf_seen_gcid(grant->memory)).text));

    struct zf_page far = responder ? zf_zmmu_look_up(responder, near.address)
                                   : (struct zf_page){.address = near.address, .span = near.span};
    if (responder && (!check_mapped(grant, grant->memory, &far, near.address) ||
                      !check_keys(grant, &near, pte_get(requester, &near, ZF_PACKED_RKey), &far)))
        return 0;
    far.span = ZF_MIN(near.span, far.span);
    return check_media(grant, &near, &far, offset) ? far.span : 0;
}

bool zf_seen_lists(const struct zf_seen *bridge, const char *name, struct zf_directory_entry *entry)
{
    for (uint32_t i = 0; i < bridge->regions.rows; i++) {
        const uint8_t *bytes = zf_table_entry(&bridge->regions, i, 0);

        if (strncmp((const char *)bytes, name, ZF_DIRECTORY_NAME_BYTES) == 0) {
            zf_directory_entry_decode(bytes, entry);
            return true;
        }
    }
    return false;
}

/* An offset in the region's share, and so in the media, is at this one in a bridge's window. */
static uint64_t window_offset(const struct zf_stripes *stripes, uint64_t offset)
{
    if (!stripes->ways)
        return offset;
    return (offset / stripes->size * stripes->ways + stripes->way) * stripes->size +
           offset % stripes->size;
}

static void check_pages(const struct grant *grant, uint64_t address)
{
    const struct zf_stripes *stripes = &grant->region->stripes;

    for (uint64_t offset = 0, span = 1; span && offset < grant->region->size; offset += span) {
        uint64_t left = grant->region->size - offset;

        if (stripes->ways)
            left = ZF_MIN(left, stripes->size - offset % stripes->size);
        span = check_page(grant, address + window_offset(stripes, offset), offset);
        span = ZF_MIN(span, left);
    }
}

/*
 * Whether the lease, which the region's first memory holds, gives it to the bridge: or if unknown.
 */
static bool lease_allows(const struct zf_picture *picture, const struct zf_region_spec *region,
                         const struct zf_seen *bridge, bool unknown)
{
    const struct zf_region_spec *first = region - region->stripes.way;
    struct zf_directory_entry entry;

    if (!zf_seen_lists(&picture->components[first->memory], region->name, &entry))
        return !region->leased || unknown;
    if (!region->leased)
        return entry.lease.state == ZF_LEASE_FREE;
    return entry.lease.state == ZF_LEASE_HELD && entry.lease.holder == bridge->spec->serial;
}

static void check_grant(const struct grant *grant)
{
    const struct zf_region_spec *first = grant->region - grant->region->stripes.way;
    struct survey *survey = grant->survey;
    const struct zf_seen *bridge = grant->bridge;
    struct zf_directory_entry entry;
    bool listed = zf_seen_lists(bridge, grant->region->name, &entry);

    if (listed && grant->region == first)
        *ZF_APPEND(survey->windows, survey->window_count) =
            (struct extent){grant->region, bridge, entry.address};
    if (grant->memory->absence || !grant->memory->has_cid ||
        !lease_allows(survey->picture, first, bridge, listed))
        return;
    survey->picture->report->grants += grant->region == first;
    if (!listed) {
        fault(grant, bridge, zf_words("the directory of %s does not list it", bridge->name));
        return;
    }
    if (entry.size != ZF_WHOLE_SIZE(first) || entry.writable != grant->writable ||
        strcmp(entry.memory, survey->picture->components[first->memory].name) != 0)
        fault(grant, bridge,
              zf_words("its entry in the directory of %s has another Length, Writable or Memory "
                       "than the file",
                       bridge->name));
    check_pages(grant, entry.address);
}

static int compare_extents(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;

    if (a->holder != b->holder)
        return (uintptr_t)a->holder < (uintptr_t)b->holder ? -1 : 1;
    return ZF_COMPARE(a->start, b->start);
}

static void check_overlaps(struct survey *survey)
{
    uint32_t count = survey->picture->topology->region_count;

    qsort(survey->media, count, sizeof(*survey->media), compare_extents);
    for (uint32_t i = 1; i < count; i++) {
        const struct extent *a = &survey->media[i - 1], *b = &survey->media[i];

        if (a->holder && a->holder == b->holder && !a->region->presents &&
            b->start - a->start < a->region->size)
            zf_find(survey->picture, ZF_FINDING_REGION, a->holder,
                    "regions %s and %s overlap in the media of %s, at byte 0x%" PRIx64,
                    a->region->name, b->region->name, a->holder->name, b->start);
    }
}

/* 0 if the window holds the key's address. */
static int compare_with_window(const void *key, const void *item)
{
    const struct extent *page = key, *window = item;

    if (page->holder == window->holder &&
        page->start - window->start < ZF_WHOLE_SIZE(window->region))
        return 0;
    return compare_extents(page, window);
}

/* A PTE that is left over does no harm unless its key still opens a page. */
static void check_stray_page(struct survey *survey, const struct zf_seen *bridge, uint64_t address)
{
    const struct zf_zmmu_copy *requester = bridge->zmmus[ZF_ZMMU_TYPE_REQUESTER];
    struct zf_page near = zf_zmmu_look_up(requester, address);
    struct extent key = {.holder = bridge, .start = address};

    if (!near.pte || (survey->window_count && bsearch(&key, survey->windows, survey->window_count,
                                                      sizeof(key), compare_with_window)))
        return;

    const struct zf_seen *memory = zf_seen_at(survey->picture, destination_of(bridge, &near));
    const struct zf_zmmu_copy *responder = memory ? memory->zmmus[ZF_ZMMU_TYPE_RESPONDER] : NULL;
    struct zf_page far = responder ? zf_zmmu_look_up(responder, near.address) : (struct zf_page){0};
    uint32_t rkey = pte_get(requester, &near, ZF_PACKED_RKey);

    if (far.pte && (zf_key_opens(pte_get(responder, &far, ZF_PACKED_RORKey), rkey) ||
                    zf_key_opens(pte_get(responder, &far, ZF_PACKED_RWRKey), rkey)))
        zf_find(survey->picture, ZF_FINDING_REGION, bridge,
                "%s opens a page of %s, but belongs to no region that %s is granted and lists",
                pte_words(bridge, &near).text, memory->name, bridge->name);
}

static bool is_granted(const struct zf_picture *picture, const struct zf_seen *bridge,
                       const char *name)
{
    const struct zf_topology *topology = picture->topology;
    uint32_t region = zf_topology_find_region(topology, name, NULL);

    for (uint32_t i = 0; region != ZF_NONE && i < topology->regions[region].grant_count; i++)
        if (topology->regions[region].grants[i].component == bridge->index)
            return !zf_grant_is_revoked(picture, &topology->regions[region], bridge) &&
                   lease_allows(picture, &topology->regions[region], bridge, true);
    return false;
}

static void check_bridge(struct survey *survey, const struct zf_seen *bridge)
{
    const struct zf_zmmu_copy *zmmu = bridge->zmmus[ZF_ZMMU_TYPE_REQUESTER];
    struct zf_directory_entry entry;

    for (uint32_t i = 0; i < bridge->regions.rows; i++) {
        zf_directory_entry_decode(zf_table_entry(&bridge->regions, i, 0), &entry);
        if (entry.name[0] && !is_granted(survey->picture, bridge, entry.name))
            zf_find(survey->picture, ZF_FINDING_REGION, bridge,
                    "the directory of %s lists region %s, which the file does not grant it",
                    bridge->name, entry.name);
    }
    for (size_t i = 0; i < zmmu->grid_count; i++)
        for (uint64_t page = 0; page < zmmu->grids[i].ptes.rows; page++)
            check_stray_page(survey, bridge,
                             zmmu->grids[i].base + (page << zmmu->grids[i].page_shift));
}

/* The total also covers the regions that no bridge's directory leads to. */
static void check_memory(struct zf_picture *picture, const struct zf_seen *memory, uint64_t least,
                         uint64_t most)
{
    const struct zf_zmmu_copy *zmmu = memory->zmmus[ZF_ZMMU_TYPE_RESPONDER];
    uint64_t mapped = 0;

    for (size_t i = 0; i < zmmu->grid_count; i++) {
        const struct zf_grid_copy *grid = &zmmu->grids[i];

        for (uint64_t j = 0; j < grid->ptes.rows; j++) {
            struct zf_page page = zf_zmmu_look_up(zmmu, grid->base + (j << grid->page_shift));

            mapped += page.span;
            if (page.pte && zmmu->pte.fields[ZF_PACKED_RWRKey] &&
                (pte_get(zmmu, &page, ZF_PACKED_RORKey) == ZF_RKEY_DEFAULT ||
                 pte_get(zmmu, &page, ZF_PACKED_RWRKey) == ZF_RKEY_DEFAULT))
                zf_find(picture, ZF_FINDING_REGION, memory,
                        "%s holds the default R-Key, which opens its page to all",
                        pte_words(memory, &page).text);
        }
    }
    if (mapped < least || mapped > most)
        zf_find(picture, ZF_FINDING_REGION, memory,
                "the PTEs of %s map %" PRIu64 " bytes, but its regions have %" PRIu64, memory->name,
                mapped, least);
}

static bool lists_regions(const struct zf_seen *component)
{
    return component->directory && component->zmmus[ZF_ZMMU_TYPE_REQUESTER];
}

void zf_regions_check(struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;
    struct survey survey = {picture, zf_alloc(topology->region_count, sizeof(struct extent))};
    uint64_t(*totals)[2] = zf_alloc(picture->count, sizeof(*totals));

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];

        totals[region->memory][0] += region->size;
        totals[region->memory][1] += ZF_ROUND_UP(region->size, ZF_REGION_UNIT);
        for (uint32_t j = 0; j < region->grant_count; j++) {
            const struct zf_seen *bridge = &picture->components[region->grants[j].component];

            if (lists_regions(bridge) && !zf_grant_is_revoked(picture, region, bridge))
                check_grant(&(struct grant){&survey, region, &survey.media[i], bridge,
                                            &picture->components[region->memory],
                                            region->grants[j].writable});
        }
    }
    check_overlaps(&survey);
    if (survey.window_count)
        qsort(survey.windows, survey.window_count, sizeof(*survey.windows), compare_extents);
    ZF_EACH_SEEN (component, picture) {
        if (lists_regions(component))
            check_bridge(&survey, component);
        if (component->zmmus[ZF_ZMMU_TYPE_RESPONDER])
            check_memory(picture, component, totals[component->index][0],
                         totals[component->index][1]);
    }
    free(totals);
    free(survey.media);
    free(survey.windows);
}
