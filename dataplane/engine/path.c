/* Paths to other nodes: keep-alives, silence, and the link messages that cross them. */
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dataplane/engine/port_private.h"

/*
 * Keep-alives go, and silence is checked, this many times within a path's patience. One check may
 * have begun before the silence did, and timers run late, so two fewer silent ones end the path.
 */
enum {
    BEATS = 10,
    SILENT_CHECKS_MAX = BEATS - 2
};

/* How soon the workers notice a path that has just been configured. */
#define IDLE_PERIOD (10 * ZF_MILLISECOND)

struct zf_path *zf_port_add_path(struct zf_port *port)
{
    struct zf_path *path = zf_alloc_aligned(sizeof(*path));

    path->port = port;
    port->paths[port->path_count] = path;
    atomic_fetch_add(&port->path_count, 1);
    return path;
}

/* A link message, and where it goes. */
struct letter {
    struct zf_path *path; /* NULL for a greeting */
    const struct zf_station *to;
    uint16_t peer_path_id;
    const struct zf_message *message;
    size_t size; /* with its padding */
};

/* Writes a whole frame, and returns its length. */
static size_t frame_message(struct zf_port *port, uint8_t *out, const struct letter *letter)
{
    struct zf_link_header header = {ZF_LINK_VERSION, ZF_LINK_MESSAGE, 0, letter->peer_path_id,
                                    port->fabric_id};
    uint8_t *start = out + (port->sealed ? ZF_SEAL_SIZE : 0);
    size_t header_size = zf_frame_store_header(start, &port->framing, letter->to, &header);
    struct zf_unsealed frame = {start, header_size, letter->size};
    uint8_t *load = start + header_size;

    memcpy(load, letter->message->bytes, letter->message->size);
    memset(load + letter->message->size, 0, letter->size - letter->message->size);
    if (port->sealed && letter->path)
        zf_seal_on_path(letter->path, letter->peer_path_id, &frame);
    else if (port->sealed)
        zf_seal_greeting(port, &frame);
    else if (port->framing.udp)
        zf_frame_finish_udp(zf_frame_ipv4(load), letter->size);
    return load + letter->size - out;
}

static unsigned capacity(const struct zf_port *port, unsigned mtu)
{
    return zf_frame_capacity(&port->framing, mtu) - (port->sealed ? ZF_SEAL_SIZE : 0);
}

static struct zf_message keep_alive(uint64_t from, uint64_t to)
{
    struct zf_message message = {0};

    zf_message_add(&message,
                   &(struct zf_message_record){ZF_MESSAGE_SESSION, .session = {from, to}});
    return message;
}

void zf_path_configure(struct zf_path *path, const struct zf_path_settings *settings)
{
    struct zf_engine *engine = path->port->engine;

    if (!settings) {
        zf_engine_retire(engine, (void *)atomic_exchange(&path->pulse, NULL), free);
        return;
    }

    struct zf_pulse pulse = {.settings = *settings};
    struct zf_message theirs = keep_alive(settings->session.to, settings->session.from);
    memcpy(pulse.expected, theirs.bytes, sizeof(pulse.expected));
    pulse.keep_alive = keep_alive(settings->session.from, settings->session.to);
    zf_engine_publish(engine, &path->pulse, &pulse, sizeof(pulse));
}

bool zf_path_is_silent(const struct zf_path *path, uint64_t from)
{
    return atomic_load(&path->silent_session) == from;
}

void zf_path_connect(struct zf_path *path, uint32_t iface, uint16_t peer_link_id, unsigned mtu)
{
    struct zf_port *port = path->port;
    const struct zf_pulse *pulse = atomic_load(&path->pulse);
    struct zf_link_header header = {ZF_LINK_VERSION, ZF_LINK_PACKETS, 1, peer_link_id,
                                    port->fabric_id};
    struct zf_link link = zf_port_link(port, &pulse->settings.peer, &header);

    link.path = path;
    link.bundle_room = capacity(port, ZF_MIN(mtu, port->device->mtu));
    link.sealed_path = port->sealed ? pulse->settings.peer_path_id : 0;
    zf_engine_set_link(port->engine, iface, &link);
}

void zf_port_listen(struct zf_port *port, zf_port_listener *listener, void *context)
{
    port->listener = listener;
    port->listener_context = context;
}

enum zf_drop zf_port_deliver_message(struct zf_port *port, const void *message)
{
    return port->listener ? port->listener(port->listener_context, message) : ZF_DROP_NONE;
}

static void post(struct zf_port *port, const struct letter *letter)
{
    uint8_t frame[ZF_RECORD_MAX];

    zf_engine_queue_frame(port->engine, port->home, port->iface, frame,
                          frame_message(port, frame, letter));
}

void zf_port_send_greeting(struct zf_port *port, const struct zf_station *to,
                           const struct zf_message *message)
{
    post(port, &(struct letter){NULL, to, 0, message, message->size});
}

void zf_path_send_message(struct zf_path *path, const struct zf_station *to, uint16_t peer_path_id,
                          const struct zf_message *message, unsigned mtu)
{
    size_t size = mtu ? capacity(path->port, mtu) : message->size;

    post(path->port, &(struct letter){path, to, peer_path_id, message, size});
}

void zf_port_send_arp(struct zf_port *port, const uint8_t *to, const uint8_t *packet, size_t size)
{
    uint8_t frame[ZF_FRAME_HEADER_MAX + ZF_MESSAGE_MAX];
    size_t header_size = zf_frame_store_ethernet(frame, &port->framing, to, ZF_ETHERTYPE_ARP);

    memcpy(frame + header_size, packet, size);
    zf_engine_queue_frame(port->engine, port->home, port->iface, frame, header_size + size);
}

