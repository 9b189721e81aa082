/* What a handler can do with its call. */
#include <stdarg.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/api/server_private.h"

void zf_timer_start(struct event *timer, uint64_t delay)
{
    struct timeval interval = {(time_t)(delay / ZF_SECOND),
                               (suseconds_t)(delay % ZF_SECOND / ZF_MICROSECOND)};

    evtimer_add(timer, &interval);
}

void zf_call_release_holding(struct zf_call *call)
{
    if (call->held)
        call->release(call->held);
    call->held = NULL;
}

json_t *zf_failure_reply(const char *text, bool invalid)
{
    return json_pack("{s:o, s:b}", "error", zf_json_text(text), "invalid", invalid);
}

/* Only queues the answer, so the connection never closes under the handler that gives it. */
static void answer(struct zf_call *call, json_t *reply)
{
    if (call->farewell) {
        json_decref(reply);
        reply = zf_failure_reply(call->farewell, false);
    }
    call->answering = false;
    call->censor = NULL;
    call->ticket = 0;
    event_del(call->timer);
    free(call->state);
    call->state = NULL;
    call->output = zf_json_line(reply, &call->output_size);
    call->output_sent = 0;
    event_active(call->writable, EV_WRITE, 0);
}

void zf_call_reply(struct zf_call *call, json_t *result)
{
    if (call->censor)
        call->censor(&call->caller, call->rule, result);
    answer(call, json_pack("{s:o?}", "result", result));
}

__attribute__((format(printf, 3, 0))) static void
answer_failure(struct zf_call *call, bool invalid, const char *format, va_list arguments)
{
    struct zf_error error;

    vsnprintf(error.text, sizeof(error.text), format, arguments);
    answer(call, zf_failure_reply(error.text, invalid));
}

void zf_call_fail(struct zf_call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    answer_failure(call, false, format, arguments);
    va_end(arguments);
}

void zf_call_reject(struct zf_call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    answer_failure(call, true, format, arguments);
    va_end(arguments);
}

void zf_call_resume_after(struct zf_call *call, uint64_t delay, void (*resume)(void *state))
{
    call->resume = resume;
    zf_timer_start(call->timer, delay);
}

void zf_call_pass_fd(struct zf_call *call, int fd)
{
    call->passed[call->passed_count++] = fd;
}

void *zf_call_state(struct zf_call *call, size_t size)
{
    return call->state = zf_alloc(1, size);
}

void zf_call_hold(struct zf_call *call, void *object, void (*release)(void *object))
{
    call->held = object;
    call->release = release;
}

bool zf_call_holds(const struct zf_call *call)
{
    return call->held != NULL;
}

void *zf_call_holding(const struct zf_call *call, void (*release)(void *object))
{
    return call->release == release ? call->held : NULL;
}

bool zf_call_dismiss(struct zf_call *call, const char *cause)
{
    zf_call_release_holding(call);
    if (call->farewell)
        return false;
    call->passed_count = 0;
    call->closing = true;
    call->farewell = zf_strdup(cause);
    if (call->answering || (call->output && call->output_sent))
        return true;
    event_del(call->readable);
    free(call->output);
    answer(call, NULL);
    return true;
}

struct zf_caller *zf_call_caller(struct zf_call *call)
{
    return &call->caller;
}

void zf_call_set_censor(struct zf_call *call, zf_censor *censor, const void *rule)
{
    call->censor = censor;
    call->rule = rule;
}
