/*
 * A packet crosses a link only if both ends list it, and goes on by every other such link. If those
 * links have no loop and each passes packets both ways, then whoever they join gets exactly one
 * copy of what any other sends. So one look at each link proves every sender.
 */
#include "control/verify/groups.h"

#include "control/verify/isolation.h"

struct iface_list {
    struct zf_seen_iface **items;
    size_t count;
};

/* All that the tables say of one MGID. */
struct group {
    unsigned mgid;
    struct zf_group_entry record; /* the first entry that was found; a manager's, if it has one */
    const struct zf_group_spec *spec;
    struct iface_list ifaces;
    struct zf_seen_list holders; /* of an entry that says Member */
    unsigned akey;
};

/* Each is true while it equals the MGID that is being judged. */
struct marks {
    uint16_t belongs;
    uint16_t has_parent;
    uint32_t parent; /* in the sets of components that links join */
};

struct proof {
    struct zf_picture *picture;
    const struct zf_groups_copy *copies;
    struct group groups[ZF_MGID_COUNT];
    struct marks *marks;  /* by component */
    uint16_t *listed_for; /* by interface */
    struct zf_seen_list members;
};

static struct zf_words words_for(const struct group *group)
{
    return group->record.name[0] ? zf_words("group %s (MGID %u)", group->record.name, group->mgid)
                                 : zf_words("MGID %u", group->mgid);
}

#define FAULT(proof, group, component, format, ...)                           \
    zf_find((proof)->picture, ZF_FINDING_MULTICAST, component, "%s: " format, \
            words_for(group).text, __VA_ARGS__)

static uint32_t relayed_bits(const struct proof *proof, const struct zf_seen *component,
                             unsigned mgid, unsigned iface)
{
    const uint8_t *mcprt = proof->copies[component->index].mcprt;

    return mcprt ? zf_load32(mcprt + zf_mcprt_index(mgid, iface) * ZF_MCPRT_ENTRY_BYTES) : 0;
}

static struct zf_group_entry entry_of(const struct proof *proof, const struct zf_seen *component,
                                      unsigned mgid)
{
    const struct zf_groups_copy *copy = &proof->copies[component->index];

    return mgid < copy->entry_count
               ? zf_group_entry_decode(copy->entries + mgid * ZF_GROUP_ENTRY_BYTES)
               : (struct zf_group_entry){0};
}

static void list_ifaces(struct group *group, struct zf_seen *component, unsigned first,
                        uint32_t bits)
{
    for (; bits && first + __builtin_ctz(bits) < component->iface_count; bits &= bits - 1)
        *ZF_APPEND(group->ifaces.items, group->ifaces.count) =
            &component->ifaces[first + __builtin_ctz(bits)];
}

static void collect(struct proof *proof, struct zf_seen *component)
{
    const struct zf_groups_copy *copy = &proof->copies[component->index];

    for (unsigned mgid = 1; mgid < (copy->mcprt ? ZF_MGID_COUNT : copy->entry_count); mgid++) {
        struct group *group = &proof->groups[mgid];
        struct zf_group_entry entry = entry_of(proof, component, mgid);

        if (entry.name[0] && (!group->record.name[0] || component == proof->picture->origin))
            group->record = entry;
        if (entry.member) {
            *ZF_APPEND(group->holders.items, group->holders.count) = component;
            list_ifaces(group, component, 0,
                        entry.ifaces & ~relayed_bits(proof, component, mgid, 0));
        }
        for (unsigned first = 0; first < component->iface_count; first += ZF_MCPRT_BANK_IFACES)
            list_ifaces(group, component, first, relayed_bits(proof, component, mgid, first));
    }
}

/* Who belongs */

static bool belongs(const struct proof *proof, const struct group *group,
                    const struct zf_seen *component)
{
    return proof->marks[component->index].belongs == group->mgid;
}

static void add_member(struct proof *proof, const struct group *group, struct zf_seen *component)
{
    const struct zf_topology *topology = proof->picture->topology;
    const char *partition = group->spec ? group->spec->partition : group->record.partition;
    uint32_t index = partition ? zf_topology_find_partition(topology, partition, NULL) : ZF_NONE;

    if (belongs(proof, group, component))
        return;
    proof->marks[component->index].belongs = group->mgid;
    *ZF_APPEND(proof->members.items, proof->members.count) = component;
    if (topology->partition_count &&
        (index == ZF_NONE || !component->spec || !(component->spec->partitions >> index & 1)))
        FAULT(proof, group, component, "%s is in it, but not in its partition", component->name);
}

