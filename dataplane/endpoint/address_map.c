/* A bridge's address map: its Requester Banks pick the protocol, and the ZMMU has the rest. */
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/p2p.h"

/* A flight's address has the bank's number above the offset. */
#define BANK_SHIFT 60
#define OFFSET_MASK ((UINT64_C(1) << BANK_SHIFT) - 1)

const struct zf_bank *zf_bank_at(const struct zf_endpoint *bridge, uint64_t address)
{
    const struct zf_banks *banks = zf_endpoint_banks(bridge);

    for (unsigned i = 0; banks && i < banks->count; i++)
        if (address - banks->items[i].base < banks->items[i].size)
            return &banks->items[i];
    return NULL;
}

const struct zf_request_kind *zf_bank_kind_for(const struct zf_bank *bank, uint32_t op)
{
    /* By `coherent`. */
    static const struct zf_request_kind *const kinds[2][ZF_HOST_OP_COUNT] = {
        [false][ZF_HOST_READ] = &zf_p2p_read_kind,
        [false][ZF_HOST_LARGE_READ] = &zf_p2p_read_kind,
        [false][ZF_HOST_WRITE] = &zf_p2p_write_kind,
        [false][ZF_HOST_PERSIST] = &zf_p2p_flush_kind,
        [false][ZF_HOST_POISON] = &zf_p2p_poison_kind,
        [true][ZF_HOST_READ] = &zf_cached_access_kind,
        [true][ZF_HOST_LARGE_READ] = &zf_cached_access_kind,
        [true][ZF_HOST_WRITE] = &zf_cached_access_kind,
        [true][ZF_HOST_ATOMIC] = &zf_cached_atomic_kind,
        [true][ZF_HOST_PERSIST] = &zf_cache_flush_kind,
        [true][ZF_HOST_CACHE] = &zf_cache_action_kind,
    };

    return op < ZF_HOST_OP_COUNT ? kinds[bank->coherent][op] : NULL;
}

/* An operation that runs on into a range of another protocol ends there. */
enum zf_host_status zf_p2p_locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    const struct zf_operation_detail *detail = zf_operation_detail(bridge, operation);
    uint64_t address = operation->address + operation->sent;
    const struct zf_bank *bank = zf_bank_at(&bridge->endpoint, address);

    if (!bank || zf_bank_kind_for(bank, detail->submission.op) != detail->kind ||
        address - bank->base > OFFSET_MASK - UINT32_MAX)
        return ZF_HOST_UNMAPPED;

    uint64_t offset = address - bank->base;
    *page = (struct zf_translation){&bank->page, (uint64_t)bank->number << BANK_SHIFT | offset,
                                    ZF_MIN(bank->size - offset, (uint64_t)UINT32_MAX)};
    return ZF_HOST_OK;
}

struct zf_request zf_p2p_request_of(const struct zf_outgoing *outgoing)
{
    const struct zf_flight *flight = outgoing->flight;
    const struct zf_header *given = &outgoing->header;
    struct zf_header header = zf_p2p_header(given->opcode, zf_peer_responder(given->dcid),
                                            flight->address >> BANK_SHIFT, given->tag);

    /* No responder goes by it. It tells one bridge from another in a capture. */
    header.scid = given->scid;
    return (struct zf_request){
        .header = header,
        .address = flight->address & OFFSET_MASK,
        .size = flight->size,
        .next_header = outgoing->next_header,
    };
}
