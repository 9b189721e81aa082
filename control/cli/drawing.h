/* What `zfab graph` draws: a box for each component or group of leaves, and lines between them. */
#pragma once

#include <jansson.h>

#include "control/topology/topology.h"

struct zf_drawing_request {
    const struct zf_topology *topology;
    /* The rows of these topics for a live fabric; all NULL for a file. */
    const json_t *components, *links, *managers;
    uint32_t centre; /* the only components drawn are within `hops` of this one; or ZF_NONE */
    uint32_t hops;
    enum {
        ZF_LEAVES_AUTO,
        ZF_LEAVES_GROUPED,
        ZF_LEAVES_ALL
    } leaves;
};

/* From best to worst. */
enum zf_health {
    ZF_HEALTH_GOOD,
    ZF_HEALTH_UNKNOWN,
    ZF_HEALTH_IMPAIRED, /* a link with impairments; a component that is not C-Up */
    ZF_HEALTH_DOWN,
};

struct zf_box {
    const struct zf_component_spec *first, *last; /* of those that it stands for */
    uint32_t count;
    const json_t *row;   /* the first's among `components`, or NULL */
    const char *manager; /* its role; or NULL */
    const char *manager_state;
    enum zf_health health;
    uint32_t line_count;
    uint32_t tier; /* links from the nearest bridge, memory or external */
};

struct zf_drawn_line {
    const struct zf_link_spec *link; /* the first that it stands for */
    uint32_t count;
    uint32_t boxes[2];
    enum zf_health health;
    char *remark;    /* impairments, or "down"; may be empty */
    const char *why; /* or NULL */
};

struct zf_drawing {
    const struct zf_topology *topology;
    bool live;
    struct zf_box *boxes;
    struct zf_drawn_line *lines;
    uint32_t box_count, line_count;
    uint32_t component_count; /* that the boxes stand for */
};

/* It borrows from all that the request points to. */
struct zf_drawing zf_drawing_make(const struct zf_drawing_request *request);
void zf_drawing_release(struct zf_drawing *drawing);

/* As DOT, for the Graphviz engine `layout`; or if that is NULL, for the one that suits. */
void zf_drawing_print(const struct zf_drawing *drawing, const char *layout, FILE *out);
