/*
 * A member proves its identity by signing a challenge. That comes straight after the write that
 * gives it a CID, and before all else: one that fails is left in C-CFG, with no table written.
 */
#pragma once

#include "control/manager/trust.h"

struct zf_manager;
struct zf_member;

/* A member's. Zeroed memory is a valid start. */
struct zf_admission {
    uint32_t life; /* the member's, when `stage` was set */
    unsigned stage;
    unsigned challenges;
    uint8_t nonce[ZF_CHALLENGE_BYTES];
    const char *refusal;  /* why it was last kept out; NULL once it is admitted */
    struct zf_demand met; /* what it has proved in this life */
};

/* The manager's. Checking signatures is slow, so each of its runs checks only a few. */
struct zf_admission_pace {
    unsigned checked;
    bool backlog;
};

enum zf_standing {
    ZF_ADMITTED, /* or nothing is demanded of it */
    ZF_UNPROVEN, /* as yet: it gains nothing, but what an earlier manager gave it stays */
    ZF_BARRED,   /* it was refused, or failed before it could answer */
};

enum zf_standing zf_member_standing(const struct zf_member *member);

void zf_admissions_resume(struct zf_manager *manager);

/* After a new policy: those of which it demands something else begin afresh. */
void zf_admissions_review(struct zf_manager *manager);
