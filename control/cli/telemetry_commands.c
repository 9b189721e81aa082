/* The commands under /zfab. DPDK runs each on the thread of the client that asks. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <rte_telemetry.h>
#include <rte_version.h>

#include "base/random.h"
#include "base/text.h"
#include "control/cli/fetch_rows.h"
#include "control/cli/telemetry.h"
#include "control/protocol/socket.h"
#include "dataplane/engine/drop.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

/* A collector asks about each interface in turn, and the node should count them only once. */
#define FRESH (250 * ZF_MILLISECOND)

enum {
    NAMES_AT_ONCE = 100, /* the longest fill DPDK's 16 KiB, past which it would leave some out */
    REST_FACTOR = 4,     /* so that the node spends a fifth of its time at most on each topic */
};

enum topic {
    COUNTERS,
    DROPS,
    WORKERS,
    PORTS,
    TOPIC_COUNT
};

static const struct {
    const char *name;
    const char *key; /* that names a row */
} topics[] = {{"counters", "where"}, {"drops", "where"}, {"workers", "worker"}, {"ports", "name"}};

static struct {
    pthread_mutex_t lock;
    struct zf_file_path socket;
    json_t *rows[TOPIC_COUNT];
    json_t *by_name[TOPIC_COUNT]; /* in either spelling */
    uint64_t stale[TOPIC_COUNT];
} node = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct spelling {
    char text[RTE_TEL_MAX_STRING_LEN];
};

/*
 * DPDK turns bytes beyond ASCII into escapes that JSON does not have, and cuts long strings. So
 * such bytes are written as in a URL, and what is then too long ends in a digest of the whole.
 */
static struct spelling spell(const char *text)
{
    enum {
        LAST = RTE_TEL_MAX_STRING_LEN - 1,
        DIGEST_AT = LAST - sizeof("+0123456789abcdef") + 1
    };
    struct spelling out = {""};
    size_t length = 0, kept = 0;
    uint64_t digest = 0;

    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        bool plain = *at >= ' ' && *at <= '~' && !strchr("%\"\\", *at);
        size_t start = ZF_MIN(length, (size_t)LAST);

        length +=
            snprintf(out.text + start, sizeof(out.text) - start, plain ? "%c" : "%%%02X", *at);
        kept = length <= DIGEST_AT ? length : kept;
        digest = zf_mix64(digest + *at);
    }
    if (length > LAST)
        snprintf(out.text + kept, sizeof(out.text) - kept, "+%016" PRIx64, digest);
    return out;
}

/* Where one row's name is another's spelling, the spelling wins, since lists give that. */
static json_t *index_rows(const json_t *rows, const char *key)
{
    json_t *index = zf_rows_by(rows, key);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (zf_json_member(row, key))
            json_object_set(index, spell(zf_json_member(row, key)).text, row);
    }
    return index;
}

/* NULL if the node does not answer. The caller holds the lock for as long as it uses them. */
static const json_t *rows_of(enum topic topic)
{
    uint64_t start = zf_now();
    struct zf_error error;

    if (node.rows[topic] && start < node.stale[topic])
        return node.rows[topic];

    struct zf_client *client = zf_client_open(node.socket.text, 0, &error);
    json_t *rows = client ? zf_poll_rows(client, topics[topic].name, &error) : NULL;
    uint64_t end = zf_now();

    zf_client_close(client);
    json_decref(node.rows[topic]);
    json_decref(node.by_name[topic]);
    node.rows[topic] = rows;
    node.by_name[topic] = index_rows(rows, topics[topic].key);
    node.stale[topic] = end + ZF_MAX(FRESH, REST_FACTOR * (end - start));
    return rows;
}

static json_t *find_row(enum topic topic, const char *name)
{
    return name && rows_of(topic) ? json_object_get(node.by_name[topic], name) : NULL;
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
            rte_tel_data_add_dict_string(data, key, spell(json_string_value(value)).text);
    }
    return row != NULL;
}

/* Those of the rows that have `mark`, from the one that `from` numbers. */
static bool put_names(enum topic topic, const char *mark, const char *from,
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
            rte_tel_data_add_array_string(data, spell(zf_json_member(row, topics[topic].key)).text);
        number++;
    }
    return rows != NULL;
}

static bool tell_counters(ZF_UNUSED const char *parameter, struct rte_tel_data *data)
{
    return put_row(find_row(COUNTERS, "node"), data);
}

static bool list_interfaces(const char *from, struct rte_tel_data *data)
{
    return put_names(COUNTERS, "rx_packets", from, data);
}

static bool tell_interface(const char *name, struct rte_tel_data *data)
{
    json_t *row = find_row(COUNTERS, name);

    return json_object_get(row, "rx_packets") && put_row(row, data);
}

static bool list_ports(const char *from, struct rte_tel_data *data)
{
    return put_names(PORTS, "name", from, data);
}

static bool tell_port(const char *name, struct rte_tel_data *data)
{
    return put_row(find_row(PORTS, name), data);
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

/* The place that `name` spells, as the rows of drops have it. */
static bool find_place(const char *name, struct spelling *place)
{
    static const char port[] = "port ";
    bool is_port = strncmp(name, port, strlen(port)) == 0;
    const json_t *row = is_port ? find_row(PORTS, name + strlen(port)) : find_row(COUNTERS, name);
    const char *prefix = is_port && row ? port : "", *key = is_port && row ? "name" : "where";

    if (!is_port && !json_object_get(row, "rx_packets"))
        row = NULL;
    row = row ? row : find_row(DROPS, name);
    if (row)
        snprintf(place->text, sizeof(place->text), "%s%s", prefix, zf_json_member(row, key));
    return row != NULL;
}

/* Every reason, so that a collector's fields do not come and go. DPDK allows no '-' in a key. */
static bool tell_drops(const char *where, struct rte_tel_data *data)
{
    uint64_t counts[ZF_DROP_COUNT] = {0};
    struct spelling place = {""};
    const json_t *rows = !where || find_place(where, &place) ? rows_of(DROPS) : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (where && !zf_json_says(row, "where", place.text))
            continue;
        for (unsigned reason = ZF_DROP_NONE + 1; reason < ZF_DROP_COUNT; reason++)
            if (zf_json_says(row, "reason", zf_drop_name(reason)))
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
