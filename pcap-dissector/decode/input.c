#include "pcap-dissector/decode/input.h"

#include <errno.h>
#include <poll.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "dataplane/wire/header.h"

#define READ_SIZE (256 * ZF_KIB)
#define BLOCK_MAX (16 * ZF_MIB) /* libpcap takes none that is larger */

static void make_room(struct zf_input *input, size_t count)
{
    size_t waiting = input->end - input->start;

    if (input->capacity < count || !input->bytes) {
        input->capacity = ZF_MAX(count, READ_SIZE);
        input->bytes = zf_or_exit(realloc(input->bytes, input->capacity));
    }
    memmove(input->bytes, input->bytes + input->start, waiting);
    input->start = 0;
    input->end = waiting;
}

size_t zf_input_fill(struct zf_input *input, size_t count)
{
    while (input->end - input->start < count && !input->ended) {
        zf_out_flush(input->out);
        make_room(input, count);
        if (input->out->failure)
            break;

        ssize_t got = read(input->fd, input->bytes + input->end, input->capacity - input->end);
        if (got > 0) {
            input->end += got;
        } else if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&(struct pollfd){input->fd, POLLIN}, 1, -1);
        } else {
            input->ended = true;
            input->failure = got < 0 ? errno : 0;
        }
    }
    return input->end - input->start;
}

/* Returns its size. Whatever is no whole block is passed on as it is, for libpcap to judge. */
static size_t take_block(struct zf_input *input)
{
    if (zf_input_fill(input, ZF_PCAPNG_BLOCK_MIN) < ZF_PCAPNG_BLOCK_MIN)
        return SIZE_MAX;

    size_t size = zf_pcapng_block_size(&input->pcapng, input->bytes + input->start);
    if (size < ZF_PCAPNG_BLOCK_MIN || size > BLOCK_MAX || zf_input_fill(input, size) < size)
        return SIZE_MAX;
    zf_pcapng_note(&input->pcapng, input->bytes + input->start, size);
    return size;
}

static ssize_t pass_on(void *cookie, char *to, size_t room)
{
    struct zf_input *input = cookie;

    if (!input->block_left)
        input->block_left = input->by_block ? take_block(input) : SIZE_MAX;

    size_t count = zf_input_fill(input, 1);
    count = ZF_MIN(count, ZF_MIN(room, input->block_left));
    memcpy(to, input->bytes + input->start, count);
    input->start += count;
    input->block_left -= count;
    return (ssize_t)count;
}

FILE *zf_input_stream(struct zf_input *input)
{
    FILE *stream = zf_or_exit(fopencookie(input, "r", (cookie_io_functions_t){.read = pass_on}));

    input->by_block = zf_input_fill(input, sizeof(uint32_t)) >= sizeof(uint32_t) &&
                      zf_load32(input->bytes + input->start) == ZF_PCAPNG_SECTION;
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}

void zf_input_release(struct zf_input *input)
{
    zf_pcapng_release(&input->pcapng);
    free(input->bytes);
}
