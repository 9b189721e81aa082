/* The channel alone, against a responder behind a wire that loses, repeats and delays. */
#include "base/random.h"
#include "control/manager/channel.h"
#include "dataplane/endpoint/duplicates.h"
#include "tests/support/unit.h"

enum {
    WIRE_MAX = 8192,
    SPACE_BYTES = 16384,
};

static struct packet {
    uint64_t due;
    size_t size;
    uint8_t bytes[ZF_PACKET_MAX];
} wire[WIRE_MAX];
static size_t wire_count;
static struct {
    unsigned loss, duplication;
    uint64_t delay, jitter;
} faults;

static struct zf_channel channel;
static struct zf_channel_peer peer;
static struct zf_batch batch;
static struct zf_duplicates record;
static uint8_t space[SPACE_BYTES];
static uint8_t refusal;
static uint64_t now = ZF_SECOND;
static uint64_t seed;
static const struct zf_label label = {.table = "test"};

static void send_packet(void *context ZF_UNUSED, uint32_t iface ZF_UNUSED, const uint8_t *bytes,
                        size_t size)
{
    unsigned copies = zf_random_below(&seed, 100) >= faults.loss;

    copies += zf_random_below(&seed, 100) < faults.duplication;
    for (; copies > 0 && wire_count < WIRE_MAX; copies--) {
        wire[wire_count] =
            (struct packet){now + faults.delay + zf_random_below(&seed, faults.jitter), size};
        memcpy(wire[wire_count++].bytes, bytes, size);
    }
}

static void respond(const struct packet *packet)
{
    struct zf_control_request request;
    uint8_t bytes[ZF_PACKET_MAX];
    enum zf_novelty novelty = ZF_REQUEST_NEW;
    struct zf_sequence sequence = {0};

    if (!zf_control_parse_request(packet->bytes, packet->size, &request))
        ck_abort_msg("a request is malformed");

    struct zf_response response = {zf_header_reply(&request.header), refusal};
    uint8_t echo[ZF_NEXT_HEADER_SIZE];
    if (request.next_header) {
        sequence = zf_sequence_load(request.next_header);
        novelty = zf_duplicates_check(&record, &sequence, now);
        zf_sequence_store(echo, &(struct zf_sequence){sequence.epoch, sequence.number, {7}});
        response.next_header = echo;
    }
    if (novelty == ZF_REQUEST_STALE)
        return;
    if (request.header.opcode == ZF_OP_READ && !refusal) {
        response.header.opcode = ZF_OP_READ_RESPONSE;
        response.payload = space + request.address;
        response.size = request.size;
    } else if (novelty == ZF_REQUEST_NEW && !refusal) {
        memcpy(space + request.address, request.payload, request.size);
        zf_duplicates_save(&record, &sequence, 0);
    }
    send_packet(NULL, 0, bytes, zf_build_response(bytes, &response));
}

/* Delivers the packet or serves the timer that is next. */
static void step(void)
{
    uint64_t due = zf_channel_send(&channel, now);
    size_t first = 0;

    for (size_t i = 1; i < wire_count; i++)
        if (wire[i].due < wire[first].due)
            first = i;
    if (!wire_count || wire[first].due > due) {
        now = ZF_MAX(now, due);
        zf_channel_expire(&channel, now);
        return;
    }

    struct packet packet = wire[first];
    wire[first] = wire[--wire_count];
    now = ZF_MAX(now, packet.due);
    if (zf_packet_is_request(packet.bytes))
        respond(&packet);
    else
        zf_channel_receive(&channel, packet.bytes, packet.size, now);
}

static void finish(void)
{
    while (!zf_batch_idle(&batch))
        step();
}

static void open_channel(bool sequenced)
{
    zf_channel_init(&channel, (struct zf_transport){send_packet}, (uint8_t[ZF_UUID_SIZE]){1}, 5, 1);
    zf_channel_peer_init(&peer);
    zf_batch_init(&batch, &peer);
    peer.address.dcid = 2;
    peer.sequenced = sequenced;
}

