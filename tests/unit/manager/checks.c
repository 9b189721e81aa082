#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/node/managers.h"
#include "control/topology/link_ends.h"
#include "tests/unit/manager/rig.h"

static bool carries_transit(uint32_t component)
{
    return zf_manager_component(rig.manager, component).transit;
}

/* The component at the other end of a link that is up, or ZF_NONE. */
static uint32_t neighbour(uint32_t component, uint32_t number)
{
    uint32_t link = zf_topology_link_at(rig.topology, component, number);

    if (link == ZF_NONE || !zf_fabric_link_up(rig.fabric, link))
        return ZF_NONE;
    return zf_link_neighbour(&rig.topology->links[link], component)->component;
}

/*
 * Links from each component to `origin`, or ZF_NONE. With no `among`, by any way at all; with it,
 * only by those that the manager has chosen to relay.
 */
static uint32_t *distances_to(uint32_t origin, const uint32_t *among)
{
    uint32_t total = rig.topology->component_count;
    uint32_t *distance = memset(zf_alloc(total, sizeof(uint32_t)), 0xff, total * sizeof(uint32_t));
    uint32_t *queue = zf_alloc(total, sizeof(uint32_t));
    uint32_t count = 0;

    distance[queue[count++] = origin] = 0;
    for (uint32_t next = 0; next < count; next++) {
        uint32_t at = queue[next];

        for (uint32_t i = 0; (!next || !among || carries_transit(at)) &&
                             i < rig.topology->components[at].interfaces;
             i++) {
            uint32_t to = neighbour(at, i);

            if (to != ZF_NONE && distance[to] == ZF_NONE && (!among || among[to] != ZF_NONE))
                distance[queue[count++] = to] = distance[at] + 1;
        }
    }
    free(queue);
    return distance;
}

static void check_links(const uint32_t *depth)
{
    bool *known = zf_alloc(rig.topology->link_count, sizeof(bool));
    size_t count;
    struct zf_found_link *links = zf_manager_links(rig.manager, &count);

    for (size_t i = 0; i < count; i++) {
        uint32_t link = zf_topology_link_at(rig.topology, links[i].ends[0].component,
                                            links[i].ends[0].interface);

        ck_assert(link != ZF_NONE && !known[link]);
        ck_assert_uint_eq(link, zf_topology_link_at(rig.topology, links[i].ends[1].component,
                                                    links[i].ends[1].interface));
        known[link] = true;
    }
    for (uint32_t i = 0; i < rig.topology->link_count; i++) {
        const struct zf_link_end *ends = rig.topology->links[i].ends;
        bool expected = zf_fabric_link_up(rig.fabric, i) && depth[ends[0].component] != ZF_NONE &&
                        depth[ends[1].component] != ZF_NONE;

        ck_assert_msg(known[i] == expected, "the link from %s to %s is %s",
                      zf_topology_end_text(rig.topology, &ends[0]).text,
                      zf_topology_end_text(rig.topology, &ends[1]).text,
                      expected ? "not known" : "thought to be up");
    }
    free(links);
    free(known);
}

void rig_check_all_ready(void)
{
    uint32_t *depth = distances_to(zf_fabric_active_bridge(rig.fabric), NULL);

    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        struct zf_component_status status = zf_manager_component(rig.manager, i);

        if (depth[i] == ZF_NONE) {
            ck_assert_msg(!status.found && status.error, "%s is cut off", status.name);
            continue;
        }
        ck_assert_msg(status.step == ZF_STEP_READY && !status.error, "%s is at %s: %s", status.name,
                      zf_manager_step_name(status.step), status.error);
        if (rig_space(i)) {
            ck_assert_int_eq(zf_space_state(rig_space(i)), ZF_CSTATE_UP);
            ck_assert_uint_eq(zf_space_cid(rig_space(i)), status.cid);
        }
    }
    check_links(depth);
    free(depth);
}

static bool leads_closer(uint32_t from, uint32_t number, const uint32_t *distance)
{
    uint32_t next = neighbour(from, number);

    return next != ZF_NONE && distance[next] != ZF_NONE && distance[next] + 1 == distance[from] &&
           (carries_transit(next) || distance[next] == 0);
}

