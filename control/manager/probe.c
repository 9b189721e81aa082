/*
 * Finds out what is at the other end of an interface by reading its Core through directed relay.
 * Nothing is written until its serial number shows that no other path has found it too.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/probe.h"
#include "control/manager/registers.h"

/* Longer than the longest wait between two tries at a member. */
#define ALARM_MEMORY (5 * ZF_SECOND)

enum {
    ALARMS_BELIEVED = 4
};

static void note_news(void *owner)
{
    struct zf_probe *probe = owner;

    if (!probe->has_news)
        TAILQ_INSERT_TAIL(&probe->port->owner->manager->probes_with_news, probe, in_news);
    probe->has_news = true;
}

static void clear_news(struct zf_probe *probe)
{
    if (probe->has_news)
        TAILQ_REMOVE(&probe->port->owner->manager->probes_with_news, probe, in_news);
    probe->has_news = false;
}

static void end_probe(struct zf_probe *probe)
{
    clear_news(probe);
    zf_batch_cancel(&probe->port->owner->manager->channel, &probe->batch);
    LIST_REMOVE(probe, in_manager);
    probe->port->probe = NULL;
}

void zf_port_forget(struct zf_member_port *port)
{
    struct zf_probe *probe = port->probe;

    if (probe)
        end_probe(probe);
    free(probe);
    zf_border_forget(port);
    port->failures = 0;
    port->turned_away = false;
    port->retry_at = 0;
    zf_text_replace(&port->trouble, NULL);
    zf_text_replace(&port->trouble_name, NULL);
}

void zf_port_doubt(struct zf_member_port *port)
{
    port->suspect = port->peer != NULL;
    port->owner->explore_at = 0;
    zf_member_wake(port->owner);
}

void zf_port_recall(struct zf_member_port *port)
{
    if (!port->turned_away)
        return;
    zf_port_forget(port);
    zf_port_doubt(port);
}

/* A register that is stuck would have the link broken and found again without end. */
bool zf_port_believe_alarm(struct zf_member_port *port, zf_control_field field)
{
    const struct zf_manager *manager = port->owner->manager;

    if (!port->peer)
        return true;
    if (port->alarms.events != manager->channel.counts.events ||
        manager->now - port->alarms.time > ALARM_MEMORY)
        port->alarms.count = 0;
    port->alarms.time = manager->now;
    port->alarms.events = manager->channel.counts.events;
    if (++port->alarms.count <= ALARMS_BELIEVED)
        return true;
    zf_member_fail(port->owner, "%s time after time, though its link to %s works",
                   zf_register_text(&port->iface, field).text, port->peer->owner->name);
    return false;
}

/* Takes `text`. */
static void note_trouble(struct zf_member_port *port, char *text, bool retry, bool warns)
{
    struct zf_member *member = port->owner;

    zf_text_replace(&port->trouble_name, zf_format("peer of %s.%u", member->name, port->number));
    if (zf_text_replace(&port->trouble, text) && warns)
        zf_log(ZF_LOG_WARNING, "manager: %s: %s", port->trouble_name, port->trouble);
    port->retry_at = retry ? zf_retry_time(member->manager, ++port->failures) : ZF_NEVER;
    member->explore_at = ZF_MIN(member->explore_at, port->retry_at);
    zf_member_wake(member);
}

static void report(struct zf_member_port *port, char *text, bool retry)
{
    note_trouble(port, text, retry, true);
}

/* Most often it is soon found from within its subnet, which ends the trouble. */
static void turn_away(struct zf_member_port *port, const struct zf_member *member)
{
    if (port->turned_away)
        zf_ownership_note_split(member->manager);
    port->turned_away = true;
    /* The other manager hears these probes as heartbeats, so they must not grow rare. */
    if (member == zf_rival(member->manager))
        port->failures = 0;
    note_trouble(
        port,
        zf_format(
            "subnet %u is split: %s is in it, but no working links within it lead there from %s",
            member->sid, member->name, member->subnet->gate->name),
        true, false);
}

static void join(struct zf_member_port *port, struct zf_member_port *far)
{
    zf_port_forget(port);
    zf_link_make(port, far);
}

struct zf_member *zf_member_in_peer_state(const struct zf_member_port *port)
{
    if (!zf_cstate_is_configured(zf_port_get(port, ZF_IFACE_PeerState_PeerCState)) ||
        !zf_port_get(port, ZF_IFACE_PeerState_PeerCIDValid))
        return NULL;

    unsigned sid = zf_port_get(port, ZF_IFACE_PeerState_PeerSIDValid)
                       ? zf_port_get(port, ZF_IFACE_PeerSID)
                       : port->owner->sid;
    return zf_member_at(port->owner->manager, zf_gcid(sid, zf_port_get(port, ZF_IFACE_PeerCID)));
}

/* The free interface of a running member that the Peer State names, or NULL. */
static struct zf_member_port *port_in_peer_state(const struct zf_member_port *port)
{
    struct zf_member *member = zf_member_in_peer_state(port);
    unsigned number = zf_port_get(port, ZF_IFACE_PeerInterfaceID);

