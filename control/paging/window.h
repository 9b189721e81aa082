/*
 * A range of addresses whose page faults come to us through userfaultfd. This is all that the pager
 * asks of the kernel. Pages are numbered from the start of the window. The functions on pages
 * return 0 or a negative errno.
 */
#pragma once

#include <sys/types.h>

#include "control/paging/backing.h"

struct zf_page_window {
    uint8_t *base;
    uint64_t pages;
    bool writable;
    int faults;     /* the userfaultfd, to poll */
    int empty_file; /* what barred pages are mapped to */
};

struct zf_page_fault {
    uint64_t page;
    pid_t thread;
    bool store;
    bool missing; /* otherwise the page is there, but write-protected */
};

/* Returns 0 or an enum zf_code. zf_window_close() is due whether or not this succeeds. */
int zf_window_open(struct zf_page_window *window, uint64_t pages, bool writable,
                   struct zf_error *error);
void zf_window_close(struct zf_page_window *window);

/* In the child of a fork, which has the descriptors but not the addresses. */
void zf_window_disown(struct zf_page_window *window);

static inline uint8_t *zf_window_page(const struct zf_page_window *window, uint64_t page)
{
    return window->base + page * ZF_PAGE_BYTES;
}

/* False if no thread is waiting. The fault may have been resolved already. */
bool zf_window_next_fault(const struct zf_page_window *window, struct zf_page_fault *fault);

/* Lets the threads that wait for a page try again. Filling, unprotecting and barring do so too. */
void zf_window_wake(const struct zf_page_window *window, uint64_t page);

int zf_window_fill(const struct zf_page_window *window, uint64_t page, const uint8_t *bytes,
                   bool protect);
int zf_window_protect(const struct zf_page_window *window, uint64_t page, bool protect);

/* Gives the pages' memory back, so that the next access is a fault. */
void zf_window_drop(const struct zf_page_window *window, uint64_t first, uint64_t count);

/* Makes each access to a missing page raise SIGBUS, until it is unbarred. */
int zf_window_bar(const struct zf_page_window *window, uint64_t page);
int zf_window_unbar(const struct zf_page_window *window, uint64_t page);
