/* The bytes of one connection to a node's HTTP service, which listens on the loopback. */
#include <ctype.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/api/place.h"
#include "control/http/server.h"
#include "control/protocol/protocol.h"
#include "tests/fuzz/host/rig.h"
#include "tests/fuzz/host/words.h"

#define SECRET_KEY "5ec2e7a1"
#define TICK (100 * ZF_MILLISECOND)

enum {
    LINKS_MAX = 150 /* of Redfish, that become seeds */
};

static struct zf_http_server *server;
static struct zf_http_address address;

static void stop(void)
{
    zf_http_stop(server);
    rig_stop();
}

static void start(void)
{
    char *fabric = rig_read_source("tests/fuzz/host/fabric.yaml");
    struct zf_error error;

    rig_bring_up(fabric);
    free(fabric);
    ck_assert(zf_http_address_parse("127.0.0.1:0", &address, &error));
    server = zf_http_start(&(struct zf_http_config){address, "lab.test", zf_place_path(rig.place),
                                                    zf_http_routes, ZF_HTTP_PATIENCE},
                           &error);
    ck_assert_msg(server, "%s", error.text);
    ck_assert(zf_http_address_parse(zf_http_url(server) + strlen("http://"), &address, &error));
    atexit(stop);
}

static void ignore(int fd ZF_UNUSED, short what ZF_UNUSED, void *context ZF_UNUSED)
{
}

/*
 * The server's threads need real time, and the node's answers. The node's clock only moves with its
 * steps, so a real timer wakes its loop, and lets the server lose patience with an unfinished head.
 */
static void await_bytes(int fd)
{
    const struct timespec tick = zf_timespec(TICK);
    int ticker = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    struct event *readable = event_new(rig.events, fd, EV_READ, ignore, NULL);
    struct event *ticked = event_new(rig.events, ticker, EV_READ | EV_PERSIST, ignore, NULL);

    timerfd_settime(ticker, 0, &(struct itimerspec){tick, tick}, NULL);
    event_add(readable, NULL);
    event_add(ticked, NULL);
    for (uint64_t ticks; event_pending(readable, EV_READ, NULL);) {
        event_base_loop(rig.events, EVLOOP_ONCE);
        /* However many were missed, so that a busy machine makes no request late. */
        if (read(ticker, &ticks, sizeof(ticks)) > 0)
            rig_skip(TICK);
        while (rig_step())
            continue;
    }
    event_free(readable);
    event_free(ticked);
    close(ticker);
}

/* All that the server sends, and a NUL. Free it. */
static char *converse(struct zf_fuzz_input request, size_t *size)
{
    /* With these few heads are unfinished, and each of those takes seconds. */
    struct iovec parts[] = {{(void *)request.bytes, request.size}, {(void *)"\r\n\r\n", 4}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char *answers, bytes[16384];
    FILE *out = open_memstream(&answers, size);

    ck_assert_int_eq(connect(fd, &address.any, sizeof(address.v4)), 0);
    ck_assert_int_eq(sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL),
                     request.size + parts[1].iov_len);
    shutdown(fd, SHUT_WR);
    for (ssize_t got; (got = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT));) {
        if (got > 0)
            fwrite(bytes, 1, got, out);
        else if (errno == EAGAIN)
            await_bytes(fd);
        else
            break;
    }
    close(fd);
    fclose(out);
    return answers;
}

static const char *header_of(const char *answer, const char *body, const char *start)
{
    const char *found = memmem(answer, body - answer, start, strlen(start));

    return found ? found + strlen(start) : NULL;
}

