/* Checks, executes and answers the Core 64 requests that reach a memory. */
#include "dataplane/endpoint/responder.h"

#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/what_if.h"
#include "dataplane/wire/core64.h"

/* The media that a request covers: two pieces if it crosses from one page into the next. */
struct extent {
    uint8_t *first;
    uint8_t *second;
    unsigned first_size;
    unsigned size;
};

/* One request on its way through. */
struct access {
    struct zf_memory *memory;
    const struct zf_endpoint_settings *settings;
    struct zf_peer_policy peer;
    uint32_t requester; /* as in peer_id.h */
    struct zf_request request;
    bool in_theory; /* only the tables are asked, and not the media, which is the worker's */
    struct zf_response response;
    uint8_t gathered[ZF_PAYLOAD_MAX];
    uint8_t echo[ZF_NEXT_HEADER_SIZE];
};

const uint8_t zf_reason_for[ZF_DROP_COUNT] = {
    [ZF_DROP_MALFORMED] = ZF_REASON_MALFORMED_PKT,
    [ZF_DROP_BAD_AKEY] = ZF_REASON_INV_ACC_KEY,
    [ZF_DROP_UNSUPPORTED_OPCODE] = ZF_REASON_UNSUPPORTED_REQ,
    [ZF_DROP_BAD_ADDRESS] = ZF_REASON_UNSUP_SERV_ADDR_RES,
    [ZF_DROP_BAD_RKEY] = ZF_REASON_INV_ACC_PERM,
    [ZF_DROP_BAD_RKD] = ZF_REASON_INV_ACC_PERM,
    [ZF_DROP_NO_CONTEXT] = ZF_REASON_INV_ACC_PERM,
    [ZF_DROP_RECEIVER_NOT_READY] = ZF_REASON_RESP_NOT_READY0,
    [ZF_DROP_MESSAGE_INCOMPLETE] = ZF_REASON_PKT_EXE_ABORT,
    [ZF_DROP_BANK_DENIED] = ZF_REASON_INV_ACC_PERM,
    [ZF_DROP_LINE_BUSY] = ZF_REASON_RESP_NOT_READY0,
    [ZF_DROP_LINE_NOT_HELD] = ZF_REASON_PKT_EXE_ABORT,
    [ZF_DROP_NOT_GRANTED] = ZF_REASON_INV_ACC_PERM,
    [ZF_DROP_PEER_NOT_PERMITTED] = ZF_REASON_INV_ACC_PERM,
    [ZF_DROP_POISONED] = ZF_REASON_POISON_DATA_DET,
    [ZF_DROP_POISON_FULL] = ZF_REASON_POISON_DATA_FAIL,
    [ZF_DROP_MEDIA_FULL] = ZF_REASON_INSUFFICIENT_SPACE,
    [ZF_DROP_MEDIA_FAILED] = ZF_REASON_FATAL_MEDIA_CONTAIN,
    [ZF_DROP_MEDIA_BUSY] = ZF_REASON_RESP_NOT_READY1,
    [ZF_DROP_MEDIA_QUEUE_FULL] = ZF_REASON_RESP_NOT_READY1,
};

static inline enum zf_drop locate_piece(const struct access *access, uint64_t address,
                                        uint8_t **media, unsigned *size)
{
    const struct zf_request *request = &access->request;
    const struct zf_memory *memory = access->memory;
    bool is_read = request->header.opcode == ZF_OP_READ;
    enum zf_drop drop = zf_memory_find(memory, address, request->rkey, is_read, media, size);

    if (!drop)
        drop = zf_permit_check(&memory->endpoint, request, address);
    if (drop || access->in_theory || zf_media_is_trusted(memory))
        return drop;
    return zf_media_check(memory, is_read, media, size);
}

/* Checks every byte before any is touched, so that a refused request changes nothing. */
static inline enum zf_drop locate(const struct access *access, unsigned skip, unsigned size,
                                  struct extent *extent)
{
    uint64_t address = access->request.address;

    if (ZF_UNLIKELY(address > UINT64_MAX - (skip + size - 1)))
        return ZF_DROP_BAD_ADDRESS;
    *extent = (struct extent){.first_size = size, .size = size};

