#include "dataplane/endpoint/lanes.h"

/* Since then another memory may have had the sender's CID, and used a later epoch. */
#define IDLE_MAX (100 * ZF_MILLISECOND)

struct zf_move_lane *zf_move_lane_find(struct zf_move_lanes *lanes, uint32_t owner, uint32_t peer)
{
    for (struct zf_move_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++)
        if (lane->owner == owner && lane->peer == peer)
            return lane;
    return NULL;
}

static struct zf_move_lane *find_spare(struct zf_move_lanes *lanes)
{
    struct zf_move_lane *spare = NULL;

    if (lanes->count < ZF_MOVE_LANES)
        return &lanes->items[lanes->count++];
    for (struct zf_move_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++)
        if (!lane->users && (!spare || lane->last_used < spare->last_used))
            spare = lane;
    return spare;
}

/* With no users, none of its flights waits, so they can stay as they are. */
static void open_lane(struct zf_move_lanes *lanes, struct zf_move_lane *lane, uint32_t owner,
                      uint32_t peer)
{
    lanes->last_epoch = ZF_MAX(lanes->last_epoch + 1, zf_clock_read(CLOCK_REALTIME));
    lane->epoch = lanes->last_epoch;
    lane->owner = owner;
    lane->peer = peer;
    memset(&lane->stream, 0, offsetof(struct zf_stream, flights));
}

struct zf_move_lane *zf_move_lane_take(struct zf_move_lanes *lanes, uint32_t owner, uint32_t peer,
                                       uint64_t now)
{
    struct zf_move_lane *lane = zf_move_lane_find(lanes, owner, peer);
    bool is_open = lane && (lane->users || now - lane->last_used < IDLE_MAX);

    if (!lane)
        lane = find_spare(lanes);
    if (!lane)
        return NULL;
    if (!is_open)
        open_lane(lanes, lane, owner, peer);
    lane->users++;
    return lane;
}

void zf_move_lane_leave(struct zf_move_lane *lane, uint64_t now)
{
    lane->users--;
    lane->last_used = now;
}
