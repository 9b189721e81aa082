#include "control/http/redfish/id.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_escape(const char *text)
{
    return text[0] == '_' && strspn(text + 1, "0123456789ABCDEF") >= 2;
}

static bool is_plain(const char *name, size_t index)
{
    char letter = name[index];

    /* Clients resolve the segments "." and ".." before they send a path. */
    if (letter == '.')
        return index > 0;
    if (letter == '_')
        return !is_escape(name + index);
    return letter == '-' || (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
}

struct zf_redfish_id zf_redfish_id(const char *name)
{
    struct zf_redfish_id id = {""};
    char *end = id.text;

    for (size_t i = 0; name[i] && i < ZF_REDFISH_NAME_MAX; i++) {
        if (is_plain(name, i))
            *end++ = name[i];
        else
            end += sprintf(end, "_%02X", (unsigned char)name[i]);
    }
    return id;
}

bool zf_redfish_name(const char *id, char name[ZF_REDFISH_NAME_MAX + 1])
{
    size_t length = 0;

    for (const char *at = id; *at && length < ZF_REDFISH_NAME_MAX; length++) {
        if (is_escape(at)) {
            name[length] = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 3;
        } else {
            name[length] = *at++;
        }
    }
    name[length] = '\0';
    return strcmp(zf_redfish_id(name).text, id) == 0;
}
