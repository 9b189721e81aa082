/* Large reads and copies between the regions `one` and `two` of host0. It ends by losing `one`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zfab.h>

enum {
    BLOCK = 5000,
    BLOCKS = 300,
    SIZE = BLOCK * BLOCKS,
};

static unsigned char written[SIZE], read_back[SIZE];

#define EXPECT(call, wanted) expect(#call, call, wanted)

static void expect(const char *call, int got, int wanted)
{
    if (got == wanted)
        return;
    fprintf(stderr, "%s gave %d, not %d: %s\n", call, got, wanted, zf_last_error());
    exit(1);
}

/* In reverse order, by puts and gets in turn, and then back by large reads. */
static void copy_in_batches(struct zf_region *to, struct zf_region *from)
{
    struct zf_queue *queue;

    EXPECT(zf_queue_create(to, &queue), 0);
    for (size_t i = 0; i < BLOCKS; i++)
        EXPECT(zf_queue_copy(queue, (BLOCKS - 1 - i) * BLOCK, from, i * BLOCK, BLOCK,
                             i % 2 ? ZF_COPY_PUT : 0, i),
               0);
    EXPECT(zf_queue_drain(queue), 0);
    for (size_t i = 0; i < BLOCKS; i++)
        EXPECT(
            zf_queue_read_large(queue, (BLOCKS - 1 - i) * BLOCK, read_back + i * BLOCK, BLOCK, i),
            0);
    EXPECT(zf_queue_drain(queue), 0);
    EXPECT(memcmp(written, read_back, SIZE), 0);
    zf_queue_destroy(queue);
}

int main(void)
{
    struct zf_host *host;
    struct zf_region *one, *two;

    for (size_t i = 0; i < SIZE; i++)
        written[i] = (unsigned char)(i % 251);
    EXPECT(zf_connect(NULL, "host0", &host), 0);
    EXPECT(zf_region_open(host, "one", 0, &one), 0);
    EXPECT(zf_region_open(host, "two", 0, &two), 0);
    EXPECT(zf_write(one, 0, written, SIZE), 0);
    copy_in_batches(two, one);

    EXPECT(zf_region_copy(two, 3, one, 0, SIZE, 0), 0);
    EXPECT(zf_read_large(two, 3, read_back, SIZE), 0);
    EXPECT(memcmp(written, read_back, SIZE), 0);
    EXPECT(zf_region_copy(two, 0, one, 0, 0, 0), 0);
    EXPECT(zf_region_copy(two, 0, NULL, 0, 1, 0), ZF_ERR_INVALID);
    EXPECT(zf_region_copy(two, 0, one, 0, 1, 2), ZF_ERR_INVALID);
    EXPECT(zf_region_copy(one, 9, one, 0, 10, 0), ZF_ERR_INVALID);
    EXPECT(zf_region_copy(two, 0, one, zf_region_size(one), 1, 0), ZF_ERR_RANGE);

    puts("ready");
    fflush(stdout);
    getchar();
    EXPECT(zf_region_copy(two, 0, one, 0, 1, 0), ZF_ERR_REVOKED);
    EXPECT(zf_read(two, 0, read_back, 1), 0);
    zf_region_close(one);
    zf_region_close(two);
    zf_disconnect(host);
    return 0;
}
