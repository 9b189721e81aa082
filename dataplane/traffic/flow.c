#include "dataplane/traffic/flow.h"

#include <assert.h>

#include "base/random.h"
#include "dataplane/wire/core64.h"
#include "dataplane/wire/link.h"

enum {
    ETHERTYPE_AT = 12,
    FRAME_OVERHEAD = ZF_FLOW_PACKETS_AT + ZF_FCS_SIZE,
    SMALL_PACKET = ZF_FLOW_FRAME_MIN - FRAME_OVERHEAD,
    PACKET_OVERHEAD = ZF_FLOW_PAYLOAD_AT + 4,
};

_Static_assert(ZF_FLOW_PACKET_MAX == PACKET_OVERHEAD + ZF_PAYLOAD_MAX, "the largest Write");

static void build_frame_header(struct zf_flow *flow)
{
    const struct zf_flow_config *config = &flow->config;
    struct zf_link_header link = {
        .version = ZF_LINK_VERSION, .kind = ZF_LINK_PACKETS, .count = flow->packets_per_frame};
    uint16_t ethertype = htobe16(config->ethertype);
    uint8_t *header = flow->frame_header;

    memcpy(header, config->destination_mac, sizeof(config->destination_mac));
    memcpy(header + sizeof(config->destination_mac), config->source_mac,
           sizeof(config->source_mac));
    memcpy(header + ETHERTYPE_AT, &ethertype, sizeof(ethertype));
    zf_link_header_store(header + ZF_FLOW_PACKETS_AT - ZF_LINK_HEADER_SIZE, &link);
}

static void build_template(struct zf_flow *flow, unsigned index, uint64_t *random)
{
    uint8_t payload[ZF_PAYLOAD_MAX];
    struct zf_request write = {
        .header = {.dcid = flow->config.dcid,
                   .scid = flow->config.scid,
                   .tag = index,
                   .deadline = flow->config.deadline,
                   .ocl = ZF_OCL_CORE64,
                   .opcode = ZF_OP_WRITE},
        .rkey = flow->signature,
        .has_rkey = true,
        .size = flow->packet_size - PACKET_OVERHEAD,
        .payload = payload,
    };

    zf_random_fill(random, payload, write.size);
    zf_core64_build_request(flow->templates[index], &write);
}

void zf_flow_init(struct zf_flow *flow, const struct zf_flow_config *config)
{
    unsigned room = config->frame_size - FRAME_OVERHEAD;
    uint64_t random = config->seed;

    assert(config->frame_size >= ZF_FLOW_FRAME_MIN && config->frame_size <= ZF_FLOW_FRAME_MAX);
    flow->config = *config;
    flow->packet_size = config->frame_size > ZF_FLOW_SINGLE_MAX ? SMALL_PACKET : room & ~3U;
    flow->packets_per_frame = room / flow->packet_size;
    flow->signature = zf_random_next(&random);
    build_frame_header(flow);
    for (unsigned i = 0; i < ZF_FLOW_TEMPLATES; i++)
        build_template(flow, i, &random);
}

size_t zf_flow_write_frame(const struct zf_flow *flow, uint64_t sequence, uint8_t *frame)
{
    size_t length = flow->config.frame_size - ZF_FCS_SIZE;
    size_t size = flow->packet_size;
    uint8_t *packet = frame + ZF_FLOW_PACKETS_AT;

    memcpy(frame, flow->frame_header, ZF_FLOW_PACKETS_AT);
    for (unsigned i = 0; i < flow->packets_per_frame; i++, sequence++, packet += size) {
        memcpy(packet, zf_flow_template(flow, sequence), size);
        zf_store64(packet + ZF_FLOW_SEQUENCE_AT, sequence);
        zf_packet_seal(packet, size);
    }
    if (packet < frame + length)
        memset(packet, 0, frame + length - packet);
    return length;
}
