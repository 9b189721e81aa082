/* Each of the memory's loops against one that serves every packet in full, on random requests. */
#include "base/random.h"
#include "dataplane/device/eal.h"
#include "dataplane/endpoint/mover.h"
#include "dataplane/engine/variant.h"
#include "tests/unit/dataplane/mock_port.h"

enum {
    MEMORY = 3,
    BEHIND_PORT = 1, /* the requesters' CIDs */
    BEHIND_PROBE = 2,
    PAGE = 4096,
    PAGES = 4,
    RO_KEY = 0x111,
    RW_KEY = 0x222,
    ROUNDS = 400,
};

struct subject {
    struct rig *rig;
    struct zf_memory *memory;
    struct mock_port port;
    struct record probed;
};

static struct subject subjects[2];
static uint64_t seed;
static uint32_t numbers[BEHIND_PROBE + 1];

static unsigned below(unsigned limit)
{
    return zf_random_below(&seed, limit);
}

static void receive_in_full(struct zf_worker *worker, const struct zf_packet *packets,
                            unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        zf_respond_in_full(worker, packets[i]);
}

static void set_up(struct subject *subject, const struct zf_stage *stage)
{
    struct zf_memory_config config = {2, .size = PAGES * PAGE - 100, .stage = stage};
    struct zf_endpoint_settings settings = rig_endpoint_settings(MEMORY);
    struct zf_error error;

    subject->rig = rig_create(1);
    subject->memory = zf_memory_create(subject->rig->engine, &config, &error);

    struct zf_endpoint *endpoint = zf_memory_endpoint(subject->memory);
    mock_port_open(&subject->port, subject->rig, subject - subjects, endpoint->first_iface);
    rig_probe(subject->rig, endpoint->first_iface + 1);
    rig_enable(endpoint, MEMORY, BEHIND_PORT);
    rig_enable(endpoint, MEMORY, BEHIND_PROBE);
    settings.data_ifaces = 3;
    settings.rit[1] = 2;
    settings.check_akey = true;
    settings.deadline = 500;
    zf_endpoint_configure(endpoint, &settings);
    zf_routes_set(endpoint->ssdt, BEHIND_PROBE,
                  (struct zf_route[ZF_ROUTES_MAX]){{true, .egress = 1}});
    rig_map(endpoint, 12, PAGES, (struct zf_pte){.ro_rkey = RO_KEY, .rw_rkey = RW_KEY});
}

static void choose_shape(struct zf_request *request, const uint8_t *next_header)
{
    static const uint8_t opcodes[] = {ZF_OP_READ, ZF_OP_READ, ZF_OP_WRITE, ZF_OP_WRITE,
                                      ZF_OP_WRITE_PARTIAL};

    request->header = (struct zf_header){
        .dcid = below(20) ? MEMORY : MEMORY + 1,
        .scid = below(20) ? BEHIND_PORT + below(2) : 0,
        .opcode = opcodes[below(ZF_COUNT(opcodes))],
        .vc = below(ZF_VCS),
        .akey = !below(20),
        .ecn = !below(4),
        .gc = !below(20),
    };
    request->has_rkey = below(20);
    request->rkey = below(4) ? RW_KEY : RO_KEY;
    request->size = request->header.opcode == ZF_OP_WRITE_PARTIAL ? 8 : 1 + below(ZF_PAYLOAD_MAX);
    request->mask = below(256);
    request->next_header = below(2) ? next_header : NULL;
}

/* Mostly like the last, so that series form; with some late copies, refusals and damage. */
static size_t make_packet(uint8_t *packet)
{
    static uint8_t payload[ZF_PAYLOAD_MAX], next_header[ZF_NEXT_HEADER_SIZE];
    static struct zf_request request = {.payload = payload};

    if (!request.size || !below(12))
        choose_shape(&request, next_header);

    uint32_t newest = 1000 + ++numbers[request.header.scid];
    zf_sequence_store(next_header, &(struct zf_sequence){1, newest - (below(8) ? 0 : below(40)),
                                                         .oldest = newest - 30});
    zf_random_fill(&seed, payload, sizeof(payload));
    request.header.tag = below(ZF_TAG_COUNT);
    request.address = below(30) ? below(PAGES * PAGE + 100) : UINT64_MAX - below(300);

    struct zf_request sent = request;
    sent.rkey ^= !below(20);

    size_t size = zf_core64_build_request(packet, &sent);
    if (!below(20))
        packet[2 + below(size - 2)] ^= 1U << below(8);
    return size;
}

