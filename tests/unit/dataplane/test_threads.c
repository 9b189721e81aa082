/*
 * Two workers on their own threads, beside threads that play programs and a capture's reader. These
 * share the workers' mappings, so that under `./dev races` both ends of each queue are watched.
 * Check's assertions take a lock, which would order the threads, so only the main one makes them.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/doorbell.h"
#include "dataplane/device/eal.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/engine/tap.h"
#include "dataplane/relay/switch.h"
#include "tests/unit/dataplane/rig.h"

enum {
    WORKERS = 2,
    PAIRS = 2,
    PAGE_SHIFT = 12,
    PAGE = 1 << PAGE_SHIFT,
    PAGES = 4,
    KEY = 0x222,
};

/* A bridge and its memory, on different workers. A CID is the switch's interface plus one. */
struct pair {
    struct zf_bridge *bridge;
    struct zf_memory *memory;
};

/* Writes its page and reads it back, until it is dismissed. */
struct program {
    pthread_t thread;
    struct zf_bridge *bridge;
    struct zf_session *session;
    unsigned page;
    uint32_t submitted;
    _Atomic bool dismissed;
    uint64_t right, refused, wrong;
};

struct reader {
    pthread_t thread;
    struct zf_tap *tap;
    _Atomic bool dismissed;
    uint64_t right, wrong;
};

static struct rig *rig;
static struct zf_switch *sw;
static struct zf_routes *lprt;
static struct pair steady;
static struct program *steady_program;

static unsigned rounds(void)
{
    const char *given = getenv("ZFAB_RACE_ROUNDS");

    return 5 * (given ? strtoul(given, NULL, 10) : 1);
}

static void take_a_turn(void)
{
    usleep(100);
    zf_engine_reclaim(rig->engine);
}

static void await_more(const uint64_t *counter)
{
    for (uint64_t before = zf_counter_read(counter); zf_counter_read(counter) < before + 2;)
        take_a_turn();
}

static void await_grace(void)
{
    for (uint64_t token = zf_engine_grace_start(rig->engine);
         !zf_engine_grace_over(rig->engine, token);)
        usleep(100);
}

/* False if it was refused, or is still in flight when the program is dismissed. */
static bool transfer(struct program *program, enum zf_host_op op, unsigned offset)
{
    struct zf_host_queue *queue = program->session->queue;
    uint32_t number = program->submitted++;

    queue->submissions[number % ZF_HOST_QUEUE_DEPTH] = (struct zf_host_submission){
        .address = program->page * PAGE, .offset = offset, .size = PAGE, .op = op};
    atomic_store_explicit(&queue->submitted, number + 1, memory_order_release);
    zf_doorbell_ring(&queue->worker_asleep, program->session->event_fd);
    for (;;) {
        zf_doorbell_arm(&queue->program_asleep);
        if (program->dismissed)
            return false;
        if (atomic_load_explicit(&queue->completed, memory_order_acquire) != number)
            break;
        syscall(SYS_futex, &queue->completed, FUTEX_WAIT, number,
                &(struct timespec){.tv_nsec = 10 * ZF_MILLISECOND}, NULL, 0);
    }

    enum zf_host_status status = queue->completions[number % ZF_HOST_QUEUE_DEPTH].status;
    if (status != ZF_HOST_OK)
        zf_count(status == ZF_HOST_REFUSED ? &program->refused : &program->wrong, 1);
    return status == ZF_HOST_OK;
}

static void *run_program(void *context)
{
    struct program *program = context;
    uint8_t *data = program->session->data;

    while (!program->dismissed) {
        memset(data, (uint8_t)(program->submitted % 251), PAGE);
        if (transfer(program, ZF_HOST_WRITE, 0) && transfer(program, ZF_HOST_READ, PAGE))
            zf_count(memcmp(data, data + PAGE, PAGE) == 0 ? &program->right : &program->wrong, 1);
    }
    return NULL;
}

static struct program *start_program(struct zf_bridge *bridge, unsigned page)
{
    struct program *program = zf_alloc(1, sizeof(*program));
    struct zf_error error;

    program->bridge = bridge;
    program->page = page;
    program->session = zf_bridge_attach(bridge, 2 * PAGE, &error);
    ck_assert_ptr_nonnull(program->session);
    ck_assert_int_eq(pthread_create(&program->thread, NULL, run_program, program), 0);
    return program;
}

