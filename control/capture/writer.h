/* Writes a source's packets as pcapng: to one file or stream, or to a series of whole files. */
#pragma once

#include <stdatomic.h>

#include "control/capture/source.h"

#define ZF_ROTATE_MIN (16 * ZF_KIB)

struct zf_writer_config {
    const char *path;     /* "-" for standard output */
    uint64_t rotate_size; /* the most that a file holds; 0 for a single file */
    uint64_t file_limit;  /* how many of the latest files to keep; 0 for all */
    uint64_t patience;    /* for a named pipe to find its reader */
    const atomic_bool *stop;
};

struct zf_capture_totals {
    uint64_t written;
    uint64_t missed;
};

struct zf_writer;

/* Replaces the file, and writes its header. `source` must outlive the writer. */
struct zf_writer *zf_writer_open(const struct zf_writer_config *config,
                                 const struct zf_source *source, struct zf_error *error);

/* A packet that cannot be written is counted as missed. Returns whether it was taken. */
bool zf_writer_add(struct zf_writer *writer, uint32_t interface,
                   const struct zf_pcapng_packet *packet);
void zf_writer_miss(struct zf_writer *writer, uint32_t interface, uint64_t count);
void zf_writer_flush(struct zf_writer *writer);

enum zf_writer_state {
    ZF_WRITER_OK,
    ZF_WRITER_FULL,    /* the disk has no room, though it may have after zf_writer_retry() */
    ZF_WRITER_HUNG_UP, /* the stream's reader has closed it */
    ZF_WRITER_FAILED,
};

enum zf_writer_state zf_writer_state(const struct zf_writer *writer);
void zf_writer_retry(struct zf_writer *writer);

/* Why it is full, or has failed. */
const char *zf_writer_problem(const struct zf_writer *writer);
struct zf_capture_totals zf_writer_totals(const struct zf_writer *writer);

/* Ends the file with each interface's statistics. Only the state and totals remain. */
void zf_writer_finish(struct zf_writer *writer);
void zf_writer_free(struct zf_writer *writer);
