#include "dataplane/endpoint/stream.h"

/* The least is well above a round trip because a peer that shares a core pauses for that long. */
#define TIMEOUT_MIN (5 * ZF_MILLISECOND)
#define TIMEOUT_INITIAL (20 * ZF_MILLISECOND)
#define TIMEOUT_MAX (800 * ZF_MILLISECOND)

unsigned zf_stream_room(struct zf_stream *stream, uint32_t limit)
{
    if (ZF_UNLIKELY(!stream->window)) {
        stream->window = ZF_WINDOW_INITIAL;
        stream->threshold = ZF_SEQUENCE_WINDOW;
        stream->timeout = TIMEOUT_INITIAL;
    }
    if (ZF_UNLIKELY(stream->barred)) {
        if (zf_sequence_before(stream->oldest, stream->barrier))
            return 0;
        stream->barred = false;
    }

    uint32_t window = limit && limit < stream->window ? limit : stream->window;
    if (stream->waiting >= window)
        return 0;
    return ZF_MIN(window - stream->waiting, ZF_SEQUENCE_WINDOW - (stream->next - stream->oldest));
}

static void release(struct zf_stream *stream, uint32_t number)
{
    zf_stream_flight(stream, number)->tries = 0;
    stream->waiting--;
    while (stream->oldest != stream->next && !zf_stream_flight(stream, stream->oldest)->tries)
        stream->oldest++;
}

void zf_stream_release(struct zf_stream *stream, uint32_t number)
{
    release(stream, number);
}

/* How long a request may trail one that was sent after it, before it counts as lost. */
static uint64_t reordering_allowance(const struct zf_stream *stream)
{
    return stream->round_trip + ZF_MAX(4 * stream->deviation, stream->round_trip / 2);
}

static void measure(struct zf_stream *stream, uint64_t sample)
{
    uint64_t mean = stream->round_trip;

    if (ZF_UNLIKELY(!mean)) {
        stream->round_trip = sample + 1;
        stream->deviation = sample / 2;
    } else {
        stream->deviation =
            (3 * stream->deviation + (sample > mean ? sample - mean : mean - sample)) / 4;
        stream->round_trip = (7 * mean + sample) / 8 + 1;
    }
    stream->timeout = ZF_MAX(reordering_allowance(stream), TIMEOUT_MIN);
}

/* Reacts once for each window of requests, however many of them met the trouble. */
static void back_off(struct zf_stream *stream, uint32_t number, uint32_t floor)
{
    if (zf_sequence_before(number, stream->calm_from))
        return;
    stream->calm_from = stream->next;
    stream->window = ZF_MAX(stream->window * 7 / 10, ZF_MIN(floor, stream->window));
    stream->threshold = stream->window;
    stream->credit = 0;
}

static void widen(struct zf_stream *stream)
{
    if (stream->window < ZF_SEQUENCE_WINDOW &&
        (stream->window < stream->threshold || ++stream->credit >= stream->window)) {
        stream->window++;
        stream->credit = 0;
    }
    /* Otherwise a long calm would let the numbers wrap past it. */
    if (zf_sequence_before(stream->calm_from, stream->oldest))
        stream->calm_from = stream->oldest;
}

static inline void note_response(struct zf_stream *stream, uint32_t number, uint64_t now)
{
    const struct zf_flight *flight = zf_stream_flight(stream, number);

    /*
     * After a repeat there is no telling which copy was answered. Requests that left together
     * would give the same sample many times, and make the round trip seem steadier than it is.
     */
    if (flight->tries == 1 &&
        (flight->last_sent != stream->newest_answered || now != stream->last_response)) {
        measure(stream, now - flight->last_sent);
        stream->newest_answered = ZF_MAX(stream->newest_answered, flight->last_sent);
    }
    stream->last_response = now;
    if (ZF_UNLIKELY(number != stream->oldest)) {
        uint64_t overtaken = zf_stream_flight(stream, stream->oldest)->last_sent;

        stream->due = ZF_MIN(stream->due, overtaken + reordering_allowance(stream));
    }
}

void zf_stream_answered(struct zf_stream *stream, uint32_t number, bool congested, uint64_t now)
{
    note_response(stream, number, now);
    if (ZF_UNLIKELY(congested))
        back_off(stream, number, ZF_WINDOW_MIN_ON_ECN);
    else
        widen(stream);
    release(stream, number);
}

void zf_stream_received(struct zf_stream *stream, uint32_t number, uint64_t now)
{
    struct zf_flight *flight = zf_stream_flight(stream, number);

    note_response(stream, number, now);
    /* As after a repeat, its timer starts anew and its answer is no measure of the round trip. */
    flight->last_sent = now;
    flight->tries += flight->tries == 1;
}

void zf_stream_abandon(struct zf_stream *stream, uint32_t number)
{
    stream->barred = true;
    stream->barrier = stream->next;
    release(stream, number);
}

static bool is_overtaken(const struct zf_stream *stream, const struct zf_flight *flight)
{
    return flight->last_sent < stream->newest_answered;
}

/* While responses keep coming, one that has not been overtaken is merely queued behind them. */
static uint64_t overdue_at(const struct zf_stream *stream, const struct zf_flight *flight)
{
    if (is_overtaken(stream, flight))
        return flight->last_sent + reordering_allowance(stream);
    return ZF_MAX(flight->last_sent, stream->last_response) + stream->timeout;
}

static void recover_one(struct zf_stream *stream, const struct zf_stream_recovery *recovery,
                        uint32_t number, uint64_t now)
{
    struct zf_flight *flight = zf_stream_flight(stream, number);

    if (flight->tries >= ZF_REQUEST_TRIES && now - flight->first_sent >= ZF_REQUEST_PATIENCE) {
        recovery->give_up(recovery->context, number);
        zf_stream_abandon(stream, number);
        return;
    }
    back_off(stream, number, ZF_WINDOW_MIN_ON_LOSS);
    flight->tries += flight->tries < UINT8_MAX;
    flight->last_sent = now;
    recovery->repeat(recovery->context, number);
}

unsigned zf_stream_recover(struct zf_stream *stream, const struct zf_stream_recovery *recovery,
                           unsigned budget, uint64_t now)
{
    unsigned handled = 0;
    bool silence = false;

    stream->due = ZF_NEVER;
    for (uint32_t number = stream->oldest; number != stream->next; number++) {
        const struct zf_flight *flight = zf_stream_flight(stream, number);

        if (flight->tries && overdue_at(stream, flight) <= now && handled < budget) {
            silence |= number == stream->oldest && !is_overtaken(stream, flight);
            recover_one(stream, recovery, number, now);
            handled++;
        }
        if (flight->tries)
            stream->due = ZF_MIN(stream->due, overdue_at(stream, flight));
    }
    if (silence && stream->timeout < TIMEOUT_MAX)
        stream->timeout = ZF_MIN(2 * stream->timeout, TIMEOUT_MAX);
    return handled;
}
