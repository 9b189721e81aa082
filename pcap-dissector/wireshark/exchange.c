/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/exchange.h"

#include <epan/proto_data.h>

enum {
    /* Bounds on what one packet can cost, whatever the file holds. */
    HOPS_MAX = 256,
    EARLIER_MAX = 8,
    /* No requester waits so many seconds before it tries again. */
    RETRY_SECONDS_MAX = 10,
    /* The rest of a Next Header may change when a request is repeated. */
    SEQUENCE_BYTES = 12,
};

static wmem_map_t *latest_by_tag;

void zf_ws_exchanges_register(void)
{
    latest_by_tag = zf_ws_index_new();
    zf_ws_access_register();
}

static uint64_t sequence_of(const struct zf_ws_packet *packet)
{
    const struct zf_wire_value *header = zf_wire_get(&packet->wire, ZF_F_NEXT_HDR);

    return header ? zf_ws_hash(ZF_WS_HASH_START, header->bytes, SEQUENCE_BYTES) : 0;
}

/* The same for a request and its response. */
static uint64_t key_of(const struct zf_ws_packet *packet, bool any_responder)
{
    bool request = zf_packet_is_request(packet->bytes);
    uint32_t source = zf_ws_number(packet, ZF_F_SSID) << 12 | zf_packet_scid(packet->bytes);
    uint32_t destination = zf_ws_number(packet, ZF_F_DSID) << 12 | zf_packet_dcid(packet->bytes);
    uint32_t parts[] = {
        request ? source : destination,
        any_responder ? UINT32_MAX
        : request     ? destination
                      : source,
        zf_ws_has(packet, ZF_F_TAG) ? zf_packet_tag(packet->bytes) : ZF_TAG_COUNT,
        /* Other OpClasses are answered by Core 64's acknowledgement. */
        zf_packet_is_control(packet->bytes),
        packet->point->fabric,
        /* Hundreds of its requests may be in flight, with only sixteen tags. */
        zf_packet_is_p2p(packet->bytes) ? sequence_of(packet) : 0,
    };

    return zf_ws_hash(ZF_WS_HASH_START, parts, sizeof(parts));
}

static uint64_t content_of(const struct zf_ws_packet *packet)
{
    static const bool changes[ZF_F_COUNT] = {
        [ZF_F_VC] = true,   [ZF_F_DEADLINE] = true, [ZF_F_ECN] = true,      [ZF_F_PCRC] = true,
        [ZF_F_ECRC] = true, [ZF_F_OCL] = true,      [ZF_F_NEXT_HDR] = true,
    };
    uint64_t hash = sequence_of(packet) ^ ZF_WS_HASH_START;

    /* The last hop of a directed relay may turn Control into DR. */
    if (!zf_packet_is_control(packet->bytes))
        hash += zf_packet_ocl(packet->bytes);
    for (size_t i = 0; i < packet->wire.count; i++) {
        const struct zf_wire_value *value = &packet->wire.values[i];

        if (!changes[value->field])
            hash = value->bytes ? zf_ws_hash(hash, value->bytes, value->size)
                                : zf_ws_hash(hash, &value->number, sizeof(value->number));
    }
    return hash;
}

/* With the deadline, which shows a second passage through one place to be a later hop. */
static uint64_t hop_of(const struct zf_ws_packet *packet)
{
    return packet->point->hop + zf_packet_deadline(packet->bytes);
}

static bool is_unreliable(const struct zf_ws_packet *packet)
{
    const char *name =
        zf_opcode_name(zf_packet_ocl(packet->bytes), zf_packet_opcode(packet->bytes));

    return zf_ws_number(packet, ZF_F_UN) || zf_packet_ocl(packet->bytes) == ZF_OCL_MULTICAST ||
           (name && (strstr(name, ".unrel") || strstr(name, ".ln_notification")));
}

