/* Whoever sits on a link: it edits, loses and repeats what passes, and sends packets of its own. */
#include "dataplane/wire/codec.h"
#include "dataplane/wire/envelope.h"
#include "dataplane/wire/sequence.h"
#include "tests/fuzz/wire/lab.h"
#include "tests/fuzz/wire/wrap.h"

struct tamper {
    struct tamper_step step;
    unsigned to_skip;
    unsigned left;
};

struct tampers {
    struct tamper items[8];
    size_t count;
};

void (*tampers_recorder)(unsigned end, const uint8_t *packet, size_t size);

void tampers_start(void)
{
    lab->tampers = zf_alloc(1, sizeof(*lab->tampers));
}

void tampers_stop(void)
{
    lab->tampers->count = 0;
}

void tampers_add(const struct tamper_step *step)
{
    struct tampers *tampers = lab->tampers;
    unsigned skip = step->skip < 160 ? step->skip / 40 : step->skip - 160;

    if (tampers->count < ZF_COUNT(tampers->items))
        tampers->items[tampers->count++] =
            (struct tamper){*step, skip, 1 + count_from(step->repeats)};
}

/* `types` has a bit for each that the thing has. True, with the edit, if this one's turn has come.
 */
static bool strikes(struct tamper *tamper, enum tamper_unit unit, uint32_t types, struct edit *edit)
{
    struct tamper_step *step = &tamper->step;
    unsigned type = step->type % (unit == TAMPER_MESSAGES ? ZF_MESSAGE_TYPES : ZF_OCL_COUNT);

    if (!tamper->left || step->unit % TAMPER_UNITS != unit ||
        !(step->flags & TAMPER_ANY_TYPE || types >> type & 1))
        return false;
    if (tamper->to_skip) {
        tamper->to_skip--;
        return false;
    }
    tamper->to_skip = count_from(step->stride);
    tamper->left--;
    *edit = step->edit;
    if (step->flags & TAMPER_VARIES) {
        step->edit.change.operand = zf_mix64(step->edit.change.operand + step->edit.where + 1);
        step->edit.change.how = step->edit.change.operand >> 32;
        step->edit.where = step->edit.change.operand >> 48;
    }
    return true;
}

/* One packet, message or frame on its way past them all. */
struct passing {
    struct tampers *tampers;
    bool original_follows;
};

static bool next_edit(struct passing *passing, size_t *next, enum tamper_unit unit, uint32_t types,
                      struct edit *edit)
{
    while (*next < passing->tampers->count) {
        struct tamper *tamper = &passing->tampers->items[(*next)++];

        if (strikes(tamper, unit, types, edit)) {
            passing->original_follows |= tamper->step.flags & TAMPER_KEEPS;
            return true;
        }
    }
    return false;
}

static size_t meet_packet(struct passing *passing, uint8_t packet[ZF_PACKET_MAX], size_t size)
{
    enum tamper_unit unit = zf_packet_is_request(packet) ? TAMPER_REQUESTS : TAMPER_RESPONSES;
    uint32_t types = 1U << zf_packet_ocl(packet);
    struct edit edit;

    for (size_t next = 0; size && next_edit(passing, &next, unit, types, &edit);)
        size = edit_packet(packet, size, edit);
    return size;
}

/* These two take what follows a link header, and return its new size. */

static size_t meet_bundle(struct passing *passing, uint8_t *load, size_t size, size_t room)
{
    uint8_t *count = load - ZF_LINK_HEADER_SIZE + 1;
    uint8_t original[LAB_FRAME_MAX], packet[ZF_PACKET_MAX];
    size_t filled = 0;

    memcpy(original, load, size);
    for (size_t at = 0, length; (length = zf_bundle_next(original + at, size - at)); at += length) {
        size_t edited = meet_packet(passing, memcpy(packet, original + at, length), length);

        if (!edited || edited > room - filled) {
            --*count;
            continue;
        }
        memcpy(load + filled, packet, edited);
        filled += edited;
    }
    return filled;
}

static size_t meet_message(struct passing *passing, uint8_t *load, size_t size, size_t room)
{
    struct zf_message_reader reader = {load, size};
    struct zf_message_record record;
    uint32_t types = 0;
    struct edit edit;

    while (zf_message_next(&reader, &record))
        types |= 1U << record.type;
    for (size_t next = 0; size && next_edit(passing, &next, TAMPER_MESSAGES, types, &edit);)
        size = edit_message(load, size, room, edit);
    return size;
}

static void meet_load(struct passing *passing, const struct zf_framing *framing,
                      struct frame *frame)
{
    struct zf_frame_view view = zf_frame_open_any(framing, frame->bytes, frame->size);

    if (!zf_frame_look_inside(frame->bytes, &view))
        return;

    size_t start = view.offset + ZF_LINK_HEADER_SIZE, size = view.size - ZF_LINK_HEADER_SIZE;
    bool is_message = zf_link_header_load(frame->bytes + view.offset).kind == ZF_LINK_MESSAGE;
    size_t edited = (is_message ? meet_message : meet_bundle)(passing, frame->bytes + start, size,
                                                              sizeof(frame->bytes) - start);
    frame->size = edited ? start + edited : 0;
    if (edited && view.ipv4)
        zf_frame_finish_udp(frame->bytes + view.ipv4, frame->size - view.ipv4 - ZF_IPV4_SIZE -
                                                          ZF_UDP_SIZE - ZF_LINK_HEADER_SIZE);
}

