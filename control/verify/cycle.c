/* Finds a cycle in a directed graph, without recursion: a path may pass every switch. */
#include "control/verify/picture.h"

enum mark {
    UNVISITED,
    ON_PATH,
    CLEARED,
};

static uint32_t search_from(const struct zf_graph *graph, uint32_t root, uint8_t *marks,
                            struct zf_hop *path)
{
    size_t depth = 0;

    marks[root] = ON_PATH;
    path[depth++] = (struct zf_hop){root};
    while (depth) {
        struct zf_hop *top = &path[depth - 1];
        uint32_t next = graph->follow(graph->context, top->node, &top->edge);

        top->edge++;
        if (next == ZF_NONE) {
            marks[top->node] = CLEARED;
            depth--;
        } else if (marks[next] == ON_PATH) {
            return next;
        } else if (marks[next] == UNVISITED) {
            marks[next] = ON_PATH;
            path[depth++] = (struct zf_hop){next};
        }
    }
    return ZF_NONE;
}

/* Searches by breadth until it is back at `start`. `before` gets the hop that led to each node. */
static void search_around(const struct zf_graph *graph, uint32_t start, struct zf_hop *before)
{
    uint32_t *queue = zf_alloc(graph->node_count + 1, sizeof(*queue));
    size_t count = 0;

    memset(before, 0xff, graph->node_count * sizeof(*before));
    queue[count++] = start;
    for (size_t at = 0; before[start].node == ZF_NONE; at++) {
        uint32_t next;

        for (uint32_t edge = 0; (next = graph->follow(graph->context, queue[at], &edge)) != ZF_NONE;
             edge++) {
            if (before[next].node == ZF_NONE) {
                before[next] = (struct zf_hop){queue[at], edge};
                queue[count++] = next;
            }
        }
    }
    free(queue);
}

static struct zf_hop *shortest_through(const struct zf_graph *graph, uint32_t start,
                                       struct zf_hop *before, uint32_t *length)
{
    search_around(graph, start, before);
    *length = 1;
    for (uint32_t node = before[start].node; node != start; node = before[node].node)
        ++*length;

    struct zf_hop *cycle = zf_alloc(*length, sizeof(*cycle));
    for (uint32_t i = *length, node = start; i-- > 0; node = before[node].node)
        cycle[i] = before[node];
    return cycle;
}

struct zf_hop *zf_cycle_find(const struct zf_graph *graph, uint32_t first, uint32_t stride,
                             uint32_t *length)
{
    uint8_t *marks = zf_alloc(graph->node_count, sizeof(*marks));
    struct zf_hop *hops = zf_alloc(graph->node_count, sizeof(*hops));
    uint32_t found = ZF_NONE;

    for (uint32_t root = first; root < graph->node_count && found == ZF_NONE; root += stride)
        if (marks[root] == UNVISITED)
            found = search_from(graph, root, marks, hops);

    struct zf_hop *cycle = found == ZF_NONE ? NULL : shortest_through(graph, found, hops, length);
    free(marks);
    free(hops);
    return cycle;
}