    if (!member || !zf_member_active(member) || number >= member->iface_count ||
        !zf_port_get(port, ZF_IFACE_PeerState_PeerIfaceIDValid))
        return NULL;

    struct zf_member_port *far = member->ports[number];
    return !far->peer || far->peer == port ? far : NULL;
}

static void attach_unmanaged(struct zf_member_port *port, struct zf_member *member)
{
    struct zf_member_port *far = port->peer;

    for (unsigned i = 0; !far || far->owner != member; i++)
        far = zf_member_port(member, i)->peer ? NULL : member->ports[i];
    join(port, far);
    far->up = far->enabled = true;
    member->state = zf_port_get(port, ZF_IFACE_PeerState_PeerCState);
    if (member->phase == ZF_UP)
        return;
    member->phase = ZF_UP;
    member->cid_fixed = member->has_cid;
    member->step = ZF_STEP_PROGRAM;
    zf_member_schedule(member, ZF_JOB_SERVE);
    zf_graph_grow(member);
}

static void start_probe(struct zf_member_port *port)
{
    struct zf_manager *manager = port->owner->manager;
    struct zf_probe *probe = zf_alloc(1, sizeof(*probe));

    port->probe = probe;
    probe->port = port;
    probe->stamp = ++manager->stamps;
    probe->retry = port->failures > 0 || (port->peer && port->peer->owner->failures > 0);
    zf_channel_peer_init(&probe->peer);
    probe->peer.address = zf_port_address(port);
    zf_border_prepare_probe(probe);
    zf_batch_init(&probe->batch, &probe->peer);
    /* Finishing with some members before beginning others keeps them in the CPU's cache. */
    probe->batch.patient = true;
    probe->batch.notify = note_news;
    probe->batch.owner = probe;
    zf_batch_read(&manager->channel, &probe->batch, (struct zf_label){.table = "Core"}, 0,
                  probe->core, sizeof(probe->core));
    LIST_INSERT_HEAD(&manager->probes, probe, in_manager);
}

/* An endpoint that relays no probes has only its Peer State to show a link to another endpoint. */
static void explore_from_endpoint(struct zf_member_port *port)
{
    struct zf_member_port *far = port_in_peer_state(port);

    port->suspect = false;
    if (far)
        zf_port_recall(far);
    if (far && !zf_member_is_switch(far->owner) && !zf_member_explores(far->owner) &&
        far->owner != far->owner->manager->self)
        join(port, far);
    else if (port->owner->parts[ZF_PART_SWITCH])
        port->owner->manager->routes_stale = true; /* so that chains are reviewed */
}

static void explore_port(struct zf_member_port *port)
{
    struct zf_member *external = zf_port_external(port);
    struct zf_member *named = zf_member_in_peer_state(port);
    struct zf_member_port *far = port_in_peer_state(port);

    if (!external && zf_port_get(port, ZF_IFACE_PeerState_PeerInbandMgmtDisabled)) {
        if (named && !named->managed)
            attach_unmanaged(port, named);
        else
            report(port, zf_strdup("Interface.PeerState says that it takes no in-band management"),
                   false);
    } else if (external && !external->managed) {
        attach_unmanaged(port, external);
    } else if (far && far != port && named == port->owner && port_in_peer_state(far) == port) {
        join(port, far); /* a probe would go round this loop, being addressed to the relay */
    } else {
        start_probe(port);
    }
}

void zf_explore(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    member->explore_at = ZF_NEVER;
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];

        if (!port->enabled || port->probe || (port->peer && !port->suspect) ||
            zf_border_screen(port))
            continue;
        if (!zf_member_explores(member))
            explore_from_endpoint(port);
        else if (port->retry_at > manager->now)
            member->explore_at = ZF_MIN(member->explore_at, port->retry_at);
        else
            explore_port(port);
    }
}

/* It joins its neighbour's subnet, unless it is running in another of the fabric's. */
static struct zf_member *add_stranger(const struct zf_probe *probe, uint64_t serial)
{
    struct zf_manager *manager = probe->port->owner->manager;
    unsigned sid = zf_core_sid(probe->core);
    bool has_subnet = zf_core_gcid(probe->core) != ZF_GCID_NONE && zf_subnet_find(manager, sid);
    char *name = zf_format("unknown-%016" PRIx64, serial);
    struct zf_member *member = zf_member_add(manager, name);

    zf_subnet_join(member, has_subnet ? sid : probe->port->owner->sid);
    zf_member_set_serial(member, serial);
    free(name);
    return member;
}

/* NULL if there is nothing to know it by. */
static struct zf_member *identify(const struct zf_probe *probe)
{
    struct zf_manager *manager = probe->port->owner->manager;
    uint64_t serial = zf_field_get(probe->core, ZF_CORE_SerialNumber);
    struct zf_member *member = zf_port_external(probe->port);

