#include "dataplane/engine/purge.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "dataplane/engine/private.h"

#define PAUSE (50 * ZF_MICROSECOND)

struct held_end {
    struct zf_iface *iface;
    const struct zf_link *link; /* NULL if it was down already */
};

struct zf_purge {
    struct zf_engine *engine;
    struct held_end *ends;
    size_t count;
};

static const struct zf_link *hold_down(struct zf_purge *purge, uint32_t id)
{
    struct zf_iface *iface = &purge->engine->ifaces[id];
    const struct zf_link *link = atomic_exchange(&iface->link, NULL);

    *ZF_APPEND(purge->ends, purge->count) = (struct held_end){iface, link};
    return link;
}

struct zf_purge *zf_purge_begin(struct zf_engine *engine, const uint32_t *ifaces, size_t count)
{
    struct zf_purge *purge = zf_copy(&(struct zf_purge){engine}, sizeof(*purge));

    for (size_t i = 0; i < count; i++) {
        const struct zf_link *link = hold_down(purge, ifaces[i]);

        if (link && !link->port)
            hold_down(purge, link->peer);
    }
    zf_engine_supersede(engine, NULL);
    for (uint64_t token = zf_engine_grace_start(engine); !zf_engine_grace_over(engine, token);)
        zf_sleep(PAUSE);
    /* Only now, or a worker that still had a link would have marked its packets as new. */
    for (size_t i = 0; i < purge->count; i++)
        atomic_fetch_add(&purge->ends[i].iface->generation, 1);
    return purge;
}

void zf_purge_end(struct zf_purge *purge)
{
    for (size_t i = 0; i < purge->count; i++)
        if (purge->ends[i].link)
            atomic_store(&purge->ends[i].iface->link, purge->ends[i].link);
    zf_engine_supersede(purge->engine, NULL);
    free(purge->ends);
    free(purge);
}
