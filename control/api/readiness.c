#include "control/api/readiness.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/api/banks.h"
#include "control/api/directory.h"
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/api/links.h"
#include "control/node/managers.h"
#include "control/space/media.h"
#include "control/space/space.h"
#include "control/topology/link_ends.h"

#define NO_POWER "it has no power; 'zfab component restore' gives it back"

struct survey {
    struct zf_readiness *result;
    const struct zf_node *node;
    const struct zf_topology *topology;
    const struct zf_manager *manager;
    uint32_t root;      /* the active manager's bridge */
    uint32_t lost_node; /* the primary's, if it has gone and the secondary has taken over */
    bool troubled;      /* the manager has met something that it cannot identify */
    bool links_cut;     /* some link is not waited for */
    bool *found;        /* by link: the manager has it as up */
    bool *alive;        /* by node: the manager reaches a component there */
    bool *wired;        /* by component: links that are waited for lead to it from the manager */
};

void zf_readiness_note(json_t *list, const char *name, const char *state, const char *why)
{
    if (list)
        json_array_append_new(list, json_pack("{s:s, s:s, s:o}", "name", name, "state", state,
                                              "why", zf_json_text(why)));
}

void zf_readiness_miss(struct zf_readiness *readiness, const char *name, const char *state,
                       const char *why)
{
    readiness->missing++;
    zf_readiness_note(readiness->missing_list, name, state, why);
}

static void mark_alive(struct survey *survey)
{
    const struct zf_topology *topology = survey->topology;

    for (uint32_t i = 0; i < zf_manager_component_count(survey->manager); i++) {
        struct zf_component_status status = zf_manager_component(survey->manager, i);

        if (i >= topology->component_count)
            survey->troubled |= status.step == ZF_STEP_IDENTIFY;
        else if (status.found)
            survey->alive[topology->components[i].node] = true;
    }
}

/* A secondary that has never heard the primary waits for its node, as for any that starts late. */
static void allow_for_takeover(struct survey *survey)
{
    const struct zf_topology *topology = survey->topology;
    const struct zf_seat *seat = zf_fabric_seat(zf_node_fabric(survey->node), survey->root);
    uint32_t node = topology->components[topology->primary].node;

    if (zf_seat_status(seat).heard_at && !survey->alive[node])
        survey->lost_node = node;
    /* The primary is about to take the fabric back. */
    survey->result->doubtful |= zf_manager_component(survey->manager, topology->primary).found;
}

static bool leads_to_lost_node(const struct survey *survey, uint32_t link)
{
    const struct zf_link_end *ends = survey->topology->links[link].ends;

    return survey->topology->components[ends[0].component].node == survey->lost_node ||
           survey->topology->components[ends[1].component].node == survey->lost_node;
}

/* The fabric manager never has such a link as up. */
static bool ends_beyond_manager(const struct survey *survey, uint32_t link)
{
    const struct zf_link_end *ends = survey->topology->links[link].ends;

    return zf_enclosures_answer_for(survey->node, ends[0].component) ||
           zf_enclosures_answer_for(survey->node, ends[1].component);
}

/*
 * Whether a link was taken down by command. Of one with no end here, the manager can only presume
 * so: it is down, though every node that has an end of it runs.
 */
static bool is_cut(const struct survey *survey, uint32_t link)
{
    const struct zf_link_settings *settings = zf_node_link_settings(survey->node, link);
    const struct zf_link_spec *spec = &survey->topology->links[link];
    const struct zf_component_spec *components = survey->topology->components;

    if (leads_to_lost_node(survey, link) || zf_enclosure_is_unplugged_at(survey->node, link))
        return true;
    if (settings)
        return settings->disabled || zf_api_end_without_power(survey->node, link) != ZF_NONE;
    if (survey->found[link] || survey->troubled || ends_beyond_manager(survey, link) ||
        spec->kind == ZF_LINK_TO_EXTERNAL ||
        !survey->alive[components[spec->ends[0].component].node] ||
        !survey->alive[components[spec->ends[1].component].node])
        return false;
    survey->result->doubtful = true;
    return true;
}

