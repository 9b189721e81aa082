/* `zfab lease acquire`, `renew` and `release`, on the library's calls. */
#include <inttypes.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/layout/lease.h"

#define DEFAULT_TERM (3600 * ZF_SECOND)

static int carry_out(struct zf_host *host, const struct zf_invocation *invocation, uint64_t id,
                     uint64_t term, uint64_t wait)
{
    const char *name = invocation->arguments[0];

    if (invocation->command == &zf_lease_renew_command)
        return zf_lease_renew(host, name, id, term);
    if (invocation->command == &zf_lease_release_command)
        return zf_lease_release(host, name, id);

    int code = zf_lease_acquire(host, name, term, wait, &id);
    if (!code)
        printf("%" PRIu64 "\n", id);
    return code;
}

static enum zf_exit run_lease(const struct zf_invocation *invocation, struct zf_error *error)
{
    uint64_t term = DEFAULT_TERM, wait = 0, id = 0;
    struct zf_host *host;

    if (!zf_option_seconds(invocation, "for", &term, error) ||
        !zf_option_seconds(invocation, "wait", &wait, error) ||
        !zf_option_number(invocation, "id", 1, ZF_LEASE_ID_MAX, &id, error))
        return ZF_EXIT_USAGE;

    int code = zf_connect_as(invocation, &host);
    if (!code)
        code = carry_out(host, invocation, id, term, wait);
    zf_disconnect(host);
    return zf_exit_for(code, error);
}

/* clang-format off */
#define TERM_OPTION {"for", "TIME", "How long it lasts from now, as in 30s (default: 60min)"}
#define ID_OPTION {"id", "ID", "Fail unless it is the lease whose ID 'lease acquire' printed"}
#define HOLDER_OPTION {"as", "BRIDGE", "Fail unless this bridge holds it"}
/* clang-format on */

const struct zf_command zf_lease_acquire_command = {
    .name = "lease acquire",
    .arguments = "NAME",
    .summary = "Lease a region or a whole memory, and print the lease's ID",
    .description =
        "The file must list the bridge in its 'lease'. When this returns, the bridge alone can\n"
        "use it, and it reads as zeros. What it holds is erased when the lease ends.",
    .examples = "zfab lease acquire spare --as host1 --for 10min\n"
                "zfab lease acquire mem2 --wait 30s",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that gets it (default: the first lessee on this node)"},
            TERM_OPTION,
            {"wait", "TIME", "Keep trying for so long while there is another lease"},
            {NULL},
        },
    .run = run_lease,
};

const struct zf_command zf_lease_renew_command = {
    .name = "lease renew",
    .arguments = "NAME",
    .summary = "Give a lease a new end",
    .description = "Its data, addresses and keys stay. One that has expired cannot be renewed.",
    .examples = "zfab lease renew spare --for 10min",
    .options = (const struct zf_option[]){HOLDER_OPTION, TERM_OPTION, ID_OPTION, {NULL}},
    .run = run_lease,
};

const struct zf_command zf_lease_release_command = {
    .name = "lease release",
    .arguments = "NAME",
    .summary = "End a lease, and erase what it held",
    .description =
        "When this returns, its keys are dead and its bytes are zeros. On the manager's\n"
        "node, the node's owner can end any bridge's lease.",
    .examples = "zfab lease release spare",
    .options = (const struct zf_option[]){HOLDER_OPTION, ID_OPTION, {NULL}},
    .run = run_lease,
};
