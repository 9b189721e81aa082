#include "dataplane/engine/fan_out.h"

#include "dataplane/engine/private.h"

enum {
    COPIES_PER_BATCH = 64,
    COPIES_PER_ROUND = 1024,
    BEHIND_BYTES = 2048,
};

struct exit {
    uint32_t iface;
    uint32_t generation; /* the interface's, when the packet was queued */
};

/* What follows a record's header. The packet follows the exits. */
struct order {
    uint32_t count;
    uint32_t packet_size;
    struct exit exits[];
};

static struct zf_packet_queue *queue_of(struct zf_worker *worker)
{
    return &zf_core_of(worker)->from_workers[worker->index];
}

static uint32_t generation_of(const struct zf_worker *worker, uint32_t iface)
{
    return atomic_load_explicit(&worker->ifaces[iface].generation, memory_order_relaxed);
}

void zf_fan_out(struct zf_worker *worker, const uint8_t *packet, size_t size,
                const uint32_t *egresses, unsigned count)
{
    if (!count)
        return;

    struct zf_packet_queue *queue = queue_of(worker);
    uint32_t bytes = sizeof(struct order) + count * sizeof(struct exit) + size;
    struct zf_record *record = zf_ring_reserve(&queue->producer, sizeof(*record) + bytes);
    if (!record) {
        for (unsigned i = 0; i < count; i++)
            zf_originate_dropped(worker, egresses[i], ZF_DROP_COPY_QUEUE_FULL);
        return;
    }

    struct order *order = (struct order *)zf_record_bytes(record);
    *record = (struct zf_record){.size = bytes};
    order->count = count;
    order->packet_size = size;
    for (unsigned i = 0; i < count; i++)
        order->exits[i] = (struct exit){egresses[i], generation_of(worker, egresses[i])};
    memcpy(order->exits + count, packet, size);
    zf_queue_commit(queue);
    zf_core_of(worker)->copies_wait = true;
}

bool zf_fan_out_is_behind(struct zf_worker *worker)
{
    const struct zf_packet_queue *queue = queue_of(worker);

    return queue->producer.position - queue->consumer.position > BEHIND_BYTES;
}

static void send_copy(struct zf_worker *worker, const struct order *order, struct exit exit)
{
    const struct zf_link *link = zf_iface_link(&worker->ifaces[exit.iface]);

    if (!link || exit.generation != generation_of(worker, exit.iface)) {
        zf_originate_dropped(worker, exit.iface, ZF_DROP_LINK_DOWN);
        return;
    }
    memcpy(worker->scratch, order->exits + order->count, order->packet_size);
    zf_originate(worker, order->packet_size, exit.iface, link);
}

/* Stops only at the end of a record, which may be after `most`. */
static unsigned send_copies(struct zf_worker *worker, unsigned most)
{
    struct zf_record *record;
    unsigned made = 0;

    while (made < most && (record = zf_queue_take(queue_of(worker)))) {
        const struct order *order = (const struct order *)zf_record_bytes(record);

        for (unsigned i = 0; i < order->count; i++) {
            send_copy(worker, order, order->exits[i]);
            if (++made % COPIES_PER_BATCH == 0)
                zf_batch_run(worker);
        }
        zf_queue_release(queue_of(worker));
    }
    zf_batch_run(worker);
    return made;
}

unsigned zf_fan_out_run(struct zf_worker *worker)
{
    unsigned made = 0;

    /* Copies that reach another switch in this node add to the queue. */
    while (made < COPIES_PER_ROUND && zf_queue_waiting(queue_of(worker)))
        made += send_copies(worker, COPIES_PER_ROUND - made);
    zf_core_of(worker)->copies_wait = zf_queue_waiting(queue_of(worker));
    return made;
}
