/* `zfab poison`. */
#include "control/cli/commands.h"
#include "control/cli/connect.h"

struct range {
    uint64_t offset;
    uint64_t length;
    enum zf_exit status;
};

static bool poison(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                   void *context, struct zf_error *error)
{
    struct range *range = context;
    int code = zf_poison(region, range->offset, range->length);

    range->status = zf_exit_for(code ? code : zf_persist(region), error);
    return range->status == ZF_EXIT_OK;
}

static enum zf_exit run_poison(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct range range = {0};

    if (!zf_argument_size(invocation, 1, "OFFSET", &range.offset, error) ||
        !zf_argument_size(invocation, 2, "LENGTH", &range.length, error))
        return ZF_EXIT_USAGE;

    enum zf_exit status = zf_with_region(invocation, 0, poison, &range, error);
    return range.status == ZF_EXIT_USAGE ? ZF_EXIT_USAGE : status;
}

const struct zf_command zf_poison_command = {
    .name = "poison",
    .arguments = "REGION OFFSET LENGTH",
    .summary = "Mark bytes of a region as bad",
    .description = "OFFSET and LENGTH are multiples of 64. Reads of those lines fail with\n"
                   "PoisonDataDet, until each has been written whole.",
    .examples = "zfab poison scratch 4096 64",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that may write the region)"},
            {NULL},
        },
    .run = run_poison,
};
