/*
 * Completion for shells. The scripts in packaging/completion only pass on what `complete` prints.
 */
#pragma once

#include "control/cli/command.h"

/* The word that is being completed. */
struct zf_completing {
    const char *lead;   /* such as "--poll=", which candidates keep; or "" */
    const char *typed;  /* what follows that */
    const char *socket; /* from --socket, or NULL */
};

/* Prints `word` if it starts with what was typed. `summary` may be NULL. */
void zf_complete_offer(const struct zf_completing *completion, const char *word,
                       const char *summary);

/*
 * Offers what help calls `placeholder`, such as "REGION", "[FILE...]" or "busy|adaptive". `owner`
 * is the name of its option or command, which says what a NAME is.
 */
void zf_complete_value(const struct zf_completing *completion, const char *placeholder,
                       const char *owner);
