/* Makes and unmakes the components that a node hosts. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/io/unit.h"
#include "control/node/clocks_private.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/endpoint/router.h"
#include "dataplane/relay/switch.h"

/* Up to this much media in all, hugepages can waste little, and they save most page faults. */
#define DENSE_MEDIA_MAX (4 * ZF_GIB)

/*
 * A component's interfaces have consecutive IDs in the engine, so it can gain only as many as were
 * set aside after them. A node's switches share this many, and so do its endpoints.
 */
enum {
    SPARE_FOR_SWITCHES = 1 << 17,
    SPARE_FOR_ENDPOINTS = 1 << 13,
};

static bool is_hosted_on(const struct zf_component_spec *spec, uint32_t node)
{
    return spec->node == node && spec->kind != ZF_KIND_EXTERNAL;
}

static bool is_wanted(const struct zf_builder *builder, uint32_t index)
{
    return is_hosted_on(&builder->topology->components[index], builder->node) &&
           (!builder->predecessor || builder->predecessor[index] == ZF_NONE);
}

bool zf_builder_survey(struct zf_builder *builder, struct zf_error *error)
{
    const struct zf_topology *topology = builder->topology;
    uint64_t left = zf_engine_ifaces_left(builder->fabric->engine);
    uint64_t needed = topology->port_count;
    uint64_t media = 0;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];

        if (!is_hosted_on(spec, builder->node))
            continue;
        needed += is_wanted(builder, i) ? spec->interfaces : 0;
        media += spec->file ? 0 : spec->size;
        builder->switches += spec->kind == ZF_KIND_SWITCH;
        builder->endpoints += spec->kind != ZF_KIND_SWITCH;
    }
    if (needed > left && builder->predecessor)
        return zf_fail(error,
                       "this node has room for %llu more interfaces, not %llu; lower "
                       "`interfaces`, or restart it",
                       (unsigned long long)left, (unsigned long long)needed);
    if (needed > left)
        return zf_fail(error, "one node can have %d interfaces, not %llu; lower `interfaces`",
                       ZF_IFACES_MAX, (unsigned long long)needed);
    builder->dense_media = media <= DENSE_MEDIA_MAX;
    builder->spare = left - needed;
    return true;
}

static void reserve_ifaces(struct zf_builder *builder, const struct zf_component_spec *spec)
{
    bool relays = spec->kind == ZF_KIND_SWITCH;
    uint32_t most = relays ? ZF_TOPOLOGY_MAX_SWITCH_INTERFACES : ZF_ENDPOINT_IFACES_MAX;
    uint32_t share = relays ? SPARE_FOR_SWITCHES / builder->switches
                            : ZF_MAX(SPARE_FOR_ENDPOINTS / builder->endpoints, 1U);
    uint32_t spare = ZF_MIN(most - spec->interfaces, share);

    spare = ZF_MIN(spare, builder->spare / 2);
    builder->spare -= spare;
    zf_engine_reserve_ifaces(builder->fabric->engine, spec->interfaces + spare);
}

/* The first side to be made makes the router. `resident` lies among the others, by component. */
static void create_side(const struct zf_builder *builder, struct zf_resident *resident,
                        const struct zf_component_spec *spec, unsigned worker)
{
    struct zf_router *router = (resident - resident->index)[spec->other_side].hosted.router;

    if (!router)
        router = zf_router_create(builder->fabric->engine, worker, builder->epoch);
    resident->hosted.router = router;
    resident->far_side = zf_is_far_side(spec);
    resident->hosted.first_iface =
        zf_endpoint_first_iface(zf_router_open(router, resident->far_side, spec->interfaces));
}

static struct zf_space_side side_of(const struct zf_topology *topology,
                                    const struct zf_resident *resident)
{
    const struct zf_component_spec *spec = &topology->components[resident->index];

    if (!resident->hosted.router)
        return (struct zf_space_side){0};
    return (struct zf_space_side){resident->hosted.router, resident->far_side,
                                  spec->inner_interface,
                                  topology->components[spec->other_side].serial};
}