static void check_holder(struct proof *proof, const struct group *group, struct zf_seen *holder)
{
    struct zf_group_entry entry = entry_of(proof, holder, group->mgid);
    uint32_t relayed = relayed_bits(proof, holder, group->mgid, 0);
    uint64_t roles = zf_load64(proof->copies[holder->index].roles) >> 2 * ZF_OP_UNREL_WRITE_MSG;

    if (entry.joined)
        add_member(proof, group, holder);
    if (!belongs(proof, group, holder))
        FAULT(proof, group, holder, "%s's table makes it a member, which the file does not",
              holder->name);
    if (entry.akey != group->akey)
        FAULT(proof, group, holder, "%s has another Access Key for it than %s has", holder->name,
              group->holders.items[0]->name);
    if ((roles & ZF_OPCODE_ROLE_BOTH) != ZF_OPCODE_ROLE_BOTH)
        FAULT(proof, group, holder, "%s's EnabledMulticastOpCodeSet lacks UnrelWriteMSG",
              holder->name);
    if (relayed != entry.ifaces && (relayed || __builtin_popcount(entry.ifaces) > 1))
        FAULT(proof, group, holder, "%s's entry has EIM 0x%x, but its MCPRT has 0x%x", holder->name,
              entry.ifaces, relayed);
}

static void check_members(struct proof *proof, struct group *group)
{
    const struct zf_component_list *listed = group->spec ? &group->spec->members : NULL;

    if (!group->spec && !group->record.created)
        FAULT(proof, group, group->ifaces.count ? group->ifaces.items[0]->owner : NULL, "%s",
              "the tables have it, but neither the file nor a command made it");
    for (uint32_t i = 0; listed && i < listed->count; i++) {
        struct zf_seen *member = &proof->picture->components[listed->items[i]];

        add_member(proof, group, member);
        if (member->read && !zf_seen_is_external(member) &&
            !entry_of(proof, member, group->mgid).member)
            FAULT(proof, group, member, "%s's table does not make it a member", member->name);
    }
    for (size_t i = 0; i < group->holders.count; i++)
        check_holder(proof, group, group->holders.items[i]);
}

/* The links */

static uint32_t set_of(const struct proof *proof, const struct group *group, uint32_t component)
{
    struct marks *marks = proof->marks;

    while (marks[component].has_parent == group->mgid) {
        uint32_t parent = marks[component].parent;

        if (marks[parent].has_parent == group->mgid)
            marks[component].parent = marks[parent].parent;
        component = parent;
    }
    return component;
}

static void join(struct proof *proof, const struct group *group, const struct zf_seen_iface *iface)
{
    uint32_t near = set_of(proof, group, iface->owner->index);
    uint32_t far = set_of(proof, group, iface->peer->owner->index);

    if (near == far) {
        zf_find(proof->picture, ZF_FINDING_LOOP, iface->owner,
                "%s: the link %s-%s closes a loop, so its packets are copied again and again",
                words_for(group).text, zf_iface_words(iface).text,
                zf_iface_words(iface->peer).text);
        return;
    }
    proof->marks[far].has_parent = group->mgid;
    proof->marks[far].parent = near;
}

static bool has_every_vc(const struct zf_seen_iface *iface)
{
    for (uint32_t vc = 0; vc < iface->vcat.rows; vc++)
        if (!zf_field_get(zf_table_entry(&iface->vcat, vc, 0), ZF_VCAT_ENTRY_VCM))
            return false;
    return true;
}

static void check_passage(struct proof *proof, const struct group *group,
                          const struct zf_seen_iface *iface)
{
    const struct zf_seen *owner = iface->owner;
    bool relays = relayed_bits(proof, owner, group->mgid, iface->number);

    if (!zf_seen_handles(owner, false))
        FAULT(proof, group, owner, "%s", zf_state_words(owner).text);
    else if (iface->state != ZF_ISTATE_UP)
        FAULT(proof, group, owner, "%s", zf_iface_state_words(iface).text);
    else if (iface->control_only)
        FAULT(proof, group, owner, "%s passes only control packets", zf_iface_words(iface).text);
    else if (relays && group->holders.count &&
             !((iface->ingress_akeys & iface->egress_akeys) >> group->akey & 1))
        FAULT(proof, group, owner, "a mask of %s lacks its Access Key", zf_iface_words(iface).text);
    else if (relays && !has_every_vc(iface))
        FAULT(proof, group, owner, "column 0 of the VCAT of %s offers some VC nothing",
              zf_iface_words(iface).text);
}

