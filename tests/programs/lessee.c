/* Uses leases and an interleaved region of config/pool.yaml. */
#include <stdio.h>
#include <stdlib.h>
#include <zfab.h>

#define SECOND UINT64_C(1000000000)
#define STRIPE 4096

#define EXPECT(call, wanted) expect(#call, call, wanted)

static void expect(const char *call, long long got, long long wanted)
{
    if (got == wanted)
        return;
    fprintf(stderr, "%s gave %lld, not %lld: %s\n", call, got, wanted, zf_last_error());
    exit(1);
}

static void hand_over(struct zf_host *first, struct zf_host *second)
{
    struct zf_region *region, *next;
    uint64_t id, word;

    EXPECT(zf_region_open(first, "spare", 0, &region), ZF_ERR_UNAVAILABLE);
    EXPECT(zf_lease_acquire(first, "spare", 1, 0, &id), ZF_ERR_INVALID);
    EXPECT(zf_lease_acquire(first, "wide", SECOND, 0, &id), ZF_ERR_INVALID);
    EXPECT(zf_lease_acquire(first, "spare", 600 * SECOND, 0, &id), 0);
    EXPECT(zf_region_open(first, "spare", 0, &region), 0);
    EXPECT(zf_atomic_add(region, 1 << 16, 5, &word), 0);
    EXPECT(zf_lease_acquire(second, "spare", SECOND, 0, NULL), ZF_ERR_BUSY);
    EXPECT(zf_lease_release(second, "spare", id), ZF_ERR_REVOKED);

    EXPECT(zf_lease_renew(first, "spare", id, SECOND / 10), 0);
    EXPECT(zf_lease_acquire(second, "spare", 600 * SECOND, 30 * SECOND, NULL), 0);
    EXPECT(zf_write(region, 0, "late", 4), ZF_ERR_REVOKED);
    EXPECT(zf_lease_renew(first, "spare", id, SECOND), ZF_ERR_REVOKED);
    EXPECT(zf_region_open(second, "spare", 0, &next), 0);
    EXPECT(zf_atomic_fetch(next, 1 << 16, &word), 0);
    EXPECT(word == 0, 1);
    zf_region_close(next);
    zf_region_close(region);
    EXPECT(zf_lease_release(second, "spare", 0), 0);
}

/* Each transfer ends in mem1, and it is mem0 that loses its contents. */
static void notice_a_reset(struct zf_host *host)
{
    static char bytes[2 * STRIPE];
    struct zf_region *region;

    EXPECT(zf_region_open(host, "wide", 0, &region), 0);
    EXPECT(zf_write(region, 0, bytes, sizeof(bytes)), 0);
    puts("ready");
    fflush(stdout);
    getchar();
    EXPECT(zf_read(region, 0, bytes, sizeof(bytes)), ZF_ERR_RESET);
    zf_region_close(region);
}

int main(void)
{
    struct zf_host *first, *second;

    EXPECT(zf_connect(NULL, "host0", &first), 0);
    EXPECT(zf_connect(NULL, "host1", &second), 0);
    hand_over(first, second);
    notice_a_reset(first);
    zf_disconnect(first);
    zf_disconnect(second);
    return 0;
}
