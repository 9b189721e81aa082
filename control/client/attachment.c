#include "control/client/attachment.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/doorbell.h"
#include "base/no_memory.h"

#define SLEEP_TIME (50 * ZF_MILLISECOND)
#define SLEEPS_BETWEEN_PINGS 100

struct zf_attachment {
    struct zf_client *client;
    struct zf_host_queue *queue;
    size_t mapped_size;
    int event_fd;
    int bell_fd;
    uint32_t submitted;
    uint32_t published; /* of those submitted */
    uint32_t completed; /* when last looked at */
    uint32_t reaped;
};

static bool map_queue(struct zf_attachment *attachment, int memory_fd, struct zf_error *error)
{
    struct stat status;

    if (attachment->event_fd < 0 || fstat(memory_fd, &status) != 0 ||
        (uint64_t)status.st_size < attachment->mapped_size)
        return zf_fail(error, "the bridge's shared memory did not arrive; check 'ulimit -n'");

    void *memory =
        mmap(NULL, attachment->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (memory == MAP_FAILED && errno == ENOMEM)
        return zf_fail_no_memory(error);
    if (memory == MAP_FAILED)
        return zf_fail(error, "cannot map the bridge's shared memory: %s", strerror(errno));
    attachment->queue = memory;
    return true;
}

/* The release that had those queues names no remedy, and is met after an upgrade in place. */
static bool fail_to_attach(struct zf_error *error)
{
    if (strcmp(error->text, "this node's queues are of version 1") == 0)
        zf_error_set(error, "the node runs an older release of zfab; restart it with this one");
    return false;
}

static bool open_session(struct zf_attachment *attachment, const char *bridge, const char *region,
                         uint64_t data_size, bool with_bell, struct zf_error *error)
{
    json_t *arguments =
        json_pack("{s:s, s:I, s:i, s:b}", "bridge", bridge, "data_size", (json_int_t)data_size,
                  "queue_version", ZF_HOST_QUEUE_VERSION, "bell", with_bell);
    json_t *result = zf_client_call(attachment->client, "attach",
                                    zf_client_optional(arguments, "region", region), error);
    if (!result)
        return fail_to_attach(error);
    json_decref(result);

    int memory_fd = zf_client_take_fd(attachment->client, 0);
    attachment->event_fd = zf_client_take_fd(attachment->client, 1);
    attachment->bell_fd = zf_client_take_fd(attachment->client, 2);
    attachment->mapped_size = ZF_HOST_DATA_OFFSET + data_size;

    bool mapped = map_queue(attachment, memory_fd, error);
    if (memory_fd >= 0)
        close(memory_fd);
    if (mapped && with_bell && attachment->bell_fd < 0)
        return zf_fail(error, "the session's descriptor did not arrive; check 'ulimit -n'");
    return mapped;
}

static struct zf_attachment *attach(const char *socket, const char *bridge, const char *region,
                                    uint64_t data_size, bool with_bell, struct zf_error *error)
{
    struct zf_attachment *attachment = calloc(1, sizeof(*attachment));

    if (!attachment) {
        zf_error_set(error, ZF_NO_MEMORY_TEXT);
        return NULL;
    }
    attachment->event_fd = attachment->bell_fd = -1;
    attachment->client = zf_client_open(socket, 0, error);
    if (attachment->client && open_session(attachment, bridge, region, data_size, with_bell, error))
        return attachment;
    zf_detach(attachment);
    return NULL;
}

struct zf_attachment *zf_attach(const char *socket, const char *bridge, const char *region,
                                uint64_t data_size, struct zf_error *error)
{
    return attach(socket, bridge, region, data_size, false, error);
}

struct zf_attachment *zf_attach_with_bell(const char *socket, const char *bridge,
                                          const char *region, uint64_t data_size,
                                          struct zf_error *error)
{
    struct zf_attachment *attachment = attach(socket, bridge, region, data_size, true, error);

    if (attachment)
        zf_doorbell_arm(&attachment->queue->program_asleep);
    return attachment;
}

void zf_detach(struct zf_attachment *attachment)
{
    if (!attachment)
        return;
    if (attachment->queue)
        munmap(attachment->queue, attachment->mapped_size);
    if (attachment->event_fd >= 0)
        close(attachment->event_fd);
    if (attachment->bell_fd >= 0)
        close(attachment->bell_fd);
    zf_client_close(attachment->client);
    free(attachment);
}

uint8_t *zf_attachment_data(const struct zf_attachment *attachment)
{
    return (uint8_t *)attachment->queue + ZF_HOST_DATA_OFFSET;
}

struct zf_client *zf_attachment_client(const struct zf_attachment *attachment)
{
    return attachment->client;
}

struct zf_host_submission *zf_attachment_stage(struct zf_attachment *attachment)
{
    return &attachment->queue->submissions[attachment->submitted++ % ZF_HOST_QUEUE_DEPTH];
}

void zf_attachment_publish(struct zf_attachment *attachment)
{
    struct zf_host_queue *queue = attachment->queue;

    if (attachment->published == attachment->submitted)
        return;
    attachment->published = attachment->submitted;
    atomic_store_explicit(&queue->submitted, attachment->submitted, memory_order_release);
    zf_doorbell_ring(&queue->worker_asleep, attachment->event_fd);
}

bool zf_attachment_submit(struct zf_attachment *attachment,
                          const struct zf_host_submission *submission)
{
    if (attachment->submitted - attachment->reaped == ZF_HOST_QUEUE_DEPTH)
        return false;
    *zf_attachment_stage(attachment) = *submission;
    zf_attachment_publish(attachment);
    return true;
}

bool zf_attachment_take(struct zf_attachment *attachment, struct zf_host_completion *completion)
{
    const struct zf_host_queue *queue = attachment->queue;

    if (attachment->completed == attachment->reaped)
        attachment->completed = atomic_load_explicit(&queue->completed, memory_order_acquire);
    if (attachment->completed == attachment->reaped || attachment->reaped == attachment->published)
        return false;
    *completion = queue->completions[attachment->reaped++ % ZF_HOST_QUEUE_DEPTH];
    return true;
}

static bool has_completion(const struct zf_attachment *attachment)
{
    return atomic_load_explicit(&attachment->queue->completed, memory_order_acquire) !=
           attachment->reaped;
}

static bool spin_for_completion(const struct zf_attachment *attachment)
{
    uint64_t deadline = zf_now() + ZF_ATTACHMENT_SPIN;

    while (!has_completion(attachment))
        if (zf_now() >= deadline)
            return false;
    return true;
}

static void sleep_on(const struct zf_attachment *attachment, _Atomic uint32_t *word, uint32_t value,
                     uint64_t duration)
{
    struct timespec timeout = zf_timespec(duration);

    zf_doorbell_arm(&attachment->queue->program_asleep);
    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
}

void zf_attachment_sleep(const struct zf_attachment *attachment, _Atomic uint32_t *word,
                         uint32_t value)
{
    sleep_on(attachment, word, value, SLEEP_TIME);
}

void zf_attachment_await(const struct zf_attachment *attachment, uint64_t duration)
{
    sleep_on(attachment, &attachment->queue->completed, attachment->reaped, duration);
}

static bool sleep_for_completion(const struct zf_attachment *attachment)
{
    zf_attachment_sleep(attachment, &attachment->queue->completed, attachment->reaped);
    return has_completion(attachment);
}

/* A dead node's socket closes; only a call that goes unanswered shows up a frozen one. */
static bool node_lives(struct zf_attachment *attachment, unsigned sleeps, struct zf_error *error)
{
    if (sleeps % SLEEPS_BETWEEN_PINGS)
        return zf_client_await_input(attachment->client, -1, error);
    return zf_client_ping(attachment->client, error);
}

bool zf_attachment_reap(struct zf_attachment *attachment, struct zf_host_completion *completion,
                        struct zf_error *error)
{
    if (!spin_for_completion(attachment))
        for (unsigned sleeps = 1; !sleep_for_completion(attachment); sleeps++)
            if (!node_lives(attachment, sleeps, error))
                return false;
    return zf_attachment_take(attachment, completion) ||
           zf_fail(error, "the bridge completed an operation that was not submitted");
}

int zf_attachment_bell(const struct zf_attachment *attachment)
{
    return attachment->bell_fd;
}

/*
 * False if there is a completion after all. Only the rings that came before that look are cleared,
 * so the bell stays readable for as long as a completion waits.
 */
static bool silence_bell(const struct zf_attachment *attachment)
{
    char rings[64];
    int count = 0;

    ioctl(attachment->bell_fd, FIONREAD, &count);
    zf_doorbell_arm(&attachment->queue->program_asleep);
    if (has_completion(attachment))
        return false;
    for (ssize_t got = 1; count > 0 && got > 0; count -= (int)got)
        got = recv(attachment->bell_fd, rings, ZF_MIN((size_t)count, sizeof(rings)), MSG_DONTWAIT);
    return true;
}

bool zf_attachment_await_bell(struct zf_attachment *attachment, uint64_t deadline,
                              struct zf_error *error)
{
    while (!has_completion(attachment) && silence_bell(attachment)) {
        struct pollfd bell = {attachment->bell_fd, POLLIN};
        uint64_t now = zf_now();
        uint64_t left = deadline > now ? deadline - now : 0;
        struct timespec time = zf_timespec(ZF_MIN(left, SLEEPS_BETWEEN_PINGS * SLEEP_TIME));
        int ready = ppoll(&bell, 1, &time, NULL);

        if (has_completion(attachment))
            break;
        /* The node's socket says why, if it can. */
        if (bell.revents & ~POLLIN)
            return node_lives(attachment, 1, error) && node_lives(attachment, 0, error) &&
                   zf_fail(error, "the node has ended the session");
        if (zf_now() >= deadline)
            break;
        if (ready == 0 && !node_lives(attachment, 0, error))
            return false;
    }
    return true;
}

const char *zf_host_status_text(unsigned status)
{
    static const char *const texts[] = {
        [ZF_HOST_TIMED_OUT] = "the request timed out with no response (see 'zfab show drops')",
        [ZF_HOST_MEMORY_RESET] = "the memory was reset, and may have lost what it held",
        [ZF_HOST_UNMAPPED] = "the bridge's ZMMU does not map the address",
        [ZF_HOST_NO_ROUTE] =
            "the bridge has no route to the memory (see 'zfab wait' and 'zfab show routes')",
        [ZF_HOST_NOT_PERMITTED] = "the bridge's SSAP forbids requests to the memory",
        [ZF_HOST_FOREIGN_DOMAIN] = "the bridge may not use R-Keys of that R-Key Domain",
        [ZF_HOST_BRIDGE_DOWN] = "the bridge is not C-Up (see 'zfab wait')",
        [ZF_HOST_OPCODE_OFF] =
            "the operation is disabled in the bridge's OpCode Set, or the other end lacks it",
        [ZF_HOST_BAD_RESPONSE] = "the response does not fit the request",
        [ZF_HOST_ORDER_BROKEN] =
            "an earlier ordered operation of the queue failed; make a new queue",
    };

    return status < ZF_COUNT(texts) && texts[status] ? texts[status]
                                                     : "the bridge rejected the operation";
}
