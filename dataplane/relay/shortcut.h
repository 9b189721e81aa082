/*
 * A worker's memory of what its switches decided for plain data packets.
 *
 * Beside the DCID, which counts only through its LPRT row, a decision depends on a few header
 * fields. Packets that agree in those and in the row share one shortcut, however many destinations
 * they have. The fields include the PCRC and all that it covers, so a match is its check as well.
 * The SCID is not among them, but at a guarded interface each packet's is compared as well.
 * A shortcut dies whenever anything is published, and a rewritten row simply finds another.
 */
#pragma once

#include "dataplane/engine/chute.h"
#include "dataplane/relay/decision.h"

enum {
    ZF_SHORTCUT_BITS = 9
};

/* The fields' bits in a packet's first two words, and in its third. */
#define ZF_SHORTCUT_WORD_BITS (UINT64_C(0xffffffffff) & ~(uint64_t)ZF_DCID_BITS)
#define ZF_SHORTCUT_FLAG_BITS 0x3ffffU

struct zf_shortcut_key {
    uint64_t fields; /* length, VC, PCRC, opcode, OpClass, Access Key, deadline, ECN and GC */
    uint64_t row;
    uint64_t ingress; /* the interface's ID, under the engine's generation */
};

/* The first 16 bytes of a packet. */
typedef uint64_t zf_packet_head __attribute__((vector_size(16), aligned(1), may_alias));

/* The bits of a packet that relaying it changes. */
struct zf_relay_flips {
    zf_packet_head head; /* lowers the deadline, and moves the VC and the PCRC */
    uint32_t last;       /* moves the ECRC to match */
};

struct zf_shortcut {
    struct zf_shortcut_key key;
    uint16_t size;
    uint16_t frame_size; /* of a plain frame that holds just such a packet, with its padding */
    uint32_t packets;    /* not yet added to the counters */
    struct zf_relay_flips flips;
    uint32_t egress;
    const struct zf_link *link;
    bool is_request;
    bool is_open;
    struct zf_chute chute;
} ZF_CACHE_ALIGNED;

struct zf_shortcuts {
    struct zf_shortcut slots[1 << ZF_SHORTCUT_BITS];
    unsigned open_count;
    struct zf_shortcut *open[ZF_BATCH_MAX];
};

/* Has `slot` hold the decision for `key`, which is the packet's. False if it is not to be kept. */
bool zf_shortcut_learn(struct zf_worker *worker, struct zf_shortcut *slot,
                       const struct zf_shortcut_key *key, const struct zf_relay_table *ingress,
                       const uint8_t *packet);

/*
 * For a packet with SIDs, which is decided in full. The shortcut holds only for those whose headers
 * are the same but for the tag, within one lot. NULL if it must be relayed in full.
 */
struct zf_shortcut *zf_shortcut_for_global(struct zf_worker *worker, struct zf_shortcuts *shortcuts,
                                           const struct zf_packet *packet);

/* Counts the packets that took shortcuts. */
void zf_shortcuts_settle(struct zf_worker *worker, struct zf_shortcuts *shortcuts);

/* Checks, decides and sends one packet, with no shortcut. */
void zf_relay_in_full(struct zf_worker *worker, struct zf_packet packet);

ZF_ALWAYS_INLINE uint64_t zf_shortcut_fields(const uint8_t *packet)
{
    return (zf_load64(packet) & ZF_SHORTCUT_WORD_BITS) |
           (uint64_t)(zf_packet_flags(packet) & ZF_SHORTCUT_FLAG_BITS) << 46;
}

ZF_ALWAYS_INLINE struct zf_shortcut *zf_shortcut_slot(struct zf_shortcuts *shortcuts,
                                                      uint64_t fields, uint64_t row, uint32_t iface)
{
    uint64_t hash = (fields ^ row ^ (uint64_t)iface << 24) * UINT64_C(0x9e3779b97f4a7c15);

    return &shortcuts->slots[hash >> (64 - ZF_SHORTCUT_BITS)];
}

