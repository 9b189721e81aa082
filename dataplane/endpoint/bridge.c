/* Creating a bridge, and attaching programs to it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/shared_memory.h"
#include "base/sparse.h"
#include "base/text.h"
#include "dataplane/endpoint/atp_cache.h"
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/signals.h"
#include "dataplane/endpoint/sod.h"

struct zf_bridge *zf_bridge_create(struct zf_engine *engine, const struct zf_bridge_config *config)
{
    struct zf_bridge *bridge = zf_alloc_aligned(sizeof(*bridge));

    bridge->task = zf_requester_task;
    bridge->epoch = config->epoch;
    bridge->tables = zf_sparse_alloc(sizeof(*bridge->tables));
    bridge->signals = zf_sparse_alloc(sizeof(*bridge->signals));
    bridge->signals_due = ZF_NEVER;
    bridge->cache = zf_cache_create();
    bridge->cache_due = ZF_NEVER;
    bridge->sods = zf_sparse_alloc(sizeof(*bridge->sods));
    bridge->atc = zf_sparse_alloc(sizeof(*bridge->atc));
    bridge->unsent_end = &bridge->unsent_first;
    bridge->published_seating = zf_alloc(1, sizeof(struct zf_seating));
    bridge->endpoint.record_size = sizeof(struct zf_bridge_record);
    zf_endpoint_init(&bridge->endpoint, engine, &zf_requester_stage, config->iface_count,
                     config->worker);
    return bridge;
}

static const struct zf_seating *seating_of(const struct zf_bridge *bridge)
{
    return atomic_load(&bridge->published_seating);
}

void zf_bridge_stop(struct zf_bridge *bridge)
{
    if (bridge->has_task)
        zf_engine_remove_task(bridge->endpoint.engine, bridge->endpoint.worker, &bridge->task);
    bridge->has_task = false;
}

void zf_bridge_destroy(struct zf_bridge *bridge)
{
    for (uint64_t seats = seating_of(bridge)->occupied; seats; seats &= seats - 1)
        zf_bridge_detach(bridge, &seating_of(bridge)->seats[__builtin_ctzll(seats)]->session);
    zf_bridge_stop(bridge);
    zf_cache_destroy(bridge->cache);
    zf_endpoint_release(&bridge->endpoint);
    zf_sparse_free(bridge->tables, sizeof(*bridge->tables));
    free((void *)bridge->signals->grants);
    zf_sparse_free(bridge->signals, sizeof(*bridge->signals));
    zf_sparse_free(bridge->sods, sizeof(*bridge->sods));
    zf_sparse_free(bridge->atc, sizeof(*bridge->atc));
    free((void *)seating_of(bridge));
    free(bridge);
}

struct zf_endpoint *zf_bridge_endpoint(struct zf_bridge *bridge)
{
    return &bridge->endpoint;
}

static void close_session(void *attachment)
{
    struct zf_session *session = &((struct zf_session_state *)attachment)->session;

    zf_shared_memory_destroy(session->queue, ZF_HOST_DATA_OFFSET + session->data_size,
                             session->memory_fd);
    if (session->event_fd >= 0)
        close(session->event_fd);
    if (session->bell_fd >= 0) {
        close(session->bell_fd);
        close(((struct zf_session_state *)attachment)->bell);
    }
    free(attachment);
}

static bool open_session(struct zf_session *session, uint64_t data_size)
{
    session->data_size = data_size;
    session->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (session->event_fd < 0)
        return false;
    session->queue = zf_shared_memory_create("zfab-session", ZF_HOST_DATA_OFFSET + data_size,
                                             &session->memory_fd);
    if (!session->queue)
        return false;
    session->data = (uint8_t *)session->queue + ZF_HOST_DATA_OFFSET;
    session->queue->worker_asleep = 1;
    return true;
}

/*
 * The worker polls a bridge only while a program is attached, so an idle one costs nothing. One
 * with banks goes on being polled, since its cache has lines to return.
 */
static void set_seat(struct zf_bridge *bridge, unsigned seat, struct zf_session_state *attachment)
{
    struct zf_engine *engine = bridge->endpoint.engine;
    struct zf_seating seating = *seating_of(bridge);

    seating.tickets[seat] = ++seating.version;
    seating.seats[seat] = attachment;
    seating.occupied ^= UINT64_C(1) << seat;
    zf_engine_publish(engine, &bridge->published_seating, &seating, sizeof(seating));
    if (attachment && !bridge->has_task) {
        bridge->has_task = true;
        zf_engine_add_task(engine, bridge->endpoint.worker, &bridge->task);
    } else if (!seating.occupied && !zf_endpoint_banks(&bridge->endpoint)) {
        zf_bridge_stop(bridge);
    }
}

struct zf_session *zf_bridge_attach(struct zf_bridge *bridge, uint64_t data_size,
                                    struct zf_error *error)
{
    uint64_t vacant = ~seating_of(bridge)->occupied;

    if (data_size > ZF_SESSION_DATA_MAX) {
        zf_error_set(error, "a session's buffer may be at most %s",
                     zf_size_text(ZF_SESSION_DATA_MAX).text);
        return NULL;
    }
    if (!vacant) {
        zf_error_set(error, "%d programs already use the bridge; try again when one has finished",
                     ZF_BRIDGE_SESSIONS_MAX);
        return NULL;
    }

    struct zf_session_state *attachment = zf_alloc_aligned(sizeof(*attachment));
    attachment->bell = attachment->session.bell_fd = -1;
    if (!open_session(&attachment->session, data_size)) {
        zf_error_set(error, "cannot make a session's shared memory: %s", strerror(errno));
        close_session(attachment);
        return NULL;
    }
    zf_engine_watch(bridge->endpoint.engine, bridge->endpoint.worker, attachment->session.event_fd);
    set_seat(bridge, __builtin_ctzll(vacant), attachment);
    return &attachment->session;
}

bool zf_session_add_bell(struct zf_session *session, struct zf_error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return zf_fail(error, "cannot make a session's descriptor: %s", strerror(errno));
    /* No one reads the worker's end, so a program is to park nothing there. */
    shutdown(ends[0], SHUT_WR);
    session->bell_fd = ends[0];
    ZF_CONTAINER(session, struct zf_session_state, session)->bell = ends[1];
    return true;
}

void zf_session_use_queue_v1(struct zf_session *session)
{
    ZF_CONTAINER(session, struct zf_session_state, session)->queue_is_v1 = true;
}

void zf_bridge_detach(struct zf_bridge *bridge, struct zf_session *session)
{
    struct zf_session_state *attachment = ZF_CONTAINER(session, struct zf_session_state, session);
    unsigned seat = 0;

    while (seating_of(bridge)->seats[seat] != attachment)
        seat++;
    zf_engine_unwatch(bridge->endpoint.engine, bridge->endpoint.worker, session->event_fd);
    set_seat(bridge, seat, NULL);
    zf_engine_retire(bridge->endpoint.engine, attachment, close_session);
}
