#include "pcap-dissector/extcap/catalog.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/protocol/socket.h"

#define PREFIX "zfab:"

/* Wireshark's start screen waits for the list, so a hung node is soon left out. */
#define PATIENCE (3 * ZF_SECOND)

/* Wireshark runs this program again for each entry, so a large fabric is listed only as a whole. */
enum {
    INTERFACES_LISTED_MAX = 64
};

/* Percent-encodes what separates the parts of a value or of a sentence. */
static char *escape(const char *text)
{
    char *escaped = zf_alloc(3 * strlen(text) + 1, 1), *end = escaped;

    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || strchr("{}%:@", *at))
            end += snprintf(end, sizeof("%00"), "%%%02X", *at);
        else
            *end++ = (char)*at;
    }
    return escaped;
}

static void add_part(struct zf_extcap_catalog *catalog, size_t whole_index, const json_t *row)
{
    const char *name = zf_json_member(row, "name");
    const char *description = zf_json_member(row, "description");
    bool is_port = json_is_true(json_object_get(row, "port"));

    if (!name || !description)
        return;

    struct zf_extcap_catalog_entry whole = catalog->entries[whole_index];
    char *safe_name = escape(name), *safe_description = escape(description);
    *ZF_APPEND(catalog->entries, catalog->count) = (struct zf_extcap_catalog_entry){
        zf_format("%s:%s%s", whole.value, is_port ? "port:" : "", safe_name),
        zf_format("%s: %s", whole.display, safe_description),
        zf_strdup(whole.socket),
        is_port ? "port" : "interface",
        zf_strdup(name),
    };
    free(safe_name);
    free(safe_description);
}

/* "zfab:rack", or "zfab:lab@a" for a node with a name. */
static char *fabric_value(const char *fabric, const char *node)
{
    char *safe_fabric = escape(fabric), *safe_node = escape(node ? node : "");
    char *value = zf_format(PREFIX "%s%s%s", safe_fabric, node ? "@" : "", safe_node);

    free(safe_fabric);
    free(safe_node);
    return value;
}

static void add_fabric(struct zf_extcap_catalog *catalog, const char *socket, const json_t *listing)
{
    const json_t *rows = json_object_get(listing, "interfaces");
    char *value = fabric_value(zf_json_member(listing, "fabric"), zf_json_member(listing, "node"));
    size_t whole = catalog->count, interfaces = 0;

    if (zf_extcap_catalog_find(catalog, value)) {
        free(value);
        return;
    }
    *ZF_APPEND(catalog->entries, catalog->count) = (struct zf_extcap_catalog_entry){
        value, zf_format("Gen-Z fabric %s", value + strlen(PREFIX)), zf_strdup(socket)};
    for (size_t i = 0; i < json_array_size(rows); i++)
        interfaces += !json_object_get(json_array_get(rows, i), "port");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (interfaces <= INTERFACES_LISTED_MAX || json_object_get(row, "port"))
            add_part(catalog, whole, row);
    }
}

static void ask_node(struct zf_extcap_catalog *catalog, const char *socket)
{
    struct zf_error ignored;
    struct zf_client *client = zf_client_open(socket, 0, &ignored);

    if (!client)
        return;
    zf_client_set_patience(client, PATIENCE);

    json_t *listing = zf_client_call(client, "interfaces", json_object(), &ignored);
    if (zf_json_member(listing, "fabric"))
        add_fabric(catalog, socket, listing);
    json_decref(listing);
    zf_client_close(client);
}

static void ask_all_in(struct zf_extcap_catalog *catalog, const char *directory)
{
    struct dirent **files = NULL;
    int file_count = scandir(directory, &files, zf_is_socket_file, alphasort);

    for (int i = 0; i < file_count; i++) {
        char *path = zf_format("%s/%s", directory, files[i]->d_name);

        ask_node(catalog, path);
        free(path);
        free(files[i]);
    }
    free(files);
}

struct zf_extcap_catalog zf_extcap_catalog_read(void)
{
    struct zf_extcap_catalog catalog = {0};
    char *directory = zf_runtime_directory();
    struct zf_error ignored;

    if (zf_socket_chosen(NULL))
        ask_node(&catalog, zf_socket_chosen(NULL));
    if (zf_runtime_directory_check(directory, &ignored))
        ask_all_in(&catalog, directory);
    if (zf_shared_runtime_directory())
        ask_all_in(&catalog, zf_shared_runtime_directory());
    free(directory);
    return catalog;
}

void zf_extcap_catalog_free(struct zf_extcap_catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->entries[i].value);
        free(catalog->entries[i].display);
        free(catalog->entries[i].socket);
        free(catalog->entries[i].name);
    }
    free(catalog->entries);
}

const struct zf_extcap_catalog_entry *
zf_extcap_catalog_find(const struct zf_extcap_catalog *catalog, const char *value)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (strcmp(catalog->entries[i].value, value) == 0)
            return &catalog->entries[i];
    return NULL;
}

bool zf_extcap_catalog_is_whole_fabric(const char *value)
{
    return strchr(value, ':') == strrchr(value, ':');
}
