#include "control/client/io_paths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/io_names.h"
#include "base/no_memory.h"

enum {
    PORTS_NAMED = 12 /* in an error */
};

static uint64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static struct zf_io_port_entry read_port(const json_t *record)
{
    const char *name = zf_json_member(record, "unit");
    struct zf_io_port_entry port = {
        .unit_serial = strtoull(zf_json_member(record, "serial") ?: "", NULL, 16),
        .unit_iface = number_of(record, "unit_interface"),
        .reachable = json_is_true(json_object_get(record, "up")),
    };
    struct zf_port_guid guid;
    struct zf_error ignored;

    if (zf_parse_port_guid(zf_json_member(record, "port") ?: "", &guid, &ignored))
        memcpy(port.guid, guid.bytes, sizeof(port.guid));
    if (name)
        snprintf(port.unit, sizeof(port.unit), "%s", name);
    else
        snprintf(port.unit, sizeof(port.unit), "unknown-%" PRIx64, port.unit_serial);
    return port;
}

/* Leaves `error` alone for the outcomes that depend on the port. */
static enum zf_io_paths_result judge(const json_t *reply, const char *bridge,
                                     struct zf_error *error)
{
    const char *outcome = zf_json_member(reply, "outcome") ?: "";

    if (!reply)
        return ZF_IO_PATHS_FAILED;
    if (strcmp(outcome, "found") == 0)
        return ZF_IO_PATHS_FOUND;
    if (strcmp(outcome, "unknown-port") == 0)
        return ZF_IO_PATHS_UNKNOWN_PORT;
    if (strcmp(outcome, "no-path") == 0)
        return ZF_IO_PATHS_NO_PATH;
    if (strcmp(outcome, "refused") == 0) {
        zf_error_set(error,
                     "the manager refuses %s, which is in quarantine or is not up; see 'zfab show "
                     "components'",
                     bridge);
        return ZF_IO_PATHS_REFUSED;
    }
    if (strcmp(outcome, "no-manager") == 0) {
        zf_error_set(error, "no manager has answered %s; see 'zfab wait' and 'zfab show managers'",
                     bridge);
        return ZF_IO_PATHS_NO_MANAGER;
    }
    zf_error_set(error, "the manager did not understand the query; run one release of zfab on "
                        "every node");
    return ZF_IO_PATHS_FAILED;
}

static bool add_ports(struct zf_io_directory *directory, const json_t *records,
                      struct zf_error *error)
{
    struct zf_io_port_entry *ports = reallocarray(
        directory->ports, directory->count + json_array_size(records) + 1, sizeof(*ports));

    if (!ports)
        return zf_fail_no_memory(error);
    directory->ports = ports;
    for (size_t i = 0; i < json_array_size(records); i++)
        ports[directory->count++] = read_port(json_array_get(records, i));
    return true;
}

enum zf_io_paths_result zf_io_directory_fetch(struct zf_client *client, const char *bridge,
                                              struct zf_io_directory *directory,
                                              struct zf_error *error)
{
    enum zf_io_paths_result result;
    uint64_t cursor, next = 0;

    *directory = (struct zf_io_directory){0};
    do {
        cursor = next;

        json_t *reply = zf_client_call(
            client, "io-paths",
            json_pack("{s:s, s:I}", "bridge", bridge, "cursor", (json_int_t)cursor), error);

        result = judge(reply, bridge, error);
        if (!result && !add_ports(directory, json_object_get(reply, "records"), error))
            result = ZF_IO_PATHS_FAILED;
        next = number_of(reply, "cursor");
        json_decref(reply);
    } while (!result && next > cursor);
    if (result) {
        free(directory->ports);
        *directory = (struct zf_io_directory){0};
    }
    return result;
}

static void explain_unknown(struct zf_client *client, const char *bridge, const char *port,
                            struct zf_error *error)
{
    struct zf_io_directory directory;

    if (zf_io_directory_fetch(client, bridge, &directory, error))
        return;
    zf_error_set(error, "the manager knows no port %s that %s may use; %s", port, bridge,
                 directory.count ? "its ports are" : "it has no IO unit in its partitions");
    for (size_t i = 0; i < ZF_MIN(directory.count, (size_t)PORTS_NAMED); i++) {
        size_t used = strlen(error->text);

        snprintf(error->text + used, sizeof(error->text) - used, "%s %s (%.24s)%s", i ? "," : "",
                 zf_port_guid_text_at(directory.ports[i].guid).text, directory.ports[i].unit,
                 i + 1 == PORTS_NAMED && directory.count > PORTS_NAMED
                     ? " and more; see 'zfab io list'"
                     : "");
    }
    free(directory.ports);
}

static void read_paths(const json_t *reply, struct zf_io_path_records *records)
{
    const json_t *all = json_object_get(reply, "records");

    *records = (struct zf_io_path_records){
        .count = ZF_MIN(json_array_size(all), ZF_COUNT(records->paths)),
        .shared_links = number_of(reply, "shared_links"),
        .shared_switches = number_of(reply, "shared_switches"),
    };
    for (unsigned i = 0; i < records->count; i++) {
        const json_t *record = json_array_get(all, i);
        struct zf_io_port_entry port = read_port(record);

        records->unit_serial = port.unit_serial;
        memcpy(records->unit, port.unit, sizeof(port.unit));
        records->paths[i] =
            (struct zf_io_path_record){.host_iface = number_of(record, "host_interface"),
                                       .unit_iface = port.unit_iface,
                                       .links = number_of(record, "links")};
        memcpy(records->paths[i].guid, port.guid, sizeof(port.guid));
    }
}

enum zf_io_paths_result zf_io_paths_fetch(struct zf_client *client, const char *bridge,
                                          const uint8_t guid[ZF_IO_PORT_GUID_BYTES],
                                          struct zf_io_path_records *records,
                                          struct zf_error *error)
{
    struct zf_guid_text port = zf_port_guid_text_at(guid);
    json_t *reply = zf_client_call(
        client, "io-paths", json_pack("{s:s, s:s}", "bridge", bridge, "port", port.text), error);
    enum zf_io_paths_result result = judge(reply, bridge, error);

    read_paths(reply, records);
    json_decref(reply);
    if (!result && !records->count)
        result = ZF_IO_PATHS_NO_PATH;
    if (result == ZF_IO_PATHS_UNKNOWN_PORT)
        explain_unknown(client, bridge, port.text, error);
    if (result == ZF_IO_PATHS_NO_PATH)
        zf_error_set(error,
                     "no path leads from %s to the IO unit that has port %s; see 'zfab wait' and "
                     "'zfab show links'",
                     bridge, port.text);
    return result;
}
