/* A component's life: its states, its resets and its timers. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/space/private.h"
#include "control/space/security.h"
#include "control/space/sticky.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/endpoint/router.h"
#include "dataplane/relay/switch.h"

enum zf_cstate zf_space_state(const struct zf_space *space)
{
    return (enum zf_cstate)zf_field_get(space->core, ZF_CORE_CStatus_CState);
}

static unsigned cid_in(const uint8_t *core)
{
    return zf_field_get(core, ZF_CORE_CV) & 1 ? zf_field_get(core, ZF_CORE_CID0) : ZF_CID_NONE;
}

unsigned zf_space_cid(const struct zf_space *space)
{
    return cid_in(space->core);
}

uint32_t zf_space_gcid(const struct zf_space *space)
{
    return zf_core_gcid(space->core);
}

bool zf_space_has_manager(const struct zf_space *space)
{
    return zf_field_get(space->core, ZF_CORE_CAP2Control_PMCIDValid) ||
           zf_field_get(space->core, ZF_CORE_CAP2Control_PFMCIDValid) ||
           zf_field_get(space->core, ZF_CORE_CAP2Control_SFMCIDValid);
}

struct zf_peer_attributes zf_space_describe(const struct zf_space *space, unsigned iface)
{
    const uint8_t *core = space->core;

    return (struct zf_peer_attributes){
        .nonce = zf_field_get(core, ZF_CORE_CompNonce),
        .incarnation = space->incarnation,
        .cid = zf_field_get(core, ZF_CORE_CID0),
        .sid = zf_core_sid(core),
        .iface = iface,
        .base_class = zf_field_get(core, ZF_CORE_BaseCClass),
        .state = zf_space_state(space),
        .fabric_manager = zf_field_get(core, ZF_CORE_CAP1Control_ManagerType),
        .in_band_disabled = zf_field_get(core, ZF_CORE_CAP1Control_InbandMgmtDisable),
        .rfc_disabled = zf_field_get(space->ifaces[iface].bytes, ZF_IFACE_IControl_LinkRFCDisable),
        .state_valid = true,
        .cid_valid = zf_space_cid(space) != ZF_CID_NONE,
        .sid_valid = zf_space_cid(space) != ZF_CID_NONE,
        .iface_valid = true,
        .base_class_valid = true,
        .nonce_valid = true,
    };
}

static void new_incarnation(struct zf_space *space)
{
    uint32_t former = space->incarnation;

    while (space->incarnation == former || space->incarnation == 0)
        zf_random_secret(&space->incarnation, sizeof(space->incarnation));
}

static void forget_tables(struct zf_space *space)
{
    zf_store_clear(&space->tables);
    memset(space->pa_rows, 0, sizeof(space->pa_rows));
    free(space->requesters);
    space->requesters = NULL;
    space->requester_count = 0;
}

static void reset_iface(struct zf_space *space, unsigned iface, bool warm)
{
    struct zf_space_iface *state = &space->ifaces[iface];

    uint64_t errors = zf_field_get(state->bytes, ZF_IFACE_IErrorStatus);

    zf_space_default_iface(space, iface);
    zf_field_set(state->bytes, ZF_IFACE_IErrorStatus, warm ? errors : 0);
    state->noticed = state->pending = state->reported = state->damaged = 0;
}

/*
 * Workers may hold an LPRT or MPRT until a grace period after the last interface has let go of it.
 */
static void retire_lprts(struct zf_space *space)
{
    unsigned count = zf_space_lprt_count(space);
    struct {
        struct zf_routes *lprt;
        struct zf_mprt *mprt;
    } *old = zf_alloc(count, sizeof(*old));

    for (unsigned i = 0; i < count; i++) {
        old[i].lprt = space->ifaces[i].lprt;
        old[i].mprt = space->ifaces[i].mprt;
        space->ifaces[i].lprt = NULL;
        space->ifaces[i].mprt = NULL;
    }
    zf_space_publish(space);
    for (unsigned i = 0; i < count; i++) {
        if (old[i].lprt)
            zf_engine_retire(space->config.engine, old[i].lprt, zf_routes_destroy);
        if (old[i].mprt)
            zf_engine_retire(space->config.engine, old[i].mprt, zf_mprt_destroy);
    }
    free(old);
}

