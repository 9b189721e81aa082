#include "control/api/acceptor.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/alloc.h"

enum {
    PAUSE_MICROSECONDS = 100000
};

struct zf_acceptor {
    struct event *acceptable;
    struct event *timer;
    void (*take)(void *context, int fd);
    void *context;
};

static void on_acceptable(int listener, ZF_UNUSED short what, void *context)
{
    const struct zf_acceptor *acceptor = context;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0) {
        /* Out of descriptors, the listener stays readable, and trying at once would spin. */
        struct timeval pause = {0, errno == EAGAIN ? 0 : PAUSE_MICROSECONDS};

        evtimer_add(acceptor->timer, &pause);
        return;
    }
    event_add(acceptor->acceptable, NULL);
    acceptor->take(acceptor->context, fd);
}

static void resume(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    const struct zf_acceptor *acceptor = context;

    event_add(acceptor->acceptable, NULL);
}

struct zf_acceptor *zf_acceptor_create(struct event_base *events, int listener,
                                       void (*take)(void *context, int fd), void *context)
{
    struct zf_acceptor *acceptor = zf_alloc(1, sizeof(*acceptor));

    *acceptor = (struct zf_acceptor){event_new(events, listener, EV_READ, on_acceptable, acceptor),
                                     evtimer_new(events, resume, acceptor), take, context};
    event_add(acceptor->acceptable, NULL);
    return acceptor;
}

void zf_acceptor_destroy(struct zf_acceptor *acceptor)
{
    event_free(acceptor->acceptable);
    event_free(acceptor->timer);
    free(acceptor);
}
