#include "control/cli/verify_output.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/printable.h"
#include "control/cli/output.h"
#include "control/protocol/protocol.h"

enum {
    LINES_OF_A_KIND = 10
};

static json_t *finding_json(enum zf_finding_kind kind, const struct zf_finding *finding)
{
    json_t *path = finding->path ? json_array() : json_null();

    for (uint32_t i = 0; finding->path && i < finding->path_length; i++)
        json_array_append_new(path, zf_json_text(finding->path[i]));
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "kind", zf_finding_kind_name(kind),
                     "component", zf_json_text(finding->component), "why",
                     zf_json_text(finding->text), "from", zf_json_text(finding->from), "to",
                     zf_json_text(finding->to), "path", path);
}

static void print_json(const struct zf_verify_outcome *outcome)
{
    const struct zf_verify_report *report = outcome->report;
    json_t *errors = json_array(), *warnings = json_array();
    bool truncated = false;

    for (enum zf_finding_kind kind = 0; kind < ZF_FINDING_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < report->findings[kind].count; i++)
            json_array_append_new(zf_finding_is_error(kind) ? errors : warnings,
                                  finding_json(kind, report->findings[kind].items[i]));
        truncated |= report->findings[kind].omitted > 0;
    }

    json_t *json =
        json_pack("{s:b, s:b, s:b, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:b}", "ok",
                  zf_verify_passed(report), "managed", outcome->managed, "steady", outcome->steady,
                  "components", (json_int_t)report->components, "links", (json_int_t)report->links,
                  "routes", (json_int_t)report->routes, "pairs", (json_int_t)report->pairs,
                  "unreachable_pairs", (json_int_t)report->unreachable_pairs, "grants",
                  (json_int_t)report->grants, "bytes_read", (json_int_t)report->bytes_read,
                  "errors", errors, "warnings", warnings, "truncated", truncated);
    json_object_set_new(json, "groups", json_integer(report->groups));
    json_object_set_new(json, "time_domains", json_integer(report->time_domains));
    json_object_update_new(json,
                           json_pack("{s:i, s:i, s:i, s:I}", "partitions", report->partitions,
                                     "guards", report->guards, "quarantined", report->quarantined,
                                     "denied_pairs", (json_int_t)report->denied_pairs));
    zf_print_json(json);
    json_decref(json);
}

/* A name in a directory is anyone's text. */
static void print_text(const char *text)
{
    char *shown = zf_strdup(text);

    zf_make_printable(shown, "");
    fputs(shown, stdout);
    free(shown);
}

static void print_findings(enum zf_finding_kind kind, const struct zf_findings *findings)
{
    const char *severity = zf_finding_is_error(kind) ? "error" : "warning";

    for (uint32_t i = 0; i < ZF_MIN(findings->count, (uint32_t)LINES_OF_A_KIND); i++) {
        const struct zf_finding *finding = findings->items[i];

        printf("%s: %s: ", severity, zf_finding_kind_name(kind));
        if (finding->from && kind < ZF_FINDING_CUT_OFF)
            printf("from %s to %s: ", finding->from, finding->to);
        print_text(finding->text);
        putchar('\n');
    }
    if (findings->count > LINES_OF_A_KIND)
        printf("%s: %s: and %s%u more; see --json\n", severity, zf_finding_kind_name(kind),
               findings->omitted ? "over " : "", findings->count - LINES_OF_A_KIND);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_summary(const struct zf_verify_outcome *outcome)
{
    const struct zf_verify_report *report = outcome->report;
    const char *trusted =
        report->findings[ZF_FINDING_TRUSTED].count ? ", but for what is trusted above" : "";

    printf("Read %u component%s, with %u link%s and %" PRIu64 " route%s.\n", report->components,
           plural(report->components), report->links, plural(report->links), report->routes,
           plural(report->routes));
    if (!outcome->managed) {
        puts("The tables have no loop. With no manager in the file, nothing more is checked.");
        return;
    }
    printf("Every permitted pair (%u) is reachable by every route, with no loop.\n", report->pairs);
    if (report->grants)
        printf("The ZMMUs and R-Keys agree with every grant (%u).\n", report->grants);
    if (report->partitions)
        printf(
            "No other access is possible%s: every interface that faces a tenant (%u) is guarded, "
            "and the memories refuse every other pair (%" PRIu64 ").\n",
            trusted, report->guards, report->denied_pairs);
    if (report->quarantined)
        printf("No data passes to or from a component in quarantine (%u)%s.\n", report->quarantined,
               trusted);
    if (report->groups)
        printf("Every multicast group (%u) has a tree that gives one copy to each member, and none "
               "to others.\n",
               report->groups);
    if (report->time_domains)
        printf("Every time domain (%u) has a tree from its grandmaster to each member%s.\n",
               report->time_domains,
               report->findings[ZF_FINDING_UNTIMED].count ? ", but as warned above" : "");
    puts(report->findings[ZF_FINDING_DEPENDENCY_CYCLE].count
             ? "Lossless links could deadlock on the cycles above; 'routing: up-down' has none."
             : "No channel dependency cycle.");
}

static bool judge(const struct zf_verify_outcome *outcome, struct zf_error *error)
{
    const struct zf_verify_report *report = outcome->report;
    uint32_t errors = 0;

    for (enum zf_finding_kind kind = 0; zf_finding_is_error(kind); kind++)
        errors += report->findings[kind].count;
    if (!errors)
        return true;
    if (!report->unreachable_pairs)
        return zf_fail(error, "verify found %u error%s", errors, plural(errors));
    return zf_fail(error, "verify found %u error%s; %u of %u permitted pair%s %s unreachable",
                   errors, plural(errors), report->unreachable_pairs, report->pairs,
                   plural(report->pairs), report->unreachable_pairs == 1 ? "is" : "are");
}

bool zf_verify_outcome_print(const struct zf_verify_outcome *outcome, bool json,
                             struct zf_error *error)
{
    if (json)
        print_json(outcome);
    for (enum zf_finding_kind kind = 0; !json && kind < ZF_FINDING_KIND_COUNT; kind++)
        print_findings(kind, &outcome->report->findings[kind]);
    if (!json && zf_verify_passed(outcome->report))
        print_summary(outcome);
    if (!zf_output_flush(error))
        return false;
    if (!outcome->steady)
        zf_say("zfab: the fabric kept changing while it was read, so this is of no one instant");
    return judge(outcome, error);
}
