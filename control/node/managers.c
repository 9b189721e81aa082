/* The managers that this node hosts, and which of them its commands go to. */
#include "control/node/managers.h"

#include "base/audit.h"
#include "base/clock.h"
#include "control/layout/identity.h"
#include "control/layout/layout.h"
#include "control/manager/journal.h"
#include "control/node/lodgings.h"

static struct zf_posting *posting_of(const struct zf_fabric *fabric, uint32_t component)
{
    if (component == fabric->topology->primary)
        return (struct zf_posting *)&fabric->postings[0];
    return component == fabric->topology->secondary ? (struct zf_posting *)&fabric->postings[1]
                                                    : NULL;
}

struct zf_seat *zf_fabric_seat(const struct zf_fabric *fabric, uint32_t component)
{
    const struct zf_posting *posting = posting_of(fabric, component);

    return posting ? posting->seat : NULL;
}

static void send_for_manager(void *context, uint32_t number, const uint8_t *packet, size_t size)
{
    const struct zf_posting *posting = context;

    zf_resident_send_for_manager(&posting->fabric->residents[posting->policy.self], number, packet,
                                 size);
}

/* Commands read the log of whichever manager is active, so both here get the entry. */
static void record(const struct zf_fabric *fabric, const char *component, const char *event,
                   const char *before, const char *rival, const char *after)
{
    for (size_t i = 0; i < ZF_COUNT(fabric->postings); i++)
        if (fabric->postings[i].seat)
            zf_manager_record(zf_seat_manager(fabric->postings[i].seat), fabric->now, component,
                              event, "%s %s%s", before, rival, after);
    zf_audit(ZF_AUDIT(OWNERSHIP, event, component, rival, .actor = component), "%s %s%s", before,
             rival, after);
    zf_log(ZF_LOG_INFO, "manager: %s: %s: %s %s%s", component, event, before, rival, after);
}

static void log_change(void *context, enum zf_seat_change change)
{
    const struct zf_fabric *fabric = ((const struct zf_posting *)context)->fabric;
    const char *primary = fabric->topology->components[fabric->topology->primary].name;
    const char *secondary = fabric->topology->components[fabric->topology->secondary].name;

    if (change == ZF_SEAT_TOOK_OVER)
        record(fabric, secondary, "takeover", "no heartbeat came from", primary, "");
    else if (change == ZF_SEAT_STOOD_DOWN)
        record(fabric, secondary, "standby", "it found", primary, " at work");
    else
        record(fabric, primary, "takeover", "it took the fabric back from", secondary, "");
}

/* The manager that the first of this node's components, other than `except`, names as its PFM. */
static uint32_t named_in_registers(const struct zf_fabric *fabric, uint32_t except)
{
    const struct zf_topology *topology = fabric->topology;
    uint8_t core[ZF_CORE_BYTES];

    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_hosted *hosted = i == except ? NULL : zf_fabric_hosted(fabric, i);

        if (!hosted || zf_space_read(hosted->space, 0, core, sizeof(core)) != ZF_REASON_NO_ERROR ||
            !zf_field_get(core, ZF_CORE_CAP2Control_PFMCIDValid))
            continue;
        return zf_core_pfm(core) == zf_gcid(topology->components[topology->secondary].subnet,
                                            zf_manager_cid(topology, topology->secondary))
                   ? topology->secondary
                   : topology->primary;
    }
    return ZF_NONE;
}

static uint32_t reach_of(const struct zf_posting *posting)
{
    uint32_t found = 0;

    for (uint32_t i = 0; i < posting->policy.component_count; i++)
        found += zf_manager_component(zf_seat_manager(posting->seat), i).found;
    return found;
}

static bool is_in(const struct zf_posting *posting, enum zf_seat_state state)
{
    return posting->seat && zf_seat_status(posting->seat).state == state;
}

