/* Reads and writes of Control Space on behalf of the user. */
#include <inttypes.h>
#include <stdlib.h>

#include "control/manager/access.h"
#include "control/manager/registers.h"

struct zf_access {
    LIST_ENTRY(zf_access) in_manager;
    struct zf_member *member;
    uint32_t life;
    struct zf_batch batch;
    uint64_t address;
    size_t length;
    uint8_t *bytes; /* of a read */
    bool resets;    /* a write that ends the member's life, often before it can answer */
    zf_access_done *done;
    void *context;
};

static bool check_access(const struct zf_manager *manager, uint32_t component, uint64_t address,
                         size_t length, struct zf_error *error)
{
    const uint64_t space = UINT64_C(1) << ZF_CONTROL_ADDRESS_BITS;

    if (component >= manager->members.count)
        return zf_fail(error, "the manager has not identified that component");
    if (length == 0 || length > ZF_MANAGER_ACCESS_MAX)
        return zf_fail(error, "the length must be from 1 to %llu bytes", ZF_MANAGER_ACCESS_MAX);
    if (address > space - length)
        return zf_fail(error, "Control Space ends at 0x%" PRIx64, space);

    const struct zf_member *member = manager->members.items[component];
    if (!member->managed)
        return zf_fail(error,
                       "%s is an external that is not managed, so it takes no control "
                       "packets",
                       member->name);
    if (member->phase == ZF_ABSENT || member->depth == ZF_UNREACHED)
        return zf_fail(error, "the manager has no path to %s; see 'zfab show discovery'",
                       member->name);
    return true;
}

static bool asks_for_reset(uint64_t address, const uint8_t *source, size_t length)
{
    const zf_control_field field = ZF_CORE_CControl_ComponentReset;
    uint8_t core[ZF_CORE_BYTES] = {0};

    if (!source || !zf_field_overlaps(ZF_CORE_CControl, address, length))
        return false;
    memcpy(core + address, source, ZF_MIN(length, sizeof(core) - address));

    uint64_t kind = zf_field_get(core, field);
    return (kind != ZF_RESET_NONE && kind != ZF_RESET_CONTENT) ||
           zf_field_get(core, ZF_CORE_CControl_TransitionCompPwrOff);
}

/* Accesses are collected in every run, each by a search from the front. `verify` has a thousand. */
static void move_to_front(void *owner)
{
    struct zf_access *access = owner;

    LIST_REMOVE(access, in_manager);
    LIST_INSERT_HEAD(&access->member->manager->accesses, access, in_manager);
}

static struct zf_access *start(struct zf_manager *manager, uint32_t component, uint64_t address,
                               const void *source, size_t length, zf_access_done *done,
                               void *context, struct zf_error *error)
{
    const struct zf_label label = {.table = "Control Space"};

    if (!check_access(manager, component, address, length, error))
        return NULL;

    struct zf_member *member = manager->members.items[component];
    struct zf_access *access = zf_alloc(1, sizeof(*access));
    *access = (struct zf_access){.member = member,
                                 .life = member->life,
                                 .address = address,
                                 .length = length,
                                 .resets = asks_for_reset(address, source, length),
                                 .done = done,
                                 .context = context};
    zf_batch_init(&access->batch, &member->peer);
    access->batch.notify = move_to_front;
    access->batch.owner = access;
    if (source) {
        access->batch.window = 1;
        zf_batch_write(&manager->channel, &access->batch, label, address, source, length);
    } else {
        access->bytes = zf_alloc(1, length);
        zf_batch_read(&manager->channel, &access->batch, label, address, access->bytes, length);
    }
    LIST_INSERT_HEAD(&manager->accesses, access, in_manager);
    return access;
}

struct zf_access *zf_manager_control_read(struct zf_manager *manager, uint32_t component,
                                          uint64_t address, size_t length, zf_access_done *done,
                                          void *context, struct zf_error *error)
{
    return start(manager, component, address, NULL, length, done, context, error);
}

struct zf_access *zf_manager_control_write(struct zf_manager *manager, uint32_t component,
                                           uint64_t address, const void *bytes, size_t length,
                                           zf_access_done *done, void *context,
                                           struct zf_error *error)
{
    return start(manager, component, address, bytes, length, done, context, error);
}

void zf_access_allow_any_order(struct zf_access *access)
{
    access->batch.window = ZF_BATCH_WINDOW;
}

void zf_manager_cancel(struct zf_access *access)
{
    zf_batch_cancel(&access->member->manager->channel, &access->batch);
    LIST_REMOVE(access, in_manager);
    free(access->bytes);
    free(access);
}

static void finish(struct zf_access *access)
{
    const struct zf_batch *batch = &access->batch;
    struct zf_access_result result = {.done = access->length, .bytes = access->bytes};
    char *error = NULL;

    if (batch->failed) {
        result.timed_out = batch->failure.timed_out;
        result.reason = batch->failure.reason;
        result.done = batch->failure.lowest_unfinished - access->address;
        error = zf_failure_text(&batch->failure);
    } else if (!zf_batch_idle(batch) && !access->resets) {
        result.timed_out = true;
        result.done = zf_batch_lowest_unfinished(batch) - access->address;
        error = zf_format("%s was reset or lost before it answered", access->member->name);
    }
    result.error = error;
    access->done(access->context, &result);
    free(error);
    zf_manager_cancel(access);
}

static struct zf_access *first_finished(const struct zf_manager *manager)
{
    struct zf_access *access;

    LIST_FOREACH (access, &manager->accesses, in_manager) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see LIST_REMOVE move the head. */
        if (access->life != access->member->life || zf_batch_idle(&access->batch))
            return access;
    }
    return NULL;
}

/* A callback may start or cancel other accesses, so the search begins again after each. */
void zf_accesses_collect(struct zf_manager *manager)
{
    for (struct zf_access *access; (access = first_finished(manager));)
        finish(access);
}

bool zf_member_is_accessed(const struct zf_member *member)
{
    const struct zf_access *access;

    LIST_FOREACH (access, &member->manager->accesses, in_manager)
        if (access->member == member)
            return true;
    return false;
}

void zf_accesses_release(struct zf_manager *manager)
{
    struct zf_access *next;

    for (struct zf_access *access = LIST_FIRST(&manager->accesses); access; access = next) {
        next = LIST_NEXT(access, in_manager);
        zf_manager_cancel(access);
    }
}
