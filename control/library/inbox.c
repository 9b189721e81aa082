/* Waiting for messages, interrupts and changes. Each has operations that wait in the bridge. */
#include <stdlib.h>

#include "control/library/contexts.h"

enum {
    BUFFERS = 64,
    /* An operation's `user` is its buffer's or its watch's number, or one of these. */
    USER_INTERRUPTS = ZF_HOST_QUEUE_DEPTH,
    USER_BARRIER,
    KNOWN_FLAGS = ZF_INBOX_MESSAGES | ZF_INBOX_INTERRUPTS | ZF_INBOX_ONE_AT_A_TIME,
};

_Static_assert(ZF_MESSAGE_SIZE_MAX == ZF_CONTEXT_MESSAGE_MAX &&
                   ZF_WATCH_SIZE_MAX == ZF_WATCH_LINE && ZF_INTERRUPT_VECTORS == ZF_CONTEXT_VECTORS,
               "the header repeats the bridge's limits");
_Static_assert(ZF_WATCHES_MAX < ZF_HOST_QUEUE_DEPTH, "every watch has an operation");

/* A watch's part of the shared buffer. */
struct line {
    uint8_t bytes[ZF_WATCH_LINE];
    volatile uint8_t cancelled;
};

struct watch {
    uint64_t offset;
    uint64_t tag;
    uint32_t size; /* 0 while its place is free */
};

struct zf_inbox {
    struct zf_host *host;
    struct zf_attachment *attachment;
    int ended; /* 0, or the code with which everything now fails */
    struct zf_error why_ended;
    bool has_lent; /* the program has the arrival of operation `lent`, which is then renewed */
    uint64_t lent;

    /* For a context. */
    char *context;
    struct zf_context_place place;
    uint64_t offers_left;

    /* For a region. */
    struct zf_region *region;
    struct watch watches[ZF_WATCHES_MAX];
};

static struct line *line_of(const struct zf_inbox *inbox, uint64_t user)
{
    return (struct line *)zf_attachment_data(inbox->attachment) + user;
}

/* Starts the operation with this `user`, if there is still a use for it. */
static void offer(struct zf_inbox *inbox, uint64_t user)
{
    struct zf_host_submission submission = {.user = user, .size = 1, .argument = inbox->place.id};

    if (user == USER_INTERRUPTS) {
        submission.op = ZF_HOST_TAKE_INTERRUPTS;
    } else if (inbox->region) {
        submission.op = ZF_HOST_WATCH;
        submission.address = inbox->region->listing.entry.address + inbox->watches[user].offset;
        submission.offset = user * sizeof(struct line);
        submission.size = inbox->watches[user].size;
        submission.operands[0] = submission.offset + offsetof(struct line, cancelled);
    } else if (inbox->offers_left) {
        inbox->offers_left--;
        submission.op = ZF_HOST_RECEIVE;
        submission.offset = user * ZF_CONTEXT_MESSAGE_MAX;
        submission.size = ZF_CONTEXT_MESSAGE_MAX;
    } else {
        return;
    }
    zf_attachment_submit(inbox->attachment, &submission);
}

static int end(struct zf_inbox *inbox, int code)
{
    inbox->why_ended = *zf_thread_error();
    return inbox->ended = code;
}

static int lose_node(struct zf_inbox *inbox)
{
    return end(inbox, zf_session_end_code(inbox->attachment));
}

/* The bridge turns down an op of 0, and so shows that it has seen all that came before. */
static int await_bridge(struct zf_inbox *inbox)
{
    zf_attachment_submit(inbox->attachment, &(struct zf_host_submission){.user = USER_BARRIER});
    return zf_attachment_await_bell(inbox->attachment, ZF_NEVER, zf_thread_error())
               ? 0
               : lose_node(inbox);
}

static int listen_to(struct zf_inbox *inbox, const char *context, unsigned flags)
{
    unsigned buffers = flags & ZF_INBOX_ONE_AT_A_TIME ? 1 : BUFFERS;

    inbox->context = strdup(context);
    if (!inbox->context)
        return zf_failed_no_memory();

    int code = zf_context_find(inbox->host, context, false, NULL, &inbox->place);
    if (!code)
        code =
            zf_session_open(inbox->host, inbox->place.bridge, NULL,
                            (uint64_t)buffers * ZF_CONTEXT_MESSAGE_MAX, true, &inbox->attachment);
    if (code)
        return code;
    for (unsigned i = 0; flags & ZF_INBOX_MESSAGES && i < buffers; i++)
        offer(inbox, i);
    if (flags & ZF_INBOX_INTERRUPTS)
        offer(inbox, USER_INTERRUPTS);
    return await_bridge(inbox);
}

