/*
 * journal REGION FIRST ROUND [COUNT]: appends records from number FIRST on, until COUNT are durable
 * or something fails. Each time that more are durable, it prints the number of the next.
 */
#include <stdio.h>
#include <stdlib.h>
#include <zfab.h>

enum {
    WORDS = 125, /* so that records straddle packets and pages */
    BATCH = 4,
};

/* One batch is flushed, and the next is written with the PU bit. */
static int append(struct zf_region *region, uint32_t first, uint32_t round, int flushes)
{
    uint64_t records[BATCH * WORDS];
    uint64_t offset = (uint64_t)first * WORDS * sizeof(uint64_t);

    for (uint32_t i = 0; i < BATCH * WORDS; i++)
        records[i] = (uint64_t)round << 32 | (first * WORDS + i);
    if (!flushes)
        return zf_write_persistent(region, offset, records, sizeof(records));
    return zf_write(region, offset, records, sizeof(records)) || zf_persist(region);
}

int main(int argc, char **argv)
{
    struct zf_host *host = NULL;
    struct zf_region *region = NULL;

    if (argc < 4)
        return 2;

    uint32_t next = strtoul(argv[2], NULL, 0), round = strtoul(argv[3], NULL, 0);
    uint32_t end = argc > 4 ? next + strtoul(argv[4], NULL, 0) : UINT32_MAX;
    int failed = zf_connect(NULL, NULL, &host) || zf_region_open(host, argv[1], 0, &region);

    while (!failed && next < end && !(failed = append(region, next, round, next / BATCH % 2))) {
        printf("%u\n", next += BATCH);
        fflush(stdout);
    }
    if (failed)
        fprintf(stderr, "%s\n", zf_last_error());
    zf_region_close(region);
    zf_disconnect(host);
    return failed != 0;
}