/* The workers' side */

void zf_port_send_queued_frame(struct zf_port *port, const uint8_t *frame, size_t size)
{
    zf_lane_send_frame(&port->lanes[port->home], frame, size);
}

static bool take_keep_alive(const struct zf_port *port, unsigned path_id, const uint8_t *message,
                            size_t size)
{
    if (path_id - 1 >= atomic_load_explicit(&port->path_count, memory_order_acquire))
        return false;

    struct zf_path *path = port->paths[path_id - 1];
    const struct zf_pulse *pulse = atomic_load_explicit(&path->pulse, memory_order_acquire);
    if (!pulse || size < sizeof(pulse->expected) ||
        memcmp(message, pulse->expected, sizeof(pulse->expected)) != 0)
        return false;
    zf_path_hear(path);
    return size == sizeof(pulse->expected) || message[sizeof(pulse->expected)] == ZF_MESSAGE_END;
}

void zf_port_take_message(struct zf_port *port, struct zf_worker *worker, const uint8_t *frame,
                          struct zf_frame_view view)
{
    struct zf_port_message message = {.is_arp = view.kind == ZF_FRAME_ARP};
    const uint8_t *bytes = frame + view.offset;
    size_t size = view.size;

    if (port->sealed && !message.is_arp) {
        message.counter = zf_seal_counter(bytes - ZF_SEAL_SIZE);
        view.offset -= ZF_SEAL_SIZE;
    }
    message.source = zf_frame_source(frame, view);
    if (!message.is_arp) {
        message.link_id = zf_link_header_load(bytes).link_id;
        bytes += ZF_LINK_HEADER_SIZE;
        size -= ZF_LINK_HEADER_SIZE;
        if (take_keep_alive(port, message.link_id, bytes, size))
            return;
    }
    message.size = ZF_MIN(size, sizeof(message.bytes));
    memcpy(message.bytes, bytes, message.size);
    if (!zf_queue_for_control(worker, port->iface, &message, sizeof(message), ZF_RECORD_MESSAGE)) {
        zf_count(&worker->counters.totals.received, 1);
        zf_count_drops(&worker->counters, port->iface, ZF_DROP_CONTROL_QUEUE_FULL, 1);
    }
}

/* Counts each time that all lanes have emptied their receive queues since the last such time. */
static void count_full_polls(struct zf_port *port)
{
    for (struct zf_lane *lane = port->lanes; lane < port->lanes + port->worker_count; lane++) {
        if (lane->first_rx_queue < port->rx_queues &&
            zf_counter_read(&lane->drained_polls) == lane->drained_polls_seen)
            return;
    }
    for (struct zf_lane *lane = port->lanes; lane < port->lanes + port->worker_count; lane++)
        lane->drained_polls_seen = zf_counter_read(&lane->drained_polls);
    port->full_polls++;
}

/*
 * Silence is counted in checks, not in time, and only while the workers keep up. A node that is
 * overloaded, or was not run for a while, therefore does not blame its peer.
 */
static void check_silence(struct zf_path *path, struct zf_worker *worker)
{
    bool kept_up = path->polls_at_check != path->port->full_polls;

    path->polls_at_check = path->port->full_polls;
    if (atomic_exchange_explicit(&path->heard, false, memory_order_relaxed)) {
        path->silent_checks = 0;
    } else if (kept_up && ++path->silent_checks == SILENT_CHECKS_MAX) {
        atomic_store(&path->silent_session, path->session);
        eventfd_write(worker->engine->event_fd, 1);
    }
}

static void beat(struct zf_path *path, const struct zf_pulse *pulse)
{
    uint8_t frame[ZF_FRAME_HEADER_MAX + ZF_SEAL_SIZE + ZF_SESSION_RECORD_SIZE];
    struct letter letter = {path, &pulse->settings.peer, pulse->settings.peer_path_id,
                            &pulse->keep_alive, ZF_SESSION_RECORD_SIZE};

    zf_port_send_queued_frame(path->port, frame, frame_message(path->port, frame, &letter));
}

static uint64_t run_path(struct zf_path *path, struct zf_worker *worker)
{
    const struct zf_pulse *pulse = atomic_load_explicit(&path->pulse, memory_order_acquire);

    if (!pulse)
        return worker->now + IDLE_PERIOD;
    if (path->session != pulse->settings.session.from) {
        path->session = pulse->settings.session.from;
        path->next_beat = path->next_check = 0;
        zf_path_hear(path);
    }
    if (worker->now >= path->next_beat) {
        path->next_beat = worker->now + pulse->settings.peer_patience / BEATS;
        beat(path, pulse);
    }
    if (worker->now >= path->next_check) {
        path->next_check = worker->now + pulse->settings.patience / BEATS;
        check_silence(path, worker);
    }
    return ZF_MIN(path->next_beat, path->next_check);
}

void zf_paths_run(struct zf_port *port, struct zf_worker *worker)
{
    uint32_t count = atomic_load_explicit(&port->path_count, memory_order_acquire);

    count_full_polls(port);
    port->paths_due = worker->now + (count ? ZF_SECOND : 2 * IDLE_PERIOD);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t due = run_path(port->paths[i], worker);

        port->paths_due = ZF_MIN(port->paths_due, due);
    }
    /* A keep-alive is no reason to stay awake, so it is sent here, where it counts as no work. */
    if (zf_lane_has_backlog(&port->lanes[port->home]))
        zf_lane_flush(&port->lanes[port->home], worker);
}
