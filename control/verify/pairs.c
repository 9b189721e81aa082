/* The permitted pairs: each request must reach its responder, and each response must come back. */
#include "base/compare.h"
#include "control/verify/isolation.h"
#include "dataplane/wire/codes.h"

struct pair {
    struct zf_seen *requester;
    struct zf_seen *responder;
    bool control; /* a manager and a component; else the two ends of a grant */
    bool writes;
    bool signals;  /* a sender and a receiver of a context */
    bool routable; /* both have CIDs, and links join them */
    unsigned akey;
    uint32_t vcs; /* on which requests arrive */
    struct zf_finding *fault;
};

struct pairs {
    struct pair *items;
    size_t count;
};

static struct zf_words entry_words(const struct zf_picture *picture, const struct zf_seen *owner,
                                   const struct zf_seen *peer)
{
    const struct zf_table_copy *table = zf_peer_attributes(owner, peer);

    return zf_row_words(picture, owner, table, zf_row_for(table, peer));
}

static uint64_t ssap_get(const struct zf_seen *owner, const struct zf_seen *peer,
                         enum zf_packed_name name, zf_control_field wildcard, uint64_t otherwise)
{
    const struct zf_table_copy *table = zf_peer_attributes(owner, peer);

    if (!table->address)
        return otherwise;
    if (owner->ssap_layout && owner->ssap_layout->fields[name])
        return zf_field_get(zf_table_entry(table, zf_row_for(table, peer), 0),
                            owner->ssap_layout->fields[name]);
    return owner->ssap_layout ? zf_field_get(owner->pa, wildcard) : otherwise;
}

static unsigned akey_for(const struct zf_seen *owner, const struct zf_seen *peer)
{
    return ssap_get(owner, peer, ZF_PACKED_AKey, ZF_PA_WildcardAKey, 0);
}

/* An external that has no SSAP to show uses the key that it is expected to. */
static unsigned akey_of_pair(const struct zf_picture *picture, const struct zf_seen *user,
                             const struct zf_seen *memory)
{
    uint64_t shared = zf_seen_akeys(picture, user) & zf_seen_akeys(picture, memory);

    if (!shared || zf_peer_attributes(user, memory)->address)
        return akey_for(user, memory);
    return zf_peer_attributes(memory, user)->address ? akey_for(memory, user)
                                                     : (unsigned)__builtin_ctzll(shared);
}

/* The managers' key is kept from one that takes no control packets and is guarded. */
static bool is_reached_by_managers(const struct zf_picture *picture,
                                   const struct zf_seen *component)
{
    return !zf_seen_is_opaque(component) ||
           (component->has_cid && !picture->topology->partition_count &&
            !zf_seen_is_quarantined(picture, component));
}

static bool is_managed_by(const struct zf_seen *component, const struct zf_seen *manager)
{
    return !component->foreign &&
           !(component->spec && component->spec->hidden && manager->spec->manager != ZF_ROLE_LOCAL);
}

static void add_context(const struct zf_picture *picture, const struct zf_rule *context,
                        struct pairs *pairs)
{
    for (uint32_t i = 0; i < context->components.count; i++) {
        struct zf_seen *receiver = &picture->components[context->components.items[i]];

        for (uint32_t j = 0; j < context->peers.count; j++) {
            struct zf_seen *sender = &picture->components[context->peers.items[j]];

            if (sender != receiver && !sender->foreign && !receiver->foreign &&
                !zf_seen_is_quarantined(picture, sender) &&
                !zf_seen_is_quarantined(picture, receiver))
                *ZF_APPEND(pairs->items, pairs->count) =
                    (struct pair){sender, receiver, .signals = true,
                                  .akey = akey_of_pair(picture, sender, receiver)};
        }
    }
}

static struct pairs list_pairs(const struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;
    struct pairs pairs = {0};

    for (size_t i = 0; i < picture->managers.count; i++) {
        struct zf_seen *manager = picture->managers.items[i];

        ZF_EACH_SEEN (component, picture)
            if (component != manager && is_managed_by(component, manager) &&
                is_reached_by_managers(picture, component))
                *ZF_APPEND(pairs.items, pairs.count) = (struct pair){manager, component, true};
    }
    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];
        struct zf_seen *memory = &picture->components[region->memory];

        for (uint32_t j = 0; j < region->grant_count; j++) {
            struct zf_seen *user = &picture->components[region->grants[j].component];

            if (user != memory && !user->foreign && !memory->foreign &&
                !zf_grant_is_revoked(picture, region, user) &&
                !zf_seen_is_quarantined(picture, user) && !zf_seen_is_quarantined(picture, memory))
                *ZF_APPEND(pairs.items, pairs.count) =
                    (struct pair){user, memory, .writes = region->grants[j].writable,
                                  .akey = akey_of_pair(picture, user, memory)};
        }
    }
    for (uint32_t i = 0; i < topology->rules[ZF_RULE_CONTEXT].count; i++)
        add_context(picture, &topology->rules[ZF_RULE_CONTEXT].items[i], &pairs);
    return pairs;
}

