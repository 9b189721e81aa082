#include "dataplane/media/servant.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/doorbell.h"

static void *attend(void *context)
{
    struct zf_servant *servant = context;
    eventfd_t rings;

    for (bool last = false; !last;) {
        zf_doorbell_arm(&servant->asleep);
        if (!servant->called)
            eventfd_read(servant->event_fd, &rings);
        servant->asleep = 0;
        servant->called = false;
        last = servant->dismissed;
        servant->serve(servant->context);
    }
    return NULL;
}

int zf_servant_start(struct zf_servant *servant, const char *name, void (*serve)(void *context),
                     void *context)
{
    sigset_t all, former;

    *servant = (struct zf_servant){serve, context, .event_fd = eventfd(0, EFD_CLOEXEC)};
    if (servant->event_fd < 0) {
        servant->serve = NULL;
        return errno;
    }
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);

    int cause = pthread_create(&servant->thread, NULL, attend, servant);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (cause) {
        close(servant->event_fd);
        servant->serve = NULL;
    } else {
        pthread_setname_np(servant->thread, name);
    }
    return cause;
}

void zf_servant_call(struct zf_servant *servant)
{
    servant->called = true;
    zf_doorbell_ring(&servant->asleep, servant->event_fd);
}

void zf_servant_stop(struct zf_servant *servant)
{
    if (!servant->serve)
        return;
    servant->dismissed = true;
    zf_servant_call(servant);
    pthread_join(servant->thread, NULL);
    close(servant->event_fd);
}