static bool meet_frame(struct tampers *tampers, const struct zf_framing *framing,
                       struct frame *frame)
{
    struct passing passing = {tampers};
    struct edit edit;

    meet_load(&passing, framing, frame);
    for (size_t next = 0; next_edit(&passing, &next, TAMPER_FRAMES, UINT32_MAX, &edit);) {
        if (edit.action % EDIT_ACTIONS >= EDIT_FIELD)
            edit_bytes(frame->bytes, ZF_MIN(frame->size, 96), edit);
        else if (edit.action % EDIT_ACTIONS != EDIT_KIND)
            frame->size = edit_message(frame->bytes, frame->size, 0, edit);
    }
    return passing.original_follows;
}

static void record_packets(const struct zf_framing *framing, const struct frame *frame)
{
    struct zf_frame_view view = zf_frame_open_any(framing, frame->bytes, frame->size);

    if (!zf_frame_look_inside(frame->bytes, &view))
        return;

    struct zf_link_header header = zf_link_header_load(frame->bytes + view.offset);
    const uint8_t *packet = frame->bytes + view.offset + ZF_LINK_HEADER_SIZE;
    for (uint32_t i = 0; header.kind == ZF_LINK_PACKETS && i < lab->topology->link_count; i++) {
        const struct zf_link_spec *link = &lab->topology->links[i];

        if (link->id != header.link_id)
            continue;

        const struct zf_port *port =
            zf_ports_get(lab_node_of(link->ends[0].component)->ports, link->ends[0].port);
        bool first_receives = !memcmp(zf_port_framing(port)->mac, framing->mac, ZF_MAC_SIZE);
        tampers_recorder(2 * i + first_receives, packet, zf_packet_size(packet));
    }
}

bool tampers_meet_frame(const struct zf_framing *framing, struct frame *frame)
{
    if (tampers_recorder)
        record_packets(framing, frame);
    return lab->tampers->count && meet_frame(lab->tampers, framing, frame);
}

void tamper_once(const struct zf_framing *framing, struct frame *frame, uint8_t unit,
                 struct edit edit)
{
    struct tampers one = {{{{.unit = unit, .flags = TAMPER_ANY_TYPE, .edit = edit}, .left = 1}}, 1};

    meet_frame(&one, framing, frame);
}

static void record_control_packet(const struct zf_engine *engine, uint32_t iface,
                                  const uint8_t *packet, size_t size)
{
    struct zf_link_end end;

    ck_assert(zf_fabric_locate(lab->nodes[lab->nodes[0].engine != engine].fabric, iface, &end));

    uint32_t link = zf_topology_link_at(lab->topology, end.component, end.interface);
    if (link != ZF_NONE)
        tampers_recorder(2 * link + (lab->topology->links[link].ends[0].component != end.component),
                         packet, size);
}

/* So that a manager's packets, and the answers to them, are met where links are in memory too. */
WRAP(void, zf_engine_transmit, struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
     size_t size)
{
    struct passing passing = {lab->tampers};
    uint8_t edited[ZF_PACKET_MAX];

    check_packet(packet, size);
    if (tampers_recorder)
        record_control_packet(engine, iface, packet, size);

    size_t edited_size = meet_packet(&passing, memcpy(edited, packet, size), size);
    if (edited_size)
        __real_zf_engine_transmit(engine, iface, edited, edited_size);
    if (passing.original_follows)
        __real_zf_engine_transmit(engine, iface, packet, size);
}

static void send_from(const struct zf_link_end *end, const uint8_t *packet, size_t size)
{
    const struct zf_hosted *hosted = lab_hosted(end->component);

    lab_notice(packet, size);
    if (hosted)
        __real_zf_engine_transmit(lab_node_of(end->component)->engine,
                                  hosted->first_iface + end->interface, packet, size);
    else
        cables_send_as_external(lab->topology->components[end->component].port, packet, size);
}

static void number_next(uint8_t *packet, size_t size)
{
    uint32_t word = zf_load32(packet + 4);

    zf_store32(packet + 4, (word & ~0xfff00U) | ((word + 0x100) & 0xfff00));
    if (zf_packet_nh(packet) && size >= ZF_PACKET_MIN + ZF_NEXT_HEADER_SIZE) {
        uint8_t *next_header = packet + size - 4 - ZF_NEXT_HEADER_SIZE;
        struct zf_sequence sequence = zf_sequence_load(next_header);

        sequence.number++;
        zf_sequence_store(next_header, &sequence);
    }
    repair_packet(packet, size);
}

void tampers_send_packet(const struct packet_step *step, struct zf_fuzz_input bytes)
{
    const struct zf_link_spec *link =
        &lab->topology->links[step->end / 2 % lab->topology->link_count];
    size_t size = ZF_MIN(bytes.size, ZF_PACKET_MAX);
    uint8_t packet[ZF_PACKET_MAX];

    zf_fuzz_fill(&bytes, packet, sizeof(packet));
    size = repair_packet(packet, size);
    for (unsigned i = 0; i <= count_from(step->repeats); i++) {
        size = edit_packet(packet, size, step->edit);
        if (!size)
            return;
        send_from(&link->ends[step->end % 2], packet, size);
        number_next(packet, size);
    }
}
