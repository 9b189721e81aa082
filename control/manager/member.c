#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/log.h"
#include "control/manager/cids.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/probe.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"
#include "control/manager/tables.h"
#include "control/manager/timekeeping.h"

#define RETRY_FIRST (50 * ZF_MILLISECOND)
#define RETRY_MAX (2 * ZF_SECOND)

uint64_t zf_retry_time(const struct zf_manager *manager, unsigned failures)
{
    uint64_t wait = RETRY_FIRST << ZF_MIN(failures - 1, 8U);

    return manager->now + ZF_MIN(wait, RETRY_MAX);
}

bool zf_text_replace(char **text, char *replacement)
{
    bool same = *text && replacement ? strcmp(*text, replacement) == 0 : *text == replacement;

    free(*text);
    *text = replacement;
    return !same;
}

static void wake(void *member)
{
    zf_member_wake(member);
}

uint8_t *zf_member_buffer(struct zf_member *member, size_t size)
{
    free(member->buffer);
    return member->buffer = zf_alloc(1, size);
}

struct zf_member *zf_member_add(struct zf_manager *manager, const char *name)
{
    struct zf_member *member = zf_alloc(1, sizeof(*member));

    member->manager = manager;
    member->index = manager->members.count;
    member->name = name ? zf_strdup(name) : NULL;
    member->managed = true;
    member->depth = ZF_UNREACHED;
    member->retry_at = member->explore_at = ZF_NEVER;
    zf_channel_peer_init(&member->peer);
    zf_batch_init(&member->work, &member->peer);
    zf_batch_init(&member->routing, &member->peer);
    member->routing.urgent = true;
    member->work.notify = member->routing.notify = wake;
    member->work.owner = member->routing.owner = member;
    *ZF_APPEND(manager->members.items, manager->members.count) = member;
    return member;
}

struct zf_member *zf_member_by_serial(const struct zf_manager *manager, uint64_t serial)
{
    uint64_t **found = tfind(&serial, &manager->by_serial, zf_compare_u64);

    return found ? ZF_CONTAINER(*found, struct zf_member, serial) : NULL;
}

/* A member keeps its first serial number, and takes none that another has. */
void zf_member_set_serial(struct zf_member *member, uint64_t serial)
{
    if (member->serial || !serial || zf_member_by_serial(member->manager, serial))
        return;
    member->serial = serial;
    member->tenancy.quarantined =
        zf_ledger_quarantines(&member->manager->tenancy.ledger, zf_member_subject(member));
    tsearch(&member->serial, &member->manager->by_serial, zf_compare_u64);
}

void zf_member_identify(struct zf_member *member, const struct zf_policy_component *component)
{
    zf_text_replace(&member->name, zf_strdup(component->name));
    member->identity = component->serial;
    zf_subnet_join(member, component->subnet);
    member->external = component->external;
    member->managed = !component->external || component->managed;
    if (!component->external)
        zf_member_set_serial(member, component->serial);
}

void zf_members_attach(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;

    for (uint32_t i = 0; i < policy->component_count; i++) {
        struct zf_member *host =
            zf_member_by_serial(manager, policy->components[i].attached_serial);

        if (host && policy->components[i].external)
            *ZF_APPEND(host->attached.items, host->attached.count) = manager->members.items[i];
    }
}

struct zf_member_port *zf_member_port(struct zf_member *member, unsigned number)
{
    while (member->port_count <= number) {
        struct zf_member_port *port = zf_alloc(1, sizeof(*port));

        port->owner = member;
        port->number = member->port_count;
        port->iface.layout = ZF_LAYOUT_IFACE;
        port->iface.bytes = zf_alloc(1, ZF_IFACE_BYTES);
        *ZF_APPEND(member->ports, member->port_count) = port;
    }
    return member->ports[number];
}

void zf_link_make(struct zf_member_port *near, struct zf_member_port *far)
{
    near->suspect = false;
    if (near->peer == far)
        return;
    zf_link_break(near);
    zf_link_break(far);
    zf_port_forget(far);
    near->peer = far;
    far->peer = near;
    if (!far->enabled && far->owner->managed)
        zf_member_schedule(far->owner, ZF_JOB_SURVEY);
    zf_graph_grow(near->owner);
    zf_graph_grow(far->owner);
}