    enum zf_drop drop = locate_piece(access, address + skip, &extent->first, &extent->first_size);
    if (ZF_LIKELY(drop || extent->first_size == size))
        return drop;

    unsigned rest = size - extent->first_size;
    drop = locate_piece(access, address + skip + extent->first_size, &extent->second, &rest);
    return drop || extent->first_size + rest == size ? drop : ZF_DROP_BAD_ADDRESS;
}

static inline enum zf_drop execute_read(struct access *access)
{
    struct extent extent;
    enum zf_drop drop = locate(access, 0, access->request.size, &extent);

    if (ZF_UNLIKELY(drop))
        return drop;
    access->response.header.opcode = ZF_OP_READ_RESPONSE;
    access->response.size = extent.size;
    access->response.payload = extent.first;
    if (ZF_UNLIKELY(extent.second)) {
        memcpy(access->gathered, extent.first, extent.first_size);
        memcpy(access->gathered + extent.first_size, extent.second,
               extent.size - extent.first_size);
        access->response.payload = access->gathered;
    }
    return ZF_DROP_NONE;
}

static inline enum zf_drop execute_write(const struct access *access)
{
    const uint8_t *payload = access->request.payload;
    struct extent extent;
    enum zf_drop drop = locate(access, 0, access->request.size, &extent);

    if (ZF_UNLIKELY(drop))
        return drop;
    memcpy(extent.first, payload, extent.first_size);
    zf_memory_written(access->memory, extent.first, extent.first_size);
    if (ZF_UNLIKELY(extent.second)) {
        memcpy(extent.second, payload + extent.first_size, extent.size - extent.first_size);
        zf_memory_written(access->memory, extent.second, extent.size - extent.first_size);
    }
    return ZF_DROP_NONE;
}

static enum zf_drop execute_write_partial(const struct access *access)
{
    uint64_t mask = access->request.mask;
    struct zf_request_span span = zf_request_span(&access->request);
    unsigned skip = span.start;
    const struct zf_memory *memory = access->memory;
    struct extent extent;

    if (mask == UINT64_MAX)
        return execute_write(access);

    enum zf_drop drop = locate(access, skip, span.end - skip, &extent);
    /* Its first and last bytes may be those of a line, and yet it writes only part of that. */
    if (!drop && zf_poison_any(memory->poison) &&
        zf_poison_touches(memory->poison, extent.first - memory->media, extent.first_size))
        return ZF_DROP_POISONED;

    for (unsigned i = 0; !drop && i < extent.size; i++) {
        if (mask >> (skip + i) & 1)
            *(i < extent.first_size || !extent.second ? extent.first + i
                                                      : extent.second + (i - extent.first_size)) =
                access->request.payload[skip + i];
    }
    return drop;
}

static inline enum zf_drop execute(struct access *access)
{
    if (access->request.header.opcode == ZF_OP_READ)
        return execute_read(access);
    if (access->request.header.opcode == ZF_OP_WRITE)
        return execute_write(access);
    return execute_write_partial(access);
}

enum zf_drop zf_memory_write(struct zf_memory *memory, const struct zf_request *request)
{
    struct access access = {.memory = memory, .request = *request};

    return request->header.opcode == ZF_OP_WRITE ? execute_write(&access)
                                                 : execute_write_partial(&access);
}

static inline enum zf_drop screen(const struct access *access, bool well_formed)
{
    return zf_responder_screen(access->settings, access->peer, &access->request, well_formed);
}

/* May be NULL for a requester that there is no route to. */
static inline struct zf_duplicates *record_of(const struct access *access)
{
    if (zf_peer_is_abroad(access->requester))
        return zf_endpoint_record(&access->memory->endpoint, access->requester);
    return &access->memory->duplicates[access->requester];
}

/*
 * A write's outcome is remembered even if it was refused, or a late copy could land once the page
 * has been opened. Reading again does no harm.
 */
static inline enum zf_drop execute_once(struct access *access, const struct zf_sequence *sequence,
                                        enum zf_drop drop, uint64_t now)
{
    struct zf_duplicates *record = record_of(access);
    enum zf_novelty novelty = zf_duplicates_check(record, sequence, now);

