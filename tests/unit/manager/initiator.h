/* A host that speaks to an IO unit message by message, on the rig. The unit's threads are real. */
#pragma once

#include "base/host_io.h"
#include "base/io_wire.h"
#include "control/io/lane.h"
#include "tests/unit/manager/rig.h"

enum {
    WINDOW_SIZE = 1 << 20
};

struct initiator {
    struct zf_io_lane lane;
    struct zf_bridge *bridge;
    uint64_t unit; /* its serial number */
    uint8_t *window;
    uint32_t channel;
    uint8_t by; /* the interface at both ends, as zf_io_by() gives it */
    struct zf_io_request request;
    uint64_t connection;
    struct zf_io_message arrived[128];
    unsigned arrived_count;
};

/* Attaches, exposes a window, and fills in a REQUEST for the first port and controller. */
void initiator_open(struct initiator *host, const char *bridge, const char *unit);
void initiator_close(struct initiator *host);

/* The window gets a new R-Key. */
void initiator_expose(struct initiator *host);

/* Fills in the header but for `type` and `tag`. Returns the status of the send. */
unsigned initiator_send(struct initiator *host, struct zf_io_message message);
unsigned initiator_send_bytes(struct initiator *host, const uint8_t *bytes, size_t size);
struct zf_io_message initiator_next(struct initiator *host);
struct zf_io_message initiator_ask(struct initiator *host, struct zf_io_message question);

/* Steps 3 to 5, for the first service and in the next generation. */
void initiator_connect(struct initiator *host);

/* Its data is at `at` in the window. */
struct zf_io_message initiator_command(const struct initiator *host, enum zf_io_op op,
                                       uint64_t offset, uint32_t size, uint32_t at);

/* Lets the rig and the unit's threads go on for a moment. */
void initiator_pause(void);
