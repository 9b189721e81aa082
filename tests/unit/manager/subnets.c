#include "tests/unit/manager/subnets.h"

#include <stdlib.h>

#include "base/random.h"
#include "dataplane/relay/decision.h"

enum {
    SUBNETS_MAX = 5,
    SWITCHES_MAX = 4, /* in each */
    ENDPOINTS = 2,    /* in each: a bridge and a memory */
    PLACES = SWITCHES_MAX + ENDPOINTS,
};

static const unsigned sids[SUBNETS_MAX] = {1, 0, 300, 2, 65535};

/* Component N is in subnet N / PLACES. */
static struct {
    char *text;
    size_t size;
    FILE *out;
    uint64_t seed;
    unsigned switches[SUBNETS_MAX];
    unsigned interfaces[SUBNETS_MAX * PLACES];
} shape;

static unsigned below(unsigned limit)
{
    return zf_random_below(&shape.seed, limit);
}

static unsigned bridge_of(unsigned subnet)
{
    return subnet * PLACES + SWITCHES_MAX;
}

static unsigned any_switch(unsigned subnet)
{
    return subnet * PLACES + below(shape.switches[subnet]);
}

static unsigned any_relay(unsigned subnet)
{
    return below(6) ? any_switch(subnet) : bridge_of(subnet) + below(ENDPOINTS);
}

static void join(unsigned a, unsigned b)
{
    fprintf(shape.out, "  - [c%u.%u, c%u.", a, shape.interfaces[a]++, b);
    fprintf(shape.out, "%u]\n", shape.interfaces[b]++);
}

static void draw_components(unsigned subnet, bool manages)
{
    shape.switches[subnet] = 1 + below(SWITCHES_MAX);
    for (unsigned i = 0; i < shape.switches[subnet]; i++)
        fprintf(shape.out, "  c%u: {kind: switch, subnet: %u, lprt: %s}\n", subnet * PLACES + i,
                sids[subnet], below(3) ? "shared" : "per-interface");
    fprintf(shape.out, "  c%u: {kind: bridge, subnet: %u%s}\n", bridge_of(subnet), sids[subnet],
            manages ? ", manager: primary" : "");
    fprintf(shape.out, "  c%u: {kind: memory, subnet: %u, size: 1MiB}\n", bridge_of(subnet) + 1,
            sids[subnet]);
}

static void draw_inner_links(unsigned subnet)
{
    for (unsigned i = 1; i < shape.switches[subnet]; i++)
        join(subnet * PLACES + i, subnet * PLACES + below(i));
    for (unsigned i = 0; i < ENDPOINTS; i++)
        join(bridge_of(subnet) + i, any_switch(subnet));
    for (unsigned extra = below(3); extra > 0; extra--) {
        unsigned from = any_relay(subnet);

        join(from, any_switch(subnet));
    }
}

const char *rig_subnets_topology(uint64_t seed, const char *routing)
{
    free(shape.text);
    memset(&shape, 0, sizeof(shape));
    shape.seed = seed;
    shape.out = open_memstream(&shape.text, &shape.size);

    unsigned count = 2 + below(SUBNETS_MAX - 1);
    unsigned managing = below(count);
    fprintf(shape.out, "routing: %s\ncomponents:\n", routing);
    for (unsigned i = 0; i < count; i++)
        draw_components(i, i == managing);
    fputs("links:\n", shape.out);
    for (unsigned i = 0; i < count; i++)
        draw_inner_links(i);
    for (unsigned i = 1, links = count + 1 + below(2 * count); i < links; i++) {
        unsigned subnet = i < count ? i : 1 + below(count - 1);
        unsigned from = any_relay(subnet);

        join(from, any_relay(below(subnet)));
    }
    fputs("regions:\n", shape.out);
    for (unsigned i = 0; i < count; i++)
        fprintf(shape.out, "  r%u: {memory: c%u, size: 4KiB, read-write: [c%u, c%u]}\n", i,
                bridge_of(i) + 1, bridge_of(i), bridge_of((i + 1 + below(count - 1)) % count));
    fclose(shape.out);
    return shape.text;
}

static bool is_found(uint32_t component)
{
    return zf_manager_component(rig.manager, component).found;
}