/* Of the first answer. Returns its body if that is JSON. */
static json_t *check_answer(const char *answer, size_t size)
{
    const char *body = strstr(answer, "\r\n\r\n");

    ck_assert_msg(body && strncmp(answer, "HTTP/1.", 7) == 0, "not an answer: %s", answer);
    body += strlen("\r\n\r\n");

    long status = strtol(answer + strlen("HTTP/1.1 "), NULL, 10);
    const char *length_text = header_of(answer, body, "\nContent-Length: ");
    size_t length = length_text ? strtoul(length_text, NULL, 10) : 0;
    ck_assert_msg(status != 500 && status != 503, "%s", answer);
    /* The answer to a HEAD has a length, and no body. */
    if (length > size - (body - answer) || strncmp(body, "HTTP/1.", 7) == 0)
        return NULL;
    if (header_of(answer, body, "\nContent-Type: text/plain"))
        rig_assert_printable(body, length);
    if (!header_of(answer, body, "\nContent-Type: application/json"))
        return NULL;

    json_t *json = json_loadb(body, length, 0, NULL);
    ck_assert_msg(json, "not JSON: %s", answer);
    return json;
}

static void run(struct zf_fuzz_input input)
{
    size_t size;

    if (!input.size || isspace(input.bytes[0]))
        return;

    char *answers = converse(input, &size);
    /* So that what the service has kept of the node's answers grows old now and then. */
    rig_skip(ZF_MILLISECOND);
    json_decref(check_answer(answers, size));
    if (!memmem(input.bytes, input.size, "5ec2", 4))
        ck_assert_msg(!strstr(answers, SECRET_KEY), "a key was shown: %s", answers);
    free(answers);
}

static char *request_for(const char *target)
{
    return zf_format("GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", target);
}

/* The first two of each list are enough to reach every kind of resource. */
static void gather_links(json_t *value, json_t *links) /* NOLINT(misc-no-recursion) */
{
    const char *link = zf_json_member(value, "@odata.id");

    if (link && !strchr(link, '#') && json_object_size(links) < LINKS_MAX)
        json_object_set_new(links, link, json_true());
    for (size_t i = 0; i < ZF_MIN(json_array_size(value), (size_t)2); i++)
        gather_links(json_array_get(value, i), links);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        gather_links(json_object_iter_value(at), links);
}

static void seed_redfish(void)
{
    json_t *links = json_pack("{s:b}", "/redfish/v1", true);

    for (void *at = json_object_iter(links); at; at = json_object_iter_next(links, at)) {
        char *request = request_for(json_object_iter_key(at));
        size_t size;
        char *answer = converse((struct zf_fuzz_input){(uint8_t *)request, strlen(request)}, &size);
        json_t *resource = check_answer(answer, size);

        ck_assert_msg(resource, "%s", answer);
        words_seed(request);
        gather_links(resource, links);
        json_decref(resource);
        free(answer);
        free(request);
    }
    json_decref(links);
}

static void seed(void)
{
    static const char *const targets[] = {
        "/",
        "/page/main.js",
        "/page/reading",
        "/metrics",
        "/api/status",
        "/api/topology",
        "/api/show/regions",
        "/api/show/events",
        "/api/show/routes?component=sw0",
        "/api/control?component=mem0",
        "/redfish/v1/$metadata",
        "/redfish/v1/Fabrics?$top=x",
        "/redfish/v1/Fabrics?$filter=x",
        "/redfish/v1?$skip=0",
        "/redfish/v1/Fabrics/fuzz/Endpoints?$skip=1&$top=2&other=%41",
    };

    for (size_t i = 0; i < ZF_COUNT(targets); i++) {
        char *request = request_for(targets[i]);

        words_seed(request);
        free(request);
    }
    words_seed("HEAD /redfish HTTP/1.1\r\nHost: [::1]:80\r\nContent-Length: 0\r\n\r\n"
               "GET /api HTTP/1.0\r\nHost: lab.test.:8080\r\nConnection: close\r\n\r\n");
    words_seed("POST /api HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 2\r\n\r\n{}");
    words_seed("GET / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"
               "Expect: 100-continue\r\n\r\n2\r\n{}\r\n0\r\n\r\n");
    seed_redfish();
}

ZF_FUZZ_TARGET(http, .max_size = 4096, .brief_runs = 200, .start = start, .seed = seed, .run = run,
               .mutate = words_mutate)
