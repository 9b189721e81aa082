/* Makes and unmakes an IO unit's firmware, and runs its thread. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/io/private.h"

void zf_io_unit_work(struct zf_io_unit *unit)
{
    unit->now = zf_now();
    if (!unit->has_offered && unit->serving) {
        unit->has_offered = true;
        zf_io_mail_start(unit);
    }
    zf_io_connections_notice_reset(unit);
    zf_io_mail_receive(unit);
    zf_io_block_advance(unit);
    if (unit->review_at <= unit->now)
        zf_io_connections_review(unit);
    zf_io_mail_send(unit);
    for (unsigned i = 0; i < ZF_IO_LANES; i++)
        zf_io_lane_publish(&unit->lanes[i]);
}

static void rest(struct zf_io_unit *unit)
{
    struct pollfd bells[ZF_IO_LANES + 1] = {[ZF_IO_LANES] = {unit->wake_fd, POLLIN}};
    uint64_t due = ZF_MIN(unit->review_at, unit->retry_at);
    struct timespec timeout = zf_timespec(due - ZF_MIN(due, unit->now));
    uint8_t rings[64];

    for (unsigned i = 0; i < ZF_IO_LANES; i++) {
        if (!zf_io_lane_arm(&unit->lanes[i]))
            return;
        bells[i] = (struct pollfd){unit->lanes[i].session->bell_fd, POLLIN};
    }
    ppoll(bells, ZF_COUNT(bells), due == ZF_NEVER ? NULL : &timeout, NULL);
    for (size_t i = 0; i < ZF_COUNT(bells); i++)
        if (bells[i].revents && read(bells[i].fd, rings, sizeof(rings)) < 0)
            break;
}

static void *run(void *context)
{
    struct zf_io_unit *unit = context;

    while (!unit->dismissed) {
        zf_io_unit_work(unit);
        rest(unit);
    }
    return NULL;
}

bool zf_io_unit_start(struct zf_io_unit *unit, struct zf_bridge *bridge, struct zf_error *error)
{
    const uint64_t mail = (uint64_t)ZF_HOST_QUEUE_DEPTH * ZF_IO_MESSAGE_MAX;
    const uint64_t data = (uint64_t)ZF_IO_SLOTS * ZF_IO_TRANSFER_MAX + 1; /* a byte for probes */
    sigset_t all, former;

    unit->bridge = bridge;
    for (unsigned i = 0; i < ZF_IO_LANES; i++)
        if (!zf_io_lane_open(&unit->lanes[i], bridge, i == ZF_IO_DATA ? data : mail, error))
            return false;
    unit->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (unit->wake_fd < 0)
        return zf_fail(error, "cannot make a descriptor: %s", strerror(errno));
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);

    int cause = pthread_create(&unit->thread, NULL, run, unit);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (cause)
        return zf_fail(error, "cannot start its thread: %s", strerror(cause));
    pthread_setname_np(unit->thread, "zfab-io");
    unit->started = true;
    return true;
}

/* `unit` may be NULL. */
static const struct zf_io_disk *find_disk(const struct zf_io_unit *unit, uint64_t controller,
                                          uint32_t number)
{
    for (uint32_t slot = 0; unit && slot < unit->controller_count; slot++)
        if (unit->controllers[slot].guid == controller &&
            number < unit->controllers[slot].disk_count)
            return &unit->controllers[slot].disks[number];
    return NULL;
}

static bool open_backing(struct zf_backing *backing, const char *path,
                         const struct zf_logical_unit_spec *spec, const struct zf_io_disk *former,
                         struct zf_error *error)
{
    struct zf_error cause;
    bool opened = former ? zf_backing_share(backing, &former->backing, path, spec, &cause)
                         : zf_backing_open(backing, path, spec, &cause);

    return opened || zf_fail(error, "%.200s %s", path, cause.text);
}

bool zf_io_unit_check(const struct zf_topology *topology, uint32_t component,
                      const struct zf_io_unit *former, struct zf_error *error)
{
    const struct zf_io_spec *io = &topology->components[component].io;
    /* All stay locked to the end, so that a file which is named twice is found. */
    struct zf_backing backings[ZF_IO_UNITS_MAX];
    unsigned count = 0;
    bool usable = true;

    for (uint32_t slot = 0; slot < io->controller_count; slot++) {
        const struct zf_controller_spec *spec = &io->controllers[slot];

        for (uint32_t i = 0; usable && i < spec->unit_count; i++) {
            const struct zf_io_disk *kept = find_disk(former, spec->guid, i);
            char *path = zf_topology_path(topology, spec->units[i].file);

            if (kept || !zf_backing_would_be_made(path, &spec->units[i]))
                usable = open_backing(&backings[count++], path, &spec->units[i], kept, error);
            free(path);
        }
    }
    while (count--) {
        zf_backing_unlock(&backings[count]);
        zf_backing_close(&backings[count]);
    }
    if (!usable)
        zf_error_prefix(error, "IO unit %s", topology->components[component].name);
    return usable;
}

static bool open_disk(struct zf_io_disk *disk, const struct zf_topology *topology,
                      const struct zf_logical_unit_spec *spec, const struct zf_io_disk *former,
                      struct zf_error *error)
{
    char *path = zf_topology_path(topology, spec->file);
    bool opened = open_backing(&disk->backing, path, spec, former, error);

    free(path);
    STAILQ_INIT(&disk->tasks);
    pthread_mutex_init(&disk->moving, NULL);
    disk->tallies[ZF_IO_TALLY_SIZE] = disk->backing.size;
    return opened;
}

