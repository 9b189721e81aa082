#include "control/client/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/no_memory.h"
#include "base/sleep.h"
#include "base/text.h"
#include "control/client/find.h"
#include "control/protocol/socket.h"

#define RETRY_INTERVAL (10 * ZF_MILLISECOND)
#define REPLY_MAX ZF_GIB

enum {
    RECEIVE_SIZE = 16384, /* of the stack of a thread that may have little */
    PARSER_ROOM = 8,      /* times the length of a reply */
};

struct zf_client {
    int fd;
    char *path;
    uint64_t patience;
    bool invalid;
    struct zf_error farewell;
    int passed[ZF_API_FDS_MAX];
};

struct zf_client *zf_client_open(const char *socket, uint64_t grace, struct zf_error *error)
{
    uint64_t deadline = zf_now() + grace;
    struct zf_found found;

    while (!zf_find_node(zf_socket_chosen(socket), &found, error)) {
        if (!found.absent || zf_now() >= deadline)
            return NULL;
        zf_sleep(RETRY_INTERVAL);
    }

    struct zf_client *client = calloc(1, sizeof(*client));
    if (!client) {
        close(found.fd);
        free(found.path);
        zf_error_set(error, ZF_NO_MEMORY_TEXT);
        return NULL;
    }
    client->fd = found.fd;
    client->path = found.path;
    client->patience = ZF_CLIENT_PATIENCE;
    memset(client->passed, -1, sizeof(client->passed));
    return client;
}

int zf_client_take_fd(struct zf_client *client, unsigned index)
{
    int fd = client->passed[index];

    client->passed[index] = -1;
    return fd;
}

static void close_passed(struct zf_client *client)
{
    for (unsigned i = 0; i < ZF_API_FDS_MAX; i++)
        if (client->passed[i] >= 0)
            close(zf_client_take_fd(client, i));
}

void zf_client_close(struct zf_client *client)
{
    if (!client)
        return;
    close_passed(client);
    close(client->fd);
    free(client->path);
    free(client);
}

void zf_client_hang_up(struct zf_client *client)
{
    shutdown(client->fd, SHUT_RDWR);
}

const char *zf_client_socket(const struct zf_client *client)
{
    return client->path;
}

pid_t zf_client_node_pid(const struct zf_client *client)
{
    return zf_socket_peer(client->fd).pid;
}

void zf_client_set_patience(struct zf_client *client, uint64_t patience)
{
    client->patience = patience;
}

bool zf_client_was_invalid(const struct zf_client *client)
{
    return client->invalid;
}

void zf_client_mark_invalid(struct zf_client *client)
{
    client->invalid = true;
}

static bool fail_gone(const struct zf_client *client, struct zf_error *error)
{
    return zf_fail(error, "the node on %s has stopped", client->path);
}

/* Jansson may run past its buffer if it cannot enlarge that, so it is not started without room. */
static json_t *parse(const char *line, size_t length)
{
    void *volatile room = malloc(PARSER_ROOM * length);

    if (!room)
        return NULL;
    free(room);
    errno = 0;
    return json_loadb(line, length, 0, NULL);
}

/* A node that ends a connection on purpose first says why. */
static bool fail_hung_up(struct zf_client *client, struct zf_error *error)
{
    char line[4 * sizeof(struct zf_error)];
    ssize_t got = recv(client->fd, line, sizeof(line), MSG_DONTWAIT);
    json_t *reply = got > 0 ? parse(line, got) : NULL;

    if (zf_json_member(reply, "error"))
        zf_error_set(&client->farewell, "%s", zf_json_member(reply, "error"));
    json_decref(reply);
    return zf_client_was_dismissed(client) ? zf_fail(error, "%s", client->farewell.text)
                                           : fail_gone(client, error);
}

bool zf_client_was_dismissed(const struct zf_client *client)
{
    return client->farewell.text[0];
}

bool zf_client_await_input(struct zf_client *client, int fd, struct zf_error *error)
{
    struct pollfd watched[] = {{.fd = client->fd, .events = POLLRDHUP},
                               {.fd = fd, .events = POLLIN}};

    while (poll(watched, ZF_COUNT(watched), fd < 0 ? 0 : -1) < 0)
        if (errno != EINTR)
            return zf_fail(error, "cannot wait for input: %s", strerror(errno));
    return !watched[0].revents || fail_hung_up(client, error);
}

static bool await_socket(struct zf_client *client, short events, uint64_t deadline,
                         struct zf_error *error)
{
    struct pollfd watched = {.fd = client->fd, .events = events};

    for (uint64_t now = zf_now(); now < deadline; now = zf_now()) {
        struct timespec timeout = zf_timespec(deadline - now);

        if (ppoll(&watched, 1, &timeout, NULL) > 0)
            return true;
    }
    /* A late answer must not pass for that of the next call. */
    zf_client_hang_up(client);
    return zf_fail(error, "the node on %s (process %d) did not answer within %s", client->path,
                   zf_client_node_pid(client), zf_duration_text(client->patience).text);
}