static void note(struct pair *pair, struct zf_finding *fault)
{
    zf_finding_separates(fault, pair->requester, pair->responder);
    pair->fault = pair->fault ? pair->fault : fault;
}

static void refuse(struct zf_picture *picture, struct pair *pair, const struct zf_seen *component,
                   struct zf_words words)
{
    note(pair, zf_find(picture, ZF_FINDING_REGISTER, component, "%s", words.text));
}

static void check_end(struct zf_picture *picture, struct pair *pair, const struct zf_seen *end)
{
    note(pair, end->absence);
    if (!end->read)
        return;
    if (!zf_seen_handles(end, pair->control))
        refuse(picture, pair, end, zf_state_words(end));
    if (!end->has_cid)
        refuse(picture, pair, end, zf_words("%s has no CID: its Core.CV is 0", end->name));
    else if (end->spec && end->spec->has_cid && end->spec->cid != end->cid)
        zf_find(picture, ZF_FINDING_REGISTER, end, "%s has %u in Core.CID0, but the file pins %u",
                end->name, end->cid, end->spec->cid);
    if (end->spec && end->spec->subnet != end->sid)
        zf_find(picture, ZF_FINDING_REGISTER, end,
                "%s has %u in Core.SID0, but the file puts it in subnet %u", end->name, end->sid,
                end->spec->subnet);
}

static void check_opcode(struct zf_picture *picture, struct pair *pair, const struct zf_seen *end,
                         unsigned opcode)
{
    unsigned role = end == pair->requester ? ZF_OPCODE_ROLE_REQUESTER : ZF_OPCODE_ROLE_RESPONDER;
    uint64_t enabled = zf_field_get(end->opcodes, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet);

    if (!zf_pointer_get(end->opcode_set, ZF_OPCODE_SET_OpCodeSetPTR))
        return;
    if (!zf_field_get(end->opcodes, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb))
        refuse(picture, pair, end,
               zf_words("%s handles no data: its OpCodeSetEnb is 0", end->name));
    else if (!(enabled >> (2 * opcode) & role))
        refuse(picture, pair, end,
               zf_words("the EnabledCore64OpCodeSet of %s lacks %s", end->name,
                        opcode == ZF_OP_READ ? "Read" : "Write"));
}

static void check_permission(struct zf_picture *picture, struct pair *pair,
                             const struct zf_seen *end, const struct zf_seen *peer)
{
    bool requests = end == pair->requester;
    uint64_t access = ssap_get(end, peer, requests ? ZF_PACKED_ACREQ : ZF_PACKED_ACRSP,
                               requests ? ZF_PA_WACREQ : ZF_PA_WACRSP, ZF_AC_FULL_ACCESS);
    bool checks_key = end->pa && zf_field_get(end->pa, ZF_PA_PACAP1Control_AKeyEnb);

    if (!pair->signals)
        check_opcode(picture, pair, end, ZF_OP_READ);
    if (pair->writes)
        check_opcode(picture, pair, end, ZF_OP_WRITE);
    if (access != ZF_AC_FULL_ACCESS && access != ZF_AC_RKEY_REQUIRED)
        refuse(picture, pair, end,
               zf_words("%s gives no access in %s", entry_words(picture, end, peer).text,
                        requests ? "ACREQ" : "ACRSP"));
    if (checks_key && end->ssap_layout && pair->requester->read &&
        akey_for(end, peer) != pair->akey)
        refuse(picture, pair, end,
               zf_words("%s has Access Key %u, but %s sends %u",
                        entry_words(picture, end, peer).text, akey_for(end, peer), peer->name,
                        pair->akey));
}

static void check_ends(struct zf_picture *picture, struct pair *pair)
{
    const struct zf_seen *requester = pair->requester, *responder = pair->responder;
    bool joined = zf_can_meet(requester, responder);

    check_end(picture, pair, requester);
    check_end(picture, pair, responder);
    if (!joined && !requester->absence && !responder->absence)
        note(pair, zf_find(picture, ZF_FINDING_CUT_OFF, responder,
                           "no chain of working links and relays joins %s and %s", requester->name,
                           responder->name));
    pair->routable = joined && requester->has_cid && responder->has_cid;
    if (pair->routable && !pair->control) {
        check_permission(picture, pair, requester, responder);
        check_permission(picture, pair, responder, requester);
    }
}