static void mark_wired(struct survey *survey)
{
    const struct zf_topology *topology = survey->topology;
    uint32_t *queue = zf_alloc(topology->component_count, sizeof(*queue));
    uint32_t queued = 0;

    queue[queued++] = survey->root;
    survey->wired[survey->root] = true;
    for (uint32_t next = 0; next < queued; next++) {
        uint32_t from = queue[next];

        for (uint32_t i = 0; i < topology->components[from].interfaces; i++) {
            uint32_t link = zf_topology_link_at(topology, from, i);
            if (link == ZF_NONE || zf_link_is_direct(&topology->links[link]))
                continue;
            if (is_cut(survey, link)) {
                survey->links_cut = true;
                continue;
            }

            uint32_t to = zf_link_neighbour(&topology->links[link], from)->component;
            if (!survey->wired[to] && zf_api_explores(survey->node, to))
                queue[queued++] = to;
            survey->wired[to] = true;
        }
    }
    free(queue);
}

static bool manager_sees(const struct survey *survey, const struct zf_link_end *end)
{
    return survey->wired[end->component] && zf_api_explores(survey->node, end->component);
}

/* News of a link takes a moment to reach the manager, and the manager's work to reach a peer. */
static bool news_is_due(const struct survey *survey, uint32_t link, bool up)
{
    const struct zf_link_spec *spec = &survey->topology->links[link];
    const struct zf_link_end *ends = spec->ends;

    if (zf_link_is_direct(spec) || ends_beyond_manager(survey, link))
        return false;
    if (survey->manager && !up)
        return survey->found[link];
    if (survey->manager)
        return spec->kind != ZF_LINK_TO_EXTERNAL && !survey->found[link] &&
               (manager_sees(survey, &ends[0]) || manager_sees(survey, &ends[1]));
    if (!up || spec->kind != ZF_LINK_BETWEEN_NODES)
        return false;

    unsigned near = !zf_node_hosted(survey->node, ends[0].component);
    const struct zf_space *space = zf_node_hosted(survey->node, ends[near].component)->space;
    return survey->wired[ends[!near].component] &&
           !zf_cstate_is_configured(zf_space_peer(space, ends[near].interface)->state);
}

static bool far_node_is_heard(const struct survey *survey, const struct zf_link_spec *link)
{
    const struct zf_topology *topology = survey->topology;
    const struct zf_ports *ports = zf_node_ports(survey->node);
    unsigned far = zf_node_hosted(survey->node, link->ends[0].component) != NULL;

    for (uint32_t i = 0; i < zf_ports_peer_count(ports); i++) {
        struct zf_peer_status peer = zf_ports_peer(ports, i);

        if (peer.up && topology->ports[peer.peer_port].node ==
                           topology->components[link->ends[far].component].node)
            return true;
    }
    return false;
}

static void survey_link(const struct survey *survey, uint32_t link)
{
    const struct zf_link_spec *spec = &survey->topology->links[link];
    const struct zf_link_settings *settings = zf_node_link_settings(survey->node, link);
    if (!settings)
        return;

    bool up = zf_node_link_up(survey->node, link);
    survey->result->doubtful |= news_is_due(survey, link, up);
    if (up || is_cut(survey, link) || spec->kind != ZF_LINK_BETWEEN_NODES)
        return;

    struct zf_error why;
    char *name =
        zf_format("link %s-%s", zf_topology_end_text(survey->topology, &spec->ends[0]).text,
                  zf_topology_end_text(survey->topology, &spec->ends[1]).text);
    zf_api_explain_link(survey->node, link, &why);
    survey->result->links_down++;
    /* A chain has no other way round, and no manager misses what lies beyond. */
    survey->result->missing += zf_link_is_direct(spec) && !far_node_is_heard(survey, spec);
    zf_readiness_note(survey->result->missing_list, name, "down", why.text);
    free(name);
}