/* The packet's shortcut, or NULL if it must be relayed in full. */
ZF_ALWAYS_INLINE struct zf_shortcut *zf_shortcut_find(struct zf_worker *worker,
                                                      struct zf_shortcuts *shortcuts,
                                                      const struct zf_relay_table *table,
                                                      uint32_t iface, const uint8_t *packet)
{
    if (ZF_UNLIKELY(zf_packet_dcid(packet) == table->settings.cid) ||
        ZF_UNLIKELY((zf_load64(packet) & table->source_bits) != table->source))
        return NULL;

    uint64_t ingress = worker->generation * ZF_IFACES_MAX + iface;
    uint64_t fields = zf_shortcut_fields(packet);
    uint64_t row = zf_relay_row(table->settings.lprt, table->settings.cid, packet);
    struct zf_shortcut *slot = zf_shortcut_slot(shortcuts, fields, row, iface);

    if (ZF_LIKELY(slot->key.fields == fields) && ZF_LIKELY(slot->key.row == row) &&
        ZF_LIKELY(slot->key.ingress == ingress))
        return slot;

    struct zf_shortcut_key key = {fields, row, ingress};
    return zf_shortcut_learn(worker, slot, &key, table, packet) ? slot : NULL;
}

/* What another packet from the same interface needs to take the same shortcut. */
struct zf_shortcut_test {
    uint64_t word_bits; /* that count in its first two words */
    uint64_t words;
    uint32_t flags;
    uint64_t row;
    const struct zf_routes *lprt;
    unsigned own_cid;
};

/* `first` is a packet that the shortcut was found for. */
ZF_ALWAYS_INLINE struct zf_shortcut_test zf_shortcut_test_of(const struct zf_shortcut *shortcut,
                                                             const struct zf_relay_table *table,
                                                             const uint8_t *first)
{
    return (struct zf_shortcut_test){ZF_SHORTCUT_WORD_BITS | table->source_bits,
                                     zf_load64(first),
                                     zf_packet_flags(first),
                                     shortcut->key.row,
                                     table->settings.lprt,
                                     table->settings.cid};
}

ZF_ALWAYS_INLINE bool zf_shortcut_fits_route(const struct zf_shortcut_test *test,
                                             const uint8_t *packet)
{
    return ZF_LIKELY(zf_packet_dcid(packet) != test->own_cid) &&
           ZF_LIKELY(zf_relay_row(test->lprt, test->own_cid, packet) == test->row);
}

ZF_ALWAYS_INLINE bool zf_shortcut_fits(const struct zf_shortcut_test *test, const uint8_t *packet)
{
    return ZF_LIKELY(!(((zf_load64(packet) ^ test->words) & test->word_bits) |
                       ((zf_packet_flags(packet) ^ test->flags) & ZF_SHORTCUT_FLAG_BITS))) &&
           zf_shortcut_fits_route(test, packet);
}

/* Before packets take the shortcut. It stays open until zf_shortcuts_settle(). */
ZF_ALWAYS_INLINE void zf_shortcut_open(struct zf_worker *worker, struct zf_shortcuts *shortcuts,
                                       struct zf_shortcut *shortcut)
{
    if (shortcut->is_open)
        return;
    shortcut->is_open = true;
    shortcuts->open[shortcuts->open_count++] = shortcut;
    zf_chute_open(worker, &shortcut->chute, shortcut->egress, shortcut->link, shortcut->size);
}

/* Writes at `to` the parts of the packet at `from` that relaying changes. The two may be one. */
ZF_ALWAYS_INLINE void zf_relay_flip(const struct zf_relay_flips *flips, uint8_t *to,
                                    const uint8_t *from, size_t size)
{
    uint32_t last = zf_load32(from + size - 4) ^ flips->last;

    *(zf_packet_head *)to = *(const zf_packet_head *)from ^ flips->head;
    zf_store32(to + size - 4, last);
}
