#include "dataplane/media/faults.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"

static struct sigaction former;
static size_t page_size;
static _Thread_local struct zf_guarded last_probed;
static _Thread_local sigjmp_buf *volatile escape;

static bool patch(uintptr_t offset)
{
    *last_probed.failure = EFAULT;
    return mmap(last_probed.bytes + offset / page_size * page_size, page_size,
                PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
                0) != MAP_FAILED;
}

static void on_fault(int signal, siginfo_t *info, ZF_UNUSED void *context)
{
    uintptr_t offset = (uintptr_t)info->si_addr - (uintptr_t)last_probed.bytes;
    bool ours = info->si_code > 0 && offset < last_probed.size;

    if (ours && escape)
        siglongjmp(*escape, 1);
    if (ours && patch(offset))
        return;
    sigaction(signal, &former, NULL);
    raise(signal);
}

/* The signal is not blocked meanwhile, so that a probe need not save and restore the mask. */
static void install(void)
{
    page_size = getpagesize();
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER},
              &former);
}

void zf_faults_catch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, install);
}

static void touch(volatile uint8_t *byte, bool write)
{
    uint8_t value = *byte;

    if (write)
        *byte = value;
}

bool zf_faults_probe(const struct zf_guarded *mapping, uint64_t offset, size_t size, bool write)
{
    sigjmp_buf here;

    last_probed = *mapping;
    if (sigsetjmp(here, 0)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    atomic_signal_fence(memory_order_seq_cst);
    touch(mapping->bytes + offset, write);
    touch(mapping->bytes + offset + size - 1, write);
    escape = NULL;
    return true;
}
