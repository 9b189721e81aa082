/* A bridge's grants of contexts, sorted for its worker to search. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "dataplane/endpoint/signals.h"

/* A Listen's `serial` is the life of its context. */
struct grants {
    size_t count;
    struct zf_context_grant items[];
};

/* A peer's packets come with its ID, while programs name it by its serial number. */
static uint64_t peer_key(const struct zf_context_grant *grant)
{
    if (grant->role == ZF_CONTEXT_LISTEN)
        return 0;
    return grant->role == ZF_CONTEXT_SEND ? grant->serial : grant->gcid;
}

static int compare(const void *a, const void *b)
{
    const struct zf_context_grant *left = a, *right = b;

    if (left->context != right->context)
        return left->context < right->context ? -1 : 1;
    if (left->role != right->role)
        return left->role - right->role;
    return ZF_COMPARE(peer_key(left), peer_key(right));
}

static const struct zf_context_grant *find(const struct zf_bridge *bridge,
                                           struct zf_context_grant like)
{
    const struct grants *grants =
        atomic_load_explicit(&bridge->signals->grants, memory_order_acquire);

    /* Its channels share the grants of the one context. */
    if (zf_context_is_io(like.context))
        like.context = ZF_IO_CONTEXT;
    return grants ? bsearch(&like, grants->items, grants->count, sizeof(like), compare) : NULL;
}

uint64_t zf_context_life(const struct zf_bridge *bridge, uint32_t context)
{
    const struct zf_context_grant *grant =
        find(bridge, (struct zf_context_grant){.context = context, .role = ZF_CONTEXT_LISTEN});

    return grant ? grant->serial : 0;
}

void zf_bridge_set_contexts(struct zf_endpoint *endpoint, const struct zf_context_grant *grants,
                            size_t count)
{
    struct zf_bridge *bridge = ZF_CONTAINER(endpoint, struct zf_bridge, endpoint);
    struct grants *sorted = count ? zf_alloc(1, sizeof(*sorted) + count * sizeof(*grants)) : NULL;

    if (!count && !bridge->signals->grants)
        return;
    for (size_t i = 0; i < count; i++) {
        struct zf_context_grant *grant = &sorted->items[sorted->count++];

        *grant = grants[i];
        if (grant->role != ZF_CONTEXT_LISTEN)
            continue;

        uint64_t life = zf_context_life(bridge, grant->context);
        grant->serial = life ? life : ++bridge->signals->lives;
    }
    if (count)
        qsort(sorted->items, count, sizeof(*grants), compare);
    zf_engine_retire(endpoint->engine, (void *)atomic_exchange(&bridge->signals->grants, sorted),
                     free);
}

const struct zf_context_grant *zf_context_admit(const struct zf_bridge *bridge, uint32_t context,
                                                const struct zf_header *header)
{
    uint32_t source = zf_header_source(header, zf_endpoint_settings(&bridge->endpoint)->sid);

    if (!zf_context_life(bridge, context))
        return NULL;
    return find(bridge, (struct zf_context_grant){0, source, context, ZF_CONTEXT_ACCEPT});
}

enum zf_host_status zf_context_locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                      struct zf_translation *page)
{
    const struct zf_host_submission *wish = &zf_operation_detail(bridge, operation)->submission;
    const struct zf_context_grant *grant = find(
        bridge, (struct zf_context_grant){wish->operands[0], 0, wish->argument, ZF_CONTEXT_SEND});

    if (!grant)
        return ZF_HOST_NOT_IN_GROUP;
    bridge->signals->aim = (struct zf_pte){.subnet = 1 + zf_gcid_sid(grant->gcid),
                                           .destination = zf_gcid_cid(grant->gcid),
                                           .valid = true};
    *page = (struct zf_translation){&bridge->signals->aim, operation->sent,
                                    operation->size - operation->sent};
    return ZF_HOST_OK;
}
