/* `zfab translate`. */
#include <inttypes.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"

struct range {
    uint64_t offset;
    uint64_t length;
    bool whole;
};

static bool continues(const struct zf_location *run, const struct zf_location *next)
{
    return run->sid == next->sid && run->cid == next->cid &&
           run->media_offset + run->size == next->media_offset &&
           !((run->flags ^ next->flags) & ZF_LOCATION_WRITABLE);
}

static json_t *describe(uint64_t offset, const struct zf_location *run)
{
    return json_pack("{s:I, s:I, s:i, s:i, s:I, s:s}", "offset", (json_int_t)offset, "length",
                     (json_int_t)run->size, "sid", run->sid, "cid", run->cid, "media_offset",
                     (json_int_t)run->media_offset, "access",
                     run->flags & ZF_LOCATION_WRITABLE ? "read-write" : "read-only");
}

/* Pages that follow each other in the media make one row. */
static int list_runs(struct zf_region *region, const struct range *range, unsigned flags,
                     json_t *rows)
{
    struct zf_location run = {0}, page;
    uint64_t done = 0;

    for (; done < range->length; done += page.size) {
        int code = zf_translate(region, range->offset + done, flags, &page);

        if (code)
            return code;
        page.size = ZF_MIN(page.size, range->length - done);
        if (done && continues(&run, &page)) {
            run.size += page.size;
            continue;
        }
        if (done)
            json_array_append_new(rows, describe(range->offset + done - run.size, &run));
        run = page;
    }
    if (done)
        json_array_append_new(rows, describe(range->offset + done - run.size, &run));
    return 0;
}

static bool translate(struct zf_region *region, const struct zf_invocation *invocation,
                      void *context, struct zf_error *error)
{
    struct range *range = context;
    uint64_t size = zf_region_size(region);

    if (range->whole)
        range->length = size;
    if (range->offset > size || range->length > size - range->offset)
        return zf_fail(error, "region '%s' has only %" PRIu64 " bytes; ask for a range within it",
                       invocation->arguments[0], size);

    json_t *rows = json_array();
    int code = list_runs(region, range,
                         zf_option_value(invocation, "fresh") ? ZF_TRANSLATE_FRESH : 0, rows);
    if (!code && zf_option_value(invocation, "json"))
        zf_print_json(rows);
    else if (!code)
        zf_print_table(stdout, rows);
    json_decref(rows);
    return zf_exit_for(code, error) == ZF_EXIT_OK;
}

static enum zf_exit run_translate(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct range range = {.length = 1, .whole = invocation->argument_count == 1};

    if ((invocation->argument_count > 1 &&
         !zf_argument_size(invocation, 1, "OFFSET", &range.offset, error)) ||
        (invocation->argument_count > 2 &&
         !zf_argument_size(invocation, 2, "LENGTH", &range.length, error)))
        return ZF_EXIT_USAGE;
    return zf_with_region(invocation, 0, translate, &range, error);
}

const struct zf_command zf_translate_command = {
    .name = "translate",
    .arguments = "REGION [OFFSET] [LENGTH]",
    .summary = "Ask the memories where a region's bytes lie, and what the bridge may do",
    .description = "Prints a row for each run of bytes that lie together in one memory's media.\n"
                   "With OFFSET alone it asks about one byte, and with neither about all. No data\n"
                   "is read or written.",
    .examples = "zfab translate scratch\nzfab translate scratch 1MiB 64KiB --as host1 --json",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that is granted the region)"},
            {"fresh", NULL, "Ask the memory, even if the bridge's cache has the answer"},
            ZF_JSON_OPTION,
            {NULL},
        },
    .run = run_translate,
};
