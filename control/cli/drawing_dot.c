/* A drawing in Graphviz's language. It names its own layout engine, so plain `dot` will do. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/drawing.h"
#include "control/protocol/protocol.h"

enum {
    DETAILED_LINES = 100, /* more leave no room for the numbers of interfaces, or time for curves */
    CROWDED_LINES = 10,   /* at one box */
    LAYERED_LINES = 2000, /* `dot` scales badly beyond */
    SPRUNG_BOXES = 500,   /* and so does `neato` */
};

static const struct {
    const char *plural, *shape, *fill;
} kinds[] = {
    [ZF_KIND_BRIDGE] = {"bridges", "box", "#dbeafe"},
    [ZF_KIND_SWITCH] = {"switches", "octagon", "#e5e7eb"},
    [ZF_KIND_MEMORY] = {"memories", "cylinder", "#dcfce7"},
    [ZF_KIND_EXTERNAL] = {"externals", "ellipse", "#ffffff"},
    [ZF_KIND_ROUTER] = {"routers", "hexagon", "#ede9fe"},
    [ZF_KIND_IO] = {"IO units", "tab", "#fef3c7"},
};

/* Words and dashes say the same as each colour. */
static const char *const box_styles[] = {
    [ZF_HEALTH_GOOD] = "",
    [ZF_HEALTH_UNKNOWN] = ", style=\"filled,dotted\"",
    [ZF_HEALTH_IMPAIRED] = ", color=\"#b45309\", penwidth=2",
    [ZF_HEALTH_DOWN] = ", color=\"#dc2626\", fontcolor=\"#b91c1c\", penwidth=2",
};
static const char *const line_styles[] = {
    [ZF_HEALTH_GOOD] = "",
    [ZF_HEALTH_UNKNOWN] = ", style=dotted",
    [ZF_HEALTH_IMPAIRED] = ", color=\"#d97706\", fontcolor=\"#b45309\", penwidth=2",
    [ZF_HEALTH_DOWN] = ", color=\"#dc2626\", fontcolor=\"#b91c1c\", penwidth=2, style=dashed",
};

struct printer {
    const struct zf_drawing *drawing;
    FILE *out;
    bool layered;
    bool detailed;
    enum {
        NO_FRAMES,
        NODE_FRAMES,
        SUBNET_FRAMES
    } frames;
};

/* Within quotes. Graphviz would read \N and &lt; in a name as its own markup. */
static void put_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if (*text == '&')
            fputs("&amp;", out);
        else if (*text == '\n')
            fputs("\\n", out);
        else
            fputc(*text, out);
    }
}

static void put_label_line(FILE *out, const char *before, const char *text)
{
    fprintf(out, "\\n%s", before);
    put_text(out, text);
}

/* No name has a space, so a group's ID is no component's. */
static void put_id(FILE *out, const struct zf_box *box)
{
    fputc('"', out);
    put_text(out, box->first->name);
    fputs(box->count > 1 ? " and others\"" : "\"", out);
}

static void put_identity(const struct printer *printer, const struct zf_box *box)
{
    const struct zf_component_spec *spec = box->first;
    const json_t *cid = json_object_get(box->row, "cid");
    FILE *out = printer->out;

    if (box->count > 1) {
        fprintf(out, "%u %s", box->count, kinds[spec->kind].plural);
        put_label_line(out, "", spec->name);
        put_label_line(out, box->count > 2 ? "… " : "", box->last->name);
        return;
    }
    put_text(out, spec->name);
    put_label_line(out, "", zf_component_kind_name(spec->kind));
    if (spec->size)
        fprintf(out, " %s", zf_size_text(spec->size).text);
    if (spec->kind == ZF_KIND_EXTERNAL)
        put_label_line(out, "port ", printer->drawing->topology->ports[spec->port].name);
    if (json_is_integer(cid) || (!box->row && spec->has_cid))
        fprintf(out, "\\nCID %d", box->row ? (int)json_integer_value(cid) : spec->cid);
}