    if (ZF_UNLIKELY(novelty == ZF_REQUEST_STALE))
        return ZF_DROP_STALE_REQUEST;
    if (ZF_UNLIKELY(novelty == ZF_REQUEST_REPEATED)) {
        access->response.reason = zf_duplicates_saved(record, sequence);
        return ZF_DROP_DUPLICATE_REQUEST;
    }

    if (ZF_LIKELY(!drop))
        drop = execute(access);
    if (access->request.header.opcode != ZF_OP_READ &&
        zf_reason_for[drop] != ZF_REASON_RESP_NOT_READY1)
        zf_duplicates_save(record, sequence, zf_reason_for[drop]);
    return drop;
}

static inline void start_response(struct access *access)
{
    access->response = (struct zf_response){.header = zf_header_reply(&access->request.header)};
    access->response.header.ocl = ZF_OCL_CORE64;
    access->response.header.deadline = access->settings->deadline;
}

static inline bool is_sequenced(const struct access *access)
{
    return access->request.next_header && access->settings->next_header && access->peer.next_header;
}

/* Fills in the response, and returns why the request was not executed, if it was not. */
static inline enum zf_drop serve(struct access *access, bool well_formed, uint64_t now)
{
    const struct zf_endpoint_settings *settings = access->settings;
    enum zf_drop drop = screen(access, well_formed);

    start_response(access);
    if (is_sequenced(access)) {
        struct zf_sequence sequence = zf_sequence_load(access->request.next_header);

        /* A packet with the wrong Access Key may be anyone's, so it must not touch the record. */
        if (ZF_LIKELY(drop != ZF_DROP_BAD_AKEY))
            drop = execute_once(access, &sequence, drop, now);
        sequence.incarnation = settings->incarnation;
        zf_sequence_store(access->echo, &sequence);
        access->response.next_header = access->echo;
    } else if (!drop) {
        drop = execute(access);
    }
    if (ZF_UNLIKELY(zf_reason_for[drop]))
        access->response.reason = zf_reason_for[drop];
    return drop;
}

static inline enum zf_drop answer(struct zf_worker *worker, struct access *access,
                                  const struct zf_packet *packet)
{
    const struct zf_endpoint *endpoint = &access->memory->endpoint;

    if (ZF_UNLIKELY(!zf_expects_response(packet->bytes)))
        return ZF_DROP_UNSUPPORTED_OPCODE;

    /* A request that cannot be answered is not executed either. */
    struct zf_egress egress =
        zf_endpoint_route(worker->ifaces, endpoint, access->settings, access->requester,
                          zf_packet_vc(packet->bytes), zf_packet_lot(packet->bytes));
    if (ZF_UNLIKELY(egress.drop))
        return egress.drop;

    bool well_formed = zf_core64_parse_request(packet->bytes, packet->size, &access->request);
    enum zf_drop drop = serve(access, well_formed, worker->now);
    if (ZF_LIKELY(!zf_drop_is_silent(drop))) {
        access->response.header.vc = egress.vc;
        zf_originate(worker, zf_build_response(worker->scratch, &access->response), egress.iface,
                     egress.link);
    }
    return drop;
}

static inline void start_access(struct access *access, const struct zf_iface *ifaces,
                                const struct zf_packet *packet)
{
    struct zf_endpoint *endpoint = ifaces[packet->iface].component;

    access->memory = zf_memory_of(endpoint);
    access->settings = zf_endpoint_settings(endpoint);
    access->in_theory = false;
    access->requester = zf_arrival_peer(ifaces, packet, access->settings->sid);
    access->peer = zf_endpoint_peer(endpoint, access->requester);
}

/* NULL for a plain read or write, and for what a memory has no use for. */
static inline const struct zf_service *service_for(const struct zf_memory *memory,
                                                   const uint8_t *packet)
{
    unsigned opcode = zf_packet_opcode(packet);

    if (ZF_UNLIKELY(zf_packet_ocl(packet) != ZF_OCL_CORE64 || !zf_opcode_is_access(opcode)))
        return zf_memory_service_for(packet);
    return memory->disk && opcode != ZF_OP_READ && zf_packet_flags(packet) & ZF_FLAG_PU
               ? &zf_persistent_write_service
               : NULL;
}

static inline enum zf_drop dispatch(struct zf_worker *worker, struct access *access,
                                    const struct zf_packet *packet)
{
    const struct zf_service *service = service_for(access->memory, packet->bytes);

    return service ? zf_serve(worker, &access->memory->endpoint, service, record_of(access), packet)
                   : answer(worker, access, packet);
}

