/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/summary.h"

#include <wsutil/utf8_entities.h>

#include "control/layout/incidents.h"
#include "dataplane/wire/encap.h"
#include "pcap-dissector/wireshark/io.h"

/* Only a bridge's own requests, and the answers to them, have its CID. */
static const char *direct_address(const struct zf_ws_packet *packet, bool source)
{
    const uint8_t *bytes = packet->bytes;
    bool request = zf_packet_is_request(bytes);
    unsigned cid = request ? zf_packet_scid(bytes) : zf_packet_dcid(bytes);

    if ((source == request) != (cid != 0))
        return wmem_strdup_printf(packet->pinfo->pool, "memory %u",
                                  zf_p2p_responder(zf_packet_tag(bytes)));
    return cid ? wmem_strdup_printf(packet->pinfo->pool, "%u", cid) : "bridge";
}

static const char *plain_address(const struct zf_ws_packet *packet, bool source)
{
    wmem_allocator_t *pool = packet->pinfo->pool;
    enum zf_wire_field_id subnet = source ? ZF_F_SSID : ZF_F_DSID;
    unsigned cid = source ? zf_packet_scid(packet->bytes) : zf_packet_dcid(packet->bytes);

    if (zf_packet_is_p2p(packet->bytes))
        return direct_address(packet, source);
    if (!source && zf_packet_ocl(packet->bytes) == ZF_OCL_MULTICAST)
        return wmem_strdup_printf(pool, "group %u", cid);
    if (zf_ws_has(packet, subnet))
        return wmem_strdup_printf(pool, "%" PRIu64 ":%u", zf_ws_number(packet, subnet), cid);
    return wmem_strdup_printf(pool, "%u", cid);
}

/* The far end of a directed request may have no CID, so it is named after the relay's interface. */
const char *zf_ws_address(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                          bool source)
{
    wmem_allocator_t *pool = packet->pinfo->pool;

    if (source && sighting && sighting->request && sighting->exchange->relayed_by >= 0)
        return wmem_strdup_printf(pool, "peer of %u.%d", sighting->exchange->dcid,
                                  sighting->exchange->relayed_by);
    if (!source && zf_ws_relayed_by(packet) >= 0)
        return wmem_strdup_printf(pool, "peer of %u.%d", zf_packet_dcid(packet->bytes),
                                  zf_ws_relayed_by(packet));
    return plain_address(packet, source);
}

static bool is_acronym(const char *word)
{
    return strcmp(word, "cas") == 0 || strcmp(word, "ln") == 0;
}

/* "core64.read_response" becomes "Core64 Read Response", and "ldm1.ldm1_read" "LDM1 Read". */
static void append_kind(wmem_allocator_t *pool, wmem_strbuf_t *text, unsigned ocl, unsigned opcode)
{
    const char *name = zf_opcode_name(ocl, opcode);
    const char *class = zf_ocl_name(ocl);

    if (class)
        wmem_strbuf_append_printf(text, " %s", class);
    else
        wmem_strbuf_append_printf(text, " OpClass 0x%02x", ocl);
    if (!name) {
        wmem_strbuf_append_printf(text, " opcode 0x%02x", opcode);
        return;
    }
    for (char **word = wmem_strsplit(pool, strchr(name, '.') + 1, "_", -1); *word; word++) {
        if (ocl == ZF_OCL_LDM1 && strcmp(*word, "ldm1") == 0)
            continue;
        for (size_t i = is_acronym(*word) ? strlen(*word) : 1; i-- > 0;)
            (*word)[i] = g_ascii_toupper((*word)[i]);
        wmem_strbuf_append_printf(text, " %s", *word);
    }
}

static void append_event(wmem_strbuf_t *text, const struct zf_ws_packet *packet)
{
    unsigned event = zf_ws_number(packet, ZF_F_EVENT);

    if (zf_event_name(event))
        wmem_strbuf_append_printf(text, " %s", zf_event_name(event));
    else
        wmem_strbuf_append_printf(text, " 0x%02x", event);
    if (zf_ws_number(packet, ZF_F_IV) && zf_ws_has(packet, ZF_F_IFACE_ID))
        wmem_strbuf_append_printf(text, " on interface %" PRIu64,
                                  zf_ws_number(packet, ZF_F_IFACE_ID));
    if (zf_ws_number(packet, ZF_F_CV) && zf_ws_has(packet, ZF_F_RC_CID))
        wmem_strbuf_append_printf(text, " about CID %" PRIu64, zf_ws_number(packet, ZF_F_RC_CID));

    const struct zf_incident_type *type =
        zf_incident_of(event, zf_ws_number(packet, ZF_F_ES), zf_ws_number(packet, ZF_F_CV));
    if (type && zf_ws_has(packet, ZF_F_ES))
        wmem_strbuf_append_printf(text, " (%s)", type->name);
}

static void append_order_and_place(wmem_strbuf_t *text, const struct zf_ws_packet *packet)
{
    if (zf_ws_has(packet, ZF_F_SOD_SEQ))
        wmem_strbuf_append_printf(text, ", number %" PRIu64 " of domain %" PRIu64,
                                  zf_ws_number(packet, ZF_F_SOD_SEQ),
                                  zf_ws_number(packet, ZF_F_SOD_ID));
    if (zf_ws_number(packet, ZF_F_HELD))
        wmem_strbuf_append(text, ", held");
    if (zf_ws_has(packet, ZF_F_MEDIA_ADDR))
        wmem_strbuf_append_printf(text, ", media 0x%" PRIx64 ", %s",
                                  zf_ws_number(packet, ZF_F_MEDIA_ADDR),
                                  zf_ws_number(packet, ZF_F_WRITABLE) ? "read-write" : "read-only");
}

