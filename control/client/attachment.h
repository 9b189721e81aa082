/* A program's use of one bridge, through the shared memory of base/host_queue.h. */
#pragma once

#include "base/host_queue.h"
#include "control/client/client.h"

/* Long enough to catch a small operation's completion, short enough to share a core. */
#define ZF_ATTACHMENT_SPIN (20 * ZF_MICROSECOND)

struct zf_attachment;

/*
 * Attaches, on a connection of its own, to a bridge on the node at `socket`. If `region` is not
 * NULL, the node ends the attachment when that region is taken from the bridge.
 */
struct zf_attachment *zf_attach(const char *socket, const char *bridge, const char *region,
                                uint64_t data_size, struct zf_error *error);

/* The same, for a program that waits on a descriptor, and so only by zf_attachment_await_bell(). */
struct zf_attachment *zf_attach_with_bell(const char *socket, const char *bridge,
                                          const char *region, uint64_t data_size,
                                          struct zf_error *error);

/* Abandons the operations in flight. `attachment` may be NULL. */
void zf_detach(struct zf_attachment *attachment);

/* The buffer that operations name by offset. */
uint8_t *zf_attachment_data(const struct zf_attachment *attachment);

struct zf_client *zf_attachment_client(const struct zf_attachment *attachment);

/* False, and nothing is submitted, while ZF_HOST_QUEUE_DEPTH operations are yet to be reaped. */
bool zf_attachment_submit(struct zf_attachment *attachment,
                          const struct zf_host_submission *submission);

/* Submitting in two steps, for a batch. The caller makes sure that there is room. */
struct zf_host_submission *zf_attachment_stage(struct zf_attachment *attachment);
void zf_attachment_publish(struct zf_attachment *attachment);

/* The next completion, if there is one already. */
bool zf_attachment_take(struct zf_attachment *attachment, struct zf_host_completion *completion);

/* Sleeps until there is a completion, for `duration` at most. */
void zf_attachment_await(const struct zf_attachment *attachment, uint64_t duration);

/* Waits for the next completion, of which one must be due. Fails if the node dies or hangs. */
bool zf_attachment_reap(struct zf_attachment *attachment, struct zf_host_completion *completion,
                        struct zf_error *error);

/* It can be read while there is a completion, or the session has ended; and sometimes otherwise. */
int zf_attachment_bell(const struct zf_attachment *attachment);

/* Waits until there is a completion, or until `deadline`. Fails if the node dies or hangs. */
bool zf_attachment_await_bell(struct zf_attachment *attachment, uint64_t deadline,
                              struct zf_error *error);

/* Sleeps while a word of the shared memory has `value`, until the worker rings or 50 ms pass. */
void zf_attachment_sleep(const struct zf_attachment *attachment, _Atomic uint32_t *word,
                         uint32_t value);

/* Why an operation failed, for any enum zf_host_status but a refusal. */
const char *zf_host_status_text(unsigned status);
