/* A memory as its worker sees it. */
#pragma once

#include "dataplane/endpoint/duplicates.h"
#include "dataplane/endpoint/private.h"
#include "dataplane/media/disk.h"
#include "dataplane/wire/core64.h"

struct zf_memory {
    struct zf_endpoint endpoint;
    uint8_t *media;
    uint64_t size;
    struct zf_duplicates *duplicates; /* by the requester's CID */
    struct zf_watcher *watchers;
    unsigned watcher_count;
    struct zf_sod_table *sods;
    struct zf_atp_agent *atp;
    struct zf_home *home;

    struct zf_disk *disk; /* NULL for volatile media */
    struct zf_poison *poison;
    _Atomic uint32_t latencies[2]; /* of reads and of writes */
    struct zf_waiting_room *room;
    bool room_is_open; /* the control thread has given the worker its task */
};

static inline struct zf_memory *zf_memory_of(struct zf_endpoint *endpoint)
{
    return ZF_CONTAINER(endpoint, struct zf_memory, endpoint);
}

/* Whether every byte can be used with no further check. */
static inline bool zf_media_is_trusted(const struct zf_memory *memory)
{
    return !memory->disk && !zf_poison_any(memory->poison);
}

static inline bool zf_memory_may_wait(const struct zf_memory *memory)
{
    return memory->disk || memory->latencies[0] || memory->latencies[1];
}

/* What like Reads or like Writes from one requester share, once all of that has been checked. */
struct zf_series {
    const struct zf_memory *memory;
    struct zf_duplicates *duplicates; /* NULL if they carry no sequence numbers */
    struct zf_egress egress;
    struct zf_header reply;
    uint32_t incarnation;
    uint16_t size; /* of the data */
    uint16_t payload_at;
    bool is_read;
    bool has_rkey;
};

extern const struct zf_stage zf_responder_stage_portable;
extern const struct zf_stage zf_responder_stage_avx2; /* only on x86-64 */

/* The Reason that a refusal is answered with. */
extern const uint8_t zf_reason_for[ZF_DROP_COUNT];

/* Checks, executes and answers one packet of any kind. */
void zf_respond_in_full(struct zf_worker *worker, struct zf_packet packet);

/* Executes and answers one that has been admitted, and returns the drop that is to be counted. */
enum zf_drop zf_memory_answer(struct zf_worker *worker, const struct zf_packet *packet);

/* Executes a Write or a Write Partial that has passed the checks which precede the ZMMU. */
enum zf_drop zf_memory_write(struct zf_memory *memory, const struct zf_request *request);

/* Such a request is neither executed nor answered. The waiting room holds it, if it has room. */
static inline bool zf_drop_is_silent(enum zf_drop drop)
{
    return drop == ZF_DROP_STALE_REQUEST || drop == ZF_DROP_MEDIA_QUEUE_FULL;
}

/* False if packets with this one's header are not for a series. Its ECRC need not be good. */
bool zf_series_open(const struct zf_worker *worker, const struct zf_packet *packet,
                    struct zf_series *series);

/* From here to zf_permit_check(), a router's near side makes the same checks. */

static inline bool zf_expects_response(const uint8_t *packet)
{
    return zf_packet_is_request(packet) && zf_packet_opcode(packet) != ZF_OP_UNREL_WRITE_MSG;
}

/* Those that precede the ZMMU. */
static inline enum zf_drop zf_responder_screen(const struct zf_endpoint_settings *settings,
                                               struct zf_peer_policy peer,
                                               const struct zf_request *request, bool well_formed)
{
    if (ZF_UNLIKELY(settings->check_akey && request->header.akey != peer.akey))
        return ZF_DROP_BAD_AKEY;
    if (ZF_UNLIKELY(request->header.ocl != ZF_OCL_CORE64 || request->unsupported ||
                    !(zf_opcode_is_access(request->header.opcode) ||
                      zf_opcode_is_upkeep(request->header.opcode)) ||
                    !(settings->opcodes[peer.opcode_set] >> request->header.opcode & 1)))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (ZF_UNLIKELY(!well_formed))
        return ZF_DROP_MALFORMED;
    if (ZF_UNLIKELY(peer.access == ZF_ACCESS_NONE ||
                    (peer.access == ZF_ACCESS_RKEY_REQUIRED && !request->has_rkey)))
        return ZF_DROP_PEER_NOT_PERMITTED;
    return ZF_DROP_NONE;
}

