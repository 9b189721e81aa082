/* Makes the packet that a trace is about, and takes its first step. */
#include "control/api/trace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/api/directory.h"
#include "control/api/enclosures.h"
#include "control/manager/manager.h"
#include "control/manager/orders.h"
#include "control/space/space.h"
#include "dataplane/wire/control.h"
#include "dataplane/wire/crc.h"

enum {
    PROBE_SIZE = 4
};

static const struct zf_component_spec *spec_of(const struct zf_question *question,
                                               uint32_t component)
{
    return &question->view.topology->components[component];
}

/* A router's sides send and receive as a memory and a bridge do, and an IO unit as a bridge. */
static enum zf_component_kind kind_of(const struct zf_question *question, uint32_t component)
{
    const struct zf_component_spec *spec = spec_of(question, component);

    if (spec->kind == ZF_KIND_IO)
        return ZF_KIND_BRIDGE;
    if (spec->kind != ZF_KIND_ROUTER)
        return spec->kind;
    return zf_is_far_side(spec) ? ZF_KIND_BRIDGE : ZF_KIND_MEMORY;
}

static bool find_gcid(struct zf_question *question, uint32_t component, uint32_t *gcid)
{
    const struct zf_component_spec *spec = spec_of(question, component);

    *gcid = zf_view_gcid(&question->view, component);
    if (*gcid == ZF_GCID_NONE && spec->has_cid)
        *gcid = zf_gcid(spec->subnet, spec->cid);
    if (*gcid != ZF_GCID_NONE)
        return true;
    if (question->view.manager || zf_node_hosted(question->view.node, component))
        return zf_fail(&question->error, "%s has no CID yet; see 'zfab show discovery'",
                       spec->name);
    return zf_fail(&question->error,
                   "this node does not know the CID of %s; name a region, or give the number",
                   spec->name);
}

/* That of the first partition which the two share, or else of the source's first. */
static unsigned presumed_akey(const struct zf_question *question)
{
    uint32_t to = question->region == ZF_NONE
                      ? question->to
                      : question->view.topology->regions[question->region].memory;
    uint64_t own = spec_of(question, question->from)->partitions;
    uint64_t shared = to == ZF_NONE ? 0 : own & spec_of(question, to)->partitions;

    if (!own || question->control)
        return 0;

    unsigned partition = __builtin_ctzll(shared ? shared : own);
    return question->view.manager ? zf_manager_akey(question->view.manager, partition)
                                  : question->view.topology->partitions[partition].akey;
}

/* For a source whose own tables do not fill in the header. */
static bool address_request(struct zf_question *question)
{
    uint32_t source;

    if (!find_gcid(question, question->from, &source))
        return false;
    zf_header_address(&question->request.header, source, question->target);
    question->request.header.akey = presumed_akey(question);
    return true;
}

static bool is_in_reach(struct zf_question *question, uint32_t component)
{
    return zf_api_check_joined(question->view.node, question->from, component, &question->error);
}

static bool are_host_and_unit(const struct zf_question *question, uint32_t host, uint32_t unit)
{
    return host != ZF_NONE && unit != ZF_NONE && spec_of(question, host)->kind == ZF_KIND_BRIDGE &&
           spec_of(question, unit)->kind == ZF_KIND_IO;
}

/* Without an address no R-Key is checked, but a peer may insist that there is one. */
static bool aim_at_component(struct zf_question *question)
{
    if (question->to != ZF_NONE && (!is_in_reach(question, question->to) ||
                                    !find_gcid(question, question->to, &question->target)))
        return false;
    for (uint32_t i = 0; i < question->view.topology->component_count; i++)
        if (question->to == ZF_NONE && zf_view_gcid(&question->view, i) == question->target &&
            is_in_reach(question, i))
            question->to = i;
    question->message = are_host_and_unit(question, question->from, question->to) ||
                        are_host_and_unit(question, question->to, question->from);
    if (question->message) {
        question->request.header.ocl = ZF_OCL_CTXID;
        question->request.header.opcode = ZF_OP_WRITE_MSG;
        return true;
    }
    question->control =
        question->to != ZF_NONE && (kind_of(question, question->to) == ZF_KIND_SWITCH ||
                                    kind_of(question, question->to) == ZF_KIND_BRIDGE);
    question->request.has_rkey = true;
    return true;
}

