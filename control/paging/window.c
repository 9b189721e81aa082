#include "control/paging/window.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RESERVATION (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static int result_of(long returned)
{
    return returned < 0 ? -errno : 0;
}

/* Any account may handle its own instructions' faults. Those of system calls take a privilege. */
static int open_userfaultfd(void)
{
    const int flags = O_CLOEXEC | O_NONBLOCK;
    long fd = syscall(SYS_userfaultfd, flags);

    if (fd < 0 && errno == EPERM)
        fd = syscall(SYS_userfaultfd, flags | UFFD_USER_MODE_ONLY);
    return (int)fd;
}

static int open_faults(struct zf_page_window *window, struct zf_error *error)
{
    struct uffdio_api api = {
        .api = UFFD_API,
        .features =
            UFFD_FEATURE_THREAD_ID | (window->writable ? UFFD_FEATURE_PAGEFAULT_FLAG_WP : 0),
    };

    window->empty_file = memfd_create("zfab-failed-page", MFD_CLOEXEC);
    if (window->empty_file >= 0)
        window->faults = open_userfaultfd();
    if (window->faults >= 0 && ioctl(window->faults, UFFDIO_API, &api) == 0)
        return 0;

    int cause = errno;
    if (cause == EMFILE || cause == ENFILE || cause == ENOMEM) {
        zf_error_set(error, "cannot open a userfaultfd: %s; check 'ulimit -n'", strerror(cause));
        return ZF_ERR_FAILED;
    }
    zf_error_set(error,
                 "userfaultfd is not available (%s): it takes Linux 5.11, and in a container a "
                 "seccomp profile that allows it; zf_read() and zf_write() work without it",
                 strerror(cause));
    return ZF_ERR_UNSUPPORTED;
}

static struct uffdio_range range_of(const struct zf_page_window *window, uint64_t first,
                                    uint64_t count)
{
    return (struct uffdio_range){(uintptr_t)zf_window_page(window, first), count * ZF_PAGE_BYTES};
}

/*
 * Takes over pages that were reserved with no access. Were they accessible before they are
 * registered, another thread or mlockall(MCL_FUTURE) could fill them with zeros.
 */
static int adopt(const struct zf_page_window *window, uint64_t first, uint64_t count)
{
    uint8_t *start = zf_window_page(window, first);
    size_t size = count * ZF_PAGE_BYTES;
    struct uffdio_register registration = {
        .range = range_of(window, first, count),
        .mode = UFFDIO_REGISTER_MODE_MISSING | (window->writable ? UFFDIO_REGISTER_MODE_WP : 0),
    };

    /* The sanitizers replace munlock() with nothing. */
    syscall(SYS_munlock, start, size);
    madvise(start, size, MADV_NOHUGEPAGE);
    madvise(start, size, MADV_DONTDUMP);
    /* A child has no pager, and would read zeros where pages are missing. */
    if (madvise(start, size, MADV_DONTFORK) != 0 ||
        ioctl(window->faults, UFFDIO_REGISTER, &registration) != 0)
        return -errno;
    return result_of(mprotect(start, size, PROT_READ | (window->writable ? PROT_WRITE : 0)));
}

int zf_window_open(struct zf_page_window *window, uint64_t pages, bool writable,
                   struct zf_error *error)
{
    *window = (struct zf_page_window){NULL, pages, writable, .faults = -1, .empty_file = -1};
    if (sysconf(_SC_PAGESIZE) != ZF_PAGE_BYTES) {
        zf_error_set(error, "mappings take a kernel with pages of 4 KiB; use zf_read() instead");
        return ZF_ERR_UNSUPPORTED;
    }

    int result = open_faults(window, error);
    if (result)
        return result;

    void *base = mmap(NULL, pages * ZF_PAGE_BYTES, PROT_NONE, RESERVATION, -1, 0);
    if (base == MAP_FAILED) {
        result = -errno;
    } else {
        window->base = base;
        result = adopt(window, 0, pages);
    }
    if (!result)
        return 0;
    zf_error_set(error, "cannot reserve the addresses: %s; map less, or check 'ulimit -v'",
                 strerror(-result));
    return result == -ENOMEM ? ZF_ERR_NO_MEMORY : ZF_ERR_FAILED;
}

