#include "tests/unit/paging/rig.h"

#include <linux/userfaultfd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/unit.h"

struct rig_media media;
struct zf_error rig_error;

uint8_t rig_pattern(size_t offset)
{
    return (uint8_t)(offset % 251 + 1);
}

static int refuse(struct zf_error *error, int code, const char *words)
{
    zf_error_set(error, "%s", words);
    return code;
}

static int read_media(ZF_UNUSED void *context, struct zf_extent *extents, size_t count,
                      struct zf_error *error)
{
    int code = 0;

    media.reads++;
    for (struct zf_extent *extent = extents; extent < extents + count; extent++) {
        uint64_t page = extent->offset / PAGE;

        extent->done = page < media.poisoned_first || page >= media.poisoned_end;
        if (extent->done)
            memcpy(extent->bytes, media.bytes + extent->offset, extent->size);
        else
            code = refuse(error, ZF_ERR_POISONED, "poisoned");
    }
    return code;
}

static int write_media(ZF_UNUSED void *context, struct zf_extent *extents, size_t count,
                       struct zf_error *error)
{
    if (media.writes_refused)
        return refuse(error, ZF_ERR_MEDIA, "the disk is full");
    for (struct zf_extent *extent = extents; extent < extents + count; extent++) {
        memcpy(media.bytes + extent->offset, extent->bytes, extent->size);
        extent->done = !media.acks_lost;
    }
    return media.acks_lost ? refuse(error, ZF_ERR_TIMEOUT, "timed out") : 0;
}

static int persist_media(ZF_UNUSED void *context, struct zf_error *error)
{
    media.persists++;
    return media.persist_fails ? refuse(error, ZF_ERR_MEDIA, "cannot sync") : 0;
}

static void skip_without_userfaultfd(void)
{
    long fd = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);

    if (fd < 0) {
        fputs("skipped: userfaultfd is not available here\n", stderr);
        _exit(0);
    }
    close((int)fd);
}

struct rig rig_open(struct zf_pager_setup setup)
{
    static bool filled;
    struct rig rig = {0};

    skip_without_userfaultfd();
    for (size_t i = 0; !filled && i < sizeof(media.bytes); i++)
        media.bytes[i] = rig_pattern(i);
    filled = true;
    setup.backing = (struct zf_pager_backing){read_media, write_media, persist_media};
    setup.length = setup.length ? setup.length : sizeof(media.bytes);
    setup.resident_pages = setup.resident_pages ? setup.resident_pages : RIG_PAGES;
    setup.writable = true;
    ck_assert_msg(!zf_pager_service_start(&setup, &rig.service, &rig_error), "%s", rig_error.text);
    rig.bytes = rig.service->pager.window.base;
    return rig;
}

void rig_close(struct rig rig)
{
    zf_pager_service_stop(rig.service);
}

enum call {
    FLUSH,
    REFRESH,
    DISCARD,
    PREFETCH,
    PREFETCH_FOR_STORES,
    NOTHING
};

static int dispatch(struct zf_pager *pager, struct zf_pager_job *job)
{
    switch (job->value) {
    case FLUSH:
        return zf_pager_flush(pager, job->pages, &job->error);
    case REFRESH:
        return zf_pager_refresh(pager, job->pages, &job->error);
    case DISCARD:
        zf_pager_discard(pager, job->pages);
        return 0;
    case NOTHING:
        return 0;
    default:
        return zf_pager_prefetch(pager, job->pages, job->value == PREFETCH_FOR_STORES, &job->error);
    }
}

static int run(struct rig rig, enum call call, struct zf_pages pages)
{
    struct zf_pager_job job = {dispatch, pages, call};
    int code = zf_pager_service_run(rig.service, &job);

    if (code)
        rig_error = job.error;
    return code;
}

int rig_flush(struct rig rig, struct zf_pages pages)
{
    return run(rig, FLUSH, pages);
}

int rig_refresh(struct rig rig, struct zf_pages pages)
{
    return run(rig, REFRESH, pages);
}

void rig_discard(struct rig rig, struct zf_pages pages)
{
    run(rig, DISCARD, pages);
}

int rig_prefetch(struct rig rig, struct zf_pages pages, bool for_stores)
{
    return run(rig, for_stores ? PREFETCH_FOR_STORES : PREFETCH, pages);
}

const struct zf_pager *rig_pager(struct rig rig)
{
    run(rig, NOTHING, ALL_PAGES);
    return &rig.service->pager;
}

size_t rig_resident_pages(struct rig rig)
{
    const struct zf_page_window *window = &rig_pager(rig)->window;
    unsigned char present[RIG_PAGES];
    size_t count = 0;

    ck_assert_int_eq(mincore(window->base, window->pages * PAGE, present), 0);
    for (size_t i = 0; i < window->pages; i++)
        count += present[i] & 1;
    return count;
}
