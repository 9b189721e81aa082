#include "control/http/lane.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/http/source_private.h"

/* A client that has waited this long has most likely given up. */
#define WAIT_MAX (20 * ZF_SECOND)

enum {
    WAITING_MAX = 32,
    NICENESS = 5,
};

struct zf_http_lane {
    zf_http_handler *handle;
    struct zf_http_line *line;
    struct zf_http_source *source;
    pthread_t thread;
    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t changed;
    STAILQ_HEAD(, zf_http_job) jobs;
    unsigned waiting;
    bool stopping;
};

void zf_http_thread_step_back(const char *name)
{
    pthread_setname_np(pthread_self(), name);
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
}

/* NULL to stop. It wakes meanwhile to let go of old answers, which may be large. */
static struct zf_http_job *await_job(struct zf_http_lane *lane)
{
    struct zf_http_job *job = NULL;

    for (bool stopping = false; !job && !stopping;) {
        bool holds_answers = zf_http_source_expire(lane->source, zf_now());
        struct timespec later = zf_timespec(zf_now() + ZF_HTTP_FRESH);

        pthread_mutex_lock(&lane->lock);
        job = STAILQ_FIRST(&lane->jobs);
        stopping = lane->stopping;
        if (job) {
            STAILQ_REMOVE_HEAD(&lane->jobs, link);
            lane->waiting--;
        } else if (!stopping && holds_answers) {
            pthread_cond_clockwait(&lane->changed, &lane->lock, CLOCK_MONOTONIC, &later);
        } else if (!stopping) {
            pthread_cond_wait(&lane->changed, &lane->lock);
        }
        pthread_mutex_unlock(&lane->lock);
    }
    return job;
}

static void *work(void *context)
{
    struct zf_http_lane *lane = context;

    zf_http_thread_step_back("zfab-http-route");
    for (struct zf_http_job *job; (job = await_job(lane));) {
        job->request.source = lane->source;
        if (zf_now() > job->submitted + WAIT_MAX)
            zf_http_send_error(&job->reply, 503, "earlier requests took too long; try again");
        else
            lane->handle(&job->request, &job->reply);
        job->done(job);
    }
    return NULL;
}

static void destroy(struct zf_http_lane *lane)
{
    zf_http_source_destroy(lane->source);
    zf_http_line_destroy(lane->line);
    pthread_cond_destroy(&lane->changed);
    pthread_mutex_destroy(&lane->lock);
    free(lane);
}

struct zf_http_lane *zf_http_lane_start(zf_http_handler *handle, struct zf_http_node *node,
                                        struct zf_error *error)
{
    struct zf_http_lane *lane = zf_alloc(1, sizeof(*lane));

    lane->handle = handle;
    lane->line = zf_http_line_create(node);
    lane->source = zf_http_source_create(lane->line);
    pthread_mutex_init(&lane->lock, NULL);
    pthread_cond_init(&lane->changed, NULL);
    STAILQ_INIT(&lane->jobs);

    int cause = pthread_create(&lane->thread, NULL, work, lane);
    if (!cause)
        return lane;
    zf_error_set(error, "cannot start a thread for HTTP: %s", strerror(cause));
    destroy(lane);
    return NULL;
}

bool zf_http_lane_submit(struct zf_http_lane *lane, struct zf_http_job *job)
{
    pthread_mutex_lock(&lane->lock);

    bool taken = lane->waiting < WAITING_MAX;
    if (taken) {
        job->submitted = zf_now();
        STAILQ_INSERT_TAIL(&lane->jobs, job, link);
        lane->waiting++;
        pthread_cond_signal(&lane->changed);
    }
    pthread_mutex_unlock(&lane->lock);
    return taken;
}

void zf_http_lane_stop(struct zf_http_lane *lane)
{
    zf_http_line_cut(lane->line);
    pthread_mutex_lock(&lane->lock);
    lane->stopping = true;
    pthread_cond_signal(&lane->changed);
    pthread_mutex_unlock(&lane->lock);
    pthread_join(lane->thread, NULL);
    destroy(lane);
}
