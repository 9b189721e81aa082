/* `zfab time chrony`: Master Time as a reference clock, in the form of chrony's SOCK driver. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/instant.h"
#include "base/sleep.h"
#include "control/cli/bench.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/client/master_time.h"

enum {
    SOCK_MAGIC = 0x534f434b
};

#define INTERVAL_DEFAULT (250 * ZF_MILLISECOND)

/* chronyd reads this as it lies in memory. */
struct sock_sample {
    struct timeval host_time;
    double offset; /* seconds by which the reference is ahead of the host */
    int is_pulse;
    int leap;
    int padding;
    int magic;
};

enum state {
    STARTING,
    OFFERING,
    UNLOCKED,
    UNHEARD,
};

struct offer {
    const char *component;
    struct sockaddr_un address;
    int fd;
    uint64_t interval;
    uint64_t duration;
    enum state state;
};

static struct sock_sample sample_of(const struct zf_master_clock *clock)
{
    struct zf_instant now = zf_instant_now();
    int64_t ahead = (int64_t)(zf_master_clock_at(clock, now.monotonic) - now.real);
    struct timespec host = zf_timespec(now.real);

    return (struct sock_sample){
        {host.tv_sec, host.tv_nsec / 1000}, (double)ahead / ZF_SECOND, .magic = SOCK_MAGIC};
}

/* Each time anew, since a chronyd that restarts makes a new socket. */
static bool reach_chronyd(const struct offer *offer)
{
    return connect(offer->fd, (const struct sockaddr *)&offer->address, sizeof(offer->address)) ==
           0;
}

static enum state send_sample(const struct offer *offer, const struct zf_master_clock *clock)
{
    if (!clock->locked)
        return UNLOCKED;

    struct sock_sample sample = sample_of(clock);
    return reach_chronyd(offer) && send(offer->fd, &sample, sizeof(sample), 0) >= 0 ? OFFERING
                                                                                    : UNHEARD;
}

static void take_turn(struct offer *offer, const struct zf_master_clock *clock)
{
    enum state state = send_sample(offer, clock);

    if (state == offer->state)
        return;
    offer->state = state;
    if (state == UNLOCKED)
        zf_say("zfab: %s is not locked, so chronyd gets nothing until it is", offer->component);
    else if (state == UNHEARD)
        zf_say("zfab: cannot send to %s: %s; still trying", offer->address.sun_path,
               strerror(errno));
    else
        zf_say("zfab: offering chronyd the Master Time of %s", offer->component);
    if (state == OFFERING && clock->from_this_host)
        zf_say("zfab: its grandmaster follows this host's own clock, so chronyd must not steer by "
               "it; mark the refclock 'noselect'");
}

static bool offer_time(struct zf_client *client, ZF_UNUSED const struct zf_invocation *invocation,
                       void *context, struct zf_error *error)
{
    struct offer *offer = context;
    uint64_t start = zf_now();
    struct zf_master_clock clock;

    if (!reach_chronyd(offer))
        return zf_fail(error, "cannot send to %s: %s; %s", offer->address.sun_path, strerror(errno),
                       errno == EACCES ? "run this as root, or let this account write to it"
                                       : "chronyd makes it, given 'refclock SOCK' and that path");
    do {
        if (!zf_master_clock_fetch(client, offer->component, &clock, error))
            return false;
        take_turn(offer, &clock);
        zf_sleep(offer->interval);
    } while (zf_now() - start < offer->duration);
    return true;
}

static enum zf_exit run_chrony(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *path = invocation->arguments[1];
    struct offer offer = {
        invocation->arguments[0], {AF_UNIX}, .interval = INTERVAL_DEFAULT, .duration = ZF_NEVER};

    if (!zf_option_time(invocation, "interval", ZF_MILLISECOND, &offer.interval, error) ||
        !zf_option_seconds(invocation, "duration", &offer.duration, error))
        return ZF_EXIT_USAGE;
    if (!*path || strlen(path) >= sizeof(offer.address.sun_path)) {
        zf_error_set(error, "the path of chronyd's socket must have from 1 to %zu bytes",
                     sizeof(offer.address.sun_path) - 1);
        return ZF_EXIT_USAGE;
    }
    memcpy(offer.address.sun_path, path, strlen(path));
    offer.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (offer.fd < 0) {
        zf_error_set(error, "cannot make a socket: %s", strerror(errno));
        return ZF_EXIT_FAILED;
    }

    enum zf_exit status = zf_with_node(invocation, offer_time, &offer, error);
    close(offer.fd);
    return status;
}

const struct zf_command zf_time_chrony_command = {
    .name = "time chrony",
    .arguments = "COMPONENT PATH",
    .summary = "Offer a component's Master Time to chrony as a reference clock",
    .description = "PATH is the socket that chronyd makes for the line 'refclock SOCK PATH' in\n"
                   "chrony.conf. Samples go to it only while COMPONENT is locked. What becomes of\n"
                   "the host's clock is chronyd's decision: zfab never sets it.",
    .examples = "zfab time chrony host1 /run/chrony/zfab.sock",
    .options =
        (const struct zf_option[]){
            {"interval", "TIME", "Between samples (default: 250ms)"},
            {"duration", "TIME", "End after this long"},
            {NULL},
        },
    .run = run_chrony,
};
