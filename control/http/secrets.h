/* Takes the keys out of what the node answers, since anyone may read HTTP. Each takes NULL too. */
#pragma once

#include <jansson.h>

/* Leaves out the members that hold keys. */
void zf_http_hide_in_rows(json_t *rows);

/* The same, and also this machine's paths and accounts. */
void zf_http_hide_in_topology(json_t *file);

/* Puts "hidden" in each field of a Control Space that holds a key. */
void zf_http_hide_in_dump(json_t *dump);

/* Overwrites, in a sentence, each UUID and what a register with a key is said to read. */
void zf_http_hide_in_text(char *text);