static void check_row(uint32_t relay, uint64_t row, const uint32_t *distance)
{
    unsigned hops = ZF_MIN(distance[relay] - 1, 63U);
    unsigned equal = 0;
    unsigned valid = 0;
    bool right = true;

    for (uint32_t i = 0; i < rig.topology->components[relay].interfaces; i++)
        equal += leads_closer(relay, i, distance);
    for (uint64_t entry = row; entry < row + ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES;
         entry += ZF_ROUTE_ENTRY_BYTES) {
        if (!rig_get(relay, entry, ZF_ROUTE_ENTRY_V))
            continue;
        valid++;
        right &= leads_closer(relay, rig_get(relay, entry, ZF_ROUTE_ENTRY_EI), distance) &&
                 rig_get(relay, entry, ZF_ROUTE_ENTRY_HC) == hops &&
                 rig_get(relay, row, ZF_ROUTE_ENTRY_MHC) == hops;
    }
    if (!right || valid != ZF_MIN(equal, (unsigned)ZF_ROUTES_MAX))
        ck_abort_msg("the row at 0x%llx of %s has %u routes of %u, %s", (unsigned long long)row,
                     rig.topology->components[relay].name, valid, equal,
                     right ? "all shortest" : "not all right");
}

static void check_lprts(uint32_t relay, unsigned cid, const uint32_t *distance)
{
    for (uint32_t i = 0; i < rig.topology->components[relay].interfaces; i++) {
        if (neighbour(relay, i) == ZF_NONE)
            continue;
        check_row(relay, rig_lprt_row(relay, i, cid), distance);
        if (rig.topology->components[relay].lprt == ZF_LPRT_SHARED)
            return;
    }
}

void rig_check_routes(void)
{
    uint32_t total = rig.topology->component_count;
    uint32_t *depth = distances_to(zf_fabric_active_bridge(rig.fabric), NULL);

    for (uint32_t to = 0; to < total; to++) {
        struct zf_component_status status = zf_manager_component(rig.manager, to);
        uint32_t *distance = distances_to(to, depth);

        if (depth[to] == ZF_NONE)
            memset(distance, 0xff, total * sizeof(*distance));
        for (uint32_t relay = 0; status.has_cid && relay < total; relay++)
            if (carries_transit(relay) && depth[relay] != ZF_NONE)
                check_lprts(relay, status.cid, distance);
        free(distance);
    }
    free(depth);
}

static void check_region(const struct zf_region_spec *region, const uint32_t *depth)
{
    uint32_t *distance = distances_to(region->memory, depth);
    uint8_t expected[300];
    uint8_t bytes[sizeof(expected)];
    uint64_t offset = region->size - sizeof(bytes);
    bool written = false;

    for (uint32_t i = 0; i < region->grant_count; i++) {
        uint32_t bridge = region->grants[i].component;

        if (distance[bridge] == ZF_NONE || !rig_space(bridge))
            continue;
        if (written) {
            memset(bytes, 0, sizeof(bytes));
            ck_assert_int_eq(
                rig_transfer(bridge, ZF_HOST_READ, region->name, offset, bytes, sizeof(bytes))
                    .status,
                ZF_HOST_OK);
            ck_assert_mem_eq(bytes, expected, sizeof(bytes));
        }
        if (region->grants[i].writable) {
            zf_random_fill(&rig.random, expected, sizeof(expected));
            ck_assert_int_eq(rig_transfer(bridge, ZF_HOST_WRITE, region->name, offset, expected,
                                          sizeof(expected))
                                 .status,
                             ZF_HOST_OK);
            written = true;
        }
    }
    free(distance);
}

void rig_check_traffic(void)
{
    uint32_t *depth = distances_to(zf_fabric_active_bridge(rig.fabric), NULL);

    for (uint32_t i = 0; i < rig.topology->region_count; i++)
        if (depth[rig.topology->regions[i].memory] != ZF_NONE && !rig.topology->regions[i].leased)
            check_region(&rig.topology->regions[i], depth);
    free(depth);
}
