#include "control/node/witness.h"

#include "base/audit.h"
#include "base/clock.h"
#include "control/layout/layout.h"
#include "control/node/fabric_private.h"
#include "control/topology/link_ends.h"
#include "dataplane/engine/refusals.h"
#include "dataplane/wire/control.h"
#include "dataplane/wire/gcid.h"

enum {
    /* In a second. Beyond that, a flood's senders are known only by their IDs. */
    COMPONENTS_SEARCHED = 1 << 20,
    /* A manager that keeps rewriting its name must not fill the disk. */
    OWNERS_UNFOLDED = 32,
};

#define RECENT_TIME (60 * ZF_SECOND)

static uint32_t gcid_of(const struct zf_fabric *fabric, uint32_t component)
{
    const struct zf_topology *topology = fabric->topology;
    const struct zf_component_spec *spec = &topology->components[component];
    const struct zf_hosted *hosted = zf_fabric_hosted(fabric, component);
    unsigned cid = ZF_CID_NONE;

    if (hosted)
        cid = zf_space_cid(hosted->space);
    else if (spec->has_cid)
        cid = spec->cid;
    else if (fabric->manager && zf_manager_component(fabric->manager, component).has_cid)
        cid = zf_manager_component(fabric->manager, component).cid;
    else if (component == topology->primary || component == topology->secondary)
        cid = zf_manager_cid(topology, component);
    return cid == ZF_CID_NONE ? ZF_GCID_NONE : zf_gcid(spec->subnet, cid);
}

/* NULL if this node does not know. */
static const char *name_of(const struct zf_fabric *fabric, uint32_t gcid)
{
    static uint64_t second;
    static unsigned searched;
    const struct zf_topology *topology = fabric->topology;

    if (topology->primary != ZF_NONE && gcid_of(fabric, topology->primary) == gcid)
        return topology->components[topology->primary].name;
    if (second != fabric->now / ZF_SECOND)
        searched = 0;
    second = fabric->now / ZF_SECOND;
    for (uint32_t i = 0; i < topology->component_count && searched < COMPONENTS_SEARCHED;
         i++, searched++)
        if (gcid_of(fabric, i) == gcid)
            return topology->components[i].name;
    return NULL;
}

/* A packet may claim any source. Straight from an endpoint, the link says whose it is. */
static const char *sender_of(const struct zf_fabric *fabric, const struct zf_link_end *at,
                             uint32_t claimed)
{
    const struct zf_topology *topology = fabric->topology;
    uint32_t neighbour = zf_topology_neighbour(topology, at->component, at->interface);
    const struct zf_link_end *head = zf_topology_chain_head(topology, at->component, at->interface);

    if (head && topology->components[at->component].direct)
        return topology->components[head->component].name;
    if (neighbour != ZF_NONE && topology->components[neighbour].kind != ZF_KIND_SWITCH)
        return topology->components[neighbour].name;
    return name_of(fabric, claimed);
}

static void report_at(const struct zf_fabric *fabric, const struct zf_link_end *at,
                      const struct zf_refused *refused, const char *what)
{
    const struct zf_component_spec *spec = &fabric->topology->components[at->component];
    uint32_t source = zf_gcid(refused->global ? refused->ssid : spec->subnet, refused->scid);
    struct zf_end_text place = zf_topology_end_text(fabric->topology, at);

    zf_audit(ZF_AUDIT(REFUSAL, zf_drop_name(refused->reason),
                      at->interface == ZF_SPACE_LOCAL ? spec->name : place.text,
                      sender_of(fabric, at, source), .count = refused->count),
             "%s with source CID %s: %s", what, zf_gcid_text(source).text,
             zf_drop_meaning(refused->reason));
}

/* Also the packets whose place a worker had no room to note. */
static void report_frames(const struct zf_fabric *fabric, const struct zf_refused *refused)
{
    const struct zf_far_link_watcher *ports = &fabric->watcher;
    const char *port = ports->port_name ? ports->port_name(ports->context, refused->iface) : NULL;
    struct zf_end_text place = {""};

    if (port)
        snprintf(place.text, sizeof(place.text), "port %s", port);
    zf_audit(ZF_AUDIT(REFUSAL, zf_drop_name(refused->reason), place.text, .count = refused->count),
             "%s", zf_drop_meaning(refused->reason));
}

static void report_refused(void *context, const struct zf_refused *refused)
{
    const struct zf_fabric *fabric = context;
    struct zf_link_end at;
    bool located = zf_fabric_locate(fabric, refused->iface, &at);

    if (located && refused->has_source)
        report_at(fabric, &at, refused, "a packet");
    else if (located)
        zf_audit(ZF_AUDIT(REFUSAL, "request", fabric->topology->components[at.component].name,
                          .count = refused->count),
                 "the bridge did not send a program's request: %s",
                 refused->reason == ZF_DROP_BAD_ADDRESS ? "it has no page at the address"
                                                        : "its tables forbid it");
    else
        report_frames(fabric, refused);
}

void zf_witness_review(const struct zf_fabric *fabric)
{
    if (!zf_audit_wanted())
        return;

    /* Whoever happens to be calling had no part in them. */
    const char *caller = zf_audit_set_actor(NULL);
    zf_engine_take_refusals(fabric->engine, report_refused, (void *)fabric);
    zf_audit_set_actor(caller);
}

