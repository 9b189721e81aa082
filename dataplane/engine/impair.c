/* Loss, corruption, duplication, delay, jitter and a rate limit, on one direction of a link. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "dataplane/engine/parcel.h"
#include "dataplane/wire/crc.h"

/* What a link with a rate holds back before it drops. */
#define RATE_QUEUE_BYTES (512 * ZF_KIB)

/* One worker sees all its packets, so that a seed decides the same fates on every run. */
struct zf_impairer {
    struct zf_impairments settings;
    unsigned worker;
    /*
     * For data and for control, so that when the manager happens to speak changes no data's fate.
     */
    uint64_t random[2];
    uint64_t time_random;
    uint64_t busy_until; /* when the link has sent all that it was given */
    uint64_t busy_bits;  /* the remainder of that division */
};

static bool is_perfect(const struct zf_impairments *settings)
{
    return settings->loss <= 0 && settings->corrupt <= 0 && settings->duplicate <= 0 &&
           !settings->delay && !settings->jitter && !settings->rate;
}

void zf_engine_impair(struct zf_engine *engine, uint32_t iface, enum zf_direction direction,
                      const struct zf_impairments *settings)
{
    struct zf_impairer *old = engine->options[iface].impairers[direction];
    struct zf_impairer *impairer = NULL;
    unsigned owner = engine->ifaces[iface].owner;

    if (!is_perfect(settings)) {
        impairer = zf_alloc_aligned(sizeof(*impairer));
        *impairer = (struct zf_impairer){
            .settings = *settings,
            .worker = owner == ZF_ANY_WORKER ? iface % engine->worker_count : owner,
            .random = {zf_mix64(settings->seed), zf_mix64(~settings->seed)},
            .time_random = zf_mix64(zf_mix64(settings->seed)),
        };
    }
    if (old == impairer)
        return;
    engine->options[iface].impairers[direction] = impairer;
    zf_engine_refresh_link(engine, iface);
    zf_engine_retire(engine, old, free);
}

void zf_mark_if_congested(struct zf_worker *worker, const struct zf_link *link,
                          const struct zf_packet *packet, uint64_t queued_bytes)
{
    if (!link->ecn_threshold || queued_bytes < link->ecn_threshold || zf_packet_ecn(packet->bytes))
        return;
    zf_packet_relay_update(packet->bytes, packet->size, zf_packet_vc(packet->bytes),
                           zf_packet_deadline(packet->bytes), true);
    zf_count(&worker->counters.drops[packet->iface].ecn_marks, 1);
}

static bool happens(uint64_t *random, double probability)
{
    return (double)(zf_random_next(random) >> 11) * 0x1p-53 < probability;
}

static uint64_t queued_bytes(const struct zf_impairer *impairer, uint64_t now)
{
    uint64_t wait = impairer->busy_until > now ? impairer->busy_until - now : 0;

    return (uint64_t)((unsigned __int128)wait * impairer->settings.rate / (8 * ZF_SECOND));
}

/* When the packet has left a link with a rate. Control takes its share, but goes first. */
static uint64_t serialise(struct zf_impairer *impairer, const struct zf_packet *packet,
                          uint64_t now)
{
    uint64_t bits = impairer->busy_bits + (uint64_t)packet->size * 8 * ZF_SECOND;
    uint64_t duration = bits / impairer->settings.rate;

    impairer->busy_bits = bits % impairer->settings.rate;
    impairer->busy_until = ZF_MAX(impairer->busy_until, now) + duration;
    return zf_packet_is_control(packet->bytes) ? now + duration : impairer->busy_until;
}

static uint64_t latency(const struct zf_impairments *settings, uint64_t *random)
{
    uint64_t least = settings->delay > settings->jitter ? settings->delay - settings->jitter : 0;

    return least + zf_random_below(random, settings->delay + settings->jitter - least + 1);
}

