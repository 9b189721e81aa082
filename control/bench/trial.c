/* Trials on real ports, and the learning frames that come before them. */
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "base/text.h"
#include "control/bench/private.h"
#include "dataplane/traffic/pacer.h"
#include "dataplane/traffic/tester.h"

#define LINGER (2 * ZF_MILLISECOND) /* for a duplicate of the last packet */
#define PROBE_PERIOD (20 * ZF_MILLISECOND)
#define STALL_LIMIT (5 * ZF_SECOND) /* a burst ends if the port takes nothing for so long */

enum {
    LEARNING_FRAMES = 3,
    MEMIF_RING = 1024, /* frames, unless its `rsize` says otherwise */
};

/* A flow with a signature that no other has, in this process or another, and its checker. */
struct stream {
    struct zf_bench *bench;
    struct zf_checker *checker;
    uint64_t refused_time;
    unsigned most_waiting; /* frames that were received at one go */
    struct zf_flow flow;
};

static struct stream *open_stream(struct zf_bench *bench, struct zf_flow_config config,
                                  struct zf_mix mix)
{
    struct stream *stream = zf_alloc(1, sizeof(*stream));

    config.mix = mix;
    config.seed = bench->options.seed;
    config.signature = bench->next_signature++;
    stream->bench = bench;
    zf_flow_init(&stream->flow, &config);
    stream->checker = zf_checker_create(&stream->flow, &bench->arrivals);
    return stream;
}

static void close_stream(struct stream *stream)
{
    free(stream->checker->stopwatch);
    free(stream->checker);
    free(stream);
}

static struct zf_mix least_mix(const struct zf_bench *bench)
{
    return zf_mix_of_one(zf_flow_frame_min(&bench->forward.framing));
}

/* Frames the other way, from which switches learn where the receiving port is. */
static void teach(struct zf_bench *bench)
{
    if (bench->rx == bench->tx)
        return;

    struct stream *stream = open_stream(bench, bench->backward, least_mix(bench));
    zf_tester_send(bench->rx, stream->checker, LEARNING_FRAMES);
    close_stream(stream);
}

static unsigned receive(struct stream *stream)
{
    unsigned frames = zf_tester_receive(stream->bench->rx, stream->checker);

    stream->most_waiting = ZF_MAX(stream->most_waiting, frames);
    return frames;
}

static void give_way(const struct zf_bench *bench)
{
    if (bench->setting.shared_core)
        sched_yield();
}

/* Sends at the pacer's rate until `end` or `frames`, and returns when it finished. */
static uint64_t offer(struct stream *stream, struct zf_pacer *pacer, uint64_t end, uint64_t frames)
{
    struct zf_bench *bench = stream->bench;
    uint64_t now = zf_now();
    uint64_t last_sent = now;

    while (frames && zf_bench_turn(bench, now)) {
        uint64_t due = zf_pacer_due(pacer, ZF_MIN(now, end));
        unsigned wanted = ZF_MIN(ZF_MIN(due, frames), ZF_TESTER_BURST);
        unsigned sent = zf_tester_send(bench->tx, stream->checker, wanted);
        uint64_t round_start = now;

        zf_pacer_note_sent(pacer, sent);
        frames -= sent;
        if (now >= end && (sent == due || sent < wanted))
            break;
        if (frames && !receive(stream) && !sent)
            give_way(bench);
        now = zf_now();
        stream->refused_time += sent < wanted ? now - round_start : 0;
        if (sent || !wanted)
            last_sent = now;
        else if (end == ZF_NEVER && now - last_sent > STALL_LIMIT)
            break;
    }
    return now;
}

/* Receives until `silence` passes with no new packet of ours. Only those put off the end. */
static void drain(struct stream *stream, uint64_t silence)
{
    struct zf_bench *bench = stream->bench;
    const struct zf_tally *tally = &stream->checker->tally;
    uint64_t last_news = zf_now();

    /* The time is read first, so that time spent preempted proves no silence. */
    for (uint64_t now = last_news; zf_bench_turn(bench, now); now = zf_now()) {
        uint64_t before = tally->verified;

        if (!receive(stream))
            sched_yield();
        if (tally->verified > before)
            last_news = zf_now();
        else if (now - last_news >= (tally->verified < tally->sent ? silence : LINGER))
            return;
    }
}

