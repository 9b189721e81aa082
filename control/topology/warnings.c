#include "control/topology/warnings.h"

#include <stdarg.h>
#include <stdio.h>

#include "control/topology/private.h"
#include "control/topology/unicode.h"

void zf_warn(struct zf_warnings *warnings, struct zf_position at, const char *format, ...)
{
    for (uint32_t i = 0; i < warnings->count; i++)
        if (warnings->items[i].at.line == at.line && warnings->items[i].at.column == at.column)
            return;
    if (warnings->count == ZF_WARNINGS_KEPT) {
        warnings->has_more = true;
        return;
    }

    char *text = warnings->items[warnings->count].text;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(warnings->items[0].text), format, arguments);
    va_end(arguments);
    zf_unicode_make_printable(text);
    warnings->items[warnings->count++].at = at;
}

void zf_topology_say_warnings(const struct zf_topology *topology, const char *display_name,
                              void (*say)(const char *format, ...))
{
    const struct zf_warnings *warnings =
        &ZF_CONTAINER(topology, const struct zf_topology_store, topology)->warnings;

    for (uint32_t i = 0; i < warnings->count; i++)
        say("%s:%u:%u: warning: %s", display_name, warnings->items[i].at.line,
            warnings->items[i].at.column, warnings->items[i].text);
    if (warnings->has_more)
        say("%s: warning: there are more than these %d", display_name, ZF_WARNINGS_KEPT);
}