void zf_link_break(struct zf_member_port *port)
{
    struct zf_member_port *far = port->peer;

    if (!far)
        return;
    port->peer = far->peer = NULL;
    port->suspect = far->suspect = false;
    far->owner->explore_at = port->owner->explore_at = 0;
    port->owner->manager->graph_shrank = true;
    zf_graph_touch(port->owner->manager);
}

void zf_member_schedule(struct zf_member *member, enum zf_job_id job)
{
    if (!zf_member_active(member))
        return;
    member->jobs |= ZF_JOB_BIT(job);
    zf_member_wake(member);
}

void zf_job_restart(struct zf_member *member, enum zf_job_id job)
{
    if (zf_job_under_way(member, job))
        member->next_step = NULL;
    zf_member_schedule(member, job);
}

enum zf_outcome zf_job_end(struct zf_member *member)
{
    while (member->next_step[1])
        member->next_step++;
    return ZF_NEXT;
}

/* Ends all that is in progress. */
static void enter_phase(struct zf_member *member, enum zf_phase phase)
{
    struct zf_manager *manager = member->manager;

    if (zf_member_explores(member)) {
        manager->graph_shrank = true;
        zf_graph_touch(manager);
    }
    zf_batch_cancel(&manager->channel, &member->work);
    zf_batch_cancel(&manager->channel, &member->routing);
    for (size_t i = 0; i < member->port_count; i++) {
        zf_port_forget(member->ports[i]);
        member->ports[i]->enabled = false;
    }
    member->phase = phase;
    member->life++;
    member->stamp = ++manager->stamps;
    member->jobs = 0;
    member->watch.swept = false;
    member->next_step = NULL;
    member->claimed = member->routes_flying = member->routes_changed = false;
    member->retry_at = member->explore_at = ZF_NEVER;
    zf_graph_grow(member);
}

static void release_structures(struct zf_member *member)
{
    for (size_t i = 0; i < member->structure_count; i++) {
        free(member->structures[i]->bytes);
        free(member->structures[i]);
    }
    zf_optionals_free(member->optionals);
    member->optionals = NULL;
    free(member->structures);
    member->structures = NULL;
    member->structure_count = 0;
    memset(member->parts, 0, sizeof(member->parts));
    member->iface_count = 0;
}

void zf_member_begin(struct zf_member *member, const uint8_t *core)
{
    enter_phase(member, ZF_STARTING);
    release_structures(member);
    zf_channel_peer_restart(&member->peer);
    zf_enclosed_begin(member);
    member->parts[ZF_PART_CORE] = zf_structure_add(member, ZF_LAYOUT_CORE, 0);
    member->step = ZF_STEP_IDENTIFY;
    member->unread = member->direct = !core;
    member->needs_path = true;
    member->exposed = member->manager->now < member->peer.writes_linger_until;
    member->jobs = ZF_JOB_BIT(ZF_JOB_INSPECT) | ZF_JOB_BIT(ZF_JOB_CLAIM) |
                   ZF_JOB_BIT(ZF_JOB_CONFIGURE) | ZF_JOB_BIT(ZF_JOB_SURVEY) | ZF_MAPPING_JOBS;
    if (core) {
        memcpy(member->parts[ZF_PART_CORE]->bytes, core, ZF_CORE_BYTES);
        zf_member_admit(member);
    }
}

bool zf_member_has_other_manager(const struct zf_member *member)
{
    static const uint8_t none[ZF_UUID_BYTES];
    const uint8_t *uuid = member->parts[ZF_PART_CORE]->bytes + ZF_FIELD_BYTE(ZF_CORE_MGRUUID);

    return !member->enclosed.lent && memcmp(uuid, none, ZF_UUID_BYTES) != 0 &&
           memcmp(uuid, member->manager->policy.mgr_uuid, ZF_UUID_BYTES) != 0;
}

/* What it must do to a member's tables depends on what has happened to them. */
static void judge_history(struct zf_member *member, bool running)
{
    member->pristine = member->state == ZF_CSTATE_CFG && !zf_core_get(member, ZF_CORE_CV) &&
                       !zf_core_get(member, ZF_CORE_CAP2Control_PMCIDValid) &&
                       !zf_core_get(member, ZF_CORE_CAP2Control_PFMCIDValid);
    member->unrouted = member->pristine;
    if (member->tables_held && running && zf_core_get(member, ZF_CORE_CID0) == member->cid)
        return;
    member->tables_held = false;
    zf_tables_release(member);
    zf_regions_doubt(member);
}

