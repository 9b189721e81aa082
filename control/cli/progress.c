#include "control/cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#define UPDATE_INTERVAL (200 * ZF_MILLISECOND)
#define CLEAR_LINE "\r\033[K"

struct zf_progress_meter zf_progress_start(const char *verb, uint64_t total, bool wanted)
{
    uint64_t now = zf_now();

    return (struct zf_progress_meter){
        verb, total, now, wanted && isatty(STDERR_FILENO) ? now + UPDATE_INTERVAL : ZF_NEVER};
}

void zf_progress_update(void *progress, uint64_t done)
{
    struct zf_progress_meter *line = progress;
    uint64_t now = zf_now();
    double mebibytes = (double)done / ZF_MIB;
    char share[64] = "";

    if (now < line->next_update)
        return;
    if (line->total && line->total != UINT64_MAX)
        snprintf(share, sizeof(share), " of %.1f MiB (%.0f%%)", (double)line->total / ZF_MIB,
                 100.0 * (double)done / (double)line->total);
    fprintf(stderr, CLEAR_LINE "%s %.1f MiB%s, %.1f MiB/s", line->verb, mebibytes, share,
            mebibytes * ZF_SECOND / (double)(now - line->started));
    line->next_update = now + UPDATE_INTERVAL;
    line->shown = true;
}

void zf_progress_finish(const struct zf_progress_meter *progress)
{
    if (progress->shown)
        fputs(CLEAR_LINE, stderr);
}
