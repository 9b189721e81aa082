/* The rig with two managers. Each is known by its bridge. */
#pragma once

#include "control/node/managers.h"
#include "tests/unit/manager/rig.h"

#define PRIMARY (rig.topology->primary)
#define SECONDARY (rig.topology->secondary)

/*
 * `text` with the first `old` replaced, and one of shapes.c with a secondary. Until the next call.
 */
const char *pair_edit(const char *text, const char *old, const char *new);
const char *pair_in_shape(const char *shape);

void pair_bring_up(const char *topology);
void pair_set_power(uint32_t component, bool on);
struct zf_seat_status pair_status(uint32_t bridge);
struct zf_manager *pair_manager(uint32_t bridge);

/* Whether the component has that manager as its PFM. */
bool pair_names(uint32_t component, uint32_t bridge);

/* Once it has settled, all that it reaches names it and has the other enrolled, and data flows. */
void pair_check_in_charge(uint32_t active);