/* A closed socket is no failure yet: the node may have said why before it hung up. */
static bool send_line(struct zf_client *client, const char *line, size_t length, uint64_t deadline,
                      struct zf_error *error)
{
    while (length) {
        ssize_t sent = send(client->fd, line, length, MSG_NOSIGNAL);

        if (sent >= 0) {
            line += sent;
            length -= sent;
        } else if (errno != EAGAIN && errno != EINTR) {
            return true;
        } else if (!await_socket(client, POLLOUT, deadline, error)) {
            return false;
        }
    }
    return true;
}

static ssize_t receive_some(struct zf_client *client, void *bytes, size_t size)
{
    union zf_passed_fds control;
    struct iovec room = {bytes, size};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(client->passed))};
    ssize_t got = recvmsg(client->fd, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;

    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        close_passed(client);
        memcpy(client->passed, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    }
    return got;
}

struct line {
    char *text;
    size_t length;
    size_t capacity;
};

static bool append(struct line *line, const char *bytes, size_t size)
{
    if (size > line->capacity - line->length) {
        size_t capacity = 2 * line->length + size;
        char *longer = realloc(line->text, capacity);

        if (!longer)
            return false;
        line->text = longer;
        line->capacity = capacity;
    }
    memcpy(line->text + line->length, bytes, size);
    line->length += size;
    return true;
}

/* Reads to the line's end even if it cannot be kept, lest the rest pass for the next reply. */
static bool receive_line(struct zf_client *client, struct line *line, uint64_t deadline,
                         struct zf_error *error)
{
    bool kept = true;
    char bytes[RECEIVE_SIZE];

    for (size_t total = 0; total < REPLY_MAX;) {
        if (!await_socket(client, POLLIN, deadline, error))
            return false;

        ssize_t got = receive_some(client, bytes, sizeof(bytes));
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (got <= 0)
            return fail_gone(client, error);
        total += got;
        kept = kept && append(line, bytes, got);
        if (memchr(bytes, '\n', got))
            return kept || zf_fail_no_memory(error);
    }
    zf_client_hang_up(client);
    return zf_fail(error, "the reply from %s is too large", client->path);
}

static json_t *read_reply(struct zf_client *client, const char *line, size_t length,
                          struct zf_error *error)
{
    json_t *reply = parse(line, length);
    json_t *result = json_incref(json_object_get(reply, "result"));
    const char *cause = zf_json_member(reply, "error");

    client->invalid = json_is_true(json_object_get(reply, "invalid"));
    if (cause)
        zf_error_set(error, "%s", cause);
    else if (!reply && errno == ENOMEM)
        zf_error_set(error, ZF_NO_MEMORY_TEXT);
    else if (!result)
        zf_error_set(error, "what answers on %s is not a zfab node", client->path);
    json_decref(reply);
    return result;
}

static json_t *receive_result(struct zf_client *client, uint64_t deadline, struct zf_error *error)
{
    struct line line = {0};
    json_t *result = receive_line(client, &line, deadline, error)
                         ? read_reply(client, line.text, line.length, error)
                         : NULL;

    free(line.text);
    return result;
}

/* json_dumps() can leave out a key, and still succeed, when the heap runs out. */
static char *dump(const json_t *value)
{
    size_t length = json_dumpb(value, NULL, 0, JSON_COMPACT);
    char *text = length ? calloc(1, length + 1) : NULL;

    if (text && json_dumpb(value, text, length, JSON_COMPACT) == length)
        return text;
    free(text);
    return NULL;
}

/* Takes the reference. Jansson makes NULL both of bad text and of a lack of memory. */
static char *write_request(struct zf_client *client, const char *name, json_t *arguments,
                           struct zf_error *error)
{
    char *request = NULL;

    client->invalid = !arguments && errno != ENOMEM;
    if (arguments && json_object_set_new(arguments, "version", json_integer(ZF_API_VERSION)) == 0 &&
        json_object_set_new(arguments, "call", json_string(name)) == 0)
        request = dump(arguments);
    json_decref(arguments);
    if (!request)
        zf_error_set(error, "%s", client->invalid ? "names must be UTF-8 text" : ZF_NO_MEMORY_TEXT);
    return request;
}

json_t *zf_client_call(struct zf_client *client, const char *name, json_t *arguments,
                       struct zf_error *error)
{
    char *line = write_request(client, name, arguments, error);
    uint64_t deadline = zf_now() + client->patience;

    if (!line)
        return NULL;

    size_t length = strlen(line);
    line[length] = '\n';

    bool sent = send_line(client, line, length + 1, deadline, error);
    free(line);
    return sent ? receive_result(client, deadline, error) : NULL;
}

json_t *zf_client_optional(json_t *arguments, const char *key, const char *text)
{
    if (!arguments || !text || json_object_set_new(arguments, key, json_string(text)) == 0)
        return arguments;
    json_decref(arguments);
    return NULL;
}

bool zf_client_ping(struct zf_client *client, struct zf_error *error)
{
    json_t *status = zf_client_call(client, "status", json_object(), error);
    bool lives = status || zf_is_no_memory(error);

    json_decref(status);
    return lives;
}