static bool has_part_of(unsigned sid)
{
    for (uint32_t i = 0; i < rig.topology->component_count; i++)
        if (rig.topology->components[i].subnet == sid && is_found(i))
            return true;
    return false;
}

static void check_not_left_out(uint32_t near, uint32_t far)
{
    const struct zf_component_spec *specs = rig.topology->components;

    ck_assert_msg(!is_found(near) || is_found(far) ||
                      (specs[near].subnet != specs[far].subnet && has_part_of(specs[far].subnet)),
                  "%s was left out, beside %s", specs[far].name, specs[near].name);
}

static void check_data(const struct zf_region_spec *region)
{
    for (uint32_t i = 0; is_found(region->memory) && i < region->grant_count; i++) {
        uint32_t bridge = region->grants[i].component;
        uint64_t sent = zf_random_below(&rig.random, UINT32_MAX), back = 0;

        if (!is_found(bridge) || !region->grants[i].writable)
            continue;
        ck_assert_int_eq(rig_transfer(bridge, ZF_HOST_WRITE, region->name, 0, &sent, 8).status,
                         ZF_HOST_OK);
        ck_assert_int_eq(rig_transfer(bridge, ZF_HOST_READ, region->name, 0, &back, 8).status,
                         ZF_HOST_OK);
        ck_assert_uint_eq(back, sent);
    }
}

bool rig_check_subnets(void)
{
    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        struct zf_component_status status = zf_manager_component(rig.manager, i);

        ck_assert_msg(
            status.found ? status.step == ZF_STEP_READY && !status.error : status.error != NULL,
            "%s is at %s: %s", status.name, zf_manager_step_name(status.step), status.error);
        if (status.found)
            ck_assert_uint_eq(zf_space_gcid(rig_space(i)),
                              zf_gcid(rig.topology->components[i].subnet, status.cid));
    }
    for (uint32_t i = 0; i < rig.topology->link_count; i++) {
        const struct zf_link_end *ends = rig.topology->links[i].ends;

        for (unsigned end = 0; zf_fabric_link_up(rig.fabric, i) && end < 2; end++)
            check_not_left_out(ends[end].component, ends[!end].component);
    }

    bool has_cycle = rig_check_verified();
    for (uint32_t i = 0; i < rig.topology->region_count; i++)
        check_data(&rig.topology->regions[i]);
    return has_cycle;
}

enum mark {
    UNSEEN,
    ON_THE_WAY,
    DONE,
};

/* `marks` has one for each end of each link. */
static void follow_mprt(uint32_t link, unsigned end, unsigned sid, uint8_t *marks)
{
    struct zf_link_end at = rig.topology->links[link].ends[end];
    const struct zf_component_spec *spec = &rig.topology->components[at.component];
    const struct zf_hosted *hosted = zf_fabric_hosted(rig.fabric, at.component);
    const struct zf_relay_table *table = zf_iface_table(
        &zf_engine_worker(rig.engine, 0)->ifaces[hosted->first_iface + at.interface]);

    if (marks[2 * link + end] == DONE || spec->subnet == sid ||
        !zf_fabric_link_up(rig.fabric, link) || !table || !table->settings.up ||
        !table->settings.mprt)
        return;
    if (marks[2 * link + end] == ON_THE_WAY)
        ck_abort_msg("packets for subnet %u can loop through %s", sid, spec->name);
    marks[2 * link + end] = ON_THE_WAY;
    for (uint64_t row = table->settings.mprt->rows[sid]; row; row >>= ZF_ROUTE_BITS) {
        unsigned egress = zf_route_egress(row);
        uint32_t next = zf_topology_link_at(rig.topology, at.component, egress);
        const struct zf_link_end *first = &rig.topology->links[next].ends[0];

        if (zf_space_iface_state(hosted->space, egress) == ZF_ISTATE_UP)
            follow_mprt(next, first->component == at.component && first->interface == egress, sid,
                        marks);
    }
    marks[2 * link + end] = DONE;
}

void rig_check_mprts_loop_free(void)
{
    uint32_t ends = 2 * rig.topology->link_count;
    uint8_t *marks = malloc(ends);

    for (size_t i = 0; i < ZF_COUNT(sids); i++) {
        memset(marks, UNSEEN, ends);
        for (uint32_t end = 0; end < ends; end++)
            follow_mprt(end / 2, end % 2, sids[i], marks);
    }
    free(marks);
}
