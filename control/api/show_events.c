/*
 * The log of a manager on this node. With no manager in the file, the Event structure of a bridge
 * here stands in for it.
 */
#include "base/utc.h"
#include "control/api/show.h"

#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/layout/incidents.h"
#include "control/manager/journal.h"
#include "control/manager/seat.h"
#include "control/node/managers.h"
#include "control/space/space.h"
#include "dataplane/wire/control.h"

enum {
    ROWS_AT_ONCE = 512
};

/* One of the two, or neither. */
struct log {
    const struct zf_node *node;
    const struct zf_manager *manager;
    const struct zf_space *bridge;
    uint32_t first, end;
};

/* An entry, with room for the texts that a record does not have. */
struct line {
    struct zf_journal_entry entry;
    struct zf_text component;
    struct zf_error detail;
};

static struct log open_log(const struct zf_node *node)
{
    const struct zf_topology *topology = zf_node_topology(node);
    struct log log = {node, zf_fabric_chronicler(zf_node_fabric(node))};
    uint32_t kept = log.manager ? zf_journal_length(log.manager) : ZF_EVENT_RECORDS;

    if (log.manager)
        log.end = zf_journal_end(log.manager);
    for (uint32_t i = 0; !log.manager && !log.end && i < topology->component_count; i++) {
        const struct zf_hosted *hosted = zf_node_hosted(node, i);

        log.bridge = hosted ? hosted->space : NULL;
        log.end = hosted ? zf_space_records_end(hosted->space) : 0;
    }
    log.first = log.end - ZF_MIN(log.end, kept);
    return log;
}

static const char *name_by_cid(const struct zf_node *node, uint32_t gcid)
{
    const struct zf_topology *topology = zf_node_topology(node);

    for (uint32_t i = 0; i < topology->component_count; i++)
        if (zf_node_hosted(node, i) && zf_space_gcid(zf_node_hosted(node, i)->space) == gcid)
            return topology->components[i].name;
    return NULL;
}

static void read_record(const struct log *log, uint32_t number, struct line *line)
{
    uint8_t record[ZF_EVENT_RECORD_BYTES] = {0};

    zf_space_record(log->bridge, number, record);

    unsigned sid = zf_field_get(record, ZF_EVENT_RECORD_GC)
                       ? zf_field_get(record, ZF_EVENT_RECORD_SSID)
                       : zf_gcid_sid(zf_space_gcid(log->bridge));
    unsigned subject_sid = zf_field_get(record, ZF_EVENT_RECORD_SV)
                               ? zf_field_get(record, ZF_EVENT_RECORD_RCSID)
                               : sid;
    uint32_t source = zf_gcid(sid, zf_field_get(record, ZF_EVENT_RECORD_SCID));
    const char *sender = name_by_cid(log->node, source);
    struct zf_unsolicited_event event = {
        .event = zf_field_get(record, ZF_EVENT_RECORD_Event),
        .es = zf_field_get(record, ZF_EVENT_RECORD_ES),
        .cv = zf_field_get(record, ZF_EVENT_RECORD_CV),
        .rc_cid = zf_field_get(record, ZF_EVENT_RECORD_RCCID),
    };
    const struct zf_incident_type *type = zf_incident_of(event.event, event.es, event.cv);

    snprintf(line->component.text, sizeof(line->component.text), "CID %s",
             zf_gcid_text(source).text);
    zf_incident_describe(
        type, &event, event.cv ? name_by_cid(log->node, zf_gcid(subject_sid, event.rc_cid)) : NULL,
        &line->detail);
    line->entry = (struct zf_journal_entry){
        .time = zf_field_get(record, ZF_EVENT_RECORD_Time),
        .component = sender ? sender : line->component.text,
        .iface = zf_field_get(record, ZF_EVENT_RECORD_IV)
                     ? zf_field_get(record, ZF_EVENT_RECORD_IfaceID)
                     : ZF_JOURNAL_NO_IFACE,
        .event = zf_incident_name(type),
        .source = zf_incident_source(event.event),
        .detail = line->detail.text,
        .count = 1,
    };
}

