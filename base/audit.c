#include "base/audit.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

static zf_audit_sink *current_sink;
static void *sink_context;
static const char *current_actor;

void zf_audit(const struct zf_audit_entry *entry, const char *format, ...)
{
    struct zf_audit_entry filled = *entry;
    struct zf_error detail;
    va_list arguments;

    if (!current_sink)
        return;
    va_start(arguments, format);
    vsnprintf(detail.text, sizeof(detail.text), format, arguments);
    va_end(arguments);
    filled.actor = entry->actor ? entry->actor : current_actor;
    filled.count = entry->count ? entry->count : 1;
    current_sink(sink_context, &filled, detail.text);
}

bool zf_audit_wanted(void)
{
    return current_sink != NULL;
}

void zf_audit_set_sink(zf_audit_sink *sink, void *context)
{
    current_sink = sink;
    sink_context = context;
}

const char *zf_audit_set_actor(const char *actor)
{
    const char *former = current_actor;

    current_actor = actor;
    return former;
}

const char *zf_audit_kind_name(enum zf_audit_kind kind)
{
    static const char *const names[ZF_AUDIT_KINDS] = {"ownership", "grant",  "revocation",
                                                      "refusal",   "change", "log"};

    return names[kind];
}
