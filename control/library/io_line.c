#include "control/library/io_line.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/text.h"
#include "dataplane/wire/codes.h"

#define LOOK_INTERVAL (50 * ZF_MILLISECOND)
#define RESEND_PAUSE ZF_MILLISECOND

/* An operation's `user` is the number of its place for a message, which follow the window. */
enum {
    FIRST_RECEIVE = ZF_IO_LINE_SENDS,
    PLACES = FIRST_RECEIVE + ZF_IO_LINE_RECEIVES,
    USER_EXPOSE = PLACES,
};

_Static_assert((int)PLACES < (int)ZF_HOST_QUEUE_DEPTH, "the queue has room for every operation");

int zf_io_draw(void *bytes, size_t size)
{
    if (TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) == (ssize_t)size)
        return 0;
    return zf_failed(ZF_ERR_FAILED, "the kernel gives no random numbers: %s", strerror(errno));
}

static uint64_t place_offset(const struct zf_io_line *line, uint64_t user)
{
    return line->window_size + user * ZF_IO_MESSAGE_MAX;
}

static int lose_session(struct zf_io_line *line)
{
    line->why_ended = *zf_thread_error();
    return line->ended = zf_session_end_code(line->attachment);
}

static int check(const struct zf_io_line *line)
{
    return line->ended ? zf_failed(line->ended, "%s", line->why_ended.text) : 0;
}

static void offer(struct zf_io_line *line, uint64_t user)
{
    zf_attachment_submit(line->attachment,
                         &(struct zf_host_submission){.user = user,
                                                      .op = ZF_HOST_RECEIVE,
                                                      .offset = place_offset(line, user),
                                                      .size = ZF_IO_MESSAGE_MAX,
                                                      .argument = zf_io_context(line->channel)});
}

static void transmit(struct zf_io_line *line, uint64_t user)
{
    zf_attachment_submit(line->attachment, &(struct zf_host_submission){
                                               .user = user,
                                               .op = ZF_HOST_MESSAGE,
                                               .offset = place_offset(line, user),
                                               .size = line->sends[user].size,
                                               .argument = zf_io_context(ZF_IO_AGENT_CHANNEL),
                                               .second_address = zf_io_by(line->path.host_iface),
                                               .operands = {line->serial},
                                           });
}

static const char *failure_text(const struct zf_host_completion *failed)
{
    switch (failed->status) {
    case ZF_HOST_REFUSED:
        return zf_reason_meaning(failed->reason);
    case ZF_HOST_NOT_IN_GROUP:
    case ZF_HOST_NOT_PERMITTED:
        return "the bridge shares no partition with it, or the manager has not set that up (see "
               "'zfab wait')";
    case ZF_HOST_NO_ROUTE:
        return "there is no route (see 'zfab show links')";
    case ZF_HOST_MEMORY_RESET:
        return "it was reset";
    default:
        return zf_host_status_text(failed->status);
    }
}

static int explain(const struct zf_io_line *line, const struct zf_host_completion *failed)
{
    /* Whatever the bridge calls invalid here is no mistake of the caller's. */
    int code = zf_completion_code(failed);

    return zf_failed(code == ZF_ERR_INVALID ? ZF_ERR_FAILED : code,
                     "the path from the bridge's interface %u to %s.%u failed: %s",
                     line->path.host_iface, line->unit, line->path.unit_iface,
                     failure_text(failed));
}

static int finish_send(struct zf_io_line *line, const struct zf_host_completion *completion)
{
    struct zf_io_send *send = &line->sends[completion->user];
    bool current = send->epoch == line->epoch;

    if (current && completion->status == ZF_HOST_NOT_READY) {
        send->parked = true;
        if (!line->parked_count++)
            line->resend_at = zf_now() + RESEND_PAUSE;
        return 0;
    }
    send->size = 0;
    if (!current)
        return 0;
    line->unacknowledged--;
    if (completion->status != ZF_HOST_OK)
        return explain(line, completion);
    line->incarnation = completion->incarnation;
    return 0;
}

/* Those of an earlier epoch are dropped. */
static void unpark(struct zf_io_line *line)
{
    for (unsigned user = 0; line->parked_count && user < ZF_IO_LINE_SENDS; user++) {
        struct zf_io_send *send = &line->sends[user];

        if (!send->parked)
            continue;
        send->parked = false;
        line->parked_count--;
        if (send->epoch == line->epoch)
            transmit(line, user);
        else
            send->size = 0;
    }
}

/*
 * Returns as zf_io_line_poll() does. A buffer that the bridge turned down is offered again later.
 */
static int interpret(struct zf_io_line *line, const struct zf_host_completion *completion,
                     struct zf_io_message *message)
{
    uint64_t user = completion->user;

    if (user < FIRST_RECEIVE)
        return finish_send(line, completion);
    if (user >= PLACES)
        return 0;
    if (completion->status != ZF_HOST_OK) {
        line->offered[user - FIRST_RECEIVE] = false;
        return explain(line, completion);
    }

    bool heard = completion->value == line->serial && completion->done <= ZF_IO_MESSAGE_MAX &&
                 zf_io_decode(line->window + place_offset(line, user), completion->done, message);
    offer(line, user);
    return heard;
}

