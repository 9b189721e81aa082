#include "control/manager/journal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/printable.h"
#include "control/manager/model.h"

/* A fault that persists gets one entry in this time, so that it does not push out the others. */
#define FOLD_TIME (60 * ZF_SECOND)

static struct zf_journal_entry *slot(const struct zf_manager *manager, uint32_t number)
{
    return &manager->journal.entries[number % manager->journal.length];
}

uint32_t zf_journal_length(const struct zf_manager *manager)
{
    return manager->journal.length;
}

uint32_t zf_journal_end(const struct zf_manager *manager)
{
    return manager->journal.end;
}

const struct zf_journal_entry *zf_journal_get(const struct zf_manager *manager, uint32_t number)
{
    bool kept =
        number < manager->journal.end && manager->journal.end - number <= manager->journal.length;

    return kept ? slot(manager, number) : NULL;
}

static struct zf_journal_entry *find_recent(const struct zf_manager *manager,
                                            const struct zf_journal_entry *like)
{
    for (uint32_t number = manager->journal.end - 1; zf_journal_get(manager, number); number--) {
        struct zf_journal_entry *entry = slot(manager, number);

        if (entry->time + FOLD_TIME < like->time)
            break;
        if (entry->iface == like->iface && strcmp(entry->event, like->event) == 0 &&
            strcmp(entry->component, like->component) == 0 &&
            strcmp(entry->detail, like->detail) == 0)
            return entry;
    }
    return NULL;
}

static void release_entry(const struct zf_journal_entry *entry)
{
    free((void *)entry->component);
    free((void *)entry->detail);
}

void zf_journal_add(struct zf_manager *manager, const struct zf_journal_entry *entry, bool fold)
{
    struct zf_journal_entry *kept = fold ? find_recent(manager, entry) : NULL;

    if (kept) {
        kept->count++;
        return;
    }
    if (!manager->journal.entries)
        manager->journal.entries = zf_alloc(manager->journal.length, sizeof(*entry));
    uint64_t latest = slot(manager, manager->journal.end - 1)->time;
    kept = slot(manager, manager->journal.end++);
    release_entry(kept);
    *kept = *entry;
    kept->component = zf_strdup(entry->component);
    kept->detail = zf_strdup(entry->detail);
    kept->time = ZF_MAX(entry->time, latest + 1);
    kept->count = 1;
}

void zf_manager_record(struct zf_manager *manager, uint64_t now, const char *component,
                       const char *event, const char *format, ...)
{
    struct zf_error detail;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail.text, sizeof(detail.text), format, arguments);
    va_end(arguments);
    /* It may quote a memory's directory, which any earlier manager can have written. */
    zf_make_printable(detail.text, "");
    zf_journal_add(manager,
                   &(struct zf_journal_entry){now, component, ZF_JOURNAL_NO_IFACE, event, "manager",
                                              detail.text},
                   false);
}

void zf_journal_release(struct zf_manager *manager)
{
    for (uint32_t i = 0; i < ZF_MIN(manager->journal.end, manager->journal.length); i++)
        release_entry(slot(manager, i));
    free(manager->journal.entries);
}
