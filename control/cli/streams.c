#include "control/cli/streams.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/cli/output.h"
#include "control/cli/progress.h"

bool zf_stream_to_output(struct zf_transfer transfer, bool force_dump, struct zf_error *error)
{
    struct zf_byte_output output = zf_byte_output_start(transfer.offset, force_dump);
    struct zf_progress_meter progress =
        zf_progress_start("read", transfer.length, !isatty(STDOUT_FILENO));

    transfer.progress = zf_progress_update;
    transfer.progress_context = &progress;

    bool done = zf_transfer_read(&transfer, (struct zf_sink){zf_byte_output_put, &output}, error);
    zf_progress_finish(&progress);
    zf_byte_output_finish(&output);
    return done;
}

/* Files in /proc claim to be empty, so a size of 0 is no knowledge. */
uint64_t zf_input_length(void)
{
    struct stat status;
    off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);

    if (position < 0 || fstat(STDIN_FILENO, &status) != 0)
        return ZF_LENGTH_UNKNOWN;

    uint64_t size = S_ISREG(status.st_mode) ? status.st_size : 0;
    if (S_ISBLK(status.st_mode) && ioctl(STDIN_FILENO, BLKGETSIZE64, &size) != 0)
        return ZF_LENGTH_UNKNOWN;
    return size > (uint64_t)position ? size - position : ZF_LENGTH_UNKNOWN;
}

bool zf_stream_from_input(struct zf_transfer transfer, struct zf_error *error)
{
    if (isatty(STDIN_FILENO))
        zf_say("zfab: reading from the terminal; end with Ctrl-D");
    zf_widen_pipe(STDIN_FILENO);
    transfer.length = zf_input_length();

    struct zf_progress_meter progress =
        zf_progress_start("wrote", transfer.length, !isatty(STDIN_FILENO));
    transfer.progress = zf_progress_update;
    transfer.progress_context = &progress;

    bool done = zf_transfer_write(&transfer, STDIN_FILENO, error);
    zf_progress_finish(&progress);
    return done;
}
