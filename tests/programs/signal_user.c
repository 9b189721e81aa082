/* Uses messages, interrupts and watches as a program would, on config/signals.yaml. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zfab.h>

#define PATIENCE_NS 60000000000ULL
#define PATIENCE_MS 60000

enum {
    MESSAGES = 300, /* from each of two senders */
    BUFFERS = 64,
};

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static struct zf_host *hosts[3];

static void expect(int holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s (%s)\n", line, condition, zf_last_error());
    exit(1);
}

static int is_readable(const struct zf_inbox *inbox, int timeout_ms)
{
    return poll(&(struct pollfd){zf_inbox_fd(inbox), POLLIN, 0}, 1, timeout_ms) == 1;
}

/* As an event loop does. */
static struct zf_arrival await(struct zf_inbox *inbox)
{
    struct zf_arrival arrival;
    int result;

    while ((result = zf_inbox_next(inbox, &arrival, 0)) == 0)
        EXPECT(is_readable(inbox, PATIENCE_MS));
    EXPECT(result == 1);
    return arrival;
}

/* Fills `bytes` with a sender's Nth message, and returns its size. */
static size_t compose(unsigned char *bytes, unsigned sender, unsigned number)
{
    static const size_t sizes[] = {1, 3, 255, 256, 257, 512, 4099};
    size_t size = number == 9 ? ZF_MESSAGE_SIZE_MAX : sizes[number % 7];

    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(i + i / 251 + number + 101 * (size_t)sender);
    return size;
}

static void *send_all(void *host)
{
    unsigned sender = host == hosts[1];
    unsigned char *bytes = malloc(ZF_MESSAGE_SIZE_MAX);
    struct zf_outbox *outbox;

    EXPECT(zf_outbox_open(host, "jobs", NULL, &outbox) == 0);
    for (unsigned i = 0; i < MESSAGES; i++)
        EXPECT(zf_outbox_send(outbox, bytes, compose(bytes, sender, i), 0, PATIENCE_NS) == 0);
    zf_outbox_close(outbox);
    free(bytes);
    return NULL;
}

