#include "pcap-dissector/decode/output.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/printable.h"

void zf_out_flush(struct zf_out *out)
{
    for (size_t done = 0; done < out->used && !out->failure;) {
        ssize_t count = write(out->fd, out->text + done, out->used - done);

        if (count >= 0)
            done += count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){out->fd, POLLOUT}, 1, -1);
        else if (errno != EINTR)
            out->failure = errno;
    }
    out->used = 0;
}

char *zf_put_padded(char *at, uint64_t number, unsigned width, char fill)
{
    unsigned length = 1;

    for (uint64_t limit = 10; length < 20 && number >= limit; limit *= 10)
        length++;
    for (; width > length; width--)
        *at++ = fill;
    for (char *digit = at + length; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return at + length;
}

char *zf_put_hex(char *at, uint64_t number)
{
    at = zf_put(at, "0x");
    for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *at++ = "0123456789abcdef"[number >> shift & 0xf];
    return at;
}

char *zf_put_quoted(char *at, const char *text)
{
    *at++ = '"';
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            *at++ = '\\';
        *at++ = *text;
    }
    *at++ = '"';
    return at;
}

void zf_copy_printable(char *to, size_t capacity, const void *text, size_t length)
{
    *(char *)mempcpy(to, text, strnlen(text, ZF_MIN(length, capacity - 1))) = '\0';
    zf_make_printable(to, "");
}
