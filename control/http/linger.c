#include "control/http/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

#define PERIOD (10 * ZF_MILLISECOND)

enum {
    DRAIN_MAX = 16 << 20
};

/* Whether more may come. */
static bool drain(int fd)
{
    ssize_t size = recv(fd, NULL, DRAIN_MAX, MSG_DONTWAIT | MSG_TRUNC);

    return size > 0 || (size < 0 && errno == EAGAIN);
}

void zf_http_linger(struct zf_http_lingering *lingering, int fd, uint64_t until)
{
    shutdown(fd, SHUT_WR);
    if (!drain(fd) || lingering->count == ZF_HTTP_LINGERING_MAX)
        return;

    int kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (kept >= 0)
        lingering->all[lingering->count++] = (struct zf_http_lingerer){kept, until};
}

uint64_t zf_http_lingering_sweep(struct zf_http_lingering *lingering, uint64_t now)
{
    for (unsigned i = lingering->count; i-- > 0;) {
        struct zf_http_lingerer *lingerer = &lingering->all[i];

        if (drain(lingerer->fd) && now < lingerer->until)
            continue;
        close(lingerer->fd);
        *lingerer = lingering->all[--lingering->count];
    }
    return lingering->count ? now + PERIOD : ZF_NEVER;
}
