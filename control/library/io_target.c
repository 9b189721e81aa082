#include "control/library/io_target.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
    PART_MAX = 63,
    ROOM_FOR_COUNT = 32,
};

struct part {
    char text[PART_MAX + 2];
};

/* One that is too long keeps one byte too many, so that it is still wrong. */
static struct part cut(const char *start, const char *end)
{
    struct part part = {0};

    memcpy(part.text, start, ZF_MIN((size_t)(end - start), (size_t)PART_MAX + 1));
    return part;
}

static bool parse_index(const char *text, uint64_t most, uint64_t *index)
{
    struct zf_error ignored;

    return strlen(text) <= PART_MAX && zf_parse_number(text, index, &ignored) && *index <= most;
}

static bool parse_port(const char *text, size_t length, struct zf_port_guid *port,
                       struct zf_error *error)
{
    const struct part typed = cut(text, text + length);
    struct part usual = typed;

    for (char *dash = usual.text; (dash = strchr(dash, '-'));)
        *dash = ':';
    return zf_parse_port_guid(usual.text, port, error) ||
           zf_parse_port_guid(typed.text, port, error);
}

static bool parse_service(struct part part, struct zf_io_target *target, struct zf_error *error)
{
    char *mark = strrchr(part.text, '#');
    uint64_t index = 0;

    if (mark && !parse_index(mark + 1, INT16_MAX, &index))
        return zf_fail(error, "in the service '%s', what follows '#' must be an index, from 0",
                       part.text);
    if (mark)
        *mark = '\0';
    if (!part.text[0] || strlen(part.text) > ZF_IO_SERVICE_NAME_MAX)
        return zf_fail(error, "a service's name has from 1 to %d bytes", ZF_IO_SERVICE_NAME_MAX);
    target->index = mark ? (int)index : ZF_IO_NO_INDEX;
    memcpy(target->service, part.text, strlen(part.text) + 1);
    return true;
}

bool zf_io_target_parse(const char *text, struct zf_io_target *target, struct zf_error *error)
{
    const char *first = strchr(text, '/');
    const char *second = first ? strchr(first + 1, '/') : NULL;
    const char *last = strrchr(text, '/');
    uint64_t unit;

    *target = (struct zf_io_target){.wrong = ZF_IO_PART_WHOLE};
    if (!second || second == last)
        return zf_fail(error,
                       "'%.120s' is not a target; write PORT-GUID/CONTROLLER-GUID/SERVICE/UNIT, as "
                       "'zfab io list' does",
                       text);
    target->wrong = ZF_IO_PART_PORT;
    if (!parse_port(text, first - text, &target->port, error))
        return false;
    target->wrong = ZF_IO_PART_CONTROLLER;
    if (!zf_parse_controller_guid(cut(first + 1, second).text, &target->controller, error))
        return false;
    target->wrong = ZF_IO_PART_SERVICE;
    if (!parse_service(cut(second + 1, last), target, error))
        return false;
    target->wrong = ZF_IO_PART_UNIT;
    if (!parse_index(last + 1, UINT32_MAX, &unit))
        return zf_fail(error, "'%.60s' is not a unit's number; they count from 0", last + 1);
    target->unit = unit;
    return true;
}

struct zf_io_target_text zf_io_service_text(const char *service, int index)
{
    struct zf_io_target_text result;

    if (index == ZF_IO_NO_INDEX)
        snprintf(result.text, sizeof(result.text), "%s", service);
    else
        snprintf(result.text, sizeof(result.text), "%s#%d", service, index);
    return result;
}

struct zf_io_target_text zf_io_target_text(const struct zf_io_target *target)
{
    struct zf_io_target_text result;

    snprintf(result.text, sizeof(result.text), "%s/%s/%.*s/%u",
             zf_port_guid_text(&target->port).text,
             zf_controller_guid_text(target->controller).text, ZF_IO_SERVICE_TEXT_SIZE,
             zf_io_service_text(target->service, target->index).text, target->unit);
    return result;
}

void zf_io_choices_add(struct zf_io_choices *choices, const char *name)
{
    size_t used = strlen(choices->text);

    if (choices->left_out || used + strlen(name) + ROOM_FOR_COUNT > sizeof(choices->text))
        choices->left_out++;
    else
        snprintf(choices->text + used, sizeof(choices->text) - used, "%s%s", used ? ", " : "",
                 name);
    choices->count++;
}

const char *zf_io_choices_finish(struct zf_io_choices *choices)
{
    size_t used = strlen(choices->text);

    if (choices->left_out)
        snprintf(choices->text + used, sizeof(choices->text) - used, " and %u more",
                 choices->left_out);
    return choices->count ? choices->text : "none";
}
