/*
 * A mapped file answers a full disk, a bad sector or a truncation with SIGBUS. This turns that into
 * a refusal: a worker probes the bytes just before it uses them.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct zf_guarded {
    uint8_t *bytes;
    size_t size;
    /*
     * Set to EFAULT if the thread faults after all, before it probes elsewhere. The page is then
     * replaced by one that leads nowhere, so that the thread can go on.
     */
    _Atomic int *failure;
};

void zf_faults_catch(void);

/* False if some byte cannot be read, or written. It changes none. `size` is at most a page. */
bool zf_faults_probe(const struct zf_guarded *mapping, uint64_t offset, size_t size, bool write);