static void append_atomic_values(wmem_strbuf_t *text, const struct zf_ws_packet *packet)
{
    if (zf_ws_has(packet, ZF_F_OPERAND))
        wmem_strbuf_append_printf(text, ", operand 0x%" PRIx64, zf_ws_number(packet, ZF_F_OPERAND));
    if (zf_ws_has(packet, ZF_F_EXPECTED))
        wmem_strbuf_append_printf(text, " if 0x%" PRIx64, zf_ws_number(packet, ZF_F_EXPECTED));
    if (zf_ws_has(packet, ZF_F_OLD))
        wmem_strbuf_append_printf(text, ", was 0x%" PRIx64, zf_ws_number(packet, ZF_F_OLD));
}

static void append_pattern_terms(wmem_strbuf_t *text, const struct zf_ws_packet *packet)
{
    if (zf_ws_number(packet, ZF_F_STRIDE) > 1)
        wmem_strbuf_append_printf(text, ", stride %" PRIu64, zf_ws_number(packet, ZF_F_STRIDE));
    if (zf_ws_number(packet, ZF_F_DIFFERENT))
        wmem_strbuf_append(text, ", different");
    if (zf_ws_has(packet, ZF_F_FOUND))
        wmem_strbuf_append_printf(text, ", found %" PRIu64, zf_ws_number(packet, ZF_F_FOUND));
    if (zf_ws_number(packet, ZF_F_FOUND))
        wmem_strbuf_append_printf(text, ", first at +%" PRIu64, zf_ws_number(packet, ZF_F_FIRST));
}

static void append_inner_count(wmem_strbuf_t *text, const struct zf_wire_value *inner)
{
    struct zf_encap encap;

    if (inner && zf_encap_split(inner->bytes, inner->size, &encap))
        wmem_strbuf_append_printf(text, " of %u packet%s", encap.count,
                                  encap.count == 1 ? "" : "s");
}

static void append_transfer(wmem_strbuf_t *text, const struct zf_ws_packet *packet,
                            const struct zf_ws_sighting *sighting)
{
    const struct zf_wire_value *payload = zf_wire_get(&packet->wire, ZF_F_PAYLOAD);
    unsigned size = payload ? payload->size : zf_ws_read_size(packet);

    if (zf_ws_has(packet, ZF_F_SIZE))
        size = zf_ws_number(packet, ZF_F_SIZE);
    if (size)
        wmem_strbuf_append_printf(text, " %u byte%s", size, size == 1 ? "" : "s");
    if (zf_ws_has(packet, ZF_F_ADDR))
        wmem_strbuf_append_printf(text, " at 0x%" PRIx64, zf_ws_number(packet, ZF_F_ADDR));
    else if (zf_ws_has(packet, ZF_F_PIECE))
        wmem_strbuf_append_printf(text, ", piece %" PRIu64, zf_ws_number(packet, ZF_F_PIECE));
    else if (sighting && sighting->exchange->has_address)
        wmem_strbuf_append_printf(text, " %s 0x%" PRIx64, size ? "at" : "for",
                                  sighting->exchange->address);
    append_atomic_values(text, packet);
    append_pattern_terms(text, packet);
    append_inner_count(text, zf_wire_get(&packet->wire, ZF_F_INNER));
    append_order_and_place(text, packet);
    if (zf_ws_number(packet, ZF_F_PU))
        wmem_strbuf_append(text, ", persistent");
    if (zf_ws_has(packet, ZF_F_MSG_ID))
        wmem_strbuf_append_printf(text, " of message %" PRIu64, zf_ws_number(packet, ZF_F_MSG_ID));
    if (zf_ws_has(packet, ZF_F_VECTOR))
        wmem_strbuf_append_printf(text, " %" PRIu64, zf_ws_number(packet, ZF_F_VECTOR));
    if (zf_ws_number(packet, ZF_F_RSP_CTXID) && !zf_packet_is_control(packet->bytes))
        wmem_strbuf_append_printf(text, " to context %" PRIu64,
                                  zf_ws_number(packet, ZF_F_RSP_CTXID));
    if (zf_ws_number(packet, ZF_F_UN) && zf_packet_is_p2p(packet->bytes))
        wmem_strbuf_append(text, ", recall");
    if (zf_ws_has(packet, ZF_F_TAG) && zf_packet_is_p2p(packet->bytes))
        wmem_strbuf_append_printf(text, ", bank %u", zf_p2p_bank(zf_packet_tag(packet->bytes)));
    if (zf_ws_has(packet, ZF_F_TAG))
        wmem_strbuf_append_printf(text, ", tag %" PRIu64, zf_ws_number(packet, ZF_F_TAG));
}

const char *zf_ws_summary(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting)
{
    wmem_strbuf_t *text = wmem_strbuf_new(packet->pinfo->pool, "");

    wmem_strbuf_append_printf(text, "%s " UTF8_RIGHTWARDS_ARROW " %s",
                              zf_ws_address(packet, sighting, true),
                              zf_ws_address(packet, sighting, false));

    const char *io = zf_ws_io_summary(packet);
    if (io)
        return wmem_strdup_printf(packet->pinfo->pool, "%s %s", wmem_strbuf_get_str(text), io);
    append_kind(packet->pinfo->pool, text, zf_packet_ocl(packet->bytes),
                zf_packet_opcode(packet->bytes));
    if (zf_ws_has(packet, ZF_F_EVENT))
        append_event(text, packet);
    else if (sighting && sighting->view)
        wmem_strbuf_append_printf(text, " %s", sighting->view->summary);
    else if (sighting && sighting->exchange->access)
        wmem_strbuf_append_printf(text, " for %s", sighting->exchange->access->asked->subject);
    else
        append_transfer(text, packet, sighting);
    return wmem_strbuf_get_str(text);
}
