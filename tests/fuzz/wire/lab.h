/*
 * One or two whole nodes on one thread and a clock of their own: real managers, Control Spaces,
 * engines and ports, with cables between stand-ins for NICs.
 */
#pragma once

#include <string.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "base/clock.h"
#include "base/random.h"
#include "control/layout/reader.h"
#include "control/node/managers.h"
#include "control/node/ports.h"
#include "control/space/space.h"
#include "tests/fuzz/wire/steps.h"

enum {
    LAB_NODES = 2,
    LAB_FRAME_MAX = 2048,
    LAB_WINDOW_SIZE = 65536, /* that a host opens to the IO unit */
    LAB_WINDOW_RKEY = 0x12345678,
    /* The `rw_rkey` of each region that no one may write. */
    LAB_SECRET_RKEY = 0x5ec4e7aa,
};

enum scene_stage {
    SCENE_UP,
    SCENE_UNMANAGED, /* the manager has brought it up, and gone */
    SCENE_COLD,      /* nothing has run yet */
};

struct scene {
    /* A port's `vdev` is net_cable, the cable's digit, and a letter for its end. */
    const char *topology;
    enum scene_stage stage;
    const char *second_adds; /* to the second node's file alone; or NULL */
    void (*prepare)(void);   /* does the last before the snapshot is taken; or NULL */
};

struct lab_node {
    struct zf_topology *topology;
    struct zf_engine *engine;
    struct zf_fabric *fabric;
    struct zf_ports *ports;
};

struct lab {
    const struct zf_topology *topology; /* the first node's */
    struct lab_node nodes[LAB_NODES];
    unsigned node_count;
    uint64_t now;
    uint64_t random;
    unsigned turns_left;

    /* With either of these, an input may rightly have written anywhere. */
    bool rewired;      /* a Control Space was written */
    bool knows_secret; /* a packet had LAB_SECRET_RKEY */

    /* Each belongs to the file of its name. */
    struct cables *cables;
    struct errands *errands;
    struct initiators *initiators;
    struct media *media;
    struct programs *programs;
    struct registers *registers;
    struct tampers *tampers;
    struct threads *threads;
};

/* NULL between inputs. */
extern struct lab *lab;

/* lab.c */

void lab_build(const struct scene *scene);
void lab_destroy(void);

/* Turns until nothing moves. False if the turns ran out first. */
bool lab_settle(void);

/* Moves the clock on, and settles. */
bool lab_leap(uint64_t duration);
bool lab_managers_settled(void);
void lab_wait(const struct wait_step *step);

/* For all that an input sends. */
void lab_notice(const uint8_t *bytes, size_t size);

uint32_t lab_index(const char *component);
struct lab_node *lab_node_of(uint32_t component);

/* NULL for an external. */
const struct zf_hosted *lab_hosted(uint32_t component);
struct zf_control_reader lab_reader(struct zf_space *space);

/* files.c: from a new folder, with the keys that it names. With an `addition`, from the last. */
struct zf_topology *files_load(const char *text, const char *addition);

/* surroundings.c: the clock, chance and threads */

void threads_start(void);
bool threads_turn(void);

/* cables.c */

struct frame {
    size_t size;
    uint8_t bytes[LAB_FRAME_MAX];
};

void cables_start(void);
bool cables_are_empty(void);
void cables_mend(void);
void cables_plug_in(void);
void cables_upset(const struct upset_step *step);
void cables_send_as_external(uint32_t port, const uint8_t *packet, size_t size);
void cables_inject(const struct frame_step *step, struct zf_fuzz_input bytes);
void cables_replay(const struct replay_step *step);

/* While a seed is made, this hears of each frame and of the NIC that it is for. */
extern void (*cables_recorder)(unsigned nic, const struct frame *frame);

/* buffers.c: pools of mbufs that need no EAL, in which each is a block of the heap */

struct rte_mempool *buffers_create(void);
void buffers_set_limit(struct rte_mempool *pool, unsigned limit);

/* edits.c */

uint64_t change_number(uint64_t number, unsigned bits, struct change change);
void edit_bytes(uint8_t *bytes, size_t size, struct edit edit);

/* These return the new size, which is 0 for what is lost. */
size_t edit_packet(uint8_t packet[ZF_PACKET_MAX], size_t size, struct edit edit);
size_t edit_message(uint8_t *message, size_t size, size_t room, struct edit edit);

/* Makes any bytes a packet with a right length and right CRCs. */
size_t repair_packet(uint8_t packet[ZF_PACKET_MAX], size_t size);

/* tampers.c */

void tampers_start(void);
void tampers_stop(void);
void tampers_add(const struct tamper_step *step);

/* For a frame on its way to a NIC with this framing. True if the original is to follow. */
bool tampers_meet_frame(const struct zf_framing *framing, struct frame *frame);
void tamper_once(const struct zf_framing *framing, struct frame *frame, uint8_t unit,
                 struct edit edit);
void tampers_send_packet(const struct packet_step *step, struct zf_fuzz_input bytes);

/* While a seed is made, this hears of each packet and of the link's end that sent it. */
extern void (*tampers_recorder)(unsigned end, const uint8_t *packet, size_t size);

/* programs.c */

void programs_start(void);
void programs_stop(void);

/* After a restoration, which does not cover what ASan knows. */
void programs_guard(void);
void programs_submit(const struct submit_step *step, struct zf_fuzz_input data);
void programs_turn(void);
void programs_leave(uint8_t number);

/* Operations that have not completed, and wait for no one. */
unsigned programs_owed(void);
unsigned programs_successes(void);
unsigned programs_count(void);
unsigned programs_region_count(unsigned program);

/* Their numbers, as a submit_step takes them. */
uint8_t programs_find(const char *bridge);
uint8_t programs_find_region(uint8_t program, const char *region);

struct zf_directory_entry;
size_t programs_read_directory(uint32_t component, struct zf_directory_entry *entries, size_t room);

/* Writes every byte that any program may, so that what is still zero is outside every grant. */
void programs_fill_regions(void);

/* registers.c */

void registers_start(void);
void registers_change(const struct register_step *step);
void registers_access(const struct access_step *step, struct zf_fuzz_input bytes);
void registers_lie(const struct register_step *step);
void registers_stop_lying(void);

/* upsets.c */

void errands_start(void);
void errands_turn(void);
void upset(const struct upset_step *given);

/* initiators.c */

void initiators_start(void);
void initiators_stop(void);
void initiators_turn(void);
void initiators_send(const struct io_step *step, struct zf_fuzz_input bytes);
void initiators_guard(void);

/* Answers that were no refusal. */
unsigned initiators_successes(void);
uint64_t initiators_service(void);
bool initiators_unit_is_idle(void);
void initiators_check(void);

/* checks.c */

void media_start(void);
zf_audit_sink check_report;
void check_packet(const uint8_t *packet, size_t size);
void check_sent_frame(const struct zf_framing *framing, const struct frame *frame, unsigned mtu);

/* Ends the mischief, lets the lab come to rest, and asserts what must hold then. */
void check_at_rest(void);