static void perhaps_corrupt(const struct zf_impairments *settings, const struct zf_packet *packet,
                            uint64_t *random)
{
    if (happens(random, settings->corrupt)) {
        uint64_t bit = zf_random_below(random, (uint64_t)packet->size * 8);

        packet->bytes[bit / 8] ^= 1U << bit % 8;
    }
}

static void hold(struct zf_worker *worker, const struct zf_packet *packet,
                 enum zf_direction direction, uint64_t due)
{
    struct zf_delayed *held = zf_delay_line_add(zf_core_of(worker)->delay_line, due);

    if (!held) {
        zf_drop_going(worker, packet, direction, ZF_DROP_DELAY_LINE_FULL);
        return;
    }
    held->record = zf_record_for(worker->ifaces, packet->iface, packet->size,
                                 direction == ZF_INBOUND ? ZF_RECORD_ARRIVAL : ZF_RECORD_DEPARTURE);
    memcpy(held->bytes, packet->bytes, packet->size);
}

/* Packets that are due at once still go through the line, which keeps the batch from growing. */
static void impair_here(struct zf_worker *worker, const struct zf_link *link,
                        const struct zf_packet *packet, enum zf_direction direction)
{
    struct zf_impairer *impairer = link->impairers[direction];
    const struct zf_impairments *settings = &impairer->settings;
    bool is_control = zf_packet_is_control(packet->bytes);
    uint64_t fate = zf_random_next(&impairer->random[is_control]);
    uint64_t sent = worker->now;

    if (settings->rate) {
        uint64_t queued = queued_bytes(impairer, worker->now);

        if (queued >= RATE_QUEUE_BYTES << is_control) {
            zf_drop_going(worker, packet, direction, ZF_DROP_EGRESS_QUEUE_FULL);
            return;
        }
        if (!is_control && direction == ZF_OUTBOUND)
            zf_mark_if_congested(worker, link, packet, queued);
        sent = serialise(impairer, packet, worker->now);
    }
    if (happens(&fate, settings->loss)) {
        zf_drop_going(worker, packet, direction, ZF_DROP_IMPAIRED_LOSS);
        return;
    }
    if (happens(&fate, settings->duplicate)) {
        zf_count(&worker->counters.totals.originated, 1);
        hold(worker, packet, direction, sent + latency(settings, &fate));
    }
    perhaps_corrupt(settings, packet, &fate);
    hold(worker, packet, direction, sent + latency(settings, &fate));
}

/* A parcel is stamped at its first bit, so a rate adds nothing to its delay. */
struct zf_parcel_fate zf_impairer_judge(struct zf_impairer *impairer, struct zf_parcel *parcel,
                                        uint64_t now)
{
    const struct zf_impairments *settings = &impairer->settings;
    struct zf_packet packet = {parcel->bytes, parcel->iface, parcel->size};
    uint64_t random = zf_random_next(&impairer->time_random);
    struct zf_parcel_fate fate = {0};

    if (settings->rate && queued_bytes(impairer, now) >= 2 * RATE_QUEUE_BYTES)
        return (struct zf_parcel_fate){ZF_DROP_EGRESS_QUEUE_FULL};
    if (settings->rate)
        serialise(impairer, &packet, now);
    if (happens(&random, settings->loss))
        return (struct zf_parcel_fate){ZF_DROP_IMPAIRED_LOSS};
    fate.is_repeated = happens(&random, settings->duplicate);
    fate.repeat_delay = latency(settings, &random);
    fate.delay = latency(settings, &random);
    perhaps_corrupt(settings, &packet, &random);
    return fate;
}

unsigned zf_impairer_worker(const struct zf_impairer *impairer)
{
    return impairer->worker;
}

void zf_impair(struct zf_worker *worker, const struct zf_link *link, const struct zf_packet *packet,
               enum zf_direction direction)
{
    unsigned owner = link->impairers[direction]->worker;

    if (owner == worker->index)
        impair_here(worker, link, packet, direction);
    else
        zf_queue_for_worker(worker, owner, packet,
                            direction == ZF_INBOUND ? ZF_RECORD_IMPAIR_IN : ZF_RECORD_IMPAIR_OUT);
}
