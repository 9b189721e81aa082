#include "tests/unit/manager/verified.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/node/managers.h"

static size_t unfinished;
static unsigned rounds_to_failure; /* 0 for none */

static void finish_read(void *context, const struct zf_access_result *result)
{
    struct zf_verify_read *read = context;

    if (result->error)
        read->error = zf_strdup(result->error);
    else
        memcpy(read->bytes, result->bytes, read->size);
    unfinished--;
}

static bool read_round(ZF_UNUSED void *context, struct zf_verify_read *reads, size_t count,
                       ZF_UNUSED struct zf_error *error)
{
    struct zf_error refusal = {"the test fails it"};
    bool fails = rounds_to_failure && --rounds_to_failure == 0;

    for (struct zf_verify_read *read = reads; read < reads + count; read++) {
        if (!fails && zf_manager_control_read(rig.manager, read->target, read->address, read->size,
                                              finish_read, read, &refusal))
            unfinished++;
        else
            read->error = zf_strdup(refusal.text);
    }
    while (unfinished)
        rig_run_for(ZF_MILLISECOND);
    return true;
}

struct zf_verify_report *rig_verify(const struct zf_topology *intended, bool all_rows)
{
    /* The report points at the names of strangers, which the manager may forget. */
    static char(*names)[ZF_NAME_MAX + 1];
    uint32_t count = zf_manager_component_count(rig.manager);
    struct zf_verify_target *targets = zf_alloc(count, sizeof(*targets));
    struct zf_verify_job job = {
        intended ? intended : rig.topology, targets, count, ZF_NONE, !all_rows, read_round};
    const char *bridge = rig.topology->components[zf_fabric_active_bridge(rig.fabric)].name;
    struct zf_error error;

    free(names);
    names = zf_alloc(count, sizeof(*names));
    for (uint32_t i = 0; i < count; i++) {
        struct zf_component_status status = zf_manager_component(rig.manager, i);

        snprintf(names[i], sizeof(names[i]), "%s", status.name);
        targets[i] = (struct zf_verify_target){names[i],
                                               status.found ? NULL : "the manager has not found it",
                                               status.has_cid, zf_gcid(status.sid, status.cid)};
        if (strcmp(status.name, bridge) == 0)
            job.origin = i;
    }

    struct zf_verify_report *report = zf_verify(&job, &error);
    free(targets);
    return report;
}

struct zf_verify_report *rig_verify_failing(unsigned round)
{
    rounds_to_failure = round;

    struct zf_verify_report *report = rig_verify(NULL, false);
    if (!rounds_to_failure)
        return report;
    rounds_to_failure = 0;
    zf_verify_report_free(report);
    return NULL;
}

bool rig_check_verified(void)
{
    struct zf_verify_report *report = rig_verify(NULL, false);
    bool has_cycle = report->findings[ZF_FINDING_DEPENDENCY_CYCLE].count > 0;

    for (enum zf_finding_kind kind = 0; kind < ZF_FINDING_KIND_COUNT; kind++)
        if (report->findings[kind].count && kind != ZF_FINDING_CUT_OFF &&
            kind != ZF_FINDING_MISSING_LINK && kind != ZF_FINDING_TRUSTED &&
            kind != ZF_FINDING_DEPENDENCY_CYCLE)
            ck_abort_msg("verify: %s: %s", zf_finding_kind_name(kind),
                         report->findings[kind].items[0]->text);
    zf_verify_report_free(report);
    return has_cycle;
}
