#include "control/mount/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hex.h"

enum {
    ESCAPE_LENGTH = 3,
};

bool zf_file_name_encode(const char *name, struct zf_file_name *file)
{
    size_t length = 0;

    for (const char *at = name; *at; at++) {
        bool escaped = *at == '/' || *at == '%' || (*at == '.' && at == name);

        if (length + (escaped ? ESCAPE_LENGTH : 1) > NAME_MAX)
            return false;
        if (escaped)
            length +=
                snprintf(file->text + length, ESCAPE_LENGTH + 1, "%%%02X", (unsigned char)*at);
        else
            file->text[length++] = *at;
    }
    file->text[length] = '\0';
    return length > 0;
}

bool zf_file_name_decode(const char *file, struct zf_file_name *name)
{
    struct zf_file_name again;
    size_t length = 0;

    for (const char *at = file; *at && length < NAME_MAX; length++) {
        if (at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            name->text[length] = (char)(zf_hex_value(at[1]) << 4 | zf_hex_value(at[2]));
            at += ESCAPE_LENGTH;
        } else {
            name->text[length] = *at++;
        }
    }
    name->text[length] = '\0';
    /* A second spelling would be a second file, with a page cache of its own. */
    return zf_file_name_encode(name->text, &again) && strcmp(again.text, file) == 0;
}
