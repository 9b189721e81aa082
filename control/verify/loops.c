/*
 * For each CID, assigned or not, the LPRTs form a graph: a valid route leads to the table of the
 * interface at its link's other end. Enable bits and keys are left out, since a loop that they hide
 * is one write away from carrying packets.
 */
#include "control/verify/picture.h"

struct search {
    const struct zf_picture *picture;
    unsigned cid;
};

/* NULL unless the entry is valid and names an interface that exists. */
static struct zf_seen_iface *egress_of(const struct zf_lprt_copy *lprt, unsigned cid,
                                       unsigned column)
{
    const uint8_t *entry = zf_table_entry(&lprt->table, cid, column);
    unsigned number = zf_field_get(entry, ZF_ROUTE_ENTRY_EI);

    if (!zf_field_get(entry, ZF_ROUTE_ENTRY_V) || number >= lprt->owner->iface_count)
        return NULL;
    return &lprt->owner->ifaces[number];
}

static uint32_t follow(const void *context, uint32_t node, uint32_t *column)
{
    const struct search *search = context;
    const struct zf_lprt_copy *lprt = search->picture->lprts[node];

    if (lprt->owner->has_cid && lprt->owner->cid == search->cid)
        return ZF_NONE;
    for (; *column < lprt->table.columns; ++*column) {
        const struct zf_seen_iface *egress = egress_of(lprt, search->cid, *column);

        if (egress && egress->peer && egress->peer->lprt)
            return egress->peer->lprt->id;
    }
    return ZF_NONE;
}

static void report_loop(struct zf_picture *picture, unsigned cid, const struct zf_hop *cycle,
                        uint32_t length)
{
    struct zf_seen_iface **egresses = zf_alloc(length, sizeof(struct zf_seen_iface *));

    for (uint32_t i = 0; i < length; i++)
        egresses[i] = egress_of(picture->lprts[cycle[i].node], cid, cycle[i].edge);

    const struct zf_seen_iface *ingress = egresses[length - 1]->peer;
    struct zf_table_copy table = zf_lprt_of(ingress);
    char *lead =
        zf_format("%s leads round a loop", zf_row_words(picture, ingress->owner, &table, cid).text);
    picture->loops[cid] = zf_find_circle(picture, ZF_FINDING_LOOP, lead, egresses, NULL, length);
    free(egresses);
}

/* Counts the table's routes, and warns of each interface that they name but cannot use. */
static void survey_routes(struct zf_picture *picture, const struct zf_lprt_copy *lprt)
{
    const struct zf_seen *owner = lprt->owner;
    bool named[1 << ZF_FIELD_WIDTH(ZF_ROUTE_ENTRY_EI)] = {false};

    for (size_t i = 0; i < (size_t)lprt->table.rows * lprt->table.columns; i++) {
        const uint8_t *entry = lprt->table.bytes + i * ZF_ROUTE_ENTRY_BYTES;
        unsigned number = zf_field_get(entry, ZF_ROUTE_ENTRY_EI);

        if (!zf_field_get(entry, ZF_ROUTE_ENTRY_V))
            continue;
        picture->report->routes++;
        if (!picture->origin || named[number])
            continue;
        named[number] = true;
        if (number < owner->iface_count && owner->ifaces[number].state == ZF_ISTATE_UP)
            continue;
        zf_find(picture, ZF_FINDING_DEAD_ROUTE, owner, "%s has a route that cannot be used: %s",
                zf_row_words(picture, owner, &lprt->table, i / lprt->table.columns).text,
                number < owner->iface_count
                    ? zf_iface_state_words(&owner->ifaces[number]).text
                    : zf_words("%s has no interface %u", owner->name, number).text);
    }
}

void zf_loops_find(struct zf_picture *picture)
{
    struct search search = {picture};
    struct zf_graph graph = {picture->lprt_count, follow, &search};
    uint32_t rows = 0, length;

    for (uint32_t i = 0; i < picture->lprt_count; i++) {
        survey_routes(picture, picture->lprts[i]);
        rows = ZF_MAX(rows, picture->lprts[i]->table.rows);
    }
    for (; search.cid < rows; search.cid++) {
        struct zf_hop *cycle = zf_cycle_find(&graph, 0, 1, &length);

        if (cycle)
            report_loop(picture, search.cid, cycle, length);
        free(cycle);
    }
}
