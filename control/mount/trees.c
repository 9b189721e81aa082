/* The folders at the top of a mount. */
#include "control/mount/regions.h"
#include "control/mount/sys_tree.h"
#include "control/mount/tree.h"
#include "control/mount/units.h"

/* clang-format off */
const struct zf_tree *const zf_trees[] = {
    &zf_units_tree,
    &zf_regions_tree,
    &zf_sys_tree,
    NULL,
};
/* clang-format on */