    if (member || !serial)
        return member;
    member = zf_member_by_serial(manager, serial);
    return member ? member : add_stranger(probe, serial);
}

static struct zf_member_port *far_end(const struct zf_member_port *port, struct zf_member *member)
{
    if (zf_port_get(port, ZF_IFACE_PeerState_PeerIfaceIDValid))
        return zf_member_port(member, zf_port_get(port, ZF_IFACE_PeerInterfaceID));
    if (port->peer && port->peer->owner == member)
        return port->peer;
    for (size_t i = 0; zf_member_active(member) && i < member->iface_count; i++)
        if (member->ports[i]->up && !member->ports[i]->peer)
            return member->ports[i];
    member->port_guessed = true;
    return zf_member_port(member, 0);
}

static bool shows_running(const struct zf_probe *probe, const struct zf_member *member)
{
    return zf_cstate_is_configured(zf_field_get(probe->core, ZF_CORE_CStatus_CState)) &&
           zf_core_gcid(probe->core) == zf_member_gcid(member);
}

static void meet(const struct zf_probe *probe, struct zf_member *member)
{
    struct zf_member_port *port = probe->port;
    struct zf_member_port *far = far_end(port, member);
    bool starts =
        !zf_member_active(member) || (member->phase == ZF_UP && !shows_running(probe, member));

    if (starts && probe->stamp < member->stamp) {
        zf_port_doubt(port);
    } else if (far->peer && far->peer != port) {
        zf_member_schedule(far->peer->owner, ZF_JOB_SURVEY);
        report(port,
               zf_format("its Core.SerialNumber is that of %s, whose interface %u is linked to %s",
                         member->name, far->number, far->peer->owner->name),
               true);
    } else if (zf_ownership_is_ceded(port, member, probe->core)) {
        report(port, zf_format("a subnet is split, so %s is left to the primary", member->name),
               true);
    } else if (!zf_gate_admits(port, member)) {
        turn_away(port, member);
    } else {
        join(port, far);
        if (starts)
            zf_member_begin(member, probe->core);
    }
}

/* Other people's components need not take directed requests once they are C-Up. */
static bool meet_in_silence(struct zf_member_port *port)
{
    struct zf_member *external = zf_port_external(port);
    struct zf_member_port *far = port->peer ? port->peer : port_in_peer_state(port);

    if (far && zf_member_active(far->owner)) {
        join(port, far);
        zf_member_schedule(far->owner, ZF_JOB_SURVEY);
        return true;
    }
    if (!external || !external->has_cid || zf_member_active(external))
        return false;
    join(port, far_end(port, external));
    external->cid_fixed = true;
    external->state = ZF_CSTATE_DOWN;
    external->failures += external->failures == 0;
    zf_member_begin(external, NULL);
    return true;
}

static void conclude_failure(struct zf_member_port *port, const struct zf_failure *failure)
{
    bool forbidden = !failure->timed_out && failure->reason == ZF_REASON_INV_ACC_PERM;
    char *cause = zf_failure_text(failure);
    char *text = zf_format(
        "%s%s", cause, forbidden ? ", so another manager owns it; reset it to hand it over" : "");
    struct zf_member *external = zf_port_external(port);

    free(cause);
    /* It answered before, so a manager in that part may have taken the member that relays. */
    if (failure->timed_out && port->turned_away && port->owner->manager->seat)
        zf_member_schedule(port->owner, ZF_JOB_SURVEY);
    if (failure->timed_out && meet_in_silence(port)) {
        if (external && external->phase == ZF_STARTING && !external->error) {
            external->error = zf_strdup(text);
            zf_log(ZF_LOG_WARNING, "manager: %s: %s", external->name, text);
        }
        free(text);
    } else if (external) {
        join(port, far_end(port, external));
        external->step = ZF_STEP_IDENTIFY;
        zf_member_fail(external, "%s", text);
        if (forbidden)
            external->retry_at = ZF_NEVER;
        free(text);
    } else {
        zf_link_break(port);
        report(port, text, !forbidden);
    }
}

static void conclude(struct zf_probe *probe)
{
    struct zf_failure failure = probe->batch.failure;
    bool failed = probe->batch.failed;

    end_probe(probe);
    if (zf_border_judge(probe, failed ? &failure : NULL)) {
        free(probe);
        return;
    }
    if (failed) {
        conclude_failure(probe->port, &failure);
    } else {
        struct zf_member *member = identify(probe);

        if (member)
            meet(probe, member);
        else
            report(probe->port,
                   zf_strdup("its Core.SerialNumber is 0, and the file puts no external there"),
                   true);
    }
    free(probe);
}

void zf_probes_collect(struct zf_manager *manager)
{
    for (struct zf_probe *probe; (probe = TAILQ_FIRST(&manager->probes_with_news));) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see the head move. */
        clear_news(probe);
        zf_member_wake(probe->port->owner);
        if (zf_batch_idle(&probe->batch))
            conclude(probe);
    }
}