/* Takes the latest sighting at this hop out of the list, and returns it. */
static struct zf_ws_sighting *take_hop(struct zf_ws_leg *leg, uint64_t hop)
{
    struct zf_ws_sighting **link = &leg->hops;

    for (unsigned i = 0; *link && i < HOPS_MAX; i++, link = &(*link)->next) {
        struct zf_ws_sighting *found = *link;

        if (found->hop == hop) {
            *link = found->next;
            return found;
        }
    }
    *link = NULL;
    return NULL;
}

static struct zf_ws_sighting *sight(const struct zf_ws_packet *packet,
                                    struct zf_ws_exchange *exchange, struct zf_ws_leg *leg)
{
    struct zf_ws_sighting *sighting = wmem_new(wmem_file_scope(), struct zf_ws_sighting);
    const struct zf_ws_sighting *before = take_hop(leg, hop_of(packet));

    *sighting = (struct zf_ws_sighting){.exchange = exchange,
                                        .frame = packet->pinfo->num,
                                        .time = packet->pinfo->abs_ts,
                                        .hop = hop_of(packet),
                                        .iface = packet->point->iface,
                                        .dropped = packet->point->dropped != NULL,
                                        .next = leg->hops};
    leg->hops = sighting;
    if (!leg->first_frame) {
        leg->first_frame = sighting->frame;
        leg->first_hop = sighting->hop;
    }

    /* A node may record a packet as it passes, and once more as it drops it. */
    bool echo = before && sighting->dropped && !before->dropped;

    if (before)
        sighting->repeats = echo || before->repeats ? before->repeats : before->frame;
    if (sighting->hop == leg->first_hop && !echo)
        leg->latest_frame = sighting->frame;
    else
        sighting->same_as = leg->latest_frame;
    return sighting;
}

/* Without a sequence number, a request may be made anew in the very words of the last. */
static bool starts_anew(const struct zf_ws_packet *packet, const struct zf_ws_exchange *exchange)
{
    if (exchange->sequence || hop_of(packet) != exchange->requests.first_hop)
        return false;
    return exchange->complete ||
           packet->pinfo->abs_ts.secs - exchange->requests.hops->time.secs > RETRY_SECONDS_MAX;
}

static struct zf_ws_exchange *open_exchange(const struct zf_ws_packet *packet, uint64_t content)
{
    struct zf_ws_exchange *exchange = wmem_new(wmem_file_scope(), struct zf_ws_exchange);

    *exchange = (struct zf_ws_exchange){
        .requests.content = content,
        .earlier = zf_ws_index_get(latest_by_tag, key_of(packet, false)),
        .access = zf_ws_access_begin(packet),
        .sequence = sequence_of(packet),
        .address = zf_ws_number(packet, ZF_F_ADDR),
        .relayed_by = zf_ws_relayed_by(packet),
        .dcid = zf_packet_dcid(packet->bytes),
        .read_size = zf_ws_read_size(packet),
        .ocl = zf_packet_ocl(packet->bytes),
        .opcode = zf_packet_opcode(packet->bytes),
        .has_address = zf_ws_has(packet, ZF_F_ADDR),
        .wants_response = zf_ws_has(packet, ZF_F_TAG) && packet->wire.kind != &zf_wire_common,
    };
    zf_ws_index_set(latest_by_tag, key_of(packet, false), exchange);
    if (exchange->relayed_by >= 0)
        zf_ws_index_set(latest_by_tag, key_of(packet, true), exchange);
    return exchange;
}

/* The latest with the packet's tag, or an earlier one that has its sequence number. */
static struct zf_ws_exchange *find_exchange(const struct zf_ws_packet *packet, bool any_responder)
{
    struct zf_ws_exchange *latest = zf_ws_index_get(latest_by_tag, key_of(packet, any_responder));
    struct zf_ws_exchange *exchange = latest;
    uint64_t sequence = sequence_of(packet);

