#include "dataplane/endpoint/order.h"

static uint32_t generation_of(const struct zf_worker *worker, uint32_t iface)
{
    return atomic_load_explicit(&worker->ifaces[iface].generation, memory_order_acquire);
}

struct zf_move_order zf_order_from(const struct zf_exchange *exchange,
                                   const struct zf_ldm_request *request)
{
    return (struct zf_move_order){
        .back = exchange->back,
        .iface = exchange->packet->iface,
        .generation = generation_of(exchange->worker, exchange->packet->iface),
        .buffer = {request->address, request->rkey,
                   zf_header_source(&request->header, exchange->settings->sid)},
        .size = request->size,
    };
}

bool zf_order_stands(const struct zf_worker *worker, const struct zf_move_order *order)
{
    if (!zf_iface_link(&worker->ifaces[order->iface]) ||
        generation_of(worker, order->iface) != order->generation)
        return false;

    const struct zf_endpoint_settings *settings = zf_endpoint_settings(order->back.endpoint);
    return settings->up && settings->incarnation == order->back.incarnation;
}

enum zf_drop zf_user_check(const struct zf_endpoint *endpoint, uint32_t user, uint32_t rkey,
                           bool is_read)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t id = zf_peer_id(user, settings->sid);
    struct zf_peer_policy peer = zf_endpoint_peer(endpoint, id);

    if (!zf_endpoint_row(endpoint, id) || peer.access == ZF_ACCESS_NONE ||
        (peer.access == ZF_ACCESS_RKEY_REQUIRED && rkey == ZF_RKEY_DEFAULT))
        return ZF_DROP_PEER_NOT_PERMITTED;
    if (!(settings->opcodes[peer.opcode_set] >> (is_read ? ZF_OP_READ : ZF_OP_WRITE) & 1))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    return ZF_DROP_NONE;
}

/* Trims `*size` to what lies together in the media. */
static enum zf_drop locate(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                           uint32_t offset, bool is_read, uint8_t **media, unsigned *size)
{
    const struct zf_memory *memory = zf_memory_of(endpoint);
    uint64_t address = buffer->address + offset;
    enum zf_drop drop = zf_memory_find(memory, address, buffer->rkey, is_read, media, size);

    if (!drop && !zf_permits_allow(zf_endpoint_permits(endpoint), buffer->user, address, is_read))
        return ZF_DROP_NOT_GRANTED;
    return drop || zf_media_is_trusted(memory) ? drop
                                               : zf_media_check(memory, is_read, media, size);
}

enum zf_drop zf_buffer_check(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                             bool is_read)
{
    const struct zf_pte *pte = zf_zmmu_translate(&endpoint->zmmu, buffer->address).pte;
    enum zf_drop drop = zf_user_check(endpoint, buffer->user, buffer->rkey, is_read);

    if (!drop)
        drop = zf_page_check(endpoint, pte, buffer->rkey, is_read);
    if (!drop &&
        !zf_permits_allow(zf_endpoint_permits(endpoint), buffer->user, buffer->address, is_read))
        return ZF_DROP_NOT_GRANTED;
    return drop;
}

enum zf_drop zf_buffer_load(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                            uint32_t offset, unsigned size, const uint8_t **bytes,
                            uint8_t spare[ZF_PAYLOAD_MAX])
{
    *bytes = spare;
    for (unsigned done = 0, part; done < size; done += part) {
        uint8_t *media;

        part = size - done;
        enum zf_drop drop = locate(endpoint, buffer, offset + done, true, &media, &part);
        if (drop)
            return drop;
        if (part == size)
            *bytes = media;
        else
            memcpy(spare + done, media, part);
    }
    return ZF_DROP_NONE;
}

enum zf_drop zf_buffer_store(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                             uint32_t offset, unsigned size, const uint8_t *bytes)
{
    for (unsigned done = 0, part; done < size; done += part) {
        uint8_t *media;

        part = size - done;
        enum zf_drop drop = locate(endpoint, buffer, offset + done, false, &media, &part);
        if (drop)
            return drop;
        /* Within one memory, the bytes may be in the same media. */
        memmove(media, bytes + done, part);
        zf_memory_written(zf_memory_of(endpoint), media, part);
    }
    return ZF_DROP_NONE;
}
