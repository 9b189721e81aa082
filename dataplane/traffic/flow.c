#include "dataplane/traffic/flow.h"

#include <assert.h>

#include "base/random.h"
#include "dataplane/wire/core64.h"

enum {
    SMALL_PACKET = ZF_FLOW_FRAME_MIN - ZF_FLOW_PACKETS_AT - ZF_FCS_SIZE,
    PACKET_OVERHEAD = ZF_FLOW_PAYLOAD_AT + 4,
    PACKET_MIN = PACKET_OVERHEAD + 8, /* the checker compares payloads eight bytes at a time */
    FIRST_DYNAMIC_PORT = 49152,
    CHUNK = 16,
};

/* Multiples of the golden ratio visit the pairs evenly, yet never in their order. */
#define GOLDEN_RATIO 0x9e3779b9U

_Static_assert(ZF_FLOW_PACKET_MAX == PACKET_OVERHEAD + ZF_PAYLOAD_MAX, "the largest Write");
_Static_assert(ZF_MTU_MAX / SMALL_PACKET <= ZF_BUNDLE_MAX, "the largest bundle");

static unsigned header_size(const struct zf_framing *framing)
{
    return ZF_FLOW_PACKETS_AT + (framing->vlan ? ZF_VLAN_SIZE : 0) +
           (framing->udp ? ZF_IPV4_SIZE + ZF_UDP_SIZE : 0);
}

static unsigned room_in(const struct zf_framing *framing, unsigned frame_size)
{
    return frame_size - ZF_FCS_SIZE - header_size(framing);
}

static unsigned packet_size_for(unsigned room)
{
    return room > ZF_FLOW_PACKET_MAX ? SMALL_PACKET : room & ~3U;
}

unsigned zf_flow_frame_min(const struct zf_framing *framing)
{
    return ZF_MAX(header_size(framing) + PACKET_MIN + ZF_FCS_SIZE, ZF_FLOW_FRAME_MIN);
}

double zf_flow_packets_per_frame(const struct zf_framing *framing, const struct zf_mix *mix)
{
    unsigned packets = 0;
    double frames = 0;

    for (const struct zf_mix_part *part = mix->parts; part < mix->parts + mix->count; part++) {
        unsigned room = room_in(framing, part->size);

        packets += room / packet_size_for(room) * part->weight;
        frames += part->weight;
    }
    return packets / frames;
}

static struct zf_header header_of_pair(const struct zf_flow_config *config, unsigned pair)
{
    return (struct zf_header){
        .dcid = (config->dcid + pair % (config->more_dcids + 1U)) % ZF_CID_COUNT,
        .scid = (config->scid + pair % (config->more_scids + 1U)) % ZF_CID_COUNT,
        .deadline = config->deadline,
        .akey = config->akey,
        .ocl = ZF_OCL_CORE64,
        .opcode = ZF_OP_WRITE,
    };
}

static uint64_t first_bytes_of_pair(const struct zf_flow_config *config, unsigned pair)
{
    struct zf_header header = header_of_pair(config, pair);
    uint8_t bytes[ZF_PACKET_MIN];

    zf_header_store(bytes, SMALL_PACKET, &header, 0);
    return zf_load64(bytes);
}

static void build_template(const struct zf_flow_config *config, struct zf_flow_shape *shape,
                           unsigned tag, uint64_t *random)
{
    uint8_t payload[ZF_PAYLOAD_MAX];
    struct zf_request write = {
        .header = header_of_pair(config, 0),
        .rkey = config->signature,
        .has_rkey = true,
        .size = shape->packet_size - PACKET_OVERHEAD,
        .payload = payload,
    };

    write.header.tag = tag;
    zf_random_fill(random, payload, write.size);
    zf_core64_build_request(shape->templates[tag % ZF_FLOW_TEMPLATES], &write);
}

static uint32_t measure_flips(const struct zf_flow_shape *shape, uint64_t id_flips, uint64_t stamp)
{
    size_t last = shape->packet_size - 4;
    uint8_t packet[ZF_FLOW_PACKET_MAX];

    memcpy(packet, shape->templates[0], shape->packet_size);
    zf_store64(packet, zf_load64(packet) ^ id_flips);
    zf_store64(packet + ZF_FLOW_STAMP_AT, stamp);
    zf_packet_seal(packet, shape->packet_size);
    return zf_load32(packet + last) ^ zf_load32(shape->templates[0] + last);
}

static void tabulate_flips(const struct zf_flow *flow, struct zf_flow_shape *shape)
{
    for (unsigned byte = 0; byte < ZF_FLOW_SEQUENCE_BYTES; byte++) {
        uint32_t *flips = shape->sequence_flips[byte];

        flips[0] = 0;
        for (uint64_t value = 1; value < 256; value++) {
            uint64_t rest = value & (value - 1);

            flips[value] = rest ? flips[rest] ^ flips[value ^ rest]
                                : measure_flips(shape, 0, value << 8 * byte);
        }
    }
    for (uint64_t pair = 0; pair < flow->pairs; pair++)
        shape->pair_flips[pair] =
            measure_flips(shape, flow->id_flips[pair], pair << ZF_FLOW_SEQUENCE_BITS);
}

