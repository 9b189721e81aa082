#include "dataplane/device/eal.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include "base/alloc.h"
#include "base/log.h"
#include "dataplane/device/inspect.h"

/* The heap is only reserved: a page costs nothing until a pool uses it. */
enum {
    HEAP_MIB = 64,
    HEAP_MIB_PER_PORT = 192,
    HEAP_MIB_PER_QUEUE = 40,
};

static const char *const core_options[] = {"-l", "-c", "--lcores", NULL};
static const char *const size_options[] = {"-m", "--socket-mem", NULL};
static const char *const hugepage_options[] = {
    "--in-memory",  "--huge-dir",     "--huge-unlink",          "--socket-mem",
    "--legacy-mem", "--socket-limit", "--single-file-segments", NULL};
static const char *const sharing_options[] = {"--in-memory", "--file-prefix", NULL};
static const char *const no_hugepage_options[] = {"--no-huge", NULL};
static const char *const allow_options[] = {"-a", "--allow", NULL};
static const char *const block_options[] = {"-b", "--block", NULL};
static const char *const log_options[] = {"--log-level", NULL};

static struct {
    char **arguments; /* ours to free; the EAL reorders its own copy of the list */
    size_t argument_count;
    FILE *log;
    bool log_is_wanted;
    pthread_mutex_t lock;
    char first_error[256];
} eal = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool user_gave(const struct zf_eal_options *options, const char *const *names)
{
    for (; *names; names++) {
        for (int i = 0; i < options->count; i++) {
            if (strncmp(options->arguments[i], *names, strlen(*names)) == 0)
                return true;
        }
    }
    return false;
}

static void add(char *argument)
{
    *ZF_APPEND(eal.arguments, eal.argument_count) = argument;
}

/* The EAL pins each lcore. Giving every one all the allowed CPUs leaves it to the scheduler. */
static char *unpinned_lcores(unsigned workers)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    const char *separator = "";
    cpu_set_t allowed;

    sched_getaffinity(0, sizeof(allowed), &allowed);
    fprintf(out, "--lcores=(0-%u)@(", workers);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            fprintf(out, "%s%d", separator, cpu);
            separator = ",";
        }
    }
    fputc(')', out);
    fclose(out);
    return text;
}

static void add_memory(const struct zf_eal_options *options, const struct zf_eal_needs *needs)
{
    unsigned per_port = HEAP_MIB_PER_PORT + HEAP_MIB_PER_QUEUE * needs->workers;

    if (user_gave(options, hugepage_options))
        return;
    /* Hugepages, taken as they are needed, and with no mount for them. */
    if (needs->pci_count && !user_gave(options, no_hugepage_options)) {
        add(zf_strdup("--in-memory"));
        return;
    }
    add(zf_strdup("--no-huge"));
    if (!user_gave(options, size_options))
        add(zf_format("-m%u", HEAP_MIB + per_port * needs->ports));
}

/* The user may have allowed a device already, so as to give its driver arguments. */
static bool user_named(const struct zf_eal_options *options, const char *address)
{
    const char *without_domain = strchr(address, ':') + 1;

    for (int i = 0; i < options->count; i++) {
        if (strcasestr(options->arguments[i], without_domain))
            return true;
    }
    return false;
}

/* Left to itself, the EAL would take every NIC that it can. */
static void add_pci(const struct zf_eal_options *options, const struct zf_eal_needs *needs)
{
    if (user_gave(options, block_options))
        return;
    if (!needs->pci_count && !user_gave(options, allow_options))
        add(zf_strdup("--no-pci"));
    for (size_t i = 0; i < needs->pci_count; i++) {
        if (!user_named(options, needs->pci_devices[i]))
            add(zf_format("--allow=%s", needs->pci_devices[i]));
    }
}

static bool has_hugepages(const struct zf_eal_options *options, const struct zf_eal_needs *needs,
                          struct zf_error *error)
{
    struct zf_inspection findings = {0};

    if (needs->pci_count && !user_gave(options, no_hugepage_options))
        zf_inspect_hugepages(&findings, needs->ports);
    return zf_inspection_conclude(&findings, error);
}

