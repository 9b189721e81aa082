#include "control/http/visitors.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    READING_PATIENCES = 6
};

/* The bytes that a connection has carried, which only the kernel can tell. */
struct tally {
    uint64_t received;
    uint64_t written;
};

struct zf_http_visitor {
    struct zf_http_visitors *visitors;
    TAILQ_ENTRY(zf_http_visitor) link;
    int fd;
    enum zf_http_stage stage;
    uint64_t since;
    bool served;
    struct tally settled; /* at the end of its last answer */
};

static struct tally take_tally(int fd)
{
    struct tcp_info info = {0};

    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)});
    return (struct tally){info.tcpi_bytes_received,
                          info.tcpi_bytes_sent - info.tcpi_bytes_retrans + info.tcpi_notsent_bytes};
}

struct zf_http_visitor *zf_http_visitor_arrive(struct zf_http_visitors *visitors, int fd)
{
    struct zf_http_visitor *visitor = zf_alloc(1, sizeof(*visitor));

    *visitor = (struct zf_http_visitor){visitors, .fd = fd, .since = zf_now()};
    TAILQ_INSERT_TAIL(&visitors->all, visitor, link);
    visitors->count++;
    visitors->open++;
    return visitor;
}

void zf_http_visitor_enter(struct zf_http_visitor *visitor, enum zf_http_stage stage)
{
    if (visitor->stage == ZF_HTTP_DISMISSED)
        return;
    if (stage == ZF_HTTP_ASKING) {
        visitor->served = true;
        visitor->settled = take_tally(visitor->fd);
    }
    visitor->stage = stage;
    visitor->since = zf_now();
    TAILQ_REMOVE(&visitor->visitors->all, visitor, link);
    TAILQ_INSERT_TAIL(&visitor->visitors->all, visitor, link);
}

/* The end of the stream counts as one byte. */
static bool is_owed_an_answer(const struct zf_http_visitor *visitor)
{
    struct tally tally = take_tally(visitor->fd);

    return visitor->stage == ZF_HTTP_ASKING && tally.received > visitor->settled.received + 1 &&
           tally.written == visitor->settled.written;
}

static void refuse(const struct zf_http_visitor *visitor, const char *status, const char *cause)
{
    char *text = zf_format("HTTP/1.1 %s\r\nConnection: close\r\nContent-Type: text/plain\r\n"
                           "Content-Length: %zu\r\n\r\n%s\n",
                           status, strlen(cause) + 1, cause);

    send(visitor->fd, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
    free(text);
}

/*
 * The library builds an answer's head in the room that the request has left, and gives up if not.
 */
static bool has_lost_its_answer(const struct zf_http_visitor *visitor)
{
    return visitor->stage == ZF_HTTP_READING &&
           take_tally(visitor->fd).written == visitor->settled.written;
}

void zf_http_visitor_leave(struct zf_http_visitor *visitor)
{
    if (is_owed_an_answer(visitor))
        refuse(visitor, "400 Bad Request", "this is not a whole HTTP request");
    else if (has_lost_its_answer(visitor))
        refuse(visitor, "431 Request Header Fields Too Large", "the headers are too large");
    zf_http_linger(&visitor->visitors->lingering, visitor->fd,
                   zf_now() + visitor->visitors->patience);
    visitor->visitors->count -= visitor->stage != ZF_HTTP_DISMISSED;
    visitor->visitors->open--;
    TAILQ_REMOVE(&visitor->visitors->all, visitor, link);
    free(visitor);
}

/* The library then finds the connection ended, and closes it. */
static void hang_up(struct zf_http_visitor *visitor)
{
    shutdown(visitor->fd, SHUT_RDWR);
    visitor->stage = ZF_HTTP_DISMISSED;
    visitor->visitors->count--;
}

void zf_http_visitor_turn_away(struct zf_http_visitor *visitor, const char *status,
                               const char *cause)
{
    if (visitor->stage == ZF_HTTP_DISMISSED)
        return;
    refuse(visitor, status, cause);
    hang_up(visitor);
}

static void dismiss(struct zf_http_visitor *visitor)
{
    if (is_owed_an_answer(visitor) || (visitor->stage == ZF_HTTP_ASKING && !visitor->served))
        refuse(visitor, "408 Request Timeout", "the request took too long to arrive");
    hang_up(visitor);
}

uint64_t zf_http_visitors_sweep(struct zf_http_visitors *visitors, uint64_t now)
{
    uint64_t next = zf_http_lingering_sweep(&visitors->lingering, now);

    for (struct zf_http_visitor *visitor = TAILQ_FIRST(&visitors->all); visitor;
         visitor = TAILQ_NEXT(visitor, link)) {
        if (visitor->stage == ZF_HTTP_WAITING || visitor->stage == ZF_HTTP_DISMISSED)
            continue;

        uint64_t allowed =
            visitors->patience * (visitor->stage == ZF_HTTP_READING ? READING_PATIENCES : 1);

        /* Even in a crowd each gets a moment, or a burst of honest ones would oust each other. */
        if (visitors->count >= ZF_HTTP_CONNECTIONS_MAX)
            allowed /= 10;
        if (now >= visitor->since + allowed)
            dismiss(visitor);
        else
            next = ZF_MIN(next, visitor->since + allowed);
    }
    return next;
}
