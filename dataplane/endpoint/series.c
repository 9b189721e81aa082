/*
 * The memory's loop. It goes by series: Reads or Writes in a row whose headers differ only in the
 * tag, and so share every check but those of the ECRC, the page and the sequence number.
 *
 * A series takes three passes. The first checks and prefetches, so that the media's cache misses
 * overlap. The second copies. The third seals, by when the bytes that it reads have been stored.
 */
#include "dataplane/endpoint/mover.h"
#include "dataplane/endpoint/watchers.h"
#include "dataplane/engine/chute.h"
#include "dataplane/engine/variant.h"
#include "dataplane/wire/body.h"

enum {
    SERIES_MAX = 64,
    HEADER_SIZE = 12
};

#define TAG_BITS (UINT64_C(0xfff) << 40)

/* The requests that the first pass took. All have the same outcome. */
struct taken {
    unsigned count;
    unsigned damaged; /* passed over for a bad ECRC */
    enum zf_drop refusal;
    const struct zf_packet *requests[SERIES_MAX];
    uint8_t *media[SERIES_MAX];
};

ZF_ALWAYS_INLINE bool is_like(const struct zf_packet *packet, const struct zf_packet *first,
                              uint64_t words, uint32_t flags)
{
    return ZF_LIKELY(packet->iface == first->iface) && ZF_LIKELY(packet->size == first->size) &&
           ZF_LIKELY(!((zf_load64(packet->bytes) ^ words) & ~TAG_BITS)) &&
           ZF_LIKELY(zf_packet_flags(packet->bytes) == flags);
}

ZF_ALWAYS_INLINE const uint8_t *next_header_of(const uint8_t *request, size_t size)
{
    return request + size - 4 - ZF_NEXT_HEADER_SIZE;
}

/* False for a copy of an earlier request. */
ZF_ALWAYS_INLINE bool note_sequence(const struct zf_series *series, const uint8_t *next_header,
                                    enum zf_drop refusal, uint64_t now)
{
    struct zf_sequence sequence = zf_sequence_load(next_header);

    if (ZF_UNLIKELY(zf_duplicates_check(series->duplicates, &sequence, now) != ZF_REQUEST_NEW))
        return false;
    if (!series->is_read)
        zf_duplicates_save(series->duplicates, &sequence, zf_reason_for[refusal]);
    return true;
}

ZF_ALWAYS_INLINE void take(const struct zf_series *shared, size_t size,
                           const struct zf_packet *packets, unsigned count, uint64_t now,
                           struct taken *taken)
{
    const struct zf_series series = *shared;
    const struct zf_packet first = *packets;
    const uint64_t words = zf_load64(first.bytes);
    const uint32_t flags = zf_packet_flags(first.bytes);
    const size_t address_at = HEADER_SIZE + (series.has_rkey ? 4 : 0);
    unsigned kept = 0;

    for (const struct zf_packet *packet = packets;
         packet < packets + count && is_like(packet, &first, words, flags); packet++) {
        const uint8_t *request = packet->bytes;

        if (!packet->checked && ZF_UNLIKELY(!zf_loop_ecrc_ok(request, size))) {
            taken->damaged++;
            continue;
        }

        uint32_t rkey = series.has_rkey ? zf_load32(request + HEADER_SIZE) : ZF_RKEY_DEFAULT;
        uint64_t halves = zf_load64(request + address_at);
        uint64_t address = halves << 32 | halves >> 32;
        unsigned in_page = series.size;
        uint8_t *media = NULL;
        enum zf_drop refusal =
            zf_memory_find(series.memory, address, rkey, series.is_read, &media, &in_page);

        if (!kept)
            taken->refusal = refusal;
        if (ZF_UNLIKELY(refusal != taken->refusal) || ZF_UNLIKELY(in_page != series.size) ||
            ZF_UNLIKELY(address + in_page < address) ||
            (series.duplicates &&
             !note_sequence(&series, next_header_of(request, size), refusal, now)))
            break;
        taken->requests[kept] = packet;
        taken->media[kept++] = media;
    }
    taken->count = kept;
    /* Back to back, so that as many misses overlap as the CPU allows. */
    for (unsigned i = 0; !taken->refusal && i < kept; i++)
        for (size_t at = 0; at < series.size; at += ZF_CACHE_LINE)
            __builtin_prefetch(taken->media[i] + at);
}

