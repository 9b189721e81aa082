#include "control/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"

enum {
    PIPE_SIZE = 1 << 20
};

void zf_say(const char *format, ...)
{
    char line[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    zf_make_printable(line, "\n");
    fflush(stdout);
    fprintf(stderr, "%s\n", line);
}

static bool reader_left;

bool zf_output_reader_left(void)
{
    return reader_left;
}

static bool fail_output(struct zf_error *error)
{
    reader_left |= errno == EPIPE;
    return zf_fail(error, "cannot write to standard output: %s", strerror(errno));
}

bool zf_output_flush(struct zf_error *error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail_output(error);
}

void zf_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
}

struct zf_byte_output zf_byte_output_start(uint64_t address, bool force_dump)
{
    zf_widen_pipe(STDOUT_FILENO);
    return (struct zf_byte_output){force_dump || isatty(STDOUT_FILENO), address};
}

static void print_line(struct zf_byte_output *output)
{
    printf("%08" PRIx64 " ", output->address);
    for (size_t i = 0; i < sizeof(output->line); i++) {
        if (i % 8 == 0)
            putchar(' ');
        if (i < output->line_size)
            printf("%02x ", output->line[i]);
        else
            fputs("   ", stdout);
    }
    fputs(" |", stdout);
    for (size_t i = 0; i < output->line_size; i++)
        putchar(output->line[i] >= ' ' && output->line[i] <= '~' ? output->line[i] : '.');
    puts("|");
    output->address += output->line_size;
    output->line_size = 0;
}

static bool put_raw(const uint8_t *bytes, size_t size, struct zf_error *error)
{
    while (size) {
        ssize_t written = write(STDOUT_FILENO, bytes, size);

        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return fail_output(error);
        }
    }
    return true;
}

bool zf_byte_output_put(void *output, const uint8_t *bytes, size_t size, struct zf_error *error)
{
    struct zf_byte_output *to = output;

    if (!to->dump)
        return put_raw(bytes, size, error);
    for (size_t i = 0; i < size; i++) {
        to->line[to->line_size++] = bytes[i];
        if (to->line_size == sizeof(to->line))
            print_line(to);
    }
    return zf_output_flush(error);
}

void zf_byte_output_finish(struct zf_byte_output *output)
{
    if (output->line_size)
        print_line(output);
}

void zf_widen_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
}
