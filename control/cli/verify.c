/* `zfab verify`. The analysis runs here, so that it costs the node no time and no memory. */
#include "control/verify/verify.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/fetch_topology.h"
#include "control/cli/verify_output.h"

enum {
    ATTEMPTS = 3 /* to read a fabric while nothing changes in it */
};

_Static_assert((int)ZF_VERIFY_ROUND_READS <= ZF_API_GATHER_READS &&
                   (int)ZF_VERIFY_ROUND_BYTES <= ZF_API_GATHER_BYTES,
               "a round must fit one call");

/* A report, and what its names point into. */
struct attempt {
    struct zf_topology *running;
    json_t *roster;
    struct zf_verify_outcome outcome;
};

static bool take_piece(struct zf_verify_read *read, const json_t *piece)
{
    size_t size;

    if (zf_json_member(piece, "error"))
        read->error = zf_strdup(zf_json_member(piece, "error"));
    return read->error || zf_json_read_bytes(piece, read->bytes, read->size, &size);
}

static bool read_round(void *client, struct zf_verify_read *reads, size_t count,
                       struct zf_error *error)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list,
                              json_pack("[I, I, I]", (json_int_t)reads[i].target,
                                        (json_int_t)reads[i].address, (json_int_t)reads[i].size));

    json_t *result =
        zf_client_call(client, "control-gather", json_pack("{s:o}", "reads", list), error);
    bool sound = result;
    for (size_t i = 0; sound && i < count; i++)
        sound = take_piece(&reads[i], json_array_get(json_object_get(result, "data"), i)) ||
                zf_fail(error, "the node's answer does not fit what was asked");
    json_decref(result);
    return sound;
}

static struct zf_verify_report *examine(struct zf_client *client,
                                        const struct zf_topology *topology, const json_t *roster,
                                        struct zf_error *error)
{
    const json_t *components = json_object_get(roster, "components");
    const char *manager = zf_json_member(roster, "manager");
    uint32_t count = json_array_size(components);
    struct zf_verify_target *targets = zf_alloc(count, sizeof(*targets));
    struct zf_verify_job job = {topology, targets, count, ZF_NONE, false, read_round, client};

    for (uint32_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(components, i), *cid = json_array_get(entry, 1);

        targets[i] = (struct zf_verify_target){json_string_value(json_array_get(entry, 0)) ?: "",
                                               json_string_value(json_array_get(entry, 2)),
                                               json_is_integer(cid), json_integer_value(cid),
                                               json_is_true(json_array_get(entry, 3))};
        if (manager && strcmp(targets[i].name, manager) == 0)
            job.origin = i;
    }

    struct zf_verify_report *report = zf_verify(&job, error);
    free(targets);
    return report;
}

static void release(struct attempt *attempt)
{
    zf_verify_report_free(attempt->outcome.report);
    json_decref(attempt->roster);
    zf_topology_free(attempt->running);
    *attempt = (struct attempt){0};
}

/* The roster counts the manager's writes, so one that is the same afterwards shows calm. */
static bool make_attempt(struct zf_client *client, const struct zf_topology *intended,
                         struct attempt *attempt, struct zf_error *error)
{
    struct zf_verify_outcome *outcome = &attempt->outcome;

    if (zf_call_plain(client, "settle", error))
        attempt->roster = zf_client_call(client, "roster", json_object(), error);
    if (attempt->roster && !intended)
        intended = attempt->running = zf_fetch_topology(client, false, NULL, error);
    if (attempt->roster && intended)
        outcome->report = examine(client, intended, attempt->roster, error);

    json_t *after = outcome->report ? zf_client_call(client, "roster", json_object(), error) : NULL;
    if (!after)
        return false;
    outcome->managed = zf_json_member(after, "manager");
    outcome->steady =
        json_is_true(json_object_get(after, "settled")) && json_equal(attempt->roster, after);
    json_decref(after);
    return true;
}

static bool verify(struct zf_client *client, const struct zf_invocation *invocation, void *intended,
                   struct zf_error *error)
{
    struct attempt attempt = {0};
    bool examined = true;

    for (unsigned i = 0; i < ATTEMPTS && examined && !attempt.outcome.steady; i++) {
        release(&attempt);
        examined = make_attempt(client, intended, &attempt, error);
    }

    bool passed = examined && zf_verify_outcome_print(&attempt.outcome,
                                                      zf_option_value(invocation, "json"), error);
    release(&attempt);
    return passed;
}

static enum zf_exit run_verify(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_topology *intended = NULL;

    if (invocation->argument_count) {
        intended = zf_load_topology_argument(invocation);
        if (!intended)
            return ZF_EXIT_USAGE;
    }

    enum zf_exit status = zf_with_node(invocation, verify, intended, error);
    zf_topology_free(intended);
    return status;
}

const struct zf_command zf_verify_command = {
    .name = "verify",
    .arguments = "[FILE]",
    .summary = "Read all tables back, and prove that every permitted pair is reachable",
    .description =
        "Follows every route between each manager and each component, and between each bridge\n"
        "and its memories. Looks for loops, channel dependency cycles, ZMMUs that disagree with\n"
        "the grants, and links that differ from the running file, or from FILE. Exits with 1 on\n"
        "any error. With no manager in the file it proves only that the tables have no loop.",
    .examples = "zfab verify\nzfab verify planned.yaml --json",
    .options = (const struct zf_option[]){ZF_JSON_OPTION, {NULL}},
    .run = run_verify,
};