/* Valid as long as `line` is. */
static const struct zf_journal_entry *entry_at(const struct log *log, uint32_t number,
                                               struct line *line)
{
    if (log->manager)
        return zf_journal_get(log->manager, number);
    read_record(log, number, line);
    return &line->entry;
}

/* The clocks are compared only once, so that an entry's time reads the same on every call. */
static json_t *time_json(uint64_t time)
{
    static uint64_t offset;

    if (!offset)
        offset = zf_clock_read(CLOCK_REALTIME) - zf_now();
    return json_string(zf_utc_text(time + offset).text);
}

static json_t *row_of(const struct zf_journal_entry *entry)
{
    return json_pack("{s:o, s:o, s:o, s:s, s:I, s:s, s:o}", "time", time_json(entry->time),
                     "component", zf_json_text(entry->component), "interface",
                     entry->iface == ZF_JOURNAL_NO_IFACE ? json_null() : json_integer(entry->iface),
                     "event", entry->event, "count", (json_int_t)entry->count, "source",
                     entry->source, "detail", zf_json_text(entry->detail));
}

static void explain_gaps(struct zf_view *view)
{
    const struct zf_fabric *fabric = zf_node_fabric(view->node);
    bool has_seat = zf_fabric_seat(fabric, view->topology->primary) ||
                    zf_fabric_seat(fabric, view->topology->secondary);

    if (has_seat && !view->manager)
        zf_error_set(&view->note, "the manager here is not the active one, which is on node '%s'",
                     zf_api_manager_node(view->node));
    else if (!has_seat && view->topology->primary != ZF_NONE)
        zf_view_defer_to_manager(view, "the fabric's events");
}

uint32_t zf_events_count_items(struct zf_view *view)
{
    struct log log = open_log(view->node);

    explain_gaps(view);
    view->index = zf_copy(&log, sizeof(log));
    return log.end - log.first;
}

void zf_events_add_rows(struct zf_view *view, uint32_t item)
{
    const struct log *log = view->index;
    struct line line;

    zf_view_add(view, row_of(entry_at(log, log->first + item, &line)));
}

static bool is_known(const struct zf_api *api, const struct log *log, const char *name,
                     struct zf_error *error)
{
    struct line line;

    for (uint32_t number = log->first; number < log->end; number++)
        if (strcmp(entry_at(log, number, &line)->component, name) == 0)
            return true;
    return zf_topology_find_component(api->topology, name, error) != ZF_NONE;
}

/* A time as the cursor stays good when old entries make way, and when the manager changes. */
void zf_handle_events(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const char *only = zf_json_member(request, "component");
    uint64_t after = json_integer_value(json_object_get(request, "after"));
    struct log log = open_log(api->node);
    uint32_t number = log.end;
    struct zf_error error;
    struct line line;

    if (only && !after && !is_known(api, &log, only, &error)) {
        zf_call_reject(call, "%s", error.text);
        return;
    }

    struct zf_view view = {api->node, api->topology, zf_node_manager(api->node), json_array()};
    explain_gaps(&view);
    while (number > log.first && entry_at(&log, number - 1, &line)->time > after)
        number--;
    for (; number < log.end && json_array_size(view.rows) < ROWS_AT_ONCE; number++) {
        const struct zf_journal_entry *entry = entry_at(&log, number, &line);

        after = entry->time;
        if (!only || strcmp(entry->component, only) == 0)
            json_array_append_new(view.rows, row_of(entry));
    }
    zf_call_reply(call, json_pack("{s:o, s:I, s:b, s:o}", "rows", view.rows, "after",
                                  (json_int_t)after, "more", number < log.end, "note",
                                  zf_json_text(view.note.text[0] ? view.note.text : NULL)));
}
