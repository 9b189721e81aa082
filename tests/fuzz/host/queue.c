/*
 * What programs put in the memory that they share with a bridge. Three run at once. Each operation
 * of an honest one completes at most once, and a neighbour on the same bridge comes to no harm.
 */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "base/host_cache.h"
#include "base/host_io.h"
#include "base/host_patterns.h"
#include "base/host_queue_v1.h"
#include "base/host_translation.h"
#include "base/random.h"
#include "base/zeros.h"
#include "control/layout/directory.h"
#include "control/space/space.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/wire/codes.h"
#include "tests/fuzz/host/rig.h"

/* A requester gives up sooner. */
#define PATIENCE (30 * ZF_SECOND)

enum {
    DATA_SIZE = 40000, /* no whole number of pages, so that bytes past its end can be guarded */
    GUARD_SIZE = 4096 - DATA_SIZE % 4096,
    SHOWN_SIZE = 4096,
    MOVES_MAX = 48,
    INPUTS_PER_NODE = 1000,
    CONTEXT = 7,
    GROUP = 5,
};

static const char fabric[] =
    "components:\n"
    "  boss: {kind: bridge, manager: primary}\n"
    "  host0: {kind: bridge}\n"
    "  host1: {kind: bridge}\n"
    "  io0: {kind: io, controllers: {box: {guid: 1, services: [block]}}}\n"
    "  sw0: {kind: switch}\n"
    "  mem0: {kind: memory, size: 1MiB}\n"
    "  mem1: {kind: memory, size: 1MiB}\n"
    "  dimm: {kind: memory, size: 1MiB}\n"
    "  acc: {kind: memory, size: 1MiB}\n"
    "links:\n"
    "  [[boss.0, sw0.0], [host0.0, sw0.1], [host1.0, sw0.2], [mem0.0, sw0.3], [mem1.0, sw0.4],\n"
    "   {ends: [host0.1, dimm.0], opclass: p2p64}, {ends: [host0.2, acc.0], opclass: p2p64},\n"
    "   {ends: [host1.1, acc.1], opclass: p2p64}, [io0.0, sw0.5]]\n"
    "regions:\n"
    "  own: {memory: mem0, size: 64KiB, read-write: [host0, host1]}\n"
    "  shown: {memory: mem0, size: 4KiB, read-write: [boss], read-only: [host0, host1]}\n"
    "  other: {memory: mem1, size: 64KiB, read-write: [host0, host1]}\n"
    "  wide: {memory: [mem0, mem1], size: 64KiB, interleave: 4KiB, read-write: [host0, host1]}\n"
    "  near: {memory: dimm, size: 64KiB, read-write: [host0]}\n"
    "  board: {memory: acc, size: 64KiB, coherent: true, read-write: [host0, host1]}\n"
    "multicast: {news: {members: [host0, host1], mgid: 5}}\n"
    "contexts: {peers: {receivers: [host0, host1], senders: [host0, host1], id: 7}}\n";

enum region {
    NOWHERE,
    OWN,
    SHOWN,
    OTHER,
    WIDE,
    NEAR,
    BOARD,
    REGIONS
};

enum action {
    SUBMIT_AND_RUN,
    SUBMIT,
    FILL_DATA, /* with the submission's bytes after `offset`, at that offset */
    SCRIBBLE,  /* the same, over the rings and their counts */
    LEAVE,
    PAUSE,
    ACTIONS
};

/* An input is a series of these. */
struct move {
    uint8_t action;
    uint8_t program;
    uint8_t region;        /* that `address` is counted from */
    uint8_t second_region; /* likewise */
    uint8_t peer;          /* 1 to 3 puts that component's serial number in `operands[0]` */
    uint8_t spare[3];
    struct zf_host_submission submission;
};

struct program {
    const char *bridge_name;
    bool uses_v1;
    struct zf_bridge *bridge;
    uint64_t addresses[REGIONS];

    struct zf_session *session;
    bool scribbled;
    uint32_t submitted;
    uint32_t sizes[MOVES_MAX];
    bool may_stay[MOVES_MAX]; /* it waits for what may never come */
};

static struct program programs[] = {{"host0"}, {"host1"}, {"host0", .uses_v1 = true}};
static struct program neighbour = {"host0"};
static unsigned inputs_left;

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return !zf_space_read(space, address, bytes, size) || zf_fail(error, "refused");
}

