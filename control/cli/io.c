/* `zfab io list`, `read` and `write`, on the library's calls. */
#include "control/cli/io.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/streams.h"
#include "control/library/io.h"

/* With no more room than this, all of a pipe is read before any of it is written. */
#define HOLD_BACK_MAX (64 * ZF_MIB)

static int connect_host(const struct zf_invocation *invocation, struct zf_host **host)
{
    return zf_connect(zf_option_value(invocation, "socket"), zf_option_value(invocation, "as"),
                      host);
}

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
    int code = connect_host(invocation, &host);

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

/* Copies standard input to `held`, unless it has more than `room` bytes. */
static bool gather_input(struct zf_io *io, int held, uint64_t room, struct zf_error *error)
{
    static uint8_t bytes[ZF_MIB];

    for (uint64_t total = 0; total <= room;) {
        if (zf_io_await_input(io, STDIN_FILENO))
            return zf_fail(error, "%s", zf_last_error());

        ssize_t got = read(STDIN_FILENO, bytes, sizeof(bytes));
        if (got == 0)
            return true;
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (got < 0 || pwrite(held, bytes, got, (off_t)total) != got)
            return zf_fail(error, "cannot read the input: %s", strerror(errno));
        total += got;
    }
    return zf_fail(error,
                   "the input goes past the end of unit '%s', which has room for %" PRIu64
                   " bytes at offset %" PRIu64,
                   zf_io_target(io), room, zf_io_size(io) - room);
}

/* Makes a file of a pipe, so that it can be refused whole. A transfer itself looks less far. */
static bool hold_back_input(struct zf_io *io, uint64_t offset, struct zf_error *error)
{
    uint64_t room = zf_io_size(io) - ZF_MIN(offset, zf_io_size(io));
    struct stat status;

    if (room <= ZF_TRANSFER_BUFFER || room > HOLD_BACK_MAX || isatty(STDIN_FILENO) ||
        fstat(STDIN_FILENO, &status) != 0 || S_ISREG(status.st_mode))
        return true;

    int held = memfd_create("zfab-input", MFD_CLOEXEC);
    if (held < 0)
        return zf_fail(error, "cannot hold the input: %s", strerror(errno));
    zf_widen_pipe(STDIN_FILENO);

    bool fits = gather_input(io, held, room, error);
    if (fits) {
        dup2(held, STDIN_FILENO);
    } else {
        const struct zf_error cause = *error;

        zf_error_set(error, "%s; 0 bytes were written", cause.text);
    }
    close(held);
    return fits;
}

static bool stream(const struct zf_invocation *invocation, struct zf_transfer transfer,
                   struct zf_error *error)
{
    bool done = invocation->command == &zf_io_read_command
                    ? zf_stream_to_output(transfer, zf_option_value(invocation, "hex"), error)
                    : hold_back_input(transfer.io, transfer.offset, error) &&
                          zf_stream_from_input(transfer, error);

    if (done && zf_io_count(transfer.io, ZF_IO_COUNT_MOVES) > 0)
        zf_say("zfab: a path failed, and the transfer was finished on an alternate path");
    return done;
}

static enum zf_exit run_transfer(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_transfer transfer = {0};
    struct zf_io_target target;
    struct zf_host *host;

    if (!zf_io_target_parse(invocation->arguments[0], &target, error) ||
        !zf_argument_size(invocation, 1, "OFFSET", &transfer.offset, error) ||
        (invocation->command == &zf_io_read_command &&
         !zf_argument_size(invocation, 2, "LENGTH", &transfer.length, error)))
        return ZF_EXIT_USAGE;

    int code = connect_host(invocation, &host);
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
        "Returns once the data is on the unit's disk. A file that does not fit is refused before\n"
        "any of it is written, and so is a pipe if the unit ends within its first 64 MiB. Any\n"
        "other failure says how many bytes got through.",
    .examples = "zfab io write fe80::1/0x10/block/0 0 < disk.img",
    .options = (const struct zf_option[]){AS_OPTION, {NULL}},
    .run = run_transfer,
};
