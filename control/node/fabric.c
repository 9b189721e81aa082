/* Builds a node's components from the topology. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/node/fabric_private.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/relay/switch.h"

/* Up to this much media in all, hugepages can waste little, and they save most page faults. */
#define DENSE_MEDIA_MAX (4 * ZF_GIB)

struct builder {
    struct zf_fabric *fabric;
    uint64_t epoch;
    bool dense_media;
    unsigned endpoints; /* made so far; they take the workers in turn */
};

static bool is_hosted(const struct zf_fabric *fabric, const struct zf_component_spec *spec)
{
    return spec->node == fabric->node && spec->kind != ZF_KIND_EXTERNAL;
}

static bool survey(struct builder *builder, struct zf_error *error)
{
    const struct zf_topology *topology = builder->fabric->topology;
    uint64_t ifaces = zf_engine_iface_count(builder->fabric->engine);
    uint64_t media = 0;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (is_hosted(builder->fabric, &topology->components[i])) {
            ifaces += topology->components[i].interfaces;
            media += topology->components[i].size;
        }
    }
    if (ifaces + topology->port_count > ZF_IFACES_MAX)
        return zf_fail(error, "one node can have %d interfaces, not %llu; lower `interfaces`",
                       ZF_IFACES_MAX, (unsigned long long)ifaces + topology->port_count);
    builder->dense_media = media <= DENSE_MEDIA_MAX;
    builder->fabric->owner_count = ifaces;
    builder->fabric->owners = zf_alloc(ifaces, sizeof(uint32_t));
    return true;
}

static bool create_stage(struct builder *builder, struct zf_resident *resident,
                         const struct zf_component_spec *spec, struct zf_error *error)
{
    struct zf_engine *engine = builder->fabric->engine;

    resident->hosted.first_iface = zf_engine_iface_count(engine);
    if (spec->kind == ZF_KIND_SWITCH) {
        resident->sw = zf_switch_create(engine, spec->interfaces);
        return true;
    }

    unsigned worker = builder->endpoints++ % zf_engine_worker_count(engine);
    if (spec->kind == ZF_KIND_BRIDGE) {
        struct zf_bridge_config bridge = {spec->interfaces, worker, builder->epoch};

        resident->hosted.bridge = zf_bridge_create(engine, &bridge);
        return true;
    }

    struct zf_memory_config memory = {spec->interfaces, worker, spec->size, builder->dense_media};
    resident->memory = zf_memory_create(engine, &memory, error);
    if (!resident->memory)
        zf_error_prefix(error, "memory %s", spec->name);
    return resident->memory;
}

static bool create_resident(struct builder *builder, uint32_t index, struct zf_error *error)
{
    struct zf_fabric *fabric = builder->fabric;
    const struct zf_component_spec *spec = &fabric->topology->components[index];
    struct zf_resident *resident = &fabric->residents[index];

    *resident = (struct zf_resident){.fabric = fabric, .index = index};
    if (!create_stage(builder, resident, spec, error))
        return false;
    for (uint32_t number = 0; number < spec->interfaces; number++)
        fabric->owners[resident->hosted.first_iface + number] = index;
    resident->hosted.space = zf_space_create(&(struct zf_space_config){
        .engine = fabric->engine,
        .sw = resident->sw,
        .bridge = resident->hosted.bridge,
        .memory = resident->memory,
        .iface_count = spec->interfaces,
        .lprt_per_iface = spec->lprt == ZF_LPRT_PER_INTERFACE,
        .serial_number = spec->serial,
        .max_data = spec->size,
        .hooks = {.attributes_changed = zf_resident_attributes_changed,
                  .reset_peer = zf_resident_reset_peer,
                  .timer_armed = zf_resident_timer_armed,
                  .send_event = zf_resident_send_event,
                  .write_refused = zf_resident_write_refused},
        .context = resident,
    });
    return true;
}

static bool build(struct builder *builder, uint64_t now, struct zf_error *error)
{
    struct zf_fabric *fabric = builder->fabric;
    const struct zf_topology *topology = fabric->topology;

    if (!survey(builder, error))
        return false;
    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (is_hosted(fabric, &topology->components[i]) && !create_resident(builder, i, error))
            return false;
    }
    for (uint32_t i = 0; i < topology->link_count; i++) {
        struct zf_link_settings settings = {.impairments = topology->links[i].impairments};

        if (zf_fabric_near_end(fabric, i))
            zf_fabric_change_link(fabric, i, &settings, now);
    }
    return true;
}

struct zf_fabric *zf_fabric_create(const struct zf_fabric_config *config, uint64_t now,
                                   struct zf_error *error)
{
    const struct zf_topology *topology = config->topology;
    struct zf_fabric *fabric = zf_alloc(1, sizeof(*fabric));

    *fabric = (struct zf_fabric){
        .topology = topology,
        .engine = config->engine,
        .node = config->node,
        .now = now,
        .residents = zf_alloc(topology->component_count, sizeof(struct zf_resident)),
        .timed = zf_alloc(topology->component_count, sizeof(uint32_t)),
        .links_up = zf_alloc(topology->link_count, sizeof(bool)),
        .link_settings = zf_alloc(topology->link_count, sizeof(struct zf_link_settings)),
    };
    if (!build(&(struct builder){fabric, config->epoch}, now, error)) {
        zf_fabric_destroy(fabric);
        return NULL;
    }
    return fabric;
}

static void destroy_resident(struct zf_resident *resident)
{
    zf_space_destroy(resident->hosted.space);
    if (resident->sw)
        zf_switch_destroy(resident->sw);
    if (resident->hosted.bridge)
        zf_bridge_destroy(resident->hosted.bridge);
    if (resident->memory)
        zf_memory_destroy(resident->memory);
}

void zf_fabric_destroy(struct zf_fabric *fabric)
{
    zf_fabric_stop_manager_on(fabric, fabric->topology->secondary);
    zf_fabric_stop_manager_on(fabric, fabric->topology->primary);
    zf_fabric_forget_deferred(fabric);
    for (uint32_t i = 0; i < fabric->topology->component_count; i++)
        destroy_resident(&fabric->residents[i]);
    free(fabric->residents);
    free(fabric->owners);
    free(fabric->timed);
    free(fabric->links_up);
    free(fabric->link_settings);
    free(fabric);
}

const struct zf_hosted *zf_fabric_hosted(const struct zf_fabric *fabric, uint32_t component)
{
    const struct zf_hosted *hosted = &fabric->residents[component].hosted;

    return hosted->space ? hosted : NULL;
}

bool zf_fabric_locate(const struct zf_fabric *fabric, uint32_t iface, struct zf_link_end *end)
{
    if (iface >= fabric->owner_count)
        return false;

    uint32_t component = fabric->owners[iface];
    const struct zf_hosted *hosted = zf_fabric_hosted(fabric, component);
    if (!hosted || iface < hosted->first_iface)
        return false;
    *end = (struct zf_link_end){component, iface - hosted->first_iface, ZF_NONE};
    return true;
}
