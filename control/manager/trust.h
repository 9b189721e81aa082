/* The part of the policy that says who must prove its identity, and by which public key. */
#pragma once

#include "control/keys/signing.h"

enum zf_proof_kind {
    ZF_PROOF_NONE,
    ZF_PROOF_CERTIFIED, /* by any key that the authority has certified for its name */
    ZF_PROOF_PINNED,
};

struct zf_demand {
    enum zf_proof_kind kind;
    struct zf_public_key key; /* the authority's, or its own; zeros with ZF_PROOF_NONE */
};

struct zf_trust {
    const char *fabric;
    bool refuses_strangers;
    struct zf_demand demands[]; /* by component */
};
