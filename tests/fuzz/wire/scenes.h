/* The fabrics that inputs are played on. Those with two nodes have their links cross a cable. */
#pragma once

#include "tests/fuzz/wire/lab.h"

/* Two nodes */
extern const char rack_topology[];    /* every operation of a switched fabric, and an external */
extern const char direct_topology[];  /* P2P-Core and P2P-Coherency */
extern const char subnets_topology[]; /* two subnets that are joined, and a router to a third */
extern const char tenants_topology[]; /* partitions, and a bridge and a memory that relay */
extern const char storage_topology[];
extern const char raw_link_topology[];
extern const char udp_link_topology[];
extern const char sealed_link_topology[];
extern const char time_topology[];

/* One node */
extern const char small_topology[];
extern const char standby_topology[]; /* with leases, partitions, a group and a time domain */
extern const char enclosure_topology[];
extern const char secure_topology[];
