#include "control/api/roll_call.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "control/layout/layout.h"
#include "control/layout/values.h"
#include "control/manager/manager.h"

/* Core, up to the end of CStatus. */
#define ASKED_BYTES (ZF_FIELD_BYTE(ZF_CORE_CStatus) + ZF_FIELD_SPAN(ZF_CORE_CStatus))

/* Answers point into the table, so it cannot move when a new file adds nodes. */
#define NODES ZF_TOPOLOGY_CIDS

/* There is one of these for each node. */
struct zf_roll_call {
    uint64_t asked_at; /* 0 unless an answer is awaited */
    uint64_t up_at;    /* when it was last asked and then said C-Up */
};

struct zf_roll_call *zf_roll_call_create(void)
{
    return zf_alloc(NODES, sizeof(struct zf_roll_call));
}

static void take_answer(void *context, const struct zf_access_result *result)
{
    struct zf_roll_call *entry = context;
    uint8_t core[ZF_CORE_BYTES] = {0};

    if (!result->error)
        memcpy(core, result->bytes, ASKED_BYTES);
    if (zf_cstate_is_configured(zf_field_get(core, ZF_CORE_CStatus_CState)))
        entry->up_at = entry->asked_at;
    entry->asked_at = 0;
}

uint32_t zf_roll_call_absentee(struct zf_roll_call *roll, struct zf_node *node, uint64_t since)
{
    const struct zf_topology *topology = zf_node_topology(node);
    struct zf_manager *manager = zf_node_manager(node);
    uint32_t absentee = ZF_NONE;
    struct zf_error error;

    for (uint32_t i = 0; manager && i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];
        struct zf_roll_call *entry = &roll[spec->node % NODES];

        if (spec->node == zf_node_index(node) || spec->kind == ZF_KIND_EXTERNAL ||
            entry->up_at >= since || zf_manager_component(manager, i).step != ZF_STEP_READY)
            continue;
        absentee = spec->node;
        if (!entry->asked_at &&
            zf_manager_control_read(manager, i, 0, ASKED_BYTES, take_answer, entry, &error)) {
            entry->asked_at = zf_now();
            zf_node_wake(node);
        }
    }
    return absentee;
}
