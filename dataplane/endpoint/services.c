/* Which service executes each request that is not a plain read or write. */
#include "dataplane/endpoint/atomics.h"
#include "dataplane/endpoint/atp_cache.h"
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/encapsulation.h"
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/mover.h"
#include "dataplane/endpoint/p2p.h"
#include "dataplane/endpoint/patterns.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/signals.h"
#include "dataplane/endpoint/sod.h"
#include "dataplane/endpoint/windows.h"

static const struct zf_service *const memory_services[] = {
    &zf_p2p_read_service,
    &zf_p2p_change_service,
    &zf_line_grant_service,
    &zf_line_claim_service,
    &zf_line_return_service,
    &zf_atomic_service,
    &zf_line_read_service,
    &zf_flush_service,
    &zf_poison_service,
    &zf_large_read_service,
    &zf_buffer_service,
    &zf_piece_response_service,
    &zf_pattern_set_service,
    &zf_pattern_search_service,
    &zf_encap_service,
    &zf_sod_service,
    &zf_translation_service,
    &zf_invalidated_service,
    NULL,
};

static const struct zf_service *const bridge_services[] = {
    &zf_window_read_service,
    &zf_window_write_service,
    &zf_message_service,
    &zf_unreliable_message_service,
    &zf_interrupt_service,
    &zf_notification_service,
    &zf_recall_service,
    &zf_invalidate_service,
    NULL,
};

static const struct zf_service *find(const struct zf_service *const *services,
                                     const uint8_t *packet)
{
    for (; *services; services++)
        if ((*services)->ocl == zf_packet_ocl(packet) &&
            (*services)->opcodes >> zf_packet_opcode(packet) & 1)
            break;
    return *services;
}

const struct zf_service *zf_memory_service_for(const uint8_t *packet)
{
    return find(memory_services, packet);
}

const struct zf_service *zf_bridge_service_for(const uint8_t *packet)
{
    return find(bridge_services, packet);
}
