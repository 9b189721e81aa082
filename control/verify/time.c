/*
 * Proves that each time domain's responders form a tree, which starts at its grandmaster and has
 * all its members, and that they would still reach the alternate without the grandmaster.
 */
#include "control/layout/precision_time.h"
#include "control/verify/isolation.h"

#define NO_GTC UINT32_MAX

/* One component's chain of structures. */
struct chain {
    uint8_t structures[ZF_PT_STRUCTURES][ZF_PT_BYTES];
    bool accounted[ZF_PT_STRUCTURES]; /* it serves a domain of the file */
};

enum fate {
    UNKNOWN,
    ON_THE_WAY,
    SERVED,
    UNSERVED,
};

/* A component's part in the domain that is being judged. */
struct part {
    const uint8_t *registers; /* NULL if it has none */
    struct zf_seen *responders[2];
    enum fate fate;
    bool survives; /* the loss of the grandmaster */
};

struct proof {
    struct zf_picture *picture;
    struct chain *chains;
    struct part *parts;
    const struct zf_time_domain_spec *domain;
    uint32_t bit;
    struct zf_seen *grandmaster; /* these two are NULL if they can give no time */
    struct zf_seen *alternate;
    bool has_nameless; /* a domain whose ID cannot be told, so any clock may be its */
};

/* The primary and the alternate. */
static const struct way {
    const char *iface_name;
    const char *cid_name;
    zf_control_field iface, cid, sid, has_sid;
} ways[] = {
    {"PTDIface", "PTRspCID", ZF_PT_PTDIface, ZF_PT_PTRspCID, ZF_PT_PTRspSID,
     ZF_PT_PTCTL_PTRspSIDEnb},
    {"AltPTDIface", "AltPTRspCID", ZF_PT_AltPTDIface, ZF_PT_AltPTRspCID, ZF_PT_AltPTRspSID,
     ZF_PT_PTCTL_AltPTRspSIDEnb},
};

