/*
 * Compares each page of each component's C-Access with the file's `control` section: a page is
 * open exactly as far as its group is granted, and no two groups share an R-Key. With partitions,
 * the component must also confine those keys to their holders.
 */
#include "control/layout/caccess.h"

#include "control/layout/extension.h"
#include "control/verify/picture.h"
#include "dataplane/wire/header.h"

/* A chain or a table that is longer is taken to be wrong. */
enum {
    CHAIN_MAX = 8,
    PAGES_MAX = 16384,
};

/* Each has a bit for each group. */
struct grants {
    unsigned readable;
    unsigned writable;
    unsigned is_public;
};

struct review {
    struct zf_picture *picture;
    struct zf_seen *component;
    struct grants grants;
    uint8_t groups[ZF_CONTROL_GROUPS_BYTES];
    struct zf_control_group_ranges ranges;
    uint32_t keys[ZF_CONTROL_GROUP_COUNT + 1][2]; /* that were met, for reading and for writing */
};

static void fetch(const struct review *review, uint64_t address, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    zf_read_later(review->picture, review->component, "C-Access", address, bytes, size);
    zf_reads_finish(review->picture);
}

static bool read_ranges_at(struct review *review, uint64_t address)
{
    uint8_t *groups = review->groups;

    fetch(review, address, groups, sizeof(review->groups));
    if (!zf_is_control_groups(groups))
        return false;
    review->ranges.count =
        ZF_MIN(zf_field_get(groups, ZF_CONTROL_GROUPS_RangeCount), (uint64_t)ZF_GROUP_RANGES_MAX);
    fetch(review, zf_pointer_get(groups, ZF_CONTROL_GROUPS_RangesPTR), review->ranges.entries,
          sizeof(review->ranges.entries));
    return true;
}

static void read_ranges(struct review *review)
{
    uint64_t address = zf_pointer_get(review->component->core, ZF_CORE_CompExtPTR);
    uint8_t extension[ZF_EXTENSION_BYTES];

    for (unsigned length = 0; address && length < CHAIN_MAX; length++) {
        fetch(review, address, extension, sizeof(extension));
        for (unsigned i = 0; i < ZF_EXTENSION_FREE_POINTERS; i++) {
            uint64_t hung = zf_pointer_get(extension, zf_extension_pointer(i));

            if (hung && read_ranges_at(review, hung))
                return;
        }
        address = zf_pointer_get(extension, ZF_EXTENSION_NextCompExtPTR);
    }
}

static bool opens_another(const struct review *review, uint32_t key, unsigned group, bool writing)
{
    for (unsigned other = 0; other < ZF_CONTROL_GROUP_COUNT; other++)
        if (review->keys[other][!writing] == key ||
            (other != group && review->keys[other][writing] == key))
            return true;
    return false;
}

/* What is wrong with one of a page's two keys, or NULL. */
static const char *judge(struct review *review, unsigned group, bool writing, uint32_t key)
{
    const struct grants *grants = &review->grants;
    bool granted = (writing ? grants->writable : grants->readable) >> group & 1;

    if (!writing && (grants->is_public >> group & 1))
        return key == ZF_RKEY_DEFAULT ? NULL : "needs an R-Key, though the group is public";
    if (key == ZF_RKEY_DEFAULT)
        return "is open to anyone";
    /* Those who write a group read it with the same key. */
    if (key == ZF_RKEY_NO_ACCESS)
        return granted && (writing || !(grants->writable >> group & 1))
                   ? "is closed, though the file grants it"
                   : NULL;
    if (!granted)
        return "has an R-Key, though the file grants it to no one";
    if (review->keys[group][writing] && review->keys[group][writing] != key)
        return "has another R-Key than the rest of the group";
    review->keys[group][writing] = key;
    return opens_another(review, key, group, writing) ? "has an R-Key that another grant has too"
                                                      : NULL;
}

