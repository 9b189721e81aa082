/* The topology file as a JSON Schema, for editors. It is made from the parser's own tables. */
#pragma once

#include "control/topology/schema.h"

/* A new jansson object, in draft 7: the one that all editors know. */
struct json_t *zf_topology_json_schema(void);

/* What a key means, in a sentence; or NULL. */
const char *zf_key_meaning(const struct zf_schema *schema, const struct zf_key *key);
