/* Sending messages and interrupts to one receiver of a context. */
#include <stdlib.h>

#include "base/sleep.h"
#include "control/library/contexts.h"
#include "dataplane/wire/codes.h"

/* Between tries at a receiver that is not ready. */
#define PAUSE_FIRST (50 * ZF_MICROSECOND)
#define PAUSE_MAX (20 * ZF_MILLISECOND)

struct zf_outbox {
    struct zf_host *host;
    struct zf_attachment *attachment;
    struct zf_context_place place;
    char *context;
    const char *to;
    uint64_t serial;
    int ended; /* 0, or the code with which everything now fails */
    struct zf_error why_ended;
};

static int choose_receiver(struct zf_outbox *outbox, const char *to)
{
    json_t *peers = outbox->place.peers;
    void *chosen = to ? json_object_iter_at(peers, to) : json_object_iter(peers);

    if (to && strcmp(to, outbox->place.bridge) == 0)
        return zf_failed(ZF_ERR_INVALID, "%s cannot send to itself; name another receiver", to);
    if (to && !chosen)
        return zf_failed(ZF_ERR_INVALID, "'%.80s' is not among the receivers of context '%s'", to,
                         outbox->context);
    if (!chosen)
        return zf_failed(ZF_ERR_INVALID,
                         "%s is the only receiver of context '%s'; send as another bridge",
                         outbox->place.bridge, outbox->context);
    if (!to && json_object_size(peers) > 1)
        return zf_failed(ZF_ERR_INVALID,
                         "context '%s' has several receivers; say which, such as %s",
                         outbox->context, json_object_iter_key(chosen));
    outbox->to = json_object_iter_key(chosen);
    outbox->serial = zf_context_peer_serial(json_object_iter_value(chosen));
    return 0;
}

static int set_up(struct zf_outbox *outbox, const char *context, const char *to)
{
    outbox->context = strdup(context);
    if (!outbox->context)
        return zf_failed_no_memory();

    int code = zf_context_find(outbox->host, context, true, to, &outbox->place);
    if (!code)
        code = choose_receiver(outbox, to);
    return code ? code
                : zf_session_open(outbox->host, outbox->place.bridge, NULL, ZF_CONTEXT_MESSAGE_MAX,
                                  false, &outbox->attachment);
}

int zf_outbox_open(struct zf_host *host, const char *context, const char *to,
                   struct zf_outbox **outbox)
{
    if (outbox)
        *outbox = NULL;

    int code = zf_host_check(host);
    if (code)
        return code;
    if (!context || !outbox)
        return zf_failed(ZF_ERR_INVALID,
                         "zf_outbox_open() needs a context's name, and a place for the outbox");

    struct zf_outbox *opened = calloc(1, sizeof(*opened));
    if (!opened)
        return zf_failed_no_memory();
    opened->host = host;
    code = set_up(opened, context, to);
    if (code)
        zf_outbox_close(opened);
    else
        *outbox = opened;
    return code;
}

void zf_outbox_close(struct zf_outbox *outbox)
{
    if (!outbox)
        return;
    zf_session_close(outbox->attachment, outbox->host->lineage);
    json_decref(outbox->place.answer);
    free(outbox->context);
    free(outbox);
}

static int check(const struct zf_outbox *outbox)
{
    if (!outbox)
        return zf_failed(ZF_ERR_INVALID, "the outbox is NULL; open one with zf_outbox_open()");
    return outbox->ended ? zf_failed(outbox->ended, "%s", outbox->why_ended.text)
                         : zf_host_check(outbox->host);
}

static const char *refusal_text(unsigned reason)
{
    if (reason == ZF_REASON_INV_ACC_PERM)
        return "the receiver does not accept this sender (see 'zfab verify')";
    if (reason == ZF_REASON_PKT_EXE_ABORT)
        return "the receiving program left before the whole message had come; send it again";
    return reason == ZF_REASON_UNSUPPORTED_REQ
               ? "the operation is disabled in the receiver's OpCode Set"
               : zf_reason_meaning(reason);
}

