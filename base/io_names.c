#include "base/io_names.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hex.h"
#include "base/text.h"

bool zf_parse_port_guid(const char *text, struct zf_port_guid *guid, struct zf_error *error)
{
    return inet_pton(AF_INET6, text, guid->bytes) == 1 ||
           zf_fail(error,
                   "'%.60s' is not a port GUID; write it like an IPv6 address, such as "
                   "fe80::2:c903:0:1",
                   text);
}

struct zf_guid_text zf_port_guid_text(const struct zf_port_guid *guid)
{
    struct zf_guid_text result;

    inet_ntop(AF_INET6, guid->bytes, result.text, sizeof(result.text));
    return result;
}

struct zf_guid_text zf_port_guid_text_at(const uint8_t *bytes)
{
    struct zf_port_guid guid;

    memcpy(guid.bytes, bytes, sizeof(guid.bytes));
    return zf_port_guid_text(&guid);
}

bool zf_port_guid_equals(const struct zf_port_guid *one, const struct zf_port_guid *other)
{
    return memcmp(one->bytes, other->bytes, sizeof(one->bytes)) == 0;
}

static bool parse_all_digits(const char *text, uint64_t *guid)
{
    unsigned digits = 0;

    for (*guid = 0; *text; text++) {
        unsigned char letter = *text;

        if (isxdigit(letter)) {
            *guid = *guid << 4 | zf_hex_value(*text);
            digits++;
        } else if ((letter != ':' && letter != '-') || !digits || !text[1]) {
            return false;
        }
    }
    return digits == 16;
}

bool zf_parse_controller_guid(const char *text, uint64_t *guid, struct zf_error *error)
{
    struct zf_error ignored;

    if ((parse_all_digits(text, guid) || zf_parse_number(text, guid, &ignored)) && *guid)
        return true;
    return zf_fail(error,
                   "'%.60s' is not a controller's GUID; write 64 bits that are not all 0, such as "
                   "0x0002c90300000001",
                   text);
}

struct zf_guid_text zf_controller_guid_text(uint64_t guid)
{
    struct zf_guid_text result;

    snprintf(result.text, sizeof(result.text), "0x%016" PRIx64, guid);
    return result;
}
