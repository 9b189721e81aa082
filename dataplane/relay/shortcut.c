#include "dataplane/relay/shortcut.h"

#include "dataplane/wire/crc.h"

/* The switch consumes the packet, and originates each copy. */
static void replicate(struct zf_worker *worker, const struct zf_packet *packet)
{
    enum zf_drop drop = zf_relay_replicate(worker, packet);

    if (drop)
        zf_drop(worker, packet, drop);
    else
        zf_consume(worker);
}

bool zf_relay_pass_on(struct zf_worker *worker, const struct zf_packet *packet)
{
    struct zf_verdict verdict =
        zf_relay_decide(worker->ifaces, packet->iface, packet->bytes, packet->size);

    if (verdict.action == ZF_RELAY_FORWARD) {
        zf_relay_rewrite(packet->bytes, packet->size, &verdict);
        zf_forward(worker, *packet, verdict.egress, verdict.link);
    } else if (verdict.action == ZF_RELAY_DROP) {
        zf_drop(worker, packet, verdict.drop);
    } else if (verdict.action == ZF_RELAY_REPLICATE) {
        replicate(worker, packet);
    }
    return verdict.action != ZF_RELAY_TO_SWITCH;
}

void zf_relay_in_full(struct zf_worker *worker, struct zf_packet packet)
{
    if (zf_admit(worker, &packet) && !zf_relay_pass_on(worker, &packet))
        zf_to_control(worker, &packet);
}

static void settle(struct zf_worker *worker, struct zf_shortcut *shortcut)
{
    struct zf_traffic *traffic = worker->counters.traffic;

    if (!shortcut->is_open)
        return;
    zf_count_packets(&traffic[shortcut->key.ingress % ZF_IFACES_MAX].rx[shortcut->is_request],
                     shortcut->packets, shortcut->size);
    zf_count_packets(&traffic[shortcut->egress].tx[shortcut->is_request], shortcut->packets,
                     shortcut->size);
    shortcut->packets = 0;
    shortcut->is_open = false;
}

/* The update is linear, so what it does to a packet with no body it does to any. */
static void note_flips(struct zf_shortcut *shortcut, const struct zf_verdict *verdict,
                       const uint8_t *packet)
{
    const size_t header_size = ZF_FLAGS_OFFSET + 4;
    uint8_t sample[ZF_PACKET_MAX];
    uint8_t *last = sample + shortcut->size - 4;
    uint8_t flips[sizeof(shortcut->flips.head)] = {0};

    memcpy(sample, packet, header_size);
    zf_store32(last, 0);
    zf_relay_rewrite(sample, shortcut->size, verdict);
    for (size_t at = 0; at < header_size; at += 4)
        zf_store32(flips + at, zf_load32(sample + at) ^ zf_load32(packet + at));
    memcpy(&shortcut->flips.head, flips, sizeof(flips));
    shortcut->flips.last = zf_load32(last);
}

static void keep(struct zf_worker *worker, struct zf_shortcut *slot,
                 const struct zf_shortcut_key *key, const struct zf_verdict *verdict,
                 const uint8_t *packet)
{
    size_t size = zf_packet_size(packet);

    settle(worker, slot);
    slot->key = *key;
    slot->size = size;
    slot->frame_size = zf_plain_frame_size(size);
    slot->egress = verdict->egress;
    slot->link = verdict->link;
    slot->is_request = zf_packet_is_request(packet);
    note_flips(slot, verdict, packet);
}

bool zf_shortcut_learn(struct zf_worker *worker, struct zf_shortcut *slot,
                       const struct zf_shortcut_key *key, const struct zf_relay_table *ingress,
                       const uint8_t *packet)
{
    size_t size = zf_bundle_next(packet, ZF_PACKET_MAX);

    if (!zf_pcrc_ok(packet) || !size || !zf_relay_is_plain(ingress, packet))
        return false;

    /* Of what a guard checks, only the SSID is neither in the key nor compared for each packet. */
    if (ingress->source_bits && (zf_packet_gc(packet) || zf_relay_guard(ingress, packet, size)))
        return false;

    /* By the key's own row, since the table's may have been rewritten since. */
    struct zf_verdict verdict = zf_relay_by_row(worker->ifaces, ingress, packet, key->row);
    if (verdict.action != ZF_RELAY_FORWARD || verdict.link->impairers[ZF_OUTBOUND])
        return false;
    keep(worker, slot, key, &verdict, packet);
    return true;
}

struct zf_shortcut *zf_shortcut_for_global(struct zf_worker *worker, struct zf_shortcuts *shortcuts,
                                           const struct zf_packet *packet)
{
    const uint8_t *bytes = packet->bytes;

    if (zf_packet_ocl(bytes) != ZF_OCL_CORE64 || !zf_pcrc_ok(bytes) ||
        zf_bundle_next(bytes, ZF_PACKET_MAX) != packet->size)
        return NULL;

    struct zf_verdict verdict = zf_relay_decide(worker->ifaces, packet->iface, bytes, packet->size);
    if (verdict.action != ZF_RELAY_FORWARD || verdict.link->impairers[ZF_OUTBOUND])
        return NULL;

    /* No table has such a row, since its first route is not valid. */
    uint64_t row = UINT64_C(1) << 63 | (uint64_t)verdict.egress << 24 | verdict.vc << ZF_ROUTE_BITS;
    struct zf_shortcut_key key = {zf_shortcut_fields(bytes), row,
                                  worker->generation * ZF_IFACES_MAX + packet->iface};
    struct zf_shortcut *slot = zf_shortcut_slot(shortcuts, key.fields, row, packet->iface);

    if (memcmp(&slot->key, &key, sizeof(key)) != 0)
        keep(worker, slot, &key, &verdict, bytes);
    return slot;
}

void zf_shortcuts_settle(struct zf_worker *worker, struct zf_shortcuts *shortcuts)
{
    for (unsigned i = 0; i < shortcuts->open_count; i++)
        settle(worker, shortcuts->open[i]);
    shortcuts->open_count = 0;
}