/* An external is presumed to use the best key that the file grants it. */
static bool aim_external_at_region(struct zf_question *question)
{
    const struct zf_region_spec *spec = &question->view.topology->regions[question->region];
    struct zf_request *request = &question->request;

    struct zf_steward steward =
        zf_fabric_region_steward(zf_node_fabric(question->view.node), question->region);

    if (!is_in_reach(question, spec->memory))
        return false;
    if (!steward.manager)
        return zf_fail(&question->error, "only the manager's node knows the region's address and "
                                         "keys; trace to its memory, or give --packet");

    struct zf_region_status region = zf_manager_region(steward.manager, steward.index);
    if (!region.mapped)
        return zf_fail(&question->error, "region '%s' is not mapped: %s", spec->name, region.error);
    question->target = zf_gcid(zf_view_sid(&question->view, spec->memory), region.cid);
    request->address = region.address + zf_stripes_locate(&spec->stripes, question->offset).offset;
    for (uint32_t i = 0; i < spec->grant_count; i++)
        if (spec->grants[i].component == question->from)
            request->rkey = spec->grants[i].writable ? region.rw_rkey : region.ro_rkey;
    request->has_rkey = request->rkey != ZF_RKEY_DEFAULT;
    return true;
}

static bool find_in_directory(const struct zf_question *question, uint64_t *address)
{
    struct zf_directory_entry entry = {0};
    bool found =
        zf_api_directory_find(zf_node_hosted(question->view.node, question->from)->space,
                              question->view.topology->regions[question->region].name, &entry);

    *address = entry.address + question->offset;
    return found;
}

/* False if the trace ends at the bridge. */
static bool translate(struct zf_trace *trace, struct zf_question *question)
{
    struct zf_link_end bridge = {question->from, ZF_NONE};
    struct zf_request *request = &question->request;
    uint64_t address;

    if (!find_in_directory(question, &address)) {
        zf_trace_hop(trace, bridge, NULL, json_string("its directory lacks the region"));
        zf_trace_end(trace, "refused", bridge, "not-granted",
                     "the region is not granted to the bridge, or is not mapped yet");
        return false;
    }

    struct zf_translation page =
        zf_zmmu_translate(&zf_trace_endpoint(trace, question->from)->zmmu, address);
    if (!page.pte) {
        zf_trace_hop(trace, bridge, "ZMMU",
                     json_sprintf("ZMMU[0x%" PRIx64 "]: no valid page", address));
        zf_trace_end(trace, "refused", bridge, "unmapped",
                     "the bridge's ZMMU does not map the address");
        return false;
    }
    question->target = zf_gcid(page.pte->subnet ? page.pte->subnet - 1
                                                : zf_view_sid(&question->view, question->from),
                               page.pte->destination);
    request->address = page.address;
    request->rkey = page.pte->rkey;
    request->has_rkey = request->rkey != ZF_RKEY_DEFAULT;
    zf_trace_hop(trace, bridge, "ZMMU",
                 json_sprintf("ZMMU[0x%" PRIx64 "]: CID %s, 0x%" PRIx64 ", R-Key 0x%x", address,
                              zf_gcid_text(question->target).text, page.address, request->rkey));
    return true;
}

static void build_request(struct zf_trace *trace, const struct zf_question *question)
{
    struct zf_control_request control = {.header = question->request.header, .size = PROBE_SIZE};

    control.header.ocl = ZF_OCL_CONTROL;
    control.header.opcode = ZF_OP_READ;
    memcpy(control.mgr_uuid, question->view.topology->mgr_uuid, ZF_UUID_SIZE);
    if (question->control)
        trace->size = zf_control_build_request(trace->bytes, &control);
    else if (question->message)
        trace->size = zf_trace_build_message(trace->bytes, &question->request.header);
    else
        trace->size = zf_core64_build_request(trace->bytes, &question->request);
    json_object_set_new(trace->result, "packet", zf_json_bytes(trace->bytes, trace->size));
}

static void start_at_bridge(struct zf_trace *trace, struct zf_question *question)
{
    static const enum zf_drop obstacles[] = {
        [ZF_HOST_BRIDGE_DOWN] = ZF_DROP_COMPONENT_DISABLED,
        [ZF_HOST_OPCODE_OFF] = ZF_DROP_UNSUPPORTED_OPCODE,
        [ZF_HOST_NOT_PERMITTED] = ZF_DROP_PEER_NOT_PERMITTED,
    };
    struct zf_link_end bridge = {question->from, ZF_NONE};
    struct zf_request *request = &question->request;
    struct zf_egress egress;

    if (question->region != ZF_NONE && !translate(trace, question))
        return;
    zf_header_address(
        &request->header,
        zf_gcid(zf_endpoint_settings(zf_trace_endpoint(trace, question->from))->sid, 0),
        question->target);

    enum zf_host_status status =
        zf_requester_what_if(trace->ifaces, zf_trace_endpoint(trace, question->from),
                             &request->header, request->has_rkey, &egress);
    if (status == ZF_HOST_OK || (question->control && status != ZF_HOST_BRIDGE_DOWN)) {
        build_request(trace, question);
        /* A bridge counts what it cannot send on its first interface. */
        zf_trace_send(trace, (struct zf_link_end){question->from, 0}, 0, &egress);
        return;
    }
    zf_trace_hop(trace, bridge, NULL, NULL);
    zf_trace_end(trace, "refused", bridge, zf_drop_name(obstacles[status]),
                 zf_drop_meaning(obstacles[status]));
}

