/*
 * Uses libzfab with a heap that runs out at one allocation after another. Each call must fail with
 * ZF_ERR_NO_MEMORY, and leave the handles fit for the next try. test_library.py has its fabric.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zfab.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define REAL(name) "__interceptor_" name
#else
#define REAL(name) "__libc_" name
#endif

/* These run before the sanitizer has started. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

void *real_malloc(size_t size) __asm__(REAL("malloc"));
void *real_calloc(size_t count, size_t size) __asm__(REAL("calloc"));
void *real_realloc(void *memory, size_t size) __asm__(REAL("realloc"));

/* Negative for no limit. Only the caller starves: the sanitizer dies if a new thread has no heap.
 */
static _Thread_local volatile long allowance = -1;

EARLY static int may_allocate(void)
{
    if (allowance == 0) {
        errno = ENOMEM;
        return 0;
    }
    if (allowance > 0)
        allowance--;
    return 1;
}

EARLY void *malloc(size_t size)
{
    return may_allocate() ? real_malloc(size) : NULL;
}

EARLY void *calloc(size_t nmemb, size_t size)
{
    return may_allocate() ? real_calloc(nmemb, size) : NULL;
}

EARLY void *realloc(void *ptr, size_t size)
{
    return may_allocate() ? real_realloc(ptr, size) : NULL;
}

/* Repeats `call`, which must need the heap, with ever more of that until it succeeds. */
#define STARVE(call)                                     \
    for (long limit = 0;; limit += 1 + limit / 16) {     \
        allowance = limit;                               \
        int code = (call);                               \
        allowance = -1;                                  \
        if (code != ZF_ERR_NO_MEMORY) {                  \
            check(code == 0 && limit > 0, #call, limit); \
            break;                                       \
        }                                                \
    }

static void check(int holds, const char *what, long limit)
{
    if (holds)
        return;
    fprintf(stderr, "%s, after %ld allocations: %s\n", what, limit, zf_last_error());
    exit(1);
}

static void use_regions(struct zf_host *host)
{
    struct zf_region *region;
    struct zf_inbox *inbox;
    void *memory = NULL;

    STARVE(zf_region_open(host, "scratch", 0, &region));
    STARVE(zf_write(region, 0, "fed", 4));
    STARVE(zf_inbox_open_region(region, &inbox));
    STARVE(zf_map(region, 0, 4, 0, &memory));
    check(strcmp(memory, "fed") == 0 && zf_unmap(memory) == 0, "the mapping", 0);
    zf_inbox_close(inbox);
    zf_region_close(region);

    check(zf_lease_acquire(host, "spare", 600000000000, 0, NULL) == 0, "the lease", 0);
    STARVE(zf_lease_renew(host, "spare", 0, 600000000000));
    STARVE(zf_region_open(host, "spare", 0, &region));
    STARVE(zf_write(region, 0, "fed", 4));
    zf_region_close(region);
    check(zf_lease_release(host, "spare", 0) == 0, "the release", 0);
}

static void use_unit(struct zf_host *host, const char *target)
{
    struct zf_io_list *list;
    struct zf_io *io;

    STARVE(zf_io_list(host, &list));
    check(zf_io_list_entry(list, 0) && !zf_io_list_error(list), "the list", 0);
    zf_io_list_free(list);
    STARVE(zf_io_open(host, target, 0, &io));
    zf_io_close(io);
}

/* Given the target of a logical unit, it uses only that. */
int main(int count, char **words)
{
    struct zf_host *host;
    struct zf_inbox *inbox;
    struct zf_outbox *outbox;

    STARVE(zf_connect(NULL, "host0", &host));
    if (count > 1) {
        use_unit(host, words[1]);
        zf_disconnect(host);
        return 0;
    }
    use_regions(host);
    STARVE(zf_inbox_open(host, "in", ZF_INBOX_MESSAGES, 0, &inbox));
    STARVE(zf_outbox_open(host, "out", "host1", &outbox));
    zf_outbox_close(outbox);
    zf_inbox_close(inbox);
    zf_disconnect(host);
    return 0;
}
