/* Link messages, ARP, seals and Precision Time packets between two nodes. */
#include "base/host_queue.h"
#include "control/space/map.h"
#include "control/time/packets.h"
#include "control/topology/link_limits.h"
#include "tests/fuzz/wire/play.h"
#include "tests/fuzz/wire/scenes.h"

#define ANOTHER_REGION "  more: {memory: mem0, size: 4KiB, read-only: [host0]}\n"

/* The manager gives no time to an external that it does not manage. */
static void offer_time_to_external(void)
{
    const zf_control_field enable = ZF_IFACE_ICAP1Control_PrecisionTimeEnb;
    const uint64_t iface = ZF_AT_IFACE + 3 * ZF_IFACE_STRIDE;
    struct zf_space *space = lab_hosted(lab_index("sw0"))->space;
    uint8_t bytes[ZF_IFACE_BYTES];

    ck_assert(!zf_space_read(space, iface, bytes, sizeof(bytes)));
    zf_field_set(bytes, enable, 1);
    ck_assert(!zf_space_write(space, iface + ZF_FIELD_BYTE(enable), bytes + ZF_FIELD_BYTE(enable),
                              1, lab->now));
}

static const struct scene greeting = {raw_link_topology, SCENE_COLD, ANOTHER_REGION},
                          raw = {raw_link_topology}, udp = {udp_link_topology},
                          sealed = {sealed_link_topology},
                          timed = {time_topology, .prepare = offer_time_to_external};

/* Another node can set no more than a user could; and where frames have seals, no one else can. */
static void check_settings(const struct lab_node *node)
{
    for (uint32_t link = 0; link < lab->topology->link_count; link++) {
        const struct zf_impairment_spec *faults =
            &zf_fabric_link_settings(node->fabric, link)->impairments;

        ck_assert(faults->loss <= 1 && faults->corrupt <= 1 && faults->duplicate <= 1);
        ck_assert(faults->delay <= ZF_LINK_DELAY_MAX && faults->jitter <= ZF_LINK_DELAY_MAX);
        ck_assert(!faults->rate || faults->rate >= ZF_LINK_RATE_MIN);
        ck_assert(!lab->topology->key_file || !(faults->loss || faults->delay || faults->rate));
    }
    ck_assert(!lab->topology->key_file || !zf_ports_usurped(node->ports));
}

static bool nodes_have_met(void)
{
    return zf_ports_peer(lab->nodes[0].ports, 0).up && zf_ports_peer(lab->nodes[1].ports, 0).up;
}

static void check_links(void)
{
    check_settings(&lab->nodes[0]);
    check_settings(&lab->nodes[1]);
    cables_plug_in();
    for (unsigned leaps = 0; lab->topology->key_file && !nodes_have_met(); leaps++) {
        ck_assert_msg(leaps < 100, "the nodes never meet again");
        lab->turns_left = 2000;
        lab_leap(50 * ZF_MILLISECOND);
    }
}

static void use_links(void)
{
    programs_submit(&(struct submit_step){.op = ZF_HOST_WRITE, .size = 2000},
                    (struct zf_fuzz_input){0});
    lab_wait(&(struct wait_step){.leaps = 3, .shift = 10});
    upset(&(struct upset_step){UPSET_LOOK});
}

static void start(void)
{
    static const struct scene *const scenes[] = {&greeting, &raw, &udp, &sealed, &timed, NULL};
    static const struct playbill bill = {
        scenes,
        {[STEP_WAIT] = 4,
         [STEP_PACKET] = 1,
         [STEP_FRAME] = 3,
         [STEP_REPLAY] = 4,
         [STEP_TAMPER] = 8,
         [STEP_UPSET] = 1},
        use_links,
        check_links,
    };

    playbill = &bill;
}

