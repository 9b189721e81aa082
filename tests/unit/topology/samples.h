/* Topologies and assertions that the tests of this folder share. */
#pragma once

#include "control/topology/topology.h"
#include "tests/support/unit.h"

/* Three nodes, and every key of the file. */
extern const char sample_lab[];

/* These fail the test when the file is refused. */
struct zf_topology *sample_parse(const char *text);
struct zf_topology *sample_load(const char *source_path);

/* Returns "FILE:LINE:COLUMN: cause", where FILE is "f", after checking that it has `cause`. */
struct zf_error assert_refused(const char *text, const char *cause);

/* The names of the items whose digests differ, each followed by ';'. Frees both topologies. */
struct zf_error sample_difference(struct zf_topology *a, struct zf_topology *b);

/* Frees both topologies. */
void assert_same_fabric(struct zf_topology *a, struct zf_topology *b);

/* Checks that both the YAML and the JSON of a topology parse back to it. */
void assert_round_trips(const struct zf_topology *topology);
