/*
 * A component's whole Control Space, decoded by following the pointers from Core:
 *
 *   {"structures": [{"name": "Core", "address": 0, "size": 512, "fields": {...}},
 *                   {"name": "SSDT", "address": 65536, "size": 65536,
 *                    "entries": [{"row": 3, "column": 0, "fields": {...}}]}],
 *    "problems": ["..."]}
 *
 * A field is a number, the name of its value, a UUID or text; one of more than 52 bits is a string
 * of hexadecimal, and a register is an object of its parts. Tables list only the entries that are
 * not as after a reset, and each is listed once, however many pointers lead to it.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "control/layout/reader.h"

/*
 * Returns NULL if Core cannot be read. Whatever else is wrong (a pointer loop, a wrong size, a
 * failed read) goes into "problems", and the rest is still decoded.
 */
json_t *zf_control_dump(const struct zf_control_reader *reader, struct zf_error *error);

/* Prints a dump as text. Of a register it shows the parts that are named or not zero. */
void zf_control_dump_print(FILE *out, const json_t *dump);
