/* `zfab control read`, `write` and `dump`. */
#include "control/client/control.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/layout/dump.h"
#include "dataplane/wire/control.h"

#define CONTROL_SPACE_SIZE (UINT64_C(1) << ZF_CONTROL_ADDRESS_BITS)
#define ACCESS_MAX (64 * ZF_MIB)

struct range {
    uint64_t address;
    uint64_t length;
    uint8_t *bytes; /* to write */
};

/* clang-format off */
#define AS_OPTION {"as", "BRIDGE", "Ask as this bridge, with only the groups that it is granted"}
/* clang-format on */

/* Close the target's `pages` afterwards, even if this fails. */
static bool aim(struct zf_client *client, const struct zf_invocation *invocation,
                struct zf_control_target *target, struct zf_error *error)
{
    const char *bridge = zf_option_value(invocation, "as");

    *target = (struct zf_control_target){client, invocation->arguments[0],
                                         zf_option_value(invocation, "out-of-band") != NULL};
    if (bridge && target->out_of_band) {
        zf_client_mark_invalid(client);
        return zf_fail(error, "--as sends packets, and --out-of-band none; give only one of them");
    }
    if (!target->out_of_band && !zf_call_plain(client, "settle", error))
        return false;
    if (bridge)
        target->pages = zf_control_pages_open(client, bridge, target->component, error);
    return !bridge || target->pages;
}

static bool check_range(const struct range *range, struct zf_error *error)
{
    if (range->length < 1 || range->length > ACCESS_MAX)
        return zf_fail(error, "%s; one command moves from 1 byte to %s of Control Space",
                       range->length ? "that is too much" : "there are no bytes to move",
                       zf_size_text(ACCESS_MAX).text);
    if (range->address > CONTROL_SPACE_SIZE - range->length)
        return zf_fail(error, "addresses in Control Space have only %d bits",
                       ZF_CONTROL_ADDRESS_BITS);
    return true;
}

static bool read_range(struct zf_client *client, const struct zf_invocation *invocation,
                       void *context, struct zf_error *error)
{
    const struct range *range = context;
    struct zf_control_target target;
    struct zf_byte_output output =
        zf_byte_output_start(range->address, zf_option_value(invocation, "hex"));
    uint8_t bytes[ZF_API_CONTROL_MAX];
    bool going = aim(client, invocation, &target, error);

    for (uint64_t done = 0; going && done < range->length; done += sizeof(bytes)) {
        size_t size = ZF_MIN(range->length - done, sizeof(bytes));

        going = zf_client_control_read(&target, range->address + done, bytes, size, error) &&
                zf_byte_output_put(&output, bytes, size, error);
    }
    zf_byte_output_finish(&output);
    zf_control_pages_close(target.pages);
    return going;
}

static enum zf_exit run_read(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct range range = {0};

    if (!zf_argument_size(invocation, 1, "ADDRESS", &range.address, error) ||
        !zf_argument_size(invocation, 2, "LENGTH", &range.length, error) ||
        !check_range(&range, error))
        return ZF_EXIT_USAGE;
    return zf_with_node(invocation, read_range, &range, error);
}

static bool take_input(struct zf_client *client, struct range *range, struct zf_error *error)
{
    if (isatty(STDIN_FILENO))
        zf_say("zfab: reading raw bytes from the terminal; end with Ctrl-D");
    range->length = fread(range->bytes, 1, ACCESS_MAX + 1, stdin);
    if (ferror(stdin))
        return zf_fail(error, "cannot read the input: %s", strerror(errno));
    if (check_range(range, error))
        return true;
    zf_client_mark_invalid(client);
    return false;
}

static bool write_pieces(const struct zf_control_target *target, const struct range *range,
                         struct zf_error *error)
{
    for (uint64_t done = 0; done < range->length;) {
        uint64_t address = range->address + done;
        /* Pieces end at aligned addresses, so that none splits a register. */
        size_t size =
            ZF_MIN(range->length - done, ZF_API_CONTROL_MAX - address % ZF_API_CONTROL_MAX);

        if (!zf_client_control_write(target, address, range->bytes + done, size, error)) {
            if (done)
                zf_error_prefix(error, "after %" PRIu64 " bytes were written", done);
            return false;
        }
        done += size;
    }
    return true;
}

