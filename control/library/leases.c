/* Acquiring, renewing and releasing leases. */
#include <string.h>

#include "base/sleep.h"
#include "control/library/library.h"

#define RETRY_PAUSE (50 * ZF_MILLISECOND)

static int code_for(const char *outcome)
{
    static const struct {
        const char *outcome;
        int code;
    } codes[] = {
        {"done", 0},
        {"taken", ZF_ERR_BUSY},
        {"not-held", ZF_ERR_REVOKED},
        {"forbidden", ZF_ERR_DENIED},
        {"no-memory", ZF_ERR_UNAVAILABLE},
        {"unfinished", ZF_ERR_TIMEOUT},
        {"no-manager", ZF_ERR_TIMEOUT},
    };

    for (size_t i = 0; outcome && i < ZF_COUNT(codes); i++)
        if (strcmp(outcome, codes[i].outcome) == 0)
            return codes[i].code;
    return ZF_ERR_FAILED;
}

/* `*id` is the lease that is meant, or 0, and afterwards the one that is held. */
static int ask(struct zf_host *host, const char *verb, const char *name, uint64_t term_ns,
               uint64_t *id)
{
    json_t *result;
    int code = zf_host_check(host);

    if (code)
        return code;
    if (!name)
        return zf_failed(ZF_ERR_INVALID, "a lease needs the name of a region or a memory");

    json_t *arguments =
        json_pack("{s:s, s:s, s:I, s:I}", "verb", verb, "region", name, "id", (json_int_t)*id,
                  "term_ms", (json_int_t)(term_ns / ZF_MILLISECOND));
    code =
        zf_host_call(host, "lease", zf_client_optional(arguments, "bridge", host->bridge), &result);
    if (code)
        return code;

    const char *cause = zf_json_member(result, "cause");
    code = code_for(zf_json_member(result, "outcome"));
    if (code)
        zf_error_set(zf_thread_error(), "%s", cause ? cause : "the node gave no cause");
    else
        *id = json_integer_value(json_object_get(result, "id"));
    json_decref(result);
    return code;
}

int zf_lease_acquire(struct zf_host *host, const char *name, uint64_t term_ns, uint64_t timeout_ns,
                     uint64_t *id)
{
    uint64_t began = zf_now(), held = 0;
    int code;

    while ((code = ask(host, "acquire", name, term_ns, &held)) == ZF_ERR_BUSY) {
        uint64_t waited = zf_now() - began;

        if (waited >= timeout_ns)
            break;

        zf_sleep(ZF_MIN(RETRY_PAUSE, timeout_ns - waited));
    }
    if (id)
        *id = held;
    return code;
}

int zf_lease_renew(struct zf_host *host, const char *name, uint64_t id, uint64_t term_ns)
{
    return ask(host, "renew", name, term_ns, &id);
}

int zf_lease_release(struct zf_host *host, const char *name, uint64_t id)
{
    return ask(host, "release", name, 0, &id);
}