static void print_box(const struct printer *printer, const struct zf_box *box)
{
    const struct zf_topology *topology = printer->drawing->topology;
    const struct zf_component_spec *spec = box->first;
    const char *state = zf_json_member(box->row, "state");
    FILE *out = printer->out;

    fputs("  ", out);
    put_id(out, box);
    fputs(" [label=\"", out);
    put_identity(printer, box);
    if (state || box->health == ZF_HEALTH_UNKNOWN)
        put_label_line(out, "", state ? state : "state unknown");
    if (json_is_true(json_object_get(box->row, "quarantined")))
        fputs("\\nin quarantine", out);
    if (box->manager)
        fprintf(out, "\\n%s manager", box->manager);
    if (box->manager_state)
        put_label_line(out, "", box->manager_state);
    if (topology->node_count > 1 && printer->frames != NODE_FRAMES)
        put_label_line(out, "node ", topology->nodes[spec->node].name);
    if (topology->has_subnets && printer->frames != SUBNET_FRAMES)
        fprintf(out, "\\nsubnet %u", spec->subnet);
    fprintf(out, "\", shape=%s, fillcolor=\"%s\"%s%s];\n",
            box->count > 1 ? "box3d" : kinds[spec->kind].shape, kinds[spec->kind].fill,
            box->manager ? ", peripheries=2" : "", box_styles[box->health]);
}

static uint32_t frame_of(const struct printer *printer, const struct zf_box *box)
{
    if (printer->frames == NO_FRAMES)
        return 0;
    return printer->frames == NODE_FRAMES ? box->first->node : box->first->subnet;
}

static void open_frame(const struct printer *printer, uint32_t frame)
{
    FILE *out = printer->out;

    fprintf(out, "  subgraph cluster_%u {\n  graph [style=rounded, color=\"#9ca3af\", ", frame);
    fputs("fontsize=12, labeljust=l, label=\"", out);
    if (printer->frames == SUBNET_FRAMES) {
        fprintf(out, "subnet %u", frame);
    } else {
        fputs("node ", out);
        put_text(out, printer->drawing->topology->nodes[frame].name);
    }
    fputs("\"];\n", out);
}

/* A subgraph that is opened again takes more members, so the boxes keep the file's order. */
static void print_boxes(const struct printer *printer)
{
    const struct zf_drawing *drawing = printer->drawing;

    for (uint32_t i = 0; i < drawing->box_count; i++) {
        const struct zf_box *box = &drawing->boxes[i];
        uint32_t frame = frame_of(printer, box);
        bool framed = printer->frames != NO_FRAMES;

        if (framed && (i == 0 || frame_of(printer, box - 1) != frame))
            open_frame(printer, frame);
        print_box(printer, box);
        if (framed && (i + 1 == drawing->box_count || frame_of(printer, box + 1) != frame))
            fputs("  }\n", printer->out);
    }
}

static void put_tooltip(const struct printer *printer, const struct zf_drawn_line *line)
{
    const struct zf_topology *topology = printer->drawing->topology;
    char *text = zf_format("%s – %s%s%s%s", zf_topology_end_text(topology, line->link->ends).text,
                           zf_topology_end_text(topology, line->link->ends + 1).text,
                           line->count > 1 ? " and others" : "", line->why ? ": " : "",
                           line->why ? line->why : "");

    fputs("tooltip=\"", printer->out);
    /* Graphviz takes the backslashes out of a tooltip twice. */
    for (const char *at = text; *at; at++)
        put_text(printer->out, (char[]){*at, *at == '\\' ? *at : '\0', '\0'});
    fputc('"', printer->out);
    free(text);
}

/* Numbers would pile up around a box with many lines, so its own go in their middles. */
static void put_labels(const struct printer *printer, const struct zf_drawn_line *line,
                       unsigned upper)
{
    const struct zf_box *boxes = printer->drawing->boxes;
    const char *crowded_ends[2] = {"", ""};
    struct zf_end_text texts[2];
    FILE *out = printer->out;

    for (unsigned side = 0; side < 2 && printer->detailed && line->count == 1; side++) {
        const struct zf_link_end *end = &line->link->ends[side];

        texts[side] = zf_topology_end_text(printer->drawing->topology, end);
        if (boxes[line->boxes[side]].line_count > CROWDED_LINES)
            crowded_ends[side] = texts[side].text;
        else
            fprintf(out, ", %slabel=\" %u \"", side == upper ? "tail" : "head", end->interface);
    }

    /* A group's own label gives the number of its links. */
    struct zf_text count = {""};
    if (line->count > ZF_MAX(boxes[line->boxes[0]].count, boxes[line->boxes[1]].count))
        snprintf(count.text, sizeof(count.text), "×%u", line->count);

    const char *parts[] = {crowded_ends[upper], count.text,
                           printer->detailed && zf_link_is_direct(line->link) ? "p2p64" : "",
                           line->remark, crowded_ends[!upper]};
    bool begun = false;
    for (size_t i = 0; i < ZF_COUNT(parts); i++) {
        if (!parts[i][0])
            continue;
        fputs(begun ? "\\n " : printer->detailed ? ", label=\" " : ", xlabel=\" ", out);
        put_text(out, parts[i]);
        begun = true;
    }
    if (begun)
        fputc('"', out);
}

