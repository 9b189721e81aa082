/* What a component is given at the factory: keys that no register shows or changes. */
#pragma once

#include "control/keys/signing.h"
#include "control/space/space.h"

/* It has a Security structure while it has an identity. The identity is copied, and may be NULL. */
void zf_space_set_identity(struct zf_space *space, const struct zf_identity *identity);

/* `event` is a literal such as "firmware-activated". `context` is that of the space's hooks. */
typedef void zf_image_report(void *context, const char *event, bool refusal, const char *detail);

/* Gives it an Image structure, for good. Call it at most once. */
void zf_space_set_vendor(struct zf_space *space, const struct zf_public_key *vendor,
                         zf_image_report *report);

/* NULL if it has no Image structure. */
const struct zf_public_key *zf_space_vendor(const struct zf_space *space);

/* For space.c: an image is hashed a slice at a time, so that nothing waits for the whole. */
uint64_t zf_space_image_due(const struct zf_space *space);
void zf_space_image_tick(struct zf_space *space, uint64_t now);
