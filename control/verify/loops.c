/*
 * For each CID, assigned or not, the LPRTs form a graph: a valid route leads to the table of the
 * interface at its link's other end. Enable bits and keys are left out, since a loop that they hide
 * is one write away from carrying packets. The MPRTs form such a graph for each subnet.
 */
#include "control/verify/picture.h"

struct search {
    const struct zf_lprt_list *tables; /* a subnet's LPRTs, or all MPRTs */
    bool global;
    unsigned row;
};

/* NULL unless the entry is valid and names an interface that exists. */
static struct zf_seen_iface *egress_of(const struct zf_lprt_copy *lprt, unsigned row,
                                       unsigned column)
{
    const uint8_t *entry = zf_table_entry(&lprt->table, row, column);
    unsigned number = zf_field_get(entry, ZF_ROUTE_ENTRY_EI);

    if (!zf_field_get(entry, ZF_ROUTE_ENTRY_V) || number >= lprt->owner->iface_count)
        return NULL;
    return &lprt->owner->ifaces[number];
}

static uint32_t follow(const void *context, uint32_t node, uint32_t *column)
{
    const struct search *search = context;
    const struct zf_lprt_copy *lprt = search->tables->items[node];
    const struct zf_seen *owner = lprt->owner;

    if (search->global ? owner->sid == search->row : owner->has_cid && owner->cid == search->row)
        return ZF_NONE;
    for (; *column < lprt->table.columns; ++*column) {
        const struct zf_seen_iface *egress = egress_of(lprt, search->row, *column);

        if (!egress || !egress->peer || (!search->global && zf_iface_is_border(egress)))
            continue;

        const struct zf_lprt_copy *next = search->global ? egress->peer->mprt : egress->peer->lprt;
        if (next)
            return next->id;
    }
    return ZF_NONE;
}

/* NULL if there is none. */
static struct zf_finding *find_loop(struct zf_picture *picture, const struct search *search)
{
    struct zf_graph graph = {search->tables->count, follow, search};
    uint32_t length;
    struct zf_hop *cycle = zf_cycle_find(&graph, 0, 1, &length);

    if (!cycle)
        return NULL;

    struct zf_seen_iface **egresses = zf_alloc(length, sizeof(struct zf_seen_iface *));
    for (uint32_t i = 0; i < length; i++)
        egresses[i] = egress_of(search->tables->items[cycle[i].node], search->row, cycle[i].edge);

    const struct zf_seen_iface *ingress = egresses[length - 1]->peer;
    struct zf_table_copy table = zf_lprt_of(ingress, search->tables->items[cycle[0].node]);
    char *lead = zf_format("%s leads round a loop",
                           zf_row_words(picture, ingress->owner, &table, search->row).text);
    struct zf_finding *loop =
        zf_find_circle(picture, ZF_FINDING_LOOP, lead, egresses, NULL, length);
    free(egresses);
    free(cycle);
    return loop;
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

        uint32_t at = i / lprt->table.columns;
        zf_find(picture, ZF_FINDING_DEAD_ROUTE, owner, "%s has a route that cannot be used: %s",
                zf_row_words(picture, owner, &lprt->table,
                             lprt->table.chosen ? lprt->table.chosen[at] : at)
                    .text,
                number < owner->iface_count
                    ? zf_iface_state_words(&owner->ifaces[number]).text
                    : zf_words("%s has no interface %u", owner->name, number).text);
    }
}

static void search_subnet(struct zf_picture *picture, struct zf_seen_subnet *subnet)
{
    uint32_t rows = 0;

    for (size_t i = 0; i < subnet->lprts.count; i++) {
        survey_routes(picture, subnet->lprts.items[i]);
        rows = ZF_MAX(rows, subnet->lprts.items[i]->table.rows);
    }
    for (unsigned cid = 0; cid < rows; cid++)
        subnet->loops[cid] = find_loop(picture, &(struct search){&subnet->lprts, false, cid});
    subnet->loop = find_loop(picture, &(struct search){&picture->mprts, true, subnet->sid});
}

void zf_loops_find(struct zf_picture *picture)
{
    for (size_t i = 0; i < picture->mprts.count; i++)
        survey_routes(picture, picture->mprts.items[i]);
    for (uint32_t i = 0; i < picture->subnet_count; i++)
        search_subnet(picture, &picture->subnets[i]);
}
