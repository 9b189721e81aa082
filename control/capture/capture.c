#include "control/capture/capture.h"

#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/sleep.h"

/* Workers wake nobody for a capture, so the rings are polled: more slowly while they are idle. */
#define PAUSE_MIN ZF_MILLISECOND
#define PAUSE_MAX (16 * ZF_MILLISECOND)
#define REVIEW_INTERVAL ZF_SECOND

struct zf_capture {
    struct zf_capture_config config;
    struct zf_source *source;
    struct zf_writer *writer;
    struct bpf_program filter;
    uint64_t taken;
    uint64_t next_review;
    uint64_t missed_told;
    bool told_full;
};

/* libpcap leaves these loads to the kernel. Run here, a filter with one refuses every frame. */
static bool asks_the_kernel(const struct bpf_program *program)
{
    for (unsigned i = 0; i < program->bf_len; i++) {
        const struct bpf_insn *step = &program->bf_insns[i];

        if (BPF_CLASS(step->code) == BPF_LD && BPF_MODE(step->code) == BPF_ABS &&
            step->k > INT32_MAX)
            return true;
    }
    return false;
}

static bool compile(const char *filter, struct bpf_program *program, struct zf_error *error)
{
    pcap_t *pcap = zf_or_exit(pcap_open_dead(DLT_EN10MB, ZF_PCAPNG_SNAP_LENGTH));
    bool compiled = pcap_compile(pcap, program, filter, 1, PCAP_NETMASK_UNKNOWN) == 0;

    if (!compiled)
        zf_error_set(error, "the filter '%s' is wrong: %s; see 'man pcap-filter'", filter,
                     pcap_geterr(pcap));
    pcap_close(pcap);
    if (!compiled || !asks_the_kernel(program))
        return compiled;
    pcap_freecode(program);
    return zf_fail(error,
                   "the filter '%s' asks what only the kernel knows; use --direction for inbound "
                   "and outbound, and name the interface for ifindex",
                   filter);
}

bool zf_capture_check_filter(const char *filter, struct zf_error *error)
{
    struct bpf_program program;

    if (!compile(filter, &program, error))
        return false;
    pcap_freecode(&program);
    return true;
}

static void say(const struct zf_capture *capture, bool is_warning, char *line)
{
    if (capture->config.say)
        capture->config.say(is_warning, line);
    free(line);
}

static void free_capture(struct zf_capture *capture)
{
    if (capture->writer)
        zf_writer_free(capture->writer);
    pcap_freecode(&capture->filter);
    free(capture);
}

struct zf_capture *zf_capture_open(const struct zf_capture_config *config, struct zf_source *source,
                                   struct zf_error *error)
{
    struct zf_capture *capture = zf_alloc(1, sizeof(*capture));
    uint32_t count = zf_source_count(source);

    capture->config = *config;
    capture->source = source;
    if (!config->filter || compile(config->filter, &capture->filter, error))
        capture->writer = zf_writer_open(&config->output, source, error);
    if (!capture->writer) {
        free_capture(capture);
        return NULL;
    }
    say(capture, false,
        count == 1
            ? zf_format("capturing on %s of %s", zf_source_name(source, 0), zf_source_title(source))
            : zf_format("capturing on %u interfaces of %s", count, zf_source_title(source)));
    return capture;
}

static bool passes_filter(const struct zf_capture *capture, const struct zf_pcapng_packet *packet)
{
    struct pcap_pkthdr header = {.caplen = packet->size, .len = packet->size};

    return !capture->config.filter || pcap_offline_filter(&capture->filter, &header, packet->bytes);
}

static bool has_enough(const struct zf_capture *capture)
{
    return capture->config.count && capture->taken >= capture->config.count;
}

/* Returns whether there was any packet. */
static bool drain(struct zf_capture *capture, uint64_t horizon)
{
    struct zf_sighted sighted;
    bool any = false;

    while (!has_enough(capture) && zf_source_next(capture->source, horizon, &sighted)) {
        any = true;
        zf_writer_miss(capture->writer, sighted.interface, sighted.missed);
        if (passes_filter(capture, &sighted.packet))
            capture->taken += zf_writer_add(capture->writer, sighted.interface, &sighted.packet);
    }
    zf_writer_flush(capture->writer);
    return any;
}

/* Tells the user of trouble while it lasts, and looks whether a full disk has room again. */
static void review(struct zf_capture *capture)
{
    uint64_t missed = zf_writer_totals(capture->writer).missed;
    bool full = zf_writer_state(capture->writer) == ZF_WRITER_FULL;

    if (zf_now() < capture->next_review || missed == capture->missed_told)
        return;
    if (!full)
        say(capture, true, zf_format("the capture has missed %" PRIu64 " packets so far", missed));
    else if (!capture->told_full)
        say(capture, true,
            zf_format("%s; packets are counted as missed until there is room",
                      zf_writer_problem(capture->writer)));
    capture->told_full = full;
    capture->missed_told = missed;
    capture->next_review = zf_now() + REVIEW_INTERVAL;
    zf_writer_retry(capture->writer);
}

static bool can_write(const struct zf_capture *capture)
{
    enum zf_writer_state state = zf_writer_state(capture->writer);

    return state == ZF_WRITER_OK || (state == ZF_WRITER_FULL && capture->config.outlasts_full_disk);
}

static bool can_go_on(const struct zf_capture *capture)
{
    const struct zf_capture_config *config = &capture->config;

    return !*config->output.stop && !has_enough(capture) && can_write(capture) &&
           (!config->source_is_alive || config->source_is_alive(config->context));
}

/* Returns the time at which the capture ends. */
static uint64_t follow(struct zf_capture *capture)
{
    uint64_t duration = capture->config.duration;
    uint64_t now = zf_clock_read(CLOCK_REALTIME);
    uint64_t end = duration && duration < ZF_NEVER - now ? now + duration : ZF_NEVER;
    uint64_t pause = PAUSE_MIN;

    for (; now < end && can_go_on(capture); now = zf_clock_read(CLOCK_REALTIME)) {
        review(capture);

        bool busy = drain(capture, zf_source_horizon(capture->source, now));
        pause = busy ? PAUSE_MIN : ZF_MIN(2 * pause, PAUSE_MAX);

        uint64_t spent = zf_clock_read(CLOCK_REALTIME) - now;
        zf_sleep(pause > spent ? pause - spent : 0);
    }
    return ZF_MIN(now, end);
}

bool zf_capture_run(struct zf_capture *capture, struct zf_error *error)
{
    uint64_t end = follow(capture);

    /* A worker wakes the program that waited for a packet before it hands that packet's record
     * over. */
    zf_source_catch_up(capture->source, end);
    drain(capture, end);
    /* What was missed after the last packet that was asked for is no loss. */
    for (uint32_t i = 0; !has_enough(capture) && i < zf_source_count(capture->source); i++)
        zf_writer_miss(capture->writer, i, zf_source_take_missed(capture->source, i));
    zf_writer_finish(capture->writer);

    struct zf_capture_totals totals = zf_writer_totals(capture->writer);
    enum zf_writer_state state = zf_writer_state(capture->writer);
    bool written = can_write(capture) || state == ZF_WRITER_HUNG_UP;
    if (state != ZF_WRITER_HUNG_UP || totals.missed)
        say(capture, totals.missed,
            zf_format("%" PRIu64 " packet%s captured, %" PRIu64 " missed", totals.written,
                      totals.written == 1 ? "" : "s", totals.missed));
    if (!written)
        zf_error_set(error, "%s", zf_writer_problem(capture->writer));
    free_capture(capture);
    return written;
}