static bool create_stage(struct zf_builder *builder, struct zf_resident *resident,
                         const struct zf_component_spec *spec, struct zf_error *error)
{
    struct zf_engine *engine = builder->fabric->engine;

    reserve_ifaces(builder, spec);
    if (spec->kind == ZF_KIND_SWITCH) {
        resident->sw = zf_switch_create(engine, spec->interfaces);
        resident->hosted.first_iface = zf_switch_first_iface(resident->sw);
        return true;
    }

    unsigned worker = builder->fabric->endpoints_made++ % zf_engine_worker_count(engine);
    if (spec->kind == ZF_KIND_ROUTER) {
        create_side(builder, resident, spec, worker);
        return true;
    }
    if (spec->kind == ZF_KIND_BRIDGE || spec->kind == ZF_KIND_IO) {
        struct zf_bridge_config bridge = {spec->interfaces, worker, builder->epoch};

        resident->hosted.bridge = zf_bridge_create(engine, &bridge);
        resident->hosted.first_iface =
            zf_endpoint_first_iface(zf_bridge_endpoint(resident->hosted.bridge));
        return true;
    }

    char *file = spec->file ? zf_topology_path(builder->topology, spec->file) : NULL;
    struct zf_memory_config memory = {spec->interfaces, worker, spec->size, builder->dense_media,
                                      .file = file};
    resident->memory = zf_memory_create(engine, &memory, error);
    free(file);
    if (!resident->memory) {
        zf_engine_cancel_reservation(engine);
        zf_error_prefix(error, "memory %s", spec->name);
        return false;
    }
    resident->hosted.first_iface = zf_endpoint_first_iface(zf_memory_endpoint(resident->memory));
    return true;
}

static bool create_resident(struct zf_builder *builder, struct zf_resident *resident,
                            uint32_t index, struct zf_error *error)
{
    struct zf_fabric *fabric = builder->fabric;
    const struct zf_component_spec *spec = &builder->topology->components[index];

    *resident = (struct zf_resident){.fabric = fabric, .index = index};
    if (spec->kind == ZF_KIND_IO &&
        !(resident->hosted.io = zf_io_unit_create(builder->topology, index, NULL, error)))
        return false;
    if (!create_stage(builder, resident, spec, error))
        return false;
    resident->iface_count = spec->interfaces;
    resident->hosted.space = zf_space_create(&(struct zf_space_config){
        .engine = fabric->engine,
        .sw = resident->sw,
        .bridge = resident->hosted.bridge,
        .memory = resident->memory,
        .side = side_of(builder->topology, resident),
        .iface_count = spec->interfaces,
        .lprt_per_iface = spec->lprt == ZF_LPRT_PER_INTERFACE,
        .serial_number = spec->serial,
        .max_data = spec->size,
        .hooks = {.attributes_changed = zf_resident_attributes_changed,
                  .reset_peer = zf_resident_reset_peer,
                  .faces_tenant = zf_resident_faces_tenant,
                  .timer_armed = zf_resident_timer_armed,
                  .send_event = zf_resident_send_event,
                  .write_refused = zf_resident_write_refused,
                  .time_changed = zf_resident_time_changed,
                  .read_time = zf_resident_read_time},
        .context = resident,
    });
    return !resident->hosted.io ||
           zf_io_unit_start(resident->hosted.io, resident->hosted.bridge, error);
}

bool zf_builder_build(struct zf_builder *builder, struct zf_resident *residents,
                      struct zf_error *error)
{
    for (uint32_t i = 0; i < builder->topology->component_count; i++)
        if (is_wanted(builder, i) && !create_resident(builder, &residents[i], i, error))
            return false;
    return true;
}

void zf_resident_claim_ifaces(const struct zf_resident *resident)
{
    for (uint32_t number = 0; number < resident->iface_count; number++)
        resident->fabric->owners[resident->hosted.first_iface + number] = resident->index;
}

void zf_resident_destroy(struct zf_resident *resident)
{
    zf_resident_stop_clocks(resident);
    zf_io_unit_destroy(resident->hosted.io);
    zf_space_destroy(resident->hosted.space);
    free(resident->listed.slots);
    if (resident->sw)
        zf_switch_destroy(resident->sw);
    if (resident->hosted.bridge)
        zf_bridge_destroy(resident->hosted.bridge);
    if (resident->hosted.router)
        zf_router_close(resident->hosted.router, resident->far_side);
    if (resident->memory)
        zf_memory_destroy(resident->memory);
}

static void destroy_copy(void *resident)
{
    zf_resident_destroy(resident);
    free(resident);
}

void zf_resident_retire(const struct zf_resident *resident)
{
    struct zf_resident *copy = zf_copy(resident, sizeof(*resident));

    /* Its sessions have to end a grace period before its endpoint does. */
    zf_io_unit_destroy(copy->hosted.io);
    copy->hosted.io = NULL;
    if (resident->memory)
        zf_memory_stop(resident->memory);
    if (resident->hosted.bridge)
        zf_bridge_stop(resident->hosted.bridge);
    zf_engine_remove_ifaces(resident->fabric->engine, resident->hosted.first_iface, copy,
                            destroy_copy);
}
