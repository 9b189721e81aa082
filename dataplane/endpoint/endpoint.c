#include <assert.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "base/sparse.h"
#include "dataplane/endpoint/private.h"

#define PEERS_SIZE (ZF_CID_COUNT * sizeof(struct zf_peer_policy))
#define ABROAD_SIZE ((ZF_SID_DIRECT + 1) * sizeof(struct zf_abroad *))

void zf_endpoint_init(struct zf_endpoint *endpoint, struct zf_engine *engine,
                      const struct zf_stage *stage, unsigned iface_count, unsigned worker)
{
    assert(iface_count <= ZF_ENDPOINT_IFACES_MAX);
    endpoint->engine = engine;
    endpoint->worker = worker;
    endpoint->iface_count = iface_count;
    endpoint->ssdt = zf_routes_create();
    endpoint->peers = zf_sparse_alloc(PEERS_SIZE);
    endpoint->abroad = zf_sparse_alloc(ABROAD_SIZE);
    zf_zmmu_init(&endpoint->zmmu, engine);
    zf_endpoint_configure(endpoint, &(struct zf_endpoint_settings){0});
    endpoint->first_iface = zf_engine_add_ifaces(engine, stage, endpoint, iface_count, worker);
}

static struct zf_abroad *create_abroad(const struct zf_endpoint *endpoint)
{
    struct zf_abroad *abroad = zf_alloc(1, sizeof(*abroad));

    abroad->peers = zf_sparse_alloc(PEERS_SIZE);
    if (endpoint->record_size)
        abroad->records = zf_sparse_alloc(ZF_CID_COUNT * endpoint->record_size);
    return abroad;
}

static void destroy_abroad(const struct zf_endpoint *endpoint, struct zf_abroad *abroad)
{
    zf_sparse_free((void *)abroad->peers, PEERS_SIZE);
    zf_sparse_free(abroad->records, ZF_CID_COUNT * endpoint->record_size);
    free(abroad);
}

void zf_endpoint_release(struct zf_endpoint *endpoint)
{
    for (size_t i = 0; i < endpoint->subnet_count; i++)
        destroy_abroad(endpoint, endpoint->abroad[endpoint->subnets[i]]);
    if (zf_endpoint_banks(endpoint))
        destroy_abroad(endpoint, endpoint->abroad[ZF_SID_DIRECT]);
    free((void *)zf_endpoint_banks(endpoint));
    free(endpoint->subnets);
    zf_sparse_free((void *)endpoint->abroad, ABROAD_SIZE);
    zf_zmmu_release(&endpoint->zmmu);
    zf_sparse_free((void *)endpoint->peers, PEERS_SIZE);
    zf_routes_destroy(endpoint->ssdt);
    free((void *)atomic_load(&endpoint->settings));
    free((void *)atomic_load(&endpoint->key_rules));
    free((void *)atomic_load(&endpoint->permits));
}

uint32_t zf_endpoint_first_iface(const struct zf_endpoint *endpoint)
{
    return endpoint->first_iface;
}

void zf_endpoint_grow(struct zf_endpoint *endpoint, unsigned iface_count)
{
    assert(iface_count <= ZF_ENDPOINT_IFACES_MAX);
    zf_engine_extend_ifaces(endpoint->engine, endpoint->first_iface, iface_count);
    endpoint->iface_count = iface_count;
}

void zf_endpoint_configure(struct zf_endpoint *endpoint,
                           const struct zf_endpoint_settings *settings)
{
    struct zf_endpoint_settings table = *settings;

    table.data_ifaces &= (UINT64_C(1) << endpoint->iface_count) - 1;
    table.direct_ifaces &= (UINT64_C(1) << endpoint->iface_count) - 1;
    zf_engine_publish(endpoint->engine, &endpoint->settings, &table, sizeof(table));
}

static bool is_default(struct zf_peer_policy policy)
{
    return memcmp(&policy, &(struct zf_peer_policy){0}, sizeof(policy)) == 0;
}

