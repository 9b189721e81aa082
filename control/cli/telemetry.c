/* Has the EAL open its telemetry socket, and leave nothing behind. */
#include "control/cli/telemetry.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_eal.h>

#include "base/alloc.h"
#include "base/log.h"
#include "control/protocol/socket.h"

struct zf_telemetry {
    bool wanted;
    char **arguments; /* the user's, then ours; or NULL */
    char *prefix;
};

/* Registered before the EAL starts, this runs after DPDK has removed its sockets. */
static void remove_own_directory(void)
{
    rmdir(rte_eal_get_runtime_dir());
}

static bool has_option(const struct zf_eal_options *eal, const char *name)
{
    for (int i = 0; i < eal->count; i++)
        if (strncmp(eal->arguments[i], name, strlen(name)) == 0)
            return true;
    return false;
}

/* A prefix of its own leaves DPDK's default to other programs, and tells nodes apart. */
static char *prefix_option(const char *fabric, const char *node)
{
    char *socket = zf_socket_default(fabric, node);
    const char *name = strrchr(socket, '/') + 1;
    char *option =
        zf_format("--file-prefix=zfab-%.*s", (int)(strlen(name) - strlen(ZF_SOCKET_SUFFIX)), name);

    free(socket);
    return option;
}

struct zf_telemetry *zf_telemetry_create(bool wanted, const char *fabric, const char *node,
                                         struct zf_eal_options *eal)
{
    static char no_shared_files[] = "--no-shconf";
    struct zf_telemetry *telemetry = zf_alloc(1, sizeof(*telemetry));

    telemetry->wanted = wanted || has_option(eal, "--telemetry");
    if (!telemetry->wanted || has_option(eal, "--file-prefix"))
        return telemetry;
    telemetry->prefix = prefix_option(fabric, node);
    telemetry->arguments = zf_alloc(eal->count + 2, sizeof(char *));
    for (int i = 0; i < eal->count; i++)
        telemetry->arguments[i] = eal->arguments[i];
    telemetry->arguments[eal->count] = telemetry->prefix;
    telemetry->arguments[eal->count + 1] = no_shared_files;
    *eal = (struct zf_eal_options){eal->count + 2, telemetry->arguments};
    atexit(remove_own_directory);
    return telemetry;
}

/* DPDK tells nobody whether it listens, or by which name if another process has the usual one. */
static bool find_listener(struct sockaddr_un *address)
{
    DIR *fds = opendir("/proc/self/fd");
    bool found = false;

    for (const struct dirent *entry; fds && !found && (entry = readdir(fds));) {
        socklen_t size = sizeof(*address) - 1;

        *address = (struct sockaddr_un){0};
        found = getsockname((int)strtol(entry->d_name, NULL, 10), (void *)address, &size) == 0 &&
                address->sun_family == AF_UNIX && strstr(address->sun_path, "/dpdk_telemetry.v");
    }
    if (fds)
        closedir(fds);
    return found;
}

void zf_telemetry_explain(struct zf_error *error)
{
    if (strstr(error->text, "(TELEMETRY: "))
        zf_error_set(error,
                     "DPDK cannot open its telemetry socket in %s; set RUNTIME_DIRECTORY to a "
                     "short path that you can write in",
                     rte_eal_get_runtime_dir());
}

bool zf_telemetry_start(const struct zf_telemetry *telemetry, const char *socket,
                        struct zf_error *error)
{
    struct sockaddr_un address;

    if (!find_listener(&address))
        return !telemetry->wanted ||
               zf_fail(error, "DPDK opened no telemetry socket; leave out --no-telemetry");
    zf_telemetry_register_commands(socket);
    zf_log(ZF_LOG_INFO, "DPDK telemetry is on %s", address.sun_path);
    return true;
}

void zf_telemetry_free(struct zf_telemetry *telemetry)
{
    if (!telemetry)
        return;
    free(telemetry->arguments);
    free(telemetry->prefix);
    free(telemetry);
}
