/*
 * adder REGION COUNT BRIDGE...: each bridge adds 1 to the region's first word COUNT times, all at
 * once. Exactly once means that each old value from 0 up is returned to exactly one of them.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <zfab.h>

enum {
    FIRST_BRIDGE = 3,
    BRIDGES_MAX = 16,
    BATCH = 64,
};

static const char *region_name;
static uint64_t each, total;
static atomic_bool *returned;

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "adder: %s: %s\n", what, zf_last_error());
    _Exit(EXIT_FAILURE);
}

static unsigned collect(struct zf_queue *queue)
{
    struct zf_completion done[BATCH];
    int count = zf_queue_wait(queue, done, BATCH, ZF_FOREVER);

    require(count >= 0, "waiting");
    for (int i = 0; i < count; i++) {
        require(!done[i].error, "an add failed");
        require(done[i].value < total, "an add was executed twice");
        require(!atomic_exchange(&returned[done[i].value], 1), "two adds got one old value");
    }
    return count;
}

static void *add_as(void *bridge)
{
    struct zf_host *host;
    struct zf_region *region;
    struct zf_queue *queue;

    require(!zf_connect(NULL, bridge, &host), "connecting");
    require(!zf_region_open(host, region_name, 0, &region), "opening the region");
    require(!zf_queue_create(region, &queue), "making a queue");
    for (uint64_t added = 0, collected = 0; collected < each; collected += collect(queue))
        for (; added < each && zf_queue_pending(queue) < ZF_QUEUE_DEPTH; added++)
            require(!zf_queue_atomic(queue, ZF_ATOMIC_ADD, 0, sizeof(uint64_t), 1, 0, added),
                    "adding");
    require(zf_atomic_add(region, 4, 1, NULL) == ZF_ERR_INVALID, "a misaligned add");
    require(zf_atomic(region, ZF_ATOMIC_ADD, 0, 1, 256, 0, NULL) == ZF_ERR_INVALID,
            "256 in a byte");
    require(zf_atomic_add(region, zf_region_size(region), 1, NULL) == ZF_ERR_RANGE, "past the end");
    zf_queue_destroy(queue);
    zf_region_close(region);
    zf_disconnect(host);
    return NULL;
}

int main(int count, char **words)
{
    pthread_t threads[BRIDGES_MAX];
    int bridges = count - FIRST_BRIDGE;

    require(bridges > 0 && bridges <= BRIDGES_MAX, "usage: adder REGION COUNT BRIDGE...");
    region_name = words[1];
    each = strtoull(words[2], NULL, 10);
    total = each * bridges;
    returned = calloc(total, sizeof(*returned));
    require(returned != NULL, "allocating");
    for (int i = 0; i < bridges; i++)
        require(!pthread_create(&threads[i], NULL, add_as, words[FIRST_BRIDGE + i]), "a thread");
    for (int i = 0; i < bridges; i++)
        pthread_join(threads[i], NULL);
    printf("%" PRIu64 "\n", total);
    free(returned);
    return EXIT_SUCCESS;
}
