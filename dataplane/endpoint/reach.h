/* For a kind whose requests reach beyond the page that the bridge has found, or use its buffer. */
#pragma once

#include "dataplane/endpoint/request_kind.h"

/* The `size` bytes at the submission's `offset`, or NULL if they are not all in the buffer. */
static inline uint8_t *zf_operand_bytes(const struct zf_bridge *bridge,
                                        const struct zf_operation *operation, uint64_t size)
{
    const struct zf_session *session = &bridge->seating->seats[operation->seat]->session;
    uint64_t offset = zf_operation_detail(bridge, operation)->submission.offset;

    return offset <= session->data_size && size <= session->data_size - offset
               ? session->data + offset
               : NULL;
}

/*
 * Whether `size` bytes from `address`, which are at most a page, lie end to end in the Data Space
 * of the responder that `page` is in. If so, `*there` is where they start.
 */
static inline bool zf_reaches(const struct zf_bridge *bridge, const struct zf_pte *page,
                              uint64_t address, uint32_t size, uint64_t *there)
{
    for (uint32_t done = 0; done < size;) {
        struct zf_translation next = zf_zmmu_translate(&bridge->endpoint.zmmu, address + done);

        if (!next.pte || next.pte->control || next.pte->destination != page->destination ||
            next.pte->subnet != page->subnet || (done && next.address != *there + done))
            return false;
        *there = next.address - done;
        done += next.span;
    }
    return size > 0;
}
