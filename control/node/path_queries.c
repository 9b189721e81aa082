#include "control/node/path_queries.h"

#include "base/clock.h"
#include "base/random.h"
#include "control/manager/local.h"
#include "control/manager/path_service.h"
#include "control/node/enclosures.h"
#include "control/node/fabric_private.h"
#include "control/space/inquiry.h"

#define FIRST_TIMEOUT (10 * ZF_MILLISECOND)
#define LONGEST_TIMEOUT (160 * ZF_MILLISECOND)

/* Long enough for a standby to take over. */
#define PATIENCE (5 * ZF_SECOND)

/* A manager that is still at work may yet find more, or better. */
#define PROVISIONAL_PATIENCE (500 * ZF_MILLISECOND)

static const struct zf_manager *manager_on(const struct zf_resident *resident)
{
    const struct zf_seat *seat = zf_fabric_seat(resident->fabric, resident->index);
    struct zf_local *local = zf_fabric_local(resident->fabric, resident->index);

    if (seat)
        return zf_seat_status(seat).state == ZF_SEAT_ACTIVE ? zf_seat_manager(seat) : NULL;
    return local ? zf_local_manager(local) : NULL;
}

static void keep_answer(const struct zf_resident *bridge, const struct zf_path_packet *packet)
{
    struct zf_path_answers *answers = &bridge->fabric->path_answers;

    answers->items[answers->next++ % ZF_COUNT(answers->items)] =
        (struct zf_path_answer){bridge->index, packet->id, packet->message};
}

static void transmit(const struct zf_resident *bridge, unsigned number,
                     const struct zf_path_packet *packet)
{
    uint8_t bytes[ZF_PACKET_MAX];

    zf_engine_transmit(bridge->fabric->engine, bridge->hosted.first_iface + number, bytes,
                       zf_path_packet_build(bytes, packet));
}

/* The answer leaves by the interface that the query came in on. */
static enum zf_drop serve(const struct zf_resident *bridge, unsigned number, uint32_t asker,
                          const struct zf_path_packet *query)
{
    const struct zf_manager *manager = manager_on(bridge);
    struct zf_path_packet answer = {
        {.vc = query->header.vc, .akey = query->header.akey, .deadline = ZF_DEADLINE_MAX},
        query->id};

    if (!manager)
        return ZF_DROP_STALE_REQUEST;
    zf_header_address(&answer.header, zf_space_gcid(bridge->hosted.space), asker);
    zf_manager_answer_paths(manager, asker, &query->message, &answer.message);
    if (number == ZF_SPACE_LOCAL)
        keep_answer(bridge, &answer);
    else
        transmit(bridge, number, &answer);
    return ZF_DROP_NONE;
}

static enum zf_drop take(const struct zf_resident *resident, unsigned number,
                         const struct zf_path_packet *packet)
{
    const struct zf_space *space = resident->hosted.space;
    uint32_t own = zf_space_gcid(space);
    uint32_t source = zf_header_source(&packet->header, zf_gcid_sid(own));

    if (zf_space_state(space) != ZF_CSTATE_UP || own == ZF_GCID_NONE)
        return ZF_DROP_COMPONENT_DISABLED;
    if (zf_header_destination(&packet->header, zf_gcid_sid(own)) != own)
        return ZF_DROP_WRONG_DESTINATION;
    if (!(packet->message.type & ZF_PATH_ANSWER))
        return serve(resident, number, source, packet);
    if (source != zf_space_manager(space))
        return ZF_DROP_STALE_RESPONSE;
    keep_answer(resident, packet);
    return ZF_DROP_NONE;
}

bool zf_resident_hear_paths(const struct zf_resident *resident, unsigned number,
                            const uint8_t *packet, size_t size, enum zf_drop *drop)
{
    struct zf_path_packet parsed;

    if (!zf_path_packet_parse(packet, size, &parsed))
        return false;
    *drop = take(resident, number, &parsed);
    return true;
}

static void ask(const struct zf_resident *bridge, struct zf_path_errand *errand, uint64_t now)
{
    uint64_t timeout = FIRST_TIMEOUT << ZF_MIN(errand->attempts, 8U);
    unsigned number;

    if (!errand->id) {
        zf_random_secret(&errand->id, sizeof(errand->id));
        errand->id |= 1;
    }

    struct zf_path_packet query = {.id = errand->id, .message = errand->query};
    query.message.version = ZF_PATH_VERSION;
    errand->ask_at = now + ZF_MIN(timeout, LONGEST_TIMEOUT);
    if (!zf_space_address_manager(bridge->hosted.space, errand->attempts++, &query.header, &number))
        return;
    if (number == ZF_SPACE_LOCAL)
        take(bridge, number, &query);
    else
        transmit(bridge, number, &query);
}

static void collect(const struct zf_resident *bridge, struct zf_path_errand *errand, uint64_t now)
{
    const struct zf_path_answers *answers = &bridge->fabric->path_answers;

    for (size_t i = 0; errand->id && i < ZF_COUNT(answers->items); i++) {
        const struct zf_path_answer *answer = &answers->items[i];

        if (answer->id == errand->id && answer->bridge == bridge->index &&
            answer->message.type == (errand->query.type | ZF_PATH_ANSWER)) {
            errand->answer = answer->message;
            errand->answered = true;
            errand->id = errand->attempts = 0;
            errand->ask_at = now + 2 * FIRST_TIMEOUT;
        }
    }
}

static bool is_over(const struct zf_path_errand *errand, uint64_t now)
{
    const struct zf_path_message *answer = &errand->answer;
    bool usable = errand->answered && answer->status == ZF_PATH_OK && answer->count;

    return (errand->answered && !answer->provisional) ||
           now - errand->began >= (usable ? PROVISIONAL_PATIENCE : PATIENCE);
}

bool zf_fabric_pursue_paths(const struct zf_fabric *fabric, uint32_t bridge,
                            struct zf_path_errand *errand, uint64_t now)
{
    const struct zf_resident *resident = &fabric->residents[bridge];

    if (!errand->began)
        errand->began = now;
    collect(resident, errand, now);
    if (is_over(errand, now))
        return true;
    if (now >= errand->ask_at)
        ask(resident, errand, now);
    return false;
}