static void check_page(struct review *review, uint64_t address, uint64_t size, const uint8_t *entry)
{
    enum zf_control_group group = zf_control_group_of(&review->ranges, address, size);

    for (unsigned writing = 0; writing < 2; writing++) {
        const char *fault =
            judge(review, group, writing,
                  zf_field_get(entry, writing ? ZF_CACCESS_KEYS_RWRKey : ZF_CACCESS_KEYS_RORKey));

        if (fault)
            zf_find(review->picture, ZF_FINDING_ISOLATION, review->component,
                    "for %s, the C-Access page of %s at 0x%" PRIx64 " (%s) %s",
                    writing ? "writing" : "reading", review->component->name, address,
                    zf_control_group_name(group).text, fault);
    }
}

static void check_structure(struct review *review, const uint8_t *structure)
{
    struct zf_caccess_pages pages = zf_caccess_pages(structure);

    if (!zf_field_get(structure, ZF_CACCESS_CAccessCTL_RKeyEnb)) {
        if (review->grants.readable || review->grants.is_public)
            zf_find(review->picture, ZF_FINDING_REGISTER, review->component,
                    "the grants of %s's Control Space do not work: CAccessCTL.RKeyEnb is 0",
                    review->component->name);
        return;
    }

    size_t count = ZF_MIN(pages.count, (uint64_t)PAGES_MAX);
    uint8_t(*entries)[ZF_CACCESS_KEYS_BYTES] = zf_alloc(count, sizeof(*entries));

    if (!review->ranges.count)
        read_ranges(review);
    fetch(review, zf_pointer_get(structure, ZF_CACCESS_CAccessRKeyPTR), entries,
          count * sizeof(*entries));
    for (size_t page = 0; page < count && !review->component->failure; page++)
        check_page(review, pages.base + page * pages.size, pages.size, entries[page]);
    free(entries);
}

static void grant(struct grants *all, const struct zf_component_list *holders, unsigned groups,
                  bool writable)
{
    for (uint32_t i = 0; i < holders->count; i++) {
        all[holders->items[i]].readable |= groups | 1U << ZF_CONTROL_BASELINE;
        all[holders->items[i]].writable |= writable ? groups : 0;
    }
}

/* What each component is granted of the target. Release it with free(). */
static struct grants *list_holders(const struct zf_picture *picture, const struct zf_seen *target)
{
    const struct zf_rules *rules = &picture->topology->rules[ZF_RULE_CONTROL];
    struct grants *all = zf_alloc(picture->count, sizeof(*all));

    for (const struct zf_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (!zf_list_names(&rule->components, target->index))
            continue;
        grant(all, &rule->writers, rule->groups, true);
        grant(all, &rule->readers, rule->groups, false);
    }
    return all;
}

/* What the table opens to a requester. */
static struct grants listed_for(const uint8_t *table, size_t count, uint32_t gcid)
{
    struct grants listed = {0};

    for (; count--; table += ZF_CONTROL_HOLDER_BYTES) {
        if (zf_field_get(table, ZF_CONTROL_HOLDER_Requester) != gcid)
            continue;
        listed.readable |= zf_field_get(table, ZF_CONTROL_HOLDER_ReadGroups);
        listed.writable |= zf_field_get(table, ZF_CONTROL_HOLDER_WriteGroups);
    }
    return listed;
}

static void check_holder(const struct review *review, const struct zf_seen *holder,
                         struct grants granted, struct grants listed)
{
    const unsigned lead_to_data = 1U << ZF_CONTROL_MEDIA | 1U << ZF_CONTROL_ROUTING;
    const struct zf_seen *target = review->component;

    if ((listed.readable & ~granted.readable) || (listed.writable & ~granted.writable))
        zf_find(review->picture, ZF_FINDING_ISOLATION, target,
                "the ControlHolders of %s open more to %s than the file grants", target->name,
                holder->name);
    else if (listed.readable != granted.readable || listed.writable != granted.writable)
        zf_find(review->picture, ZF_FINDING_REGISTER, target,
                "the ControlHolders of %s lack a grant of %s", target->name, holder->name);
    if (granted.writable & lead_to_data)
        zf_find(review->picture, ZF_FINDING_TRUSTED, holder,
                "%s may write the %s group of %s, so it is trusted with every tenant's data there",
                holder->name, granted.writable >> ZF_CONTROL_MEDIA & 1 ? "media" : "routing",
                target->name);
}