/* A write that is refused has a report of its own, which says what it aimed at. */
void zf_witness_control(const struct zf_resident *resident, unsigned number, const uint8_t *packet,
                        size_t size, enum zf_drop drop)
{
    unsigned opcode = zf_packet_opcode(packet);
    bool is_write = opcode == ZF_OP_WRITE || opcode == ZF_OP_WRITE_PARTIAL;
    struct zf_control_request request;

    if (!zf_audit_wanted())
        return;
    if (!is_write && zf_drop_is_refusal(drop)) {
        struct zf_refused refused = zf_refused_packet(number, drop, packet);

        report_at(resident->fabric, &(struct zf_link_end){resident->index, number}, &refused,
                  "a control request");
    }
    if (!is_write || drop)
        return;

    bool parsed = zf_control_parse_request(packet, size, &request);
    /* Any write captures a component that has no manager. */
    if (!resident->owned || (parsed && request.address < ZF_CORE_BYTES))
        zf_witness_owner(resident->fabric, resident->index);
    if (parsed)
        zf_witness_regions_written(&resident->fabric->residents[resident->index], request.address,
                                   request.size);
}

void zf_witness_refused_write(const struct zf_resident *resident,
                              const struct zf_space_refusal *refusal)
{
    const struct zf_fabric *fabric = resident->fabric;
    const struct zf_component_spec *spec = &fabric->topology->components[resident->index];
    uint32_t source = refusal->source;

    if (zf_audit_wanted())
        zf_audit(ZF_AUDIT(REFUSAL, "control-write", spec->name, name_of(fabric, source)),
                 "a write to %s with source CID %s: %s", refusal->name, zf_gcid_text(source).text,
                 refusal->why);
}

static uint64_t read_field(struct zf_space *space, zf_control_field field)
{
    uint8_t core[ZF_CORE_BYTES + sizeof(uint64_t)];
    unsigned at = ZF_FIELD_BYTE(field);

    if (zf_space_read(space, at, core + at, sizeof(uint64_t)) != ZF_REASON_NO_ERROR)
        return 0;
    return zf_field_get(core, field);
}

static uint32_t owner_of(struct zf_space *space, unsigned subnet)
{
    if (zf_space_state(space) == ZF_CSTATE_DOWN)
        return ZF_GCID_NONE;
    if (read_field(space, ZF_CORE_CAP2Control_PFMCIDValid))
        return zf_gcid(read_field(space, ZF_CORE_CAP2Control_PFMSIDValid)
                           ? read_field(space, ZF_CORE_PFMSID)
                           : subnet,
                       read_field(space, ZF_CORE_PFMCID));
    if (read_field(space, ZF_CORE_CAP2Control_PMCIDValid))
        return zf_gcid(subnet, read_field(space, ZF_CORE_PMCID));
    return ZF_GCID_NONE;
}

static bool has_mgr_uuid(struct zf_space *space, const uint8_t *wanted)
{
    uint8_t uuid[ZF_UUID_BYTES];

    return zf_space_read(space, ZF_FIELD_BYTE(ZF_CORE_MGRUUID), uuid, sizeof(uuid)) ==
               ZF_REASON_NO_ERROR &&
           memcmp(uuid, wanted, sizeof(uuid)) == 0;
}

/* A manager that is here reports its own claims, and knows more of them. */
static bool is_managed_from_here(const struct zf_fabric *fabric, struct zf_space *space)
{
    return fabric->manager && has_mgr_uuid(space, fabric->topology->mgr_uuid);
}

static bool has_local_owner(const struct zf_topology *topology, uint32_t component,
                            struct zf_space *space)
{
    uint32_t bridge = topology->components[component].enclosed_by;

    return bridge != ZF_NONE &&
           has_mgr_uuid(space, topology->components[bridge].enclosure.mgr_uuid);
}

void zf_witness_owner(const struct zf_fabric *fabric, uint32_t component)
{
    struct zf_resident *resident = &fabric->residents[component];
    const struct zf_component_spec *spec = &fabric->topology->components[component];
    struct zf_space *space = resident->hosted.space;

    if (!zf_audit_wanted() || !space)
        return;

    uint32_t former = resident->owned ? resident->owner : ZF_GCID_NONE;
    uint32_t owner = owner_of(space, spec->subnet);
    /* A local manager's CID may be another's in the fabric. */
    bool was_local = resident->owned && resident->owned_locally;
    resident->owned_locally = has_local_owner(fabric->topology, component, space);
    resident->owned = owner != ZF_GCID_NONE;
    resident->owner = owner;
    if (owner == former)
        return;
    /* A reset has emptied its directory too. */
    zf_witness_regions(resident);
    if (fabric->now - resident->owner_changed_at > RECENT_TIME)
        resident->recent_owners = 0;
    resident->owner_changed_at = fabric->now;

    bool folds = ++resident->recent_owners > OWNERS_UNFOLDED;
    if (!resident->owned)
        zf_audit(ZF_AUDIT(OWNERSHIP, "release", spec->name,
                          was_local ? fabric->topology->components[spec->enclosed_by].name
                                    : name_of(fabric, former),
                          .folds = folds),
                 "it no longer names CID %s as its manager, or any other",
                 zf_gcid_text(former).text);
    else if (!is_managed_from_here(fabric, space) && !resident->owned_locally)
        zf_audit(ZF_AUDIT(OWNERSHIP, "owner", spec->name, .actor = name_of(fabric, owner),
                          .folds = folds),
                 "it names CID %s as its manager", zf_gcid_text(owner).text);
}
