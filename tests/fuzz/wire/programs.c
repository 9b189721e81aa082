/*
 * A program on each bridge. Its buffer is poisoned but for the bytes of operations under way, so
 * ASan reports a response that lands anywhere else, or too late.
 */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "base/byte_ring.h"
#include "base/host_cache.h"
#include "base/host_patterns.h"
#include "base/sparse.h"
#include "control/io/lane.h"
#include "control/layout/directory.h"
#include "dataplane/endpoint/private.h"
#include "tests/fuzz/wire/lab.h"

enum {
    PROGRAMS = 6,
    REGIONS = 12,
    BUFFER = 1 << 20,
    LARGEST = 20000,
    LISTENER_RING = 8192,
    GROUP = 1,
};

struct program {
    uint32_t component;
    struct zf_io_lane lane;
    uint32_t used; /* of the buffer */
    uint8_t *buffer;
    unsigned owed;
    struct zf_directory_entry regions[REGIONS];
    unsigned region_count;
};

struct programs {
    struct program items[PROGRAMS];
    unsigned count;
    unsigned successes;
};

/* It comes back in the completion, as `user`. */
union ticket {
    struct {
        uint32_t offset;
        uint16_t size;
        bool owed;
    };
    uint64_t user;
};

size_t programs_read_directory(uint32_t component, struct zf_directory_entry *entries, size_t room)
{
    struct zf_control_reader reader = lab_reader(lab_hosted(component)->space);
    struct zf_directory_entry *found;
    struct zf_error error;
    size_t count;

    if (!zf_directory_read(&reader, &found, &count, &error))
        return 0;
    count = ZF_MIN(count, room);
    if (count)
        memcpy(entries, found, count * sizeof(*found));
    free(found);
    return count;
}

/* The first page of each grid of windows into other components' Control Space. */
static void find_control_pages(struct program *program, const struct zf_zmmu *zmmu)
{
    const struct zf_zmmu_grids *table = zmmu->grids;

    for (uint64_t i = 0; i < table->count && program->region_count < REGIONS; i++) {
        const struct zf_pte *pte = zf_zmmu_translate(zmmu, table->grids[i].base).pte;

        if (pte && pte->control)
            program->regions[program->region_count++] = (struct zf_directory_entry){
                "control", .address = table->grids[i].base, .size = 4096};
    }
}

static struct zf_io_lane attach(struct zf_bridge *bridge, uint64_t size)
{
    struct zf_error error;
    struct zf_io_lane lane = {zf_bridge_attach(bridge, size, &error)};

    ck_assert_msg(lane.session, "%s", error.text);
    return lane;
}

static void start_program(uint32_t component)
{
    struct zf_bridge *bridge = lab_hosted(component)->bridge;
    struct program *program = &lab->programs->items[lab->programs->count++];

    ck_assert_uint_le(lab->programs->count, PROGRAMS);
    program->component = component;
    program->lane = attach(bridge, BUFFER);
    program->buffer = program->lane.session->data;
    program->region_count = programs_read_directory(component, program->regions, REGIONS);
    find_control_pages(program, zf_endpoint_zmmu(zf_bridge_endpoint(bridge)));
    if (lab->topology->group_count) {
        struct zf_io_lane listener = attach(bridge, zf_ring_size(LISTENER_RING));

        zf_io_lane_submit(&listener,
                          &(struct zf_host_submission){.address = GROUP,
                                                       .size = LISTENER_RING,
                                                       .op = ZF_HOST_LISTEN + component % 2});
        zf_io_lane_publish(&listener);
    }
}

void programs_start(void)
{
    lab->programs = zf_alloc(1, sizeof(*lab->programs));
    for (uint32_t i = 0; i < lab->topology->component_count; i++) {
        if (lab->topology->components[i].kind == ZF_KIND_BRIDGE)
            start_program(i);
    }
    programs_guard();
}

void programs_guard(void)
{
    for (unsigned i = 0; i < lab->programs->count; i++)
        ASAN_POISON_MEMORY_REGION(lab->programs->items[i].buffer, BUFFER);
}

