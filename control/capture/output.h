/* Where a capture's bytes go: a file that stays whole on a full disk, or a stream. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

struct zf_output {
    const char *name;
    int fd;
    int stream_flags; /* to restore; -1 for a regular file */
    bool may_cut;     /* a regular file that ends where this has written to */
    uint64_t size;
    uint64_t reserved;
    uint64_t size_limit;
    const atomic_bool *stop;
    uint64_t give_up; /* when a slow stream gets no more packets; 0 until `stop` is seen */
    bool hung_up;     /* the stream's reader has closed it */
};

bool zf_is_named_pipe(const char *path);

/*
 * Empties or makes `path`, for the owner alone; "-" is standard output. A named pipe is given
 * `patience` to find a reader. Setting `*stop` bounds this wait and all later ones.
 */
bool zf_output_open(struct zf_output *output, const char *path, uint64_t patience,
                    const atomic_bool *stop, struct zf_error *error);

/* Claims the disk space for `size` more bytes. If there is none, errno says why. */
bool zf_output_reserve(struct zf_output *output, uint64_t size);

/* True once a stream has had its time to take what was left at the stop. */
bool zf_output_is_overdue(const struct zf_output *output);

/* Also sets `hung_up`, so call it while there is nothing to write. */
bool zf_output_has_reader(struct zf_output *output);

/* A file gets all of the bytes or none. */
bool zf_output_write(struct zf_output *output, const uint8_t *bytes, size_t size,
                     struct zf_error *error);

/* Does nothing to one that is closed, or that failed to open. */
bool zf_output_close(struct zf_output *output, struct zf_error *error);
