/* From a path or a text to a topology, phase by phase. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "control/topology/io.h"
#include "control/topology/syntax.h"
#include "control/topology/unicode.h"

/* A long path keeps its end, and leaves room for the cause. */
static const char *shown_path(const char *path)
{
    size_t length = strlen(path);

    return path + length - ZF_MIN(length, sizeof(struct zf_error) / 2);
}

struct zf_topology *zf_topology_parse(const char *text, size_t length, const char *display_name,
                                      struct zf_error *error)
{
    struct zf_topology_store *store = zf_alloc(1, sizeof(*store));
    struct zf_reader reader = {.store = store, .topology = &store->topology, .error = error};
    struct zf_document document = {0};
    bool valid =
        zf_document_parse(&document, text, length, &store->warnings, &reader.at, error) &&
        zf_read_file(&reader, document.root) && zf_mark_direct_memories(&reader) &&
        zf_expand_regions(&reader) && zf_check_ports(&reader) && zf_check_components(&reader) &&
        zf_check_links(&reader) && zf_check_chains(&reader) && zf_check_subnets(&reader) &&
        zf_check_enclosures(&reader) && zf_check_routers(&reader) && zf_check_partitions(&reader) &&
        zf_check_groups(&reader) && zf_check_pools(&reader) && zf_check_regions(&reader) &&
        zf_check_banks(&reader) && zf_check_rules(&reader) && zf_check_presented_regions(&reader) &&
        zf_check_security(&reader) && zf_check_time(&reader) && zf_check_io(&reader);

    if (!valid && document.text)
        zf_syntax_note_stray(document.text, reader.at, error);
    if (!valid)
        zf_note_twin_nodes(&reader);
    zf_index_clear(&reader.spellings);
    free((void *)reader.declared);
    zf_document_free(&document);
    if (valid)
        return &store->topology;
    zf_topology_free(&store->topology);
    zf_error_prefix(error, "%s:%u:%u", shown_path(display_name), reader.at.line, reader.at.column);
    zf_unicode_make_printable(error->text);
    return NULL;
}

char *zf_topology_read_text(const char *path, size_t *length, struct zf_error *error)
{
    /* A pipe has no size to ask for. One byte over the limit shows that a file passes it. */
    char *text = zf_alloc(1, ZF_DOCUMENT_MAX_BYTES + 1);
    FILE *file = fopen(path, "rbe");

    *length = file ? fread(text, 1, ZF_DOCUMENT_MAX_BYTES + 1, file) : 0;
    if (!file || ferror(file)) {
        zf_error_set(error, "%s: cannot read the topology file: %s", shown_path(path),
                     strerror(errno));
        zf_unicode_make_printable(error->text);
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

char *zf_topology_directory_of(const char *path)
{
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   strncmp(path, "/dev/fd/", 8) != 0 && strcmp(path, "/dev/stdin") != 0;
    char *copy = zf_strdup(path);
    char *directory = realpath(is_file ? dirname(copy) : ".", NULL);

    free(copy);
    return directory ? directory : zf_strdup("/");
}

void zf_topology_set_directory(struct zf_topology *topology, const char *directory)
{
    struct zf_topology_store *store = ZF_CONTAINER(topology, struct zf_topology_store, topology);

    topology->directory = directory ? zf_store_string(store, directory) : NULL;
}

char *zf_topology_path(const struct zf_topology *topology, const char *path)
{
    if (path[0] == '/' || !topology->directory)
        return zf_strdup(path);
    return zf_format("%s/%s", topology->directory, path);
}

struct zf_topology *zf_topology_load(const char *path, struct zf_error *error)
{
    size_t length;
    char *text = zf_topology_read_text(path, &length, error);
    struct zf_topology *topology = text ? zf_topology_parse(text, length, path, error) : NULL;
    char *directory = zf_topology_directory_of(path);

    if (topology)
        zf_topology_set_directory(topology, directory);
    free(directory);
    free(text);
    return topology;
}
