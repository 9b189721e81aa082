/* The Component SOD structure. */
#pragma once

struct zf_space;

/* Brings its counts up to date, before they are read. */
void zf_space_collect_sod(struct zf_space *space);
