/* Step 1: the manager's path records, and the bridge that has some. */
#include <stdio.h>
#include <stdlib.h>

#include "control/library/io_steps.h"

int zf_io_find_bridges(struct zf_host *host, json_t **bridges, bool *file_has_units)
{
    json_t *answer;
    int code = zf_host_call(host, "io-bridges",
                            zf_client_optional(json_object(), "bridge", host->bridge), &answer);

    *bridges = json_incref(json_object_get(answer, "bridges"));
    *file_has_units = json_is_true(json_object_get(answer, "has_units"));
    json_decref(answer);
    return code;
}

/* Called with the client's lock, which it lets go of. */
static int finish(struct zf_host *host, enum zf_io_paths_result result)
{
    static const int codes[] = {
        [ZF_IO_PATHS_UNKNOWN_PORT] = ZF_ERR_INVALID,
        [ZF_IO_PATHS_NO_PATH] = ZF_ERR_UNREACHABLE,
        [ZF_IO_PATHS_REFUSED] = ZF_ERR_DENIED,
        [ZF_IO_PATHS_NO_MANAGER] = ZF_ERR_UNAVAILABLE,
    };
    int code = result == ZF_IO_PATHS_FAILED ? zf_client_code(host->client) : codes[result];

    pthread_mutex_unlock(&host->client_lock);
    return zf_io_in_step(1, code);
}

int zf_io_find_ports(struct zf_host *host, const char *bridge, struct zf_io_directory *directory)
{
    *directory = (struct zf_io_directory){0};
    pthread_mutex_lock(&host->client_lock);
    return finish(host, zf_io_directory_fetch(host->client, bridge, directory, zf_thread_error()));
}

int zf_io_find_paths(struct zf_host *host, const char *bridge, const struct zf_port_guid *port,
                     struct zf_io_path_records *records)
{
    pthread_mutex_lock(&host->client_lock);
    return finish(host,
                  zf_io_paths_fetch(host->client, bridge, port->bytes, records, zf_thread_error()));
}

static void add_ports(const struct zf_io_directory *directory, json_t *seen,
                      struct zf_io_choices *choices)
{
    for (size_t i = 0; i < directory->count; i++) {
        struct zf_guid_text text = zf_port_guid_text_at(directory->ports[i].guid);

        if (!json_object_get(seen, text.text))
            zf_io_choices_add(choices, text.text);
        json_object_set_new(seen, text.text, json_true());
    }
}

/* One bridge's error would list only what that bridge sees. */
static int explain_unknown(struct zf_host *host, const json_t *bridges,
                           const struct zf_port_guid *port)
{
    struct zf_io_choices choices = {0};
    json_t *seen = json_object();

    for (size_t i = 0; i < json_array_size(bridges); i++) {
        struct zf_io_directory directory;

        if (!zf_io_find_ports(host, json_string_value(json_array_get(bridges, i)), &directory))
            add_ports(&directory, seen, &choices);
        free(directory.ports);
    }
    json_decref(seen);
    return zf_io_in_step(1,
                         zf_failed(ZF_ERR_INVALID,
                                   "no IO unit in your bridges' partitions has the port %s; the "
                                   "ports there are: %s",
                                   zf_port_guid_text(port).text, zf_io_choices_finish(&choices)));
}

static int try_bridges(struct zf_host *host, const json_t *bridges, const struct zf_port_guid *port,
                       char *bridge, struct zf_io_path_records *records)
{
    int worst = ZF_ERR_INVALID;
    struct zf_error cause;

    for (size_t i = 0; i < json_array_size(bridges); i++) {
        snprintf(bridge, ZF_IO_UNIT_NAME_SIZE, "%s", json_string_value(json_array_get(bridges, i)));

        int code = zf_io_find_paths(host, bridge, port, records);
        if (!code || code == ZF_ERR_GONE || json_array_size(bridges) == 1)
            return code;
        if (code != ZF_ERR_INVALID && worst == ZF_ERR_INVALID) {
            worst = code;
            cause = *zf_thread_error();
        }
    }
    if (worst == ZF_ERR_INVALID)
        return explain_unknown(host, bridges, port);
    *zf_thread_error() = cause;
    return worst;
}

int zf_io_choose_bridge(struct zf_host *host, const struct zf_port_guid *port,
                        char bridge[ZF_IO_UNIT_NAME_SIZE], struct zf_io_path_records *records)
{
    json_t *bridges;
    bool has_units;
    int code = zf_io_find_bridges(host, &bridges, &has_units);

    if (!code && !has_units)
        code = zf_io_in_step(1, zf_failed(ZF_ERR_INVALID,
                                          "there is no port %s, as the fabric has no IO unit; add "
                                          "a component with 'kind: io'",
                                          zf_port_guid_text(port).text));
    if (!code)
        code = try_bridges(host, bridges, port, bridge, records);
    json_decref(bridges);
    return code;
}
