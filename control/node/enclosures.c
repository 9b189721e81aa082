#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/manager/journal.h"
#include "control/manager/trust.h"
#include "control/node/lodgings.h"
#include "control/space/courier.h"
#include "control/topology/changes.h"

static struct zf_lodging *lodging_of(const struct zf_fabric *fabric, uint32_t bridge)
{
    struct zf_lodging *lodging = fabric->lodgings;

    while (lodging && lodging->bridge != bridge)
        lodging = lodging->next;
    return lodging;
}

struct zf_local *zf_fabric_local(const struct zf_fabric *fabric, uint32_t bridge)
{
    if (bridge == ZF_NONE || fabric->topology->components[bridge].manager != ZF_ROLE_LOCAL)
        return NULL;

    const struct zf_lodging *lodging = lodging_of(fabric, bridge);
    return lodging ? lodging->local : NULL;
}

static void send_for_local(void *context, uint32_t number, const uint8_t *packet, size_t size)
{
    const struct zf_lodging *lodging = context;

    zf_resident_send_for_manager(&lodging->fabric->residents[lodging->bridge], number, packet,
                                 size);
}

/* The fabric's demands, by the indices that this manager has. */
static struct zf_policy make_policy(const struct zf_fabric *fabric, uint32_t bridge, uint64_t epoch)
{
    const struct zf_topology *topology = fabric->topology;
    const struct zf_trust *all = zf_credentials_trust(fabric->credentials);
    struct zf_policy policy = zf_local_policy(topology, bridge, epoch);

    if (!all)
        return policy;

    struct zf_trust *trust =
        zf_alloc(1, sizeof(*trust) + policy.component_count * sizeof(*trust->demands));
    trust->fabric = topology->fabric;
    for (uint32_t i = 0; i < policy.component_count; i++)
        trust->demands[i] =
            all->demands[zf_topology_find_serial(topology, policy.components[i].serial)];
    policy.trust = trust;
    return policy;
}

static void release_policy(struct zf_lodging *lodging)
{
    free((void *)lodging->policy.trust);
    zf_policy_release(&lodging->policy);
}

static void stop(struct zf_lodging **link)
{
    struct zf_lodging *lodging = *link;

    *link = lodging->next;
    zf_local_destroy(lodging->local);
    release_policy(lodging);
    free(lodging);
}

void zf_fabric_start_local(struct zf_fabric *fabric, uint32_t bridge, uint64_t epoch)
{
    struct zf_lodging **link = &fabric->lodgings;

    if (!zf_fabric_hosted(fabric, bridge))
        return;
    while (*link && (*link)->bridge != bridge)
        link = &(*link)->next;
    if (*link)
        stop(link);

    struct zf_lodging *lodging = zf_alloc(1, sizeof(*lodging));
    *lodging = (struct zf_lodging){*link, fabric, bridge, make_policy(fabric, bridge, epoch)};
    lodging->policy.journal_length = fabric->retain;
    lodging->local =
        zf_local_create(&lodging->policy, (struct zf_transport){send_for_local, lodging});
    *link = lodging;
}

void zf_lodgings_start(struct zf_fabric *fabric, uint64_t epoch)
{
    for (uint32_t i = 0; i < fabric->topology->component_count; i++)
        if (fabric->topology->components[i].manager == ZF_ROLE_LOCAL)
            zf_fabric_start_local(fabric, i, epoch);
}

void zf_lodgings_stop(struct zf_fabric *fabric)
{
    while (fabric->lodgings)
        stop(&fabric->lodgings);
}

struct zf_manager *zf_fabric_chronicler(const struct zf_fabric *fabric)
{
    if (fabric->manager)
        return fabric->manager;
    for (size_t i = 0; i < ZF_COUNT(fabric->postings); i++)
        if (fabric->postings[i].seat)
            return zf_seat_manager(fabric->postings[i].seat);
    return fabric->lodgings ? zf_local_manager(fabric->lodgings->local) : NULL;
}

static void copy_log(struct zf_lodging *lodging)
{
    const struct zf_manager *own = zf_local_manager(lodging->local);
    struct zf_manager *chronicler = zf_fabric_chronicler(lodging->fabric);

    for (; lodging->copied < zf_journal_end(own); lodging->copied++)
        if (own != chronicler && zf_journal_get(own, lodging->copied))
            zf_journal_add(chronicler, zf_journal_get(own, lodging->copied), false);
}

uint64_t zf_lodgings_run(struct zf_fabric *fabric)
{
    uint64_t earliest = ZF_NEVER;

    for (struct zf_lodging *lodging = fabric->lodgings; lodging; lodging = lodging->next) {
        if (fabric->residents[lodging->bridge].off)
            continue;

        uint64_t due = zf_local_run(lodging->local, fabric->now);
        earliest = ZF_MIN(earliest, due);
        copy_log(lodging);
    }
    return earliest;
}

