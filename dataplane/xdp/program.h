/* Loads the steering program into the kernel, and attaches it to an interface. */
#pragma once

#include "dataplane/wire/frame.h"

struct zf_xdp_program;

/*
 * Changes no interface. `tags_hidden` says that the NIC removes VLAN tags before the program runs.
 * Returns NULL with errno set.
 */
struct zf_xdp_program *zf_xdp_load(const struct zf_framing *framing, bool tags_hidden);

/* Detaches it too. The kernel does the same if the process dies. `program` may be NULL. */
void zf_xdp_unload(struct zf_xdp_program *program);

/* These return 0 or an errno value. Attaching never displaces another program. */
int zf_xdp_attach(struct zf_xdp_program *program, int ifindex, bool native);
int zf_xdp_add_socket(struct zf_xdp_program *program, uint32_t queue, int fd);

/* Frames of ours that were dropped because their queue has no socket. */
uint64_t zf_xdp_strays(const struct zf_xdp_program *program);

struct zf_xdp_occupant {
    uint32_t id; /* 0 if the interface has no XDP program */
    bool is_zfab;
    const char *mode; /* as `ip link` calls it */
};

struct zf_xdp_occupant zf_xdp_occupant(int ifindex);