static void send_load(struct stream *stream, struct zf_trial *trial)
{
    const struct zf_trial_request *request = &trial->request;
    uint64_t cpu_before = zf_clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct zf_pacer pacer = {request->rate, zf_now(), request->ramp};
    uint64_t start = pacer.start + request->ramp;

    if (request->ramp) {
        offer(stream, &pacer, start, UINT64_MAX);
        zf_checker_start_over(stream->checker);
        stream->refused_time = stream->most_waiting = 0;
        cpu_before = zf_clock_read(CLOCK_THREAD_CPUTIME_ID);
        /* The trial owes nothing for a ramp that fell behind or ended late. */
        start = zf_now();
        pacer = (struct zf_pacer){request->rate, start};
        if (stream->checker->stopwatch)
            stream->checker->stopwatch->latencies = (struct zf_histogram){0};
    }

    struct zf_flow_cursor before = stream->checker->cursor;
    uint64_t end = request->burst ? offer(stream, &pacer, ZF_NEVER, request->burst)
                                  : offer(stream, &pacer, start + request->duration, UINT64_MAX);
    trial->time = end - start;
    trial->preempted = zf_preempted_time(trial->time, cpu_before);
    trial->refused_time = stream->refused_time;
    trial->frames = stream->checker->cursor.frames - before.frames;
    trial->bytes = stream->checker->cursor.bytes - before.bytes;
}

struct zf_latency zf_latency_of(const struct zf_histogram *latencies)
{
    return (struct zf_latency){
        .samples = latencies->count,
        .min = zf_histogram_quantile(latencies, 0),
        .p50 = zf_histogram_quantile(latencies, 500000),
        .p90 = zf_histogram_quantile(latencies, 900000),
        .p99 = zf_histogram_quantile(latencies, 990000),
        .p999 = zf_histogram_quantile(latencies, 999000),
        .max = latencies->max,
    };
}

/* Its pages are touched now, so that no page fault is timed. */
static struct zf_stopwatch *create_stopwatch(void)
{
    struct zf_stopwatch *stopwatch = zf_alloc(1, sizeof(*stopwatch));

    explicit_bzero(stopwatch, sizeof(*stopwatch));
    return stopwatch;
}

bool zf_bench_trial(struct zf_bench *bench, const struct zf_trial_request *request,
                    struct zf_trial *trial)
{
    struct stream *stream = open_stream(bench, bench->forward, request->mix);

    if (request->test == ZF_TEST_LATENCY)
        stream->checker->stopwatch = create_stopwatch();
    teach(bench);
    zf_tester_receive(bench->rx, NULL);

    uint64_t rx_overflows = zf_device_drops(bench->rx).rx_overflows;
    uint64_t tx_errors = zf_device_drops(bench->tx).tx_errors;
    *trial = (struct zf_trial){*request};
    send_load(stream, trial);
    drain(stream, request->drain);
    trial->rx_overflows = zf_device_drops(bench->rx).rx_overflows - rx_overflows;
    trial->tx_errors = zf_device_drops(bench->tx).tx_errors - tx_errors;
    /* A full memif counts nothing: it refuses the sender. */
    trial->held_back =
        stream->most_waiting >= MEMIF_RING && strcmp(bench->rx->driver, "net_memif") == 0;
    trial->tally = stream->checker->tally;
    if (stream->checker->stopwatch)
        trial->latency = zf_latency_of(&stream->checker->stopwatch->latencies);
    close_stream(stream);
    return !bench->stopped;
}

static bool explain_silence(const struct zf_bench *bench, const struct zf_tally *tally,
                            uint64_t patience, struct zf_error *error)
{
    if (!tally->sent)
        return zf_fail(error, "the sending port took no frame in %s; check its link",
                       zf_duration_text(patience).text);
    if (tally->wrong)
        return zf_fail(error,
                       "no packet came through the device intact in %s, but %" PRIu64
                       " came damaged, or changed as no switch may change them%s",
                       zf_duration_text(patience).text, tally->wrong,
                       bench->forward.any_hops ? "" : "; check --hops");
    return zf_fail(error,
                   "the device forwarded none of %" PRIu64 " packets in %s; check the cables, that "
                   "it routes component ID %u to the receiving port, and its MAC addresses, VLAN "
                   "and Access Key",
                   tally->sent, zf_duration_text(patience).text, bench->forward.dcid);
}

bool zf_bench_probe(struct zf_bench *bench, uint64_t patience, struct zf_error *error)
{
    struct stream *stream = open_stream(bench, bench->forward, least_mix(bench));
    const struct zf_tally *tally = &stream->checker->tally;

    for (uint64_t end = zf_now() + patience; !tally->verified && !bench->stopped;) {
        teach(bench);
        zf_tester_send(bench->tx, stream->checker, 1);
        drain(stream, PROBE_PERIOD);
        if (zf_now() > end)
            break;
    }

    bool works =
        tally->verified || (bench->stopped ? zf_fail(error, "stopped before any trial")
                                           : explain_silence(bench, tally, patience, error));
    close_stream(stream);
    return works;
}
