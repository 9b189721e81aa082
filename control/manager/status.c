#include <stdlib.h>

#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/status.h"

const char *zf_manager_step_name(enum zf_manager_step step)
{
    static const char *const names[] = {
        [ZF_STEP_SEARCH] = "search",       [ZF_STEP_IDENTIFY] = "identify",
        [ZF_STEP_INSPECT] = "inspect",     [ZF_STEP_CLAIM] = "claim",
        [ZF_STEP_CONFIGURE] = "configure", [ZF_STEP_PROGRAM] = "program",
        [ZF_STEP_READY] = "ready",         [ZF_STEP_AUTHENTICATE] = "authenticate",
    };

    return names[step];
}

/* The manager knows no wiring, so it can only point at where its search ended. */
static char *explain_missing(const struct zf_manager *manager,
                             const struct zf_member_port *dead_end,
                             const struct zf_member *failed_relay)
{
    if (manager->troubled_count)
        return zf_format("not found; it may be, or be behind, the %s: %s",
                         manager->troubled[0]->trouble_name, manager->troubled[0]->trouble);
    if (failed_relay)
        return zf_format("not found; it may be behind %s, which did not come up",
                         failed_relay->name);
    if (dead_end)
        return zf_format("not found; it may be behind %s.%u, which cannot relay, so link it "
                         "to a switch or to %s",
                         dead_end->owner->name, dead_end->number, manager->self->name);
    return zf_format("not found: no chain of working links leads to it from %s",
                     manager->self->name);
}

static void explain_externals(const struct zf_member *member)
{
    const struct zf_policy *policy = &member->manager->policy;

    for (size_t i = 0; i < member->attached.count; i++) {
        struct zf_member *external = member->attached.items[i];
        unsigned number = policy->components[external->index].attached_interface;

        if (external->phase != ZF_ABSENT)
            continue;
        zf_text_replace(&external->error,
                        zf_format("not found: it is attached to %s.%u, %s", member->name, number,
                                  member->phase != ZF_UP       ? "and that component is not up"
                                  : zf_member_explores(member) ? "whose link is down"
                                                               : "which cannot relay"));
    }
}

void zf_status_review(struct zf_manager *manager)
{
    const struct zf_member_port *dead_end = NULL;
    const struct zf_member *failed_relay = NULL;

    free(manager->troubled);
    manager->troubled = NULL;
    manager->troubled_count = 0;
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        explain_externals(member);
        if (member->failures && member->phase != ZF_UP &&
            (member->parts[ZF_PART_SWITCH] || zf_core_get(member, ZF_CORE_MaxInterface) > 1 ||
             member == manager->self))
            failed_relay = member;
        for (size_t j = 0; member->phase == ZF_UP && j < member->iface_count; j++) {
            struct zf_member_port *port = member->ports[j];

            if (port->trouble)
                *ZF_APPEND(manager->troubled, manager->troubled_count) = port;
            else if (port->up && !port->peer && !zf_member_explores(member))
                dead_end = port;
        }
    }
    zf_text_replace(&manager->why_missing, explain_missing(manager, dead_end, failed_relay));
}

uint32_t zf_manager_component_count(const struct zf_manager *manager)
{
    return manager->members.count + (manager->settled ? manager->troubled_count : 0);
}

static const char *error_of(const struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;

    if (member->phase != ZF_ABSENT)
        return member->error ? member->error : member->shortfall;
    if (!manager->settled)
        return NULL;
    return member->error ? member->error : manager->why_missing;
}

struct zf_component_status zf_manager_component(const struct zf_manager *manager,
                                                uint32_t component)
{
    if (component >= manager->members.count) {
        const struct zf_member_port *port = manager->troubled[component - manager->members.count];

        return (struct zf_component_status){
            .name = port->trouble_name, .step = ZF_STEP_IDENTIFY, .error = port->trouble};
    }

    const struct zf_member *member = manager->members.items[component];
    bool found = member->phase != ZF_ABSENT;
    return (struct zf_component_status){
        .name = member->name,
        .serial = member->serial,
        .found = found,
        .has_cid = zf_member_has_lasting_cid(member),
        .cid = member->cid,
        .sid = member->sid,
        .state = found ? member->state : ZF_CSTATE_DOWN,
        .relays = zf_member_is_switch(member),
        .transit = zf_member_carries_transit(member),
        .step = member->step,
        .error = error_of(member),
    };
}

