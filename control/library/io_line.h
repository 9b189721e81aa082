/*
 * A host's end of its exchanges with an IO unit: one session with a bridge, which sends and
 * receives the messages of base/io_wire.h, and opens a window for the unit's reads and writes.
 * Calls return as libzfab's do.
 */
#pragma once

#include "base/host_io.h"
#include "base/io_wire.h"
#include "control/client/io_paths.h"
#include "control/library/library.h"

enum {
    /* Those of a path that has failed stay in flight for a while, beside those of the next. */
    ZF_IO_LINE_SENDS = 2 * ZF_IO_DEPTH_MAX + 32,
    ZF_IO_LINE_RECEIVES = ZF_IO_DEPTH_MAX + 16,
};

/* The bridge gives up on a path sooner, so only a unit that takes messages in silence needs it. */
#define ZF_IO_ANSWER_TIME (10 * ZF_SECOND)

struct zf_io_send {
    uint32_t epoch;
    uint16_t size; /* 0 while its place is free */
    bool parked;   /* the unit was not ready for it */
};

struct zf_io_line {
    struct zf_host *host;
    struct zf_attachment *attachment;
    uint8_t *window;
    uint64_t window_size;
    uint32_t channel;
    int ended; /* 0, or the code with which the session was lost */
    struct zf_error why_ended;
    uint64_t looked_at;

    /* Since the last zf_io_line_aim(). */
    uint32_t epoch;
    uint64_t serial;
    char unit[ZF_IO_UNIT_NAME_SIZE];
    struct zf_io_path_record path;
    uint32_t rkey;
    uint32_t incarnation; /* the unit's, or 0 until it has acknowledged a message */
    unsigned unacknowledged;

    uint64_t last_tag;
    unsigned parked_count;
    uint64_t resend_at;
    struct zf_io_send sends[ZF_IO_LINE_SENDS];
    bool offered[ZF_IO_LINE_RECEIVES];
};

/* Unguessable bytes. Unlike zf_random_secret(), it does not exit when there are none. */
int zf_io_draw(void *bytes, size_t size);

/* `line` is zeroed. Close it even on failure. */
int zf_io_line_open(struct zf_io_line *line, struct zf_host *host, const char *bridge,
                    uint64_t window_size);
void zf_io_line_close(struct zf_io_line *line);

/*
 * Starts anew, towards a unit by one of its paths, and opens the window to it under a new R-Key.
 * From then on nothing that was sent before can reach the window.
 */
int zf_io_line_aim(struct zf_io_line *line, const struct zf_io_path_records *records,
                   unsigned path);

/* Shuts the window. */
int zf_io_line_shut(struct zf_io_line *line);

/* False if too many are in flight. It fills in the channel and the way back. */
bool zf_io_line_send(struct zf_io_line *line, struct zf_io_message *message);

/* 1 with a message, 0 if there is none now, or a code if the path or the node has failed. */
int zf_io_line_poll(struct zf_io_line *line, struct zf_io_message *message);

/* How long the caller may sleep before it polls again. */
uint64_t zf_io_line_nap(const struct zf_io_line *line);

/* Waits until `fd` can be read, or fails as soon as the session has ended. */
int zf_io_line_await_input(struct zf_io_line *line, int fd);

/* Sends `message`, and replaces it with its answer, whatever the status of that. */
int zf_io_line_ask(struct zf_io_line *line, struct zf_io_message *message, uint64_t patience);

/* Sends one that has no answer, and waits until the unit has it. */
int zf_io_line_tell(struct zf_io_line *line, struct zf_io_message *message);