/* Both are active here only while the fabric is in two parts, or is changing hands. */
static const struct zf_posting *choose_posting(const struct zf_fabric *fabric)
{
    const struct zf_posting *first = &fabric->postings[0];
    const struct zf_posting *second = &fabric->postings[1];

    if (is_in(first, ZF_SEAT_ACTIVE) && is_in(second, ZF_SEAT_ACTIVE)) {
        if (!zf_fabric_managers_settled(fabric))
            return fabric->manager == zf_seat_manager(second->seat) ? second : first;
        return reach_of(second) > reach_of(first) ? second : first;
    }
    for (const struct zf_posting *posting = first; posting <= second; posting++)
        if (is_in(posting, ZF_SEAT_ACTIVE))
            return posting;
    for (const struct zf_posting *posting = first; posting <= second; posting++) {
        if (!is_in(posting, ZF_SEAT_ISOLATED))
            continue;

        uint32_t named = named_in_registers(fabric, posting->policy.self);
        if (named == ZF_NONE || named == posting->policy.self)
            return posting;
    }
    return NULL;
}

static void choose_manager(struct zf_fabric *fabric)
{
    const struct zf_posting *posting = choose_posting(fabric);

    fabric->manager = posting ? zf_seat_manager(posting->seat) : NULL;
}

void zf_fabric_stop_manager_on(struct zf_fabric *fabric, uint32_t bridge)
{
    struct zf_posting *posting = posting_of(fabric, bridge);

    if (!posting || !posting->seat)
        return;
    zf_seat_destroy(posting->seat);
    zf_policy_release(&posting->policy);
    posting->seat = NULL;
    choose_manager(fabric);
}

void zf_fabric_start_manager_on(struct zf_fabric *fabric, uint32_t bridge, uint64_t epoch)
{
    if (bridge == ZF_NONE || !zf_fabric_hosted(fabric, bridge))
        return;

    struct zf_posting *posting = posting_of(fabric, bridge);
    zf_fabric_stop_manager_on(fabric, bridge);
    posting->fabric = fabric;
    posting->policy = zf_policy_from_topology(fabric->topology, epoch);
    posting->policy.self = bridge;
    posting->policy.journal_length = fabric->retain;
    posting->policy.trust = zf_credentials_trust(fabric->credentials);
    posting->seat = zf_seat_create(&posting->policy,
                                   (struct zf_transport){send_for_manager, posting}, log_change);
    choose_manager(fabric);
}

void zf_fabric_start_manager(struct zf_fabric *fabric, uint64_t epoch)
{
    zf_fabric_start_manager_on(fabric, fabric->topology->primary, epoch);
    zf_fabric_start_manager_on(fabric, fabric->topology->secondary, epoch);
    zf_lodgings_start(fabric, epoch);
}

uint64_t zf_fabric_run_managers(struct zf_fabric *fabric)
{
    uint64_t earliest = zf_lodgings_run(fabric);

    for (size_t i = 0; i < ZF_COUNT(fabric->postings); i++) {
        struct zf_seat *seat = fabric->postings[i].seat;
        uint64_t due = seat ? zf_seat_run(seat, fabric->now) : ZF_NEVER;

        earliest = ZF_MIN(earliest, due);
    }
    if (fabric->topology->secondary != ZF_NONE)
        choose_manager(fabric);
    return earliest;
}

struct zf_manager *zf_fabric_manager(const struct zf_fabric *fabric)
{
    return fabric->manager;
}

bool zf_fabric_managers_settled(const struct zf_fabric *fabric)
{
    for (size_t i = 0; i < ZF_COUNT(fabric->postings); i++) {
        const struct zf_posting *posting = &fabric->postings[i];

        if ((is_in(posting, ZF_SEAT_ACTIVE) || is_in(posting, ZF_SEAT_ISOLATED)) &&
            !zf_manager_settled(zf_seat_manager(posting->seat)))
            return false;
    }
    return !zf_lodgings_busy(fabric);
}

uint32_t zf_fabric_active_bridge(const struct zf_fabric *fabric)
{
    const struct zf_topology *topology = fabric->topology;
    const struct zf_posting *second = &fabric->postings[1];

    if (topology->secondary == ZF_NONE)
        return topology->primary;
    if (second->seat && fabric->manager == zf_seat_manager(second->seat))
        return topology->secondary;
    if (fabric->manager || (second->seat && !is_in(second, ZF_SEAT_ISOLATED)))
        return topology->primary;

    uint32_t isolated = second->seat ? topology->secondary : topology->primary;
    uint32_t named =
        named_in_registers(fabric, zf_fabric_seat(fabric, isolated) ? isolated : ZF_NONE);
    return named == ZF_NONE ? topology->primary : named;
}