/* A call to memcpy() would cost more than most payloads do. */
ZF_ALWAYS_INLINE void copy_payload(uint8_t *to, const uint8_t *from, size_t size)
{
    if (ZF_UNLIKELY(size < 32)) {
        memcpy(to, from, size);
        return;
    }
    for (size_t at = 0; at < size - 32; at += 32) {
        *(zf_bytes32 *)(to + at) = *(const zf_bytes32 *)(from + at);
        __asm__("" : "+r"(at)); /* or GCC would make the call after all */
    }
    *(zf_bytes32 *)(to + size - 32) = *(const zf_bytes32 *)(from + size - 32);
}

/* What the responses have in common. */
struct form {
    uint8_t header[HEADER_SIZE];
    size_t payload_size;
    size_t size;
};

ZF_ALWAYS_INLINE struct form form_of(const struct zf_series *series, enum zf_drop refusal)
{
    struct zf_header header = series->reply;
    struct form form = {.payload_size = series->is_read && !refusal ? series->size : 0};
    uint32_t flags = (uint32_t)zf_reason_for[refusal] << 26;

    form.size = ZF_PACKET_MIN + ZF_ROUND_UP(form.payload_size, 4);
    if (form.payload_size) {
        header.opcode = ZF_OP_READ_RESPONSE;
        flags = zf_padding(form.payload_size) << 24;
    }
    if (series->duplicates) {
        form.size += ZF_NEXT_HEADER_SIZE;
        flags |= ZF_FLAG_NH;
    }
    header.tag = 0;
    zf_header_store(form.header, form.size, &header, flags);
    return form;
}

/* A response may be built over its request. */
ZF_ALWAYS_INLINE void fill(const struct zf_series *shared, const struct form *shared_form,
                           const struct taken *taken, size_t request_size, uint8_t **responses)
{
    const struct zf_series series = *shared;
    const struct form form = *shared_form;

    for (unsigned i = 0; i < taken->count; i++) {
        const uint8_t *request = taken->requests[i]->bytes;
        uint8_t *response = responses[i];

        if (series.duplicates) {
            struct zf_sequence sequence = zf_sequence_load(next_header_of(request, request_size));

            sequence.incarnation = series.incarnation;
            zf_sequence_store(response + form.size - 4 - ZF_NEXT_HEADER_SIZE, &sequence);
        }
        zf_store64(response, zf_load64(form.header) | (zf_load64(request) & TAG_BITS));
        memcpy(response + ZF_FLAGS_OFFSET, form.header + ZF_FLAGS_OFFSET, 4);
        if (form.payload_size) {
            zf_store32(response + HEADER_SIZE + (form.payload_size - 1) / 4 * 4, 0);
            copy_payload(response + HEADER_SIZE, taken->media[i], form.payload_size);
        }
        zf_store32(response + form.size - 4, 0);
        if (form.size < ZF_PLAIN_PACKET_MIN)
            memset(response + form.size, 0, ZF_PLAIN_PACKET_MIN - ZF_PACKET_MIN);
    }
}

ZF_ALWAYS_INLINE void seal(uint8_t **responses, unsigned count, size_t size)
{
    for (unsigned i = 0; i < count; i++)
        zf_store32(responses[i] + size - 4, zf_loop_syndrome(responses[i], size) << 8);
}

/* Says where to build the responses. True if that is in frames which are already queued. */
ZF_ALWAYS_INLINE bool place(struct zf_worker *worker, const struct zf_egress *egress, size_t size,
                            const struct taken *taken, uint8_t **responses)
{
    struct zf_chute chute;
    unsigned count = taken->count;
    bool reusable = true;

    zf_chute_open(worker, &chute, egress->iface, egress->link, size);
    for (unsigned i = 0; chute.backlog && reusable && i < count; i++)
        reusable = zf_frame_is_reusable(worker, taken->requests[i]);
    if (chute.backlog && reusable) {
        struct rte_mbuf **frames = zf_chute_add(&chute, count);

        for (unsigned i = 0; i < count; i++) {
            frames[i] = zf_chute_reuse(worker, &chute, taken->requests[i], size);
            responses[i] = taken->requests[i]->bytes;
        }
        return true;
    }

    struct rte_mbuf **frames = chute.backlog ? zf_chute_add_new(&chute, count) : NULL;
    for (unsigned i = 0; frames && i < count; i++)
        responses[i] = zf_chute_fill(&chute, frames[i], size);
    for (unsigned i = 0; !frames && i < count; i++) {
        responses[i] = worker->scratch;
        worker->scratch += ZF_ROUND_UP(size, ZF_CACHE_LINE);
    }
    return frames;
}

