#include "control/cli/capture_thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "control/api/capture.h"
#include "control/capture/capture.h"

/* For a named pipe's reader. The node answers no command meanwhile. */
#define READER_PATIENCE (5 * ZF_SECOND)

struct zf_capture_thread {
    const char *path;
    struct zf_source *source;
    struct zf_capture *capture; /* not NULL once the thread runs */
    pthread_t id;
    atomic_bool stop;
    bool failed;
};

static bool tap_node(void *context, struct zf_node *node, struct zf_error *error)
{
    struct zf_capture_thread *thread = context;
    json_t *description;
    const struct zf_tap *tap = zf_api_tap_all(node, &description, error);

    if (tap)
        thread->source = zf_source_open(description, tap->memory_fd, error);
    json_decref(description);
    return thread->source;
}

struct zf_capture_thread *zf_capture_thread_create(const char *path,
                                                   struct zf_node_options *options)
{
    struct zf_capture_thread *thread = zf_alloc(1, sizeof(*thread));

    thread->path = path;
    options->prepare = tap_node;
    options->context = thread;
    return thread;
}

static void log_line(bool is_warning, const char *line)
{
    zf_log(is_warning ? ZF_LOG_WARNING : ZF_LOG_INFO, "%s", line);
}

static void *record(void *context)
{
    struct zf_capture_thread *thread = context;
    struct zf_error error;

    thread->failed = !zf_capture_run(thread->capture, &error);
    if (thread->failed)
        zf_log(ZF_LOG_ERROR, "the capture has ended: %s", error.text);
    return NULL;
}

bool zf_capture_thread_start(struct zf_capture_thread *thread, struct zf_error *error)
{
    struct zf_capture_config config = {
        .output = {thread->path, .patience = READER_PATIENCE, .stop = &thread->stop},
        .outlasts_full_disk = true,
        .say = log_line,
    };

    signal(SIGXFSZ, SIG_IGN);
    thread->capture = zf_capture_open(&config, thread->source, error);
    if (!thread->capture)
        return false;

    int cause = pthread_create(&thread->id, NULL, record, thread);
    if (!cause)
        return true;
    thread->stop = true;
    record(thread);
    thread->capture = NULL;
    return zf_fail(error, "cannot start the capture's thread: %s", strerror(cause));
}

bool zf_capture_thread_finish(struct zf_capture_thread *thread)
{
    thread->stop = true;
    if (thread->capture)
        pthread_join(thread->id, NULL);

    bool written = !thread->failed;
    zf_source_close(thread->source);
    free(thread);
    return written;
}
