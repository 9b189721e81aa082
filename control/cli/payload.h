/* Reading and printing the bytes of a message. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

/* Takes `text`, or standard input if that is NULL, into `most` + 1 bytes. 0 is a failure. */
size_t zf_payload_read(const char *text, uint8_t *bytes, size_t most, struct zf_error *error);

/* The bytes themselves, or a line of plain text on a terminal. There is at least one. */
void zf_payload_print(const uint8_t *bytes, size_t size);

/* NULL unless the bytes are text. */
json_t *zf_payload_text(const uint8_t *bytes, size_t size);
