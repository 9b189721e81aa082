/*
 * Optional structures and tables. Each feature describes its own in a file of its own, and has a
 * line in features.def. A component that lacks a feature pays one pointer for it.
 */
#pragma once

#include "control/space/map.h"

struct zf_feature {
    /* Whether this component has it; NULL if all do. Asked at each reset and refresh. */
    bool (*present)(const struct zf_space *space);
    size_t state_bytes; /* zeroed at first, and kept over resets; not 0 */
    /* Sets the values after a reset. Core and the interfaces have theirs already. */
    void (*reset)(struct zf_space *space, void *state);
    void (*release)(void *state); /* frees what the state points at; may be NULL */
    const struct zf_area_type *areas;
    size_t area_count;
};

/* A structure at ZF_AT_id, kept in `field` of the state, that hangs from an Extension structure. */
#define ZF_HUNG_STRUCTURE(name, kinds, id, state_type, field, changed)                    \
    {                                                                                     \
        name, kinds, ZF_LAYOUT_##id, ZF_AT_##id, 0, changed, offsetof(state_type, field), \
            .hung = true                                                                  \
    }

#define ZF_SPACE_ANY (ZF_SPACE_SWITCH | ZF_SPACE_BRIDGE | ZF_SPACE_MEMORY)

enum zf_feature_id {
#define FEATURE(id, name) ZF_FEATURE_##id,
#include "control/space/features.def"
#undef FEATURE
    ZF_FEATURE_END,
};

#define FEATURE(id, name) extern const struct zf_feature zf_feature_##name;
#include "control/space/features.def"
#undef FEATURE

/* By zf_feature_id, and ending with NULL. */
extern const struct zf_feature *const zf_features[];

/* These two also set the Extension structures. */
void zf_features_reset(struct zf_space *space);

/* Adds those that have become present, and removes those that no longer are. */
void zf_features_refresh(struct zf_space *space);
void zf_features_release(struct zf_space *space);
