/* A program on each bridge of the rig, which listens to one multicast group and can send to it. */
#pragma once

#include "control/manager/groups.h"
#include "tests/unit/manager/rig.h"

/* Ends those that there were. Bridges that are not in the group just now do not listen. */
void talkers_start(const char *group);

/* Queues a message with a number of its own, and runs nothing. */
void talkers_send(uint32_t bridge);

/* Takes what has arrived. Fails the test if anyone has a message twice, or one of its own. */
void talkers_collect(void);

/* Of the last message that was sent: a bit for each bridge. */
uint64_t talkers_hearers(void);

/* Of a submission that is run to its end. */
unsigned talkers_status(uint32_t bridge, enum zf_host_op op, unsigned mgid, uint32_t size);

/* A message from each member that is there, and in no quarantine, reaches exactly the others. */
void talkers_check(const char *group);

uint32_t talkers_group(const char *name);

/* "host0 host1", in the file's order. Valid until the next call. */
const char *talkers_members(const char *group);
