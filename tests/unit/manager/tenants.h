/* The rig with partitions: orders, forged packets, and a bridge that never stops writing. */
#pragma once

#include "control/manager/orders.h"
#include "tests/unit/manager/verified.h"

/*
 * sw0 has the managers and the hosts red, blue and green, and two ways, by sw1 and by sw2, to sw3.
 * That has red-mem, blue-mem, green-mem, and a pool that red and blue share.
 */
extern const char tenants_file[];

/* Waits for the answer. Returns NULL, or why it was refused or failed. */
const char *tenants_try(enum zf_order_kind kind, const char *subject, const char *component);

/* The same, but it must succeed. */
void tenants_order(enum zf_order_kind kind, const char *subject, const char *component);

unsigned tenants_akey(const char *partition);
uint64_t tenants_drops(const char *iface, enum zf_drop reason);

/* A Write of `value` to the start of a region, as the bridge would send it if it had the keys. */
struct zf_request tenants_write_of(const char *sender, const char *region, const uint64_t *value);

/* These put any packet on the sender's link. The first returns whether the memory executed it. */
bool tenants_inject(const char *sender, const struct zf_request *request);
void tenants_inject_control(const char *sender, const struct zf_control_request *request);

/* The status of a read of a few bytes by the bridge itself. */
enum zf_host_status tenants_read(const char *bridge, const char *region);

/* Keeps operations in flight from a bridge, while tenants_try() or tenants_load_for() waits. */
void tenants_start_load(const char *bridge, const char *region, enum zf_host_op op);
void tenants_load_for(uint64_t duration);

/* Lets them end. Returns how many failed, and fails the test if hardly any ran. */
unsigned tenants_stop_loads(void);
