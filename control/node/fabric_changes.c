/* Adds and removes components and links while the workers run. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/io/unit.h"
#include "control/link/setting.h"
#include "control/node/board.h"
#include "control/node/clocks_private.h"
#include "control/node/hot_plug.h"
#include "control/node/lodgings.h"
#include "control/node/stored_regions.h"

static bool check_growth(const struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                         struct zf_error *error)
{
    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        const struct zf_hosted *hosted = zf_fabric_hosted(fabric, i);
        uint32_t successor = changes->components.successor[i];

        if (!hosted || successor == ZF_NONE)
            continue;

        const struct zf_component_spec *spec = &changes->to->components[successor];
        unsigned room = zf_engine_iface_room(fabric->engine, hosted->first_iface);
        if (spec->interfaces > room)
            return zf_fail(error,
                           "%s can grow to %u interfaces while it runs, not to %u; use a lower "
                           "number, or restart this node",
                           spec->name, room, spec->interfaces);
    }
    return true;
}

/* Each component has its managers' CIDs in its registers, so they must outlast a restart too. */
static bool check_manager_cids(const struct zf_topology_changes *changes, struct zf_error *error)
{
    const uint32_t bridges[] = {changes->from->primary, changes->from->secondary};

    for (size_t i = 0; i < ZF_COUNT(bridges) && bridges[i] != ZF_NONE; i++) {
        unsigned cid = zf_manager_cid(changes->from, bridges[i]);
        unsigned next = zf_manager_cid(changes->to, changes->components.successor[bridges[i]]);

        if (next != cid)
            return zf_fail(error,
                           "the manager on %s has CID %u, and this file would give it %u; pin it, "
                           "and nothing else, with 'cid: %u'",
                           changes->from->components[bridges[i]].name, cid, next, cid);
    }
    return true;
}

static struct zf_policy next_policy(const struct zf_posting *posting,
                                    const struct zf_topology_changes *changes)
{
    struct zf_policy policy = zf_policy_from_topology(changes->to, posting->policy.epoch);

    policy.self = changes->components.successor[posting->policy.self];
    return policy;
}

static bool check_policies(const struct zf_fabric *fabric,
                           const struct zf_topology_changes *changes, struct zf_error *error)
{
    bool possible = true;

    for (size_t i = 0; possible && i < ZF_COUNT(fabric->postings); i++) {
        const struct zf_posting *posting = &fabric->postings[i];

        if (!posting->seat)
            continue;

        struct zf_policy policy = next_policy(posting, changes);
        possible = zf_manager_check_policy(zf_seat_manager(posting->seat), &policy, error);
        zf_policy_release(&policy);
    }
    return possible;
}

static bool check_key_files(const struct zf_fabric *fabric,
                            const struct zf_topology_changes *changes, uint32_t node,
                            struct zf_error *error)
{
    struct zf_credentials *credentials = zf_credentials_load(changes->to, node, error);
    bool usable = credentials && zf_credentials_check_vendors(
                                     credentials, fabric, changes->components.predecessor, error);

    zf_credentials_free(credentials);
    return usable;
}

static struct zf_builder builder_for(const struct zf_fabric *fabric,
                                     const struct zf_topology_changes *changes, uint32_t node,
                                     uint64_t epoch)
{
    return (struct zf_builder){(struct zf_fabric *)fabric, changes->to, node, epoch,
                               changes->components.predecessor};
}

bool zf_fabric_check_change(const struct zf_fabric *fabric,
                            const struct zf_topology_changes *changes, uint32_t node,
                            struct zf_error *error)
{
    struct zf_builder builder = builder_for(fabric, changes, node, 0);

    return check_growth(fabric, changes, error) && zf_builder_survey(&builder, error) &&
           check_key_files(fabric, changes, node, error) && check_manager_cids(changes, error) &&
           check_policies(fabric, changes, error) && zf_clocks_check(changes->to, node, error) &&
           zf_lodgings_check_change(fabric, changes, error) &&
           zf_stored_regions_check_change(changes, node, error) &&
           zf_io_changes_check(fabric, changes, node, error);
}

