/*
 * The Security structure: the component signs a manager's challenge with a key that stays within.
 */
#include "control/space/security.h"

#include <sodium.h>

#include "base/alloc.h"
#include "control/layout/security.h"
#include "control/space/private.h"

#define AT(state, field) ((state)->bytes + ZF_FIELD_BYTE(ZF_SECURITY_##field))

struct security {
    uint8_t bytes[ZF_SECURITY_BYTES];
    struct zf_identity identity;
};

static void reset(ZF_UNUSED struct zf_space *space, void *state)
{
    struct security *security = state;
    const struct zf_identity *identity = &security->identity;

    zf_structure_start(security->bytes, ZF_LAYOUT_SECURITY);
    zf_field_set(security->bytes, ZF_SECURITY_SecurityCAP_CertificatePresent,
                 !sodium_is_zero(identity->certificate, ZF_SIGNATURE_BYTES));
    memcpy(AT(security, ProjectLayoutUUID), zf_security_layout_uuid, ZF_UUID_BYTES);
    memcpy(AT(security, PublicKey), &identity->pair.public_key, ZF_PUBLIC_KEY_BYTES);
    memcpy(AT(security, Certificate), identity->certificate, ZF_SIGNATURE_BYTES);
}

static void changed(struct zf_space *space, const struct zf_change *change)
{
    struct security *security = space->features[ZF_FEATURE_SECURITY];
    struct zf_challenge challenge = {
        .nonce = AT(security, Challenge),
        .mgr_uuid = space->core + ZF_FIELD_BYTE(ZF_CORE_MGRUUID),
        .serial = zf_field_get(space->core, ZF_CORE_SerialNumber),
        .cid = zf_field_get(space->core, ZF_CORE_CID0),
    };

    if (!zf_field_get(change->actions, ZF_SECURITY_SecurityControl_Sign))
        return;
    zf_challenge_sign(&security->identity.pair, &challenge, AT(security, Response));
    zf_field_set(security->bytes, ZF_SECURITY_Responses,
                 zf_field_get(security->bytes, ZF_SECURITY_Responses) + 1);
}

static bool present(const struct zf_space *space)
{
    const struct security *security = space->features[ZF_FEATURE_SECURITY];

    return security && !sodium_is_zero((const uint8_t *)&security->identity.pair.public_key,
                                       ZF_PUBLIC_KEY_BYTES);
}

static void release(void *state)
{
    sodium_memzero(state, sizeof(struct security));
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("Security", ZF_SPACE_ANY, SECURITY, struct security, bytes, changed),
};

const struct zf_feature zf_feature_security = {
    present, sizeof(struct security), reset, release, areas, ZF_COUNT(areas),
};

void zf_space_set_identity(struct zf_space *space, const struct zf_identity *identity)
{
    struct security *security = space->features[ZF_FEATURE_SECURITY];

    /* A challenge may be under way, which the same identity must not disturb. */
    if (security && identity ? !sodium_memcmp(&security->identity, identity, sizeof(*identity))
                             : !security && !identity)
        return;
    if (!security)
        security = space->features[ZF_FEATURE_SECURITY] = zf_alloc(1, sizeof(*security));
    security->identity = identity ? *identity : (struct zf_identity){0};
    reset(space, security);
    zf_features_refresh(space);
}
