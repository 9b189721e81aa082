/* Text that quotes a file, a request or a peer, made safe to show on a terminal. */
#pragma once

/* Puts '?' for each byte of broken UTF-8, and of a control character that is not in `kept`. */
void zf_make_printable(char *text, const char *kept);