static void build_shape(struct zf_flow *flow, unsigned index, uint64_t *random)
{
    const struct zf_flow_config *config = &flow->config;
    struct zf_flow_shape *shape = &flow->shapes[index];
    unsigned frame_size = config->mix.parts[index].size;
    unsigned room = room_in(&config->framing, frame_size);

    assert(frame_size >= zf_flow_frame_min(&config->framing) && room <= ZF_MTU_MAX);
    shape->length = frame_size - ZF_FCS_SIZE;
    shape->packet_size = packet_size_for(room);
    shape->packets = room / shape->packet_size;
    zf_frame_store_header(
        shape->header, &config->framing, &config->to,
        &(struct zf_link_header){ZF_LINK_VERSION, ZF_LINK_PACKETS, shape->packets});
    if (config->framing.udp)
        zf_frame_finish_udp(zf_frame_ipv4(shape->header + flow->header_size), room);
    for (unsigned i = 0; i < ZF_FLOW_TEMPLATES; i++)
        build_template(config, shape, index * ZF_FLOW_TEMPLATES + i, random);
    tabulate_flips(flow, shape);
}

/* Shuffles as it adds. */
static void add_to_order(struct zf_flow *flow, unsigned shape, uint64_t *random)
{
    unsigned place = zf_random_below(random, flow->cycle + 1);

    assert(flow->cycle < ZF_MIX_FRAMES);
    flow->shape_order[flow->cycle++] = flow->shape_order[place];
    flow->shape_order[place] = shape;
}

void zf_flow_init(struct zf_flow *flow, const struct zf_flow_config *config)
{
    uint64_t random = config->seed;

    flow->config = *config;
    flow->header_size = header_size(&config->framing);
    flow->pairs = ZF_MAX(config->more_scids, config->more_dcids) + 1;
    flow->cycle = 0;
    for (unsigned pair = 0; pair < flow->pairs; pair++)
        flow->id_flips[pair] = first_bytes_of_pair(config, pair) ^ first_bytes_of_pair(config, 0);
    for (unsigned shape = 0; shape < config->mix.count; shape++) {
        build_shape(flow, shape, &random);
        for (unsigned i = 0; i < config->mix.parts[shape].weight; i++)
            add_to_order(flow, shape, &random);
    }
}

/* For CHUNK bytes or more. Up to four chunks take less time than the call of memcpy() would. */
ZF_ALWAYS_INLINE void copy(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size > 4 * CHUNK) {
        memcpy(to, from, size);
        return;
    }
    memcpy(to, from, CHUNK);
    if (size > 2 * CHUNK)
        memcpy(to + CHUNK, from + CHUNK, CHUNK);
    if (size > 3 * CHUNK)
        memcpy(to + 2 * CHUNK, from + 2 * CHUNK, CHUNK);
    memcpy(to + size - CHUNK, from + size - CHUNK, CHUNK);
}

ZF_ALWAYS_INLINE const struct zf_flow_shape *advance(const struct zf_flow *flow,
                                                     struct zf_flow_cursor *cursor)
{
    const struct zf_flow_shape *shape = &flow->shapes[flow->shape_order[cursor->place]];

    cursor->place = cursor->place + 1 < flow->cycle ? cursor->place + 1 : 0;
    cursor->sequence += shape->packets;
    cursor->frames++;
    cursor->bytes += shape->length + ZF_FCS_SIZE;
    return shape;
}

void zf_flow_skip(const struct zf_flow *flow, struct zf_flow_cursor *cursor, unsigned frames)
{
    while (frames--)
        advance(flow, cursor);
}

size_t zf_flow_write_frame(const struct zf_flow *flow, struct zf_flow_cursor *cursor,
                           uint8_t *restrict frame)
{
    uint32_t turn = (uint32_t)(cursor->frames + flow->config.seed) * GOLDEN_RATIO;
    uint64_t pair = (uint64_t)turn * flow->pairs >> 32;
    uint64_t sequence = cursor->sequence;
    const struct zf_flow_shape *shape = advance(flow, cursor);
    size_t size = shape->packet_size;
    uint8_t *packet = frame + flow->header_size;

    copy(frame, shape->header, flow->header_size);
    if (flow->config.spread_udp)
        zf_store_be16(zf_frame_ipv4(packet) + ZF_IPV4_SIZE, FIRST_DYNAMIC_PORT + pair);
    for (; sequence < cursor->sequence; sequence++, packet += size) {
        const uint8_t *template = shape->templates[sequence % ZF_FLOW_TEMPLATES];

        copy(packet, template, size);
        zf_store64(packet, zf_load64(template) ^ flow->id_flips[pair]);
        zf_store64(packet + ZF_FLOW_STAMP_AT, pair << ZF_FLOW_SEQUENCE_BITS | sequence);
        zf_store32(packet + size - 4,
                   zf_load32(template + size - 4) ^ zf_flow_ecrc_flips(shape, pair, sequence));
    }
    if (packet < frame + shape->length)
        memset(packet, 0, frame + shape->length - packet);
    return shape->length;
}
