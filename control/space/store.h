/* The bytes of a component's tables, in small pages that exist only once they have been changed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed memory is a valid start. */
struct zf_store {
    struct zf_store_page **slots; /* open addressing, by page number */
    size_t slot_count;
    size_t page_count;
};

#define ZF_STORE_PAGE 256

/* `blank` is what each aligned 32-bit word holds until it is written: the same for a whole page. */
void zf_store_read(const struct zf_store *store, uint64_t address, void *bytes, size_t size,
                   uint32_t blank);
void zf_store_write(struct zf_store *store, uint64_t address, const void *bytes, size_t size,
                    uint32_t blank);

/* Whether the page of `address` has been changed. */
bool zf_store_holds(const struct zf_store *store, uint64_t address);

/* Frees every page. */
void zf_store_clear(struct zf_store *store);
