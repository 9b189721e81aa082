/* Writes seeds while it plays them, so that they can use what the lab has and does. */
#include "dataplane/wire/header.h"
#include "tests/fuzz/wire/play.h"

struct script {
    size_t size;
    uint8_t bytes[SCRIPT_MAX];
};

static struct script played;
static struct script recorded[64];
static unsigned recorded_count;
static unsigned recorded_room;

static struct step append(struct script *script, enum step_kind kind, const void *body,
                          const void *tail, size_t tail_size)
{
    size_t size = step_sizes[kind] + tail_size;
    uint8_t *at = script->bytes + script->size;

    script->size += 3 + size;
    ck_assert(script->size <= SCRIPT_MAX && playbill->odds[kind]);
    at[0] = kind;
    at[1] = size;
    at[2] = size >> 8;
    memcpy(at + 3, body, step_sizes[kind]);
    if (tail)
        memcpy(at + 3 + step_sizes[kind], tail, tail_size);
    return (struct step){kind, {at + 3, size}};
}

void seed_begin(const struct scene *scene)
{
    played.bytes[0] = play_enter(scene);
    played.size = 1;
}

void seed_step(enum step_kind kind, const void *body, const void *tail, size_t tail_size)
{
    play_step(append(&played, kind, body, tail, tail_size));
}

static void record(enum step_kind kind, const void *body, const uint8_t *bytes, size_t size)
{
    if (recorded_count == recorded_room)
        return;

    struct script *script = &recorded[recorded_count++];
    script->bytes[0] = played.bytes[0];
    script->size = 1;
    append(script, kind, body, bytes, size);
}

/* One of each opcode is enough. */
static void record_packet(unsigned end, const uint8_t *packet, size_t size)
{
    for (unsigned i = 0; i < recorded_count; i++) {
        const uint8_t *earlier = recorded[i].bytes + 4 + sizeof(struct packet_step);

        if (zf_packet_ocl(earlier) == zf_packet_ocl(packet) &&
            zf_packet_opcode(earlier) == zf_packet_opcode(packet))
            return;
    }
    record(STEP_PACKET, &(struct packet_step){end}, packet, size);
}

static void record_frame(unsigned nic, const struct frame *frame)
{
    record(STEP_FRAME, &(struct frame_step){nic, .flags = FRAME_REPAIRED}, frame->bytes,
           ZF_MIN(frame->size, 400));
}

void seed_record_packets(unsigned count)
{
    recorded_room = ZF_MIN(count, ZF_COUNT(recorded));
    tampers_recorder = record_packet;
}

void seed_record_frames(unsigned count)
{
    recorded_room = ZF_MIN(count, ZF_COUNT(recorded));
    cables_recorder = record_frame;
}

static void keep(const struct script *script)
{
    zf_fuzz_seed(script->bytes, script->size);
    play_learn((struct zf_fuzz_input){script->bytes, script->size});
}

void seed_end(void)
{
    play_leave();
    tampers_recorder = NULL;
    cables_recorder = NULL;
    keep(&played);
    for (unsigned i = 0; i < recorded_count; i++)
        keep(&recorded[i]);
    recorded_count = 0;
}