void zf_window_disown(struct zf_page_window *window)
{
    if (window->faults >= 0)
        close(window->faults);
    if (window->empty_file >= 0)
        close(window->empty_file);
    *window = (struct zf_page_window){.faults = -1, .empty_file = -1};
}

void zf_window_close(struct zf_page_window *window)
{
    /* First, because missing pages read as zeros once the userfaultfd is closed. */
    if (window->base)
        munmap(window->base, window->pages * ZF_PAGE_BYTES);
    zf_window_disown(window);
}

bool zf_window_next_fault(const struct zf_page_window *window, struct zf_page_fault *fault)
{
    struct uffd_msg message;

    if (read(window->faults, &message, sizeof(message)) != sizeof(message) ||
        message.event != UFFD_EVENT_PAGEFAULT)
        return false;
    *fault = (struct zf_page_fault){
        .page = (message.arg.pagefault.address - (uintptr_t)window->base) / ZF_PAGE_BYTES,
        .thread = (pid_t)message.arg.pagefault.feat.ptid,
        .store = message.arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WRITE,
        .missing = !(message.arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WP),
    };
    return true;
}

void zf_window_wake(const struct zf_page_window *window, uint64_t page)
{
    struct uffdio_range range = range_of(window, page, 1);

    ioctl(window->faults, UFFDIO_WAKE, &range);
}

int zf_window_fill(const struct zf_page_window *window, uint64_t page, const uint8_t *bytes,
                   bool protect)
{
    struct uffdio_copy copy = {
        .dst = (uintptr_t)zf_window_page(window, page),
        .src = (uintptr_t)bytes,
        .len = ZF_PAGE_BYTES,
        .mode = protect && window->writable ? UFFDIO_COPY_MODE_WP : 0,
    };

    return result_of(ioctl(window->faults, UFFDIO_COPY, &copy));
}

int zf_window_protect(const struct zf_page_window *window, uint64_t page, bool protect)
{
    struct uffdio_writeprotect change = {
        .range = range_of(window, page, 1),
        .mode = protect ? UFFDIO_WRITEPROTECT_MODE_WP : 0,
    };

    return result_of(ioctl(window->faults, UFFDIO_WRITEPROTECT, &change));
}

void zf_window_drop(const struct zf_page_window *window, uint64_t first, uint64_t count)
{
    uint8_t *start = zf_window_page(window, first);

    if (!count || madvise(start, count * ZF_PAGE_BYTES, MADV_DONTNEED) == 0)
        return;
    /* The program has called mlockall() since. */
    syscall(SYS_munlock, window->base, window->pages * ZF_PAGE_BYTES);
    madvise(start, count * ZF_PAGE_BYTES, MADV_DONTNEED);
}

/*
 * Past the end of a file the kernel raises SIGBUS itself: with the address, even if the signal is
 * blocked, and as EFAULT in a system call. UFFDIO_POISON would do the same, but takes Linux 6.6.
 */
int zf_window_bar(const struct zf_page_window *window, uint64_t page)
{
    if (mmap(zf_window_page(window, page), ZF_PAGE_BYTES,
             PROT_READ | (window->writable ? PROT_WRITE : 0), MAP_SHARED | MAP_FIXED,
             window->empty_file, (off_t)(page * ZF_PAGE_BYTES)) == MAP_FAILED)
        return -errno;
    zf_window_wake(window, page);
    return 0;
}

int zf_window_unbar(const struct zf_page_window *window, uint64_t page)
{
    if (mmap(zf_window_page(window, page), ZF_PAGE_BYTES, PROT_NONE, RESERVATION | MAP_FIXED, -1,
             0) == MAP_FAILED)
        return -errno;

    int result = adopt(window, page, 1);
    if (result)
        zf_window_bar(window, page);
    return result;
}