/* Each relay takes 1 from the deadline, and drops a packet that arrives with 1. */
static void note_fate(struct zf_picture *picture, struct pair *pair, const struct zf_seen *source,
                      struct zf_fate fate)
{
    bool requests = source == pair->requester;
    unsigned deadline =
        zf_field_get(source->core, requests ? ZF_CORE_LLReqDeadline : ZF_CORE_LLRspDeadline);

    zf_finding_separates(fate.fault, source, requests ? pair->responder : pair->requester);
    note(pair, fate.fault);
    if (!pair->control && !fate.fault && deadline && fate.relays >= deadline)
        refuse(picture, pair, source,
               zf_words("the Core.%s of %s is %u, but its packets need %u",
                        requests ? "LLReqDeadline" : "LLRspDeadline", source->name, deadline,
                        fate.relays + 1));
}

/* Managers send on VC 0, and bridges by the first row of their REQ-VCAT. */
static void send_request(struct zf_picture *picture, struct zf_walker *walker, struct pair *pair)
{
    struct zf_seen *source = pair->requester;

    zf_walker_aim(walker, (struct zf_flow_kind){pair->responder, pair->akey, pair->control});

    struct zf_fate fate =
        zf_walk_from(walker, source, pair->control ? NULL : &source->request_vcat, 0);
    pair->vcs = fate.vcs ? fate.vcs : 1;
    note_fate(picture, pair, source, fate);
}

static void send_responses(struct zf_picture *picture, struct zf_walker *walker, struct pair *pair)
{
    struct zf_seen *source = pair->responder;
    const struct zf_table_copy *vcat = &source->response_vcat;

    zf_walker_aim(walker, (struct zf_flow_kind){pair->requester, pair->akey, pair->control});
    for (uint32_t vcs = pair->vcs; vcs; vcs &= vcs - 1) {
        /* An external with fewer VCs than the request used has only row 0 to go by. */
        unsigned row = (unsigned)__builtin_ctz(vcs) < vcat->rows ? __builtin_ctz(vcs) : 0;

        note_fate(picture, pair, source, zf_walk_from(walker, source, vcat, row));
    }
}

static uint64_t request_order(const struct pair *pair)
{
    return (uint64_t)pair->responder->index << 40 | (uint64_t)pair->control << 39 |
           (uint64_t)pair->akey << 32 | pair->requester->index;
}

static uint64_t response_order(const struct pair *pair)
{
    return request_order(
        &(struct pair){pair->responder, pair->requester, pair->control, .akey = pair->akey});
}

static uint64_t identity_order(const struct pair *pair)
{
    return request_order(&(struct pair){pair->requester, pair->responder}) << 1 | !pair->fault;
}

static int compare_pairs(const void *a, const void *b, void *context)
{
    uint64_t (*const *order)(const struct pair *) = context;

    return ZF_COMPARE((*order)(a), (*order)(b));
}

static void sort_pairs(struct pairs *pairs, uint64_t (*order)(const struct pair *))
{
    if (pairs->count)
        qsort_r(pairs->items, pairs->count, sizeof(*pairs->items), compare_pairs, &order);
}

/* Two components count once, however many regions they share. */
static void count_pairs(struct zf_verify_report *report, struct pairs *pairs)
{
    sort_pairs(pairs, identity_order);
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->items[i];

        if (i && pair[-1].requester == pair->requester && pair[-1].responder == pair->responder)
            continue;
        report->pairs++;
        report->unreachable_pairs += pair->fault != NULL;
    }
}

void zf_pairs_prove(struct zf_picture *picture, struct zf_walker *walker)
{
    struct pairs pairs = list_pairs(picture);

    sort_pairs(&pairs, request_order);
    for (size_t i = 0; i < pairs.count; i++) {
        check_ends(picture, &pairs.items[i]);
        if (pairs.items[i].routable)
            send_request(picture, walker, &pairs.items[i]);
    }
    sort_pairs(&pairs, response_order);
    for (size_t i = 0; i < pairs.count; i++)
        if (pairs.items[i].routable)
            send_responses(picture, walker, &pairs.items[i]);
    count_pairs(picture->report, &pairs);
    free(pairs.items);
}
