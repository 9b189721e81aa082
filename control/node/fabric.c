/* Builds a node's components from the topology. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/sparse.h"
#include "control/node/board.h"
#include "control/node/clocks_private.h"
#include "control/node/lodgings.h"

#define OWNERS_SIZE (ZF_IFACES_MAX * sizeof(uint32_t))

static bool build(struct zf_fabric *fabric, uint64_t epoch, uint64_t now, struct zf_error *error)
{
    const struct zf_topology *topology = fabric->topology;
    struct zf_builder builder = {fabric, topology, fabric->node, epoch};

    fabric->credentials = zf_credentials_load(topology, fabric->node, error);
    if (!fabric->credentials || !zf_builder_survey(&builder, error) ||
        !zf_builder_build(&builder, fabric->residents, error))
        return false;
    zf_credentials_install(fabric->credentials, fabric, NULL);
    zf_fabric_declare(fabric);
    for (uint32_t i = 0; i < topology->component_count; i++)
        zf_resident_claim_ifaces(&fabric->residents[i]);
    for (uint32_t i = 0; i < topology->link_count; i++) {
        struct zf_link_settings settings = {.impairments = topology->links[i].impairments};

        if (zf_fabric_near_end(fabric, i))
            zf_fabric_change_link(fabric, i, &settings, now);
    }
    zf_boards_set_up(fabric, now);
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
        .retain = config->retain,
        .now = now,
        .residents = zf_alloc(topology->component_count, sizeof(struct zf_resident)),
        .owners = zf_sparse_alloc(OWNERS_SIZE),
        .timed = zf_alloc(topology->component_count, sizeof(uint32_t)),
        .links_up = zf_alloc(topology->link_count, sizeof(bool)),
        .link_settings = zf_alloc(topology->link_count, sizeof(struct zf_link_settings)),
    };
    zf_clocks_start(fabric, config);
    if (!zf_clocks_check(topology, config->node, error) ||
        !build(fabric, config->epoch, now, error)) {
        zf_fabric_destroy(fabric);
        return NULL;
    }
    return fabric;
}

void zf_fabric_destroy(struct zf_fabric *fabric)
{
    zf_fabric_stop_manager_on(fabric, fabric->topology->secondary);
    zf_fabric_stop_manager_on(fabric, fabric->topology->primary);
    zf_lodgings_stop(fabric);
    zf_fabric_forget_deferred(fabric);
    for (uint32_t i = 0; i < fabric->topology->component_count; i++)
        zf_resident_destroy(&fabric->residents[i]);
    zf_clocks_stop(fabric);
    zf_credentials_free(fabric->credentials);
    free(fabric->residents);
    zf_sparse_free(fabric->owners, OWNERS_SIZE);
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
    uint32_t component = iface < ZF_IFACES_MAX ? fabric->owners[iface] : ZF_NONE;

    if (component >= fabric->topology->component_count)
        return false;

    const struct zf_hosted *hosted = zf_fabric_hosted(fabric, component);
    if (!hosted || iface - hosted->first_iface >= fabric->residents[component].iface_count)
        return false;
    *end = (struct zf_link_end){component, iface - hosted->first_iface, ZF_NONE};
    return true;
}