/* A memory sends nothing but responses. */
static void start_at_memory(struct zf_trace *trace, const struct zf_question *question)
{
    const struct zf_endpoint *endpoint = zf_trace_endpoint(trace, question->from);
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t peer = zf_peer_id(question->target, settings->sid);
    struct zf_egress egress = zf_endpoint_route(trace->ifaces, endpoint, settings, peer, 0, 0);
    struct zf_response response = {{.deadline = settings->deadline,
                                    .vc = egress.vc,
                                    .akey = zf_endpoint_peer(endpoint, peer).akey}};

    zf_header_address(&response.header, zf_gcid(settings->sid, settings->cid), question->target);
    trace->size = zf_build_response(trace->bytes, &response);
    json_object_set_new(trace->result, "packet", zf_json_bytes(trace->bytes, trace->size));
    if (!settings->up)
        egress.drop = ZF_DROP_COMPONENT_DISABLED;
    zf_trace_send(trace, (struct zf_link_end){question->from, ZF_NONE}, 0, &egress);
}

static void leave_external(struct zf_trace *trace, const struct zf_question *question)
{
    struct zf_link_end end = {question->from, 0};

    while (end.interface + 1 < spec_of(question, end.component)->interfaces &&
           zf_topology_link_at(question->view.topology, end.component, end.interface) == ZF_NONE)
        end.interface++;
    zf_trace_hop(trace, (struct zf_link_end){question->from, ZF_NONE}, NULL, NULL);
    zf_trace_leave(trace, end);
}

static bool is_here(struct zf_question *question, uint32_t component)
{
    const struct zf_topology *topology = question->view.topology;

    return spec_of(question, component)->node == zf_node_index(question->view.node) ||
           zf_fail(&question->error, "%s is on node '%s'; run the command there",
                   spec_of(question, component)->name, zf_api_node_of(topology, component));
}

bool zf_trace_start_at_source(struct zf_trace *trace, struct zf_question *question)
{
    enum zf_component_kind kind = kind_of(question, question->from);

    if (kind == ZF_KIND_SWITCH)
        return zf_fail(&question->error,
                       "a switch only relays; name the packet's source, and add --at %s.INTERFACE "
                       "to start at the switch",
                       spec_of(question, question->from)->name);
    if (kind == ZF_KIND_MEMORY && question->region != ZF_NONE)
        return zf_fail(&question->error, "a memory makes no requests, so it uses no region");
    question->invalid = false;
    if (!is_here(question, question->from) ||
        (question->region == ZF_NONE && !aim_at_component(question)))
        return false;
    if (kind == ZF_KIND_BRIDGE) {
        start_at_bridge(trace, question);
    } else if (kind == ZF_KIND_MEMORY) {
        start_at_memory(trace, question);
    } else {
        if ((question->region != ZF_NONE && !aim_external_at_region(question)) ||
            !address_request(question))
            return false;
        build_request(trace, question);
        leave_external(trace, question);
    }
    return true;
}

static bool take_packet(struct zf_trace *trace, const json_t *hex, struct zf_error *error)
{
    if (!zf_json_read_bytes(hex, trace->bytes, sizeof(trace->bytes), &trace->size) ||
        !trace->size || zf_bundle_next(trace->bytes, trace->size) != trace->size ||
        !zf_pcrc_ok(trace->bytes) || !zf_ecrc_ok(trace->bytes, trace->size))
        return zf_fail(error, "that is not one whole packet with good CRCs; see 'zfab decode'");
    if (zf_packet_is_multicast(trace->bytes))
        return zf_fail(error, "a multicast packet takes many ways; see 'zfab show multicast'");
    json_object_set_new(trace->result, "packet", zf_json_bytes(trace->bytes, trace->size));
    return true;
}

/* With no packet given, it is a plain one from the source, on VC 0. */
bool zf_trace_start_midway(struct zf_trace *trace, struct zf_question *question, const char *at,
                           const json_t *packet)
{
    if (!zf_topology_find_interface(question->view.topology, at, &trace->at.component,
                                    &trace->at.interface, &question->error) ||
        (packet && !take_packet(trace, packet, &question->error)))
        return false;
    if (!packet && question->region != ZF_NONE)
        return zf_fail(&question->error, "with --at, trace to the memory, or give --packet");
    question->invalid = false;
    trace->travelling = true;
    if (!is_here(question, trace->at.component))
        return false;
    if (packet)
        return true;
    if (!aim_at_component(question) || !address_request(question))
        return false;
    build_request(trace, question);
    return true;
}