/* `dot` puts the end that is named first above the other. */
static void print_line(const struct printer *printer, const struct zf_drawn_line *line)
{
    const struct zf_box *boxes = printer->drawing->boxes;
    unsigned upper = boxes[line->boxes[1]].tier > boxes[line->boxes[0]].tier;
    const struct zf_box *tail = &boxes[line->boxes[upper]], *head = &boxes[line->boxes[!upper]];
    FILE *out = printer->out;

    fputs("  ", out);
    put_id(out, tail);
    fputs(" -- ", out);
    put_id(out, head);
    fputs(" [", out);
    put_tooltip(printer, line);
    put_labels(printer, line, upper);
    /* Or a switch would be drawn near its many spines, and far from its own leaves. */
    if (printer->layered && !printer->detailed && !head->tier)
        fputs(", weight=50", out);
    if (printer->layered && tail->tier == head->tier && tail->tier && tail != head)
        fputs(", minlen=0", out);
    fprintf(out, "%s];\n", line_styles[line->health]);
}

/* Trees and Clos networks have tiers. Rings and meshes do not, and look better as springs. */
static const char *choose_layout(const struct zf_drawing *drawing)
{
    uint32_t level_lines = 0;

    for (const struct zf_drawn_line *line = drawing->lines;
         line < drawing->lines + drawing->line_count; line++)
        level_lines += drawing->boxes[line->boxes[0]].tier == drawing->boxes[line->boxes[1]].tier;
    if (drawing->line_count <= LAYERED_LINES &&
        (level_lines <= 3 || level_lines < drawing->line_count / 8))
        return "dot";
    return drawing->box_count <= SPRUNG_BOXES ? "neato" : "sfdp";
}

static void print_settings(const struct printer *printer, const char *layout)
{
    const struct zf_drawing *drawing = printer->drawing;
    FILE *out = printer->out;

    fprintf(out, "  graph [layout=%s, fontname=Helvetica, labelloc=t, pad=0.2, label=\"", layout);
    put_text(out, drawing->topology->fabric);
    if (drawing->component_count < drawing->topology->component_count)
        fprintf(out, " (%u of %u components)", drawing->component_count,
                drawing->topology->component_count);
    fprintf(out, "\"%s];\n", printer->detailed ? "" : ", outputorder=edgesfirst");
    if (!printer->layered)
        fprintf(out, "  graph [overlap=false, sep=\"+14\", splines=%s];\n",
                printer->detailed ? "true" : "line");
    else if (printer->detailed)
        fputs("  graph [ranksep=0.8, nodesep=0.35, newrank=true];\n", out);
    else
        fprintf(out,
                "  graph [rankdir=LR, ranksep=%u, nodesep=0.1, splines=line, newrank=true, "
                "nslimit=2, mclimit=0.2];\n",
                2 + drawing->box_count / 20);
    fputs("  node [fontname=Helvetica, fontsize=11, style=filled, color=\"#4b5563\"];\n", out);
    fprintf(out, "  edge [fontname=Helvetica, fontsize=9, labeldistance=1.5, color=\"%s\"];\n",
            printer->detailed ? "#6b7280" : "#6b728070");
}

void zf_drawing_print(const struct zf_drawing *drawing, const char *layout, FILE *out)
{
    const struct zf_topology *topology = drawing->topology;

    layout = layout ? layout : choose_layout(drawing);

    struct printer printer = {drawing, out, strcmp(layout, "dot") == 0,
                              drawing->line_count <= DETAILED_LINES};
    if (printer.layered && topology->node_count > 1)
        printer.frames = NODE_FRAMES;
    else if (printer.layered && topology->has_subnets)
        printer.frames = SUBNET_FRAMES;
    fputs("graph fabric {\n", out);
    print_settings(&printer, layout);
    print_boxes(&printer);
    for (uint32_t i = 0; i < drawing->line_count; i++)
        print_line(&printer, &drawing->lines[i]);
    fputs("}\n", out);
}
