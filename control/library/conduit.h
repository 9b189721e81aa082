/* What a transfer streams through: a queue on a region, or a connection to a logical unit. */
#pragma once

#include "control/library/library.h"
#include "control/library/transfer.h"

/* Its calls return as libzfab's do. */
struct zf_conduit {
    const struct zf_transfer *transfer;
    bool writing;
    struct zf_queue *queue; /* of a region */

    const char *kind; /* with `name`, for errors */
    const char *name;
    uint64_t size;
    bool persistent;
    uint8_t *buffer; /* ZF_TRANSFER_BUFFER bytes that the bridge can reach */

    int (*start)(const struct zf_conduit *conduit, uint64_t offset, uint8_t *bytes, size_t size,
                 uint64_t tag);
    int (*wait)(const struct zf_conduit *conduit, struct zf_completion *completion);
    int (*await_input)(const struct zf_conduit *conduit, int fd);
    int (*persist)(const struct zf_conduit *conduit, uint64_t offset, uint64_t size);
};

/* Fails unless `length` bytes fit at the transfer's offset. Close it even then. */
int zf_conduit_open(struct zf_conduit *conduit, const struct zf_transfer *transfer, bool writing,
                    uint64_t length);
void zf_conduit_close(struct zf_conduit *conduit);