/* Offsets from a request's address. */
struct zf_request_span {
    unsigned start;
    unsigned end;
};

/* Of a Write Partial, only the selected bytes need be mapped. With none, the address is checked. */
static inline struct zf_request_span zf_request_span(const struct zf_request *request)
{
    uint64_t mask = request->mask;

    if (request->header.opcode != ZF_OP_WRITE_PARTIAL)
        return (struct zf_request_span){0, request->size};
    return mask ? (struct zf_request_span){__builtin_ctzll(mask), 64 - __builtin_clzll(mask)}
                : (struct zf_request_span){0, 1};
}

ZF_ALWAYS_INLINE bool zf_page_opens(const struct zf_pte *pte, uint32_t rkey, bool is_read)
{
    return zf_key_opens(pte->rw_rkey, rkey) || (is_read && zf_key_opens(pte->ro_rkey, rkey));
}

ZF_ALWAYS_INLINE enum zf_drop zf_page_check(const struct zf_endpoint *endpoint,
                                            const struct zf_pte *pte, uint32_t rkey, bool is_read)
{
    if (ZF_UNLIKELY(!pte))
        return ZF_DROP_BAD_ADDRESS;
    if (ZF_UNLIKELY(!zf_page_opens(pte, rkey, is_read)) &&
        !zf_page_opens(pte, zf_key_successor(zf_endpoint_key_rules(endpoint), rkey), is_read))
        return ZF_DROP_BAD_RKEY;
    return ZF_DROP_NONE;
}

/* Follows the check of the R-Key, for each page that the request touches. */
static inline enum zf_drop zf_permit_check(const struct zf_endpoint *endpoint,
                                           const struct zf_request *request, uint64_t address)
{
    const struct zf_permits *permits = zf_endpoint_permits(endpoint);

    if (ZF_LIKELY(!permits))
        return ZF_DROP_NONE;

    uint32_t source = zf_header_source(&request->header, zf_endpoint_settings(endpoint)->sid);
    return zf_permits_allow(permits, source, address, request->header.opcode == ZF_OP_READ)
               ? ZF_DROP_NONE
               : ZF_DROP_NOT_GRANTED;
}

/* Finds the media behind `address`, and trims `*size` to what lies in its page. */
ZF_ALWAYS_INLINE enum zf_drop zf_memory_find(const struct zf_memory *memory, uint64_t address,
                                             uint32_t rkey, bool is_read, uint8_t **media,
                                             unsigned *size)
{
    struct zf_translation page = zf_zmmu_translate(&memory->endpoint.zmmu, address);
    enum zf_drop drop = zf_page_check(&memory->endpoint, page.pte, rkey, is_read);

    if (ZF_UNLIKELY(drop))
        return drop;
    *size = ZF_MIN(*size, page.span);
    if (ZF_UNLIKELY(page.address >= memory->size || *size > memory->size - page.address))
        return ZF_DROP_BAD_ADDRESS;
    *media = memory->media + page.address;
    return ZF_DROP_NONE;
}

/* persistence.c. For a read it may point `*media` elsewhere, at zeros. It may trim `*size`. */
enum zf_drop zf_media_check(const struct zf_memory *memory, bool is_read, uint8_t **media,
                            unsigned *size);

/* zf_memory_find(), for bytes that are about to be used: they must be sound, and at hand. */
ZF_ALWAYS_INLINE enum zf_drop zf_memory_locate(const struct zf_memory *memory, uint64_t address,
                                               uint32_t rkey, bool is_read, uint8_t **media,
                                               unsigned *size)
{
    enum zf_drop drop = zf_memory_find(memory, address, rkey, is_read, media, size);

    if (ZF_LIKELY(drop || zf_media_is_trusted(memory)))
        return drop;
    return zf_media_check(memory, is_read, media, size);
}

/* Follows each write of whole bytes that zf_memory_locate() gave. */
static inline void zf_memory_written(const struct zf_memory *memory, const uint8_t *media,
                                     unsigned size)
{
    if (ZF_UNLIKELY(zf_poison_any(memory->poison)))
        zf_poison_cure(memory->poison, media - memory->media, size);
}
