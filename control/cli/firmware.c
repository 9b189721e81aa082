/* `zfab firmware upload`, `activate`, `rollback` and `show`. */
#include "control/client/firmware.h"

#include <stdlib.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/fetch_topology.h"
#include "control/cli/image_file.h"
#include "control/cli/output.h"
#include "control/cli/progress.h"
#include "control/layout/decode.h"

struct image_file {
    uint8_t *bytes;
    size_t size;
};

static bool is_out_of_band(const struct zf_invocation *invocation)
{
    return zf_option_value(invocation, "out-of-band") != NULL;
}

static bool open_firmware(struct zf_client *client, const struct zf_invocation *invocation,
                          struct zf_firmware *firmware, struct zf_error *error)
{
    const char *name = invocation->arguments[0];

    *firmware = (struct zf_firmware){{client, name, is_out_of_band(invocation)}};
    return (is_out_of_band(invocation) || zf_call_plain(client, "settle", error)) &&
           zf_firmware_find(firmware, error) &&
           (firmware->address ||
            zf_fail(error,
                    "%s has no Image structure, so it takes no firmware; a component has one if "
                    "the topology file gives it a 'vendor_key' when it starts",
                    name));
}

/* The decoder makes the component's text safe to print. */
static json_t *slot_value(const struct zf_firmware *firmware, enum zf_slot_state state,
                          const char *field)
{
    json_t *fields =
        zf_layout_decode(&zf_layouts[ZF_LAYOUT_IMAGE], firmware->bytes, ZF_IMAGE_BYTES);
    char name[32];

    snprintf(name, sizeof(name), "Slot%u%s", zf_firmware_slot(firmware, state), field);

    json_t *value = json_incref(json_object_get(fields, name));
    json_decref(fields);
    return value ? value : json_null();
}

static void print_version(const struct zf_firmware *firmware, enum zf_slot_state state,
                          const char *verb)
{
    json_t *version = slot_value(firmware, state, "Version");

    printf("%s %s version %s\n", firmware->target.component, verb,
           json_is_string(version) ? json_string_value(version) : "?");
    json_decref(version);
}

static bool switch_image(struct zf_firmware *firmware, enum zf_image_command command,
                         struct zf_error *error)
{
    if (!zf_firmware_command(firmware, command, error))
        return false;
    print_version(firmware, ZF_SLOT_RUNNING, "runs");
    return true;
}

static bool upload(struct zf_client *client, const struct zf_invocation *invocation, void *context,
                   struct zf_error *error)
{
    const struct image_file *image = context;
    struct zf_firmware firmware;

    if (!open_firmware(client, invocation, &firmware, error))
        return false;

    struct zf_progress_meter progress = zf_progress_start("uploaded", image->size, true);
    bool staged = zf_firmware_upload(&firmware, image->bytes, image->size, zf_progress_update,
                                     &progress, error);

    zf_progress_finish(&progress);
    if (staged && zf_option_value(invocation, "activate"))
        return switch_image(&firmware, ZF_IMAGE_ACTIVATE, error);
    if (staged)
        print_version(&firmware, ZF_SLOT_STAGED, "has staged");
    return staged;
}

static enum zf_exit run_upload(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct image_file image;

    image.bytes = zf_image_file_read(invocation->arguments[1], &image.size, error);

    enum zf_exit status =
        image.bytes ? zf_with_node(invocation, upload, &image, error) : ZF_EXIT_USAGE;
    free(image.bytes);
    return status;
}

static bool send_command(struct zf_client *client, const struct zf_invocation *invocation,
                         void *command, struct zf_error *error)
{
    struct zf_firmware firmware;

    return open_firmware(client, invocation, &firmware, error) &&
           switch_image(&firmware, *(enum zf_image_command *)command, error);
}

static enum zf_exit run_activate(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, send_command, &(enum zf_image_command){ZF_IMAGE_ACTIVATE},
                        error);
}

static enum zf_exit run_rollback(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, send_command, &(enum zf_image_command){ZF_IMAGE_ROLL_BACK},
                        error);
}

static json_t *describe(const struct zf_firmware *firmware, bool with_digest)
{
    static const char *const updates[] = {"idle", "receiving", "verifying", "unknown"};
    size_t update = ZF_MIN(zf_field_get(firmware->bytes, ZF_IMAGE_Update), ZF_COUNT(updates) - 1);

    return json_pack("{s:s, s:o, s:o, s:o, s:s, s:o*}", "component", firmware->target.component,
                     "running", slot_value(firmware, ZF_SLOT_RUNNING, "Version"), "staged",
                     slot_value(firmware, ZF_SLOT_STAGED, "Version"), "previous",
                     slot_value(firmware, ZF_SLOT_PREVIOUS, "Version"), "update", updates[update],
                     "digest",
                     with_digest ? slot_value(firmware, ZF_SLOT_RUNNING, "Digest") : NULL);
}