static __attribute__((noinline)) void answer(struct zf_worker *worker,
                                             const struct zf_series *series,
                                             const struct taken *taken, size_t request_size)
{
    const struct zf_egress *egress = &series->egress;
    const struct form form = form_of(series, taken->refusal);
    uint8_t *responses[SERIES_MAX];
    bool queued = place(worker, egress, form.size, taken, responses);

    fill(series, &form, taken, request_size, responses);
    ZF_BY_SIZE(form.size, seal(responses, taken->count, form.size));
    zf_count(&worker->counters.totals.originated, taken->count);
    zf_count_packets(&worker->counters.traffic[egress->iface].tx[ZF_RESPONSES], taken->count,
                     form.size);
    for (unsigned i = 0; !queued && i < taken->count; i++)
        zf_cross(worker, (struct zf_packet){responses[i], egress->iface, form.size, ZF_NO_FRAME},
                 egress->link);
}

/* Returns how many packets it took, which is none if the first must be served in full. */
static unsigned serve_series(struct zf_worker *worker, const struct zf_packet *packets,
                             unsigned count)
{
    struct zf_counters *counters = &worker->counters;
    struct zf_series series;
    struct taken taken;
    size_t size = packets->size;

    if (!zf_series_open(worker, packets, &series))
        return 0;
    taken.damaged = 0;
    taken.refusal = ZF_DROP_NONE;
    ZF_BY_SIZE(size, take(&series, size, packets, ZF_MIN(count, SERIES_MAX), worker->now, &taken));
    if (ZF_UNLIKELY(taken.damaged))
        zf_count_drops(counters, packets->iface, ZF_DROP_BAD_ECRC, taken.damaged);
    if (ZF_UNLIKELY(!taken.count))
        return taken.damaged;
    zf_count_packets(&counters->traffic[packets->iface].rx[ZF_REQUESTS], taken.count, size);
    if (ZF_UNLIKELY(taken.refusal)) {
        zf_refusals_count(counters->refusals, packets->iface, taken.refusal, packets->bytes,
                          taken.count);
        zf_count_drops(counters, packets->iface, taken.refusal, taken.count);
    } else {
        zf_count(&counters->totals.consumed, taken.count);
    }
    for (unsigned i = 0; !series.is_read && !taken.refusal && i < taken.count; i++)
        copy_payload(taken.media[i], taken.requests[i]->bytes + series.payload_at, series.size);
    answer(worker, &series, &taken, size);
    return taken.count + taken.damaged;
}

static inline bool is_plain_read(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_CORE64 && zf_packet_opcode(packet) == ZF_OP_READ;
}

static void receive(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    for (unsigned done = 0, taken; done < count; done += taken) {
        const struct zf_packet *first = packets + done;
        bool has_company = done + 1 < count && is_like(first + 1, first, zf_load64(first->bytes),
                                                       zf_packet_flags(first->bytes));
        struct zf_memory *memory = zf_memory_of(worker->ifaces[first->iface].component);
        bool is_watched = ZF_UNLIKELY(memory->watcher_count) && !is_plain_read(first->bytes);

        /* A capture must see each packet by itself. */
        taken = has_company && !worker->taps ? serve_series(worker, first, count - done) : 0;
        if (!taken) {
            zf_respond_in_full(worker, *first);
            taken = 1;
        }
        if (is_watched)
            zf_watchers_review(worker, memory);
    }
}

const struct zf_stage ZF_VARIANT(zf_responder_stage) = {
    .receive = receive, .admits = true, .memory_size = sizeof(struct zf_mover)};
