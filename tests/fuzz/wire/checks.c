/* What must hold whatever an input does. */
#include "control/node/fabric_private.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/engine/private.h"
#include "dataplane/wire/envelope.h"
#include "tests/fuzz/wire/lab.h"

enum {
    MEDIA_MAX = 128 * 1024,
    REST_TURNS = 6000,
    REST_LEAPS = 200,
    REST_DELAYS = 40,
};

/* The parts of the memories that are outside every grant to write. */
struct media {
    struct stretch {
        const uint8_t *bytes;
        size_t size;
        const char *memory;
    } stretches[32];
    unsigned count;
};

static void find_stretches(const struct zf_memory *memory, const char *name)
{
    struct media *media = lab->media;

    ck_assert_uint_le(memory->size, MEDIA_MAX);
    for (const uint8_t *at = memory->media, *end = at + memory->size;
         (at = memchr(at, 0, end - at));) {
        const uint8_t *start = at;

        while (at < end && !*at)
            at++;
        ck_assert_uint_lt(media->count, ZF_COUNT(media->stretches));
        media->stretches[media->count++] = (struct stretch){start, at - start, name};
    }
}

void media_start(void)
{
    lab->media = zf_alloc(1, sizeof(*lab->media));
    for (uint32_t i = 0; i < lab->topology->component_count; i++) {
        const struct zf_memory *memory = lab_node_of(i)->fabric->residents[i].memory;

        if (memory)
            find_stretches(memory, lab->topology->components[i].name);
    }
}

static void check_media(void)
{
    static const uint8_t zeros[MEDIA_MAX];

    for (unsigned i = 0; lab->media && i < lab->media->count; i++) {
        const struct stretch *stretch = &lab->media->stretches[i];

        ck_assert_msg(memcmp(stretch->bytes, zeros, stretch->size) == 0,
                      "%s was written outside every grant", stretch->memory);
    }
}

/* Another node may have any link damage packets. */
static bool links_were_changed(void)
{
    for (const struct lab_node *node = lab->nodes; node < lab->nodes + lab->node_count; node++) {
        for (uint32_t i = 0; i < lab->topology->link_count; i++) {
            if (zf_fabric_link_settings(node->fabric, i)->stamp)
                return true;
        }
    }
    return false;
}

/* With a sink, components report what they refuse and what their directories gain. */
void check_report(void *context ZF_UNUSED, const struct zf_audit_entry *entry, const char *detail)
{
    const char *names[] = {entry->component, entry->peer, entry->region, entry->actor};

    ck_assert(strlen(entry->event) && strlen(detail));
    for (size_t i = 0; i < ZF_COUNT(names); i++)
        ck_assert(!names[i] || strlen(names[i]) < 256);
}

void check_packet(const uint8_t *packet, size_t size)
{
    ck_assert_msg(zf_bundle_next(packet, size) == size && zf_pcrc_ok(packet) &&
                      zf_ecrc_ok(packet, size),
                  "a packet leaves with a wrong length or CRC");
}

void check_sent_frame(const struct zf_framing *framing, const struct frame *frame, unsigned mtu)
{
    struct zf_framing anyone = *framing;

    ck_assert_uint_ge(frame->size, ZF_FRAME_MIN);
    ck_assert_uint_le(frame->size, mtu + ZF_ETHERNET_SIZE + (framing->vlan ? ZF_VLAN_SIZE : 0));
    if (framing->udp)
        anyone.address =
            zf_load_be32(frame->bytes + ZF_ETHERNET_SIZE + (framing->vlan ? ZF_VLAN_SIZE : 0) + 16);

    struct zf_frame_view view = zf_frame_open_any(&anyone, frame->bytes, frame->size);
    if (!zf_frame_look_inside(frame->bytes, &view) || links_were_changed())
        return;

    struct zf_link_header header = zf_link_header_load(frame->bytes + view.offset);
    for (size_t at = ZF_LINK_HEADER_SIZE; header.kind == ZF_LINK_PACKETS && header.count;
         header.count--) {
        size_t size = zf_bundle_next(frame->bytes + view.offset + at, view.size - at);

        ck_assert_msg(size, "a frame leaves with fewer packets than it says");
        check_packet(frame->bytes + view.offset + at, size);
        at += size;
    }
}

/* What the lab has yet to finish, or NULL. */
static const char *unfinished_on(const struct lab_node *node)
{
    struct zf_totals totals = zf_engine_totals(node->engine);

    if (totals.received + totals.originated != totals.sent + totals.consumed + totals.dropped)
        return "the counters do not add up";
    for (uint32_t i = 0; i < lab->topology->port_count; i++) {
        const struct zf_port *port = zf_ports_get(node->ports, i);

        if (port && zf_port_status(port).buffers_in_use)
            return "a port has leaked buffers";
    }
    return NULL;
}

static const char *unfinished(void)
{
    const char *what = programs_owed()              ? "an operation never completes"
                       : !initiators_unit_is_idle() ? "the IO unit has leaked a buffer"
                                                    : NULL;

    for (unsigned i = 0; !what && i < lab->node_count; i++)
        what = unfinished_on(&lab->nodes[i]);
    return what;
}

/* When the first packet that waits out a delay is due, or ZF_NEVER. */
static uint64_t first_delayed(void)
{
    uint64_t due = ZF_NEVER;

    for (const struct lab_node *node = lab->nodes; node < lab->nodes + lab->node_count; node++) {
        for (unsigned i = 0; i < node->engine->worker_count; i++)
            due = ZF_MIN(due, zf_delay_line_due(node->engine->cores[i]->delay_line));
    }
    return due;
}

void check_at_rest(void)
{
    unsigned leaps = 0;

    tampers_stop();
    registers_stop_lying();
    cables_mend();
    lab->turns_left = REST_TURNS;

    bool quiet = lab_settle();
    for (unsigned delays = 0;
         quiet && unfinished() && leaps < REST_LEAPS && delays < REST_DELAYS;) {
        uint64_t due = first_delayed();

        if (due == ZF_NEVER) {
            quiet = lab_leap(leaps < 4 ? ZF_MILLISECOND << 2 * leaps : ZF_SECOND);
            leaps++;
        } else {
            quiet = lab_leap(due - ZF_MIN(due, lab->now));
            delays++;
        }
    }

    /* Tables can be written that send packets round for ever, and links set to hold them long. */
    ck_assert_msg(quiet || lab->rewired || links_were_changed(), "the fabric never falls quiet");
    if (leaps == REST_LEAPS && first_delayed() == ZF_NEVER)
        ck_assert_msg(!unfinished(), "%s", unfinished());
    if (!lab->rewired && !lab->knows_secret)
        check_media();
    initiators_check();
}
