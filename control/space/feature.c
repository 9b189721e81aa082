/* Which optional structures a component has, and the chain of Extensions that leads to them. */
#include <assert.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/extension.h"
#include "control/space/private.h"

const struct zf_feature *const zf_features[] = {
#define FEATURE(id, name) &zf_feature_##name,
#include "control/space/features.def"
#undef FEATURE
    NULL,
};

static void add_extension(struct zf_space *space)
{
    unsigned index = space->extension_count++;

    assert(index < ZF_EXTENSIONS_MAX);
    zf_structure_start(space->extensions[index], ZF_LAYOUT_EXTENSION);
    if (index > 0)
        zf_structure_point(space->extensions[index - 1], ZF_EXTENSION_NextCompExtPTR,
                           ZF_AT_EXTENSION + index * ZF_EXTENSION_BYTES);
}

static void hang(struct zf_space *space, unsigned slot, uint64_t address)
{
    if (slot / ZF_EXTENSION_FREE_POINTERS == space->extension_count)
        add_extension(space);
    zf_structure_point(space->extensions[slot / ZF_EXTENSION_FREE_POINTERS],
                       zf_extension_pointer(slot % ZF_EXTENSION_FREE_POINTERS), address);
}

static void set_extensions(struct zf_space *space)
{
    unsigned slot = 0;

    space->extension_count = 0;
    add_extension(space);
    zf_structure_point(space->extensions[0], ZF_EXTENSION_EventPTR, ZF_AT_EVENTS);
    zf_structure_point(space->extensions[0], ZF_EXTENSION_StatisticsPTR, ZF_AT_CSTATS);
    zf_structure_point(space->extensions[0], ZF_EXTENSION_PMPTR, ZF_AT_PM);
    for (unsigned id = 0; zf_features[id]; id++) {
        for (size_t i = 0; space->features[id] && i < zf_features[id]->area_count; i++) {
            const struct zf_area_type *type = &zf_features[id]->areas[i];
            unsigned count = type->count ? type->count(space) : 1;

            for (unsigned n = 0; type->hung && zf_area_applies(space, type) && n < count; n++)
                hang(space, slot++, type->address + (uint64_t)n * type->stride);
        }
    }
}

static void remove_feature(struct zf_space *space, unsigned id)
{
    if (space->features[id] && zf_features[id]->release)
        zf_features[id]->release(space->features[id]);
    free(space->features[id]);
    space->features[id] = NULL;
}

static void review(struct zf_space *space, bool resetting)
{
    for (unsigned id = 0; zf_features[id]; id++) {
        const struct zf_feature *feature = zf_features[id];
        bool is_new = !space->features[id];

        if (feature->present && !feature->present(space)) {
            remove_feature(space, id);
            continue;
        }
        if (is_new)
            space->features[id] = zf_alloc(1, feature->state_bytes);
        if (is_new || resetting)
            feature->reset(space, space->features[id]);
    }
    set_extensions(space);
}

void zf_features_reset(struct zf_space *space)
{
    review(space, true);
}

void zf_features_refresh(struct zf_space *space)
{
    review(space, false);
}

void zf_features_release(struct zf_space *space)
{
    for (unsigned id = 0; zf_features[id]; id++)
        remove_feature(space, id);
}