static void build_arguments(const struct zf_eal_options *options, const struct zf_eal_needs *needs)
{
    add(zf_strdup("zfab"));
    if (!user_gave(options, core_options))
        add(unpinned_lcores(ZF_MAX(needs->workers, 1)));
    add_memory(options, needs);
    if (!user_gave(options, sharing_options)) {
        add(zf_strdup("--no-shconf"));
        add(zf_strdup("--no-telemetry"));
        /* Otherwise the EAL leaves an empty directory behind even so. */
        setenv("RUNTIME_DIRECTORY", "/dev/null", 1);
    }
    add_pci(options, needs);
    for (int i = 0; i < options->count; i++)
        add(zf_strdup(options->arguments[i]));
}

static ssize_t write_log(void *cookie ZF_UNUSED, const char *line, size_t size)
{
    int length = (int)(size && line[size - 1] == '\n' ? size - 1 : size);

    zf_log(eal.log_is_wanted ? ZF_LOG_INFO : ZF_LOG_DEBUG, "dpdk: %.*s", length, line);
    pthread_mutex_lock(&eal.lock);
    if (!eal.first_error[0] && rte_log_cur_msg_loglevel() <= (int)RTE_LOG_ERR &&
        !memmem(line, size, "/dev/null", strlen("/dev/null")))
        snprintf(eal.first_error, sizeof(eal.first_error), "%.*s", length, line);
    pthread_mutex_unlock(&eal.lock);
    return (ssize_t)size;
}

const char *zf_eal_take_error(const char *fallback)
{
    static char taken[sizeof(eal.first_error)];

    pthread_mutex_lock(&eal.lock);
    memcpy(taken, eal.first_error, sizeof(taken));
    eal.first_error[0] = '\0';
    pthread_mutex_unlock(&eal.lock);
    return taken[0] ? taken : fallback;
}

/* The EAL prints pages of usage on standard output, which is for results. */
static int init_quietly(void)
{
    char **arguments = zf_alloc(eal.argument_count + 1, sizeof(char *));
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int saved = dup(STDOUT_FILENO);

    memcpy(arguments, eal.arguments, eal.argument_count * sizeof(char *));
    fflush(stdout);
    dup2(null, STDOUT_FILENO);
    int parsed = rte_eal_init((int)eal.argument_count, arguments);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(null);
    free(arguments);
    return parsed;
}

static unsigned count_workers(const struct zf_eal_needs *needs, struct zf_error *error)
{
    unsigned available = rte_lcore_count() - 1;

    if (needs->no_workers)
        return 1;
    if (available >= ZF_MAX(needs->workers, 1))
        return needs->workers ? needs->workers : available;
    zf_error_set(error,
                 "the EAL options give %u lcores, but the control thread needs one and each of %u "
                 "workers another; two can share CPU 3, say, by --lcores '(0-1)@3'",
                 available + 1, ZF_MAX(needs->workers, 1));
    zf_eal_stop();
    return 0;
}

unsigned zf_eal_start(const struct zf_eal_options *options, const struct zf_eal_needs *needs,
                      struct zf_error *error)
{
    if (!has_hugepages(options, needs, error))
        return 0;
    eal.log_is_wanted = user_gave(options, log_options);
    eal.log = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_log});
    rte_openlog_stream(eal.log);
    build_arguments(options, needs);
    if (init_quietly() < 0) {
        zf_error_set(error, "DPDK did not start (%s); %s",
                     zf_eal_take_error(rte_strerror(rte_errno)),
                     options->count ? "check the EAL options after --"
                                    : "run with --verbose to see its log");
        return 0;
    }
    zf_eal_take_error(NULL);
    return count_workers(needs, error);
}

void zf_eal_stop(void)
{
    /*
     * The clean-up unmaps DPDK's heap without stopping its interrupt thread, which may then crash.
     * Without hugepages nothing would outlive the process anyway.
     */
    if (rte_eal_has_hugepages())
        rte_eal_cleanup();
    rte_openlog_stream(NULL);
    fclose(eal.log);
    for (size_t i = 0; i < eal.argument_count; i++)
        free(eal.arguments[i]);
    free(eal.arguments);
}
