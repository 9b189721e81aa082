#include "control/cli/fetch_topology.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/cli/output.h"

struct zf_topology *zf_fetch_topology(struct zf_client *client, bool discovered,
                                      struct zf_error *note, struct zf_error *error)
{
    json_t *result =
        zf_client_call(client, "topology", json_pack("{s:b}", "discovered", discovered), error);
    if (!result)
        return NULL;

    char *text = json_dumps(json_object_get(result, "file"), JSON_COMPACT);
    if (note && zf_json_member(result, "note"))
        zf_error_set(note, "%s", zf_json_member(result, "note"));
    json_decref(result);

    struct zf_topology *topology =
        zf_topology_parse(text ? text : "", text ? strlen(text) : 0, "the node's topology", error);
    free(text);
    return topology;
}

void zf_print_topology(const struct zf_topology *topology, bool json)
{
    if (!json) {
        zf_topology_print(topology, stdout);
        return;
    }

    json_t *file = zf_topology_to_json(topology);
    zf_print_json(file);
    json_decref(file);
}