static void explain_component(const struct survey *survey, uint32_t component,
                              const struct zf_component_status *status, struct zf_error *why)
{
    const struct zf_topology *topology = survey->topology;
    const char *node = zf_api_node_of(topology, component);

    if (topology->primary == ZF_NONE)
        zf_error_set(why, "the file names no manager, and no outside one has enabled it");
    else if (!survey->manager)
        zf_error_set(why, "the manager, on node %s, has not enabled it",
                     zf_api_node_of(topology, survey->root));
    else if (topology->node_count > 1 && !survey->troubled &&
             !survey->alive[topology->components[component].node])
        zf_error_set(why, "node %s has not started, or no working link leads to it", node);
    else if (status->error)
        zf_error_set(why, "%s", status->error);
    else if (status->step == ZF_STEP_READY)
        zf_error_set(why, "it has been reset or disabled since the manager configured it");
    else
        zf_error_set(why, status->found ? "the manager is still configuring it"
                                        : "the manager has not found it");
}

static const char *why_unreachable(const struct survey *survey)
{
    if (survey->lost_node != ZF_NONE)
        return "the primary manager's node is silent, and the secondary has no other path to it";
    return survey->links_cut ? "the links that were left up give the manager no path to it"
                             : "the file's links give the manager no path to it";
}

static void survey_component(const struct survey *survey, uint32_t component)
{
    const struct zf_topology *topology = survey->topology;
    const struct zf_component_spec *spec = &topology->components[component];
    const struct zf_hosted *hosted = zf_node_hosted(survey->node, component);
    struct zf_component_status status = {0};
    struct zf_error why;

    if (spec->direct && hosted && zf_space_state(hosted->space) == ZF_CSTATE_DOWN)
        zf_readiness_note(survey->result->unreachable_list, spec->name,
                          zf_api_state_name(ZF_CSTATE_DOWN), NO_POWER);
    if (!spec->managed || (!survey->manager && !hosted) ||
        zf_enclosures_answer_for(survey->node, component))
        return;
    if (survey->manager)
        status = zf_manager_component(survey->manager, component);

    unsigned state = hosted ? zf_space_state(hosted->space) : status.state;
    if (zf_cstate_is_configured(state) && (!survey->manager || status.step == ZF_STEP_READY)) {
        survey->result->doubtful |= survey->manager && status.state != state;
        if (state != ZF_CSTATE_UP)
            zf_readiness_note(survey->result->missing_list, spec->name, zf_api_state_name(state),
                              "it was put to sleep; 'zfab component power' wakes it");
        return;
    }
    if (hosted && state == ZF_CSTATE_DOWN) {
        survey->result->doubtful |= status.step == ZF_STEP_READY;
        zf_readiness_note(survey->result->unreachable_list, spec->name, zf_api_state_name(state),
                          NO_POWER);
        return;
    }
    if (topology->primary != ZF_NONE && !survey->wired[component] && !status.found) {
        zf_readiness_note(survey->result->unreachable_list, spec->name, zf_api_state_name(state),
                          why_unreachable(survey));
        return;
    }
    survey->result->awaits_outside |=
        !survey->manager || !hosted || (topology->node_count > 1 && !status.found);
    explain_component(survey, component, &status, &why);
    zf_readiness_miss(survey->result, spec->name, zf_api_state_name(state), why.text);
}

static bool is_expected(const struct survey *survey, uint32_t region)
{
    uint32_t memory = survey->topology->regions[region].memory;

    return survey->wired[memory] && survey->topology->components[memory].managed &&
           !zf_enclosures_answer_for(survey->node, memory);
}

static void survey_managed_regions(const struct survey *survey)
{
    for (uint32_t i = 0; i < survey->topology->region_count; i++) {
        struct zf_region_status status = zf_manager_region(survey->manager, i);

        if (!status.mapped && is_expected(survey, i))
            zf_readiness_miss(survey->result, survey->topology->regions[i].name, "not mapped",
                              status.error);
    }
}

/* How many of the expected regions, or shares of them, a bridge has in its directory, and maps. */
static uint64_t count_usable(const struct survey *survey, struct zf_space *bridge)
{
    size_t count;
    struct zf_directory_entry *entries = zf_api_directory(bridge, &count);
    uint64_t usable = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t region = zf_topology_find_region(survey->topology, entries[i].name, NULL);

        if (region == ZF_NONE || survey->topology->regions[region].leased)
            continue;

        const struct zf_stripes *stripes = &survey->topology->regions[region].stripes;
        for (uint32_t way = 0; way < zf_stripes_ways(stripes); way++) {
            uint32_t memory =
                zf_space_destination(bridge, entries[i].address + way * stripes->size);

            if (!is_expected(survey, region + way) || memory == ZF_GCID_NONE)
                continue;
            usable++;
            survey->result->doubtful |= !zf_space_has_route(bridge, memory);
        }
    }
    free(entries);
    return usable;
}

