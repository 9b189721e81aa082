/* `zfab pattern set`, `count` and `match`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/patterns.h"
#include "pcap-dissector/decode/hex.h"

struct job {
    uint64_t offset, length, stride;
    unsigned flags;
    size_t size;
    uint8_t pattern[ZF_PATTERN_SIZE_MAX];
};

size_t zf_bytes_parse(const struct zf_invocation *invocation, const char *word, uint8_t *bytes,
                      size_t most, struct zf_error *error)
{
    size_t size = strlen(word);
    uint8_t *parsed = (uint8_t *)zf_strdup(word);
    struct zf_error cause;

    if (!zf_option_value(invocation, "text") && !zf_hex_parse(word, size, parsed, &size, &cause)) {
        zf_error_set(error, "give two hexadecimal digits for each byte, or add --text: %s",
                     cause.text);
        size = 0;
    } else if (!size || size > most) {
        zf_error_set(error, "give 1 to %zu bytes, not %zu", most, size);
        size = 0;
    }
    memcpy(bytes, parsed, size);
    free(parsed);
    return size;
}

static bool parse(const struct zf_invocation *invocation, struct job *job, struct zf_error *error)
{
    const char *stride = zf_option_value(invocation, "stride");

    *job = (struct job){
        .stride = 1, .flags = zf_option_value(invocation, "different") ? ZF_PATTERN_DIFFERENT : 0};
    if (!zf_argument_size(invocation, 1, "OFFSET", &job->offset, error) ||
        !zf_argument_size(invocation, 2, "LENGTH", &job->length, error))
        return false;
    job->size = zf_bytes_parse(invocation, invocation->arguments[3], job->pattern,
                               sizeof(job->pattern), error);
    if (!job->size) {
        zf_error_prefix(error, "PATTERN");
        return false;
    }
    /* At any finer stride, most places would differ from a range that the pattern fills. */
    if (job->flags)
        job->stride = job->size;
    if (stride && !zf_parse_size(stride, &job->stride, error)) {
        zf_error_prefix(error, "--stride");
        return false;
    }
    return job->stride || zf_fail(error, "--stride must be 1 or more");
}

static bool set(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                void *context, struct zf_error *error)
{
    const struct job *job = context;
    int code = zf_pattern_set(region, job->offset, job->length, job->pattern, job->size);

    return zf_exit_for(code || !job->length ? code : zf_persist(region), error) == ZF_EXIT_OK;
}

static bool count(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                  void *context, struct zf_error *error)
{
    const struct job *job = context;
    uint64_t places = 0;
    int code = zf_pattern_count(region, job->offset, job->length, job->pattern, job->size,
                                job->stride, job->flags, &places);

    if (!code)
        printf("%" PRIu64 "\n", places);
    return zf_exit_for(code, error) == ZF_EXIT_OK;
}

static bool match(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                  void *context, struct zf_error *error)
{
    const struct job *job = context;
    uint64_t place = 0;
    int found = zf_pattern_match(region, job->offset, job->length, job->pattern, job->size,
                                 job->stride, job->flags, &place);

    if (!found)
        return zf_fail(error, "no place in the range %s the pattern",
                       job->flags ? "differs from" : "holds");
    if (found > 0)
        printf("%" PRIu64 "\n", place);
    return zf_exit_for(found, error) == ZF_EXIT_OK;
}

static enum zf_exit run(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job;

    if (!parse(invocation, &job, error))
        return ZF_EXIT_USAGE;
    if (invocation->command == &zf_pattern_set_command)
        return zf_with_region(invocation, 0, set, &job, error);
    return zf_with_region(invocation, ZF_OPEN_ANY_READER,
                          invocation->command == &zf_pattern_count_command ? count : match, &job,
                          error);
}

static const struct zf_option search_options[] = {
    {"as", "BRIDGE", "The bridge that asks (default: one that is granted the region)"},
    ZF_TEXT_OPTION,
    {"stride", "SIZE", "Look at OFFSET and every SIZE bytes after it (default: 1)"},
    {"different", NULL, "Find places that lack the pattern; the default stride is then its size"},
    {NULL},
};

const struct zf_command zf_pattern_set_command = {
    .name = "pattern set",
    .arguments = "REGION OFFSET LENGTH PATTERN",
    .summary = "Have the memory fill a range with a pattern",
    .description =
        "PATTERN is 1 to 64 bytes in hexadecimal, in the order of their addresses. Only\n"
        "it crosses the fabric. On persistent media this returns once all is durable.",
    .examples = "zfab pattern set scratch 0 16MiB 00\n"
                "zfab pattern set scratch 4096 1000 'free ' --text",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that may write the region)"},
            ZF_TEXT_OPTION,
            {NULL},
        },
    .run = run,
};

const struct zf_command zf_pattern_count_command = {
    .name = "pattern count",
    .arguments = "REGION OFFSET LENGTH PATTERN",
    .summary = "Have the memory count the places that hold a pattern",
    .description = "PATTERN is 1 to 64 bytes in hexadecimal, in the order of their addresses.\n"
                   "Places may overlap. One counts only if all of it is in the range.",
    .examples = "zfab pattern count scratch 0 16MiB ERROR --text\n"
                "zfab pattern count scratch 0 16MiB 00 --different",
    .options = search_options,
    .run = run,
};

const struct zf_command zf_pattern_match_command = {
    .name = "pattern match",
    .arguments = "REGION OFFSET LENGTH PATTERN",
    .summary = "Have the memory find the first place that holds a pattern",
    .description = "PATTERN is 1 to 64 bytes in hexadecimal, in the order of their addresses.\n"
                   "Prints the place's offset in the region, or fails if there is none.",
    .examples = "zfab pattern match scratch 0 16MiB needle --text\n"
                "zfab pattern match scratch 0 1MiB 0000000000000000 --stride 64",
    .options = search_options,
    .run = run,
};
