/*
 * DPDK's memif, made to start and stop in any order. Its client connects only as it starts, and
 * fails without a server, so the control thread starts it again for as long as it has no carrier.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_alarm.h>
#include <rte_interrupts.h>
#include <rte_rwlock.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dataplane/device/ethdev.h"

#define DEFAULT_SOCKET "/run/memif.sock"
#define RETRY_PERIOD (100 * ZF_MILLISECOND)
#define HANDSHAKE_PATIENCE ZF_SECOND

struct memif {
    rte_rwlock_t lock; /* workers read; a restart and a hang-up write */
    bool started;
    bool is_server;
    uint64_t retry_due;
    LIST_ENTRY(memif) among_open;
};

static LIST_HEAD(, memif) open_memifs;
static pthread_mutex_t open_memifs_lock = PTHREAD_MUTEX_INITIALIZER;

static void await_bursts(void)
{
    struct memif *state;

    pthread_mutex_lock(&open_memifs_lock);
    LIST_FOREACH (state, &open_memifs, among_open) {
        rte_rwlock_write_lock(&state->lock);
        rte_rwlock_write_unlock(&state->lock);
    }
    pthread_mutex_unlock(&open_memifs_lock);
}

/*
 * When the peer hangs up, DPDK's interrupt thread bars new bursts and then unmaps the rings,
 * without waiting for a burst that is under way. The driver has no hook between the two, so this
 * takes the place of the C library's function.
 */
__attribute__((used, visibility("default"))) int munmap(void *addr, size_t len)
{
    if (rte_thread_is_intr())
        await_bursts();
    return (int)syscall(SYS_munmap, addr, len);
}

static unsigned burst(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                      unsigned count, bool outward)
{
    struct memif *state = zf_opened_of(device)->state;
    unsigned done = 0;

    if (rte_rwlock_read_trylock(&state->lock))
        return 0;
    if (state->started)
        done = outward ? rte_eth_tx_burst(device->ethdev, queue, frames, count)
                       : rte_eth_rx_burst(device->ethdev, queue, frames, count);
    rte_rwlock_read_unlock(&state->lock);
    return done;
}

static unsigned receive(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                        unsigned count)
{
    return burst(device, queue, frames, count, false);
}

static unsigned transmit(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                         unsigned count)
{
    return burst(device, queue, frames, count, true);
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

/* Alarms ring on DPDK's interrupt thread. The first may overtake what was ready along with it. */
static void await_interrupt_thread(void)
{
    static sem_t rang;

    sem_init(&rang, 0, 0);
    for (unsigned round = 0; round < 2 && rte_eal_alarm_set(1, post, &rang) == 0; round++) {
        while (sem_wait(&rang) && errno == EINTR)
            ;
    }
}

static void restart(struct zf_opened *opened)
{
    struct memif *state = opened->state;

    /* It may still be freeing what a stop would free again. */
    if (state->started)
        await_interrupt_thread();
    rte_rwlock_write_lock(&state->lock);
    if (state->started)
        rte_eth_dev_stop(opened->device.ethdev);
    state->started = rte_eth_dev_start(opened->device.ethdev) == 0;
    rte_rwlock_write_unlock(&state->lock);
    state->retry_due = zf_now() + (state->started ? HANDSHAKE_PATIENCE : RETRY_PERIOD);
}

/* A killed server leaves its socket's file behind, and DPDK would refuse to listen there. */
static void remove_dead_socket(const char *devargs)
{
    const char *path = strstr(devargs, ",socket=");
    struct sockaddr_un address = {AF_UNIX};
    struct stat file;

    if (!strstr(devargs, ",socket-abstract=no"))
        return;
    path = path ? path + strlen(",socket=") : DEFAULT_SOCKET;
    snprintf(address.sun_path, sizeof(address.sun_path), "%.*s", (int)strcspn(path, ","), path);
    if (lstat(address.sun_path, &file) || !S_ISSOCK(file.st_mode))
        return;

    /* A live server turns this type away with another error, and never hears of it. */
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) && errno == ECONNREFUSED)
        unlink(address.sun_path);
    close(fd);
}

static bool open_memif(struct zf_opened *opened, const struct zf_device_config *config,
                       struct zf_error *error)
{
    struct memif *state = opened->state = zf_alloc_aligned(sizeof(*state));
    struct zf_ethdev_plan plan;

    pthread_mutex_lock(&open_memifs_lock);
    LIST_INSERT_HEAD(&open_memifs, state, among_open);
    pthread_mutex_unlock(&open_memifs_lock);
    state->is_server = strstr(config->name, "role=server");
    if (state->is_server)
        remove_dead_socket(config->name);
    if (!zf_ethdev_probe(&opened->device, config->name, error) ||
        !zf_ethdev_prepare(opened, config, &plan, error))
        return false;
    opened->device.receive = receive;
    opened->device.transmit = transmit;
    if (state->is_server) {
        state->started = zf_ethdev_start(&opened->device, error);
        return state->started;
    }
    restart(opened);
    return true;
}

/*
 * The interrupt thread handles a hang-up, of this end or of a peer in the same process, with no
 * lock. It must be done before either end is freed under it.
 */
static void close_memif(struct zf_opened *opened)
{
    struct memif *state = opened->state;

    await_interrupt_thread();
    zf_ethdev_driver.close(opened);
    await_interrupt_thread();
    pthread_mutex_lock(&open_memifs_lock);
    LIST_REMOVE(state, among_open);
    pthread_mutex_unlock(&open_memifs_lock);
}

static bool has_carrier(struct zf_opened *opened)
{
    struct memif *state = opened->state;

    if (zf_ethdev_driver.carrier(opened))
        return true;
    if (!state->is_server && zf_now() >= state->retry_due)
        restart(opened);
    return false;
}

static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    return zf_ethdev_driver.drops(opened);
}

const struct zf_driver zf_memif_driver = {open_memif, close_memif, has_carrier, count_drops};
