#include "control/api/server.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/api/socket.h"

#define ACCEPT_PAUSE (100 * ZF_MILLISECOND)

/* A connection, which is also its current call. It waits for one of its three events at a time. */
struct zf_call {
    LIST_ENTRY(zf_call) link;
    struct zf_server *server;
    int fd;
    struct event *readable;
    struct event *writable;
    struct event *timer;

    char *output;
    size_t output_size;
    size_t output_sent;
    int passed[ZF_API_FDS_MAX];
    unsigned passed_count;
    bool closing;   /* once the output is sent */
    bool answering; /* a handler has yet to answer */
    char *farewell; /* the error that is to take the place of that answer */

    void *state;
    void (*resume)(void *state);
    void *held;
    void (*release)(void *object);

    size_t input_size;
    char input[ZF_API_REQUEST_MAX];
};

struct zf_server {
    struct event_base *events;
    struct event *acceptable;
    struct event *accept_timer;
    const struct zf_handler *handlers;
    void *context;
    LIST_HEAD(, zf_call) connections;
    unsigned connection_count;
};

static void start_timer(struct event *timer, uint64_t delay)
{
    struct timeval interval = {(time_t)(delay / ZF_SECOND),
                               (suseconds_t)(delay % ZF_SECOND / ZF_MICROSECOND)};

    evtimer_add(timer, &interval);
}

static void release_holding(struct zf_call *call)
{
    if (call->held)
        call->release(call->held);
    call->held = NULL;
}

static void close_connection(struct zf_call *call)
{
    release_holding(call);
    LIST_REMOVE(call, link);
    call->server->connection_count--;
    event_free(call->readable);
    event_free(call->writable);
    event_free(call->timer);
    close(call->fd);
    free(call->output);
    free(call->farewell);
    free(call->state);
    free(call);
}

static ssize_t send_some(struct zf_call *call)
{
    struct iovec rest = {call->output + call->output_sent, call->output_size - call->output_sent};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    size_t passed_size = call->passed_count * sizeof(int);
    union zf_passed_fds control = {.bytes = {0}};

    if (passed_size) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(passed_size);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(passed_size);
        memcpy(CMSG_DATA(&control.header), call->passed, passed_size);
    }
    return sendmsg(call->fd, &message, MSG_NOSIGNAL);
}

static void on_writable(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    struct zf_call *call = context;
    ssize_t sent = send_some(call);

    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        close_connection(call);
        return;
    }
    if (sent > 0) {
        call->output_sent += sent;
        call->passed_count = 0;
    }
    if (call->output_sent < call->output_size) {
        event_add(call->writable, NULL);
    } else if (call->closing) {
        close_connection(call);
    } else {
        free(call->output);
        call->output = NULL;
        /* Through the loop's next turn, so that a client with many requests cannot hog it. */
        call->resume = NULL;
        start_timer(call->timer, 0);
    }
}

static json_t *failure(const char *text, bool invalid)
{
    return json_pack("{s:o, s:b}", "error", zf_json_text(text), "invalid", invalid);
}

/* Only queues the answer, so the connection never closes under the handler that gives it. */
static void answer(struct zf_call *call, json_t *reply)
{
    if (call->farewell) {
        json_decref(reply);
        reply = failure(call->farewell, false);
    }
    call->answering = false;
    event_del(call->timer);
    free(call->state);
    call->state = NULL;
    call->output = zf_json_line(reply, &call->output_size);
    call->output_sent = 0;
    event_active(call->writable, EV_WRITE, 0);
}

void zf_call_reply(struct zf_call *call, json_t *result)
{
    answer(call, json_pack("{s:o?}", "result", result));
}

__attribute__((format(printf, 3, 0))) static void
answer_failure(struct zf_call *call, bool invalid, const char *format, va_list arguments)
{
    struct zf_error error;

    vsnprintf(error.text, sizeof(error.text), format, arguments);
    answer(call, failure(error.text, invalid));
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

static void dispatch(struct zf_call *call, const json_t *request)
{
    const struct zf_handler *handler = call->server->handlers;
    const char *name = zf_json_member(request, "call");

    if (!name) {
        zf_call_reject(call, "a request is one line of JSON with \"version\" and \"call\"");
        return;
    }
    if (json_integer_value(json_object_get(request, "version")) != ZF_API_VERSION) {
        zf_call_fail(call, "this node (zfab %s) speaks version %d of the socket protocol",
                     ZF_VERSION, ZF_API_VERSION);
        return;
    }
    while (handler->name && strcmp(handler->name, name) != 0)
        handler++;
    if (handler->name)
        handler->handle(call->server->context, call, request);
    else
        zf_call_reject(call, "this node (zfab %s) has no call '%s'", ZF_VERSION, name);
}

static void serve_next_request(struct zf_call *call)
{
    const char *newline = memchr(call->input, '\n', call->input_size);

    if (newline) {
        size_t length = newline + 1 - call->input;
        json_t *request = json_loadb(call->input, length, 0, NULL);

        call->input_size -= length;
        memmove(call->input, newline + 1, call->input_size);
        call->answering = true;
        dispatch(call, request);
        json_decref(request);
    } else if (call->input_size == sizeof(call->input)) {
        call->closing = true;
        zf_call_reject(call, "a request may have at most %d bytes", ZF_API_REQUEST_MAX);
    } else {
        event_add(call->readable, NULL);
    }
}

static void on_readable(int fd, ZF_UNUSED short what, void *context)
{
    struct zf_call *call = context;
    ssize_t got = read(fd, call->input + call->input_size, sizeof(call->input) - call->input_size);

    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        close_connection(call);
        return;
    }
    call->input_size += ZF_MAX(got, 0);
    serve_next_request(call);
}

