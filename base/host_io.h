/*
 * What an IO connection needs of the queues of base/host_queue.h. base/io_wire.h has the messages.
 *
 * Context 0, which no file can name, joins each IO unit to the bridges that may use it. Within it a
 * message goes to a channel. So ZF_HOST_MESSAGE and ZF_HOST_RECEIVE (host_signals.h) take
 * zf_io_context(channel) as their `argument`. A session may receive only on its own channel, and
 * on ZF_IO_AGENT_CHANNEL.
 *
 * ZF_HOST_EXPOSE opens `size` bytes of the buffer to Core 64 Reads and Writes from the peer whose
 * serial number is in `operands[0]`, under the R-Key in `operands[1]`. It completes at once, with
 * the session's channel in `value`; the first of the bytes is at zf_io_window(channel). A session
 * has one window: the former key is dead when this completes, and when the session ends. A key of 0
 * opens nothing.
 *
 * ZF_HOST_PEER_READ and ZF_HOST_PEER_WRITE move `size` bytes between the buffer and `address` of
 * the peer in `operands[0]`, under the R-Key in `operands[1]`. `argument` is ignored.
 *
 * For those two and for a message in context 0, `second_address` is 0 or zf_io_by(interface). The
 * latter fails with ZF_HOST_NO_ROUTE unless that interface is up and on a route to the peer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ZF_IO_CONTEXT = 0,
    ZF_IO_CHANNEL_BITS = 24,
    ZF_IO_CHANNEL_MASK = (1 << ZF_IO_CHANNEL_BITS) - 1,
    ZF_IO_AGENT_CHANNEL = 1, /* where an IO unit listens */
};

static inline uint32_t zf_io_context(uint32_t channel)
{
    return 1U << ZF_IO_CHANNEL_BITS | (channel & ZF_IO_CHANNEL_MASK);
}

static inline bool zf_context_is_io(uint32_t context)
{
    return context >> ZF_IO_CHANNEL_BITS == 1;
}

static inline uint64_t zf_io_window(uint32_t channel)
{
    return (uint64_t)channel << 32;
}

static inline uint8_t zf_io_by(unsigned interface)
{
    return (uint8_t)(1 + interface);
}
