#include "control/cli/payload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/output.h"

size_t zf_payload_read(const char *text, uint8_t *bytes, size_t most, struct zf_error *error)
{
    size_t size;

    if (text) {
        size = strnlen(text, most + 1);
        memcpy(bytes, text, size);
    } else {
        if (isatty(STDIN_FILENO))
            zf_say("zfab: reading from the terminal; end with Ctrl-D");
        size = fread(bytes, 1, most + 1, stdin);
    }
    if (ferror(stdin))
        zf_error_set(error, "cannot read standard input: %s", strerror(errno));
    else if (!size)
        zf_error_set(error, "the message is empty; give it as an argument, or on standard input");
    else if (size > most)
        zf_error_set(error, "a message may have at most %s, so nothing was sent; send several",
                     zf_size_text(most).text);
    else
        return size;
    return 0;
}

/* Others' bytes must not drive a terminal. */
static void print_for_people(const uint8_t *bytes, size_t size)
{
    size -= bytes[size - 1] == '\n';
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];
        bool is_c1 = byte == 0xc2 && i + 1 < size && bytes[i + 1] < 0xa0;

        putchar((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f || is_c1 ? '?' : byte);
        i += is_c1;
    }
    putchar('\n');
}

void zf_payload_print(const uint8_t *bytes, size_t size)
{
    if (isatty(STDOUT_FILENO))
        print_for_people(bytes, size);
    else
        fwrite(bytes, 1, size, stdout);
}

json_t *zf_payload_text(const uint8_t *bytes, size_t size)
{
    return memchr(bytes, 0, size) ? NULL : json_stringn((const char *)bytes, size);
}
