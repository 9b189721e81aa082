/* Interrupts. A vector stays pending at the bridge until a program takes it, so none is refused. */
#include "dataplane/endpoint/signals.h"

static enum zf_host_status prepare(struct zf_bridge *bridge ZF_UNUSED,
                                   struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    return operation->size == 1 && detail->submission.operands[1] < ZF_CONTEXT_VECTORS
               ? ZF_HOST_OK
               : ZF_HOST_INVALID;
}

static size_t build(uint8_t *out, const struct zf_outgoing *request)
{
    const struct zf_host_submission *submission = &request->detail->submission;

    return zf_interrupt_build(out, &request->header, request->next_header,
                              (struct zf_interrupt){submission->argument, submission->operands[1]});
}

const struct zf_request_kind zf_interrupt_kind = {
    .ocl = ZF_OCL_CORE64,
    .opcode = ZF_OP_INTERRUPT,
    .no_data = true,
    .keyless = true,
    .prepare = prepare,
    .locate = zf_context_locate,
    .build = build,
};

/* Clears the context's vectors, and forgets those of contexts that the bridge has lost since. */
static uint64_t take_pending(struct zf_bridge *bridge, uint32_t context)
{
    struct zf_signals *signals = bridge->signals;
    uint64_t vectors = 0;

    for (unsigned i = signals->pending_count; i-- > 0;) {
        struct zf_pending_interrupts *pending = &signals->pending[i];
        bool is_current = pending->life == zf_context_life(bridge, pending->context);

        if (is_current && pending->context != context)
            continue;
        vectors |= is_current ? pending->vectors : 0;
        *pending = signals->pending[--signals->pending_count];
    }
    return vectors;
}

static bool await(struct zf_worker *worker, struct zf_bridge *bridge,
                  struct zf_operation *operation)
{
    operation->result.value =
        take_pending(bridge, zf_operation_detail(bridge, operation)->submission.argument);
    operation->sent = operation->size;
    if (!operation->result.value)
        zf_offer_make(bridge, operation, true, worker->now);
    return true;
}

const struct zf_request_kind zf_take_interrupts_kind = {.no_data = true, .advance = await};

static void raise_vector(struct zf_bridge *bridge, struct zf_interrupt interrupt)
{
    struct zf_signals *signals = zf_offers_open(bridge);
    uint64_t vectors = take_pending(bridge, interrupt.context) | UINT64_C(1) << interrupt.vector;

    for (unsigned i = 0; i < signals->offer_count; i++) {
        struct zf_offer *offer = signals->offers[i];

        if (offer->for_interrupts && offer->context == interrupt.context) {
            offer->operation->result.value = vectors;
            zf_offer_close(bridge, offer);
            return;
        }
    }
    /* It is full only if the grants were replaced during this very call. */
    if (signals->pending_count < ZF_COUNT(signals->pending))
        signals->pending[signals->pending_count++] = (struct zf_pending_interrupts){
            vectors, zf_context_life(bridge, interrupt.context), interrupt.context};
}

static enum zf_drop execute(struct zf_exchange *exchange)
{
    struct zf_bridge *bridge = ZF_CONTAINER(exchange->back.endpoint, struct zf_bridge, endpoint);
    struct zf_interrupt interrupt;

    if (!zf_interrupt_parse(exchange->body, &interrupt))
        return ZF_DROP_MALFORMED;
    if (!zf_context_admit(bridge, interrupt.context, &exchange->header))
        return ZF_DROP_NO_CONTEXT;
    raise_vector(bridge, interrupt);
    return ZF_DROP_NONE;
}

const struct zf_service zf_interrupt_service = {
    .ocl = ZF_OCL_CORE64,
    .opcodes = 1U << ZF_OP_INTERRUPT,
    .keyless = true,
    .execute = execute,
};
