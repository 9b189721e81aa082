#include "control/paging/service.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* False for the null job, which ends the thread. */
static bool run_job(struct zf_pager_service *service)
{
    struct zf_pager_job *job;

    if (read(service->jobs[0], &job, sizeof(void *)) != sizeof(void *))
        return true;
    if (!job)
        return false;
    job->result = job->run(&service->pager, job);
    sem_post(&job->finished);
    return true;
}

/* One fault and one job each time round, so that neither kind starves the other. */
static void *serve(void *argument)
{
    struct zf_pager_service *service = argument;
    struct pollfd inputs[] = {{service->pager.window.faults, POLLIN}, {service->jobs[0], POLLIN}};
    struct zf_page_fault fault;

    pthread_setname_np(pthread_self(), "zfab-pager");
    for (;;) {
        if (poll(inputs, ZF_COUNT(inputs), -1) <= 0)
            continue;
        if (inputs[0].revents && zf_window_next_fault(&service->pager.window, &fault))
            zf_pager_serve(&service->pager, &fault);
        if (inputs[1].revents && !run_job(service))
            return NULL;
    }
}

/* With every signal blocked: a handler that ran on this thread and faulted would wait for ever. */
static int start_thread(struct zf_pager_service *service, struct zf_error *error)
{
    sigset_t all, before;
    int cause = pipe2(service->jobs, O_CLOEXEC) == 0 ? 0 : errno;

    if (!cause) {
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        cause = pthread_create(&service->thread, NULL, serve, service);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    if (cause)
        zf_error_set(error, "cannot start the pager: %s; check 'ulimit -n -u'", strerror(cause));
    return cause ? ZF_ERR_FAILED : 0;
}

static void close_pipe(struct zf_pager_service *service)
{
    for (size_t i = 0; i < ZF_COUNT(service->jobs); i++) {
        if (service->jobs[i] >= 0)
            close(service->jobs[i]);
        service->jobs[i] = -1;
    }
}

static void release(struct zf_pager_service *service)
{
    close_pipe(service);
    zf_pager_close(&service->pager);
    free(service);
}

int zf_pager_service_start(const struct zf_pager_setup *setup, struct zf_pager_service **started,
                           struct zf_error *error)
{
    struct zf_pager_service *service = calloc(1, sizeof(*service));

    if (!service)
        return zf_pager_explain(-ENOMEM, error);
    service->jobs[0] = service->jobs[1] = -1;

    int result = zf_pager_open(&service->pager, setup, error);
    if (!result)
        result = start_thread(service, error);
    if (result)
        release(service);
    else
        *started = service;
    return result;
}

static void post(const struct zf_pager_service *service, struct zf_pager_job *job)
{
    while (write(service->jobs[1], &job, sizeof(void *)) < 0 && errno == EINTR)
        continue;
}

int zf_pager_service_run(struct zf_pager_service *service, struct zf_pager_job *job)
{
    int cancellation;

    /* The job is on this thread's stack. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    sem_init(&job->finished, 0, 0);
    post(service, job);
    while (sem_wait(&job->finished) != 0)
        continue;
    sem_destroy(&job->finished);
    pthread_setcancelstate(cancellation, NULL);
    return job->result;
}

void zf_pager_service_stop(struct zf_pager_service *service)
{
    post(service, NULL);
    pthread_join(service->thread, NULL);
    release(service);
}

void zf_pager_service_disown(struct zf_pager_service *service)
{
    close_pipe(service);
    zf_window_disown(&service->pager.window);
}
