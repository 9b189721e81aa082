/* Connecting to a node. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/library/library.h"

#define PATIENCE_MIN ZF_MILLISECOND
#define PATIENCE_MAX (86400 * ZF_SECOND)

unsigned zf_lineage;

const char *zf_version(void)
{
    return ZF_VERSION;
}

static void note_fork(void)
{
    zf_lineage++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

int zf_host_check(const struct zf_host *host)
{
    if (!host)
        return zf_failed(ZF_ERR_INVALID, "the host is NULL; make one with zf_connect()");
    if (host->lineage != zf_lineage)
        return zf_failed(ZF_ERR_INVALID,
                         "the handle is the parent process's; call zf_connect() after fork()");
    return 0;
}

int zf_host_call(struct zf_host *host, const char *name, json_t *arguments, json_t **result)
{
    json_t *answer = NULL;
    int code = zf_host_check(host);

    if (code) {
        json_decref(arguments);
    } else {
        pthread_mutex_lock(&host->client_lock);
        answer = zf_client_call(host->client, name, arguments, zf_thread_error());
        code = answer ? 0 : zf_client_code(host->client);
        pthread_mutex_unlock(&host->client_lock);
    }
    if (result)
        *result = answer;
    else
        json_decref(answer);
    return code;
}

/* Sessions connect later, when the program may have changed its directory. */
static char *from_root(const char *path)
{
    char current[PATH_MAX];
    char *absolute;

    if (path[0] == '/' || !getcwd(current, sizeof(current)))
        return strdup(path);
    return asprintf(&absolute, "%s/%s", current, path) < 0 ? NULL : absolute;
}

static int reach_node(struct zf_host *host, const char *socket, const char *bridge)
{
    host->client = zf_client_open(socket, 0, zf_thread_error());
    if (!host->client)
        return zf_code_or_no_memory(ZF_ERR_NO_NODE);
    host->socket = from_root(zf_client_socket(host->client));
    host->bridge = bridge ? strdup(bridge) : NULL;
    if (!host->socket || (bridge && !host->bridge))
        return zf_failed_no_memory();
    /* A fabric that has just started has no regions until its manager is done. */
    return zf_host_call(host, "settle", json_object(), NULL);
}

int zf_connect(const char *socket, const char *bridge, struct zf_host **host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!host)
        return zf_failed(ZF_ERR_INVALID, "zf_connect() needs a place for the host");
    pthread_once(&once, watch_forks);
    *host = malloc(sizeof(**host));
    if (!*host)
        return zf_failed_no_memory();
    **host = (struct zf_host){
        .lineage = zf_lineage,
        .spin = ZF_ATTACHMENT_SPIN,
        .patience = ZF_CLIENT_PATIENCE,
        .client_lock = PTHREAD_MUTEX_INITIALIZER,
        .loan_lock = PTHREAD_MUTEX_INITIALIZER,
        .loan_returned = PTHREAD_COND_INITIALIZER,
    };

    int code = reach_node(*host, socket, bridge);
    if (code) {
        zf_disconnect(*host);
        *host = NULL;
    }
    return code;
}

void zf_disconnect(struct zf_host *host)
{
    if (!host)
        return;
    if (host->client && host->lineage == zf_lineage)
        zf_client_hang_up(host->client);
    zf_client_close(host->client);
    free(host->socket);
    free(host->bridge);
    free(host);
}

static int set_patience(struct zf_host *host, uint64_t patience)
{
    if (patience < PATIENCE_MIN || patience > PATIENCE_MAX)
        return zf_failed(ZF_ERR_INVALID, "ZF_SET_PATIENCE_NS must be from a millisecond to a day");
    pthread_mutex_lock(&host->client_lock);
    host->patience = patience;
    zf_client_set_patience(host->client, patience);
    pthread_mutex_unlock(&host->client_lock);
    return 0;
}

int zf_set(struct zf_host *host, enum zf_setting setting, uint64_t value)
{
    int code = zf_host_check(host);

    if (code)
        return code;
    switch (setting) {
    case ZF_SET_SPIN_NS:
        host->spin = value;
        return 0;
    case ZF_SET_PATIENCE_NS:
        return set_patience(host, value);
    }
    return zf_failed(ZF_ERR_INVALID, "libzfab %s has no setting %d", ZF_VERSION, (int)setting);
}