static void check_holders(const struct review *review)
{
    struct zf_picture *picture = review->picture;
    size_t count = zf_control_holder_count(review->groups);

    if (!count) {
        zf_find(picture, ZF_FINDING_ISOLATION, review->component,
                "%s takes its C-Access R-Keys from any tenant: ControlGroups.HolderCount is 0",
                review->component->name);
        return;
    }

    struct grants *granted = list_holders(picture, review->component);
    uint8_t *table = zf_alloc(count, ZF_CONTROL_HOLDER_BYTES);

    fetch(review, zf_pointer_get(review->groups, ZF_CONTROL_GROUPS_HoldersPTR), table,
          count * ZF_CONTROL_HOLDER_BYTES);
    ZF_EACH_SEEN (holder, picture)
        if (holder->has_cid && !holder->absence && !(holder->spec && holder->spec->hidden) &&
            !review->component->failure)
            check_holder(review, holder, granted[holder->index],
                         listed_for(table, count, zf_seen_gcid(holder)));
    free(table);
    free(granted);
}

/* By component. Release it with free(). */
static struct grants *list_grants(const struct zf_picture *picture)
{
    const struct zf_rules *rules = &picture->topology->rules[ZF_RULE_CONTROL];
    struct grants *all = zf_alloc(picture->count, sizeof(*all));

    for (uint32_t i = 0; i < rules->count; i++) {
        const struct zf_rule *rule = &rules->items[i];
        unsigned groups = rule->groups | 1U << ZF_CONTROL_BASELINE;

        for (uint32_t j = 0; j < rule->components.count; j++) {
            struct grants *grants = &all[rule->components.items[j]];

            grants->readable |= rule->readers.count || rule->writers.count ? groups : 0;
            grants->writable |= rule->writers.count ? rule->groups : 0;
            grants->is_public |= rule->is_public ? groups : 0;
        }
    }
    return all;
}

/* One round reads the next structure of every component's chain. Returns whether there was any. */
static bool read_next(struct zf_picture *picture, uint8_t (*structures)[ZF_CACCESS_BYTES],
                      bool first)
{
    bool any = false;

    ZF_EACH_SEEN (component, picture) {
        uint8_t *structure = structures[component->index];
        uint64_t address = first ? zf_pointer_get(component->core, ZF_CORE_CAccessPTR)
                                 : zf_pointer_get(structure, ZF_CACCESS_NextCAccessPTR);

        memset(structure, 0, ZF_CACCESS_BYTES);
        if (!address || !component->read || !component->spec ||
            component->spec->kind == ZF_KIND_EXTERNAL)
            continue;
        zf_read_later(picture, component, "C-Access", address, structure, ZF_CACCESS_BYTES);
        any = true;
    }
    zf_reads_finish(picture);
    return any;
}

/* A file that sets no one apart from anyone is spared these reads. */
void zf_caccess_check(struct zf_picture *picture)
{
    if (!picture->topology->rules[ZF_RULE_CONTROL].count && !picture->topology->partition_count)
        return;

    struct grants *grants = list_grants(picture);
    struct review *reviews = zf_alloc(picture->count, sizeof(*reviews));
    uint8_t(*structures)[ZF_CACCESS_BYTES] = zf_alloc(picture->count, sizeof(*structures));

    ZF_EACH_SEEN (component, picture)
        reviews[component->index] = (struct review){picture, component, grants[component->index]};
    for (unsigned round = 0; round < CHAIN_MAX && read_next(picture, structures, !round); round++)
        for (uint32_t i = 0; i < picture->count; i++)
            if (zf_field_get(structures[i], ZF_HEADER_Type) == ZF_CACCESS_TYPE)
                check_structure(&reviews[i], structures[i]);
    for (uint32_t i = 0; picture->topology->partition_count && i < picture->count; i++)
        if (grants[i].readable && reviews[i].ranges.count && !reviews[i].component->failure)
            check_holders(&reviews[i]);
    free(structures);
    free(reviews);
    free(grants);
}
