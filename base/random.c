#include "base/random.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/log.h"

void zf_random_secret(void *bytes, size_t size)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)bytes + filled, size - filled, 0);

        if (count < 0 && errno != EINTR) {
            zf_log(ZF_LOG_ERROR, "the kernel gives no random bytes: %s", strerror(errno));
            exit(EXIT_FAILURE);
        }
        filled += count > 0 ? (size_t)count : 0;
    }
}

void zf_random_fill(uint64_t *state, void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = zf_random_next(state);

        memcpy((char *)bytes + at, &word, ZF_MIN(sizeof(word), size - at));
    }
}