static void look_around(struct program *program)
{
    static const char *const names[REGIONS] = {"",     "own",  "shown", "other",
                                               "wide", "near", "board"};
    const struct zf_hosted *hosted = zf_node_hosted(
        rig.node, zf_topology_find_component(rig.topology, program->bridge_name, NULL));
    struct zf_directory_entry *entries;
    struct zf_error error;
    size_t count;

    program->bridge = hosted->bridge;
    zf_space_demand(hosted->space, zf_now());
    ck_assert(zf_directory_read(&(struct zf_control_reader){read_space, hosted->space}, &entries,
                                &count, &error));
    for (size_t i = 0; i < count; i++)
        for (size_t region = 0; region < REGIONS; region++)
            if (strcmp(entries[i].name, names[region]) == 0)
                program->addresses[region] = entries[i].address;
    free(entries);
}

static void attach(struct program *program)
{
    struct zf_error error;

    program->session = zf_bridge_attach(program->bridge, DATA_SIZE, &error);
    ck_assert_msg(program->session, "%s", error.text);
    if (program->uses_v1)
        zf_session_use_queue_v1(program->session);
    ASAN_POISON_MEMORY_REGION(program->session->data + DATA_SIZE, GUARD_SIZE);
    program->scribbled = false;
    program->submitted = 0;
}

/* Asserts that they are sound, and returns a bit for each submission that has one. */
static uint64_t read_completions(const struct program *program)
{
    const struct zf_host_queue *queue = program->session->queue;
    const struct zf_host_completion *completions =
        program->uses_v1 ? ((const struct zf_host_queue_v1 *)queue)->completions
                         : queue->completions;
    uint64_t seen = 0;

    ck_assert_uint_le(queue->completed, program->submitted);
    for (const struct zf_host_completion *at = completions; at < completions + queue->completed;
         at++) {
        ck_assert(at->user < program->submitted && !(seen >> at->user & 1));
        ck_assert_uint_le(at->status, ZF_HOST_ORDER_BROKEN);
        ck_assert_uint_le(at->done, program->sizes[at->user]);
        seen |= UINT64_C(1) << at->user;
    }
    return seen;
}

static bool is_served(void *context)
{
    const struct program *program = context;
    uint64_t seen = program->session && !program->scribbled ? read_completions(program) : ~0ULL;

    for (uint32_t i = 0; i < program->submitted; i++)
        if (!(seen >> i & 1) && !program->may_stay[i])
            return false;
    return true;
}

static void detach(struct program *program)
{
    if (!program->session)
        return;
    is_served(program);
    ASAN_UNPOISON_MEMORY_REGION(program->session->data + DATA_SIZE, GUARD_SIZE);
    zf_bridge_detach(program->bridge, program->session);
    program->session = NULL;
    zf_node_wake(rig.node);
}

static void submit(struct program *program, struct zf_host_submission submission)
{
    struct zf_host_queue *queue = program->session->queue;
    uint32_t slot = submission.user = program->submitted++;

    program->sizes[slot] = submission.size;
    program->may_stay[slot] = submission.op == ZF_HOST_RECEIVE || submission.op == ZF_HOST_WATCH ||
                              submission.op == ZF_HOST_TAKE_INTERRUPTS;
    if (program->uses_v1)
        memcpy(&((struct zf_host_queue_v1 *)queue)->submissions[slot], &submission,
               sizeof(struct zf_host_submission_v1));
    else
        queue->submissions[slot] = submission;
    queue->submitted = program->submitted;
}

static struct zf_host_submission resolve(const struct program *program, const struct move *move)
{
    struct zf_host_submission submission = move->submission;

    submission.address += program->addresses[move->region % REGIONS];
    submission.second_address += program->addresses[move->second_region % REGIONS];
    if (move->peer >= 1 && move->peer <= 3)
        submission.operands[0] = rig.topology->components[move->peer].serial;
    return submission;
}

/* Such a list's second word is an address, so that is counted from the region too. */
static void fill(const struct program *program, const struct move *move, void *memory, size_t size)
{
    struct zf_host_submission submission = resolve(program, move);
    size_t at = submission.offset % size;

    memcpy((uint8_t *)memory + at, &submission, ZF_MIN(sizeof(submission), size - at));
    if (at + 24 <= size)
        memcpy((uint8_t *)memory + at + 16, &submission.size, sizeof(uint64_t));
}

static void run_until_quiet(void)
{
    for (unsigned quiet = 0, steps = 0; quiet < 2; steps++) {
        ck_assert_msg(steps < 100000, "the worker never rests");
        quiet = rig_step() ? 0 : quiet + 1;
    }
}

