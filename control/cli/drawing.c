#include "control/cli/drawing.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/fetch_rows.h"
#include "control/topology/link_ends.h"

enum {
    GROUPED_ABOVE = 64 /* components; more are too wide to read side by side */
};

struct maker {
    const struct zf_drawing_request *request;
    const struct zf_topology *topology;
    struct zf_drawing drawing;
    json_t *components, *links, *managers; /* rows by name */
    json_t *alike;                         /* boxes and lines, by what their members share */
    bool groups;
    uint32_t *box_of; /* by component */
};

static bool relays(const struct zf_component_spec *spec)
{
    return spec->kind == ZF_KIND_SWITCH || spec->kind == ZF_KIND_ROUTER;
}

/* The links from `centre` to each component, or with ZF_NONE from the nearest endpoint. */
static uint32_t *measure_distances(const struct zf_topology *topology, uint32_t centre)
{
    uint32_t *distance = zf_alloc(topology->component_count, sizeof(*distance));
    uint32_t *queue = zf_alloc(topology->component_count, sizeof(*queue));
    uint32_t end = 0;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        bool is_start = centre == ZF_NONE ? !relays(&topology->components[i]) : i == centre;

        distance[i] = is_start ? 0 : ZF_NONE;
        if (is_start)
            queue[end++] = i;
    }
    for (uint32_t at = 0; at < end; at++) {
        for (uint32_t i = 0; i < topology->components[queue[at]].interfaces; i++) {
            uint32_t next = zf_topology_neighbour(topology, queue[at], i);

            if (next != ZF_NONE && distance[next] == ZF_NONE) {
                distance[next] = distance[queue[at]] + 1;
                queue[end++] = next;
            }
        }
    }
    free(queue);
    return distance;
}

static void append(char **text, const char *joint, const char *name, const char *value)
{
    char *longer = zf_format("%s%s%s %s", *text, **text ? joint : "", name, value);

    free(*text);
    *text = longer;
}

/* Only a node with an end of the link knows what `link set` has done to it. */
static char *impairments_text(const struct zf_impairment_spec *spec, const json_t *row)
{
    const struct {
        const char *name;
        bool in_file;
        struct zf_text text;
    } all[] = {
        {"loss", spec->loss > 0, zf_percent_text(spec->loss)},
        {"corrupt", spec->corrupt > 0, zf_percent_text(spec->corrupt)},
        {"duplicate", spec->duplicate > 0, zf_percent_text(spec->duplicate)},
        {"delay", spec->delay > 0, zf_duration_text(spec->delay)},
        {"jitter", spec->jitter > 0, zf_duration_text(spec->jitter)},
        {"rate", spec->rate > 0, zf_rate_text(spec->rate)},
    };
    bool known = json_is_boolean(json_object_get(row, "disabled"));
    char *text = zf_strdup("");

    for (size_t i = 0; i < ZF_COUNT(all); i++) {
        if (known && zf_json_member(row, all[i].name))
            append(&text, "\n", all[i].name, zf_json_member(row, all[i].name));
        else if (!known && all[i].in_file)
            append(&text, "\n", all[i].name, all[i].text.text);
    }
    return text;
}

static struct zf_drawn_line describe_link(const struct maker *maker, uint32_t index)
{
    const struct zf_link_spec *link = &maker->topology->links[index];
    const json_t *row =
        json_object_get(maker->links, zf_topology_end_text(maker->topology, link->ends).text);
    const char *held = zf_json_member(row, "held");
    struct zf_drawn_line line = {link, 1, .why = zf_json_member(row, "why")};

    if (zf_json_says(row, "state", "down") || held) {
        line.health = zf_json_says(row, "held", "asleep") ? ZF_HEALTH_IMPAIRED : ZF_HEALTH_DOWN;
        line.remark = zf_strdup(held ? held : "down");
        return line;
    }
    line.remark = impairments_text(&link->impairments, row);
    if (maker->drawing.live && !zf_json_member(row, "state"))
        line.health = ZF_HEALTH_UNKNOWN;
    else if (line.remark[0])
        line.health = ZF_HEALTH_IMPAIRED;
    return line;
}

static enum zf_health health_of(const struct zf_component_spec *spec, const json_t *row)
{
    if (json_is_true(json_object_get(row, "quarantined")) || zf_json_says(row, "state", "C-Down"))
        return ZF_HEALTH_DOWN;
    if (!zf_json_member(row, "state"))
        return spec->managed ? ZF_HEALTH_UNKNOWN : ZF_HEALTH_GOOD;
    return zf_json_says(row, "state", "C-Up") ? ZF_HEALTH_GOOD : ZF_HEALTH_IMPAIRED;
}

static struct zf_box describe_component(const struct maker *maker, uint32_t component)
{
    static const char *const roles[] = {[ZF_ROLE_PRIMARY] = "primary",
                                        [ZF_ROLE_SECONDARY] = "secondary",
                                        [ZF_ROLE_LOCAL] = "local"};
    const struct zf_component_spec *spec = &maker->topology->components[component];
    const json_t *row = json_object_get(maker->components, spec->name);

    return (struct zf_box){
        .first = spec,
        .last = spec,
        .count = 1,
        .row = row,
        .manager = roles[spec->manager],
        .manager_state = zf_json_member(json_object_get(maker->managers, spec->name), "state"),
        .health = maker->drawing.live ? health_of(spec, row) : ZF_HEALTH_GOOD,
    };
}