/* An external has no table, so in a group that a command made, this bit is its membership. */
static void check_loose_end(struct proof *proof, const struct group *group,
                            const struct zf_seen_iface *iface)
{
    struct zf_seen *far = iface->peer->owner;

    if (zf_seen_is_external(far) && !group->spec)
        add_member(proof, group, far);
    if (zf_seen_is_external(far) && belongs(proof, group, far))
        join(proof, group, iface);
    else if (far->read || zf_seen_is_external(far))
        FAULT(proof, group, iface->owner, "%s sends copies to %s, which is not on its tree",
              zf_iface_words(iface).text, far->name);
}

static void check_links(struct proof *proof, const struct group *group)
{
    bool managed = proof->picture->origin;

    for (size_t i = 0; i < group->ifaces.count; i++)
        proof->listed_for[group->ifaces.items[i]->id] = group->mgid;
    for (size_t i = 0; i < group->ifaces.count; i++) {
        const struct zf_seen_iface *iface = group->ifaces.items[i];
        bool both_list = iface->peer && proof->listed_for[iface->peer->id] == group->mgid;

        if (both_list && iface->id < iface->peer->id)
            join(proof, group, iface);
        if (!managed || iface->state == ZF_ISTATE_DOWN)
            continue;
        check_passage(proof, group, iface);
        if (!iface->peer)
            FAULT(proof, group, iface->owner, "%s sends copies to something unknown",
                  zf_iface_words(iface).text);
        else if (!both_list)
            check_loose_end(proof, group, iface);
    }
}

/*
 * What is cut off or unread has a finding of its own, and what is in quarantine is to get nothing.
 */
static void check_reach(struct proof *proof, const struct group *group)
{
    const struct zf_seen *first = NULL;

    for (size_t i = 0; i < proof->members.count; i++) {
        const struct zf_seen *member = proof->members.items[i];

        if (member->absence || zf_seen_is_quarantined(proof->picture, member) ||
            !(member->read || zf_seen_is_opaque(member)))
            continue;
        first = first ? first : member;
        if (set_of(proof, group, member->index) != set_of(proof, group, first->index) &&
            zf_can_meet(first, member))
            FAULT(proof, group, member, "its tree does not lead from %s to %s", first->name,
                  member->name);
    }
}

static void match_file(struct proof *proof)
{
    const struct zf_topology *topology = proof->picture->topology;

    for (uint32_t i = 0; i < topology->group_count; i++) {
        const struct zf_group_spec *spec = &topology->groups[i];
        struct group *group = proof->groups + 1;

        while (group < proof->groups + ZF_MGID_COUNT && strcmp(group->record.name, spec->name) != 0)
            group++;
        if (group == proof->groups + ZF_MGID_COUNT) {
            zf_find(proof->picture, ZF_FINDING_MULTICAST, NULL,
                    "the file has group %s, but no table does", spec->name);
            continue;
        }
        group->spec = spec;
        if (spec->mgid && spec->mgid != group->mgid)
            FAULT(proof, group, NULL, "the file gives it MGID %u", spec->mgid);
    }
}

static void judge(struct proof *proof, struct group *group)
{
    if (!group->record.name[0] && !group->ifaces.count && !group->holders.count)
        return;
    proof->members.count = 0;
    if (group->holders.count)
        group->akey = entry_of(proof, group->holders.items[0], group->mgid).akey;
    if (proof->picture->origin)
        check_members(proof, group);
    check_links(proof, group);
    check_reach(proof, group);
    proof->picture->report->groups++;
}

void zf_groups_prove(struct zf_picture *picture)
{
    struct zf_groups_copy *copies = zf_groups_gather(picture);
    struct proof *proof = zf_alloc(1, sizeof(*proof));

    proof->picture = picture;
    proof->copies = copies;
    proof->marks = zf_alloc(picture->count, sizeof(*proof->marks));
    proof->listed_for = zf_alloc(picture->iface_count, sizeof(*proof->listed_for));
    for (unsigned mgid = 0; mgid < ZF_MGID_COUNT; mgid++)
        proof->groups[mgid].mgid = mgid;
    ZF_EACH_SEEN (component, picture)
        collect(proof, component);
    if (picture->origin)
        match_file(proof);
    for (struct group *group = proof->groups + 1; group < proof->groups + ZF_MGID_COUNT; group++) {
        judge(proof, group);
        free(group->ifaces.items);
        free(group->holders.items);
    }
    zf_groups_copies_free(copies, picture->count);
    free(proof->members.items);
    free(proof->listed_for);
    free(proof->marks);
    free(proof);
}