#define find(proof, kind, component, format, ...)                                   \
    zf_find((proof)->picture, ZF_FINDING_##kind, component, "domain %s: %s" format, \
            (proof)->domain->name, (component)->name, ##__VA_ARGS__)

static bool exists(const uint8_t *registers)
{
    return zf_field_get(registers, ZF_HEADER_Type) == ZF_PT_TYPE;
}

static bool runs(const uint8_t *registers)
{
    return exists(registers) && (zf_field_get(registers, ZF_PT_PTCTL_PTReqEnb) ||
                                 zf_field_get(registers, ZF_PT_PTCTL_PTGTCEnb));
}

static uint32_t gtc_of(const uint8_t *registers)
{
    return zf_gcid(zf_field_get(registers, ZF_PT_GTCSID), zf_field_get(registers, ZF_PT_GTCCID));
}

/* The first was read with the others behind Core's pointers. */
static void gather(struct zf_picture *picture, struct chain *chains)
{
    _Static_assert((int)ZF_SWITCH_BYTES >= (int)ZF_PT_BYTES, "a structure is read whole");

    ZF_EACH_SEEN (component, picture)
        for (size_t i = 0; component->read && i < component->structure_count; i++)
            if (exists(component->structures[i]))
                memcpy(chains[component->index].structures[0], component->structures[i],
                       ZF_PT_BYTES);
    for (unsigned i = 1; i < ZF_PT_STRUCTURES && picture->topology->time_domain_count; i++) {
        ZF_EACH_SEEN (component, picture) {
            uint8_t(*structures)[ZF_PT_BYTES] = chains[component->index].structures;
            uint64_t next = zf_pointer_get(structures[i - 1], ZF_PT_NextPTPTR);

            if (exists(structures[i - 1]) && next)
                zf_read_later(picture, component, "Precision Time structures", next, structures[i],
                              ZF_PT_BYTES);
        }
        zf_reads_finish(picture);
    }
}

static struct part *part_of(const struct proof *proof, const struct zf_seen *component)
{
    return &proof->parts[component->index];
}

static const uint8_t *first_of(const struct proof *proof, const struct zf_seen *component)
{
    return proof->chains[component->index].structures[0];
}

static bool is_listed(const struct proof *proof, const struct zf_seen *component)
{
    return component->spec && (component->spec->time_domains & proof->bit);
}

static bool is_named_leader(const struct proof *proof, const struct zf_seen *component)
{
    return component->index == proof->domain->grandmaster ||
           component->index == proof->domain->alternate;
}

/* Why its hardware can take no part, or NULL. */
static const char *handicap(const struct proof *proof, const struct zf_seen *component)
{
    const uint8_t *first = first_of(proof, component);

    if (!exists(first))
        return "has no Precision Time structure";
    if (is_named_leader(proof, component) &&
        !(zf_field_get(first, ZF_PT_PTCAP1_PTGTCSup) && zf_field_get(first, ZF_PT_PTCAP1_PTRspSup)))
        return "cannot be a grandmaster, by its PTCAP1";
    if (component->index != proof->domain->grandmaster &&
        !zf_field_get(first, ZF_PT_PTCAP1_PTReqSup))
        return "cannot request the time, by its PTCAP1";
    if (proof->domain->granularity == ZF_GRANULARITY_PS &&
        !zf_field_get(first, ZF_PT_PTCAP1_CompPTGranUnit))
        return "counts in ns, and not in ps";
    return NULL;
}

static struct zf_seen *able_leader(const struct proof *proof, uint32_t index)
{
    struct zf_seen *component = index == ZF_NONE ? NULL : &proof->picture->components[index];

    return component && component->read && !handicap(proof, component) &&
                   !zf_seen_is_quarantined(proof->picture, component)
               ? component
               : NULL;
}

/* The grandmaster's ID or, while that cannot be read, the one that the members still use. */
static uint32_t domain_gtc(const struct proof *proof)
{
    const struct zf_seen *grandmaster = &proof->picture->components[proof->domain->grandmaster];

    if (grandmaster->read)
        return zf_seen_gcid(grandmaster);
    ZF_EACH_SEEN (component, proof->picture)
        if (is_listed(proof, component) && !(component->spec->time_domains & (proof->bit - 1)) &&
            runs(first_of(proof, component)))
            return gtc_of(first_of(proof, component));
    for (unsigned i = 0; proof->alternate && i < ZF_PT_STRUCTURES; i++) {
        const uint8_t *registers = proof->chains[proof->alternate->index].structures[i];

        if (runs(registers) && zf_field_get(registers, ZF_PT_PTCTL_PTGTCEnb))
            return gtc_of(registers);
    }
    return NO_GTC;
}

static void cast(struct proof *proof)
{
    uint32_t gtc = domain_gtc(proof);

    proof->has_nameless |= gtc == NO_GTC;
    ZF_EACH_SEEN (component, proof->picture) {
        struct chain *chain = &proof->chains[component->index];
        struct part *part = part_of(proof, component);

        *part = (struct part){0};
        for (unsigned i = 0; !part->registers && i < ZF_PT_STRUCTURES; i++) {
            if (runs(chain->structures[i]) && gtc_of(chain->structures[i]) == gtc) {
                part->registers = chain->structures[i];
                chain->accounted[i] = true;
            }
        }
    }
}

static void check_settings(struct proof *proof, const struct zf_seen *component)
{
    const uint8_t *registers = part_of(proof, component)->registers;
    bool has_source = zf_field_get(registers, ZF_PT_PTCTL_PTGTCEnb);
    uint64_t period = zf_field_get(registers, ZF_PT_PTRT);

    if (has_source != is_named_leader(proof, component))
        find(proof, TIME, component, " has PTCTL.PTGTCEnb %d, but is %s", has_source,
             has_source ? "neither the grandmaster nor the alternate" : "meant to give the time");
    if (component->index != proof->domain->grandmaster &&
        !zf_field_get(registers, ZF_PT_PTCTL_PTReqEnb))
        find(proof, TIME, component, " has PTCTL.PTReqEnb 0, so it does not follow");
    if (zf_field_get(registers, ZF_PT_PTCTL_PTDGranUnit) !=
        (proof->domain->granularity == ZF_GRANULARITY_PS))
        find(proof, TIME, component, "'s PTCTL.PTDGranUnit is not the file's 'granularity'");
    if (zf_pointer_get(registers, ZF_HEADER_Size) >= ZF_PT_BYTES &&
        period != proof->domain->interval)
        find(proof, TIME, component, "'s PTRT is %" PRIu64 " ns, and not the file's 'interval'",
             period);
}

static void check_passage(struct proof *proof, const struct zf_seen_iface *iface)
{
    if (!zf_field_get(iface->bytes, ZF_IFACE_ICAP1Control_PrecisionTimeEnb))
        find(proof, TIME, iface->owner, ".%u has ICAP1Control.PrecisionTimeEnb 0, on a link in use",
             iface->number);
}

/* The neighbour that would answer, or NULL. */
static struct zf_seen *check_way(struct proof *proof, const struct zf_seen *component,
                                 const struct way *way)
{
    const uint8_t *registers = part_of(proof, component)->registers;
    unsigned number = zf_field_get(registers, way->iface);

    if (number == ZF_PT_NO_IFACE || !zf_field_get(registers, ZF_PT_PTCTL_PTReqEnb))
        return NULL;
    if (number >= component->iface_count || !component->ifaces[number].peer) {
        find(proof, TIME, component, "'s %s is %u, which has no link that is up", way->iface_name,
             number);
        return NULL;
    }

    const struct zf_seen_iface *iface = &component->ifaces[number];
    struct zf_seen *peer = iface->peer->owner;
    const uint8_t *answering = part_of(proof, peer)->registers;
    uint32_t asked = zf_gcid(
        zf_field_get(registers, way->has_sid) ? zf_field_get(registers, way->sid) : component->sid,
        zf_field_get(registers, way->cid));

    if (!peer->read)
        return NULL;
    check_passage(proof, iface);
    check_passage(proof, iface->peer);
    if (asked != zf_seen_gcid(peer))
        find(proof, TIME, component, "'s %s names %s, but interface %u leads to %s, which is %s",
             way->cid_name, zf_gcid_text(asked).text, number, peer->name,
             zf_gcid_text(zf_seen_gcid(peer)).text);
    if (!answering || !zf_field_get(answering, ZF_PT_PTCTL_PTRspEnb))
        find(proof, TIME, peer, " is asked by %s, but is no responder in the domain",
             component->name);
    if (zf_seen_is_quarantined(proof->picture, peer))
        find(proof, TIME, peer, " is in quarantine, but is asked by %s", component->name);
    return answering ? peer : NULL;
}

static void check_part(struct proof *proof, const struct zf_seen *component)
{
    struct part *part = part_of(proof, component);

    if (part->registers) {
        check_settings(proof, component);
        for (size_t i = 0; i < ZF_COUNT(ways); i++)
            part->responders[i] = check_way(proof, component, &ways[i]);
    } else if (component->read && is_listed(proof, component)) {
        if (handicap(proof, component))
            find(proof, UNTIMED, component, " %s", handicap(proof, component));
        else if (proof->grandmaster || proof->alternate)
            find(proof, TIME, component,
                 " is a member, but no structure of its own is enabled with the domain's GTCCID");
    }
}

/* Follows primary responders, and gives all on the way the fate of where they end. */
static void trace(struct proof *proof, struct zf_seen *first)
{
    struct zf_seen *at = first;

    while (at && part_of(proof, at)->fate == UNKNOWN) {
        part_of(proof, at)->fate = ON_THE_WAY;
        at = part_of(proof, at)->responders[0];
    }
    if (at && part_of(proof, at)->fate == ON_THE_WAY)
        find(proof, TIME, at, " asks %s, from which the responders lead back to it",
             part_of(proof, at)->responders[0]->name);

    enum fate fate = at && part_of(proof, at)->fate == SERVED ? SERVED : UNSERVED;
    for (at = first; at && part_of(proof, at)->fate == ON_THE_WAY;
         at = part_of(proof, at)->responders[0])
        part_of(proof, at)->fate = fate;
}

/* For one that asks no one. It is an error only if a neighbour could plainly serve it. */
static void explain_orphan(struct proof *proof, const struct zf_seen *component,
                           const struct zf_seen *leader)
{
    ZF_EACH_IFACE (iface, component) {
        const struct zf_seen *peer = iface->peer ? iface->peer->owner : NULL;

        if (peer && part_of(proof, peer)->fate == SERVED &&
            (peer == leader || (peer->is_switch && peer->state == ZF_CSTATE_UP))) {
            find(proof, TIME, component, " has no responder, though %s could be one", peer->name);
            return;
        }
    }
    if (is_listed(proof, component))
        find(proof, UNTIMED, component, " has no responder: no boundary components lead to %s",
             leader->name);
}

static void check_tree(struct proof *proof, const struct zf_seen *leader)
{
    part_of(proof, leader)->fate = SERVED;
    ZF_EACH_SEEN (component, proof->picture)
        trace(proof, component);
    ZF_EACH_SEEN (component, proof->picture) {
        const uint8_t *registers = part_of(proof, component)->registers;

        if (registers && component != leader &&
            zf_field_get(registers, ZF_PT_PTDIface) == ZF_PT_NO_IFACE &&
            !zf_seen_is_quarantined(proof->picture, component))
            explain_orphan(proof, component, leader);
    }
}

static void check_failover(struct proof *proof)
{
    part_of(proof, proof->alternate)->survives = true;
    for (bool grown = true; grown;) {
        grown = false;
        ZF_EACH_SEEN (component, proof->picture) {
            struct part *part = part_of(proof, component);

            for (size_t i = 0; !part->survives && i < ZF_COUNT(ways); i++) {
                part->survives = component != proof->grandmaster && part->responders[i] &&
                                 part_of(proof, part->responders[i])->survives;
                grown |= part->survives;
            }
        }
    }
    ZF_EACH_SEEN (component, proof->picture) {
        const struct part *part = part_of(proof, component);

        if (is_listed(proof, component) && part->fate == SERVED && !part->survives &&
            component != proof->grandmaster)
            find(proof, UNTIMED, component, " has no way to the alternate, %s, but through %s",
                 proof->alternate->name, proof->grandmaster->name);
    }
}

static void judge(struct proof *proof, uint32_t index)
{
    proof->domain = &proof->picture->topology->time_domains[index];
    proof->bit = 1U << index;
    proof->grandmaster = able_leader(proof, proof->domain->grandmaster);
    proof->alternate = able_leader(proof, proof->domain->alternate);
    cast(proof);
    ZF_EACH_SEEN (component, proof->picture)
        check_part(proof, component);
    if (proof->grandmaster || proof->alternate)
        check_tree(proof, proof->grandmaster ? proof->grandmaster : proof->alternate);
    if (!proof->grandmaster)
        find(proof, UNTIMED, &proof->picture->components[proof->domain->grandmaster],
             ", its grandmaster, gives no time, so its members %s",
             proof->alternate ? "follow the alternate" : "hold over");
    else if (proof->alternate)
        check_failover(proof);
}

void zf_time_prove(struct zf_picture *picture)
{
    /* A local manager that is alone leaves time to the fabric's. */
    if (picture->origin->spec && picture->origin->spec->manager == ZF_ROLE_LOCAL)
        return;

    struct proof proof = {picture, zf_alloc(picture->count, sizeof(*proof.chains)),
                          zf_alloc(picture->count, sizeof(*proof.parts))};

    gather(picture, proof.chains);
    picture->report->time_domains = picture->topology->time_domain_count;
    for (uint32_t i = 0; i < picture->topology->time_domain_count; i++)
        judge(&proof, i);
    ZF_EACH_SEEN (component, picture) {
        const struct chain *chain = &proof.chains[component->index];

        for (unsigned i = 0; !proof.has_nameless && i < ZF_PT_STRUCTURES; i++)
            if (runs(chain->structures[i]) && !chain->accounted[i] && component->spec &&
                component->spec->kind != ZF_KIND_EXTERNAL)
                zf_find(picture, ZF_FINDING_TIME, component,
                        "%s keeps time for GTCCID %s, which leads no domain of the file",
                        component->name, zf_gcid_text(gtc_of(chain->structures[i])).text);
    }
    free(proof.chains);
    free(proof.parts);
}