bool zf_fabric_prepare_change(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                              uint32_t node, uint64_t epoch, struct zf_error *error)
{
    struct zf_builder builder = builder_for(fabric, changes, node, epoch);

    fabric->next_residents = zf_alloc(changes->to->component_count, sizeof(struct zf_resident));
    fabric->next_credentials = zf_credentials_load(changes->to, node, error);
    if (fabric->next_credentials && zf_builder_survey(&builder, error) &&
        zf_builder_build(&builder, fabric->next_residents, error) &&
        zf_io_changes_prepare(fabric, changes, error))
        return true;
    zf_fabric_abandon_change(fabric, changes);
    return false;
}

void zf_fabric_abandon_change(struct zf_fabric *fabric, const struct zf_topology_changes *changes)
{
    for (uint32_t i = 0; i < changes->to->component_count; i++)
        if (fabric->next_residents[i].hosted.space)
            zf_resident_retire(&fabric->next_residents[i]);
        else
            zf_io_unit_destroy(fabric->next_residents[i].hosted.io);
    free(fabric->next_residents);
    fabric->next_residents = NULL;
    zf_credentials_free(fabric->next_credentials);
    fabric->next_credentials = NULL;
}

/* Only the ends that are in both topologies have anyone to tell. */
static void tell_slots(const struct zf_fabric *fabric, uint32_t link, const uint32_t *counterpart,
                       bool inserted, uint64_t now)
{
    const struct zf_link_end *ends = fabric->topology->links[link].ends;

    for (const struct zf_link_end *end = ends; end < ends + 2; end++) {
        const struct zf_hosted *hosted = zf_fabric_hosted(fabric, end->component);

        if (hosted && counterpart[end->component] != ZF_NONE)
            zf_space_plug(hosted->space, end->interface, inserted, now);
    }
}

static void remove_links(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                         uint64_t now)
{
    for (uint32_t i = 0; i < changes->from->link_count; i++) {
        if (changes->links.successor[i] != ZF_NONE || !zf_fabric_near_end(fabric, i))
            continue;
        zf_fabric_change_link(fabric, i, &(struct zf_link_settings){.disabled = true}, now);
        if (changes->from->links[i].kind != ZF_LINK_IN_NODE)
            zf_fabric_set_far_end(fabric, i, NULL, now);
        tell_slots(fabric, i, changes->components.successor, false, now);
    }
}

static void move_residents(struct zf_fabric *fabric, const struct zf_topology_changes *changes)
{
    const uint32_t *successor = changes->components.successor;

    free(fabric->timed);
    fabric->timed = zf_alloc(changes->to->component_count, sizeof(uint32_t));
    fabric->timed_count = 0;
    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        if (!zf_fabric_hosted(fabric, i))
            continue;
        if (successor[i] == ZF_NONE) {
            zf_resident_stop_clocks(&fabric->residents[i]);
            zf_resident_retire(&fabric->residents[i]);
            continue;
        }

        struct zf_resident *moved = &fabric->next_residents[successor[i]];
        struct zf_io_unit *firmware = moved->hosted.io;

        *moved = fabric->residents[i];
        if (firmware) {
            zf_io_unit_destroy(moved->hosted.io);
            moved->hosted.io = firmware;
        }
        moved->index = successor[i];
        zf_space_set_context(moved->hosted.space, moved);
        if (moved->timed)
            fabric->timed[fabric->timed_count++] = moved->index;
    }
    free(fabric->residents);
    fabric->residents = fabric->next_residents;
    fabric->next_residents = NULL;

    /* Only packets for a manager's own bridge have a use for the index. */
    for (struct zf_deferred *item = fabric->deferred_first; item; item = item->next)
        if (!item->call && item->iface == ZF_MANAGER_LOCAL && item->bridge != ZF_NONE)
            item->bridge = successor[item->bridge];
}