/* Links stay up and media keep their contents. A warm reset also keeps the sticky error bits. */
static void reset(struct zf_space *space, bool warm)
{
    struct zf_sticky sticky = zf_sticky_save(space);

    new_incarnation(space);
    forget_tables(space);
    /* What was counted until now must set no bit afterwards. */
    zf_space_collect_all(space);
    zf_space_default_structures(space);
    for (unsigned i = 0; i < space->config.iface_count; i++)
        reset_iface(space, i, warm);
    zf_features_reset(space);
    zf_sticky_restore(space, &sticky);
    /* Event IDs go on counting, or a manager would take the next event for a repeat. */
    space->events = (struct zf_event_sender){.due = ZF_NEVER, .id = space->events.id};
    space->captured_at = ZF_NEVER;
    if (space->endpoint)
        zf_endpoint_reset(space->endpoint);
    retire_lprts(space);
}

static struct zf_endpoint *endpoint_of(const struct zf_space_config *config)
{
    if (config->side.router)
        return zf_router_endpoint(config->side.router, config->side.far);
    return config->bridge ? zf_bridge_endpoint(config->bridge) : zf_memory_endpoint(config->memory);
}

struct zf_space *zf_space_create(const struct zf_space_config *config)
{
    struct zf_space *space = zf_alloc(1, sizeof(*space));

    space->config = *config;
    space->ifaces = zf_alloc(config->iface_count, sizeof(*space->ifaces));
    if (config->sw) {
        space->kind = ZF_SPACE_SWITCH;
        space->first_iface = zf_switch_first_iface(config->sw);
    } else {
        space->kind = config->bridge || config->side.far ? ZF_SPACE_BRIDGE : ZF_SPACE_MEMORY;
        space->endpoint = endpoint_of(config);
        space->config.lprt_per_iface = false;
        space->first_iface = zf_endpoint_first_iface(space->endpoint);
    }
    reset(space, false);
    space->announced = zf_space_describe(space, 0);
    space->announced_due = ZF_NEVER;
    return space;
}

void zf_space_destroy(struct zf_space *space)
{
    if (!space)
        return;
    for (unsigned i = 0; i < space->config.iface_count; i++) {
        zf_routes_destroy(space->ifaces[i].lprt);
        zf_mprt_destroy(space->ifaces[i].mprt);
    }
    zf_features_release(space);
    forget_tables(space);
    free(space->ifaces);
    free(space);
}

void zf_space_set_context(struct zf_space *space, void *context)
{
    space->config.context = context;
}

void zf_space_grow(struct zf_space *space, unsigned iface_count)
{
    unsigned former = space->config.iface_count;

    if (space->endpoint)
        zf_endpoint_grow(space->endpoint, iface_count);
    else
        zf_switch_grow(space->config.sw, iface_count);
    space->ifaces = zf_or_exit(reallocarray(space->ifaces, iface_count, sizeof(*space->ifaces)));
    memset(space->ifaces + former, 0, (iface_count - former) * sizeof(*space->ifaces));
    space->config.iface_count = iface_count;
    zf_space_show_growth(space, former);
    zf_features_refresh(space);
    zf_space_publish(space);
}

static void request_reset(struct zf_space *space, enum zf_component_reset kind)
{
    /* A switch has nothing but its switching to reset, and an endpoint's is reset with it. */
    if (kind == ZF_RESET_WARM_NON_SWITCH && space->kind != ZF_SPACE_SWITCH)
        kind = ZF_RESET_WARM;
    if (kind == ZF_RESET_FULL || kind == ZF_RESET_WARM)
        space->wanted_reset = kind;
    if (kind == ZF_RESET_CONTENT && space->config.memory)
        zf_memory_erase(space->config.memory);
}

static bool differs(const uint8_t *before, const uint8_t *after, zf_control_field field)
{
    return zf_field_get(before, field) != zf_field_get(after, field);
}

