/* Connection and block messages into an IO unit, and what happens to their data on its way. */
#include "base/io_wire.h"
#include "tests/fuzz/wire/play.h"
#include "tests/fuzz/wire/scenes.h"

static const struct zf_io_message ready = {ZF_IO_READY};
static const struct zf_io_message parameters = {ZF_IO_PARAMETERS, .parameters = {0, 8, 16384}};

static struct zf_io_message request(uint32_t generation)
{
    const struct zf_io_spec *io = &lab->topology->components[lab_index("io0")].io;

    return (struct zf_io_message){ZF_IO_REQUEST,
                                  .request = {initiators_service(), io->controllers[0].guid,
                                              io->ports[0], .nexus = 1, .generation = generation,
                                              .primary = {1, 1}, .version = ZF_IO_BLOCK_VERSION,
                                              .rkey = LAB_WINDOW_RKEY, .size = LAB_WINDOW_SIZE}};
}

static void connect_first_host(void)
{
    const struct zf_io_message messages[] = {request(1), ready, parameters};
    uint8_t bytes[ZF_IO_MESSAGE_MAX];

    for (size_t i = 0; i < ZF_COUNT(messages); i++) {
        initiators_send(&(struct io_step){.connection = 1},
                        (struct zf_fuzz_input){bytes, zf_io_encode(&messages[i], bytes)});
        lab_settle();
    }
    ck_assert_uint_eq(initiators_successes(), 2);
}

static const struct scene connected = {storage_topology, .prepare = connect_first_host};

static void start(void)
{
    static const struct scene *const scenes[] = {&connected, NULL};
    static const struct playbill bill = {
        scenes,
        {[STEP_WAIT] = 4,
         [STEP_PACKET] = 1,
         [STEP_REPLAY] = 1,
         [STEP_TAMPER] = 3,
         [STEP_UPSET] = 1,
         [STEP_IO] = 8},
    };

    playbill = &bill;
}

static void say(uint8_t host, struct zf_io_message message)
{
    unsigned before = initiators_successes();
    uint8_t bytes[ZF_IO_MESSAGE_MAX];

    seed_step(STEP_IO, &(struct io_step){host, 1}, bytes, zf_io_encode(&message, bytes));
    SEED(STEP_WAIT, wait_step, 0);
    ck_assert_msg(message.type == ZF_IO_READY || initiators_successes() > before,
                  "the seed for message %u fails", message.type);
}

static void seed_past_the_end(const struct zf_io_command *command)
{
    uint8_t bytes[ZF_IO_MESSAGE_MAX];

    seed_begin(&connected);
    seed_step(STEP_IO, &(struct io_step){.connection = 1}, bytes,
              zf_io_encode(&(struct zf_io_message){ZF_IO_COMMAND, .command = *command}, bytes));
    seed_end();
}

static void seed(void)
{
    static const struct zf_io_message messages[] = {
        {ZF_IO_GET_UNIT_INFO},
        {ZF_IO_GET_PROFILE},
        {ZF_IO_GET_SERVICES},
        {ZF_IO_PING},
        {ZF_IO_DISCONNECT},
        {ZF_IO_COMMAND, .command = {ZF_IO_INQUIRE}},
        {ZF_IO_COMMAND, .command = {ZF_IO_FLUSH}},
        {ZF_IO_COMMAND, .command = {ZF_IO_READ, .unit = 1, .size = 16}},
        {ZF_IO_COMMAND, .command = {ZF_IO_READ, .size = 1000, .offset = 5, .address = 64}},
        {ZF_IO_COMMAND, .command = {ZF_IO_WRITE, ZF_IO_DURABLE, .size = 1000, .offset = 4096}},
    };

    for (size_t i = 0; i < ZF_COUNT(messages); i++) {
        seed_begin(&connected);
        seed_record_packets(messages[i].type == ZF_IO_COMMAND && messages[i].command.size > 16 ? 5
                                                                                               : 0);
        say(0, messages[i]);
        seed_end();
    }
    seed_past_the_end(&(struct zf_io_command){ZF_IO_WRITE, .size = 16, .offset = ZF_MIB - 8});
    seed_past_the_end(
        &(struct zf_io_command){ZF_IO_READ, .size = 16, .address = LAB_WINDOW_SIZE - 8});
    for (uint8_t host = 0; host < 2; host++) {
        seed_begin(&connected);
        say(host, request(2));
        say(host, ready);
        say(host, parameters);
        SEED(STEP_WAIT, wait_step, .leaps = 8, .shift = 17);
        seed_end();
    }
}

ZF_FUZZ_TARGET(io, .max_size = 2048, .brief_runs = 150, .start = start, .seed = seed, .run = play,
               .mutate = play_mutate)
