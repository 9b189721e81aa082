/* The manager's log of events and of what it did about them, which `zfab show events` prints. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct zf_manager;

enum {
    ZF_JOURNAL_ENTRIES = 4096 /* are kept, unless the policy says; older ones make way */
};

#define ZF_JOURNAL_NO_IFACE UINT32_MAX

struct zf_journal_entry {
    uint64_t time; /* on the manager's clock, and later than the entry before */
    const char *component;
    uint32_t iface;
    const char *event;  /* "link-down"; a literal */
    const char *source; /* "manager", "sweep", or an Unsolicited Event's Gen-Z name; a literal */
    const char *detail;
    uint32_t count; /* how often it happened, where repeats are folded into it */
};

struct zf_journal {
    struct zf_journal_entry *entries; /* a ring; NULL until the first */
    uint32_t length;
    uint32_t end;
};

/*
 * Logs something that the manager did or concluded. `event` is a literal such as "takeover", and
 * the format gives the detail: "host0 fell silent". The other texts are copied.
 */
void zf_manager_record(struct zf_manager *manager, uint64_t now, const char *component,
                       const char *event, const char *format, ...) ZF_PRINTF(5);

/* Logs a copy. With `fold`, a recent entry that says the same is counted up instead. */
void zf_journal_add(struct zf_manager *manager, const struct zf_journal_entry *entry, bool fold);

/* How many entries it keeps. */
uint32_t zf_journal_length(const struct zf_manager *manager);

/* Entries are numbered from 0. This is the number that the next will get. */
uint32_t zf_journal_end(const struct zf_manager *manager);

/* NULL if it is no longer kept. Valid until the manager is next run or fed. */
const struct zf_journal_entry *zf_journal_get(const struct zf_manager *manager, uint32_t number);

void zf_journal_release(struct zf_manager *manager);
