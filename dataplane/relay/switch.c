#include "dataplane/relay/switch.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "dataplane/engine/variant.h"
#include "dataplane/relay/decision.h"
#include "dataplane/relay/loops.h"

struct zf_switch {
    struct zf_engine *engine;
    uint32_t first_iface;
    uint32_t iface_count;
};

const struct zf_stage *zf_switch_stage_at(size_t index)
{
#ifdef __x86_64__
    if (index == 1 && zf_cpu_suits_avx2())
        return &zf_switch_stage_avx2;
#endif
    return index == 0 ? &zf_switch_stage_portable : NULL;
}

struct zf_switch *zf_switch_create(struct zf_engine *engine, unsigned iface_count)
{
    size_t fastest = 0;

    while (zf_switch_stage_at(fastest + 1))
        fastest++;
    return zf_switch_create_on(engine, iface_count, zf_switch_stage_at(fastest));
}

struct zf_switch *zf_switch_create_on(struct zf_engine *engine, unsigned iface_count,
                                      const struct zf_stage *stage)
{
    struct zf_switch *sw = zf_alloc(1, sizeof(*sw));

    sw->engine = engine;
    sw->first_iface = zf_engine_add_ifaces(engine, stage, sw, iface_count, ZF_ANY_WORKER);
    zf_switch_grow(sw, iface_count);
    return sw;
}

void zf_switch_grow(struct zf_switch *sw, unsigned iface_count)
{
    static const struct zf_switch_iface in_reset = {.cid = ZF_CID_NONE, .peer_cid = ZF_CID_NONE};
    unsigned number = sw->iface_count;

    zf_engine_extend_ifaces(sw->engine, sw->first_iface, iface_count);
    sw->iface_count = iface_count;
    for (; number < iface_count; number++)
        zf_switch_set_iface(sw, number, &in_reset);
}

void zf_switch_destroy(struct zf_switch *sw)
{
    free(sw);
}

uint32_t zf_switch_first_iface(const struct zf_switch *sw)
{
    return sw->first_iface;
}

void zf_switch_set_iface(struct zf_switch *sw, unsigned number,
                         const struct zf_switch_iface *settings)
{
    zf_relay_publish(sw->engine, sw->first_iface, sw->iface_count, number, settings);
}

enum zf_drop zf_relay_screen(const struct zf_iface *ifaces, const struct zf_packet *packet)
{
    return zf_relay_guard(zf_iface_table(&ifaces[packet->iface]), packet->bytes, packet->size);
}

void zf_relay_publish(struct zf_engine *engine, uint32_t first_iface, unsigned iface_count,
                      unsigned number, const struct zf_switch_iface *settings)
{
    static struct zf_routes no_routes; /* not const, or the binary would carry its 32 KiB */
    const uint32_t special_ocls = ZF_CONTROL_OCLS | 1U << ZF_OCL_MULTICAST | 1U << ZF_OCL_ADV2;
    bool relays_data = settings->component_up && !settings->asleep && settings->up &&
                       settings->relay && !settings->control_only && !settings->border;
    struct zf_relay_table table = {
        .plain_ocls = relays_data ? ~special_ocls : 0,
        .first_iface = first_iface,
        .iface_count = iface_count,
        .settings = *settings,
    };

    if (settings->guard.checks_cid) {
        table.source_bits = ZF_SCID_BITS;
        table.source = (uint64_t)settings->guard.cid << __builtin_ctzll(ZF_SCID_BITS);
    }
    if (settings->up)
        table.egress_ocls = settings->control_only ? ZF_CONTROL_OCLS : UINT32_MAX;
    if (!settings->lprt)
        table.settings.lprt = &no_routes;
    zf_engine_publish_iface(engine, first_iface + number, &table, sizeof(table));
}
