#include "tests/unit/dataplane/rig.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dataplane/engine/private.h"

static void capture(struct rig *rig, uint32_t iface, const uint8_t *bytes, size_t size)
{
    struct captured *entry = ZF_APPEND(rig->captured, rig->captured_count);

    entry->iface = iface;
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
}

static void probe_receive(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        capture(worker->ifaces[packets[i].iface].component, packets[i].iface, packets[i].bytes,
                packets[i].size);
        zf_consume(worker);
    }
}

static enum zf_drop control_receive(void *rig, uint32_t iface, const uint8_t *packet, size_t size)
{
    capture(rig, iface, packet, size);
    return ZF_DROP_NONE;
}

struct rig *rig_create(unsigned workers)
{
    struct rig *rig = zf_alloc(1, sizeof(*rig));

    rig->engine = zf_engine_create(workers);
    rig->now = ZF_SECOND;
    return rig;
}

void rig_destroy(struct rig *rig)
{
    struct zf_totals totals = zf_engine_totals(rig->engine);

    ck_assert_uint_eq(totals.received + totals.originated,
                      totals.sent + totals.consumed + totals.dropped);
    zf_engine_destroy(rig->engine);
    free(rig->captured);
    free(rig);
}

uint32_t rig_probe(struct rig *rig, uint32_t iface)
{
    static const struct zf_stage stage = {.receive = probe_receive};
    uint32_t probe = zf_engine_add_ifaces(rig->engine, &stage, rig, 1, ZF_ANY_WORKER);

    zf_engine_connect(rig->engine, probe, iface);
    return probe;
}

void rig_settle(struct rig *rig)
{
    zf_engine_flush(rig->engine);
    for (unsigned work = 1; work;) {
        work = 0;
        for (unsigned i = 0; i < zf_engine_worker_count(rig->engine); i++)
            work += zf_worker_poll(zf_engine_worker(rig->engine, i), rig->now);
        work += zf_engine_receive(rig->engine, control_receive, rig);
    }
    zf_engine_reclaim(rig->engine);
}

uint64_t rig_due(const struct rig *rig)
{
    uint64_t first = ZF_NEVER;

    for (unsigned i = 0; i < zf_engine_worker_count(rig->engine); i++) {
        uint64_t due = zf_worker_rest(zf_engine_worker(rig->engine, i));

        first = ZF_MIN(first, due);
    }
    return first;
}

const struct captured *rig_send(struct rig *rig, uint32_t probe, const uint8_t *packet, size_t size)
{
    rig->captured_count = 0;
    zf_engine_transmit(rig->engine, probe, packet, size);
    rig_settle(rig);
    ck_assert_uint_le(rig->captured_count, 1);
    return rig->captured_count ? rig->captured : NULL;
}

const struct captured *rig_request(struct rig *rig, uint32_t probe,
                                   const struct zf_request *request)
{
    uint8_t packet[ZF_PACKET_MAX];

    return rig_send(rig, probe, packet, zf_core64_build_request(packet, request));
}

uint64_t rig_drops(const struct rig *rig, uint32_t iface, enum zf_drop reason)
{
    return zf_engine_drops(rig->engine, iface).count[reason];
}

struct zf_endpoint_settings rig_endpoint_settings(unsigned cid)
{
    return (struct zf_endpoint_settings){
        .up = true,
        .next_header = true,
        .cid = cid,
        .incarnation = 1,
        .opcodes = {1U << ZF_OP_WRITE | 1U << ZF_OP_WRITE_PARTIAL | 1U << ZF_OP_READ},
        .data_ifaces = 1,
        .rit = {1},
        .vc_masks = {{1}, {1}, {1}, {1}},
    };
}

void rig_enable(struct zf_endpoint *endpoint, unsigned cid, unsigned peer)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(cid);

    zf_endpoint_configure(endpoint, &settings);
    zf_routes_set(zf_endpoint_ssdt(endpoint), peer, (struct zf_route[ZF_ROUTES_MAX]){{true}});
    zf_endpoint_set_peer(endpoint, peer, (struct zf_peer_policy){.next_header = true});
}

void rig_map(struct zf_endpoint *endpoint, unsigned page_shift, unsigned count, struct zf_pte first)
{
    struct zf_page_grid grids[ZF_ZMMU_GRIDS] = {{.page_count = count, .page_shift = page_shift}};

    zf_zmmu_set_grids(zf_endpoint_zmmu(endpoint), grids);
    first.valid = true;
    for (unsigned i = 0; i < count; i++, first.address += UINT64_C(1) << page_shift)
        zf_zmmu_set_ptes(zf_endpoint_zmmu(endpoint), i, &first, 1);
}

void rig_submit(struct zf_session *session, struct zf_host_submission submission)
{
    session->queue->submissions[session->queue->submitted % ZF_HOST_QUEUE_DEPTH] = submission;
    session->queue->submitted++;
}
