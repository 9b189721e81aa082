#include "control/mount/failures.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "control/mount/tree.h"
#include "include/zfab.h"

/* A process has one mount. */
static struct {
    pthread_mutex_t lock;
    struct zf_error last;
    uint64_t last_time;
    struct zf_log_limit limit;
    struct zf_error loss;
    int bell;
} failures = {.lock = PTHREAD_MUTEX_INITIALIZER, .bell = -1};

int zf_tree_complain(int number, const char *format, ...)
{
    struct zf_error cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause.text, sizeof(cause.text), format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&failures.lock);
    uint64_t now = zf_now();
    bool repeated =
        now - failures.last_time < ZF_SECOND && strcmp(cause.text, failures.last.text) == 0;
    if (!repeated && zf_log_allowed(&failures.limit, now)) {
        zf_log(ZF_LOG_WARNING, "%s", cause.text);
        failures.last = cause;
        failures.last_time = now;
    }
    pthread_mutex_unlock(&failures.lock);
    return -number;
}

void zf_failures_set_bell(int fd)
{
    failures.bell = fd;
}

int zf_tree_lose_node(const char *cause)
{
    pthread_mutex_lock(&failures.lock);
    if (!failures.loss.text[0])
        zf_error_set(&failures.loss, "%s", cause);
    pthread_mutex_unlock(&failures.lock);
    eventfd_write(failures.bell, 1);
    return -ENOTCONN;
}

bool zf_failures_node_lost(struct zf_error *cause)
{
    pthread_mutex_lock(&failures.lock);
    bool lost = failures.loss.text[0];
    if (lost)
        *cause = failures.loss;
    pthread_mutex_unlock(&failures.lock);
    return lost;
}

static int errno_for(int code)
{
    switch (code) {
    case ZF_ERR_INVALID:
        return ENOENT;
    case ZF_ERR_DENIED:
        return EACCES;
    /* Ranges are cut to the size at opening, so a wrong one means that this has changed. */
    case ZF_ERR_RANGE:
    case ZF_ERR_REVOKED:
    case ZF_ERR_RESET:
        return ESTALE;
    case ZF_ERR_UNREACHABLE:
        return EHOSTUNREACH;
    case ZF_ERR_TIMEOUT:
        return ETIMEDOUT;
    case ZF_ERR_UNSUPPORTED:
        return EOPNOTSUPP;
    case ZF_ERR_UNAVAILABLE:
    case ZF_ERR_BUSY:
        return EBUSY;
    case ZF_ERR_NO_MEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

int zf_tree_result(int code)
{
    if (code >= 0)
        return 0;
    if (code == ZF_ERR_GONE)
        return zf_tree_lose_node(zf_last_error());
    return zf_tree_complain(errno_for(code), "%s", zf_last_error());
}