static void feed_both(void)
{
    struct zf_link_header link = {ZF_LINK_VERSION, .count = below(8) ? 1 : 1 + below(4)};
    struct zf_framing sender = {{2, 0, 0, 0, 0, !below(30)}, ZF_ETHERTYPE};
    uint8_t bytes[RTE_MBUF_DEFAULT_DATAROOM] = {0};
    size_t size = zf_frame_store_header(bytes, &sender, &(struct zf_station){0}, &link);

    for (unsigned i = 0; i < link.count; i++)
        size += make_packet(bytes + size);
    size -= !below(40);
    for (struct subject *subject = subjects; subject < subjects + 2; subject++) {
        struct rte_mbuf *frame =
            rte_pktmbuf_alloc(zf_port_device(subject->port.port)->pools[ZF_CLASS_DATA]);

        memcpy(rte_pktmbuf_append(frame, size), bytes, size);
        mock_port_feed(&subject->port, frame);
    }
}

static void settle(struct subject *subject)
{
    struct rig *rig = subject->rig;

    rig->captured_count = 0;
    rig_settle(rig);
    for (size_t i = 0; i < rig->captured_count; i++)
        record_append(&subject->probed, rig->captured[i].bytes, rig->captured[i].size);
}

static void expect_same_state(void)
{
    struct zf_engine *a = subjects[0].rig->engine, *b = subjects[1].rig->engine;
    struct zf_totals totals[] = {zf_engine_totals(a), zf_engine_totals(b)};

    ck_assert_mem_eq(&totals[0], &totals[1], sizeof(*totals));
    ck_assert_uint_gt(totals[0].consumed, ROUNDS * ZF_BURST / 4);
    ck_assert_mem_eq(subjects[0].memory->media, subjects[1].memory->media,
                     subjects[0].memory->size);
    for (uint32_t iface = 0; iface < zf_engine_iface_count(a); iface++) {
        struct zf_drops drops[] = {zf_engine_drops(a, iface), zf_engine_drops(b, iface)};
        struct zf_traffic traffic[] = {zf_engine_traffic(a, iface), zf_engine_traffic(b, iface)};

        ck_assert_mem_eq(&drops[0], &drops[1], sizeof(*drops));
        ck_assert_mem_eq(&traffic[0], &traffic[1], sizeof(*traffic));
    }
}

ZF_TEST_LOOP(series_do_what_single_requests_would, 2)
{
    static const struct zf_stage in_full = {
        .receive = receive_in_full, .admits = true, .memory_size = sizeof(struct zf_mover)};
    const struct zf_stage *stage = &zf_responder_stage_portable;
    struct zf_error error;

    if (_i && !zf_cpu_suits_avx2()) {
        puts("skipped: this CPU has no vector loop");
        return;
    }
#ifdef __x86_64__
    stage = _i ? &zf_responder_stage_avx2 : stage;
#endif
    ck_assert(zf_eal_start(&(struct zf_eal_options){0}, &(struct zf_eal_needs){1, 2}, &error));
    set_up(&subjects[0], &in_full);
    set_up(&subjects[1], stage);
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned i = 0; i < ZF_BURST; i++)
            feed_both();
        settle(&subjects[0]);
        settle(&subjects[1]);
        record_expect_same(&subjects[0].port.sent, &subjects[1].port.sent);
        record_expect_same(&subjects[0].probed, &subjects[1].probed);
    }
    expect_same_state();
    for (struct subject *subject = subjects; subject < subjects + 2; subject++) {
        mock_port_close(&subject->port);
        zf_memory_destroy(subject->memory);
        rig_destroy(subject->rig);
    }
    zf_eal_stop();
}