static void seed_greeting(enum zf_message_type type)
{
    seed_begin(&greeting);
    seed_record_frames(type == ZF_MESSAGE_HELLO ? 12 : 0);
    SEED(STEP_TAMPER, tamper_step, TAMPER_MESSAGES, type);
    SEED(STEP_WAIT, wait_step, .leaps = 2, .shift = 10);
    seed_end();
}

static void seed_break(const struct scene *scene, enum upset_kind kind)
{
    seed_begin(scene);
    seed_record_frames(kind == UPSET_CARRIER ? 12 : 2);
    SEED(STEP_TAMPER, tamper_step, TAMPER_MESSAGES,
         kind == UPSET_CARRIER ? ZF_MESSAGE_HELLO : ZF_MESSAGE_LINK);
    for (unsigned i = 0; i < 2; i++) {
        SEED(STEP_UPSET, upset_step, kind);
        SEED(STEP_WAIT, wait_step, .leaps = 2, .shift = 12);
    }
    seed_end();
}

/* The other node's user has impaired a link. */
static void seed_impairment(uint16_t field, uint64_t value)
{
    seed_begin(&raw);
    SEED(STEP_TAMPER, tamper_step, TAMPER_MESSAGES, ZF_MESSAGE_LINK,
         .edit = {EDIT_FIELD, field, {CHANGE_SET, value}});
    SEED(STEP_TAMPER, tamper_step, TAMPER_MESSAGES, ZF_MESSAGE_LINK,
         .edit = {EDIT_FIELD, 16, {CHANGE_SET, 0}});
    SEED(STEP_UPSET, upset_step, UPSET_LINK);
    SEED(STEP_WAIT, wait_step, 0);
    SEED(STEP_UPSET, upset_step, UPSET_LINK, 1);
    SEED(STEP_WAIT, wait_step, .leaps = 2, .shift = 10);
    seed_end();
}

static void seed_time(enum tamper_unit unit)
{
    seed_begin(&timed);
    if (unit == TAMPER_FRAMES)
        seed_record_frames(6);
    else
        seed_record_packets(2);
    SEED(STEP_TAMPER, tamper_step, unit, ZF_OCL_ADV2, .repeats = COUNT_40);
    SEED(STEP_WAIT, wait_step, .leaps = 12, .shift = 9);
    seed_end();
}

static void seed_external_asking_the_time(void)
{
    uint8_t packet[ZF_PACKET_MAX];

    seed_begin(&timed);

    struct zf_time_packet request = {{.opcode = ZF_OP_PTREQ,
                                      .scid = 20,
                                      .dcid = zf_space_cid(lab_hosted(lab_index("sw0"))->space)},
                                     {zf_space_cid(lab_hosted(lab_index("host0"))->space)}};
    struct packet_step step = {2 * zf_topology_link_at(lab->topology, lab_index("ext"), 0)};
    for (; request.header.tag < 3; request.header.tag++) {
        seed_step(STEP_PACKET, &step, packet, zf_time_packet_build(packet, &request));
        SEED(STEP_WAIT, wait_step, .leaps = 1, .shift = 6);
    }
    seed_end();
}

static void seed(void)
{
    for (enum zf_message_type type = ZF_MESSAGE_HELLO; type < ZF_MESSAGE_FILE; type++)
        seed_greeting(type);
    seed_break(&raw, UPSET_LINK);
    seed_break(&raw, UPSET_CARRIER);
    seed_break(&udp, UPSET_CARRIER);
    seed_break(&sealed, UPSET_CARRIER);
    for (uint16_t field = 17; field < 23; field++) {
        seed_impairment(field, 100000000);
        seed_impairment(field, field == 22 ? 1 : UINT64_MAX);
    }
    seed_external_asking_the_time();
    seed_time(TAMPER_FRAMES);
    seed_time(TAMPER_REQUESTS);
    seed_time(TAMPER_RESPONSES);
}

ZF_FUZZ_TARGET(links, .max_size = 2048, .brief_runs = 100, .start = start, .seed = seed,
               .run = play, .mutate = play_mutate)
