/* Stand-ins for NICs, and the cables between them. */
#include <limits.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include "dataplane/device/driver.h"
#include "dataplane/wire/crc.h"
#include "dataplane/wire/envelope.h"
#include "tests/fuzz/wire/lab.h"
#include "tests/fuzz/wire/wrap.h"

enum {
    NICS = 6,
    RING = 512,
    REMEMBERED = 16,
    MTU = 1500,
};

struct nic {
    struct zf_opened opened;
    const char *name;
    struct zf_framing framing;
    bool unplugged;
    unsigned pace; /* the frames that it takes at a time */
    uint64_t overflows;
    unsigned first, end;
    struct rte_mbuf *ring[RING];
};

struct cables {
    struct nic *nics[NICS];
    unsigned nic_count;
    unsigned waiting;
    unsigned carried;
    struct remembered {
        unsigned nic;
        struct frame frame;
    } recent[REMEMBERED];
};

void (*cables_recorder)(unsigned nic, const struct frame *frame);

void cables_start(void)
{
    lab->cables = zf_alloc(1, sizeof(*lab->cables));
}

bool cables_are_empty(void)
{
    return !lab->cables->waiting;
}

static struct nic *nic_at(unsigned index)
{
    return lab->cables->nic_count ? lab->cables->nics[index % lab->cables->nic_count] : NULL;
}

/* NICS if an external is at the other end. */
static unsigned peer_of(const struct nic *nic)
{
    for (unsigned i = 0; i < lab->cables->nic_count; i++) {
        if (nic_at(i) != nic && !strncmp(nic_at(i)->name, nic->name, strlen(nic->name) - 1))
            return i;
    }
    return NICS;
}

static void deliver(struct nic *nic, const struct frame *frame, bool chained)
{
    struct rte_mempool *pool = nic->opened.device.pools[ZF_CLASS_DATA];
    struct rte_mbuf *buffer = nic->end - nic->first < RING ? rte_pktmbuf_alloc(pool) : NULL;

    if (!buffer) {
        nic->overflows++;
        return;
    }
    lab_notice(frame->bytes, frame->size);
    memcpy(rte_pktmbuf_append(buffer, frame->size), frame->bytes, frame->size);

    struct rte_mbuf *more = chained ? rte_pktmbuf_alloc(pool) : NULL;
    if (more) {
        rte_pktmbuf_append(more, 1);
        rte_pktmbuf_chain(buffer, more);
    }
    nic->ring[nic->end++ % RING] = buffer;
    lab->cables->waiting++;
}

static void carry(const struct nic *from, struct frame *frame)
{
    struct remembered *memory = &lab->cables->recent[lab->cables->carried % REMEMBERED];
    unsigned to = peer_of(from);

    if (to == NICS || from->unplugged || nic_at(to)->unplugged)
        return;
    if (cables_recorder)
        cables_recorder(to, frame);
    lab->cables->carried++;
    memory->nic = to;
    memory->frame.size = frame->size;
    memcpy(memory->frame.bytes, frame->bytes, frame->size);

    bool original_follows = tampers_meet_frame(&nic_at(to)->framing, frame);
    if (frame->size)
        deliver(nic_at(to), frame, false);
    if (original_follows)
        deliver(nic_at(to), &memory->frame, false);
}

/* The driver */

static unsigned transmit(struct zf_device *device, unsigned queue ZF_UNUSED,
                         struct rte_mbuf **buffers, unsigned count)
{
    const struct nic *nic = (struct nic *)device;
    struct frame frame;

    count = ZF_MIN(count, nic->pace);
    for (unsigned i = 0; i < count; i++) {
        frame.size = buffers[i]->data_len;
        ck_assert(buffers[i]->nb_segs == 1 && buffers[i]->pkt_len == frame.size);
        ck_assert_uint_le(frame.size, sizeof(frame.bytes));
        memcpy(frame.bytes, rte_pktmbuf_mtod(buffers[i], void *), frame.size);
        rte_pktmbuf_free(buffers[i]);
        check_sent_frame(&nic->framing, &frame, MTU);
        carry(nic, &frame);
    }
    return count;
}

static unsigned receive(struct zf_device *device, unsigned queue ZF_UNUSED,
                        struct rte_mbuf **buffers, unsigned room)
{
    struct nic *nic = (struct nic *)device;
    unsigned count = ZF_MIN(room, nic->end - nic->first);

    for (unsigned i = 0; i < count; i++)
        buffers[i] = nic->ring[nic->first++ % RING];
    lab->cables->waiting -= count;
    return count;
}

static void close_nic(struct zf_opened *opened)
{
    for (struct rte_mbuf *buffer; receive(&opened->device, 0, &buffer, 1);)
        rte_pktmbuf_free(buffer);
}

static bool has_carrier(struct zf_opened *opened)
{
    return !((struct nic *)opened)->unplugged;
}

static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    return (struct zf_device_drops){((struct nic *)opened)->overflows};
}