static void make_move(const struct move *move)
{
    struct program *program = &programs[move->program % ZF_COUNT(programs)];
    enum action action = move->action % ACTIONS;

    if (!program->session)
        attach(program);
    if (action == SUBMIT || action == SUBMIT_AND_RUN)
        submit(program, resolve(program, move));
    else if (action == FILL_DATA)
        fill(program, move, program->session->data, DATA_SIZE);
    else if (action == SCRIBBLE)
        fill(program, move, program->session->queue, sizeof(struct zf_host_queue));
    else if (action == LEAVE)
        detach(program);
    else
        rig_skip(move->submission.size % 2000 * ZF_MILLISECOND);
    program->scribbled |= action == SCRIBBLE;
    if (action == SUBMIT_AND_RUN)
        run_until_quiet();
    else if (action != SUBMIT)
        rig_step();
}

/* No one may write the region that it reads, nor its buffer. */
static void assert_neighbour_is_served(void)
{
    const struct zf_host_queue *queue = neighbour.session->queue;
    uint8_t *data = neighbour.session->data;

    ck_assert_uint_eq(zf_without_trailing_zeros(data, DATA_SIZE), 0);
    memset(data, 0xff, SHOWN_SIZE);
    submit(&neighbour, (struct zf_host_submission){.address = neighbour.addresses[SHOWN],
                                                   .size = SHOWN_SIZE,
                                                   .op = ZF_HOST_READ});
    ck_assert_msg(rig_await(is_served, &neighbour, PATIENCE), "the neighbour is kept waiting");
    ck_assert_uint_eq(queue->completions[0].status, ZF_HOST_OK);
    ck_assert_uint_eq(zf_without_trailing_zeros(data, SHOWN_SIZE), 0);
}

static void renew_node(void)
{
    rig_stop();
    rig_bring_up(fabric);
    for (size_t i = 0; i < ZF_COUNT(programs); i++)
        look_around(&programs[i]);
    look_around(&neighbour);
    inputs_left = INPUTS_PER_NODE;
}

static void run(struct zf_fuzz_input input)
{
    struct move move;

    if (!inputs_left--)
        renew_node();
    attach(&neighbour);
    for (unsigned i = 0; i < MOVES_MAX && input.size; i++) {
        zf_fuzz_fill(&input, &move, sizeof(move));
        make_move(&move);
    }
    assert_neighbour_is_served();
    for (size_t i = 0; i < ZF_COUNT(programs); i++)
        ck_assert_msg(rig_await(is_served, &programs[i], PATIENCE), "an operation never ends");
    for (size_t i = 0; i < ZF_COUNT(programs); i++)
        detach(&programs[i]);
    detach(&neighbour);
    run_until_quiet();

    struct zf_totals totals = zf_engine_totals(zf_node_engine(rig.node));
    ck_assert_uint_eq(totals.received + totals.originated,
                      totals.sent + totals.consumed + totals.dropped);
}

static void start(void)
{
    zf_fuzz_scratch();
    atexit(rig_stop);
}

static void put(struct move move)
{
    zf_fuzz_put(&move, sizeof(move));
}

#define ASK(who, where, ...) put((struct move){.program = who, .region = where, __VA_ARGS__})
#define OP(name, bytes, ...) .submission = {.op = ZF_HOST_##name, .size = bytes, __VA_ARGS__}

static void seed_region(enum region region)
{
    ASK(0, region, OP(WRITE, 5000, .flags = ZF_HOST_PERSISTENT));
    ASK(2, region, OP(READ, 300, .address = 4000));
    ASK(1, region, OP(LARGE_READ, 9000));
    ASK(0, region, OP(ATOMIC, 8, .argument = ZF_OP_ATOMIC_CAS, .operands = {0, 1}));
    zf_fuzz_end_seed();
    ASK(0, region, OP(POISON, 64));
    ASK(0, region, OP(PERSIST, 4096));
    ASK(0, region, .second_region = OTHER, OP(BUFFER_PUT, 600, .second_address = 8192));
    ASK(0, region, .second_region = OWN, OP(BUFFER_GET, 600, .second_address = 8192));
    zf_fuzz_end_seed();
    ASK(0, region, OP(PATTERN, 900, .argument = ZF_OP_PATTERN_SET, .operands = {4, 1}));
    ASK(0, region, OP(PATTERN, 900, .argument = ZF_OP_PATTERN_MATCH, .operands = {4, 2}));
    ASK(0, region, OP(TRANSLATE, sizeof(struct zf_host_translation)));
    zf_fuzz_end_seed();
    ASK(0, region, .action = SUBMIT, OP(ORDERED, 600, .argument = ZF_OP_WRITE));
    ASK(0, region, OP(ORDERED, 64, .argument = ZF_OP_READ));
    ASK(0, region, .action = FILL_DATA, .submission = {.user = 1, .size = 16});
    ASK(0, region, OP(ENCAPSULATED, 1, .argument = ZF_OP_WRITE));
    zf_fuzz_end_seed();
    ASK(1, region, OP(WATCH, 8, .operands = {100}));
    ASK(0, region, OP(ATOMIC, 4, .argument = ZF_OP_ATOMIC_ADD, .operands = {1}));
    ASK(0, region, .action = SUBMIT, OP(WRITE, DATA_SIZE));
    ASK(0, NOWHERE, .action = PAUSE, .submission.size = 1);
    ASK(0, NOWHERE, .action = LEAVE);
    zf_fuzz_end_seed();
}

