#include "control/manager/path_pairs.h"

#include <stdlib.h>

#include "control/manager/graph.h"
#include "control/manager/tables.h"

enum {
    WAYS_MAX = 8 /* of one endpoint; zfab's own have no more than four */
};

/* Where the packets that leave by one interface can go. Bit N of a mark stands for way N. */
struct way {
    uint16_t iface;
    uint16_t mark;
    uint32_t links;
};

struct search {
    const struct zf_member_list *members;
    size_t *first_port;     /* by member, and one more */
    uint16_t *port_marks;   /* a link is marked at both ends */
    uint16_t *switch_marks; /* by member */
    uint32_t *distances;
    const struct zf_member **queue;
    size_t queued;
    struct way ways[2][WAYS_MAX]; /* from the near end, and from the far */
    unsigned way_counts[2];
};

struct candidate {
    struct zf_found_path path;
    uint16_t marks;
};

static void open_search(struct search *search, const struct zf_member_list *members)
{
    *search = (struct search){
        .members = members,
        .first_port = zf_alloc(members->count + 1, sizeof(size_t)),
        .switch_marks = zf_alloc(members->count, sizeof(uint16_t)),
        .distances = zf_alloc(members->count, sizeof(uint32_t)),
        .queue = zf_alloc(members->count, sizeof(struct zf_member *)),
    };
    for (size_t i = 0; i < members->count; i++)
        search->first_port[i + 1] = search->first_port[i] + members->items[i]->port_count;
    search->port_marks = zf_alloc(search->first_port[members->count], sizeof(uint16_t));
}

static void close_search(struct search *search)
{
    free(search->first_port);
    free(search->port_marks);
    free(search->switch_marks);
    free(search->distances);
    free(search->queue);
}

static uint16_t *marks_at(const struct search *search, const struct zf_member *member,
                          unsigned iface)
{
    return &search->port_marks[search->first_port[member->index] + iface];
}

static void cross(struct search *search, struct way *way, const struct zf_member *from,
                  unsigned egress, const struct zf_member *destination)
{
    if (egress >= from->port_count || !zf_link_usable(from->ports[egress]))
        return;

    const struct zf_member_port *arrival = from->ports[egress]->peer;
    const struct zf_member *next = arrival->owner;
    uint32_t distance = search->distances[from->index] + 1;

    *marks_at(search, from, egress) |= way->mark;
    *marks_at(search, next, arrival->number) |= way->mark;
    if (next == destination) {
        way->links = ZF_MIN(way->links, distance);
    } else if (zf_member_relays(next) && !(search->switch_marks[next->index] & way->mark)) {
        search->switch_marks[next->index] |= way->mark;
        search->distances[next->index] = distance;
        search->queue[search->queued++] = next;
    }
}

static void follow(struct search *search, struct way *way, const struct zf_member *source,
                   const struct zf_member *destination)
{
    search->queued = 0;
    search->distances[source->index] = 0;
    cross(search, way, source, way->iface, destination);
    for (size_t next = 0; next < search->queued; next++) {
        struct zf_held_row row;

        zf_lprt_held(search->queue[next], zf_member_gcid(destination), &row);
        for (unsigned i = 0; i < row.count; i++)
            cross(search, way, search->queue[next], row.egress[i], destination);
    }
}

static void follow_all(struct search *search, unsigned end, const struct zf_member *source,
                       const struct zf_member *destination)
{
    struct zf_held_row row;

    zf_ssdt_held(source, zf_member_gcid(destination), &row);
    for (unsigned i = 0; i < row.count && search->way_counts[end] < WAYS_MAX; i++) {
        struct way way = {row.egress[i], 1U << (end * WAYS_MAX + search->way_counts[end]),
                          ZF_UNREACHED};

        if (way.iface >= source->port_count)
            continue;
        follow(search, &way, source, destination);
        search->ways[end][search->way_counts[end]++] = way;
    }
}

/* A longer way that one end falls back on is a path too, though answers may come by a shorter. */
static size_t list_candidates(const struct search *search, const struct zf_member *near,
                              const struct zf_member *far, struct candidate *candidates)
{
    size_t count = 0;

    for (unsigned i = 0; i < search->way_counts[0]; i++) {
        for (unsigned j = 0; j < search->way_counts[1]; j++) {
            const struct way *out = &search->ways[0][i], *back = &search->ways[1][j];

            if (out->links != ZF_UNREACHED && back->links != ZF_UNREACHED &&
                ((*marks_at(search, far, back->iface) & out->mark) ||
                 (*marks_at(search, near, out->iface) & back->mark)))
                candidates[count++] =
                    (struct candidate){{out->iface, back->iface, ZF_MAX(out->links, back->links)},
                                       out->mark | back->mark};
        }
    }
    return count;
}

static uint32_t count_shared(const uint16_t *marks, size_t count, const struct candidate *one,
                             const struct candidate *other)
{
    uint32_t shared = 0;

    for (size_t i = 0; i < count; i++)
        shared += (marks[i] & one->marks) && (marks[i] & other->marks);
    return shared;
}

/* Lower is better. Interfaces break ties, so that the answer does not depend on a row's order. */
static uint64_t cost_of(const struct zf_found_path *path, uint32_t first_concern)
{
    return (uint64_t)first_concern << 40 | (uint64_t)path->links << 24 |
           (uint64_t)path->far_iface << 12 | path->near_iface;
}

static void choose_alternate(const struct search *search, const struct candidate *candidates,
                             size_t count, const struct candidate *primary,
                             struct zf_path_pair *pair)
{
    size_t members = search->members->count;
    uint64_t least = UINT64_MAX;

    for (const struct candidate *other = candidates; other < candidates + count; other++) {
        if (other == primary)
            continue;

        uint32_t links =
            count_shared(search->port_marks, search->first_port[members], primary, other) / 2;
        uint32_t switches = count_shared(search->switch_marks, members, primary, other);
        uint32_t ends = (other->path.near_iface == primary->path.near_iface) +
                        (other->path.far_iface == primary->path.far_iface);
        uint64_t cost = cost_of(&other->path, links + switches + ends);

        if (cost < least)
            *pair = (struct zf_path_pair){2, {primary->path, other->path}, links, switches};
        least = ZF_MIN(least, cost);
    }
}

struct zf_path_pair zf_path_pair_find(const struct zf_member *near, const struct zf_member *far,
                                      unsigned far_iface)
{
    struct candidate candidates[WAYS_MAX * WAYS_MAX];
    const struct candidate *primary = NULL;
    struct zf_path_pair pair = {0};
    uint64_t least = UINT64_MAX;
    struct search search;

    open_search(&search, &near->manager->members);
    follow_all(&search, 0, near, far);
    follow_all(&search, 1, far, near);

    size_t count = list_candidates(&search, near, far, candidates);
    for (size_t i = 0; i < count; i++) {
        uint64_t cost = cost_of(&candidates[i].path, candidates[i].path.far_iface != far_iface);

        primary = cost < least ? &candidates[i] : primary;
        least = ZF_MIN(least, cost);
    }
    if (primary) {
        pair = (struct zf_path_pair){1, {primary->path}};
        choose_alternate(&search, candidates, count, primary, &pair);
    }
    close_search(&search);
    return pair;
}
