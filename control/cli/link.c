/* `zfab link down`, `up` and `set`. */
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/topology/topology.h"

static const struct zf_option set_options[] = {
    {"loss", "PERCENT", "Lose this share of the packets"},
    {"corrupt", "PERCENT", "Flip one bit in this share"},
    {"duplicate", "PERCENT", "Deliver this share twice"},
    {"delay", "TIME", "Hold each packet for this long"},
    {"jitter", "TIME", "Vary each delay by up to this much, which reorders packets"},
    {"rate", "RATE", "Carry no more than this, such as 100Mbps; 0 lifts the limit"},
    {"seed", "N", "Chooses which packets are hit"},
    {"clear", NULL, "Make the link perfect, before any other option applies"},
    {NULL},
};

static bool send_change(struct zf_client *client, const struct zf_invocation *invocation,
                        void *change, struct zf_error *error)
{
    json_object_set_new(change, "interface", zf_json_text(invocation->arguments[0]));

    json_t *result = zf_client_call(client, "link", json_incref(change), error);
    bool answered = result != NULL;
    json_decref(result);
    return answered;
}

/* Takes the reference to `change`. */
static enum zf_exit change_link(const struct zf_invocation *invocation, json_t *change,
                                struct zf_error *error)
{
    enum zf_exit status = zf_with_node(invocation, send_change, change, error);

    json_decref(change);
    return status;
}

static enum zf_exit run_down(const struct zf_invocation *invocation, struct zf_error *error)
{
    return change_link(invocation, json_pack("{s:b}", "disabled", true), error);
}

static enum zf_exit run_up(const struct zf_invocation *invocation, struct zf_error *error)
{
    return change_link(invocation, json_pack("{s:b}", "disabled", false), error);
}

static bool collect_values(const struct zf_invocation *invocation, json_t *values,
                           struct zf_error *error)
{
    struct zf_impairment_spec checked = {0};

    for (const struct zf_option *option = set_options; option->value; option++) {
        const char *text = zf_option_value(invocation, option->name);

        if (!text)
            continue;
        if (!zf_impairment_read(&checked, option->name, text, error)) {
            zf_error_prefix(error, "--%s", option->name);
            return false;
        }
        json_object_set_new(values, option->name, zf_json_text(text));
    }
    return json_object_size(values) || zf_option_value(invocation, "clear") ||
           zf_fail(error, "say what to set, as with --loss 1%% or --clear");
}

static enum zf_exit run_set(const struct zf_invocation *invocation, struct zf_error *error)
{
    json_t *values = json_object();
    bool clear = zf_option_value(invocation, "clear") != NULL;

    if (collect_values(invocation, values, error))
        return change_link(invocation, json_pack("{s:o, s:b}", "set", values, "clear", clear),
                           error);
    json_decref(values);
    return ZF_EXIT_USAGE;
}

const struct zf_command zf_link_down_command = {
    .name = "link down",
    .arguments = "A.i",
    .summary = "Take a link down, as if its cable were pulled",
    .description = "Either end names the link. Run it on a node that has an end of the link.",
    .examples = "zfab link down sw0.2 && zfab wait",
    .run = run_down,
};

const struct zf_command zf_link_up_command = {
    .name = "link up",
    .arguments = "A.i",
    .summary = "Undo 'link down'",
    .description = "The link keeps its impairments. 'zfab wait' returns once it is in use again.",
    .examples = "zfab link up sw0.2 && zfab wait",
    .run = run_up,
};

const struct zf_command zf_link_set_command = {
    .name = "link set",
    .arguments = "A.i",
    .summary = "Impair a live link with loss, corruption, duplication, delay or a rate",
    .description = "Each value holds in both directions, and is written as in the topology file.\n"
                   "What is not named stays as it is. The fates of packets start over from the\n"
                   "seed. Run it on a node that has an end of the link.",
    .examples = "zfab link set sw0.2 --loss 1% --delay 200us --jitter 50us\n"
                "zfab link set sw0.2 --rate 100Mbps\n"
                "zfab link set sw0.2 --clear",
    .options = set_options,
    .run = run_set,
};