static bool write_range(struct zf_client *client, const struct zf_invocation *invocation,
                        void *context, struct zf_error *error)
{
    struct range *range = context;
    struct zf_control_target target = {0};
    bool written = take_input(client, range, error) && aim(client, invocation, &target, error) &&
                   write_pieces(&target, range, error);

    zf_control_pages_close(target.pages);
    return written;
}

static enum zf_exit run_write(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct range range = {0};

    if (!zf_argument_size(invocation, 1, "ADDRESS", &range.address, error))
        return ZF_EXIT_USAGE;
    range.bytes = zf_alloc(ACCESS_MAX + 1, 1);

    enum zf_exit status = zf_with_node(invocation, write_range, &range, error);
    free(range.bytes);
    return status;
}

static bool count_sids(struct zf_client *client, unsigned *count, struct zf_error *error)
{
    json_t *status = zf_client_call(client, "status", json_object(), error);
    const json_t *highest = json_object_get(status, "highest_sid");

    if (!status)
        return false;
    *count = json_is_integer(highest) ? json_integer_value(highest) + 1 : 0;
    json_decref(status);
    return true;
}

static bool dump(struct zf_client *client, const struct zf_invocation *invocation,
                 ZF_UNUSED void *context, struct zf_error *error)
{
    struct zf_control_target target;
    bool aimed = aim(client, invocation, &target, error);
    struct zf_control_reader reader = zf_client_control_reader(&target);
    json_t *decoded = aimed && count_sids(client, &reader.sid_count, error)
                          ? zf_control_dump(&reader, error)
                          : NULL;

    zf_control_pages_close(target.pages);
    if (!decoded)
        return false;
    if (zf_option_value(invocation, "json"))
        zf_print_json(decoded);
    else
        zf_control_dump_print(stdout, decoded);

    const char *problem =
        json_string_value(json_array_get(json_object_get(decoded, "problems"), 0));
    bool whole = !problem || zf_fail(error, "the dump is incomplete: %s", problem);
    json_decref(decoded);
    return whole;
}

static enum zf_exit run_dump(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, dump, NULL, error);
}

const struct zf_command zf_control_read_command = {
    .name = "control read",
    .arguments = "COMPONENT ADDRESS LENGTH",
    .summary = "Read a component's Control Space",
    .description = "Prints raw bytes, or a hex dump on a terminal. The manager sends Control Read\n"
                   "packets through the fabric, unless --as or --out-of-band is given.",
    .examples = "zfab control read sw0 0 512\nzfab control read mem0 0x20 8 --out-of-band | xxd",
    .options = (const struct zf_option[]){AS_OPTION, ZF_OUT_OF_BAND_OPTION, ZF_HEX_OPTION, {NULL}},
    .run = run_read,
};

const struct zf_command zf_control_write_command = {
    .name = "control write",
    .arguments = "COMPONENT ADDRESS",
    .summary = "Write standard input to a component's Control Space",
    .description =
        "Takes raw bytes, and returns once every worker obeys them. 'zfab control dump'\n"
        "and 'zfab show routes' give the addresses.",
    .examples = "zfab control read sw0 \"$row\" 16 > row.bin\n"
                "head -c 16 /dev/zero | zfab control write sw0 \"$row\"\n"
                "zfab control write sw0 \"$row\" --out-of-band < row.bin",
    .options = (const struct zf_option[]){AS_OPTION, ZF_OUT_OF_BAND_OPTION, {NULL}},
    .run = run_write,
};

const struct zf_command zf_control_dump_command = {
    .name = "control dump",
    .arguments = "COMPONENT",
    .summary = "Decode a component's whole Control Space",
    .description = "Follows the pointers from the Core structure, and prints each structure and\n"
                   "the table entries that are in use, with their addresses.",
    .examples = "zfab control dump sw0\nzfab control dump mem0 --json --out-of-band\n"
                "zfab control dump mem0 --as host1",
    .options = (const struct zf_option[]){AS_OPTION, ZF_OUT_OF_BAND_OPTION, ZF_JSON_OPTION, {NULL}},
    .run = run_dump,
};
