/* `zfab schema`. */
#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "control/topology/json_schema.h"

static enum zf_exit run_schema(ZF_UNUSED const struct zf_invocation *invocation,
                               ZF_UNUSED struct zf_error *error)
{
    json_t *schema = zf_topology_json_schema();

    zf_print_json(schema);
    json_decref(schema);
    return ZF_EXIT_OK;
}

const struct zf_command zf_schema_command = {
    .name = "schema",
    .summary = "Print the JSON Schema of the topology file, for editors",
    .description = "With it an editor completes keys, explains them, and marks wrong ones. Rules\n"
                   "that span several items are left to 'zfab check'. In a YAML file, name it on\n"
                   "the first line: # yaml-language-server: $schema=topology.schema.json",
    .examples = "zfab schema > topology.schema.json",
    .run = run_schema,
};