struct zf_found_link *zf_manager_links(const struct zf_manager *manager, size_t *count)
{
    struct zf_found_link *links = NULL;

    *count = 0;
    for (uint32_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        for (uint32_t j = 0; j < member->port_count; j++) {
            const struct zf_member_port *far = member->ports[j]->peer;

            if (far && (far->owner == member ? far->number >= j : far->owner->index > i))
                *ZF_APPEND(links, *count) =
                    (struct zf_found_link){{{i, j}, {far->owner->index, far->number}}};
        }
    }
    return links;
}

static void list_routes(const struct zf_shadow *table, unsigned columns,
                        struct zf_programmed_route route, struct zf_programmed_route **routes,
                        size_t *count)
{
    /* Inspected anew, a component may disown a table that was written before. */
    if (!columns)
        return;
    for (uint64_t i = 0; i < table->block_count * ZF_PAYLOAD_MAX / ZF_ROUTE_ENTRY_BYTES; i++) {
        uint32_t entry = zf_shadow_word(table, i * ZF_ROUTE_ENTRY_BYTES);

        if (!entry)
            continue;
        if (route.to_subnet)
            route.sid = i / columns;
        else
            route.cid = i / columns;
        route.egress = zf_field_get(&entry, ZF_ROUTE_ENTRY_EI);
        route.hops = zf_field_get(&entry, ZF_ROUTE_ENTRY_HC);
        *ZF_APPEND(*routes, *count) = route;
    }
}

struct zf_programmed_route *zf_manager_routes(const struct zf_manager *manager, uint32_t component,
                                              size_t *count)
{
    struct zf_programmed_route *routes = NULL;

    *count = 0;
    if (component >= manager->members.count || !manager->members.items[component]->claimed)
        return NULL;

    const struct zf_member *member = manager->members.items[component];
    list_routes(&member->tables[ZF_TABLE_SSDT], member->ssdt_columns,
                (struct zf_programmed_route){.ingress = ZF_POLICY_NONE, .sid = member->sid},
                &routes, count);
    list_routes(&member->tables[ZF_TABLE_MSDT], member->ssdt_columns,
                (struct zf_programmed_route){.ingress = ZF_POLICY_NONE, .to_subnet = true}, &routes,
                count);
    for (size_t i = 0; i < member->lprt_count; i++)
        list_routes(&member->lprts[i]->shadow, member->lprt_columns,
                    (struct zf_programmed_route){member->lprts[i]->ingress, .relayed = true,
                                                 .to_subnet = member->lprts[i]->global,
                                                 .sid = member->sid},
                    &routes, count);
    return routes;
}

struct zf_region_status zf_manager_region(const struct zf_manager *manager, uint32_t index)
{
    const struct zf_managed_region *region = &manager->regions[index];
    const struct zf_member *memory = manager->members.items[region->policy->memory];

    if (memory->phase == ZF_ABSENT && manager->policy.stance == ZF_STANCE_FABRIC &&
        zf_member_is_hidden(memory))
        return (struct zf_region_status){
            .error = "its memory is hidden, so only its local manager has its keys"};
    if (memory->phase == ZF_ABSENT)
        return (struct zf_region_status){.error = "its memory has not been found"};
    if (memory->phase != ZF_UP)
        return (struct zf_region_status){.error = "its memory is not up"};
    if (!region->mapped)
        return (struct zf_region_status){
            .error = region->error ? region->error : "its memory is still being programmed"};
    return (struct zf_region_status){true, memory->cid, region->address, region->ro_rkey,
                                     region->rw_rkey};
}

struct zf_manager_counts zf_manager_counts(const struct zf_manager *manager)
{
    return manager->channel.counts;
}