WRAP(struct zf_device *, zf_device_open, const struct zf_device_config *config,
     struct zf_error *error ZF_UNUSED)
{
    static const struct zf_driver driver = {
        .close = close_nic, .carrier = has_carrier, .drops = count_drops};
    struct nic *nic = zf_alloc_aligned(sizeof(*nic));

    ck_assert_uint_lt(lab->cables->nic_count, NICS);
    lab->cables->nics[lab->cables->nic_count++] = nic;
    nic->name = config->name;
    nic->framing = config->framing;
    nic->pace = UINT_MAX;
    nic->opened = (struct zf_opened){.driver = &driver, .promiscuous_fd = -1, .claim_fd = -1};
    nic->opened.device = (struct zf_device){.receive = receive,
                                            .transmit = transmit,
                                            .ethdev = RTE_MAX_ETHPORTS,
                                            .rx_queues = 1,
                                            .tx_queues = 1,
                                            .pools = {buffers_create(), buffers_create()},
                                            .mtu = MTU,
                                            .mac = {2, 0, 0, 0, 0, lab->cables->nic_count},
                                            .driver = "cable",
                                            .why = ""};
    memcpy(nic->framing.mac, nic->opened.device.mac, ZF_MAC_SIZE);
    return &nic->opened.device;
}

/* Steps */

static void limit_buffers(const struct nic *nic, unsigned limit)
{
    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        buffers_set_limit(nic->opened.device.pools[kind], limit);
}

void cables_upset(const struct upset_step *step)
{
    struct nic *nic = nic_at(step->subject);
    unsigned amount = step->manner < 192 ? step->manner % 4 : UINT_MAX;

    if (nic && step->kind == UPSET_CARRIER)
        nic->unplugged = !nic->unplugged;
    else if (nic && step->kind == UPSET_NIC_PACE)
        nic->pace = amount;
    else if (nic)
        limit_buffers(nic, amount);
}

void cables_mend(void)
{
    for (unsigned i = 0; i < lab->cables->nic_count; i++) {
        nic_at(i)->pace = UINT_MAX;
        limit_buffers(nic_at(i), UINT_MAX);
    }
}

void cables_plug_in(void)
{
    for (unsigned i = 0; i < lab->cables->nic_count; i++)
        nic_at(i)->unplugged = false;
}

void cables_send_as_external(uint32_t port, const uint8_t *packet, size_t size)
{
    const struct lab_node *node = &lab->nodes[lab->topology->ports[port].node];
    struct nic *nic = (struct nic *)zf_port_device(zf_ports_get(node->ports, port));
    struct zf_link_header header = {ZF_LINK_VERSION, ZF_LINK_PACKETS, .count = 1};
    struct zf_station to = {{0}, nic->framing.udp_port, nic->framing.address};
    struct frame frame = {0};

    memcpy(to.mac, nic->framing.mac, ZF_MAC_SIZE);
    frame.size = zf_frame_store_header(frame.bytes, &nic->framing, &to, &header);
    memcpy(frame.bytes + frame.size, packet, size);
    if (nic->framing.udp)
        zf_frame_finish_udp(zf_frame_ipv4(frame.bytes + frame.size), size);
    frame.size = ZF_MAX(frame.size + size, ZF_FRAME_MIN);
    if (cables_recorder)
        cables_recorder(nic->framing.mac[ZF_MAC_SIZE - 1] - 1, &frame);
    deliver(nic, &frame, false);
}

static void repair_crcs(const struct zf_framing *framing, struct frame *frame)
{
    struct zf_frame_view view = zf_frame_open_any(framing, frame->bytes, frame->size);

    if (!zf_frame_look_inside(frame->bytes, &view) ||
        zf_link_header_load(frame->bytes + view.offset).kind != ZF_LINK_PACKETS)
        return;
    for (size_t at = ZF_LINK_HEADER_SIZE, size;
         (size = zf_bundle_next(frame->bytes + view.offset + at, view.size - at)); at += size)
        repair_packet(frame->bytes + view.offset + at, size);
}

void cables_inject(const struct frame_step *step, struct zf_fuzz_input bytes)
{
    struct nic *nic = nic_at(step->nic);
    struct frame frame = {ZF_MIN(bytes.size, sizeof(frame.bytes))};

    if (!nic)
        return;
    memcpy(frame.bytes, bytes.bytes, frame.size);
    if (step->flags & FRAME_REPAIRED)
        repair_crcs(&nic->framing, &frame);
    for (unsigned i = 0; i <= count_from(step->repeats); i++)
        deliver(nic, &frame, step->flags & FRAME_CHAINED && i % 2 == 0);
}

void cables_replay(const struct replay_step *step)
{
    struct remembered old =
        lab->cables->recent[(lab->cables->carried - 1 - step->age) % REMEMBERED];

    if (!old.frame.size)
        return;
    tamper_once(&nic_at(old.nic)->framing, &old.frame, step->unit, step->edit);
    deliver(nic_at(old.nic + count_from(step->nic)), &old.frame, false);
}