static int expose(struct zf_io_line *line, uint32_t rkey)
{
    struct zf_host_completion completion;
    struct zf_io_message stale;

    if (line->ended)
        return check(line);
    line->epoch++;
    line->unacknowledged = line->incarnation = 0;
    line->rkey = rkey;
    unpark(line);
    zf_attachment_submit(line->attachment,
                         &(struct zf_host_submission){.user = USER_EXPOSE,
                                                      .op = ZF_HOST_EXPOSE,
                                                      .size = line->window_size,
                                                      .operands = {line->serial, rkey}});
    zf_client_set_patience(zf_attachment_client(line->attachment), line->host->patience);
    do {
        if (!zf_attachment_reap(line->attachment, &completion, zf_thread_error()))
            return lose_session(line);
        interpret(line, &completion, &stale);
    } while (completion.user != USER_EXPOSE);
    if (completion.status != ZF_HOST_OK)
        return explain(line, &completion);
    line->channel = completion.value;
    return 0;
}

int zf_io_line_aim(struct zf_io_line *line, const struct zf_io_path_records *records, unsigned path)
{
    uint32_t rkey = 0;

    while (!rkey || rkey == line->rkey)
        if (zf_io_draw(&rkey, sizeof(rkey)))
            return ZF_ERR_FAILED;
    line->serial = records->unit_serial;
    line->path = records->paths[path];
    memcpy(line->unit, records->unit, sizeof(line->unit));

    int code = expose(line, rkey);
    for (unsigned i = 0; !code && i < ZF_IO_LINE_RECEIVES; i++) {
        if (!line->offered[i])
            offer(line, FIRST_RECEIVE + i);
        line->offered[i] = true;
    }
    return code;
}

int zf_io_line_shut(struct zf_io_line *line)
{
    return expose(line, 0);
}

int zf_io_line_open(struct zf_io_line *line, struct zf_host *host, const char *bridge,
                    uint64_t window_size)
{
    line->host = host;
    line->window_size = window_size;

    int code =
        zf_session_open(host, bridge, NULL, place_offset(line, PLACES), false, &line->attachment);
    if (!code)
        line->window = zf_attachment_data(line->attachment);
    return code;
}

void zf_io_line_close(struct zf_io_line *line)
{
    if (line->attachment)
        zf_session_close(line->attachment, line->host->lineage);
    line->attachment = NULL;
}

bool zf_io_line_send(struct zf_io_line *line, struct zf_io_message *message)
{
    unsigned user = 0;

    while (user < ZF_IO_LINE_SENDS && line->sends[user].size)
        user++;
    if (user == ZF_IO_LINE_SENDS)
        return false;
    message->channel = line->channel;
    message->answer_by = zf_io_by(line->path.unit_iface);
    line->sends[user] = (struct zf_io_send){
        line->epoch, zf_io_encode(message, line->window + place_offset(line, user))};
    line->unacknowledged++;
    transmit(line, user);
    return true;
}

int zf_io_line_await_input(struct zf_io_line *line, int fd)
{
    if (line->ended)
        return check(line);
    return zf_client_await_input(zf_attachment_client(line->attachment), fd, zf_thread_error())
               ? 0
               : lose_session(line);
}

int zf_io_line_poll(struct zf_io_line *line, struct zf_io_message *message)
{
    struct zf_host_completion completion;
    int result = check(line);

    while (!result && zf_attachment_take(line->attachment, &completion))
        result = interpret(line, &completion, message);
    if (result)
        return result;

    uint64_t now = zf_now();
    if (now >= line->resend_at)
        unpark(line);
    if (now - line->looked_at < LOOK_INTERVAL)
        return 0;
    line->looked_at = now;
    return zf_io_line_await_input(line, -1);
}

uint64_t zf_io_line_nap(const struct zf_io_line *line)
{
    return line->parked_count ? RESEND_PAUSE : LOOK_INTERVAL;
}

static int exchange(struct zf_io_line *line, struct zf_io_message *message, bool has_answer,
                    uint64_t patience)
{
    uint64_t deadline = zf_now() + patience;
    bool sent = false, answered = !has_answer;

    message->tag = ++line->last_tag;
    for (;;) {
        struct zf_io_message heard = {0};
        /* Before the poll, so that a program that was stopped meanwhile finds its answer. */
        bool late = zf_now() >= deadline;

        sent = sent || zf_io_line_send(line, message);

        int result = zf_io_line_poll(line, &heard);
        if (result < 0)
            return result;
        if (result && heard.tag == message->tag) {
            *message = heard;
            answered = true;
        }
        if (sent && answered && (has_answer || !line->unacknowledged))
            return 0;
        if (!result && late)
            return zf_failed(ZF_ERR_TIMEOUT, "%s gave no answer within %s", line->unit,
                             zf_duration_text(patience).text);
        if (!result)
            zf_attachment_await(line->attachment, zf_io_line_nap(line));
    }
}

int zf_io_line_ask(struct zf_io_line *line, struct zf_io_message *message, uint64_t patience)
{
    return exchange(line, message, true, patience);
}

int zf_io_line_tell(struct zf_io_line *line, struct zf_io_message *message)
{
    return exchange(line, message, false, ZF_IO_ANSWER_TIME);
}