void programs_stop(void)
{
    for (unsigned i = 0; i < lab->programs->count; i++)
        ASAN_UNPOISON_MEMORY_REGION(lab->programs->items[i].buffer, BUFFER);
    free(lab->programs);
}

/* The bytes of the buffer that the bridge may touch for it. */
static uint32_t span_of(const struct zf_host_submission *submission)
{
    switch (submission->op) {
    case ZF_HOST_ENCAPSULATED:
        return sizeof(struct zf_host_list);
    case ZF_HOST_PATTERN:
        return ZF_MIN(submission->operands[0], LARGEST);
    case ZF_HOST_WATCH:
        return submission->size + 1;
    default:
        return submission->size;
    }
}

static bool waits_for_others(uint32_t op)
{
    return op == ZF_HOST_RECEIVE || op == ZF_HOST_TAKE_INTERRUPTS || op == ZF_HOST_WATCH;
}

/* Returns its bytes, or NULL if the program has no room for it. */
static uint8_t *submit(struct program *program, struct zf_host_submission submission)
{
    union ticket ticket = {{program->used, span_of(&submission), !waits_for_others(submission.op)}};

    if (!program->lane.session ||
        program->lane.staged - program->lane.reaped == ZF_HOST_QUEUE_DEPTH ||
        ticket.offset + ticket.size >= BUFFER)
        return NULL;
    program->used += ZF_ROUND_UP(ticket.size + ZF_CACHE_LINE, ZF_CACHE_LINE);
    submission.user = ticket.user;
    submission.offset = ticket.offset;
    if (submission.op == ZF_HOST_WATCH)
        submission.operands[0] = ticket.offset + submission.size;
    zf_io_lane_submit(&program->lane, &submission);
    zf_io_lane_publish(&program->lane);
    program->owed += ticket.owed;
    ASAN_UNPOISON_MEMORY_REGION(program->buffer + ticket.offset, ticket.size);
    return program->buffer + ticket.offset;
}

static uint64_t address_in(const struct program *program, uint8_t region, uint16_t offset)
{
    if (!program->region_count)
        return offset;

    /* Now and then it is past the end. */
    const struct zf_directory_entry *entry = &program->regions[region % program->region_count];
    return entry->address + offset % (entry->size + entry->size / 8);
}

static struct zf_host_submission read_step(const struct program *program,
                                           const struct submit_step *step)
{
    struct zf_host_submission submission = {
        .address = address_in(program, step->regions[0], step->offsets[0]),
        .size = step->size % LARGEST,
        .op = step->op % ZF_HOST_OP_COUNT,
        .flags = step->flags & ZF_HOST_FLAGS,
        .argument = step->argument,
        .second_address = address_in(program, step->regions[1], step->offsets[1]),
        .operands = {step->operands[0], step->operands[1]},
    };

    if (submission.op == ZF_HOST_SEND)
        submission.address = step->offsets[0];
    if (submission.op == ZF_HOST_MESSAGE || submission.op == ZF_HOST_UNRELIABLE_MESSAGE ||
        submission.op == ZF_HOST_INTERRUPT)
        submission.operands[0] =
            lab->topology->components[step->operands[0] % lab->topology->component_count].serial;
    return submission;
}

static void place_parts(uint8_t *bytes, uint64_t address)
{
    struct zf_host_list *list = (struct zf_host_list *)bytes;

    for (unsigned i = 0; i < ZF_HOST_LIST_PARTS; i++)
        list->parts[i].address += address;
}

