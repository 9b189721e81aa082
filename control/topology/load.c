/* From a path or a text to a topology, phase by phase. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"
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
    bool valid = zf_document_parse(&document, text, length, &reader.at, error) &&
                 zf_read_file(&reader, document.root) && zf_check_ports(&reader) &&
                 zf_check_components(&reader) && zf_check_links(&reader) &&
                 zf_check_regions(&reader);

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

struct zf_topology *zf_topology_load(const char *path, struct zf_error *error)
{
    size_t length;
    char *text = zf_topology_read_text(path, &length, error);
    struct zf_topology *topology = text ? zf_topology_parse(text, length, path, error) : NULL;

    free(text);
    return topology;
}