    if (!sequence || !latest)
        return latest;
    for (unsigned i = 0; exchange && i < EARLIER_MAX; i++, exchange = exchange->earlier)
        if (exchange->sequence == sequence)
            return exchange;
    return latest->sequence ? NULL : latest;
}

static struct zf_ws_sighting *see_request(const struct zf_ws_packet *packet)
{
    struct zf_ws_exchange *exchange = find_exchange(packet, false);
    uint64_t content = content_of(packet);

    if (!exchange || exchange->requests.content != content || starts_anew(packet, exchange))
        exchange = open_exchange(packet, content);

    struct zf_ws_sighting *sighting = sight(packet, exchange, &exchange->requests);

    sighting->view = exchange->access ? exchange->access->asked : NULL;
    /* What follows an unreliable packet in the same words is another packet. */
    if (is_unreliable(packet)) {
        exchange->complete = true;
        exchange->wants_response = false;
        sighting->repeats = 0;
    }
    return sighting;
}

/* A response retraces its request's hops, so it belongs to the latest here that lacks one. */
static const struct zf_ws_sighting *pair(const struct zf_ws_sighting *response)
{
    struct zf_ws_sighting *here = NULL, *first = NULL;

    for (struct zf_ws_sighting *request = response->exchange->requests.hops; request;
         request = request->next) {
        if (request->iface == response->iface && !request->response_in) {
            request->response_in = response->frame;
            return request;
        }
        if (request->iface == response->iface && !here)
            here = request;
        first = request;
    }
    return here ? here : first;
}

/* The pieces of a large read are not repeats of one another, nor is an answer one of "held". */
static struct zf_ws_leg *leg_of(struct zf_ws_exchange *exchange, uint32_t piece)
{
    if (!piece)
        return &exchange->responses;
    if (!exchange->pieces)
        exchange->pieces = wmem_tree_new(wmem_file_scope());
    if (!wmem_tree_lookup32(exchange->pieces, piece))
        wmem_tree_insert32(exchange->pieces, piece, wmem_new0(wmem_file_scope(), struct zf_ws_leg));
    return wmem_tree_lookup32(exchange->pieces, piece);
}

static struct zf_ws_sighting *see_response(const struct zf_ws_packet *packet)
{
    struct zf_ws_exchange *exchange = find_exchange(packet, false);
    struct zf_ws_exchange *directed = find_exchange(packet, true);

    /* A component may answer a directed request from whatever CID it has. */
    if (directed && (!exchange || (exchange->complete && directed->requests.first_frame >
                                                             exchange->requests.first_frame)))
        exchange = directed;
    if (!exchange)
        return NULL;

    uint64_t content = content_of(packet);

    if (exchange->access && content != exchange->responses.content)
        exchange->answer = zf_ws_access_answer(exchange->access, packet);
    exchange->responses.content = content;
    exchange->complete = !packet->point->dropped;

    uint32_t piece = zf_ws_number(packet, ZF_F_PIECE) + zf_ws_number(packet, ZF_F_HELD);
    struct zf_ws_sighting *sighting = sight(packet, exchange, leg_of(exchange, piece));

    sighting->view = exchange->answer;
    sighting->request = pair(sighting);
    return sighting;
}

const struct zf_ws_sighting *zf_ws_sighting_of(const struct zf_ws_packet *packet, unsigned offset)
{
    packet_info *pinfo = packet->pinfo;
    uint32_t key = (uint32_t)pinfo->curr_layer_num << 24 | offset;

    if (PINFO_FD_VISITED(pinfo))
        return p_get_proto_data(wmem_file_scope(), pinfo, zf_ws_protocol, key);
    /* An ICMP error quotes a datagram, which was not sent again. */
    if (pinfo->flags.in_error_pkt)
        return NULL;

    struct zf_ws_sighting *sighting =
        zf_packet_is_request(packet->bytes) ? see_request(packet) : see_response(packet);

    if (sighting)
        p_add_proto_data(wmem_file_scope(), pinfo, zf_ws_protocol, key, sighting);
    return sighting;
}