void zf_space_core_changed(struct zf_space *space, const struct zf_change *change)
{
    uint8_t *core = space->core;
    const uint8_t *before = change->before;
    bool enabled = zf_field_get(core, ZF_CORE_CControl_ComponentEnb);

    if (zf_cstate_is_configured(zf_space_state(space)))
        zf_field_set(core, ZF_CORE_DeadlineTick, zf_field_get(before, ZF_CORE_DeadlineTick));
    /* One that changes hands between managers finds its requesters under other CIDs. */
    if (enabled && zf_space_state(space) == ZF_CSTATE_CFG && space->config.memory &&
        zf_field_get(space->directory, ZF_DIRECTORY_Keep))
        zf_memory_forget_requesters(space->config.memory);
    zf_space_enter(space, zf_space_wanted_state(space, change->actions), change->now);
    space->wanted_off |= zf_field_get(change->actions, ZF_CORE_CControl_TransitionCompPwrOff);
    for (unsigned i = 0;
         differs(before, core, ZF_CORE_CControl_ComponentEnb) && i < space->config.iface_count; i++)
        zf_space_show_link(space, i);
    if (enabled)
        space->captured_at = ZF_NEVER;
    if (zf_field_get(change->actions, ZF_CORE_CControl_HaltUERT))
        zf_space_halt_event(space, change->now);
    request_reset(space, zf_field_get(change->actions, ZF_CORE_CControl_ComponentReset));

    /* A switch may have thousands of interfaces, and they depend on little of Core. */
    if (space->endpoint || cid_in(before) != cid_in(core) || differs(before, core, ZF_CORE_SID0) ||
        differs(before, core, ZF_CORE_CStatus_CState))
        zf_space_publish(space);
}

/* When a component that was captured but never enabled gives up on its manager. */
static uint64_t configuration_due(const struct zf_space *space)
{
    uint64_t timeout = zf_field_get(space->core, ZF_CORE_CCTO) * ZF_MILLISECOND;

    return timeout && space->captured_at != ZF_NEVER ? space->captured_at + timeout : ZF_NEVER;
}

uint64_t zf_space_next_due(const struct zf_space *space)
{
    if (zf_space_image_due(space) == 0)
        return 0;
    return ZF_MIN(space->events.due, configuration_due(space));
}

static bool same_attributes(const struct zf_peer_attributes *a, const struct zf_peer_attributes *b)
{
    return a->nonce == b->nonce && a->incarnation == b->incarnation && a->cid == b->cid &&
           a->sid == b->sid && a->cid_valid == b->cid_valid && a->state == b->state &&
           a->fabric_manager == b->fabric_manager && a->in_band_disabled == b->in_band_disabled;
}

static void announce_attributes(struct zf_space *space, uint64_t now)
{
    struct zf_peer_attributes attributes = zf_space_describe(space, 0);

    if (same_attributes(&attributes, &space->announced) && !space->link_news)
        return;
    space->link_news = false;
    space->announced = attributes;
    if (space->config.hooks.attributes_changed)
        space->config.hooks.attributes_changed(space->config.context, now);
}

static void announce_timer(struct zf_space *space)
{
    uint64_t due = zf_space_next_due(space);
    bool earlier = due < space->announced_due;

    space->announced_due = due;
    if (earlier && space->config.hooks.timer_armed)
        space->config.hooks.timer_armed(space->config.context, due);
}

static void forget_volatile_media(const struct zf_space *space)
{
    if (space->config.memory && !zf_memory_disk(space->config.memory))
        zf_memory_erase(space->config.memory);
}

static void lose_power(struct zf_space *space)
{
    zf_field_set(space->directory, ZF_DIRECTORY_Keep, 0);
    reset(space, false);
    zf_field_set(space->core, ZF_CORE_CStatus_CState, ZF_CSTATE_DOWN);
    forget_volatile_media(space);
}

void zf_space_settle(struct zf_space *space, uint64_t now)
{
    if (space->wanted_off)
        lose_power(space);
    else if (space->wanted_reset != ZF_RESET_NONE)
        reset(space, space->wanted_reset == ZF_RESET_WARM);
    space->wanted_off = false;
    space->wanted_reset = ZF_RESET_NONE;
    announce_attributes(space, now);
    announce_timer(space);
}

void zf_space_reset(struct zf_space *space, uint64_t now)
{
    if (zf_space_state(space) == ZF_CSTATE_DOWN)
        return;
    space->wanted_reset = ZF_RESET_FULL;
    zf_space_settle(space, now);
}

void zf_space_set_power(struct zf_space *space, bool on, uint64_t now)
{
    if (on == (zf_space_state(space) != ZF_CSTATE_DOWN))
        return;
    /* A worker may have finished a write after the media were erased. */
    if (on)
        forget_volatile_media(space);
    space->wanted_off = !on;
    space->wanted_reset = ZF_RESET_FULL;
    zf_space_settle(space, now);
}

void zf_space_tick(struct zf_space *space, uint64_t now)
{
    if (zf_space_image_due(space) <= now)
        zf_space_image_tick(space, now);
    if (configuration_due(space) <= now)
        space->wanted_reset = ZF_RESET_FULL;
    else if (space->events.due <= now)
        zf_space_send_event(space, now);
    zf_space_settle(space, now);
}
