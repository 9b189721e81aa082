#include "control/api/acceptor.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    PAUSE_MICROSECONDS = 100000
};

struct zf_acceptor {
    struct event *acceptable;
    struct event *timer;
    void (*take)(void *context, int fd);
    void (*refuse)(int fd);
    void *context;
    int spare; /* a descriptor that can make way for a refusal, or -1 */
};

static int take_connection(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static int spare_descriptor(int listener)
{
    return fcntl(listener, F_DUPFD_CLOEXEC, 0);
}

/* Otherwise the client would wait for as long as its patience lasts. */
static bool refuse_connection(struct zf_acceptor *acceptor, int listener)
{
    if (acceptor->spare >= 0)
        close(acceptor->spare);

    int fd = take_connection(listener);
    if (fd >= 0)
        acceptor->refuse(fd);
    acceptor->spare = spare_descriptor(listener);
    return fd >= 0;
}

static void on_acceptable(int listener, ZF_UNUSED short what, void *context)
{
    struct zf_acceptor *acceptor = context;
    int fd = take_connection(listener);

    if (fd < 0) {
        /* Out of descriptors, the listener stays readable, and trying at once would spin. */
        bool dealt_with =
            errno == EAGAIN || (errno == EMFILE && refuse_connection(acceptor, listener));
        struct timeval pause = {0, dealt_with ? 0 : PAUSE_MICROSECONDS};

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
                                       void (*take)(void *context, int fd), void (*refuse)(int fd),
                                       void *context)
{
    struct zf_acceptor *acceptor = zf_alloc(1, sizeof(*acceptor));

    *acceptor = (struct zf_acceptor){event_new(events, listener, EV_READ, on_acceptable, acceptor),
                                     evtimer_new(events, resume, acceptor),
                                     take,
                                     refuse,
                                     context,
                                     spare_descriptor(listener)};
    event_add(acceptor->acceptable, NULL);
    return acceptor;
}

void zf_acceptor_destroy(struct zf_acceptor *acceptor)
{
    event_free(acceptor->acceptable);
    event_free(acceptor->timer);
    if (acceptor->spare >= 0)
        close(acceptor->spare);
    free(acceptor);
}