void programs_submit(const struct submit_step *step, struct zf_fuzz_input data)
{
    struct program *program = &lab->programs->items[step->program % lab->programs->count];
    struct zf_host_submission submission = read_step(program, step);

    /* These hand the buffer over for good. Each bridge has another session for that. */
    if (submission.op == ZF_HOST_LISTEN || submission.op == ZF_HOST_LISTEN_TIMED ||
        submission.op == ZF_HOST_EXPOSE)
        return;
    for (unsigned i = 0; i <= count_from(step->repeats); i++) {
        uint8_t *bytes = submit(program, submission);

        if (!bytes)
            return;
        memset(bytes, 0xa5, span_of(&submission));
        if (data.size)
            memcpy(bytes, data.bytes, ZF_MIN(data.size, span_of(&submission)));
        if (submission.op == ZF_HOST_WATCH)
            bytes[submission.size] = 0;
        if (submission.op == ZF_HOST_ENCAPSULATED)
            place_parts(bytes, submission.address);
        if (submission.op != ZF_HOST_SEND)
            submission.address += submission.size;
    }
}

void programs_turn(void)
{
    struct zf_host_completion completion;

    for (unsigned i = 0; lab->programs && i < lab->programs->count; i++) {
        struct zf_io_lane *lane = &lab->programs->items[i].lane;

        while (lane->session && zf_io_lane_reap(lane, &completion)) {
            union ticket ticket = {.user = completion.user};

            ck_assert_msg((int32_t)(lane->staged - lane->reaped) >= 0, "one completed twice");
            lab->programs->items[i].owed -= ticket.owed;
            lab->programs->successes += completion.status == ZF_HOST_OK;
            ASAN_POISON_MEMORY_REGION(lane->session->data + ticket.offset,
                                      ZF_ROUND_UP(ticket.size, ZF_CACHE_LINE));
        }
    }
}

void programs_leave(uint8_t number)
{
    struct program *program = &lab->programs->items[number % lab->programs->count];

    if (!program->lane.session)
        return;
    zf_bridge_detach(lab_hosted(program->component)->bridge, program->lane.session);
    ASAN_POISON_MEMORY_REGION(program->buffer, BUFFER);
    program->lane.session = NULL;
    program->owed = 0;
}

static void complete_all(void)
{
    while (programs_owed())
        ck_assert(lab_leap(ZF_MILLISECOND));
}

static void fill(struct program *program, const struct zf_directory_entry *region)
{
    struct zf_host_submission write = {
        .address = region->address, .size = region->size, .op = ZF_HOST_WRITE};
    unsigned before = lab->programs->successes;

    ck_assert_uint_le(region->size, UINT16_MAX);
    memset(submit(program, write), 0x5a, write.size);
    complete_all();
    ck_assert_msg(lab->programs->successes > before, "%s cannot be written", region->name);
    if (region->protocol == ZF_PROTOCOL_P2P_COHERENCY) {
        write.op = ZF_HOST_CACHE;
        write.argument = ZF_HOST_CACHE_RELEASE;
        submit(program, write);
        complete_all();
    }
}

void programs_fill_regions(void)
{
    for (struct program *program = lab->programs->items;
         program < lab->programs->items + lab->programs->count; program++) {
        for (unsigned i = 0; i < program->region_count; i++) {
            if (program->regions[i].writable)
                fill(program, &program->regions[i]);
        }
        /* Or each restoration would copy those bytes. */
        zf_sparse_clear(program->buffer, BUFFER);
        program->used = 0;
    }
}

unsigned programs_owed(void)
{
    unsigned owed = 0;

    for (unsigned i = 0; i < lab->programs->count; i++)
        owed += lab->programs->items[i].owed;
    return owed;
}

unsigned programs_successes(void)
{
    return lab->programs->successes;
}

unsigned programs_count(void)
{
    return lab->programs->count;
}

unsigned programs_region_count(unsigned program)
{
    return lab->programs->items[program].region_count;
}

uint8_t programs_find(const char *bridge)
{
    uint8_t index = 0;

    while (lab->programs->items[index].component != lab_index(bridge))
        index++;
    return index;
}

uint8_t programs_find_region(uint8_t program, const char *region)
{
    for (unsigned i = 0; i < programs_region_count(program); i++) {
        if (strcmp(lab->programs->items[program].regions[i].name, region) == 0)
            return i;
    }
    ck_abort_msg("the program has no region %s", region);
    return 0;
}
