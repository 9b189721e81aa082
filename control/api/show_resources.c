/* What this node's process holds. Readings taken over a long time show a leak. */
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/api/show.h"
#include "dataplane/engine/port.h"

/* Not NULL where a sanitizer has replaced malloc(), whose own figures are then empty. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();

    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static json_t *resident_json(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128];

    if (!file)
        return json_null();

    const char *second = fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second ? json_integer(strtoll(second, NULL, 10) * getpagesize()) : json_null();
}

/* `own` of the entries are there only because the directory is being read. */
static json_t *entries_json(const char *path, int own)
{
    DIR *directory = opendir(path);
    json_int_t count = -own;

    if (!directory)
        return json_null();
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return json_integer(count);
}

static json_int_t buffers_in_use(const struct zf_view *view)
{
    json_int_t buffers = 0;

    for (uint32_t i = 0; i < view->topology->port_count; i++) {
        const struct zf_port *port = zf_node_port(view->node, i);

        if (port)
            buffers += zf_port_status(port).buffers_in_use;
    }
    return buffers;
}

uint32_t zf_resources_count_items(ZF_UNUSED struct zf_view *view)
{
    return 1;
}

void zf_resources_add_rows(struct zf_view *view, ZF_UNUSED uint32_t item)
{
    zf_view_add(view,
                json_pack("{s:o, s:I, s:I, s:o, s:o}", "resident_bytes", resident_json(),
                          "heap_bytes", (json_int_t)heap_bytes(), "buffers_in_use",
                          buffers_in_use(view), "descriptors", entries_json("/proc/self/fd", 1),
                          "threads", entries_json("/proc/self/task", 0)));
}
