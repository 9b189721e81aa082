/* Text as a terminal shows it in the current locale: a character takes no cell, one or two. */
#pragma once

#include <stdio.h>

/*
 * Writes as much of `text` as fits `room` cells, unless `out` is NULL, and returns the cells that
 * this takes. What the locale cannot print becomes '?'.
 */
unsigned zf_cells_put(FILE *out, const char *text, unsigned room);

unsigned zf_cells_of(const char *text);

/* Fills `width` cells. A name that is cut loses its middle, since its ends tell it apart. */
void zf_cells_put_name(FILE *out, const char *name, unsigned width);
