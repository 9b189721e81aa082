/*
 * Another component's Control Space, as a program on a bridge's host reaches it: by reads and
 * writes in the bridge's ordinary queue, to the pages that the manager has mapped for it. This
 * needs no manager at the time, and works on any node.
 */
#pragma once

#include "control/client/client.h"

struct zf_control_pages;

/* NULL unless the bridge, which is on the client's node, is granted some of the component. */
struct zf_control_pages *zf_control_pages_open(struct zf_client *client, const char *bridge,
                                               const char *component, struct zf_error *error);

/* `pages` may be NULL. */
void zf_control_pages_close(struct zf_control_pages *pages);

bool zf_control_pages_are_granted(const struct zf_control_pages *pages, uint64_t address);

/* What is not granted is asked for all the same, so it is the component that refuses it. */
bool zf_control_pages_read(struct zf_control_pages *pages, uint64_t address, void *bytes,
                           size_t size, struct zf_error *error);

/* Goes in order of address. */
bool zf_control_pages_write(struct zf_control_pages *pages, uint64_t address, const void *bytes,
                            size_t size, struct zf_error *error);
