/* The keys of an IO unit, whose values nest deeper than the schema's rows describe. */
#pragma once

#include <jansson.h>

#include "control/topology/private.h"

/* read_io.c: `port_guids` or `controllers`. */
bool zf_read_io_key(struct zf_reader *reader, const struct zf_key *key, const struct zf_yaml *value,
                    struct zf_io_spec *io);
void zf_io_spec_release(const struct zf_io_spec *io);

/* export_io.c */
json_t *zf_export_io_key(const struct zf_key *key, const struct zf_io_spec *io, bool for_people);
json_t *zf_io_key_json_schema(const struct zf_key *key);

/* check_io.c: the last check, since it adds contexts that the file does not have. */
bool zf_check_io(struct zf_reader *reader);
