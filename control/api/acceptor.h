/* Takes connections from a listening socket, one in each turn of an event loop. */
#pragma once

struct event_base;
struct zf_acceptor;

/*
 * `take` gets each new non-blocking descriptor, and `refuse` one for which the process has no room,
 * to close at once. `listener` stays the caller's.
 */
struct zf_acceptor *zf_acceptor_create(struct event_base *events, int listener,
                                       void (*take)(void *context, int fd), void (*refuse)(int fd),
                                       void *context);
void zf_acceptor_destroy(struct zf_acceptor *acceptor);
