/* A memory as its worker sees it. */
#pragma once

#include "dataplane/endpoint/duplicates.h"
#include "dataplane/endpoint/private.h"

struct zf_memory {
    struct zf_endpoint endpoint;
    uint8_t *media;
    uint64_t size;
    struct zf_duplicates *duplicates; /* by the requester's CID */
};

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

/* False if packets with this one's header are not for a series. Its ECRC need not be good. */
bool zf_series_open(const struct zf_worker *worker, const struct zf_packet *packet,
                    struct zf_series *series);

/* A page that holds the default key is open to all. */
static inline bool zf_key_opens(uint32_t lock, uint32_t key)
{
    return (lock == key && lock != ZF_RKEY_NO_ACCESS) || lock == ZF_RKEY_DEFAULT;
}

/* Finds the media behind `address`, and trims `*size` to what lies in its page. */
ZF_ALWAYS_INLINE enum zf_drop zf_memory_locate(const struct zf_memory *memory, uint64_t address,
                                               uint32_t rkey, bool is_read, uint8_t **media,
                                               unsigned *size)
{
    struct zf_translation page = zf_zmmu_translate(&memory->endpoint.zmmu, address);

    if (ZF_UNLIKELY(!page.pte))
        return ZF_DROP_BAD_ADDRESS;
    if (ZF_UNLIKELY(!zf_key_opens(page.pte->rw_rkey, rkey) &&
                    !(is_read && zf_key_opens(page.pte->ro_rkey, rkey))))
        return ZF_DROP_BAD_RKEY;
    *size = ZF_MIN(*size, page.span);
    if (ZF_UNLIKELY(page.address >= memory->size || *size > memory->size - page.address))
        return ZF_DROP_BAD_ADDRESS;
    *media = memory->media + page.address;
    return ZF_DROP_NONE;
}