/*
 * All that a picture tells of a leaf, but for its name: one that differs from the rest, as by a
 * link that is down, thus keeps a box of its own. NULL for what is no leaf.
 */
static char *likeness_of(const struct maker *maker, uint32_t component, const struct zf_box *box)
{
    const struct zf_topology *topology = maker->topology;
    const struct zf_component_spec *spec = box->first;
    const char *state = zf_json_member(box->row, "state");

    if (relays(spec) || box->manager || spec->kind == ZF_KIND_EXTERNAL ||
        component == maker->request->centre)
        return NULL;

    char *likeness = zf_format("box %d %u %u %d %s", spec->kind, spec->node, spec->subnet,
                               box->health, state ? state : "");
    for (uint32_t i = 0; i < spec->interfaces; i++) {
        uint32_t other = zf_topology_neighbour(topology, component, i);

        if (other == ZF_NONE)
            continue;

        struct zf_drawn_line line =
            describe_link(maker, zf_topology_link_at(topology, component, i));
        append(&likeness, " ", topology->components[other].name, line.remark);
        free(line.remark);
    }
    return likeness;
}

/* The first that had this likeness, which is `next` if there was none. Frees `likeness`. */
static uint32_t first_alike(struct maker *maker, char *likeness, uint32_t next)
{
    const json_t *first = likeness ? json_object_get(maker->alike, likeness) : NULL;

    if (likeness && !first)
        json_object_set_new(maker->alike, likeness, json_integer(next));
    free(likeness);
    return first ? json_integer_value(first) : next;
}

static void add_component(struct maker *maker, uint32_t component, uint32_t tier)
{
    struct zf_drawing *drawing = &maker->drawing;
    struct zf_box box = describe_component(maker, component);
    uint32_t index = first_alike(maker, maker->groups ? likeness_of(maker, component, &box) : NULL,
                                 drawing->box_count);

    box.tier = tier;
    maker->box_of[component] = index;
    if (index == drawing->box_count) {
        drawing->boxes[drawing->box_count++] = box;
    } else {
        drawing->boxes[index].last = box.first;
        drawing->boxes[index].count++;
    }
}

static void add_link(struct maker *maker, uint32_t link)
{
    struct zf_drawing *drawing = &maker->drawing;
    const struct zf_link_end *ends = maker->topology->links[link].ends;
    uint32_t one = maker->box_of[ends[0].component], other = maker->box_of[ends[1].component];

    if (one == ZF_NONE || other == ZF_NONE)
        return;

    struct zf_drawn_line line = describe_link(maker, link);
    char *likeness = maker->groups ? zf_format("line %u %u %d %s", ZF_MIN(one, other),
                                               ZF_MAX(one, other), line.health, line.remark)
                                   : NULL;
    uint32_t index = first_alike(maker, likeness, drawing->line_count);

    line.boxes[0] = one;
    line.boxes[1] = other;
    if (index == drawing->line_count) {
        drawing->lines[drawing->line_count++] = line;
        drawing->boxes[one].line_count++;
        drawing->boxes[other].line_count++;
    } else {
        drawing->lines[index].count++;
        free(line.remark);
    }
}

static void add_components(struct maker *maker)
{
    const struct zf_drawing_request *request = maker->request;
    uint32_t count = maker->topology->component_count;
    uint32_t *tiers = measure_distances(maker->topology, ZF_NONE);
    uint32_t *distances = measure_distances(maker->topology, request->centre);
    uint32_t reach = request->centre == ZF_NONE ? ZF_NONE : request->hops;

    for (uint32_t i = 0; i < count; i++)
        maker->drawing.component_count += distances[i] <= reach;
    maker->groups = request->leaves == ZF_LEAVES_AUTO
                        ? maker->drawing.component_count > GROUPED_ABOVE
                        : request->leaves == ZF_LEAVES_GROUPED;
    for (uint32_t i = 0; i < count; i++) {
        maker->box_of[i] = ZF_NONE;
        if (distances[i] <= reach)
            add_component(maker, i, tiers[i]);
    }
    free(tiers);
    free(distances);
}

struct zf_drawing zf_drawing_make(const struct zf_drawing_request *request)
{
    const struct zf_topology *topology = request->topology;
    struct maker maker = {
        .request = request,
        .topology = topology,
        .drawing = {topology, request->components != NULL,
                    zf_alloc(topology->component_count, sizeof(struct zf_box)),
                    zf_alloc(topology->link_count, sizeof(struct zf_drawn_line))},
        .components = zf_rows_by(request->components, "name"),
        .links = zf_links_by_end(request->links),
        .managers = zf_rows_by(request->managers, "component"),
        .alike = json_object(),
        .box_of = zf_alloc(topology->component_count, sizeof(uint32_t)),
    };

    add_components(&maker);
    for (uint32_t i = 0; i < topology->link_count; i++)
        add_link(&maker, i);
    json_decref(maker.components);
    json_decref(maker.links);
    json_decref(maker.managers);
    json_decref(maker.alike);
    free(maker.box_of);
    return maker.drawing;
}

void zf_drawing_release(struct zf_drawing *drawing)
{
    for (uint32_t i = 0; i < drawing->line_count; i++)
        free(drawing->lines[i].remark);
    free(drawing->lines);
    free(drawing->boxes);
}
