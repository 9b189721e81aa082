/* Which kind of request carries each operation that is not a plain read or write. */
#include "dataplane/endpoint/atomics.h"
#include "dataplane/endpoint/atp_cache.h"
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/encapsulation.h"
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/move_kind.h"
#include "dataplane/endpoint/patterns.h"
#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/signals.h"
#include "dataplane/endpoint/sod.h"
#include "dataplane/endpoint/windows.h"

const struct zf_request_kind *zf_request_kind_for(uint32_t op)
{
    static const struct zf_request_kind *const kinds[ZF_HOST_OP_COUNT] = {
        [ZF_HOST_ATOMIC] = &zf_atomic_kind,
        [ZF_HOST_PERSIST] = &zf_flush_kind,
        [ZF_HOST_POISON] = &zf_poison_kind,
        [ZF_HOST_BUFFER_PUT] = &zf_buffer_put_kind,
        [ZF_HOST_BUFFER_GET] = &zf_buffer_get_kind,
        [ZF_HOST_MESSAGE] = &zf_message_kind,
        [ZF_HOST_UNRELIABLE_MESSAGE] = &zf_unreliable_message_kind,
        [ZF_HOST_RECEIVE] = &zf_receive_kind,
        [ZF_HOST_INTERRUPT] = &zf_interrupt_kind,
        [ZF_HOST_TAKE_INTERRUPTS] = &zf_take_interrupts_kind,
        [ZF_HOST_WATCH] = &zf_watch_kind,
        [ZF_HOST_CACHE] = &zf_cache_action_kind,
        [ZF_HOST_PATTERN] = &zf_pattern_kind,
        [ZF_HOST_ENCAPSULATED] = &zf_encap_kind,
        [ZF_HOST_ORDERED] = &zf_sod_kind,
        [ZF_HOST_TRANSLATE] = &zf_translate_kind,
        [ZF_HOST_EXPOSE] = &zf_expose_kind,
        [ZF_HOST_PEER_READ] = &zf_peer_read_kind,
        [ZF_HOST_PEER_WRITE] = &zf_peer_write_kind,
    };

    return op < ZF_COUNT(kinds) ? kinds[op] : NULL;
}