/* Away from the manager, the registers of this node's components are all there is to go by. */
static void survey_hosted_regions(const struct survey *survey)
{
    const struct zf_topology *topology = survey->topology;
    /* By component: a memory's bytes, or a bridge's number of regions. */
    uint64_t *wanted = zf_alloc(topology->component_count, sizeof(*wanted));

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];

        wanted[region->memory] += region->size;
        for (uint32_t j = 0; j < region->grant_count; j++)
            wanted[region->grants[j].component] += !region->leased && is_expected(survey, i);
    }
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_hosted *hosted = zf_node_hosted(survey->node, i);

        if (!hosted || !wanted[i] || !survey->wired[i] ||
            wanted[i] <= (hosted->bridge ? count_usable(survey, hosted->space)
                                         : zf_space_mapped_bytes(hosted->space)))
            continue;
        survey->result->awaits_outside = true;
        zf_readiness_miss(survey->result, topology->components[i].name, "without its regions",
                          "the manager has not mapped them all; 'zfab wait' on its node says why");
    }
    free(wanted);
}

/* Such a memory is C-Up, and its regions are mapped. */
static void survey_media(const struct survey *survey, uint32_t component)
{
    const struct zf_component_spec *spec = &survey->topology->components[component];
    const struct zf_hosted *hosted = zf_node_hosted(survey->node, component);
    uint8_t media[ZF_MEDIA_BYTES];
    struct zf_error why;

    if (!spec->file || !hosted || !zf_space_read_media(hosted->space, media))
        return;
    if (zf_field_get(media, ZF_MEDIA_MediaStatus_Failed)) {
        zf_error_set(&why,
                     "it refuses every request since its file %s failed; see the node's log for "
                     "the cause, put that right and restart the node",
                     spec->file);
        zf_readiness_miss(survey->result, spec->name, "without its media", why.text);
    } else if (zf_field_get(media, ZF_MEDIA_MediaStatus_Full)) {
        zf_error_set(&why, "a write found no room for its file %s; free some on that disk",
                     spec->file);
        zf_readiness_note(survey->result->missing_list, spec->name, "full", why.text);
    }
}

void zf_readiness_survey(const struct zf_node *node, struct zf_readiness *readiness)
{
    const struct zf_topology *topology = zf_node_topology(node);
    struct survey survey = {
        readiness,
        node,
        topology,
        zf_node_manager(node),
        .root = zf_fabric_active_bridge(zf_node_fabric(node)),
        .lost_node = ZF_NONE,
        .found = zf_api_found_links(node),
        .alive = zf_alloc(topology->node_count, sizeof(bool)),
        .wired = zf_alloc(topology->component_count, sizeof(bool)),
    };

    if (survey.manager)
        mark_alive(&survey);
    if (survey.manager && survey.root == topology->secondary)
        allow_for_takeover(&survey);
    if (topology->primary != ZF_NONE)
        mark_wired(&survey);
    for (uint32_t i = 0; i < topology->link_count; i++)
        survey_link(&survey, i);
    for (uint32_t i = 0; i < topology->component_count; i++)
        survey_component(&survey, i);
    zf_chains_survey(node, readiness);
    zf_enclosures_survey(node, survey.wired, readiness);
    if (survey.manager)
        survey_managed_regions(&survey);
    else if (!readiness->missing)
        survey_hosted_regions(&survey);
    for (uint32_t i = 0; i < topology->component_count; i++)
        survey_media(&survey, i);
    free(survey.found);
    free(survey.alive);
    free(survey.wired);
}

bool zf_readiness_is_hopeless(const struct zf_node *node, struct zf_error *cause)
{
    const struct zf_ports *ports = zf_node_ports(node);

    for (uint32_t i = 0; i < zf_ports_peer_count(ports); i++) {
        struct zf_peer_status peer = zf_ports_peer(ports, i);

        if (peer.files_differ || peer.too_narrow) {
            *cause = peer.problem;
            return true;
        }
    }
    return false;
}
