/* Writes a trace's hops and its verdict as JSON. */
#include "control/api/trace.h"

struct zf_end_text zf_trace_place(const struct zf_trace *trace, struct zf_link_end end)
{
    const struct zf_topology *topology = trace->api->topology;
    struct zf_end_text name;

    if (end.interface != ZF_NONE)
        return zf_topology_end_text(topology, &end);
    snprintf(name.text, sizeof(name.text), "%s", topology->components[end.component].name);
    return name;
}

void zf_trace_hop(struct zf_trace *trace, struct zf_link_end end, const char *table, json_t *entry)
{
    if (trace->looping) {
        json_decref(entry);
        return;
    }
    json_array_append_new(
        trace->hops,
        json_pack("{s:s, s:s, s:o, s:s?, s:o?, s:s, s:n, s:n, s:n, s:[]}", "leg",
                  !trace->size || zf_packet_is_request(trace->bytes) ? "request" : "response",
                  "component", trace->api->topology->components[end.component].name, "ingress",
                  end.interface == ZF_NONE ? json_null() : json_integer(end.interface), "table",
                  table, "entry", entry, "verdict", "passed", "egress", "reason", "note",
                  "alternatives"));
}

static json_t *last_hop(const struct zf_trace *trace)
{
    return trace->looping ? NULL : json_array_get(trace->hops, json_array_size(trace->hops) - 1);
}

void zf_trace_set(struct zf_trace *trace, const char *key, json_t *value)
{
    if (last_hop(trace))
        json_object_set(last_hop(trace), key, value);
    json_decref(value);
}

void zf_trace_alternative(struct zf_trace *trace, json_t *text)
{
    if (last_hop(trace))
        json_array_append(json_object_get(last_hop(trace), "alternatives"), text);
    json_decref(text);
}

void zf_trace_end(struct zf_trace *trace, const char *verdict, struct zf_link_end where,
                  const char *reason, const char *meaning)
{
    trace->travelling = false;
    zf_trace_set(trace, "verdict", json_string(verdict));
    if (!reason)
        return;
    zf_trace_set(trace, "reason", json_string(reason));
    if (json_is_null(json_object_get(trace->result, "reason")))
        json_object_update_new(trace->result,
                               json_pack("{s:s, s:s, s:s, s:o}", "verdict", verdict, "where",
                                         zf_trace_place(trace, where).text, "reason", reason,
                                         "meaning", zf_json_text(meaning)));
}

void zf_trace_drop(struct zf_trace *trace, struct zf_link_end where, enum zf_drop drop)
{
    zf_trace_end(trace, "dropped", where, zf_drop_name(drop), zf_drop_meaning(drop));
}