/* A client that has only shut down its sending side still waits for the answer. */
static bool client_has_left(const struct zf_call *call)
{
    struct pollfd hangup = {.fd = call->fd};

    return poll(&hangup, 1, 0) > 0;
}

static void on_timer(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    struct zf_call *call = context;

    if (!call->resume)
        serve_next_request(call);
    else if (client_has_left(call))
        close_connection(call);
    else
        call->resume(call->state);
}

void zf_call_resume_after(struct zf_call *call, uint64_t delay, void (*resume)(void *state))
{
    call->resume = resume;
    start_timer(call->timer, delay);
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

static void dismiss(struct zf_call *call, const char *cause)
{
    release_holding(call);
    call->passed_count = 0;
    call->closing = true;
    call->farewell = zf_strdup(cause);
    if (call->answering || (call->output && call->output_sent))
        return;
    event_del(call->readable);
    free(call->output);
    answer(call, NULL);
}

void zf_server_revoke(struct zf_server *server, void (*release)(void *object),
                      zf_holding_judge *judge, const void *context)
{
    struct zf_error cause;

    for (struct zf_call *call = LIST_FIRST(&server->connections); call;
         call = LIST_NEXT(call, link)) {
        if (zf_call_holding(call, release) && judge(call->held, context, &cause))
            dismiss(call, cause.text);
    }
}

static void turn_away(int fd, const char *cause)
{
    size_t length;
    char *line = zf_json_line(failure(cause, false), &length);

    send(fd, line, length, MSG_NOSIGNAL);
    free(line);
    close(fd);
}

static void open_connection(struct zf_server *server, int fd)
{
    struct zf_call *call = zf_alloc(1, sizeof(*call));

    call->server = server;
    call->fd = fd;
    call->readable = event_new(server->events, fd, EV_READ, on_readable, call);
    call->writable = event_new(server->events, fd, EV_WRITE, on_writable, call);
    call->timer = evtimer_new(server->events, on_timer, call);
    LIST_INSERT_HEAD(&server->connections, call, link);
    server->connection_count++;
    event_add(call->readable, NULL);
}

static void on_acceptable(int listener, ZF_UNUSED short what, void *context)
{
    struct zf_server *server = context;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0) {
        /* Out of descriptors, the listener stays readable, and trying at once would spin. */
        start_timer(server->accept_timer, errno == EAGAIN ? 0 : ACCEPT_PAUSE);
        return;
    }
    event_add(server->acceptable, NULL);

    uid_t user = zf_socket_peer(fd).uid;
    if (user != geteuid() && user != 0)
        turn_away(fd, "this fabric belongs to another user");
    else if (server->connection_count >= ZF_SERVER_CLIENTS_MAX)
        turn_away(fd, "the node has too many clients; try again when some have finished");
    else
        open_connection(server, fd);
}

static void resume_accepting(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    const struct zf_server *server = context;

    event_add(server->acceptable, NULL);
}

struct zf_server *zf_server_create(struct event_base *events, int listener,
                                   const struct zf_handler *handlers, void *context)
{
    struct zf_server *server = zf_alloc(1, sizeof(*server));

    server->events = events;
    server->handlers = handlers;
    server->context = context;
    server->acceptable = event_new(events, listener, EV_READ, on_acceptable, server);
    server->accept_timer = evtimer_new(events, resume_accepting, server);
    event_add(server->acceptable, NULL);
    return server;
}

void zf_server_release_holdings(struct zf_server *server)
{
    for (struct zf_call *call = LIST_FIRST(&server->connections); call;
         call = LIST_NEXT(call, link))
        release_holding(call);
}

void zf_server_destroy(struct zf_server *server)
{
    struct zf_call *next;

    for (struct zf_call *call = LIST_FIRST(&server->connections); call; call = next) {
        next = LIST_NEXT(call, link);
        close_connection(call);
    }
    event_free(server->acceptable);
    event_free(server->accept_timer);
    free(server);
}
