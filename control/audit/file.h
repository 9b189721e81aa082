/*
 * Appends lines to a file from a thread of its own, so that a slow or full disk never holds up the
 * caller. Lines wait in memory until the disk has them. The file is found by its name each time,
 * so it may be rotated at any moment, and several nodes may share it.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct zf_audit_file;

/* At most `room` bytes wait. Fails for a file that holds something other than an audit log. */
struct zf_audit_file *zf_audit_file_open(const char *path, size_t room, struct zf_error *error);

/* `line` ends with a newline. False if there is no room for it. */
bool zf_audit_file_append(struct zf_audit_file *file, const char *line, size_t length);

/* The bytes that wait. `problem` says why they do, or is empty if the last attempt went well. */
size_t zf_audit_file_backlog(struct zf_audit_file *file, struct zf_error *problem);

/* Tries once more. If lines still wait, it puts them in the node's log and returns false. */
bool zf_audit_file_close(struct zf_audit_file *file);
