/*
 * A bridge's Buffer Put and Get. A submission has the destination in `address` and the source in
 * `second_address`. Both are translated by the bridge's own ZMMU, so a program can name only what
 * it could read or write itself. A Put goes to the source's memory, and a Get to the destination's.
 */
#pragma once

extern const struct zf_request_kind zf_buffer_put_kind;
extern const struct zf_request_kind zf_buffer_get_kind;