static const char *failure_text(const struct zf_host_completion *failed)
{
    switch (failed->status) {
    case ZF_HOST_REFUSED:
        return refusal_text(failed->reason);
    case ZF_HOST_NOT_READY:
        return "the receiver is not ready: no program there has room for it, so it was not taken";
    case ZF_HOST_NOT_IN_GROUP:
        return "the grant was taken away, or the manager has not set it up (see 'zfab wait')";
    case ZF_HOST_NO_ROUTE:
        return "there is no route to the receiver (see 'zfab wait' and 'zfab show routes')";
    case ZF_HOST_NOT_PERMITTED:
        return "the bridge's SSAP forbids requests to the receiver";
    case ZF_HOST_MEMORY_RESET:
        return "the receiver was reset meanwhile";
    default:
        return zf_host_status_text(failed->status);
    }
}

/* Sets `*not_ready` if it is worth trying again. */
static int run(struct zf_outbox *outbox, struct zf_host_submission submission, bool *not_ready)
{
    struct zf_host_completion completion;

    submission.argument = outbox->place.id;
    submission.operands[0] = outbox->serial;
    zf_attachment_submit(outbox->attachment, &submission);
    *not_ready = false;
    if (!zf_attachment_reap(outbox->attachment, &completion, &outbox->why_ended)) {
        outbox->ended = zf_session_end_code(outbox->attachment);
        return check(outbox);
    }
    *not_ready = completion.status == ZF_HOST_NOT_READY;
    if (completion.status == ZF_HOST_OK)
        return 0;
    return zf_failed(zf_completion_code(&completion), "%s cannot %s context '%s' of %s: %s",
                     outbox->place.bridge,
                     submission.op == ZF_HOST_INTERRUPT ? "interrupt" : "send to", outbox->context,
                     outbox->to, failure_text(&completion));
}

static int run_patiently(struct zf_outbox *outbox, struct zf_host_submission submission,
                         uint64_t timeout)
{
    uint64_t deadline = zf_deadline_after(timeout);

    for (uint64_t pause = PAUSE_FIRST;; pause = ZF_MIN(2 * pause, PAUSE_MAX)) {
        bool not_ready;
        int code = run(outbox, submission, &not_ready);
        uint64_t now = zf_now();

        if (!not_ready || now >= deadline)
            return code;

        zf_sleep(ZF_MIN(pause, deadline - now));
    }
}

int zf_outbox_send(struct zf_outbox *outbox, const void *bytes, size_t size, unsigned flags,
                   uint64_t timeout_ns)
{
    int code = check(outbox);

    if (code)
        return code;
    if (zf_flags_check(flags, ZF_SEND_UNRELIABLE))
        return ZF_ERR_INVALID;
    if (!bytes || !size || size > ZF_MESSAGE_SIZE_MAX)
        return zf_failed(ZF_ERR_INVALID, "a message has from 1 byte to 512 KiB, so none was sent");
    memcpy(zf_attachment_data(outbox->attachment), bytes, size);

    uint32_t op = flags & ZF_SEND_UNRELIABLE ? ZF_HOST_UNRELIABLE_MESSAGE : ZF_HOST_MESSAGE;
    return run_patiently(outbox, (struct zf_host_submission){.op = op, .size = size}, timeout_ns);
}

int zf_outbox_interrupt(struct zf_outbox *outbox, unsigned vector)
{
    struct zf_host_submission raise = {.op = ZF_HOST_INTERRUPT, .size = 1, .operands = {0, vector}};
    int code = check(outbox);

    if (code)
        return code;
    if (vector >= ZF_INTERRUPT_VECTORS)
        return zf_failed(ZF_ERR_INVALID, "there is no vector %u; they are from 0 to %d", vector,
                         ZF_INTERRUPT_VECTORS - 1);
    return run_patiently(outbox, raise, 0);
}
