#include "control/api/directory.h"

#include <stdlib.h>
#include <string.h>

#include "control/space/space.h"

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return zf_space_read(space, address, bytes, size) == ZF_REASON_NO_ERROR ||
           zf_fail(error, "Control Space cannot be read");
}

struct zf_directory_entry *zf_api_directory(struct zf_space *space, size_t *count)
{
    struct zf_directory_entry *entries = NULL;
    struct zf_error ignored;

    *count = 0;
    zf_directory_read(&(struct zf_control_reader){read_space, space}, &entries, count, &ignored);
    return entries;
}

bool zf_api_directory_find(struct zf_space *space, const char *region,
                           struct zf_directory_entry *entry)
{
    size_t count, at = 0;
    struct zf_directory_entry *entries = zf_api_directory(space, &count);

    while (at < count && strcmp(entries[at].name, region) != 0)
        at++;
    if (at < count)
        *entry = entries[at];
    free(entries);
    return at < count;
}