bool zf_lodgings_busy(const struct zf_fabric *fabric)
{
    for (const struct zf_lodging *lodging = fabric->lodgings; lodging; lodging = lodging->next)
        if (!fabric->residents[lodging->bridge].off && zf_local_status(lodging->local).busy)
            return true;
    return fabric->manager && zf_manager_is_merging(fabric->manager);
}

bool zf_lodgings_check_change(const struct zf_fabric *fabric,
                              const struct zf_topology_changes *changes, struct zf_error *error)
{
    bool possible = true;

    for (const struct zf_lodging *at = fabric->lodgings; at && possible; at = at->next) {
        uint32_t bridge = changes->components.successor[at->bridge];

        if (bridge == ZF_NONE)
            continue;

        struct zf_policy policy = zf_local_policy(changes->to, bridge, at->policy.epoch);
        possible = zf_local_check_policy(at->local, &policy, error);
        zf_policy_release(&policy);
    }
    return possible;
}

void zf_lodgings_update(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                        uint64_t epoch)
{
    for (struct zf_lodging **link = &fabric->lodgings; *link;) {
        struct zf_lodging *lodging = *link;

        lodging->bridge = changes->components.successor[lodging->bridge];
        if (lodging->bridge == ZF_NONE) {
            stop(link);
            continue;
        }

        struct zf_policy policy = make_policy(fabric, lodging->bridge, lodging->policy.epoch);
        zf_local_update(lodging->local, &policy);
        release_policy(lodging);
        lodging->policy = policy;
        link = &lodging->next;
    }
    for (uint32_t i = 0; i < changes->to->component_count; i++)
        if (changes->to->components[i].manager == ZF_ROLE_LOCAL &&
            changes->components.predecessor[i] == ZF_NONE)
            zf_fabric_start_local(fabric, i, epoch);
}

static bool host_takes(const struct zf_resident *resident, unsigned number,
                       const struct zf_carriage *carriage)
{
    const struct zf_fabric *fabric = resident->fabric;
    struct zf_local *local = zf_fabric_local(fabric, resident->index);
    const struct zf_seat *seat = zf_fabric_seat(fabric, resident->index);

    if (local)
        return zf_local_hear(local, number, carriage->packet, carriage->size, fabric->now);
    return seat && zf_seat_status(seat).state == ZF_SEAT_ACTIVE &&
           zf_manager_hear(zf_seat_manager(seat), carriage->packet, carriage->size, fabric->now);
}

bool zf_resident_carry(const struct zf_resident *resident, unsigned number, const uint8_t *packet,
                       size_t size, enum zf_drop *drop)
{
    struct zf_carriage carriage;

    if (zf_packet_opcode(packet) != ZF_OP_UNREL_WRITE_MSG ||
        !zf_space_carry(resident->hosted.space, number, packet, size, &carriage)) {
        *drop = ZF_DROP_MALFORMED;
        return zf_packet_ocl(packet) == ZF_OCL_MULTICAST;
    }
    *drop = ZF_DROP_NONE;
    if (carriage.for_host && host_takes(resident, number, &carriage))
        return true;
    *drop = carriage.drop;
    if (!carriage.drop)
        zf_engine_transmit(resident->fabric->engine, resident->hosted.first_iface + carriage.egress,
                           carriage.packet, carriage.size);
    return true;
}

struct zf_steward zf_fabric_steward(const struct zf_fabric *fabric, uint32_t component)
{
    const struct zf_component_spec *spec = &fabric->topology->components[component];
    const struct zf_lodging *lodging =
        spec->enclosed_by == ZF_NONE ? NULL : lodging_of(fabric, spec->enclosed_by);
    struct zf_steward steward = {fabric->manager, component, ZF_NONE};

    if (!lodging)
        return spec->hidden ? (struct zf_steward){NULL, component, spec->enclosed_by} : steward;

    enum zf_local_state state = zf_local_status(lodging->local).state;
    if (!spec->hidden && (state == ZF_LOCAL_WAITING || state == ZF_LOCAL_JOINED))
        return steward;
    steward = (struct zf_steward){zf_local_manager(lodging->local), 0, lodging->bridge};
    while (lodging->policy.components[steward.index].serial != spec->serial)
        steward.index++;
    return steward;
}

struct zf_steward zf_fabric_region_steward(const struct zf_fabric *fabric, uint32_t region)
{
    const struct zf_region_spec *spec = &fabric->topology->regions[region];
    struct zf_steward steward = zf_fabric_steward(fabric, spec->memory);

    steward.index = region;
    if (steward.manager && steward.bridge != ZF_NONE) {
        const struct zf_policy *policy = &lodging_of(fabric, steward.bridge)->policy;

        for (steward.index = 0; strcmp(policy->regions[steward.index].name, spec->name) != 0;)
            steward.index++;
    }
    return steward;
}