static void seed_signals(void)
{
    ASK(1, NOWHERE, OP(LISTEN, 16384, .address = GROUP));
    ASK(2, NOWHERE, OP(LISTEN_TIMED, 16384, .address = GROUP));
    ASK(0, NOWHERE, OP(SEND, 700, .address = GROUP));
    zf_fuzz_end_seed();
    ASK(1, NOWHERE, OP(RECEIVE, 1000, .argument = CONTEXT));
    ASK(0, NOWHERE, .peer = 2, OP(MESSAGE, 700, .argument = CONTEXT));
    ASK(1, NOWHERE, OP(RECEIVE, 1000, .argument = CONTEXT));
    ASK(0, NOWHERE, .peer = 2, OP(UNRELIABLE_MESSAGE, 300, .argument = CONTEXT));
    zf_fuzz_end_seed();
    ASK(1, NOWHERE, OP(TAKE_INTERRUPTS, 1, .argument = CONTEXT));
    ASK(0, NOWHERE, .peer = 2, OP(INTERRUPT, 1, .argument = CONTEXT, .operands = {0, 3}));
    zf_fuzz_end_seed();
    ASK(1, NOWHERE, .peer = 3, OP(EXPOSE, 4096, .operands = {0, 9}));
    ASK(0, NOWHERE, .peer = 3, OP(PEER_WRITE, 300, .operands = {0, 9}));
    ASK(0, NOWHERE, .peer = 3, OP(PEER_READ, 300, .operands = {0, 9}));
    ASK(1, NOWHERE, OP(RECEIVE, 256, .argument = zf_io_context(ZF_IO_AGENT_CHANNEL)));
    zf_fuzz_end_seed();
}

static void seed(void)
{
    for (enum region region = OWN; region < REGIONS; region++)
        seed_region(region);
    seed_signals();
    for (unsigned action = 0; action < ZF_HOST_CACHE_ACTIONS; action++)
        ASK(action % 2, BOARD, OP(CACHE, 200, .argument = action));
    zf_fuzz_end_seed();
    ASK(0, OWN, .action = SUBMIT, OP(READ, 9000));
    ASK(0, NOWHERE, .action = SCRIBBLE, .submission.user = ZF_HOST_QUEUE_DEPTH);
    zf_fuzz_end_seed();
}

/* One field at a time, to a value near an edge: most others only make a submission invalid. */
static size_t mutate(uint8_t *bytes, size_t size, size_t room, uint64_t *random)
{
    static const uint64_t edges[] = {0,     64,        256,        4096,       32768,
                                     65536, DATA_SIZE, 1ULL << 31, 1ULL << 32, 1ULL << 63};
    size_t count = size / sizeof(struct move), at = zf_random_below(random, count);
    struct move move;

    if (!count)
        return size;
    memcpy(&move, bytes + at * sizeof(move), sizeof(move));

    struct zf_host_submission *fields = &move.submission;
    uint64_t *wide[] = {&fields->address, &fields->offset, &fields->second_address,
                        &fields->operands[0], &fields->operands[1]};
    uint64_t value =
        edges[zf_random_below(random, ZF_COUNT(edges))] + zf_random_below(random, 5) - 2;
    uint64_t choice = zf_random_below(random, ZF_COUNT(wide) + 5);
    if (choice < ZF_COUNT(wide))
        *wide[choice] = value;
    else if (choice == ZF_COUNT(wide))
        fields->size = value;
    else if (choice == ZF_COUNT(wide) + 1)
        fields->op = zf_random_below(random, ZF_HOST_OP_COUNT + 1);
    else if (choice == ZF_COUNT(wide) + 2)
        fields->argument = zf_random_below(random, ZF_OPCODE_COUNT);
    else
        ((uint8_t *)&move)[zf_random_below(random, offsetof(struct move, spare))] =
            zf_random_below(random, REGIONS);
    if (zf_random_below(random, 4) == 0 && (count + 1) * sizeof(move) <= room)
        at = count++;
    memcpy(bytes + at * sizeof(move), &move, sizeof(move));
    return count * sizeof(move);
}

ZF_FUZZ_TARGET(queue, .max_size = MOVES_MAX * sizeof(struct move), .brief_runs = 300,
               .start = start, .seed = seed, .run = run, .mutate = mutate)
