/* `zfab read` and `zfab write`. */
#include <sys/stat.h>
#include <unistd.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/progress.h"
#include "control/library/transfer.h"

struct job {
    struct zf_transfer transfer;
    struct zf_progress progress;
};

static void prepare(struct job *job, struct zf_region *region)
{
    job->transfer.region = region;
    job->transfer.progress = zf_progress_update;
    job->transfer.progress_context = &job->progress;
}

static bool read_region(struct zf_region *region, const struct zf_invocation *invocation,
                        void *context, struct zf_error *error)
{
    struct job *job = context;

    prepare(job, region);

    struct zf_byte_output output =
        zf_byte_output_start(job->transfer.offset, zf_option_value(invocation, "hex"));
    job->progress = zf_progress_start("read", job->transfer.length, !isatty(STDOUT_FILENO));

    bool done =
        zf_transfer_read(&job->transfer, (struct zf_sink){zf_byte_output_put, &output}, error);
    zf_progress_finish(&job->progress);
    zf_byte_output_finish(&output);
    return done;
}

static enum zf_exit run_read(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job = {.transfer.large = zf_option_value(invocation, "large")};

    if (!zf_argument_size(invocation, 1, "OFFSET", &job.transfer.offset, error) ||
        !zf_argument_size(invocation, 2, "LENGTH", &job.transfer.length, error))
        return ZF_EXIT_USAGE;
    return zf_with_region(invocation, ZF_OPEN_ANY_READER, read_region, &job, error);
}

/* Files in /proc claim to be empty, so a size of 0 is no knowledge. */
static uint64_t input_length(void)
{
    struct stat status;
    off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);

    if (position < 0 || fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= position)
        return ZF_LENGTH_UNKNOWN;
    return status.st_size - position;
}

static bool write_region(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                         void *context, struct zf_error *error)
{
    struct job *job = context;

    prepare(job, region);
    if (isatty(STDIN_FILENO))
        zf_say("zfab: reading from the terminal; end with Ctrl-D");
    zf_widen_pipe(STDIN_FILENO);
    job->transfer.length = input_length();
    job->progress = zf_progress_start("wrote", job->transfer.length, !isatty(STDIN_FILENO));

    bool done = zf_transfer_write(&job->transfer, STDIN_FILENO, error);
    zf_progress_finish(&job->progress);
    return done;
}

static enum zf_exit run_write(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job = {.transfer.ordered = zf_option_value(invocation, "ordered")};

    if (!zf_argument_size(invocation, 1, "OFFSET", &job.transfer.offset, error))
        return ZF_EXIT_USAGE;
    return zf_with_region(invocation, 0, write_region, &job, error);
}

const struct zf_command zf_read_command = {
    .name = "read",
    .arguments = "REGION OFFSET LENGTH",
    .summary = "Read from a region, through the fabric",
    .description = "Prints raw bytes, or a hex dump on a terminal. OFFSET and LENGTH are decimal,\n"
                   "hexadecimal or with a unit: 4096, 0x1000, 4KiB.",
    .examples = "zfab read scratch 0 64\nzfab read scratch 0x1000 32MiB --as host1 > copy.bin",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that is granted the region)"},
            ZF_HEX_OPTION,
            {"large", NULL, "Use large reads: one request for up to 64 responses"},
            {NULL},
        },
    .run = run_read,
};

const struct zf_command zf_write_command = {
    .name = "write",
    .arguments = "REGION OFFSET",
    .summary = "Write standard input to a region, through the fabric",
    .description = "A file that does not fit is refused before any of it is written, and so is a\n"
                   "pipe if the region ends within its first 4 MiB. Any other failure says how\n"
                   "many bytes got through. On persistent media it returns once they are durable.",
    .examples = "echo hello | zfab write scratch 0\nzfab write scratch 1MiB --as host0 < data.bin",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that may write the region)"},
            {"ordered", NULL, "Have no byte land before those in front of it"},
            {NULL},
        },
    .run = run_write,
};