enum zf_drop zf_memory_answer(struct zf_worker *worker, const struct zf_packet *packet)
{
    struct access access;

    start_access(&access, worker->ifaces, packet);
    return dispatch(worker, &access, packet);
}

void zf_respond_in_full(struct zf_worker *worker, struct zf_packet packet)
{
    struct access access;

    start_access(&access, worker->ifaces, &packet);
    if (!zf_admit(worker, &packet) || !zf_endpoint_admit(worker, access.settings, &packet))
        return;
    if (ZF_UNLIKELY(zf_memory_may_wait(access.memory))) {
        zf_media_receive(worker, access.memory, &packet);
        return;
    }

    enum zf_drop drop = dispatch(worker, &access, &packet);
    if (ZF_UNLIKELY(drop))
        zf_drop(worker, &packet, drop);
    else
        zf_consume(worker);
}

bool zf_series_open(const struct zf_worker *worker, const struct zf_packet *packet,
                    struct zf_series *series)
{
    const uint8_t *bytes = packet->bytes;
    struct access access;
    const struct zf_request *request = &access.request;

    start_access(&access, worker->ifaces, packet);
    if (!zf_media_is_trusted(access.memory) || zf_memory_may_wait(access.memory) ||
        !zf_pcrc_ok(bytes) || zf_packet_gc(bytes) ||
        zf_endpoint_guard(worker->ifaces, access.settings, packet) ||
        zf_endpoint_screen(access.settings, worker->ifaces[packet->iface].number, bytes) ||
        screen(&access, zf_core64_parse_request(bytes, packet->size, &access.request)) ||
        (request->header.opcode != ZF_OP_READ && request->header.opcode != ZF_OP_WRITE) ||
        zf_permits_of(zf_endpoint_permits(&access.memory->endpoint),
                      zf_header_source(&request->header, access.settings->sid)))
        return false;

    uint32_t requester = access.requester;
    *series = (struct zf_series){
        .memory = access.memory,
        .duplicates = is_sequenced(&access) ? record_of(&access) : NULL,
        .egress = zf_endpoint_route(worker->ifaces, &access.memory->endpoint, access.settings,
                                    requester, request->header.vc, zf_packet_lot(bytes)),
        .reply = zf_header_reply(&request->header),
        .incarnation = access.settings->incarnation,
        .size = request->size,
        .payload_at = request->payload ? request->payload - bytes : 0,
        .is_read = request->header.opcode == ZF_OP_READ,
        .has_rkey = request->has_rkey,
    };
    series->reply.vc = series->egress.vc;
    series->reply.deadline = access.settings->deadline;
    return !series->egress.drop && !series->egress.link->impairers[ZF_OUTBOUND];
}

ZF_COLD struct zf_ruling zf_responder_what_if(const struct zf_iface *ifaces,
                                              const struct zf_packet *packet, bool check_address)
{
    static const uint8_t no_data[ZF_PAYLOAD_MAX];
    struct zf_endpoint *endpoint = ifaces[packet->iface].component;
    struct access access = {0};
    struct extent extent;

    start_access(&access, ifaces, packet);
    access.in_theory = true;
    if (!zf_expects_response(packet->bytes))
        return (struct zf_ruling){.drop = ZF_DROP_UNSUPPORTED_OPCODE};

    struct zf_egress egress =
        zf_endpoint_route(ifaces, endpoint, access.settings, access.requester,
                          zf_packet_vc(packet->bytes), zf_packet_lot(packet->bytes));
    enum zf_drop drop =
        screen(&access, zf_core64_parse_request(packet->bytes, packet->size, &access.request));

    if (!drop && check_address)
        drop = locate(&access, 0, access.request.size, &extent);
    start_response(&access);
    access.response.header.vc = egress.vc;
    access.response.reason = zf_reason_for[drop];
    if (!drop && access.request.header.opcode == ZF_OP_READ) {
        access.response.header.opcode = ZF_OP_READ_RESPONSE;
        access.response.size = access.request.size;
        access.response.payload = no_data;
    }
    return (struct zf_ruling){drop, true, egress, access.response};
}
