/* The call "trace": reads the question. */
#include "control/api/trace.h"

#include "base/text.h"

#define NO_ROUTES "%s is on a p2p64 link, which has no routes to trace; see 'zfab show links'"

static bool read_sid(const char *text, const char *end, uint64_t *sid)
{
    char digits[24] = "";
    struct zf_error ignored;

    if (end - text < (long)sizeof(digits))
        memcpy(digits, text, end - text);
    return zf_parse_number(digits, sid, &ignored);
}

static bool read_destination(struct zf_question *question, const char *name)
{
    const struct zf_topology *topology = question->view.topology;
    struct zf_nearest nearest = {.wrong = name};
    const char *colon = strchr(name, ':');
    uint64_t sid = zf_view_sid(&question->view, question->from);
    uint64_t cid;

    question->to = zf_topology_find_component(topology, name, NULL);
    question->region =
        question->to == ZF_NONE ? zf_topology_find_region(topology, name, NULL) : ZF_NONE;
    if (question->to != ZF_NONE ? topology->components[question->to].direct
                                : zf_topology_find_bank(topology, name) != NULL)
        return zf_fail(&question->error, NO_ROUTES, name);
    if (question->to != ZF_NONE || question->region != ZF_NONE)
        return true;
    if (zf_parse_number(colon ? colon + 1 : name, &cid, &question->error) &&
        (!colon || read_sid(name, colon, &sid))) {
        question->target = zf_gcid(sid, cid);
        return (cid < ZF_CID_COUNT && sid < ZF_SID_COUNT) ||
               zf_fail(&question->error, "a CID is at most %d, and a SID %d", ZF_CID_COUNT - 1,
                       ZF_SID_COUNT - 1);
    }
    for (uint32_t i = 0; i < topology->component_count; i++)
        zf_nearest_offer(&nearest, topology->components[i].name);
    for (uint32_t i = 0; i < topology->region_count; i++)
        zf_nearest_offer(&nearest, topology->regions[i].name);
    zf_error_set(&question->error, "there is no component or region '%s'", name);
    zf_nearest_suggest(&nearest, &question->error);
    return false;
}

static bool read_operation(struct zf_question *question, const char *name)
{
    bool writing = name && strcmp(name, "write") == 0;

    question->request.header.opcode = writing ? ZF_OP_WRITE : ZF_OP_READ;
    return !name || writing || strcmp(name, "read") == 0 ||
           zf_fail(&question->error, "the operation is 'read' or 'write', not '%s'", name);
}

static bool read_offset(struct zf_question *question, const char *text)
{
    if (!text)
        return true;
    if (question->region == ZF_NONE)
        return zf_fail(&question->error, "an offset needs a region to trace to");

    const struct zf_region_spec *region = &question->view.topology->regions[question->region];
    return zf_parse_size(text, &question->offset, &question->error) &&
           (question->offset < ZF_WHOLE_SIZE(region) ||
            zf_fail(&question->error, "offset %s is past the end of region '%s', whose size is %s",
                    text, region->name, zf_size_text(ZF_WHOLE_SIZE(region)).text));
}

static bool start(struct zf_trace *trace, struct zf_question *question, const json_t *request)
{
    const char *to = zf_json_member(request, "to");
    const char *at = zf_json_member(request, "at");
    const json_t *packet = json_object_get(request, "packet");
    const struct zf_component_spec *from = &question->view.topology->components[question->from];

    if (from->direct)
        return zf_fail(&question->error, NO_ROUTES, from->name);
    if (!read_destination(question, to ? to : "") ||
        !read_operation(question, zf_json_member(request, "op")) ||
        !read_offset(question, zf_json_member(request, "offset")))
        return false;
    /* From here on it is about the share that holds the offset. */
    if (question->region != ZF_NONE)
        question->region +=
            zf_stripes_locate(&question->view.topology->regions[question->region].stripes,
                              question->offset)
                .way;
    trace->check_address = question->region != ZF_NONE;
    if (at)
        return zf_trace_start_midway(trace, question, at, packet);
    if (packet)
        return zf_fail(&question->error, "--packet needs --at, the interface where it arrives");
    return zf_trace_start_at_source(trace, question);
}

void zf_handle_trace(void *context, struct zf_call *call, const json_t *request)
{
    static const uint8_t byte;
    const struct zf_api *api = context;
    struct zf_question question = {
        .view = {api->node, api->topology, zf_node_manager(api->node)},
        .from = zf_api_component(api, call, request, "from"),
        .request = {.size = sizeof(byte), .payload = &byte},
        .invalid = true,
    };
    if (question.from == ZF_NONE)
        return;

    struct zf_trace trace = {api, zf_engine_worker(zf_node_engine(api->node), 0)->ifaces,
                             .hops = json_array()};
    trace.result =
        json_pack("{s:s, s:n, s:n, s:n, s:b, s:n, s:n, s:o}", "verdict", "delivered", "where",
                  "reason", "meaning", "loop", false, "continue", "packet", "hops", trace.hops);
    if (start(&trace, &question, request)) {
        zf_trace_follow(&trace);
        zf_call_reply(call, trace.result);
        return;
    }
    json_decref(trace.result);
    if (question.invalid)
        zf_call_reject(call, "%s", question.error.text);
    else
        zf_call_fail(call, "%s", question.error.text);
}
