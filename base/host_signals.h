/*
 * Messages, interrupts and watches through the queues of base/host_queue.h. `argument` is the
 * context's ID, and a peer is known by its serial number. `size` is 1 where nothing else is said.
 *
 * ZF_HOST_MESSAGE sends `size` bytes of the buffer to the peer in `operands[0]`, and completes
 * when that has put them all in a program's buffer. After ZF_HOST_NOT_READY it has taken none.
 * ZF_HOST_UNRELIABLE_MESSAGE completes when they have left.
 *
 * ZF_HOST_RECEIVE offers `size` bytes of the buffer, and completes when a whole message is in them.
 * `done` is its size, and `value` its sender. Buffers are used in the order of their offers.
 *
 * ZF_HOST_INTERRUPT raises vector `operands[1]` at the peer in `operands[0]`.
 * ZF_HOST_TAKE_INTERRUPTS completes once any are pending, with a bit for each in `value`.
 *
 * ZF_HOST_WATCH completes once the `size` bytes at `address`, which lie in one line, differ from
 * those in the buffer, and leaves them there. It also ends, with `done` at 0, soon after the byte
 * at offset `operands[0]` of the buffer has been set.
 *
 * ZF_HOST_NOT_IN_GROUP says that the bridge's Contexts structure does not allow the operation.
 */
#pragma once

enum {
    ZF_CONTEXT_MESSAGE_MAX = 512 * 1024, /* Gen-Z's MaxMsgSize */
    ZF_CONTEXT_VECTORS = 64,
    ZF_WATCH_LINE = 64,
};
