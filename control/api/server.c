#include "control/api/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "base/clock.h"
#include "control/api/acceptor.h"
#include "control/api/server_private.h"

static void close_connection(struct zf_call *call)
{
    zf_call_release_holding(call);
    LIST_REMOVE(call, link);
    call->server->owner_count -= call->caller.is_owner;
    zf_caller_release(&call->caller);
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
        zf_timer_start(call->timer, 0);
    }
}

static void dispatch(struct zf_call *call, json_t *request)
{
    const struct zf_server *server = call->server;
    const struct zf_handler *handler = server->handlers;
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
    if (!handler->name)
        zf_call_reject(call, "this node (zfab %s) has no call '%s'", ZF_VERSION, name);
    else if (call->caller.is_owner || server->door->permit(server->context, call, name, request))
        handler->handle(server->context, call, request);
}

/* The input holds a whole line. */
static void serve_request(struct zf_call *call)
{
    const char *newline = memchr(call->input, '\n', call->input_size);
    size_t length = newline + 1 - call->input;
    json_t *request = json_loadb(call->input, length, 0, NULL);

    call->input_size -= length;
    memmove(call->input, newline + 1, call->input_size);
    call->answering = true;
    zf_audit_set_actor(call->caller.name);
    dispatch(call, request);
    zf_audit_set_actor(NULL);
    json_decref(request);
}

/* A client that has only shut down its sending side still waits for the answer. */
static bool client_has_left(const struct zf_call *call)
{
    struct pollfd hangup = {.fd = call->fd};

    return poll(&hangup, 1, 0) > 0;
}

/* Goes on with the call that is being answered, or else begins the next. */
static void serve(struct zf_call *call)
{
    if (!call->resume)
        serve_request(call);
    else if (client_has_left(call))
        close_connection(call);
    else
        call->resume(call->state);
}

/* Guests take turns, and rest as long as they took, so that they cannot hold up the manager. */
static void serve_guest(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    struct zf_server *server = context;
    struct zf_call *first = NULL;
    uint64_t began = zf_now();

    for (struct zf_call *call = NULL; (call = zf_server_next(server, call));)
        if (call->ticket && (!first || call->ticket < first->ticket))
            first = call;
    if (!first)
        return;
    first->ticket = 0;
    serve(first);
    zf_timer_start(server->guest_timer, zf_now() - began);
}

static void serve_in_turn(struct zf_call *call)
{
    struct zf_server *server = call->server;

    if (call->caller.is_owner) {
        serve(call);
        return;
    }
    call->ticket = ++server->tickets;
    if (!evtimer_pending(server->guest_timer, NULL))
        zf_timer_start(server->guest_timer, 0);
}

static void serve_next_request(struct zf_call *call)
{
    if (memchr(call->input, '\n', call->input_size)) {
        serve_in_turn(call);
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

static void on_timer(ZF_UNUSED int fd, ZF_UNUSED short what, void *context)
{
    struct zf_call *call = context;

    if (call->resume)
        serve_in_turn(call);
    else
        serve_next_request(call);
}

void zf_server_revoke(struct zf_server *server, void (*release)(void *object),
                      zf_holding_judge *judge, const void *context)
{
    struct zf_error cause;

    for (struct zf_call *call = LIST_FIRST(&server->connections); call;
         call = LIST_NEXT(call, link)) {
        if (zf_call_holding(call, release) && judge(call->held, context, &cause))
            zf_call_dismiss(call, cause.text);
    }
}

static void turn_away(int fd, const char *cause)
{
    size_t length;
    char *line = zf_json_line(zf_failure_reply(cause, false), &length);

    send(fd, line, length, MSG_NOSIGNAL);
    free(line);
    close(fd);
}

static void refuse_connection(int fd)
{
    turn_away(fd, "the node has no descriptor left for another client; try again when some have "
                  "finished, or run it with a higher 'ulimit -n'");
}

static void open_connection(struct zf_server *server, int fd, const struct zf_caller *caller)
{
    struct zf_call *call = zf_alloc(1, sizeof(*call));

    call->server = server;
    call->fd = fd;
    call->caller = *caller;
    call->readable = event_new(server->events, fd, EV_READ, on_readable, call);
    call->writable = event_new(server->events, fd, EV_WRITE, on_writable, call);
    call->timer = evtimer_new(server->events, on_timer, call);
    LIST_INSERT_HEAD(&server->connections, call, link);
    server->owner_count += caller->is_owner;
    event_add(call->readable, NULL);
}

static bool admit(const struct zf_server *server, struct zf_caller *caller, struct zf_error *cause)
{
    if (caller->is_owner)
        return server->owner_count < ZF_SERVER_CLIENTS_MAX ||
               zf_fail(cause,
                       "the node has too many clients (the limit is %d); try again when some have "
                       "finished",
                       ZF_SERVER_CLIENTS_MAX);
    if (server->door)
        return server->door->admit(server->context, caller, cause);
    return zf_fail(cause, "this fabric belongs to another user");
}

static void on_connection(void *server, int fd)
{
    struct zf_caller caller = zf_caller_identify(fd);
    struct zf_error cause;

    if (admit(server, &caller, &cause)) {
        open_connection(server, fd, &caller);
        return;
    }
    turn_away(fd, cause.text);
    zf_caller_release(&caller);
}

struct zf_server *zf_server_create(struct event_base *events, int listener,
                                   const struct zf_handler *handlers, void *context)
{
    struct zf_server *server = zf_alloc(1, sizeof(*server));

    server->events = events;
    server->handlers = handlers;
    server->context = context;
    server->acceptor =
        zf_acceptor_create(events, listener, on_connection, refuse_connection, server);
    server->guest_timer = evtimer_new(events, serve_guest, server);
    return server;
}

void zf_server_set_door(struct zf_server *server, const struct zf_door *door)
{
    server->door = door;
}

struct zf_call *zf_server_next(const struct zf_server *server, const struct zf_call *call)
{
    return call ? LIST_NEXT(call, link) : LIST_FIRST(&server->connections);
}

void zf_server_release_holdings(struct zf_server *server)
{
    for (struct zf_call *call = LIST_FIRST(&server->connections); call;
         call = LIST_NEXT(call, link))
        zf_call_release_holding(call);
}

void zf_server_destroy(struct zf_server *server)
{
    struct zf_call *next;

    for (struct zf_call *call = LIST_FIRST(&server->connections); call; call = next) {
        next = LIST_NEXT(call, link);
        close_connection(call);
    }
    zf_acceptor_destroy(server->acceptor);
    event_free(server->guest_timer);
    free(server);
}
