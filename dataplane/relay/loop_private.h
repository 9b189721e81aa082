/*
 * What the switch's two loops share.
 *
 * They go by runs of packets that take the same shortcut. Within a run all that a packet is
 * compared with stays in registers, and no packet waits for a lookup.
 */
#pragma once

#include "dataplane/engine/variant.h"
#include "dataplane/relay/loops.h"
#include "dataplane/relay/shortcut.h"

/* The interface at which packets arrive. */
struct zf_ingress {
    struct zf_worker *worker;
    struct zf_shortcuts *shortcuts;
    const struct zf_relay_table *table;
    uint32_t iface;
};

ZF_ALWAYS_INLINE struct zf_ingress zf_ingress_of(struct zf_worker *worker, uint32_t iface)
{
    return (struct zf_ingress){worker, zf_stage_memory(worker, iface),
                               zf_iface_table(&worker->ifaces[iface]), iface};
}

ZF_ALWAYS_INLINE struct zf_shortcut *zf_ingress_find(const struct zf_ingress *ingress,
                                                     const uint8_t *packet)
{
    return zf_shortcut_find(ingress->worker, ingress->shortcuts, ingress->table, ingress->iface,
                            packet);
}

unsigned ZF_VARIANT(zf_relay_frames)(struct zf_worker *worker, uint32_t iface,
                                     struct rte_mbuf **frames, unsigned count);
