#include "dataplane/engine/refusals.h"

#include "base/random.h"
#include "dataplane/engine/private.h"

enum {
    PROBES = 8
};

union key {
    uint64_t word;
    struct {
        uint64_t iface : 24, reason : 10, has_source : 1, global : 1, scid : 12, ssid : 16;
    };
};

_Static_assert(ZF_IFACES_MAX <= 1 << 24, "a key has 24 bits for the interface");

bool zf_drop_is_refusal(enum zf_drop reason)
{
    static const bool refusals[ZF_DROP_COUNT] = {
        [ZF_DROP_OPCLASS_FILTERED] = true,   [ZF_DROP_BAD_AKEY] = true,
        [ZF_DROP_UNSUPPORTED_OPCODE] = true, [ZF_DROP_BAD_ADDRESS] = true,
        [ZF_DROP_BAD_RKEY] = true,           [ZF_DROP_PEER_NOT_PERMITTED] = true,
        [ZF_DROP_NOT_THE_MANAGER] = true,    [ZF_DROP_UNSEALED_FRAME] = true,
        [ZF_DROP_BAD_SEAL] = true,           [ZF_DROP_REPLAYED_FRAME] = true,
        [ZF_DROP_NOT_IN_GROUP] = true,       [ZF_DROP_FORGED_SOURCE] = true,
        [ZF_DROP_FORGED_CONTROL] = true,     [ZF_DROP_BAD_RKD] = true,
        [ZF_DROP_NOT_GRANTED] = true,        [ZF_DROP_BANK_DENIED] = true,
    };

    return refusals[reason];
}

struct zf_refused zf_refused_packet(uint32_t iface, enum zf_drop reason, const uint8_t *packet)
{
    if (!packet)
        return (struct zf_refused){iface, reason, .count = 1};
    return (struct zf_refused){
        iface, reason, true, zf_packet_gc(packet), zf_packet_scid(packet), zf_packet_ssid(packet),
        1};
}

static _Atomic uint64_t *find_count(struct zf_refusal_table *table, union key key)
{
    uint64_t home = zf_mix64(key.word);

    for (unsigned i = 0; i < PROBES; i++) {
        struct zf_refusal_slot *slot = &table->slots[(home + i) % ZF_REFUSAL_SLOTS];

        if (slot->key == key.word)
            return &slot->count;
        if (!slot->count) {
            slot->key = key.word;
            return &slot->count;
        }
    }
    return &table->unplaced[key.reason];
}

void zf_refusals_count(struct zf_refusal_table *table, uint32_t iface, enum zf_drop reason,
                       const uint8_t *packet, uint64_t count)
{
    if (!zf_drop_is_refusal(reason))
        return;

    struct zf_refused refused = zf_refused_packet(iface, reason, packet);
    union key key = {.iface = iface,
                     .reason = reason,
                     .has_source = refused.has_source,
                     .global = refused.global,
                     .scid = refused.scid,
                     .ssid = refused.ssid};

    atomic_fetch_add(find_count(table, key), count);
    if (!table->used)
        table->used = true;
}

void zf_refusals_take(struct zf_refusal_table *table, zf_refusal_taker *take, void *context)
{
    if (!atomic_exchange(&table->used, false))
        return;
    for (struct zf_refusal_slot *slot = table->slots; slot < table->slots + ZF_REFUSAL_SLOTS;
         slot++) {
        if (!slot->count)
            continue;

        union key key = {slot->key};
        take(context, &(struct zf_refused){key.iface, key.reason, key.has_source, key.global,
                                           key.scid, key.ssid, atomic_exchange(&slot->count, 0)});
    }
    for (enum zf_drop reason = 0; reason < ZF_DROP_COUNT; reason++)
        if (table->unplaced[reason])
            take(context,
                 &(struct zf_refused){ZF_REFUSAL_NO_IFACE, reason,
                                      .count = atomic_exchange(&table->unplaced[reason], 0)});
}

void zf_engine_take_refusals(struct zf_engine *engine, zf_refusal_taker *take, void *context)
{
    for (unsigned i = 0; i < engine->worker_count; i++)
        zf_refusals_take(engine->cores[i]->worker.counters.refusals, take, context);
    zf_refusals_take(engine->counters.refusals, take, context);
}