ZF_TEST_LOOP(no_old_write_lands_and_no_read_takes_anothers_answer, 4)
{
    static uint8_t expected[SPACE_BYTES];
    static uint8_t bytes[SPACE_BYTES];

    seed = _i;
    faults = (typeof(faults)){10, 20, ZF_MICROSECOND, (_i % 2 ? 40 : 1) * ZF_MILLISECOND};
    open_channel(true);
    for (unsigned round = 0; round < 70; round++) {
        zf_random_fill(&seed, expected, sizeof(expected));
        zf_batch_write(&channel, &batch, label, 0, expected, sizeof(expected));
        finish();
        zf_batch_read(&channel, &batch, label, 0, bytes, sizeof(bytes));
        finish();
        ck_assert(!batch.failed);
        ck_assert(memcmp(bytes, expected, sizeof(bytes)) == 0);
    }
    ck_assert_uint_gt(channel.counts.sent, 2 * ZF_TAG_COUNT);
    ck_assert(memcmp(space, expected, sizeof(space)) == 0);
}

ZF_TEST(timers_follow_the_round_trip)
{
    uint8_t word[4];
    uint64_t repeated = 0;

    faults.delay = 100 * ZF_MILLISECOND;
    open_channel(false);
    for (unsigned i = 0; i < 40; i++) {
        repeated = i == 10 ? channel.counts.repeated : repeated;
        zf_batch_read(&channel, &batch, label, 0, word, sizeof(word));
        finish();
        ck_assert(!batch.failed);
    }
    ck_assert_uint_gt(repeated, 0);
    ck_assert_uint_eq(channel.counts.repeated, repeated);
}

ZF_TEST(silence_is_given_up_in_bounded_time)
{
    uint64_t start = now;

    faults.loss = 100;
    open_channel(true);
    zf_batch_write(&channel, &batch, label, 512, space, 8192);
    finish();
    ck_assert(batch.failed && batch.failure.timed_out && batch.failure.write);
    ck_assert_uint_eq(batch.failure.lowest_unfinished, 512);
    ck_assert(now - start >= ZF_SECOND && now - start < 2 * ZF_SECOND);
    ck_assert_uint_eq(zf_channel_send(&channel, now), ZF_NEVER);
}

ZF_TEST(requests_in_flight_are_bounded)
{
    static struct zf_channel_peer peers[100];
    static struct zf_batch batches[ZF_COUNT(peers)];

    faults.loss = 100;
    open_channel(false);
    for (size_t i = 0; i < ZF_COUNT(peers); i++) {
        zf_channel_peer_init(&peers[i]);
        zf_batch_init(&batches[i], &peers[i]);
        zf_batch_write(&channel, &batches[i], label, 0, space, sizeof(space));
    }
    zf_channel_send(&channel, now);
    ck_assert_uint_eq(channel.counts.sent, ZF_CHANNEL_WINDOW);
    while (channel.in_flight > 0) {
        ck_assert_uint_le(channel.in_flight, ZF_CHANNEL_LIMIT);
        step();
    }
    for (size_t i = 0; i < ZF_COUNT(peers); i++)
        zf_batch_cancel(&channel, &batches[i]);
}

ZF_TEST(a_refusal_ends_its_batch_but_not_ready_is_asked_again)
{
    open_channel(false);
    refusal = ZF_REASON_RESP_NOT_READY0;
    zf_batch_write(&channel, &batch, label, 0, space, 1024);
    while (channel.counts.repeated == 0)
        step();
    refusal = ZF_REASON_INV_ACC_PERM;
    finish();
    ck_assert(batch.failed && !batch.failure.timed_out);
    ck_assert_int_eq(batch.failure.reason, ZF_REASON_INV_ACC_PERM);
}

/* As in a large fabric on a busy machine, where so much is repeated that every tag rests. */
ZF_TEST(a_resting_tag_is_not_used_again_soon)
{
    static unsigned last_use[ZF_TAG_COUNT];
    uint8_t byte;

    faults.jitter = 1;
    open_channel(false);
    for (unsigned i = 1; i < 8 * ZF_TAG_COUNT; i++) {
        struct zf_control_request request;

        wire_count = 0;
        zf_batch_read(&channel, &batch, label, 0, &byte, 1);
        zf_channel_send(&channel, now += zf_random_below(&seed, 400 * ZF_MICROSECOND));
        zf_batch_cancel(&channel, &batch);
        ck_assert(zf_control_parse_request(wire[0].bytes, wire[0].size, &request));

        unsigned *last = &last_use[request.header.tag];
        if (*last)
            ck_assert_uint_ge(i - *last, ZF_TAG_COUNT / 32);
        *last = i;
    }
}
