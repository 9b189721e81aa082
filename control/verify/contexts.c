/* A bridge's Contexts structure must allow what the file does, and no more. */
#include "control/layout/contexts.h"
#include "control/verify/isolation.h"

struct review {
    struct zf_picture *picture;
    struct zf_seen *bridge;
    uint8_t (*rows)[ZF_CONTEXT_GRANT_BYTES];
    bool *wanted; /* beside `rows` */
    size_t count;
};

static bool stands_for(const struct zf_context_grant *grant, const struct zf_seen *peer)
{
    return grant->serial == peer->spec->serial &&
           (peer->absence || !peer->has_cid || grant->gcid == zf_seen_gcid(peer));
}

/* `peer` is NULL for the context itself. One that is away may have a row or not. */
static void expect(const struct review *review, const struct zf_rule *context,
                   enum zf_context_role role, const struct zf_seen *peer)
{
    bool found = peer && (peer->absence || !peer->has_cid);

    for (size_t i = 0; i < review->count; i++) {
        struct zf_context_grant grant = zf_context_grant_decode(review->rows[i]);

        if (grant.context == context->id && grant.role == role &&
            (!peer || stands_for(&grant, peer)))
            found = review->wanted[i] = true;
    }
    if (!found)
        zf_find(review->picture, ZF_FINDING_REGISTER, review->bridge,
                "the ContextGrants of %s lack context '%s'%s%s", review->bridge->name,
                context->name, peer ? " with " : "", peer ? peer->name : "");
}

static void expect_peers(const struct review *review, const struct zf_rule *context,
                         enum zf_context_role role, const struct zf_component_list *peers)
{
    for (uint32_t i = 0; i < peers->count; i++)
        if (peers->items[i] != review->bridge->index)
            expect(review, context, role, &review->picture->components[peers->items[i]]);
}

static void compare(const struct review *review)
{
    const struct zf_rules *contexts = &review->picture->topology->rules[ZF_RULE_CONTEXT];

    for (uint32_t i = 0; i < contexts->count; i++) {
        const struct zf_rule *context = &contexts->items[i];

        if (zf_list_names(&context->components, review->bridge->index)) {
            expect(review, context, ZF_CONTEXT_LISTEN, NULL);
            expect_peers(review, context, ZF_CONTEXT_ACCEPT, &context->peers);
        }
        if (zf_list_names(&context->peers, review->bridge->index))
            expect_peers(review, context, ZF_CONTEXT_SEND, &context->components);
    }
    for (size_t i = 0; i < review->count; i++) {
        struct zf_context_grant grant = zf_context_grant_decode(review->rows[i]);

        if (grant.role && !review->wanted[i])
            zf_find(review->picture, ZF_FINDING_ISOLATION, review->bridge,
                    "the ContextGrants of %s allow more in context %u than the file does",
                    review->bridge->name, grant.context);
    }
}

void zf_contexts_check(struct zf_picture *picture, struct zf_seen *bridge, const uint8_t *structure)
{
    uint64_t first = zf_context_grants_first(structure);
    size_t count = zf_context_grants_end(structure) - first;
    struct review review = {picture, bridge, zf_alloc(count + 1, sizeof(*review.rows)),
                            zf_alloc(count + 1, sizeof(bool)), count};

    if (count) {
        zf_read_later(picture, bridge, "ContextGrants",
                      zf_pointer_get(structure, ZF_CONTEXTS_GrantPTR) +
                          first * sizeof(*review.rows),
                      review.rows, count * sizeof(*review.rows));
        zf_reads_finish(picture);
    }
    if (!bridge->failure)
        compare(&review);
    free(review.rows);
    free(review.wanted);
}
