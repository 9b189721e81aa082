/* A component's control/ folder: a file for each structure and table that its pointers lead to. */
#pragma once

#include <jansson.h>

#include "control/layout/reader.h"

struct zf_sys_scope {
    bool all_structures; /* even those that lsgenz cannot decode */
    bool whole_tables;   /* even what is not in use of them */
    /* By "COMPONENT.INTERFACE": the name of the unconfigured component at the link's other end. */
    const json_t *unconfigured_peers;
};

/* As much of that folder as is known without looking: Core. */
json_t *zf_sys_control_stub(const char *component);

/*
 * The folder, in the form of sys_node.h, or NULL if the component does not answer. `reader` needs
 * its `sid_count`. An interface with an unconfigured peer gets a "dr" of the kind ZF_SYS_COMPONENT.
 * `error` may be set even so, to something wrong that was left out.
 */
json_t *zf_sys_control_read(const char *component, const struct zf_control_reader *reader,
                            const struct zf_sys_scope *scope, struct zf_error *error);
