/* Banks as an endpoint holds them, and what it does with a packet of a point-to-point link. */
#include <stdlib.h>

#include "base/alloc.h"
#include "dataplane/endpoint/p2p.h"
#include "dataplane/endpoint/responder.h"

void zf_endpoint_set_banks(struct zf_endpoint *endpoint, unsigned responder,
                           const struct zf_bank *banks, unsigned count)
{
    struct zf_banks *table = zf_alloc(1, sizeof(*table) + count * sizeof(*banks));

    table->responder = responder;
    table->count = count;
    for (unsigned i = 0; i < count; i++) {
        uint32_t peer = zf_peer_direct(banks[i].iface, banks[i].responder);

        table->items[i] = banks[i];
        table->items[i].page = (struct zf_pte){
            .subnet = ZF_SID_DIRECT + 1, .destination = zf_peer_cid(peer), .valid = true};
    }
    zf_endpoint_add_direct_peers(endpoint);
    zf_engine_retire(endpoint->engine, (void *)atomic_exchange(&endpoint->banks, table), free);
}

struct zf_egress zf_direct_route(const struct zf_iface *ifaces, const struct zf_endpoint *endpoint,
                                 const struct zf_endpoint_settings *settings, uint32_t peer)
{
    uint32_t iface = endpoint->first_iface + zf_peer_iface(peer);
    const struct zf_link *link =
        settings->direct_ifaces >> zf_peer_iface(peer) & 1 ? zf_iface_link(&ifaces[iface]) : NULL;

    return (struct zf_egress){link ? ZF_DROP_NONE : ZF_DROP_EGRESS_DOWN, iface, 0, link};
}

enum zf_drop zf_direct_screen(const struct zf_endpoint *endpoint,
                              const struct zf_endpoint_settings *settings, unsigned number,
                              const uint8_t *packet)
{
    if (!settings->up || !zf_endpoint_banks(endpoint))
        return ZF_DROP_COMPONENT_DISABLED;
    if (!(settings->direct_ifaces >> number & 1))
        return (settings->data_ifaces | settings->filtering_ifaces) >> number & 1
                   ? ZF_DROP_OPCLASS_FILTERED
                   : ZF_DROP_INTERFACE_DISABLED;
    if (zf_packet_gc(packet) || !zf_packet_nh(packet) ||
        zf_packet_size(packet) < ZF_PACKET_MIN + ZF_NEXT_HEADER_SIZE)
        return ZF_DROP_MALFORMED;
    return ZF_DROP_NONE;
}

/* A chain has no branches, so there is a way on only where just one other link is up. */
static void pass_on(struct zf_worker *worker, const struct zf_endpoint *endpoint,
                    const struct zf_endpoint_settings *settings, const struct zf_packet *packet)
{
    uint32_t others = settings->direct_ifaces & ~(1U << worker->ifaces[packet->iface].number);
    struct zf_egress egress = {.drop = others ? ZF_DROP_NO_ROUTE : ZF_DROP_EGRESS_DOWN};

    if (others && !(others & (others - 1)))
        egress = zf_direct_route(worker->ifaces, endpoint, settings,
                                 zf_peer_direct(__builtin_ctz(others), 0));
    if (egress.drop)
        zf_drop(worker, packet, egress.drop);
    else
        zf_forward(worker, *packet, egress.iface, egress.link);
}

bool zf_direct_admit(struct zf_worker *worker, const struct zf_endpoint_settings *settings,
                     const struct zf_packet *packet)
{
    const struct zf_iface *iface = &worker->ifaces[packet->iface];
    const struct zf_endpoint *endpoint = iface->component;
    enum zf_drop drop = zf_direct_screen(endpoint, settings, iface->number, packet->bytes);

    if (drop) {
        zf_drop(worker, packet, drop);
        return false;
    }

    unsigned own = zf_endpoint_banks(endpoint)->responder;
    if (own == ZF_NO_RESPONDER || own == zf_p2p_responder(zf_packet_tag(packet->bytes)))
        return true;
    pass_on(worker, endpoint, settings, packet);
    return false;
}

const struct zf_bank *zf_bank_numbered(const struct zf_endpoint *memory, unsigned number)
{
    const struct zf_banks *banks = zf_endpoint_banks(memory);

    for (unsigned i = 0; banks && i < banks->count; i++)
        if (banks->items[i].number == number)
            return &banks->items[i];
    return NULL;
}

enum zf_drop zf_p2p_target(const struct zf_exchange *exchange, struct zf_request *request,
                           bool coherent, bool is_read, uint8_t **media)
{
    const struct zf_endpoint *endpoint = exchange->back.endpoint;
    const struct zf_bank *bank = zf_bank_numbered(endpoint, zf_p2p_bank(exchange->header.tag));

    if (!zf_p2p_parse_request(exchange->packet->bytes, exchange->packet->size, request))
        return ZF_DROP_MALFORMED;
    if (!bank || request->address > bank->size || request->size > bank->size - request->address)
        return ZF_DROP_BAD_ADDRESS;
    if (bank->coherent != coherent)
        return ZF_DROP_UNSUPPORTED_OPCODE;

    uint32_t allowed = bank->writers | (is_read ? bank->readers : 0);
    if (!(allowed >> zf_peer_iface(exchange->back.requester) & 1))
        return ZF_DROP_BANK_DENIED;
    *media = ZF_CONTAINER(endpoint, const struct zf_memory, endpoint)->media + bank->base +
             request->address;
    return ZF_DROP_NONE;
}

enum zf_drop zf_p2p_find(const struct zf_exchange *exchange, struct zf_request *request,
                         bool coherent, bool is_read, uint8_t **media)
{
    const struct zf_memory *memory = zf_memory_of(exchange->back.endpoint);
    enum zf_drop drop = zf_p2p_target(exchange, request, coherent, is_read, media);
    unsigned size = request->size;

    if (drop || zf_media_is_trusted(memory))
        return drop;
    drop = zf_media_check(memory, is_read, media, &size);
    return drop || size == request->size ? drop : ZF_DROP_BAD_ADDRESS;
}
