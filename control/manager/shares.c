/*
 * Which manager writes which bytes of a visible member. The local manager's share is what only it
 * can know: the rows for hidden members, and the PTEs of regions in hidden memories. The rest is
 * the fabric manager's, which also sets those rows and PTEs aside.
 */
#include "control/manager/model.h"

/* A write, cut short where it enters or leaves the local manager's share. */
struct cut {
    uint64_t start;
    uint64_t end;
    bool local;
};

static void cut_at(struct cut *cut, const struct zf_shadow *table, uint64_t offset, uint64_t size)
{
    uint64_t start = table->address + offset;

    if (offset >= table->size || start + size <= cut->start)
        return;
    cut->local |= start <= cut->start;
    cut->end = ZF_MIN(cut->end, start <= cut->start ? start + size : start);
}

static void cut_at_rows(struct cut *cut, const struct zf_member *member, uint64_t cid)
{
    uint64_t lprt_row = (uint64_t)member->lprt_columns * ZF_ROUTE_ENTRY_BYTES;
    uint64_t ssdt_row = (uint64_t)member->ssdt_columns * ZF_ROUTE_ENTRY_BYTES;

    for (size_t i = 0; i < member->lprt_count; i++)
        if (!member->lprts[i]->global)
            cut_at(cut, &member->lprts[i]->shadow, cid * lprt_row, lprt_row);
    cut_at(cut, &member->tables[ZF_TABLE_SSDT], cid * ssdt_row, ssdt_row);
    cut_at(cut, &member->tables[ZF_TABLE_SSAP], cid * member->ssap.bytes, member->ssap.bytes);
}

static void cut_at_ptes(struct cut *cut, const struct zf_member *member)
{
    const struct zf_windows *windows = &member->granted;

    for (size_t i = 0; i < windows->count; i++) {
        const struct zf_window *window = &windows->items[i];

        if (window->placed && zf_member_is_hidden(member->manager->regions[window->region].memory))
            cut_at(cut, &member->tables[ZF_TABLE_REQUESTER_PTES],
                   (uint64_t)window->first_pte * windows->pte_bytes,
                   zf_window_pages(window) * windows->pte_bytes);
    }
}

size_t zf_shares_sieve(void *owner, uint64_t address, size_t size, bool *passes)
{
    const struct zf_member *member = owner;
    const struct zf_policy_enclosure *enclosure = zf_member_enclosure(member);
    struct cut cut = {address, address + size};

    for (uint32_t i = 0; enclosure && i < enclosure->member_count; i++) {
        const struct zf_member *other = member->manager->members.items[enclosure->members[i]];

        if (zf_member_is_hidden(other) && other->has_cid)
            cut_at_rows(&cut, member, other->cid);
    }
    cut_at_ptes(&cut, member);
    *passes = cut.local == member->enclosed.lent;
    return cut.end - address;
}
