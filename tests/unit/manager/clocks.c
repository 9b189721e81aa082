#include "tests/unit/manager/clocks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/manager/journal.h"
#include "control/space/map.h"
#include "control/topology/link_ends.h"

#define GLANCE (20 * ZF_MILLISECOND)
#define FASTEST_SLEW 0.01
#define TOLERANCE_NS 250.0

/* By the order in which they were first seen, since `apply` changes indices. */
static struct glance {
    uint64_t serial;
    uint64_t at; /* 0 until it is set */
    zf_picos time;
} glances[64];

static char *with_time(const char *topology, const char *domains)
{
    return zf_format("%s\ntime: {%s}\n", topology, domains);
}

void clocks_bring_up(const char *topology, const char *domains)
{
    char *text = with_time(topology, domains);

    clocks_forget();
    rig_bring_up(text);
    free(text);
    clocks_run_for(3 * ZF_SECOND);
}

void clocks_apply(const char *topology, const char *domains)
{
    char *text = with_time(topology, domains);
    const char *refusal = rig_apply(text);

    free(text);
    ck_assert_msg(!refusal, "%s", refusal);
    rig_settle();
}

void clocks_forget(void)
{
    memset(glances, 0, sizeof(glances));
}

static void glance_at(uint32_t component)
{
    const struct zf_component_spec *spec = &rig.topology->components[component];
    const struct zf_keeper *keeper = zf_fabric_keeper(rig.fabric, component, 0);
    struct glance *last = glances;

    while (last->serial && last->serial != spec->serial)
        last++;
    if (zf_space_state(rig_space(component)) == ZF_CSTATE_DOWN)
        last->at = 0;
    if (!keeper || zf_keeper_status(keeper).state == ZF_TIME_UNLOCKED) {
        if (last->at)
            ck_abort_msg("%s has lost its clock", spec->name);
        return;
    }

    zf_picos time = zf_keeper_time(keeper, rig.now);
    double passed = (double)(rig.now - last->at);
    if (last->at && fabs(zf_picos_to_ns(time - last->time) - passed) > passed * FASTEST_SLEW)
        ck_abort_msg("%s moved by %.0f ns in %.0f", spec->name, zf_picos_to_ns(time - last->time),
                     passed);
    *last = (struct glance){spec->serial, rig.now, time};
}

void clocks_run_for(uint64_t duration)
{
    for (uint64_t end = rig.now + duration; rig.now < end;) {
        rig_run_for(GLANCE);
        for (uint32_t i = 0; i < rig.topology->component_count; i++)
            glance_at(i);
    }
}

void clocks_check(const char *name, int64_t ahead)
{
    const struct zf_keeper *keeper = zf_fabric_keeper(rig.fabric, rig_index(name), 0);
    int64_t wanted = (int64_t)rig.now + zf_fabric_realtime_offset(rig.fabric) + ahead;

    ck_assert_msg(keeper, "%s has no clock", name);

    double error = zf_picos_to_ns(zf_keeper_time(keeper, rig.now) - zf_picos_of(wanted));
    enum zf_time_state state = zf_keeper_status(keeper).state;
    ck_assert_msg(state == ZF_TIME_LOCKED && fabs(error) < TOLERANCE_NS, "%s is %s, %.0f ns off",
                  name, zf_time_state_name(state), error);
}

void clocks_check_all(int64_t ahead)
{
    for (uint32_t i = 0; i < rig.topology->component_count; i++)
        if (rig.topology->components[i].time_domains && zf_manager_component(rig.manager, i).found)
            clocks_check(rig.topology->components[i].name, ahead);
}

const char *clocks_feed(const char *name)
{
    uint32_t component = rig_index(name);
    const struct zf_keeper *keeper = zf_fabric_keeper(rig.fabric, component, 0);

    if (!keeper)
        return "off";

    struct zf_time_status status = zf_keeper_status(keeper);
    if (status.iface == ZF_PT_NO_IFACE)
        return status.feed == ZF_FEED_SOURCE ? "source" : "none";
    return rig.topology->components[zf_topology_neighbour(rig.topology, component, status.iface)]
        .name;
}

uint64_t clocks_get(const char *name, unsigned structure, zf_control_field field)
{
    return rig_get(rig_index(name), ZF_AT_PT + structure * ZF_PT_BYTES, field);
}

const char *clocks_finding(enum zf_finding_kind kind)
{
    static char text[512];
    struct zf_verify_report *report = rig_verify(NULL, false);
    bool any = report->findings[kind].count;

    if (any)
        snprintf(text, sizeof(text), "%s", report->findings[kind].items[0]->text);
    zf_verify_report_free(report);
    return any ? text : NULL;
}