void zf_endpoint_set_peer(struct zf_endpoint *endpoint, uint32_t peer, struct zf_peer_policy policy)
{
    struct zf_abroad *abroad = zf_peer_is_abroad(peer) ? zf_endpoint_abroad(endpoint, peer) : NULL;

    if (zf_peer_is_abroad(peer) && !abroad)
        return;
    /* As in zf_row_store(). */
    if (!is_default(policy) || !is_default(zf_endpoint_peer(endpoint, peer)))
        atomic_store(&(abroad ? abroad->peers : endpoint->peers)[zf_peer_cid(peer)], policy);
}

bool zf_endpoint_add_subnet(struct zf_endpoint *endpoint, unsigned sid)
{
    if (endpoint->abroad[sid])
        return false;
    *ZF_APPEND(endpoint->subnets, endpoint->subnet_count) = sid;
    endpoint->abroad[sid] = create_abroad(endpoint);
    return true;
}

void zf_endpoint_add_direct_peers(struct zf_endpoint *endpoint)
{
    if (endpoint->abroad[ZF_SID_DIRECT])
        return;

    struct zf_abroad *direct = create_abroad(endpoint);
    for (unsigned i = 0; i < ZF_ENDPOINT_IFACES_MAX * ZF_P2P_RESPONDERS; i++)
        direct->peers[i] = (struct zf_peer_policy){.next_header = true};
    endpoint->abroad[ZF_SID_DIRECT] = direct;
}

size_t zf_endpoint_subnet_count(const struct zf_endpoint *endpoint)
{
    return endpoint->subnet_count;
}

unsigned zf_endpoint_subnet_at(const struct zf_endpoint *endpoint, size_t index)
{
    return endpoint->subnets[index];
}

void zf_endpoint_set_msdt(struct zf_endpoint *endpoint, unsigned sid, uint64_t row)
{
    struct zf_abroad *abroad = endpoint->abroad[sid];

    if (abroad)
        abroad->row = row;
}

void zf_endpoint_set_key_rules(struct zf_endpoint *endpoint, const struct zf_key_rules *rules)
{
    zf_engine_publish(endpoint->engine, &endpoint->key_rules, rules, sizeof(*rules));
}

static int compare_permits(const void *a, const void *b)
{
    const struct zf_permit *left = a, *right = b;

    return ZF_COMPARE(left->requester, right->requester);
}

void zf_endpoint_set_permits(struct zf_endpoint *endpoint, const struct zf_permit *permits,
                             size_t count)
{
    struct zf_permits *sorted = NULL;

    if (count) {
        sorted = zf_alloc(1, sizeof(*sorted) + count * sizeof(*permits));
        sorted->count = count;
        qsort(memcpy(sorted->items, permits, count * sizeof(*permits)), count, sizeof(*permits),
              compare_permits);
    }
    zf_engine_retire(endpoint->engine, (void *)atomic_exchange(&endpoint->permits, sorted), free);
}

struct zf_routes *zf_endpoint_ssdt(struct zf_endpoint *endpoint)
{
    return endpoint->ssdt;
}

struct zf_zmmu *zf_endpoint_zmmu(struct zf_endpoint *endpoint)
{
    return &endpoint->zmmu;
}

void zf_endpoint_reset(struct zf_endpoint *endpoint)
{
    zf_endpoint_configure(endpoint, &(struct zf_endpoint_settings){0});
    if (zf_endpoint_key_rules(endpoint))
        zf_endpoint_set_key_rules(endpoint, &(struct zf_key_rules){0});
    if (zf_endpoint_banks(endpoint))
        zf_endpoint_set_banks(endpoint, ZF_NO_RESPONDER, NULL, 0);
    zf_zmmu_clear(&endpoint->zmmu);
    zf_endpoint_set_permits(endpoint, NULL, 0);
    zf_routes_clear(endpoint->ssdt);
    for (size_t i = 0; i < endpoint->subnet_count; i++) {
        struct zf_abroad *abroad = endpoint->abroad[endpoint->subnets[i]];

        abroad->row = 0;
        zf_sparse_clear((void *)abroad->peers, PEERS_SIZE);
    }
    zf_sparse_clear((void *)endpoint->peers, PEERS_SIZE);
}
