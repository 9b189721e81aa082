/*
 * What both ends of a node's socket agree on. Each request and each reply is one line of JSON:
 *
 *   {"version": 1, "call": "show", "topic": "links"}
 *   {"result": ...}   or   {"error": "the cause, in words", "invalid": true}
 *
 * "invalid" means that the request itself was wrong. docs/commands.md lists the calls.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/error.h"

enum {
    ZF_API_VERSION = 1,
    ZF_API_REQUEST_MAX = 65536, /* bytes in a line */
    ZF_API_CONTROL_MAX = 4096,  /* bytes of Control Space in one call */
    ZF_API_GATHER_READS = 1024, /* in one call of many reads, and their bytes */
    ZF_API_GATHER_BYTES = 512 * 1024,
    ZF_API_FDS_MAX = 3, /* passed with one reply */
};

#define ZF_API_CAPTURE_BUFFER_MAX (4 * ZF_GIB)

/* Room for the descriptors that one reply passes. */
union zf_passed_fds {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int) * ZF_API_FDS_MAX)];
};

/* A JSON string of `text`, with '?' for what is not UTF-8. NULL gives JSON's null. */
json_t *zf_json_text(const char *text);

/* "0x1000": addresses and keys are strings, since many readers of JSON round large numbers. */
json_t *zf_json_address(uint64_t address);

/* Bytes as a string of hexadecimal digits. */
json_t *zf_json_bytes(const void *bytes, size_t size);

/* False unless `string` is hexadecimal for at most `capacity` bytes. */
bool zf_json_read_bytes(const json_t *string, void *bytes, size_t capacity, size_t *size);

/* The string under `key`, or NULL. */
const char *zf_json_member(const json_t *object, const char *key);

/* Whether that string is `text`. Never if `text` is NULL. */
bool zf_json_says(const json_t *object, const char *key, const char *text);

/* `value` and a newline, for free(). Takes the reference to `value`. */
char *zf_json_line(json_t *value, size_t *length);