static void end_program(struct program *program)
{
    program->dismissed = true;
    pthread_join(program->thread, NULL);
    zf_bridge_detach(program->bridge, program->session);
    ck_assert_uint_eq(program->wrong, 0);
    free(program);
}

static void set_key(struct zf_memory *memory, uint32_t key)
{
    rig_map(zf_memory_endpoint(memory), PAGE_SHIFT, PAGES,
            (struct zf_pte){.ro_rkey = 1, .rw_rkey = key});
}

static void set_up_switch(unsigned peer_cid)
{
    for (unsigned i = 0; i < 2 * PAIRS; i++)
        zf_switch_set_iface(sw, i,
                            &(struct zf_switch_iface){.lprt = lprt,
                                                      .ingress_akeys = UINT64_MAX,
                                                      .egress_akeys = UINT64_MAX,
                                                      .cid = 100,
                                                      .peer_cid = peer_cid,
                                                      .component_up = true,
                                                      .up = true,
                                                      .relay = true,
                                                      .vc_masks = {{1}, {2}, {4}, {8}}});
}

static void plug(struct zf_endpoint *endpoint, unsigned number)
{
    rig_enable(endpoint, number + 1, (number ^ 1) + 1);
    zf_routes_set(lprt, number + 1,
                  (struct zf_route[ZF_ROUTES_MAX]){{.valid = true, .egress = number}});
    zf_engine_connect(rig->engine, zf_endpoint_first_iface(endpoint),
                      zf_switch_first_iface(sw) + number);
}

static struct pair add_pair(unsigned index)
{
    struct zf_error error;
    struct pair pair = {
        zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, index, zf_now()}),
        zf_memory_create(rig->engine, &(struct zf_memory_config){1, !index, PAGES * PAGE}, &error),
    };

    plug(zf_bridge_endpoint(pair.bridge), 2 * index);
    plug(zf_memory_endpoint(pair.memory), 2 * index + 1);
    rig_map(zf_bridge_endpoint(pair.bridge), PAGE_SHIFT, PAGES,
            (struct zf_pte){.rkey = KEY, .destination = 2 * index + 2});
    set_key(pair.memory, KEY);
    return pair;
}

static void destroy_bridge(void *bridge)
{
    zf_bridge_destroy(bridge);
}

static void destroy_memory(void *memory)
{
    zf_memory_destroy(memory);
}

static void remove_pair(struct pair pair, unsigned index)
{
    zf_engine_disconnect(rig->engine, zf_switch_first_iface(sw) + 2 * index);
    zf_engine_disconnect(rig->engine, zf_switch_first_iface(sw) + 2 * index + 1);
    zf_bridge_stop(pair.bridge);
    zf_memory_stop(pair.memory);
    zf_engine_remove_ifaces(rig->engine, zf_endpoint_first_iface(zf_bridge_endpoint(pair.bridge)),
                            pair.bridge, destroy_bridge);
    zf_engine_remove_ifaces(rig->engine, zf_endpoint_first_iface(zf_memory_endpoint(pair.memory)),
                            pair.memory, destroy_memory);
}

static void set_up(void)
{
    struct zf_error error;

    ck_assert(zf_eal_start(&(struct zf_eal_options){0}, &(struct zf_eal_needs){WORKERS}, &error));
    rig = rig_create(WORKERS);
    ck_assert(zf_engine_start(rig->engine, ZF_POLL_ADAPTIVE, &error));
    sw = zf_switch_create(rig->engine, 2 * PAIRS);
    lprt = zf_routes_create();
    set_up_switch(0);
    steady = add_pair(0);
    steady_program = start_program(steady.bridge, 0);
}

static void tear_down(void)
{
    await_more(&steady_program->right);
    end_program(steady_program);
    remove_pair(steady, 0);
    zf_engine_stop(rig->engine);
    rig->now = zf_now() + ZF_SECOND;
    rig_settle(rig);
    zf_switch_destroy(sw);
    zf_routes_destroy(lprt);
    rig_destroy(rig);
    zf_eal_stop();
}

