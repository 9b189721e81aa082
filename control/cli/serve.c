#include "control/cli/serve.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "control/api/api.h"
#include "control/api/place.h"
#include "control/audit/log.h"
#include "control/cli/capture_thread.h"
#include "control/cli/child.h"
#include "control/cli/telemetry.h"
#include "control/http/server.h"
#include "control/protocol/socket.h"

/* What a child tells its parent, once. It fits a pipe's atomic write. */
struct report {
    bool ready;
    struct zf_error error;
};

struct process {
    const struct zf_node_service *service;
    bool daemon;
    int report_fd; /* -1 unless a parent waits for the report */
    struct zf_place *place;
    struct zf_telemetry *telemetry;
    struct zf_capture_thread *capture; /* or NULL */
    struct zf_http_server *http;       /* or NULL */
};

static bool send_report(struct process *process, const struct report *report)
{
    if (process->report_fd < 0)
        return true;

    bool sent = write(process->report_fd, report, sizeof(*report)) == sizeof(*report);
    close(process->report_fd);
    process->report_fd = -1;
    return sent;
}

/* Blocked before any thread exists, these signals reach only the event loop, however early. */
static int take_signals(void)
{
    struct sigaction hangup;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* nohup is obeyed. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void on_signal(ZF_UNUSED int fd, ZF_UNUSED short what, void *events)
{
    event_base_loopexit(events, NULL);
}

static bool is_regular_file(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static bool redirect_log(const struct process *process, struct zf_error *error)
{
    const char *path = process->service->log;
    int fd;

    if (path) {
        fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0)
            return zf_fail(error, "cannot open the log %s: %s", path, strerror(errno));
    } else if (process->daemon && !is_regular_file(STDERR_FILENO)) {
        fd = zf_place_open_log(process->place, error);
        if (fd < 0)
            return false;
    } else {
        return true;
    }
    dup2(fd, STDERR_FILENO);
    close(fd);
    return true;
}

/* Before the EAL pins this thread, so that the server's threads do not inherit its CPU. */
static bool start_http(struct process *process, struct zf_error *error)
{
    const struct zf_node_service *service = process->service;
    struct zf_http_config config = {service->http, service->http_names,
                                    zf_place_path(process->place), zf_http_routes,
                                    ZF_HTTP_PATIENCE};

    if (service->http.any.sa_family == AF_UNSPEC)
        return true;
    process->http = zf_http_start(&config, error);
    if (!process->http)
        return false;
    zf_log(ZF_LOG_INFO, "serving %s", zf_http_url(process->http));
    if (!zf_http_address_is_loopback(&service->http))
        zf_log(ZF_LOG_WARNING, "whoever can reach that address can read it, with no password");
    return true;
}

static struct zf_audit_log *open_audit_log(const struct zf_node_service *service,
                                           struct zf_error *error)
{
    const struct zf_topology *topology = service->topology;
    char *path = NULL;

    if (service->audit)
        path = zf_path_absolute(service->audit);
    else if (topology->audit)
        path = zf_topology_path(topology, topology->audit);

    struct zf_audit_log_config config = {topology, service->options.name, path,
                                         .recent = service->options.retain};
    struct zf_audit_log *log = zf_audit_log_open(&config, error);
    free(path);
    return log;
}

static struct zf_node *start_node(struct process *process, struct event_base *events,
                                  struct zf_error *error)
{
    const struct zf_node_service *service = process->service;
    struct zf_node_options options = service->options;

    if (service->capture)
        process->capture = zf_capture_thread_create(service->capture, &options);
    process->telemetry = zf_telemetry_create(service->telemetry, service->topology->fabric,
                                             options.name, &options.eal);

    struct zf_node *node = zf_node_start(service->topology, &options, events, error);
    if (!node)
        zf_telemetry_explain(error);
    if (node && (!zf_telemetry_start(process->telemetry, zf_place_path(process->place), error) ||
                 (process->capture && !zf_capture_thread_start(process->capture, error)))) {
        zf_node_stop(node);
        return NULL;
    }
    return node;
}

static bool run_node(struct process *process, struct event_base *events, struct zf_error *error)
{
    const struct zf_node_service *service = process->service;
    struct zf_audit_log *audit_log = open_audit_log(service, error);
    struct zf_node *node = audit_log ? start_node(process, events, error) : NULL;

    if (!node) {
        if (audit_log)
            zf_audit_log_close(audit_log);
        return false;
    }

    struct zf_api *api = zf_api_start(node, events, process->place, audit_log);
    if (process->http)
        zf_api_advertise_http(api, zf_http_url(process->http));
    zf_log(ZF_LOG_INFO, "fabric '%s' is running on %s (process %d)", service->topology->fabric,
           zf_place_path(process->place), getpid());
    if (process->daemon && chdir("/") != 0)
        zf_log(ZF_LOG_WARNING, "cannot leave the working directory: %s", strerror(errno));

    /* A parent that was interrupted takes the start to have failed, so nothing may stay running. */
    bool ran =
        send_report(process, &(struct report){.ready = true}) && event_base_dispatch(events) == 0;
    const char *failure = zf_node_failure(node);
    if (failure || !ran)
        ran = zf_fail(error, "%s", failure ? failure : "the event loop failed");
    if (!zf_api_stop(api) && ran)
        ran = zf_fail(error, "the audit log is incomplete");
    zf_log(ZF_LOG_INFO, "fabric '%s' has stopped", service->topology->fabric);
    return ran;
}

static bool run_loop(struct process *process, int signal_fd, struct zf_error *error)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *events = event_base_new_with_config(config);
    event_config_free(config);
    if (!events)
        return zf_fail(error, "cannot make an event loop: %s", strerror(errno));

    struct event *signalled = event_new(events, signal_fd, EV_READ, on_signal, events);
    event_add(signalled, NULL);

    bool ran = run_node(process, events, error);
    if (process->capture && !zf_capture_thread_finish(process->capture) && ran)
        ran = zf_fail(error, "the capture in %s is incomplete", process->service->capture);
    zf_telemetry_free(process->telemetry);
    event_free(signalled);
    event_base_free(events);
    return ran;
}

