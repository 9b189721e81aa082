/* Runs the audit log's timer, and answers the call "audit". */
#include "control/api/handlers.h"

#include <event2/event.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "control/audit/log.h"
#include "control/node/managers.h"
#include "control/node/witness.h"

#define CHECK_INTERVAL (2 * ZF_MILLISECOND)
#define DISK_PATIENCE (5 * ZF_SECOND)

struct request {
    const struct zf_api *api;
    struct zf_call *call;
    uint64_t deadline;
};

static void on_timer(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    const struct zf_api *api = context;
    uint64_t now = zf_now();
    uint64_t due = zf_audit_log_run(api->audit_log, now);

    if (due != ZF_NEVER) {
        struct timespec wait = zf_timespec(due - now + ZF_MICROSECOND);

        evtimer_add(api->audit_timer, (&(struct timeval){wait.tv_sec, wait.tv_nsec / 1000}));
    }
}

static void wake(void *timer)
{
    event_active(timer, EV_TIMEOUT, 0);
}

void zf_api_start_audit(struct zf_api *api)
{
    api->audit_timer = evtimer_new(api->events, on_timer, api);
    zf_audit_log_set_waker(api->audit_log, wake, api->audit_timer);
    wake(api->audit_timer);
}

bool zf_api_stop_audit(struct zf_api *api)
{
    zf_engine_stop(zf_node_engine(api->node));
    zf_witness_review(zf_node_fabric(api->node));
    zf_audit_log_set_waker(api->audit_log, NULL, NULL);
    event_free(api->audit_timer);
    return zf_audit_log_close(api->audit_log);
}

static void reply_with_file(void *state)
{
    const struct request *request = state;
    struct zf_audit_log *log = request->api->audit_log;
    struct zf_error problem;
    bool stored = zf_audit_log_is_stored(log, &problem);

    if (!stored && zf_now() < request->deadline && !problem.text[0]) {
        zf_call_resume_after(request->call, CHECK_INTERVAL, reply_with_file);
        return;
    }
    if (!problem.text[0])
        zf_error_set(&problem, "the disk is slow");
    zf_error_prefix(&problem, "%s lacks the latest entries, which --recent shows",
                    zf_audit_log_path(log));
    zf_call_reply(request->call,
                  json_pack("{s:o, s:o}", "file", zf_json_text(zf_audit_log_path(log)), "problem",
                            zf_json_text(stored ? NULL : problem.text)));
}

/* A pipe or a device cannot be read back. */
static bool can_be_read(const char *path)
{
    struct stat status;

    return path && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

void zf_handle_audit(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const char *path = zf_audit_log_path(api->audit_log);
    bool is_owner = zf_call_caller(call)->is_owner;

    /* A guest that could flush the counts could undo their folding. */
    if (is_owner) {
        zf_witness_review(zf_node_fabric(api->node));
        zf_audit_log_flush(api->audit_log);
    }
    if (is_owner && can_be_read(path) && !json_is_true(json_object_get(request, "recent"))) {
        struct request *state = zf_call_state(call, sizeof(*state));

        *state = (struct request){api, call, zf_now() + DISK_PATIENCE};
        reply_with_file(state);
        return;
    }
    zf_call_reply(call, json_pack("{s:o, s:o, s:s?}", "file", zf_json_text(path), "entries",
                                  zf_audit_log_recent(api->audit_log), "note",
                                  path ? NULL
                                       : "this node keeps only its latest entries, and loses them "
                                         "when it stops; store them with 'run --audit FILE'"));
}
