/* `zfab io list`, `read` and `write`, on the library's calls. */
#include "control/library/io.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/spool.h"
#include "control/cli/streams.h"

static void print_list(const struct zf_io_list *list, bool as_json)
{
    json_t *rows = json_array();
    const struct zf_io_entry *entry;

    for (size_t i = 0; (entry = zf_io_list_entry(list, i)); i++)
        json_array_append_new(rows, json_pack("{s:o, s:I, s:b, s:o, s:o, s:o}", "target",
                                              zf_json_text(entry->target), "size",
                                              (json_int_t)entry->size, "writable", entry->writable,
                                              "component", zf_json_text(entry->component),
                                              "controller", zf_json_text(entry->controller),
                                              "bridge", zf_json_text(entry->bridge)));
    if (as_json)
        zf_print_json(rows);
    else if (json_array_size(rows))
        zf_print_table(stdout, rows);
    else if (!zf_io_list_error(list))
        zf_say("zfab: no IO unit with a logical unit shares a partition with the bridge");
    json_decref(rows);
}

static enum zf_exit run_list(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_host *host;
    struct zf_io_list *list = NULL;
    int code = zf_connect_as(invocation, &host);

    if (!code)
        code = zf_io_list(host, &list);
    if (!code) {
        print_list(list, zf_option_value(invocation, "json"));
        code = zf_io_list_error(list) ? ZF_ERR_FAILED : 0;
    }
    zf_io_list_free(list);
    zf_disconnect(host);
    return zf_exit_for(code, error);
}

static bool write_input(const struct zf_invocation *invocation, struct zf_transfer transfer,
                        struct zf_error *error)
{
    if (!zf_option_value(invocation, "stream") && zf_input_length() == ZF_LENGTH_UNKNOWN &&
        !zf_spool_input(transfer.io, transfer.offset, error))
        return false;
    return zf_stream_from_input(transfer, error);
}

static bool stream(const struct zf_invocation *invocation, struct zf_transfer transfer,
                   struct zf_error *error)
{
    bool done = invocation->command == &zf_io_read_command
                    ? zf_stream_to_output(transfer, zf_option_value(invocation, "hex"), error)
                    : write_input(invocation, transfer, error);

    if (done && zf_io_count(transfer.io, ZF_IO_COUNT_MOVES) > 0)
        zf_say("zfab: a path failed, and the transfer was finished on an alternate path");
    return done;
}

static enum zf_exit run_transfer(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_transfer transfer = {0};
    struct zf_io_target target;
    struct zf_host *host;

    if (!zf_argument_size(invocation, 1, "OFFSET", &transfer.offset, error) ||
        (invocation->command == &zf_io_read_command &&
         !zf_argument_size(invocation, 2, "LENGTH", &transfer.length, error)))
        return ZF_EXIT_USAGE;

    /* With a node, the error for a wrong target can list the right ones. */
    int code = zf_connect_as(invocation, &host);
    if (code && !zf_io_target_parse(invocation->arguments[0], &target, error))
        return ZF_EXIT_USAGE;
    if (!code)
        code = zf_io_open(host, invocation->arguments[0], 0, &transfer.io);

    enum zf_exit status = zf_exit_for(code, error);
    if (!code && !stream(invocation, transfer, error))
        status = ZF_EXIT_FAILED;
    zf_io_close(transfer.io);
    zf_disconnect(host);
    return status;
}

/* clang-format off */
#define AS_OPTION {"as", "BRIDGE", "The bridge that asks (default: the first that has a path)"}
/* clang-format on */

const struct zf_command zf_io_list_command = {
    .name = "io list",
    .summary = "List the logical units of the IO units in reach",
    .description =
        "Asks the manager for the IO units that share a partition with the bridge, and\n"
        "each of those for its controllers, services and units. If one does not answer,\n"
        "the others are listed, and the command fails.",
    .examples = "zfab io list\nzfab io list --as host1 --json",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: each on this node)"},
            ZF_JSON_OPTION,
            {NULL},
        },
    .run = run_list,
};

const struct zf_command zf_io_read_command = {
    .name = "io read",
    .arguments = "TARGET OFFSET LENGTH",
    .summary = "Read from a logical unit, through the fabric",
    .description =
        "TARGET is PORT-GUID/CONTROLLER-GUID/SERVICE/UNIT, as 'zfab io list' prints it. Prints\n"
        "raw bytes, or a hex dump on a terminal. OFFSET and LENGTH may have any alignment.",
    .examples = "zfab io read fe80::1/0x10/block/0 0 512\n"
                "zfab io read fe80::1/0x10/block/0 1MiB 32MiB --as host1 > copy.bin",
    .options = (const struct zf_option[]){AS_OPTION, ZF_HEX_OPTION, {NULL}},
    .run = run_transfer,
};

const struct zf_command zf_io_write_command = {
    .name = "io write",
    .arguments = "TARGET OFFSET",
    .summary = "Write standard input to a logical unit, durably",
    .description =
        "Returns once the data is on the unit's disk. Input that does not fit is refused before\n"
        "any of it is written, so a pipe is first read to its end: up to 64 MiB into memory, and\n"
        "a longer one into $TMPDIR or /var/tmp. Any other failure says how many bytes got through.",
    .examples = "zfab io write fe80::1/0x10/block/0 0 < disk.img\n"
                "zcat disk.img.gz | zfab io write fe80::1/0x10/block/0 0 --stream",
    .options =
        (const struct zf_option[]){
            AS_OPTION,
            {"stream", NULL, "Write a pipe as it comes, though it may turn out not to fit"},
            {NULL},
        },
    .run = run_transfer,
};
