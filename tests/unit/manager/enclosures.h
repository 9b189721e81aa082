/* Fabrics with an enclosure, whose local manager is behind `cpu`. */
#pragma once

#include "control/node/enclosures.h"
#include "control/node/managers.h"
#include "tests/unit/manager/rig.h"

#define BOUNDARY "esw.3"

/* cpu, esw and pool collide with host0, sw0 and mem0 until they merge. */
#define RACK_WITH(cpu, more_components, more_links, more_regions)                                 \
    "components:\n"                                                                               \
    "  host0: {kind: bridge, manager: primary}\n"                                                 \
    "  sw0: {kind: switch, interfaces: 6}\n"                                                      \
    "  mem0: {kind: memory, size: 1MiB}\n"                                                        \
    "  cpu: {kind: bridge, manager: local, " cpu "}\n"                                            \
    "  esw: {kind: switch, interfaces: 6}\n"                                                      \
    "  pool: {kind: memory, size: 1MiB}\n"                                                        \
    "  dram: {kind: memory, size: 1MiB}\n" more_components                                        \
    "links: [[host0.0, sw0.0], [sw0.1, mem0.0], [cpu.0, esw.0], [esw.1, pool.0],\n"               \
    "        [esw.2, dram.0], [esw.3, sw0.3]" more_links "]\n"                                    \
    "regions:\n" more_regions "  shared: {memory: pool, size: 64KiB, read-write: [cpu, host0]}\n" \
    "  private: {memory: dram, size: 64KiB, read-write: [cpu]}\n"                                 \
    "  central: {memory: mem0, size: 64KiB, read-write: [host0]}\n"

#define USUAL "visible: [esw, pool], hidden: [dram]"
#define DRAWER "visible: [esw, pool], hidden: [cpu, dram]"

struct zf_local *local_of(const char *bridge);
uint64_t core_of(const char *name, zf_control_field field);
bool is_merged(const char *bridge);
bool is_alone(const char *bridge);
void await(bool (*holds)(const char *), const char *bridge);
void put(const char *bridge, const char *region, uint64_t value);
uint64_t get(const char *bridge, const char *region);
void start_unplugged(const char *topology);
void start_merged(const char *topology);
void check_contents(bool from_fabric);
void restart_one(bool local);
bool is_filtering(const char *name, unsigned number);
bool has_route(const char *name, const char *to);
unsigned count_logged(const char *event);
void check_merged(void);
