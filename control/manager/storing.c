/*
 * A memory acknowledges a Control Write at once, and its media file follows. So a lease's record,
 * or its erasure, counts only when the memory says that nothing is left to store. That is asked in
 * a job of its own, so that a slow disk holds up no one else's regions.
 */
#include "base/clock.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"

#define FIRST_PAUSE ZF_MILLISECOND
#define LONGEST_PAUSE (250 * ZF_MILLISECOND)

static struct zf_region_lease *lease_at(const struct zf_member *memory, size_t window)
{
    return &zf_served_region(memory, window)->lease;
}

static bool awaits_disk(const struct zf_region_lease *lease)
{
    return lease->written || lease->scrub == ZF_SCRUB_STORING;
}

enum zf_outcome zf_leases_await_storing(struct zf_member *memory)
{
    for (size_t i = 0; i < memory->served.count; i++) {
        struct zf_region_lease *lease = lease_at(memory, i);

        if (lease->scrub == ZF_SCRUB_ERASING)
            lease->scrub = ZF_SCRUB_STORING;
        lease->written = lease->unsaved && lease->saving;
        lease->known = true;
        if (awaits_disk(lease)) {
            memory->manager->leasing.pause = FIRST_PAUSE;
            zf_member_schedule(memory, ZF_JOB_STORE);
        }
    }
    return ZF_NEXT;
}

void zf_lease_doubt(struct zf_region_lease *lease)
{
    lease->written = false;
    if (lease->scrub == ZF_SCRUB_STORING)
        lease->scrub = ZF_SCRUB_DUE;
}

static enum zf_outcome ask(struct zf_member *memory)
{
    if (memory->parts[ZF_PART_DIRECTORY])
        zf_structure_read(memory, memory->parts[ZF_PART_DIRECTORY], ZF_DIRECTORY_Storing,
                          ZF_DIRECTORY_Storing);
    return ZF_NEXT;
}

static enum zf_outcome confirm(struct zf_member *memory)
{
    struct zf_leasing *leasing = &memory->manager->leasing;

    if (zf_part_get(memory, ZF_PART_DIRECTORY, ZF_DIRECTORY_Storing)) {
        leasing->ask_at = memory->manager->now + leasing->pause;
        return ZF_NEXT;
    }
    for (size_t i = 0; i < memory->served.count; i++) {
        struct zf_region_lease *lease = lease_at(memory, i);

        if (lease->scrub == ZF_SCRUB_STORING)
            lease->scrub = ZF_SCRUB_DONE;
        lease->unsaved &= !lease->written;
        lease->written = false;
    }
    return ZF_NEXT;
}

zf_step *const zf_store_steps[] = {ask, confirm, NULL};

uint64_t zf_storing_run(struct zf_manager *manager)
{
    struct zf_leasing *leasing = &manager->leasing;

    if (!leasing->ask_at || leasing->ask_at > manager->now)
        return leasing->ask_at ? leasing->ask_at : ZF_NEVER;
    leasing->ask_at = 0;
    leasing->pause = ZF_MIN(2 * leasing->pause, LONGEST_PAUSE);
    for (uint32_t i = 0; i < manager->policy.region_count; i++)
        if (awaits_disk(&manager->regions[i].lease) && manager->regions[i].memory->phase == ZF_UP)
            zf_member_schedule(manager->regions[i].memory, ZF_JOB_STORE);
    return ZF_NEVER;
}