bool zf_member_admit(struct zf_member *member)
{
    const uint8_t *core = member->parts[ZF_PART_CORE]->bytes;

    member->state = zf_core_get(member, ZF_CORE_CStatus_CState);
    if (memcmp(core + ZF_FIELD_BYTE(ZF_CORE_ZUUID), zf_genz_uuid, ZF_UUID_BYTES) != 0) {
        zf_member_fail(member, "%s, which is not the UUID of a Gen-Z component",
                       zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_ZUUID).text);
        return false;
    }
    zf_member_set_serial(member, zf_core_get(member, ZF_CORE_SerialNumber));
    if (zf_member_has_other_manager(member)) {
        zf_member_fail(member, "%s, so another manager owns it; reset it to hand it over",
                       zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_MGRUUID).text);
        member->retry_at = ZF_NEVER;
        return false;
    }

    bool running = zf_cstate_is_configured(member->state) && (zf_core_get(member, ZF_CORE_CV) & 1);
    if (running && zf_core_sid(core) != member->sid) {
        zf_member_fail(member, "%s, but the file puts it in subnet %u; reset it to move it",
                       zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_SID0).text,
                       member->sid);
        return false;
    }
    if (!zf_cids_assign(member, running, zf_core_get(member, ZF_CORE_CID0))) {
        zf_member_fail(member,
                       "no CID is left for it, since all %d are given out; move some components to "
                       "another subnet",
                       ZF_CID_COUNT);
        member->retry_at = ZF_NEVER;
        return false;
    }
    judge_history(member, running);
    return true;
}

void zf_member_lose(struct zf_member *member)
{
    if (member->phase == ZF_UP)
        zf_watch_lost(member);
    for (size_t i = 0; i < member->port_count; i++)
        zf_link_break(member->ports[i]);
    enter_phase(member, ZF_ABSENT);
    member->step = ZF_STEP_SEARCH;
    member->failures = 0;
    member->uplink = NULL;
    zf_text_replace(&member->error, NULL);
}

enum zf_outcome zf_member_fail(struct zf_member *member, const char *format, ...)
{
    struct zf_error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.text, sizeof(error.text), format, arguments);
    va_end(arguments);
    if (zf_text_replace(&member->error, zf_strdup(error.text)) && member->failures < 2) {
        zf_log(ZF_LOG_WARNING, "manager: %s: %s", member->name, error.text);
        zf_manager_record(member->manager, member->manager->now, member->name, "component-failed",
                          "%s", error.text);
    }
    if (member->step == ZF_STEP_READY)
        member->step = ZF_STEP_PROGRAM;
    enter_phase(member, ZF_FAILED);
    member->retry_at = zf_retry_time(member->manager, ++member->failures);
    return ZF_STOPPED;
}

void zf_member_fail_batch(struct zf_member *member, const struct zf_batch *batch)
{
    char *text = zf_failure_text(&batch->failure);

    /* It may have gone, and a neighbour that sends no events be the only one to know. */
    if (batch->failure.timed_out && member->failures == 0 && member->uplink && member->uplink->peer)
        zf_member_schedule(member->uplink->peer->owner, ZF_JOB_SURVEY);
    zf_member_fail(member, "%s", text);
    free(text);
}

void zf_member_free(struct zf_member *member)
{
    enter_phase(member, ZF_ABSENT);
    zf_agenda_forget(member);
    if (member->subnet->gate == member)
        member->subnet->gate = NULL;
    if (member->serial)
        tdelete(&member->serial, &member->manager->by_serial, zf_compare_u64);
    for (size_t i = 0; i < member->port_count; i++) {
        free(member->ports[i]->iface.bytes);
        free(member->ports[i]);
    }
    release_structures(member);
    zf_tables_release(member);
    zf_member_groups_release(member);
    zf_member_time_release(member);
    free(member->ports);
    zf_sharing_release(member);
    free(member->partners.items);
    free(member->attached.items);
    free(member->served.items);
    free(member->served.grids);
    free(member->granted.items);
    free(member->granted.grids);
    free(member->discards);
    free(member->remnants);
    free(member->pending_cuts);
    free(member->buffer);
    free(member->io_ports.entries);
    free(member->shortfall);
    free(member->error);
    free(member->name);
    free(member);
}
