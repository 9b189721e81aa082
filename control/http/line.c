#include "control/http/line.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "control/client/client.h"

#define PATIENCE (10 * ZF_SECOND)
#define NAP (20 * ZF_MILLISECOND)

struct zf_http_line {
    struct zf_http_node *node;
    pthread_mutex_t lock; /* to change `client`, or to use it from another thread */
    struct zf_client *client;
    atomic_bool cut;
    uint64_t next_call;
};

struct zf_http_line *zf_http_line_create(struct zf_http_node *node)
{
    struct zf_http_line *line = zf_alloc(1, sizeof(*line));

    line->node = node;
    pthread_mutex_init(&line->lock, NULL);
    return line;
}

void zf_http_line_destroy(struct zf_http_line *line)
{
    zf_client_close(line->client);
    pthread_mutex_destroy(&line->lock);
    free(line);
}

void zf_http_line_cut(struct zf_http_line *line)
{
    pthread_mutex_lock(&line->lock);
    line->cut = true;
    if (line->client)
        zf_client_hang_up(line->client);
    pthread_mutex_unlock(&line->lock);
}

static void replace_client(struct zf_http_line *line, struct zf_client *client)
{
    pthread_mutex_lock(&line->lock);
    zf_client_close(line->client);
    line->client = client;
    pthread_mutex_unlock(&line->lock);
}

uint64_t zf_http_node_charge(struct zf_http_node *node, uint64_t cost, uint64_t now)
{
    uint64_t before = node->paid_until, after;

    do
        after = ZF_MAX(before, now) + cost * ZF_HTTP_SHARE;
    while (!atomic_compare_exchange_weak(&node->paid_until, &before, after));
    return after - ZF_MIN(after, ZF_HTTP_BURST * ZF_HTTP_SHARE);
}

static bool await_turn(struct zf_http_line *line, struct zf_error *error)
{
    for (uint64_t now = zf_now(); now < line->next_call && !line->cut; now = zf_now())
        zf_sleep(ZF_MIN(line->next_call - now, NAP));
    if (!line->client && !line->cut)
        replace_client(line, zf_client_open(line->node->socket, 0, error));
    return line->cut ? zf_fail(error, "the node is stopping") : line->client != NULL;
}

json_t *zf_http_line_call(struct zf_http_line *line, const char *name, json_t *arguments,
                          bool *invalid, struct zf_error *error)
{
    *invalid = false;
    if (!await_turn(line, error)) {
        json_decref(arguments);
        return NULL;
    }
    zf_client_set_patience(line->client, PATIENCE);

    /* Whatever else the thread does meanwhile counts too, so a busy manager is asked less. */
    uint64_t before = zf_clock_read(line->node->control_clock);
    json_t *result = zf_client_call(line->client, name, arguments, error);
    uint64_t cost = zf_clock_read(line->node->control_clock) - before;

    line->next_call = zf_http_node_charge(line->node, cost, zf_now());
    *invalid = !result && zf_client_was_invalid(line->client);
    if (!result && !zf_client_await_input(line->client, -1, &(struct zf_error){0}))
        replace_client(line, NULL);
    return result;
}