/* With one buffer, the senders often find the receiver not ready. */
static void messages_come_once_and_in_order(void)
{
    static unsigned char wanted[ZF_MESSAGE_SIZE_MAX];
    unsigned next[2] = {0};
    pthread_t threads[2];
    struct zf_inbox *inbox;
    struct zf_arrival arrival;

    EXPECT(!zf_inbox_open(hosts[2], "jobs", ZF_INBOX_MESSAGES | ZF_INBOX_ONE_AT_A_TIME, 0, &inbox));
    for (int i = 0; i < 2; i++)
        EXPECT(pthread_create(&threads[i], NULL, send_all, hosts[i]) == 0);
    while (next[0] + next[1] < 2 * MESSAGES) {
        arrival = await(inbox);

        unsigned sender = strcmp(arrival.sender, "host1") == 0;
        EXPECT(arrival.kind == ZF_ARRIVAL_MESSAGE);
        EXPECT(arrival.size == compose(wanted, sender, next[sender]++));
        EXPECT(memcmp(arrival.bytes, wanted, arrival.size) == 0);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    EXPECT(zf_inbox_next(inbox, &arrival, 0) == 0);
    zf_inbox_close(inbox);
}

static void a_full_inbox_takes_nothing_and_stays_readable(void)
{
    struct zf_outbox *outbox;
    struct zf_inbox *inbox;
    struct zf_arrival arrival;

    EXPECT(zf_inbox_open(hosts[1], "peers", ZF_INBOX_MESSAGES, 0, &inbox) == 0);
    EXPECT(zf_outbox_open(hosts[0], "peers", "host1", &outbox) == 0);
    for (int i = 0; i < BUFFERS; i++)
        EXPECT(zf_outbox_send(outbox, &i, sizeof(i), 0, 0) == 0);
    EXPECT(zf_outbox_send(outbox, "more", 4, 0, 0) == ZF_ERR_BUSY);
    for (int i = 0; i < BUFFERS; i++) {
        EXPECT(is_readable(inbox, PATIENCE_MS) && zf_inbox_next(inbox, &arrival, 0) == 1);
        EXPECT(memcmp(arrival.bytes, &i, sizeof(i)) == 0);
    }
    EXPECT(zf_inbox_next(inbox, &arrival, 0) == 0 && !is_readable(inbox, 0));
    EXPECT(zf_outbox_send(outbox, "", 0, 0, 0) == ZF_ERR_INVALID);
    EXPECT(zf_outbox_send(outbox, "", ZF_MESSAGE_SIZE_MAX + 1, 0, 0) == ZF_ERR_INVALID);
    zf_outbox_close(outbox);
    zf_inbox_close(inbox);
}

/* The last is reliable, and so marks the end. */
static void unreliable_messages_come_whole_and_at_most_once(void)
{
    unsigned char bytes[600], seen[41] = {0};
    struct zf_outbox *outbox;
    struct zf_inbox *inbox;
    unsigned count = 0;

    EXPECT(zf_inbox_open(hosts[0], "peers", ZF_INBOX_MESSAGES, 0, &inbox) == 0);
    EXPECT(zf_outbox_open(hosts[2], "peers", "host0", &outbox) == 0);
    for (int i = 0; i <= 40; i++)
        EXPECT(!zf_outbox_send(outbox, memset(bytes, i, sizeof(bytes)), i % 2 ? 9 : sizeof(bytes),
                               i < 40 ? ZF_SEND_UNRELIABLE : 0, PATIENCE_NS));
    for (; !seen[40]; count++) {
        struct zf_arrival arrival = await(inbox);
        unsigned char number = *(const unsigned char *)arrival.bytes;

        EXPECT(number <= 40 && !seen[number]++);
        EXPECT(arrival.size == (number % 2 ? 9 : sizeof(bytes)));
        EXPECT(memcmp(arrival.bytes, memset(bytes, number, sizeof(bytes)), arrival.size) == 0);
    }
    EXPECT(count > 10);
    zf_outbox_close(outbox);
    zf_inbox_close(inbox);
}

static void interrupts_stay_pending_and_come_once(void)
{
    struct zf_outbox *outbox;
    struct zf_inbox *inbox;

    EXPECT(zf_outbox_open(hosts[1], "jobs", "host2", &outbox) == 0);
    EXPECT(zf_outbox_interrupt(outbox, 0) == 0 && zf_outbox_interrupt(outbox, 63) == 0);
    EXPECT(zf_outbox_interrupt(outbox, 64) == ZF_ERR_INVALID);
    EXPECT(zf_inbox_open(hosts[2], "jobs", ZF_INBOX_INTERRUPTS, 0, &inbox) == 0);
    EXPECT(await(inbox).value == (1ULL << 63 | 1));
    for (unsigned vector = 0; vector < ZF_INTERRUPT_VECTORS; vector++) {
        EXPECT(zf_outbox_interrupt(outbox, vector) == 0);
        EXPECT(await(inbox).value == 1ULL << vector);
    }
    zf_outbox_close(outbox);
    zf_inbox_close(inbox);
}

static void expect_change(struct zf_inbox *inbox, uint64_t tag, uint64_t value)
{
    struct zf_arrival arrival = await(inbox);

    EXPECT(arrival.kind == ZF_ARRIVAL_CHANGE && arrival.tag == tag);
    EXPECT(arrival.size == sizeof(value) && memcmp(arrival.bytes, &value, sizeof(value)) == 0);
}

static void watches_see_writes_and_atomics(void)
{
    const uint64_t zero = 0, wrong = 5;
    struct zf_region *written, *watched;
    struct zf_inbox *inbox;

    EXPECT(zf_region_open(hosts[1], "board", 0, &written) == 0);
    EXPECT(zf_region_open(hosts[2], "board", 0, &watched) == 0);
    EXPECT(zf_inbox_open_region(watched, &inbox) == 0);
    EXPECT(zf_inbox_watch(inbox, 60, &zero, 8, 1) == ZF_ERR_INVALID);
    EXPECT(zf_inbox_watch(inbox, zf_region_size(watched), &zero, 8, 1) == ZF_ERR_RANGE);
    EXPECT(zf_inbox_watch(inbox, 64, &zero, 8, 1) == 0);
    EXPECT(zf_inbox_watch(inbox, 72, &wrong, 8, 2) == 0);
    expect_change(inbox, 2, 0);
    for (uint64_t i = 1; i <= 3; i++) {
        EXPECT(zf_write(written, 64, &i, sizeof(i)) == 0);
        expect_change(inbox, 1, i);
        EXPECT(zf_atomic_add(written, 72, 1, NULL) == 0);
        expect_change(inbox, 2, i);
    }
    EXPECT(zf_inbox_unwatch(inbox, 1) == 0);
    EXPECT(zf_inbox_unwatch(inbox, 1) == ZF_ERR_INVALID);
    EXPECT(zf_write(written, 64, &zero, 8) == 0 && zf_write(written, 72, &wrong, 8) == 0);
    expect_change(inbox, 2, wrong);
    zf_inbox_close(inbox);
    zf_region_close(watched);
    zf_region_close(written);
}

int main(void)
{
    static const char *const names[] = {"host0", "host1", "host2"};

    for (int i = 0; i < 3; i++)
        EXPECT(zf_connect(NULL, names[i], &hosts[i]) == 0);
    messages_come_once_and_in_order();
    a_full_inbox_takes_nothing_and_stays_readable();
    unreliable_messages_come_whole_and_at_most_once();
    interrupts_stay_pending_and_come_once();
    watches_see_writes_and_atomics();
    for (int i = 0; i < 3; i++)
        zf_disconnect(hosts[i]);
    puts("ok");
    return 0;
}