static bool serve(struct process *process, struct zf_error *error)
{
    const struct zf_node_service *service = process->service;
    int signal_fd = take_signals();

    if (signal_fd < 0)
        return zf_fail(error, "cannot watch for signals: %s", strerror(errno));
    process->place =
        zf_place_claim(service->socket, service->topology->fabric, service->options.name, error);

    bool ran = process->place && redirect_log(process, error) && start_http(process, error) &&
               run_loop(process, signal_fd, error);
    zf_http_stop(process->http);
    if (process->place)
        zf_place_release(process->place);
    close(signal_fd);
    return ran;
}

bool zf_serve_node(const struct zf_node_service *service, struct zf_error *error)
{
    int terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    bool ran = serve(&(struct process){service, .report_fd = -1}, error);

    /* The cause of a failure is for whoever typed the command, wherever the log went. */
    if (terminal >= 0) {
        if (!ran)
            dup2(terminal, STDERR_FILENO);
        close(terminal);
    }
    return ran;
}

static _Noreturn void be_child(const struct zf_node_service *service, enum zf_child_kind kind,
                               int report_fd)
{
    struct process process = {service, kind == ZF_CHILD_DAEMON, report_fd};
    struct report report = {0};

    if (process.daemon)
        process.report_fd = zf_child_detach(report_fd);
    else
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (serve(&process, &report.error))
        exit(EXIT_SUCCESS);
    if (process.report_fd < 0)
        zf_log(ZF_LOG_ERROR, "%s", report.error.text);
    send_report(&process, &report);
    exit(EXIT_FAILURE);
}

static bool await_report(int fd, pid_t child, struct zf_error *error)
{
    struct report report;
    bool reported = TEMP_FAILURE_RETRY(read(fd, &report, sizeof(report))) == sizeof(report);
    int status = 0;

    if (reported && report.ready)
        return true;
    waitpid(child, &status, 0);
    if (reported)
        return zf_fail(error, "%s", report.error.text);
    return zf_fail(error, "the node died while starting (%s); run it without --detach to see why",
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

bool zf_serve_in_child(const struct zf_node_service *service, enum zf_child_kind kind,
                       volatile pid_t *child, struct zf_error *error)
{
    int report_fd;

    *child = zf_child_start(&report_fd, error);
    if (*child < 0)
        return false;
    if (*child == 0)
        be_child(service, kind, report_fd);

    bool ready = await_report(report_fd, *child, error);
    close(report_fd);
    return ready;
}
