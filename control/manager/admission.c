#include "control/manager/admission.h"

#include <sodium.h>

#include "base/audit.h"
#include "control/layout/security.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/optional.h"
#include "control/manager/registers.h"

#define AT(security, field) ((security)->bytes + ZF_FIELD_BYTE(ZF_SECURITY_##field))

enum {
    CHECKS_PER_RUN = 16, /* of up to two signatures each: about 2 ms */
    CHALLENGES_MAX = 8,
};

enum stage {
    FIND,
    FETCH,
    JUDGE,
    EXPEL,
    PASSED,
};

static const char stranger[] = "the file does not name it, and has an 'authority'; add it there";
static const char keyless[] =
    "it has no key to prove its identity with; make one with 'zfab key issue', and give its node "
    "the file by 'identities' or 'identity'";
static const char uncertified[] = "its key has no certificate; make another with 'zfab key issue "
                                  "--authority', or pin it with 'public_key'";
static const char foreign[] = "its certificate is not the authority's for this name and fabric; "
                              "make another with 'zfab key issue --authority'";
static const char unpinned[] = "its key is not its 'public_key'; correct that, or its 'identity'";
static const char forged[] = "its answer to the challenge is not signed by the key that it shows, "
                             "or was made for another exchange";
static const char deaf[] = "its Security structure does not keep the Challenge that is written";

static bool is_stranger(const struct zf_member *member)
{
    return !zf_member_spec(member);
}

static struct zf_demand demand_of(const struct zf_member *member)
{
    const struct zf_trust *trust = member->manager->policy.trust;

    if (trust && is_stranger(member))
        return (struct zf_demand){trust->refuses_strangers ? ZF_PROOF_CERTIFIED : ZF_PROOF_NONE};
    return trust ? trust->demands[member->index] : (struct zf_demand){ZF_PROOF_NONE};
}

static bool is_same(const struct zf_demand *a, const struct zf_demand *b)
{
    return a->kind == b->kind && memcmp(&a->key, &b->key, sizeof(a->key)) == 0;
}

static bool has_passed(const struct zf_member *member)
{
    return member->admission.life == member->life && member->admission.stage == PASSED;
}

enum zf_standing zf_member_standing(const struct zf_member *member)
{
    if (!member->managed || has_passed(member) || demand_of(member).kind == ZF_PROOF_NONE)
        return ZF_ADMITTED;
    return member->admission.refusal || member->failures ? ZF_BARRED : ZF_UNPROVEN;
}

/* One that an earlier manager, or an earlier policy, had let in stops working too. */
static enum zf_outcome refuse(struct zf_member *member, const char *why)
{
    struct zf_manager *manager = member->manager;

    if (member->admission.refusal != why) {
        zf_manager_record(manager, manager->now, member->name, "admission-refused", "%s", why);
        zf_audit(
            ZF_AUDIT(REFUSAL, "admission", .component = member->name, .actor = manager->self->name),
            "%s", why);
    }
    member->admission.refusal = why;
    member->admission.stage = EXPEL;
    if (member != manager->self)
        zf_structure_update(member, member->parts[ZF_PART_CORE],
                            ZF_SETTINGS({ZF_CORE_CControl_ComponentEnb, 0}));
    return ZF_AGAIN;
}

static enum zf_outcome expel(struct zf_member *member)
{
    if (member != member->manager->self)
        member->state = ZF_CSTATE_CFG;
    member->tables_held = false;
    return zf_member_fail(member, "not admitted: %s", member->admission.refusal);
}

static enum zf_outcome pass(struct zf_member *member, const struct zf_demand *demand)
{
    member->admission = (struct zf_admission){member->life, PASSED, .met = *demand};
    return ZF_NEXT;
}

static enum zf_outcome challenge(struct zf_member *member, struct zf_structure *security)
{
    struct zf_admission *admission = &member->admission;

    if (admission->challenges++ == CHALLENGES_MAX)
        return refuse(member, deaf);
    randombytes_buf(admission->nonce, sizeof(admission->nonce));
    memcpy(AT(security, Challenge), admission->nonce, sizeof(admission->nonce));
    zf_field_set(security->bytes, ZF_SECURITY_SecurityControl, 0);
    zf_field_set(security->bytes, ZF_SECURITY_SecurityControl_Sign, 1);
    zf_batch_write(&member->manager->channel, &member->work,
                   (struct zf_label){.layout = ZF_LAYOUT_SECURITY, .field = ZF_SECURITY_Challenge},
                   security->address + ZF_FIELD_BYTE(ZF_SECURITY_Challenge),
                   AT(security, Challenge),
                   ZF_CHALLENGE_BYTES + ZF_FIELD_SPAN(ZF_SECURITY_SecurityControl));
    admission->stage = FETCH;
    return ZF_AGAIN;
}

