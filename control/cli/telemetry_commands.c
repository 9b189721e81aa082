/* The commands under /zfab. DPDK runs each on the thread of the client that asks. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <rte_telemetry.h>
#include <rte_version.h>

#include "base/text.h"
#include "control/api/socket.h"
#include "control/cli/fetch_rows.h"
#include "control/cli/telemetry.h"
#include "dataplane/engine/drop.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

/* A collector asks about each interface in turn, and the node should count them only once. */
#define FRESH (250 * ZF_MILLISECOND)

enum {
    NAMES_AT_ONCE = 100 /* the longest fill DPDK's 16 KiB, past which it would leave some out */
};

enum topic {
    COUNTERS,
    DROPS,
    WORKERS,
    PORTS,
    TOPIC_COUNT
};

static struct {
    pthread_mutex_t lock;
    struct zf_path socket;
    json_t *rows[TOPIC_COUNT];
    uint64_t fetched[TOPIC_COUNT];
} node = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* NULL if the node does not answer. The caller holds the lock for as long as it uses them. */
static const json_t *rows_of(enum topic topic)
{
    static const char *const names[] = {"counters", "drops", "workers", "ports"};
    struct zf_error error;

    if (node.rows[topic] && zf_now() - node.fetched[topic] < FRESH)
        return node.rows[topic];

    struct zf_client *client = zf_client_open(node.socket.text, 0, &error);
    json_decref(node.rows[topic]);
    node.rows[topic] = client ? zf_fetch_rows(client, names[topic], NULL, NULL, &error) : NULL;
    node.fetched[topic] = zf_now();
    zf_client_close(client);
    return node.rows[topic];
}

static json_t *find_row(enum topic topic, const char *key, const char *text)
{
    const json_t *rows = text ? rows_of(topic) : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (zf_row_says(json_array_get(rows, i), key, text))
            return json_array_get(rows, i);
    return NULL;
}

static bool put_row(json_t *row, struct rte_tel_data *data)
{
    rte_tel_data_start_dict(data);
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);

        if (json_is_integer(value))
            rte_tel_data_add_dict_uint(data, key, json_integer_value(value));
        else if (json_is_string(value) && strcmp(key, "why") != 0)
            rte_tel_data_add_dict_string(data, key, json_string_value(value));
    }
    return row != NULL;
}

/* Those of the rows that have `mark`, from the one that `from` numbers. */
static bool put_names(enum topic topic, const char *key, const char *mark, const char *from,
                      struct rte_tel_data *data)
{
    const json_t *rows = rows_of(topic);
    struct zf_error error;
    uint64_t first = 0, number = 0;

    if (from && !zf_parse_number(from, &first, &error))
        return false;
    rte_tel_data_start_array(data, RTE_TEL_STRING_VAL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (!json_object_get(row, mark))
            continue;
        if (number >= first && number - first < NAMES_AT_ONCE)
            rte_tel_data_add_array_string(data, zf_json_member(row, key));
        number++;
    }
    return rows != NULL;
}

static bool tell_counters(ZF_UNUSED const char *parameter, struct rte_tel_data *data)
{
    return put_row(find_row(COUNTERS, "where", "node"), data);
}

static bool list_interfaces(const char *from, struct rte_tel_data *data)
{
    return put_names(COUNTERS, "where", "rx_packets", from, data);
}

static bool tell_interface(const char *name, struct rte_tel_data *data)
{
    json_t *row = find_row(COUNTERS, "where", name);

    return json_object_get(row, "rx_packets") && put_row(row, data);
}

static bool list_ports(const char *from, struct rte_tel_data *data)
{
    return put_names(PORTS, "name", "name", from, data);
}

static bool tell_port(const char *name, struct rte_tel_data *data)
{
    return put_row(find_row(PORTS, "name", name), data);
}

static bool list_workers(ZF_UNUSED const char *parameter, struct rte_tel_data *data)
{
    const json_t *rows = rows_of(WORKERS);

    rte_tel_data_start_array(data, RTE_TEL_INT_VAL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        rte_tel_data_add_array_int(data, (int)i);
    return rows != NULL;
}

static bool tell_worker(const char *number, struct rte_tel_data *data)
{
    struct zf_error error;
    uint64_t worker;

    return number && zf_parse_number(number, &worker, &error) &&
           put_row(json_array_get(rows_of(WORKERS), worker), data);
}

static bool is_place(const char *where)
{
    const char *port = strncmp(where, "port ", strlen("port ")) ? NULL : where + strlen("port ");

    return find_row(DROPS, "where", where) || find_row(PORTS, "name", port) ||
           json_object_get(find_row(COUNTERS, "where", where), "rx_packets");
}

/* Every reason, so that a collector's fields do not come and go. DPDK allows no '-' in a key. */
static bool tell_drops(const char *where, struct rte_tel_data *data)
{
    uint64_t counts[ZF_DROP_COUNT] = {0};
    const json_t *rows = !where || is_place(where) ? rows_of(DROPS) : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (where && !zf_row_says(row, "where", where))
            continue;
        for (unsigned reason = ZF_DROP_NONE + 1; reason < ZF_DROP_COUNT; reason++)
            if (zf_row_says(row, "reason", zf_drop_name(reason)))
                counts[reason] += json_integer_value(json_object_get(row, "count"));
    }
    rte_tel_data_start_dict(data);
    for (unsigned reason = ZF_DROP_NONE + 1; reason < ZF_DROP_COUNT; reason++) {
        struct zf_text key;

        snprintf(key.text, sizeof(key.text), "%s", zf_drop_name(reason));
        for (char *dash; (dash = strchr(key.text, '-'));)
            *dash = '_';
        rte_tel_data_add_dict_uint(data, key.text, counts[reason]);
    }
    return rows != NULL;
}

static const struct {
    const char *name;
    bool (*answer)(const char *parameter, struct rte_tel_data *data);
    const char *help;
} commands[] = {
    {"/zfab/counters", tell_counters, "The node's packets. Takes no parameters"},
    {"/zfab/drops", tell_drops, "Drops by reason. Parameters: optionally an interface"},
    {"/zfab/interfaces", list_interfaces, "100 linked interfaces. Parameters: how many to skip"},
    {"/zfab/interface", tell_interface, "An interface's traffic. Parameters: COMPONENT.NUMBER"},
    {"/zfab/ports", list_ports, "100 ports. Parameters: how many to skip"},
    {"/zfab/port", tell_port, "A port's state and frames. Parameters: its name"},
    {"/zfab/workers", list_workers, "The workers' numbers. Takes no parameters"},
    {"/zfab/worker", tell_worker, "A worker's load. Parameters: its number"},
};

/* DPDK answers a failure with null. */
static int answer(const char *command, const char *parameter, struct rte_tel_data *data)
{
    bool answered = false;

    pthread_mutex_lock(&node.lock);
    for (size_t i = 0; i < ZF_COUNT(commands); i++)
        if (strcmp(commands[i].name, command) == 0)
            answered = commands[i].answer(parameter, data);
    pthread_mutex_unlock(&node.lock);
    return answered ? 0 : -1;
}

void zf_telemetry_register_commands(const char *socket)
{
    snprintf(node.socket.text, sizeof(node.socket.text), "%s", socket);
    for (size_t i = 0; i < ZF_COUNT(commands); i++)
        rte_telemetry_register_cmd(commands[i].name, answer, commands[i].help);
}
