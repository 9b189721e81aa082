/* A member's directory. `windows` are its served or its granted ones. */
#pragma once

#include "control/manager/model.h"

static inline struct zf_shadow *zf_ptes_of(struct zf_member *member,
                                           const struct zf_windows *windows)
{
    return &member->tables[windows == &member->served ? ZF_TABLE_RESPONDER_PTES
                                                      : ZF_TABLE_REQUESTER_PTES];
}

/* A member has one directory at most. It lists what a requester reaches, or else what it serves. */
static inline bool zf_listing_is_for(const struct zf_member *member,
                                     const struct zf_windows *windows)
{
    return member->parts[ZF_PART_DIRECTORY] &&
           (windows == &member->granted) == (member->parts[ZF_PART_REQUESTER_GRID] != NULL);
}

/*
 * For windows that are not `recovered`: reads the directory, and then takes their places from it.
 */
void zf_listing_fetch(struct zf_member *member, struct zf_windows *windows);
void zf_listing_adopt(struct zf_member *member, struct zf_windows *windows,
                      const struct zf_zmmu_limits *limits);

/* Sets the entries in the shadow: first without new names, then with. False if some do not fit. */
bool zf_listing_set(struct zf_member *member, struct zf_windows *windows, bool with_names);
void zf_listing_write_count(struct zf_member *member, const struct zf_windows *windows);

/* Sets its entry in the shadow, if it has a slot. */
void zf_remnant_list(struct zf_member *memory, const struct zf_remnant *remnant);

/* Clears, in the shadows, the PTEs and the entry of a window that is no longer among `windows`. */
void zf_window_withdraw(struct zf_member *member, const struct zf_windows *windows,
                        const struct zf_window *window);
