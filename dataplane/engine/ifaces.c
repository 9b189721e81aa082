/* Interface IDs: giving them out, and taking them back while the workers run. */
#include <assert.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "dataplane/engine/private.h"

uint32_t zf_engine_ifaces_left(const struct zf_engine *engine)
{
    uint32_t most = ZF_IFACES_MAX - engine->iface_count;

    for (size_t i = 0; i < engine->free_id_count; i++)
        most = ZF_MAX(most, engine->free_ids[i].count);
    return most;
}

static void take_range(struct zf_engine *engine, size_t index, uint32_t count)
{
    struct zf_id_range *range = &engine->free_ids[index];

    *range = (struct zf_id_range){range->first + count, range->count - count};
    if (!range->count)
        *range = engine->free_ids[--engine->free_id_count];
}

void zf_engine_reserve_ifaces(struct zf_engine *engine, unsigned room)
{
    for (size_t i = 0; i < engine->free_id_count; i++) {
        if (engine->free_ids[i].count >= room) {
            engine->reserved = (struct zf_id_range){engine->free_ids[i].first, room};
            take_range(engine, i, room);
            return;
        }
    }
    assert(room <= ZF_IFACES_MAX - engine->iface_count);
    engine->reserved = (struct zf_id_range){engine->iface_count, room};
    engine->iface_count += room;
}

static void free_range(struct zf_engine *engine, struct zf_id_range freed)
{
    for (size_t i = engine->free_id_count; i-- > 0;) {
        struct zf_id_range other = engine->free_ids[i];

        if (other.first + other.count != freed.first && freed.first + freed.count != other.first)
            continue;
        freed = (struct zf_id_range){ZF_MIN(freed.first, other.first), freed.count + other.count};
        take_range(engine, i, other.count);
    }
    *ZF_APPEND(engine->free_ids, engine->free_id_count) = freed;
}

static unsigned stage_index(struct zf_engine *engine, const struct zf_stage *stage)
{
    unsigned index = 0;

    if (!stage)
        return 0;
    while (index < ZF_STAGES_MAX - 1 && engine->stages[index] && engine->stages[index] != stage)
        index++;
    if (!engine->stages[index]) {
        engine->stages[index] = stage;
        for (unsigned i = 0; stage->memory_size && i < engine->worker_count; i++)
            engine->cores[i]->worker.stage_memories[index] = zf_alloc_aligned(stage->memory_size);
    }
    assert(engine->stages[index] == stage);
    return index;
}

/* The generation goes on counting, so that what still waits for an earlier owner is dropped. */
static void start_iface(struct zf_engine *engine, uint32_t id, const struct zf_iface *like,
                        unsigned number)
{
    struct zf_iface *iface = &engine->ifaces[id];

    iface->component = like->component;
    iface->number = number;
    iface->stage = like->stage;
    iface->owner = like->owner;
    engine->options[id].state = ZF_IFACE_IN_USE;
}

uint32_t zf_engine_add_ifaces(struct zf_engine *engine, const struct zf_stage *stage,
                              void *component, unsigned count, unsigned owner)
{
    struct zf_iface like = {
        .component = component, .stage = stage_index(engine, stage), .owner = owner};

    if (!engine->reserved.count)
        zf_engine_reserve_ifaces(engine, count);
    assert(count <= engine->reserved.count);

    uint32_t first = engine->reserved.first;
    engine->options[first].room = engine->reserved.count;
    engine->reserved.count = 0;
    for (unsigned number = 0; number < count; number++)
        start_iface(engine, first + number, &like, number);
    return first;
}

void zf_engine_cancel_reservation(struct zf_engine *engine)
{
    if (engine->reserved.count)
        free_range(engine, engine->reserved);
    engine->reserved.count = 0;
}

unsigned zf_engine_iface_room(const struct zf_engine *engine, uint32_t first)
{
    return engine->options[first].room;
}

void zf_engine_extend_ifaces(struct zf_engine *engine, uint32_t first, unsigned count)
{
    assert(count <= engine->options[first].room);
    for (unsigned number = 1; number < count; number++)
        if (engine->options[first + number].state != ZF_IFACE_IN_USE)
            start_iface(engine, first + number, &engine->ifaces[first], number);
}

uint32_t zf_engine_iface_count(const struct zf_engine *engine)
{
    return engine->iface_count;
}

struct removal {
    struct zf_engine *engine;
    uint32_t first;
    void *component;
    void (*release)(void *component);
};

static void finish_removal(void *object)
{
    struct removal *removal = object;
    struct zf_engine *engine = removal->engine;
    struct zf_id_range range = {removal->first, engine->options[removal->first].room};

    removal->release(removal->component);
    for (uint32_t id = range.first;
         id < range.first + range.count && engine->options[id].state == ZF_IFACE_LEAVING; id++) {
        free((void *)atomic_exchange(&engine->ifaces[id].table, NULL));
        atomic_fetch_add(&engine->ifaces[id].generation, 1);
        free(engine->options[id].impairers[ZF_OUTBOUND]);
        free(engine->options[id].impairers[ZF_INBOUND]);
        engine->options[id] = (struct zf_link_options){.state = ZF_IFACE_LEFT};
        zf_counters_move(engine, id, engine->former_iface);
        zf_taps_forget(engine, id);
    }
    free_range(engine, range);
    free(removal);
}

void zf_engine_remove_ifaces(struct zf_engine *engine, uint32_t first, void *component,
                             void (*release)(void *component))
{
    struct removal removal = {engine, first, component, release};

    if (!engine->has_former_iface && zf_engine_ifaces_left(engine)) {
        engine->former_iface = zf_engine_add_ifaces(engine, NULL, NULL, 1, ZF_ANY_WORKER);
        engine->has_former_iface = true;
    }
    for (uint32_t id = first;
         id < first + engine->options[first].room && engine->options[id].state == ZF_IFACE_IN_USE;
         id++) {
        engine->options[id].state = ZF_IFACE_LEAVING;
        zf_engine_disconnect(engine, id);
    }
    zf_engine_retire(engine, zf_copy(&removal, sizeof(removal)), finish_removal);
}