static void move_links(struct zf_fabric *fabric, const struct zf_topology_changes *changes)
{
    bool *up = zf_alloc(changes->to->link_count, sizeof(*up));
    struct zf_link_settings *settings = zf_alloc(changes->to->link_count, sizeof(*settings));

    for (uint32_t i = 0; i < changes->to->link_count; i++) {
        uint32_t former = changes->links.predecessor[i];

        if (former != ZF_NONE) {
            up[i] = fabric->links_up[former];
            settings[i] = fabric->link_settings[former];
        }
    }
    free(fabric->links_up);
    free(fabric->link_settings);
    fabric->links_up = up;
    fabric->link_settings = settings;
}

static void update_managers(struct zf_fabric *fabric, const struct zf_topology_changes *changes)
{
    for (size_t i = 0; i < ZF_COUNT(fabric->postings); i++) {
        struct zf_posting *posting = &fabric->postings[i];

        if (!posting->seat)
            continue;

        struct zf_policy policy = next_policy(posting, changes);
        policy.trust = zf_credentials_trust(fabric->next_credentials);
        zf_manager_update(zf_seat_manager(posting->seat), &policy);
        zf_policy_release(&posting->policy);
        posting->policy = policy;
    }
}

static void renew_credentials(struct zf_fabric *fabric, const struct zf_topology_changes *changes)
{
    zf_credentials_free(fabric->credentials);
    fabric->credentials = fabric->next_credentials;
    fabric->next_credentials = NULL;
    zf_credentials_install(fabric->credentials, fabric, changes->components.predecessor);
}

/* Hardware never loses an interface, so one that the file no longer counts just stays down. */
static void grow_residents(struct zf_fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->topology->component_count; i++) {
        struct zf_resident *resident = &fabric->residents[i];
        uint32_t wanted = fabric->topology->components[i].interfaces;

        if (resident->hosted.space && wanted > resident->iface_count) {
            resident->iface_count = wanted;
            zf_space_grow(resident->hosted.space, wanted);
        }
        if (resident->hosted.space)
            zf_resident_claim_ifaces(resident);
    }
}

/* What `zfab link` has set stays, unless the file has changed the same link's impairments. */
static void follow_impairments(struct zf_fabric *fabric, uint32_t link,
                               struct zf_impairment_spec before, uint64_t stamp, uint64_t now)
{
    const struct zf_impairment_spec *after = &fabric->topology->links[link].impairments;
    struct zf_link_settings settings = fabric->link_settings[link];

    if (before.loss != after->loss || before.corrupt != after->corrupt ||
        before.duplicate != after->duplicate || before.delay != after->delay ||
        before.jitter != after->jitter || before.rate != after->rate)
        settings.impairments = *after;
    else if (before.seed != after->seed)
        settings.impairments.seed = after->seed;
    else
        return;
    settings.stamp = zf_setting_after(settings.stamp, stamp);
    zf_fabric_change_link(fabric, link, &settings, now);
}

static void add_links(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                      uint64_t stamp, uint64_t now)
{
    for (uint32_t i = 0; i < changes->to->link_count; i++) {
        struct zf_link_settings settings = {.impairments = changes->to->links[i].impairments};
        uint32_t former = changes->links.predecessor[i];

        if (!zf_fabric_near_end(fabric, i))
            continue;
        if (former != ZF_NONE) {
            follow_impairments(fabric, i, changes->from->links[former].impairments, stamp, now);
            continue;
        }
        tell_slots(fabric, i, changes->components.predecessor, true, now);
        zf_fabric_change_link(fabric, i, &settings, now);
    }
}

void zf_fabric_commit_change(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                             uint32_t node, uint64_t epoch, uint64_t now)
{
    fabric->now = now;
    remove_links(fabric, changes, now);
    move_residents(fabric, changes);
    move_links(fabric, changes);
    fabric->topology = changes->to;
    fabric->node = node;
    zf_stored_regions_discard(fabric, changes->components.predecessor, changes->discard);
    update_managers(fabric, changes);
    renew_credentials(fabric, changes);
    zf_lodgings_update(fabric, changes, epoch);
    zf_fabric_declare(fabric);
    grow_residents(fabric);
    zf_boards_follow_change(fabric, changes);
    zf_boards_set_up(fabric, now);
    zf_clocks_follow_file(fabric);
    add_links(fabric, changes, epoch, now);
}