static enum zf_outcome find(struct zf_member *member)
{
    if (is_stranger(member))
        return refuse(member, stranger);
    if (zf_optional_fetch(member, ZF_LAYOUT_SECURITY) == ZF_AGAIN)
        return ZF_AGAIN;

    struct zf_structure *security = zf_optional(member, ZF_LAYOUT_SECURITY, 0);

    if (!security ||
        memcmp(AT(security, ProjectLayoutUUID), zf_security_layout_uuid, ZF_UUID_BYTES) != 0)
        return refuse(member, keyless);
    return challenge(member, security);
}

/* NULL if it has none. */
static const char *find_fault(const struct zf_member *member, const struct zf_structure *security,
                              const struct zf_demand *demand)
{
    const struct zf_policy *policy = &member->manager->policy;
    struct zf_certified subject = {policy->trust->fabric, member->name, AT(security, PublicKey)};
    struct zf_challenge sent = {member->admission.nonce, policy->mgr_uuid,
                                zf_core_get(member, ZF_CORE_SerialNumber), member->cid};

    if (demand->kind == ZF_PROOF_PINNED) {
        if (memcmp(subject.public_key, &demand->key, ZF_PUBLIC_KEY_BYTES) != 0)
            return unpinned;
    } else if (!zf_field_get(security->bytes, ZF_SECURITY_SecurityCAP_CertificatePresent)) {
        return uncertified;
    } else if (!zf_certificate_holds(&demand->key, &subject, AT(security, Certificate))) {
        return foreign;
    }
    return zf_challenge_is_met(subject.public_key, &sent, AT(security, Response)) ? NULL : forged;
}

static enum zf_outcome judge(struct zf_member *member, const struct zf_demand *demand)
{
    struct zf_manager *manager = member->manager;
    struct zf_structure *security = zf_optional(member, ZF_LAYOUT_SECURITY, 0);
    char fingerprint[17];

    /* It takes writes more than once as yet, so a late copy of an earlier one may have come. */
    if (memcmp(AT(security, Challenge), member->admission.nonce, ZF_CHALLENGE_BYTES) != 0)
        return challenge(member, security);
    if (manager->pace.checked == CHECKS_PER_RUN) {
        manager->pace.backlog = true;
        return ZF_LATER;
    }
    manager->pace.checked++;

    const char *fault = find_fault(member, security, demand);
    if (fault)
        return refuse(member, fault);
    sodium_bin2hex(fingerprint, sizeof(fingerprint), AT(security, PublicKey), 8);
    zf_audit(ZF_AUDIT(GRANT, "admission", .component = member->name, .actor = manager->self->name),
             "proved its identity by the %s public key %s...",
             demand->kind == ZF_PROOF_PINNED ? "pinned" : "certified", fingerprint);
    return pass(member, demand);
}

enum zf_outcome zf_admission_step(struct zf_member *member)
{
    struct zf_admission *admission = &member->admission;
    struct zf_demand demand = demand_of(member);

    if (admission->life != member->life)
        *admission = (struct zf_admission){member->life, FIND, .refusal = admission->refusal};
    if (member->enclosed.lent) /* it has proved itself to the fabric manager */
        return ZF_NEXT;
    if (demand.kind == ZF_PROOF_NONE)
        return pass(member, &demand);
    member->step = ZF_STEP_AUTHENTICATE;
    switch (admission->stage) {
    case FIND:
        return find(member);
    case FETCH:
        zf_structure_read(member, zf_optional(member, ZF_LAYOUT_SECURITY, 0), ZF_SECURITY_Type,
                          ZF_SECURITY_Response);
        admission->stage = JUDGE;
        return ZF_AGAIN;
    case JUDGE:
        return is_stranger(member) ? refuse(member, stranger) : judge(member, &demand);
    default:
        return expel(member);
    }
}

void zf_admissions_resume(struct zf_manager *manager)
{
    if (manager->pace.backlog)
        zf_agenda_wake_queue(&manager->agenda, ZF_QUEUE_LATER);
    manager->pace = (struct zf_admission_pace){0};
}

void zf_admissions_review(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];
        struct zf_demand demand = demand_of(member);
        bool unproven = demand.kind != ZF_PROOF_NONE && !is_same(&demand, &member->admission.met);

        if (member->admission.refusal && member->phase == ZF_FAILED) {
            member->failures = 0;
            member->retry_at = manager->now;
        } else if (has_passed(member) && unproven && !member->departed) {
            zf_member_begin(member, NULL);
        }
    }
}
