#include "control/http/server.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/http/exchange.h"
#include "control/http/visitors.h"

#define HEAD_MAX (32 * ZF_KIB)
#define HELD_MAX (128 * ZF_MIB) /* of answers that their clients have yet to read */

struct zf_http_server {
    struct zf_http_config config;
    char *url;
    struct zf_http_node node;
    struct zf_http_lane **lanes; /* one for each route */
    size_t lane_count;
    struct MHD_Daemon *daemon;
    struct zf_http_visitors visitors;
    size_t held;
    int bell; /* wakes the thread, which the library does not do for a loop that is not its own */
    atomic_bool stopping;
    bool running;
    pthread_t thread;
};

/* A connection owns its exchange, since the library does not report the end of every request. */
struct session {
    struct zf_http_visitor *visitor;
    struct zf_http_exchange *exchange; /* or NULL */
};

static struct session *session_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static struct zf_http_visitor *visitor_of(struct MHD_Connection *connection)
{
    return session_of(connection)->visitor;
}

static void end_exchange(struct zf_http_server *server, struct session *session)
{
    if (!session->exchange)
        return;
    server->held -= session->exchange->held;
    zf_http_exchange_destroy(session->exchange);
    session->exchange = NULL;
}

static struct zf_http_lane *lane_for(const struct zf_http_server *server, const char *path)
{
    for (size_t i = 0; i < server->lane_count; i++) {
        const char *prefix = server->config.routes[i].prefix;
        size_t length = strlen(prefix);

        if (strncmp(path, prefix, length) == 0 &&
            (!length || prefix[length - 1] == '/' || !path[length] || path[length] == '/'))
            return server->lanes[i];
    }
    return NULL;
}

static void resume(struct zf_http_job *job)
{
    const struct zf_http_server *server = job->context;

    MHD_resume_connection(ZF_CONTAINER(job, struct zf_http_exchange, job)->connection);
    eventfd_write(server->bell, 1);
}

static enum MHD_Result answer(struct zf_http_server *server, struct zf_http_exchange *exchange)
{
    struct zf_http_reply *reply = &exchange->job.reply;

    if (server->held && server->held + reply->size > HELD_MAX) {
        zf_http_reply_clear(reply);
        zf_http_send_error(reply, 503, "too many answers are waiting to be read; try again");
    }
    exchange->held = reply->size;
    server->held += reply->size;
    zf_http_visitor_enter(visitor_of(exchange->connection), ZF_HTTP_READING);
    return zf_http_exchange_answer(exchange);
}

/* The connection sleeps until its lane is done, which may be before the lane has returned here. */
static void hand_over(struct zf_http_lane *lane, struct zf_http_exchange *exchange)
{
    exchange->job.done = resume;
    zf_http_visitor_enter(visitor_of(exchange->connection), ZF_HTTP_WAITING);
    MHD_suspend_connection(exchange->connection);
    if (zf_http_lane_submit(lane, &exchange->job))
        return;
    zf_http_send_error(&exchange->job.reply, 503, "too many requests are waiting; try again");
    resume(&exchange->job);
}

/* Called when the headers have come, when the request is whole, and after it is resumed. */
static enum MHD_Result on_request(void *context, ZF_UNUSED struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  ZF_UNUSED const char *version, ZF_UNUSED const char *body,
                                  ZF_UNUSED size_t *body_size, void **state)
{
    struct zf_http_server *server = context;
    struct zf_http_exchange *exchange = *state;
    struct zf_http_reply *reply = &exchange->job.reply;

    if (!exchange->checked) {
        zf_http_exchange_check(exchange, method, path, server->config.names);
        return reply->status ? answer(server, exchange) : MHD_YES;
    }
    if (exchange->job.done)
        return answer(server, exchange);

    struct zf_http_lane *lane = lane_for(server, path);
    if (!lane) {
        zf_http_send_error(reply, 404, "there is nothing at %.200s", path);
        return answer(server, exchange);
    }
    exchange->job.context = server;
    hand_over(lane, exchange);
    return MHD_YES;
}

static size_t count_separators(const char *query)
{
    size_t count = 0;

    for (; *query; query++)
        count += *query == '&';
    return count;
}

