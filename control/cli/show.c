/* `zfab show`. */
#include "control/api/show.h"

#include <string.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/events.h"
#include "control/cli/fetch_rows.h"
#include "control/cli/fetch_topology.h"
#include "control/cli/output.h"
#include "control/cli/time_follow.h"

static bool show(struct zf_client *client, const struct zf_invocation *invocation,
                 ZF_UNUSED void *context, struct zf_error *error)
{
    const char *topic = invocation->arguments[0];
    struct zf_error note = {""};
    json_t *rows = zf_fetch_rows(client, topic, invocation->arguments[1], &note, error);
    bool fetched = rows != NULL;

    if (fetched && zf_option_value(invocation, "json"))
        zf_print_json(rows);
    else if (fetched && json_array_size(rows))
        zf_print_table(stdout, rows);
    else if (fetched)
        zf_say("no %s", topic);
    if (fetched && note.text[0]) {
        fetched = zf_output_flush(error);
        zf_say("zfab: %s", note.text);
    }
    json_decref(rows);
    return fetched;
}

static bool show_topology(struct zf_client *client, const struct zf_invocation *invocation,
                          ZF_UNUSED void *context, struct zf_error *error)
{
    struct zf_error note = {""};

    if (invocation->arguments[1]) {
        zf_client_mark_invalid(client);
        return zf_fail(error, "'show topology' takes no component");
    }

    struct zf_topology *topology = zf_call_plain(client, "settle", error)
                                       ? zf_fetch_topology(client, true, &note, error)
                                       : NULL;
    if (!topology)
        return false;
    zf_print_topology(topology, zf_option_value(invocation, "json"));
    zf_topology_free(topology);

    bool printed = zf_output_flush(error);
    if (note.text[0])
        zf_say("zfab: %s", note.text);
    return printed;
}

static bool follow(struct zf_client *client, const struct zf_invocation *invocation,
                   ZF_UNUSED void *context, struct zf_error *error)
{
    return zf_follow_events(client, invocation->arguments[1],
                            zf_option_value(invocation, "json") != NULL, error);
}

static enum zf_exit run_show(const struct zf_invocation *invocation, struct zf_error *error)
{
    const struct zf_topic *topic = zf_topic_find(invocation->arguments[0], error);
    bool follows = zf_option_value(invocation, "follow");

    if (topic && follows && strcmp(topic->name, "time") == 0)
        return zf_follow_time(invocation, error);
    if (topic && !zf_refuse_follow_time_options(invocation, error))
        return ZF_EXIT_USAGE;
    if (topic && follows) {
        if (strcmp(invocation->arguments[0], "events") == 0)
            return zf_with_node(invocation, follow, NULL, error);
        zf_error_set(error, "only 'show events' and 'show time' take --follow");
        return ZF_EXIT_USAGE;
    }
    if (topic)
        return zf_with_node(invocation, topic->add_rows ? show : show_topology, NULL, error);
    zf_say("zfab: %s\nSee 'zfab show --help' for the topics.", error->text);
    error->text[0] = '\0';
    return ZF_EXIT_USAGE;
}

static void print_topics(FILE *out)
{
    fputs("\nTopics:\n", out);
    for (const struct zf_topic *topic = zf_topics; topic->name; topic++)
        fprintf(out, "  %-12s %s\n", topic->name, topic->summary);
}

const struct zf_command zf_show_command = {
    .name = "show",
    .arguments = "TOPIC [COMPONENT]",
    .summary = "Show the components, links, regions, drops and more of a running fabric",
    .description =
        "COMPONENT narrows 'components', 'control', 'services', 'routes', 'discovery', 'media',\n"
        "'io', 'units', 'events' and 'time' to one.\n"
        "With --json the result is one array of objects. What this node does not know is null.",
    .examples = "zfab show components\nzfab show routes sw0\nzfab show drops --json\nzfab show "
                "events --follow\nzfab show time --follow --duration 30s -o run.csv",
    .options =
        (const struct zf_option[]){
            ZF_JSON_OPTION,
            {"follow", NULL,
             "Go on printing events or time samples; with --json, an object a line"},
            ZF_FOLLOW_TIME_OPTIONS,
            {NULL}},
    .print_more_help = print_topics,
    .run = run_show,
};
