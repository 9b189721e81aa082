/* `zfab gather` and `zfab scatter`. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/patterns.h"

struct job {
    bool reads;
    unsigned count;
    struct zf_segment segments[ZF_SEGMENTS_MAX];
    uint8_t bytes[ZF_SEGMENTS_MAX][ZF_SEGMENT_BYTES_MAX];
    enum zf_exit status;
};

static bool parse_length(const char *text, size_t *size, struct zf_error *error)
{
    uint64_t length;

    if (!zf_parse_size(text, &length, error))
        return false;
    *size = length;
    return (length && length <= ZF_SEGMENT_BYTES_MAX) ||
           zf_fail(error, "LENGTH must be from 1 to %d", ZF_SEGMENT_BYTES_MAX);
}

static bool parse_segment(const struct zf_invocation *invocation, bool reads, char *word,
                          struct zf_segment *segment, struct zf_error *error)
{
    char *rest = strchr(word, reads ? ':' : '=');

    if (!rest)
        return zf_fail(error, "write it as %s", reads ? "OFFSET:LENGTH" : "OFFSET=BYTES");
    *rest++ = '\0';
    if (!zf_parse_size(word, &segment->offset, error))
        return false;
    if (reads)
        return parse_length(rest, &segment->size, error);
    segment->size = zf_bytes_parse(invocation, rest, segment->bytes, ZF_SEGMENT_BYTES_MAX, error);
    return segment->size;
}

static bool parse(const struct zf_invocation *invocation, struct job *job, struct zf_error *error)
{
    job->count = invocation->argument_count - 1;
    if (job->count > ZF_SEGMENTS_MAX)
        return zf_fail(error, "one packet holds up to %d segments, not %u", ZF_SEGMENTS_MAX,
                       job->count);
    for (unsigned i = 0; i < job->count; i++) {
        char *word = zf_strdup(invocation->arguments[1 + i]);

        job->segments[i].bytes = job->bytes[i];

        bool parsed = parse_segment(invocation, job->reads, word, &job->segments[i], error);
        free(word);
        if (!parsed) {
            zf_error_prefix(error, "segment %u", i + 1);
            return false;
        }
    }
    return true;
}

static bool gather(struct zf_region *region, const struct zf_invocation *invocation, void *context,
                   struct zf_error *error)
{
    struct job *job = context;

    job->status = zf_exit_for(zf_gather(region, job->segments, job->count), error);

    bool done = job->status == ZF_EXIT_OK;
    for (unsigned i = 0; done && i < job->count; i++) {
        struct zf_byte_output output =
            zf_byte_output_start(job->segments[i].offset, zf_option_value(invocation, "hex"));

        done = zf_byte_output_put(&output, job->bytes[i], job->segments[i].size, error);
        zf_byte_output_finish(&output);
    }
    return done;
}

static bool scatter(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                    void *context, struct zf_error *error)
{
    struct job *job = context;
    int code = zf_scatter(region, job->segments, job->count);

    job->status = zf_exit_for(code ? code : zf_persist(region), error);
    return job->status == ZF_EXIT_OK;
}

static enum zf_exit run(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job = {.reads = invocation->command == &zf_gather_command};

    if (!parse(invocation, &job, error))
        return ZF_EXIT_USAGE;

    enum zf_exit status = zf_with_region(invocation, job.reads ? ZF_OPEN_ANY_READER : 0,
                                         job.reads ? gather : scatter, &job, error);
    return job.status == ZF_EXIT_USAGE ? ZF_EXIT_USAGE : status;
}

const struct zf_command zf_gather_command = {
    .name = "gather",
    .arguments = "REGION OFFSET:LENGTH...",
    .summary = "Read several places of a region at one instant",
    .description = "Up to 8 segments, of 192 bytes in all, travel in one encapsulated request.\n"
                   "Prints their bytes in turn, or a hex dump on a terminal.",
    .examples = "zfab gather scratch 0:8 1MiB:64 --hex",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that is granted the region)"},
            ZF_HEX_OPTION,
            {NULL},
        },
    .run = run,
};

const struct zf_command zf_scatter_command = {
    .name = "scatter",
    .arguments = "REGION OFFSET=BYTES...",
    .summary = "Write several places of a region in one step",
    .description =
        "Up to 8 segments, of 192 bytes in all, travel in one encapsulated request. The\n"
        "memory writes all or none. BYTES is hexadecimal, in the order of the addresses.\n"
        "On persistent media it returns once they are durable.",
    .examples = "zfab scatter scratch 0=01000000 1MiB=cafe\n"
                "zfab scatter scratch 0=v2 4096=hello --text",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that may write the region)"},
            ZF_TEXT_OPTION,
            {NULL},
        },
    .run = run,
};