static void *on_target(void *context, const char *target, struct MHD_Connection *connection)
{
    struct session *session = session_of(connection);

    /* The library parses the query next, and falls silent if its parameters fill the memory. */
    if (target && count_separators(strchrnul(target, '?')) > ZF_HTTP_PARAMETERS_MAX)
        zf_http_visitor_turn_away(session->visitor, "400 Bad Request",
                                  "the query has too many parameters");
    end_exchange(context, session);
    session->exchange = zf_http_exchange_create(connection, target);
    return session->exchange;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode cause)
{
    struct zf_http_server *server = context;
    struct zf_http_exchange *exchange = *state;

    if (!exchange)
        return;
    /* A request refused for its head is the last, and the body that follows is no new one. */
    if (cause == MHD_REQUEST_TERMINATED_COMPLETED_OK && exchange->job.done)
        zf_http_visitor_enter(visitor_of(connection), ZF_HTTP_ASKING);
    end_exchange(server, session_of(connection));
    *state = NULL;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode what)
{
    struct zf_http_server *server = context;

    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        struct session fresh = {zf_http_visitor_arrive(&server->visitors, fd)};

        *state = zf_copy(&fresh, sizeof(fresh));
        return;
    }

    struct session *session = *state;
    end_exchange(server, session);
    zf_http_visitor_leave(session->visitor);
    free(session);
}

/* In milliseconds, for poll(). */
static int time_to_wait(struct zf_http_server *server)
{
    uint64_t now = zf_now();
    uint64_t due = zf_http_visitors_sweep(&server->visitors, now);
    MHD_UNSIGNED_LONG_LONG library;

    if (MHD_get_timeout(server->daemon, &library) == MHD_YES)
        due = ZF_MIN(due, now + (uint64_t)library * ZF_MILLISECOND);
    return due == ZF_NEVER ? -1 : (int)((due - now + ZF_MILLISECOND - 1) / ZF_MILLISECOND);
}

static void *serve(void *context)
{
    struct zf_http_server *server = context;
    struct pollfd watched[] = {
        {server->bell, POLLIN},
        {MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN},
    };

    zf_http_thread_step_back("zfab-http");
    while (!server->stopping) {
        unsigned before = server->visitors.open;

        MHD_run(server->daemon);
        /* Only its next run makes the library listen again, after it had no room. */
        poll(watched, ZF_COUNT(watched), server->visitors.open < before ? 0 : time_to_wait(server));
        eventfd_read(server->bell, &(eventfd_t){0});
    }
    return NULL;
}

/* MHD_USE_TURBO keeps the library from shutting a socket down before visitors.c has had its say. */
static bool start_daemon(struct zf_http_server *server, struct zf_error *error)
{
    int listener = zf_http_listen(&server->config.address, error);

    if (listener < 0)
        return false;
    server->url = zf_http_address_url(&server->config.address);
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)ZF_HTTP_CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_MAX,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_END);
    /* clang-format on */
    return server->daemon || zf_fail(error, "libmicrohttpd cannot serve %s", server->url);
}

static bool start_threads(struct zf_http_server *server, struct zf_error *error)
{
    for (const struct zf_http_route *route = server->config.routes; route->prefix; route++) {
        struct zf_http_lane *lane = zf_http_lane_start(route->handle, &server->node, error);

        if (!lane)
            return false;
        *ZF_APPEND(server->lanes, server->lane_count) = lane;
    }
    server->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    int cause = server->bell < 0 ? errno : pthread_create(&server->thread, NULL, serve, server);
    server->running = !cause;
    return !cause || zf_fail(error, "cannot start a thread for HTTP: %s", strerror(cause));
}

struct zf_http_server *zf_http_start(const struct zf_http_config *config, struct zf_error *error)
{
    struct zf_http_server *server = zf_alloc(1, sizeof(*server));

    server->config = *config;
    server->bell = -1;
    server->node.socket = config->socket;
    pthread_getcpuclockid(pthread_self(), &server->node.control_clock);
    server->visitors.patience = config->patience;
    TAILQ_INIT(&server->visitors.all);
    if (start_daemon(server, error) && start_threads(server, error))
        return server;
    zf_http_stop(server);
    return NULL;
}

void zf_http_stop(struct zf_http_server *server)
{
    if (!server)
        return;
    if (server->running) {
        server->stopping = true;
        eventfd_write(server->bell, 1);
        pthread_join(server->thread, NULL);
    }
    /* The lanes resume every connection, without which the library cannot stop. */
    for (size_t i = 0; i < server->lane_count; i++)
        zf_http_lane_stop(server->lanes[i]);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    zf_http_lingering_sweep(&server->visitors.lingering, ZF_NEVER);
    if (server->bell >= 0)
        close(server->bell);
    free(server->lanes);
    free(server->url);
    free(server);
}

const char *zf_http_url(const struct zf_http_server *server)
{
    return server->url;
}