static int create(struct zf_host *host, struct zf_inbox **inbox)
{
    *inbox = calloc(1, sizeof(**inbox));
    if (!*inbox)
        return zf_failed_no_memory();
    (*inbox)->host = host;
    return 0;
}

static int keep_unless_failed(struct zf_inbox **inbox, int code)
{
    if (code) {
        zf_inbox_close(*inbox);
        *inbox = NULL;
    }
    return code;
}

int zf_inbox_open(struct zf_host *host, const char *context, unsigned flags, uint64_t limit,
                  struct zf_inbox **inbox)
{
    if (inbox)
        *inbox = NULL;

    int code = zf_host_check(host);
    if (code)
        return code;
    if (!context || !inbox)
        return zf_failed(ZF_ERR_INVALID,
                         "zf_inbox_open() needs a context's name, and a place for the inbox");
    if (zf_flags_check(flags, KNOWN_FLAGS))
        return ZF_ERR_INVALID;
    if (!(flags & (ZF_INBOX_MESSAGES | ZF_INBOX_INTERRUPTS)))
        return zf_failed(ZF_ERR_INVALID, "give ZF_INBOX_MESSAGES, ZF_INBOX_INTERRUPTS or both");
    code = create(host, inbox);
    if (code)
        return code;
    (*inbox)->offers_left = limit ? limit : UINT64_MAX;
    return keep_unless_failed(inbox, listen_to(*inbox, context, flags));
}

int zf_inbox_open_region(struct zf_region *region, struct zf_inbox **inbox)
{
    if (!inbox)
        return zf_failed(ZF_ERR_INVALID, "zf_inbox_open_region() needs a place for the inbox");
    *inbox = NULL;

    int code = zf_region_check(region, 0, 0);
    if (!code)
        code = create(region->host, inbox);
    if (code)
        return code;
    (*inbox)->region = region;
    code = zf_session_open_region(region, ZF_WATCHES_MAX * sizeof(struct line), true,
                                  &(*inbox)->attachment);
    return keep_unless_failed(inbox, code);
}

void zf_inbox_close(struct zf_inbox *inbox)
{
    if (!inbox)
        return;
    zf_session_close(inbox->attachment, inbox->host->lineage);
    json_decref(inbox->place.answer);
    free(inbox->context);
    free(inbox);
}

static int check(const struct zf_inbox *inbox)
{
    if (!inbox)
        return zf_failed(ZF_ERR_INVALID, "the inbox is NULL; open one with zf_inbox_open()");
    return inbox->ended ? zf_failed(inbox->ended, "%s", inbox->why_ended.text)
                        : zf_host_check(inbox->host);
}

int zf_inbox_fd(const struct zf_inbox *inbox)
{
    int code = check(inbox);

    return code ? code : zf_attachment_bell(inbox->attachment);
}

const char *zf_inbox_bridge(const struct zf_inbox *inbox)
{
    if (!inbox)
        return "";
    return inbox->region ? inbox->region->listing.bridge : inbox->place.bridge;
}

int zf_inbox_watch(struct zf_inbox *inbox, uint64_t offset, const void *known, size_t size,
                   uint64_t tag)
{
    int code = check(inbox);
    unsigned user = 0;

    if (!code && !inbox->region)
        return zf_failed(ZF_ERR_INVALID, "a watch needs an inbox from zf_inbox_open_region()");
    if (!code)
        code = zf_region_check(inbox->region, offset, size);
    if (code)
        return code;
    if (!known || !size || offset % ZF_WATCH_LINE + size > ZF_WATCH_LINE)
        return zf_failed(ZF_ERR_INVALID, "a watch is on 1 to 64 known bytes that do not cross a "
                                         "multiple of 64; use several for more");
    while (user < ZF_WATCHES_MAX && inbox->watches[user].size)
        user++;
    if (user == ZF_WATCHES_MAX)
        return zf_failed(ZF_ERR_BUSY, "an inbox has at most %d watches; open another",
                         ZF_WATCHES_MAX);
    inbox->watches[user] = (struct watch){offset, tag, size};
    memcpy(line_of(inbox, user)->bytes, known, size);
    line_of(inbox, user)->cancelled = false;
    offer(inbox, user);
    return 0;
}

