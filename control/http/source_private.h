/* What the thread of a route does with its source. */
#pragma once

#include "control/http/line.h"
#include "control/http/source.h"

/* `line` stays the caller's. */
struct zf_http_source *zf_http_source_create(struct zf_http_line *line);
void zf_http_source_destroy(struct zf_http_source *source);

/* Between requests: lets go of the answers that are no longer fresh. False if none is left. */
bool zf_http_source_expire(struct zf_http_source *source, uint64_t now);
