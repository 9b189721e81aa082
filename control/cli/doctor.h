/* What the files of `zfab doctor` share. */
#pragma once

#include "control/client/client.h"
#include "control/topology/topology.h"
#include "dataplane/device/inspect.h"

/* One node of a file. */
struct zf_patient {
    const struct zf_topology *topology;
    const char *path;
    uint32_t node;
    json_t *peers; /* its `show peers` if it is running, else NULL */
};

/* Whether the nodes that a port's links lead to can be reached. Sends nothing. */
void zf_doctor_inspect_peers(struct zf_inspection *findings, const struct zf_patient *patient,
                             uint32_t port);