int zf_inbox_unwatch(struct zf_inbox *inbox, uint64_t tag)
{
    int code = check(inbox);
    bool found = false;

    for (unsigned user = 0; !code && user < ZF_WATCHES_MAX; user++) {
        if (!inbox->watches[user].size || inbox->watches[user].tag != tag ||
            line_of(inbox, user)->cancelled)
            continue;
        line_of(inbox, user)->cancelled = true;
        found = true;
    }
    return code || found ? code : zf_failed(ZF_ERR_INVALID, "the inbox has no watch with that tag");
}

static const char *find_sender(const struct zf_context_place *place, uint64_t serial)
{
    for (void *at = json_object_iter(place->peers); at;
         at = json_object_iter_next(place->peers, at))
        if (zf_context_peer_serial(json_object_iter_value(at)) == serial)
            return json_object_iter_key(at);
    return NULL;
}

/* One that is not known was added by `zfab apply`. The message is given even if it has no name. */
static const char *name_sender(struct zf_inbox *inbox, uint64_t serial)
{
    const char *name = find_sender(&inbox->place, serial);
    struct zf_context_place now = {0};

    if (name)
        return name;
    if (zf_context_find(inbox->host, inbox->context, false, NULL, &now) == 0)
        json_object_update(inbox->place.peers, now.peers);
    json_decref(now.answer);
    name = find_sender(&inbox->place, serial);
    return name ? name : "";
}

static int explain(struct zf_inbox *inbox, const struct zf_host_completion *failed)
{
    if (!inbox->region)
        return end(inbox, zf_failed(ZF_ERR_REVOKED,
                                    "%s does not have context '%s': it was taken away, or the "
                                    "manager has not set it up (see 'zfab wait')",
                                    inbox->place.bridge, inbox->context));
    zf_op_explain(inbox->region, &(struct zf_op){.name = "watch"}, failed);
    return end(inbox, zf_completion_code(failed));
}

/* Returns 1 for an arrival, and 0 for a completion that makes none. */
static int interpret(struct zf_inbox *inbox, const struct zf_host_completion *completion,
                     struct zf_arrival *arrival)
{
    uint64_t user = completion->user;

    if (user != USER_INTERRUPTS && user >= (inbox->region ? ZF_WATCHES_MAX : BUFFERS))
        return 0;
    if (inbox->region && line_of(inbox, user)->cancelled) {
        inbox->watches[user].size = 0;
        return 0;
    }
    if (completion->status != ZF_HOST_OK)
        return explain(inbox, completion);
    *arrival = (struct zf_arrival){.sender = ""};
    if (user == USER_INTERRUPTS) {
        arrival->kind = ZF_ARRIVAL_INTERRUPTS;
        arrival->value = completion->value;
    } else if (inbox->region) {
        arrival->kind = ZF_ARRIVAL_CHANGE;
        arrival->tag = inbox->watches[user].tag;
        arrival->bytes = line_of(inbox, user)->bytes;
        arrival->size = inbox->watches[user].size;
    } else {
        arrival->kind = ZF_ARRIVAL_MESSAGE;
        arrival->sender = name_sender(inbox, completion->value);
        arrival->bytes = zf_attachment_data(inbox->attachment) + user * ZF_CONTEXT_MESSAGE_MAX;
        arrival->size = completion->done;
    }
    inbox->has_lent = true;
    inbox->lent = user;
    return 1;
}

int zf_inbox_next(struct zf_inbox *inbox, struct zf_arrival *arrival, uint64_t timeout_ns)
{
    uint64_t deadline = zf_deadline_after(timeout_ns);
    struct zf_host_completion completion;
    int result = check(inbox);

    if (!result && !arrival)
        return zf_failed(ZF_ERR_INVALID, "zf_inbox_next() needs a place for the arrival");
    if (!result && inbox->has_lent) {
        inbox->has_lent = false;
        offer(inbox, inbox->lent);
    }
    while (!result) {
        if (!zf_attachment_await_bell(inbox->attachment, deadline, zf_thread_error()))
            return lose_node(inbox);
        if (!zf_attachment_take(inbox->attachment, &completion))
            return 0;
        result = interpret(inbox, &completion, arrival);
    }
    return result;
}
