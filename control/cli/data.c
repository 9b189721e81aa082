/* `zfab read` and `zfab write`. */
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/streams.h"

static bool read_region(struct zf_region *region, const struct zf_invocation *invocation,
                        void *context, struct zf_error *error)
{
    struct zf_transfer *transfer = context;

    transfer->region = region;
    return zf_stream_to_output(*transfer, zf_option_value(invocation, "hex"), error);
}

static enum zf_exit run_read(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_transfer transfer = {.large = zf_option_value(invocation, "large")};

    if (!zf_argument_size(invocation, 1, "OFFSET", &transfer.offset, error) ||
        !zf_argument_size(invocation, 2, "LENGTH", &transfer.length, error))
        return ZF_EXIT_USAGE;
    return zf_with_region(invocation, ZF_OPEN_ANY_READER, read_region, &transfer, error);
}

static bool write_region(struct zf_region *region, ZF_UNUSED const struct zf_invocation *invocation,
                         void *context, struct zf_error *error)
{
    struct zf_transfer *transfer = context;

    transfer->region = region;
    return zf_stream_from_input(*transfer, error);
}

static enum zf_exit run_write(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_transfer transfer = {.ordered = zf_option_value(invocation, "ordered")};

    if (!zf_argument_size(invocation, 1, "OFFSET", &transfer.offset, error))
        return ZF_EXIT_USAGE;
    return zf_with_region(invocation, 0, write_region, &transfer, error);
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