/* The index of the client's node, or ZF_NONE. */
static uint32_t own_node(struct zf_client *client, const struct zf_topology *topology,
                         struct zf_error *error)
{
    json_t *status = zf_client_call(client, "status", json_object(), error);
    const char *name = zf_json_member(status, "node");
    uint32_t node = name ? zf_topology_find_node(topology, name, NULL) : ZF_NONE;

    json_decref(status);
    return node;
}

/* `node` is ZF_NONE for any. Only by asking can one tell of a managed external. */
static bool may_have_image(const struct zf_component_spec *spec, bool out_of_band, uint32_t node)
{
    if (spec->kind == ZF_KIND_EXTERNAL)
        return spec->managed && !out_of_band;
    return spec->credentials.vendor_key && (node == ZF_NONE || spec->node == node);
}

/* One that cannot be read does not hide the others. The last such failure is the command's. */
static bool list_all(struct zf_client *client, const struct zf_invocation *invocation, json_t *rows,
                     struct zf_error *error)
{
    if (!is_out_of_band(invocation) && !zf_call_plain(client, "settle", error))
        return false;

    struct zf_topology *topology = zf_fetch_topology(client, false, NULL, error);
    bool whole = topology != NULL;
    uint32_t node =
        whole && is_out_of_band(invocation) ? own_node(client, topology, error) : ZF_NONE;

    for (uint32_t i = 0; topology && i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];
        struct zf_firmware firmware = {{client, spec->name, is_out_of_band(invocation)}};

        if (!may_have_image(spec, is_out_of_band(invocation), node))
            continue;
        if (!zf_firmware_find(&firmware, error))
            whole = false;
        else if (firmware.address)
            json_array_append_new(rows, describe(&firmware, zf_option_value(invocation, "json")));
    }
    zf_topology_free(topology);
    return whole;
}

static bool show(struct zf_client *client, const struct zf_invocation *invocation,
                 ZF_UNUSED void *context, struct zf_error *error)
{
    bool json = zf_option_value(invocation, "json");
    json_t *rows = json_array();
    struct zf_firmware firmware;
    bool whole = invocation->argument_count ? open_firmware(client, invocation, &firmware, error)
                                            : list_all(client, invocation, rows, error);

    if (whole && invocation->argument_count)
        json_array_append_new(rows, describe(&firmware, json));
    if (json && (whole || json_array_size(rows)))
        zf_print_json(rows);
    else if (json_array_size(rows))
        zf_print_table(stdout, rows);
    else if (whole)
        zf_say("zfab: no component takes firmware, since the file gives none a 'vendor_key'");
    json_decref(rows);
    return whole;
}

static enum zf_exit run_show(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, show, NULL, error);
}

const struct zf_command zf_firmware_upload_command = {
    .name = "firmware upload",
    .arguments = "COMPONENT IMAGE",
    .summary = "Send a signed image to a component, which checks and stages it",
    .description = "The manager sends it in Control Write packets, so run this on its node. The\n"
                   "image takes the spare slot only once the component has found it whole, signed\n"
                   "by its vendor, and meant for its kind.",
    .examples = "zfab firmware upload mem0 mem-2.0.img\n"
                "zfab firmware upload sw0 switch-1.1.img --activate",
    .options = (const struct zf_option[]){{"activate", NULL, "Also make it the running image"},
                                          ZF_OUT_OF_BAND_OPTION,
                                          {NULL}},
    .run = run_upload,
};

const struct zf_command zf_firmware_activate_command = {
    .name = "firmware activate",
    .arguments = "COMPONENT",
    .summary = "Have a component run its staged image",
    .description = "It is not reset, and traffic goes on. It keeps the image that it ran before.",
    .examples = "zfab firmware activate mem0",
    .options = (const struct zf_option[]){ZF_OUT_OF_BAND_OPTION, {NULL}},
    .run = run_activate,
};

const struct zf_command zf_firmware_rollback_command = {
    .name = "firmware rollback",
    .arguments = "COMPONENT",
    .summary = "Have a component run its previous image again",
    .description = "The image that it leaves stays staged.",
    .examples = "zfab firmware rollback mem0",
    .options = (const struct zf_option[]){ZF_OUT_OF_BAND_OPTION, {NULL}},
    .run = run_rollback,
};

const struct zf_command zf_firmware_show_command = {
    .name = "firmware show",
    .arguments = "[COMPONENT]",
    .summary = "List the versions of the running, staged and previous images",
    .description = "Reads each component's Image structure.",
    .examples = "zfab firmware show\nzfab firmware show mem0 --json",
    .options = (const struct zf_option[]){ZF_OUT_OF_BAND_OPTION, ZF_JSON_OPTION, {NULL}},
    .run = run_show,
};
