#include "control/manager/release.h"
#include "base/compare.h"
#include "control/manager/graph.h"

#include <stdlib.h>

static int compare_depths(const void *a, const void *b)
{
    const struct zf_member *left = *(struct zf_member *const *)a;
    const struct zf_member *right = *(struct zf_member *const *)b;

    return ZF_COMPARE(left->depth, right->depth);
}

void zf_release_begin(struct zf_release *release, struct zf_manager *manager, bool yields)
{
    *release = (struct zf_release){.yields = yields};
    /* A manager that has not run since it restarted knows its bridge, and nothing else. */
    manager->self->depth = 0;
    zf_member_aim(manager->self);
    if (!yields && !zf_member_is_hidden(manager->self)) {
        manager->self->peer.has_uuid = true;
        memcpy(manager->self->peer.mgr_uuid, zf_member_enclosure(manager->self)->fabric_uuid,
               ZF_UUID_BYTES);
    }
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        zf_batch_cancel(&manager->channel, &member->work);
        zf_batch_cancel(&manager->channel, &member->routing);
        if (member == manager->self ||
            (member->phase != ZF_ABSENT && member->uplink && member->uplink->peer))
            *ZF_APPEND(release->left.items, release->left.count) = member;
    }
    if (release->left.count > 1)
        qsort(release->left.items, release->left.count, sizeof(struct zf_member *), compare_depths);
}

/* Only the byte that holds `field`. */
static void write_byte(struct zf_release *release, struct zf_member *member,
                       const struct zf_structure *structure, zf_control_field field, uint8_t value)
{
    zf_batch_init(&release->batch, &member->peer);
    zf_batch_write(&member->manager->channel, &release->batch,
                   (struct zf_label){.layout = structure->layout, .field = field},
                   structure->address + ZF_FIELD_BYTE(field), &value, 1);
}

static void mark(struct zf_release *release, struct zf_member *member)
{
    const struct zf_structure *core = member->parts[ZF_PART_CORE];
    uint8_t bits = core->bytes[ZF_FIELD_BYTE(ZF_CORE_CAP1Control_SWMgmt0)] &
                   ~(ZF_STICKY_LEFT_TO_FABRIC | ZF_STICKY_JOINED);

    if (release->yields && !zf_member_is_hidden(member))
        bits |= ZF_STICKY_LEFT_TO_FABRIC;
    if (release->yields && member == member->manager->self)
        bits |= ZF_STICKY_JOINED;
    write_byte(release, member, core, ZF_CORE_CAP1Control_SWMgmt0, bits);
}

static void act(struct zf_release *release, struct zf_member *member,
                const struct zf_structure *structure, zf_control_field field, unsigned value)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
    unsigned at = ZF_FIELD_BYTE(field);

    bytes[at] = structure->bytes[at];
    zf_field_set(bytes, field, value);
    write_byte(release, member, structure, field, bytes[at]);
}

/* Its neighbour does it, since that shuts its interface, and would drop the member's own answer. */
static void reset(struct zf_release *release, struct zf_member *member)
{
    if (member == member->manager->self)
        act(release, member, member->parts[ZF_PART_CORE], ZF_CORE_CControl_ComponentReset,
            ZF_RESET_FULL);
    else
        act(release, member->uplink->peer->owner, &member->uplink->peer->iface,
            ZF_IFACE_IControl_PeerCReset, 1);
}

/* To take back, it does what it can: a member that it cannot mark is not reset either. */
enum zf_release_state zf_release_advance(struct zf_release *release, struct zf_manager *manager)
{
    if (release->batch.peer && !zf_batch_idle(&release->batch))
        return ZF_RELEASE_GOING;
    if (release->batch.failed && release->yields)
        return ZF_RELEASE_FAILED;
    if (release->batch.failed) {
        zf_batch_cancel(&manager->channel, &release->batch);
        release->left.count -= release->marked;
        release->marked = false;
    }
    if (!release->left.count)
        return ZF_RELEASE_DONE;
    if (release->marked)
        reset(release, release->left.items[--release->left.count]);
    else
        mark(release, release->left.items[release->left.count - 1]);
    release->marked = !release->marked;
    return ZF_RELEASE_GOING;
}

void zf_release_end(struct zf_release *release, struct zf_manager *manager)
{
    if (release->batch.peer)
        zf_batch_cancel(&manager->channel, &release->batch);
    free(release->left.items);
    *release = (struct zf_release){0};
}