/* From the name, so that it stays as it is when other services come and go. */
static uint64_t service_id(const struct zf_controller_spec *spec, uint32_t index)
{
    uint64_t id = 0;

    for (uint32_t i = 0; i < index; i++)
        id += strcmp(spec->services[i], spec->services[index]) == 0;
    for (const char *letter = spec->services[index]; *letter; letter++)
        id = zf_mix64(id << 8 ^ id >> 56 ^ (uint8_t)*letter);
    return id;
}

static bool add_controller(struct zf_io_unit *unit, const struct zf_topology *topology,
                           const struct zf_controller_spec *spec, const struct zf_io_unit *former,
                           struct zf_error *error)
{
    struct zf_io_controller *controller = &unit->controllers[unit->controller_count++];

    snprintf(controller->name, sizeof(controller->name), "%s", spec->name);
    controller->guid = spec->guid;
    controller->service_count = spec->service_count;
    for (uint32_t i = 0; i < spec->service_count; i++) {
        struct zf_io_service_entry *entry = &controller->services[i];

        snprintf(entry->name, sizeof(entry->name), "%s", spec->services[i]);
        entry->id = service_id(spec, i);
    }
    controller->disks = zf_alloc(spec->unit_count, sizeof(*controller->disks));
    for (uint32_t i = 0; i < spec->unit_count; i++) {
        controller->disks[controller->disk_count++].unit = unit;
        if (!open_disk(&controller->disks[i], topology, &spec->units[i],
                       find_disk(former, spec->guid, i), error))
            return false;
    }
    return true;
}

struct zf_io_unit *zf_io_unit_create(const struct zf_topology *topology, uint32_t component,
                                     const struct zf_io_unit *former, struct zf_error *error)
{
    const struct zf_component_spec *spec = &topology->components[component];
    struct zf_io_unit *unit = zf_alloc(1, sizeof(*unit));
    bool made = true;

    snprintf(unit->name, sizeof(unit->name), "%s", spec->name);
    unit->wake_fd = -1;
    unit->review_at = unit->retry_at = ZF_NEVER;
    zf_random_secret(&unit->change_id, sizeof(unit->change_id));
    pthread_mutex_init(&unit->lock, NULL);
    STAILQ_INIT(&unit->done);
    STAILQ_INIT(&unit->put_off);
    for (unsigned i = 0; i < ZF_IO_PEER_GROUPS; i++)
        STAILQ_INIT(&unit->groups[i].letters);
    for (uint32_t i = 0; made && i < spec->io.controller_count; i++)
        made = add_controller(unit, topology, &spec->io.controllers[i], former, error);
    if (made)
        return unit;
    zf_error_prefix(error, "IO unit %s", spec->name);
    zf_io_unit_destroy(unit);
    return NULL;
}

void zf_io_unit_serve(struct zf_io_unit *unit, const struct zf_component_spec *spec)
{
    pthread_mutex_lock(&unit->lock);
    memcpy(unit->ports, spec->io.ports, spec->io.port_count * sizeof(*unit->ports));
    unit->port_count = spec->io.port_count;
    unit->interfaces = spec->interfaces;
    pthread_mutex_unlock(&unit->lock);
    unit->serving = true;
    eventfd_write(unit->wake_fd, 1);
}

void zf_io_unit_set_incarnation(struct zf_io_unit *unit, uint32_t incarnation)
{
    if (atomic_exchange(&unit->incarnation, incarnation) != incarnation)
        eventfd_write(unit->wake_fd, 1);
}

static void *release(void *context)
{
    struct zf_io_unit *unit = context;

    for (uint32_t slot = 0; slot < unit->controller_count; slot++) {
        struct zf_io_controller *controller = &unit->controllers[slot];

        for (uint32_t i = 0; i < controller->disk_count; i++) {
            zf_servant_stop(&controller->disks[i].servant);
            zf_backing_close(&controller->disks[i].backing);
            pthread_mutex_destroy(&controller->disks[i].moving);
        }
        free(controller->disks);
    }
    zf_io_block_release(unit);
    zf_io_mail_release(unit);
    if (unit->wake_fd >= 0)
        close(unit->wake_fd);
    pthread_mutex_destroy(&unit->lock);
    free(unit);
    return NULL;
}

void zf_io_unit_destroy(struct zf_io_unit *unit)
{
    bool syncing = false;
    pthread_t heir;

    if (!unit)
        return;
    unit->dismissed = true;
    if (unit->started) {
        eventfd_write(unit->wake_fd, 1);
        pthread_join(unit->thread, NULL);
    }
    for (uint32_t slot = 0; slot < unit->controller_count; slot++)
        for (uint32_t i = 0; i < unit->controllers[slot].disk_count; i++)
            syncing |= zf_io_disk_let_go(&unit->controllers[slot].disks[i]);
    for (unsigned i = 0; i < ZF_IO_LANES; i++)
        if (unit->lanes[i].session)
            zf_bridge_detach(unit->bridge, unit->lanes[i].session);
    /* A sync can take minutes, and the caller's thread may be the manager's. */
    if (syncing && pthread_create(&heir, NULL, release, unit) == 0)
        pthread_detach(heir);
    else
        release(unit);
}

uint64_t zf_io_unit_tally(const struct zf_io_unit *unit, enum zf_io_unit_tally tally)
{
    return unit->tallies[tally];
}

uint64_t zf_io_disk_tally(const struct zf_io_unit *unit, uint64_t controller, uint32_t number,
                          enum zf_io_disk_tally tally)
{
    const struct zf_io_disk *disk = find_disk(unit, controller, number);

    return disk ? disk->tallies[tally] : 0;
}
