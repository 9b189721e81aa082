/* What one member holds of the multicast groups, and the two rounds by which that changes. */
#include <stdlib.h>

#include "base/compare.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"

struct zf_member_groups *zf_member_groups(struct zf_member *member)
{
    if (!member->groups)
        member->groups = zf_alloc(1, sizeof(*member->groups));
    return member->groups;
}

void zf_group_tables_clear(struct zf_group_tables *tables)
{
    free(tables->words);
    free(tables->listings);
    *tables = (struct zf_group_tables){0};
}

void zf_member_groups_release(struct zf_member *member)
{
    if (!member->groups)
        return;
    zf_group_tables_clear(&member->groups->held);
    zf_group_tables_clear(&member->groups->wanted);
    zf_group_tables_clear(&member->groups->next);
    free(member->groups);
    member->groups = NULL;
}

static const void *find(uint32_t key, const void *items, size_t count, size_t size)
{
    return count ? bsearch(&key, items, count, size, zf_compare_u32) : NULL;
}

uint32_t zf_group_tables_word(const struct zf_group_tables *tables, unsigned index)
{
    const struct zf_mcprt_word *word =
        find(index, tables->words, tables->word_count, sizeof(*word));

    return word ? word->bits : 0;
}

const struct zf_group_entry *zf_group_tables_entry(const struct zf_group_tables *tables,
                                                   unsigned mgid)
{
    const struct zf_group_listing *listing =
        find(mgid, tables->listings, tables->listing_count, sizeof(*listing));

    return listing ? &listing->entry : NULL;
}

bool zf_group_tables_list(const struct zf_group_tables *tables, unsigned mgid, unsigned iface)
{
    const struct zf_group_entry *entry = zf_group_tables_entry(tables, mgid);
    uint32_t bits = zf_group_tables_word(tables, zf_mcprt_index(mgid, iface));

    if (entry && iface < ZF_MCPRT_BANK_IFACES)
        bits |= entry->ifaces;
    return bits & zf_mcprt_bit(iface);
}

static bool are_equal(const struct zf_group_tables *a, const struct zf_group_tables *b)
{
    if (a->word_count != b->word_count || a->listing_count != b->listing_count)
        return false;
    for (size_t i = 0; i < a->word_count; i++)
        if (a->words[i].index != b->words[i].index || a->words[i].bits != b->words[i].bits)
            return false;
    for (size_t i = 0; i < a->listing_count; i++)
        if (a->listings[i].mgid != b->listings[i].mgid ||
            !zf_group_entries_equal(&a->listings[i].entry, &b->listings[i].entry))
            return false;
    return true;
}

/* Takes `next` over. */
static bool order(struct zf_member *member, struct zf_group_tables next)
{
    struct zf_member_groups *groups = member->groups;

    zf_group_tables_clear(&groups->next);
    groups->next = next;
    groups->ordered = !are_equal(&next, &groups->held);
    groups->is_known = true;
    groups->life = member->life;
    if (groups->ordered)
        zf_member_schedule(member, ZF_JOB_MULTICAST);
    else
        zf_group_tables_clear(&groups->next);
    return groups->ordered;
}

bool zf_group_tables_cut(struct zf_member *member)
{
    const struct zf_group_tables *held = &member->groups->held, *wanted = &member->groups->wanted;
    struct zf_group_tables next = {0};

    for (size_t i = 0; i < held->word_count; i++) {
        struct zf_mcprt_word word = held->words[i];

        word.bits &= zf_group_tables_word(wanted, word.index);
        if (word.bits)
            *ZF_APPEND(next.words, next.word_count) = word;
    }
    for (size_t i = 0; i < held->listing_count; i++) {
        struct zf_group_listing listing = held->listings[i];
        const struct zf_group_entry *entry = zf_group_tables_entry(wanted, listing.mgid);

        if (!entry || strcmp(entry->name, listing.entry.name) != 0)
            continue;
        listing.entry.ifaces &= entry->ifaces;
        listing.entry.member &= entry->member;
        *ZF_APPEND(next.listings, next.listing_count) = listing;
    }
    return order(member, next);
}

bool zf_group_tables_fill(struct zf_member *member)
{
    const struct zf_group_tables *wanted = &member->groups->wanted;
    struct zf_group_tables next = {0};

    for (size_t i = 0; i < wanted->word_count; i++)
        *ZF_APPEND(next.words, next.word_count) = wanted->words[i];
    for (size_t i = 0; i < wanted->listing_count; i++)
        *ZF_APPEND(next.listings, next.listing_count) = wanted->listings[i];
    return order(member, next);
}