ZF_TEST(a_revoked_key_writes_nothing_after_a_grace_period)
{
    uint8_t before[PAGE];

    set_up();
    for (unsigned round = 0; round < rounds(); round++) {
        struct zf_impairments link = {.duplicate = round % 3 * 0.1, .seed = round};

        zf_engine_impair(rig->engine, zf_switch_first_iface(sw) + round % 2, ZF_OUTBOUND, &link);
        set_up_switch(round % ZF_CID_COUNT);
        await_more(&steady_program->right);
        set_key(steady.memory, KEY + 1);
        await_grace();
        memcpy(before, steady.memory->media, PAGE);
        await_more(&steady_program->refused);
        ck_assert_mem_eq(steady.memory->media, before, PAGE);
        set_key(steady.memory, KEY);
    }
    tear_down();
}

ZF_TEST(components_come_and_go_with_requests_in_flight)
{
    set_up();
    for (unsigned round = 0; round < rounds(); round++) {
        struct pair pair = add_pair(1);
        struct program *program = start_program(pair.bridge, 0);

        await_more(&program->right);
        zf_memory_set_latencies(pair.memory, round % 2 * ZF_MICROSECOND, 0);
        await_more(&program->right);
        end_program(program);
        remove_pair(pair, 1);
        /* The successor has the same CIDs, and a packet on its way would be taken for its own. */
        await_grace();
        await_more(&steady_program->right);
    }
    ck_assert_uint_eq(zf_counter_read(&steady_program->refused), 0);
    tear_down();
}

ZF_TEST(programs_come_and_go_with_requests_in_flight)
{
    struct program *programs[PAGES] = {0};

    set_up();
    for (unsigned round = 0; round < 2 * rounds(); round++) {
        unsigned page = 1 + round % (PAGES - 1);

        if (programs[page])
            end_program(programs[page]);
        programs[page] = start_program(steady.bridge, page);
        await_more(&programs[page]->right);
    }
    for (unsigned page = 1; page < PAGES; page++)
        end_program(programs[page]);
    tear_down();
}

static void read_ring(struct reader *reader, struct zf_ring_end *ring)
{
    for (const struct zf_tap_record *record; !reader->dismissed && (record = zf_ring_peek(ring));) {
        const uint8_t *packet = (const uint8_t *)(record + 1);
        bool sound = zf_pcrc_ok(packet) && zf_ecrc_ok(packet, record->size) &&
                     record->drop < ZF_DROP_COUNT && !(record->flags & ZF_TAP_FRAME);

        zf_count(sound ? &reader->right : &reader->wrong, 1);
        zf_ring_advance(ring, sizeof(*record) + record->size);
        zf_ring_release(ring);
    }
}

static void *run_reader(void *context)
{
    struct reader *reader = context;
    struct zf_ring_end rings[WORKERS];

    for (unsigned i = 0; i < WORKERS; i++)
        rings[i] = zf_tap_ring(reader->tap->memory, i);
    for (unsigned turn = 0; !reader->dismissed; turn++) {
        read_ring(reader, &rings[turn % WORKERS]);
        usleep(100);
    }
    return NULL;
}

ZF_TEST(captures_come_and_go_and_see_only_whole_packets)
{
    static const uint32_t ifaces[] = {0, 1, 2, 3, 4, 5};
    const struct zf_tap_config config = {ifaces, ZF_COUNT(ifaces), {true, true}};
    struct zf_error error;

    set_up();
    /* So that records are amended, with why the second copy was dropped. */
    zf_engine_impair(rig->engine, zf_switch_first_iface(sw) + 1, ZF_OUTBOUND,
                     &(struct zf_impairments){.duplicate = 0.2});
    for (unsigned round = 0; round < rounds(); round++) {
        struct reader reader = {.tap = zf_tap_open(rig->engine, &config, &error)};

        ck_assert_ptr_nonnull(reader.tap);
        ck_assert_int_eq(pthread_create(&reader.thread, NULL, run_reader, &reader), 0);
        /* The rings are the smallest, and wrap within this many. */
        while (zf_counter_read(&reader.right) + zf_counter_read(&reader.wrong) < 2000)
            take_a_turn();
        reader.dismissed = true;
        pthread_join(reader.thread, NULL);
        zf_tap_close(rig->engine, reader.tap);
        ck_assert_uint_eq(reader.wrong, 0);
    }
    tear_down();
}
