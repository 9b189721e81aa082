#include <search.h>

#include "control/verify/groups.h"
#include "control/verify/isolation.h"

static void add_partner(struct zf_seen *component, struct zf_seen *partner)
{
    struct zf_seen_list *partners = &component->partners;

    if (!partners->count || partners->items[partners->count - 1] != partner)
        *ZF_APPEND(partners->items, partners->count) = partner;
}

static void join_context(struct zf_picture *picture, const struct zf_rule *context)
{
    for (uint32_t i = 0; i < context->components.count; i++) {
        struct zf_seen *receiver = &picture->components[context->components.items[i]];

        for (uint32_t j = 0; j < context->peers.count; j++) {
            struct zf_seen *sender = &picture->components[context->peers.items[j]];

            if (sender == receiver)
                continue;
            add_partner(sender, receiver);
            add_partner(receiver, sender);
        }
    }
}

static void cast_from_file(struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];

        picture->components[picture->count++] = (struct zf_seen){
            spec->name,         spec, i, ZF_NONE, .has_cid = spec->has_cid, .cid = spec->cid,
            .sid = spec->subnet};
        if (spec->manager != ZF_ROLE_NONE && spec->manager != ZF_ROLE_LOCAL)
            *ZF_APPEND(picture->managers.items, picture->managers.count) = &picture->components[i];
    }
    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];
        struct zf_seen *memory = &picture->components[region->memory];

        for (uint32_t j = 0; j < region->grant_count; j++) {
            add_partner(&picture->components[region->grants[j].component], memory);
            add_partner(memory, &picture->components[region->grants[j].component]);
        }
    }
    for (uint32_t i = 0; i < topology->rules[ZF_RULE_CONTEXT].count; i++)
        join_context(picture, &topology->rules[ZF_RULE_CONTEXT].items[i]);
}

static void match_targets(struct zf_picture *picture)
{
    const struct zf_verify_job *job = picture->job;

    for (uint32_t i = 0; i < job->target_count; i++) {
        const struct zf_verify_target *target = &job->targets[i];
        uint32_t index = zf_topology_find_component(picture->topology, target->name, NULL);

        if (index == ZF_NONE && target->absent)
            continue;
        if (index == ZF_NONE) {
            index = picture->count++;
            picture->components[index] = (struct zf_seen){target->name, NULL, index};
        }

        struct zf_seen *component = &picture->components[index];
        component->target = i;
        component->foreign = target->foreign;
        if (i == job->origin)
            picture->origin = component;
        /* A local manager that is alone is the only one that counts. */
        if (i == job->origin && component->spec && component->spec->manager == ZF_ROLE_LOCAL) {
            picture->managers.count = 0;
            *ZF_APPEND(picture->managers.items, picture->managers.count) = component;
        }
        if (zf_seen_is_opaque(component))
            continue;
        component->has_cid = target->has_cid;
        component->cid = zf_gcid_cid(target->gcid);
        if (!component->spec)
            component->sid = zf_gcid_sid(target->gcid);
        if (target->absent)
            zf_seen_fail(component, "%s", target->absent);
    }
    ZF_EACH_SEEN (component, picture)
        if (component->target == ZF_NONE && !zf_seen_is_opaque(component))
            zf_seen_fail(component, "the running fabric has no such component");
}

/*
 * What could not be read is taken to be as the file has it, so that routes to it can be followed.
 */
static void presume(struct zf_seen *component)
{
    zf_seen_forget(component);
    component->is_switch = component->can_relay =
        component->spec && component->spec->kind == ZF_KIND_SWITCH;
    component->iface_count = component->spec ? component->spec->interfaces : 0;
    component->ifaces = zf_alloc(component->iface_count, sizeof(*component->ifaces));
    for (uint32_t i = 0; i < component->iface_count; i++)
        component->ifaces[i] =
            (struct zf_seen_iface){component, .number = i, .state = ZF_ISTATE_UP};
}

static void number_copies(const struct zf_lprt_list *copies, struct zf_lprt_list *all)
{
    for (size_t i = 0; i < copies->count; i++) {
        copies->items[i]->id = all->count;
        *ZF_APPEND(all->items, all->count) = copies->items[i];
    }
}

static void number_everything(struct zf_picture *picture)
{
    picture->vcs = 1;
    ZF_EACH_SEEN (component, picture) {
        if (!component->read)
            presume(component);
        picture->report->components += component->read;
        ZF_EACH_IFACE (iface, component) {
            iface->id = picture->iface_count;
            *ZF_APPEND(picture->ifaces, picture->iface_count) = iface;
            picture->vcs = ZF_MAX(picture->vcs, zf_field_get(iface->bytes, ZF_IFACE_HVS) + 1);
        }
        number_copies(&component->lprts, &component->subnet->lprts);
        number_copies(&component->mprts, &picture->mprts);
    }
}

static void analyse(struct zf_picture *picture)
{
    zf_isolation_gather(picture);
    number_everything(picture);
    zf_wiring_deduce(picture);
    zf_absences_explain(picture);
    zf_loops_find(picture);
    zf_groups_prove(picture);
    zf_chains_warn(picture);
    if (!picture->origin)
        return;

    struct zf_walker *walker = zf_walker_create(picture);
    zf_wiring_compare(picture);
    zf_pairs_prove(picture, walker);
    zf_dependencies_check(picture, walker);
    zf_regions_check(picture);
    zf_routers_check(picture);
    zf_isolation_prove(picture);
    zf_caccess_check(picture);
    zf_time_prove(picture);
    zf_walker_destroy(walker);
}

static void leave_to_report(ZF_UNUSED void *finding)
{
}

static void destroy(struct zf_picture *picture)
{
    zf_isolation_free(picture);
    ZF_EACH_SEEN (component, picture) {
        zf_seen_forget(component);
        free(component->failure);
        free(component->partners.items);
    }
    tdestroy(picture->texts, leave_to_report);
    free(picture->components);
    free(picture->managers.items);
    free(picture->ifaces);
    free(picture->mprts.items);
    zf_subnets_free(picture);
    free(picture);
}

struct zf_verify_report *zf_verify(const struct zf_verify_job *job, struct zf_error *error)
{
    struct zf_picture *picture = zf_alloc(1, sizeof(*picture));
    struct zf_verify_report *report = zf_alloc(1, sizeof(*report));

    picture->job = job;
    picture->topology = job->topology;
    picture->report = report;
    picture->error = error;
    picture->components = zf_alloc((size_t)job->topology->component_count + job->target_count,
                                   sizeof(struct zf_seen));
    cast_from_file(picture);
    match_targets(picture);
    if (zf_picture_gather(picture)) {
        analyse(picture);
        zf_late_failures_report(picture);
    }
    if (picture->abandoned) {
        zf_verify_report_free(report);
        report = NULL;
    }
    destroy(picture);
    return report;
}
