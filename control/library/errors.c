/* The library's codes, and the words that go with them. */
#include "control/library/library.h"
#include "dataplane/wire/codes.h"

_Static_assert(sizeof(struct zf_completion) == 48 && sizeof(struct zf_arrival) == 64,
               "programs that were built with an earlier header allocate these");

static _Thread_local struct zf_error last_error;

struct zf_error *zf_thread_error(void)
{
    return &last_error;
}

const char *zf_last_error(void)
{
    return last_error.text;
}

const char *zf_strerror(int code)
{
    static const char *const texts[] = {
        [0] = "success",
        [-ZF_ERR_FAILED] = "failed",
        [-ZF_ERR_INVALID] = "invalid call",
        [-ZF_ERR_RANGE] = "outside the region",
        [-ZF_ERR_NO_NODE] = "no node to connect to",
        [-ZF_ERR_GONE] = "the node has gone",
        [-ZF_ERR_UNAVAILABLE] = "not available",
        [-ZF_ERR_DENIED] = "access denied",
        [-ZF_ERR_REVOKED] = "the region was taken away",
        [-ZF_ERR_RESET] = "the memory was reset",
        [-ZF_ERR_UNREACHABLE] = "unreachable",
        [-ZF_ERR_TIMEOUT] = "timed out",
        [-ZF_ERR_UNSUPPORTED] = "operation not supported",
        [-ZF_ERR_BUSY] = "busy",
        [-ZF_ERR_NO_MEMORY] = "out of memory",
        [-ZF_ERR_POISONED] = "poisoned data",
        [-ZF_ERR_MEDIA] = "media error",
        [-ZF_ERR_CANCELED] = "canceled",
    };

    return code <= 0 && code > -(int)ZF_COUNT(texts) ? texts[-code] : "unknown error";
}

int zf_code_or_no_memory(int code)
{
    return zf_is_no_memory(&last_error) ? ZF_ERR_NO_MEMORY : code;
}

int zf_flags_check(unsigned flags, unsigned known)
{
    if (flags & ~known)
        return zf_failed(ZF_ERR_INVALID, "libzfab %s does not know the flags 0x%x", ZF_VERSION,
                         flags & ~known);
    return 0;
}

int zf_client_code(struct zf_client *client)
{
    struct zf_error ignored;

    if (zf_is_no_memory(&last_error))
        return ZF_ERR_NO_MEMORY;
    if (zf_client_was_invalid(client))
        return ZF_ERR_INVALID;
    if (zf_client_await_input(client, -1, &ignored))
        return ZF_ERR_UNAVAILABLE;
    return zf_client_was_dismissed(client) ? ZF_ERR_REVOKED : ZF_ERR_GONE;
}

static int refusal_code(unsigned reason)
{
    switch (reason) {
    case ZF_REASON_INV_ACC_KEY:
    case ZF_REASON_INV_ACC_PERM:
        return ZF_ERR_DENIED;
    case ZF_REASON_UNSUPPORTED_REQ:
        return ZF_ERR_UNSUPPORTED;
    case ZF_REASON_RESP_NOT_READY0:
    case ZF_REASON_RESP_NOT_READY1:
    case ZF_REASON_INSUFFICIENT_RESP_RES:
        return ZF_ERR_BUSY;
    case ZF_REASON_PKT_EXE_ABORT:
        return ZF_ERR_UNREACHABLE;
    case ZF_REASON_MAX_REQ_PKT_RETRANS:
        return ZF_ERR_TIMEOUT;
    case ZF_REASON_ABORT_TRANSITION:
        return ZF_ERR_RESET;
    case ZF_REASON_DATA_UNCORR_ERR:
    case ZF_REASON_POISON_DATA_DET:
        return ZF_ERR_POISONED;
    case ZF_REASON_POISON_DATA_FAIL:
    case ZF_REASON_FATAL_MEDIA_CONTAIN:
    case ZF_REASON_INSUFFICIENT_SPACE:
    case ZF_REASON_MEDIA_ENDURANCE:
    case ZF_REASON_PERS_FLUSH_UPDATE_FAIL:
        return ZF_ERR_MEDIA;
    default:
        return ZF_ERR_FAILED;
    }
}

int zf_completion_code(const struct zf_host_completion *completion)
{
    switch (completion->status) {
    case ZF_HOST_OK:
        return 0;
    case ZF_HOST_REFUSED:
        return refusal_code(completion->reason);
    case ZF_HOST_TIMED_OUT:
        return ZF_ERR_TIMEOUT;
    case ZF_HOST_MEMORY_RESET:
        return ZF_ERR_RESET;
    case ZF_HOST_UNMAPPED:
    case ZF_HOST_NOT_PERMITTED:
    case ZF_HOST_NOT_IN_GROUP:
    case ZF_HOST_FOREIGN_DOMAIN:
        return ZF_ERR_DENIED;
    case ZF_HOST_NO_ROUTE:
    case ZF_HOST_BRIDGE_DOWN:
        return ZF_ERR_UNREACHABLE;
    case ZF_HOST_OPCODE_OFF:
    case ZF_HOST_UNSEQUENCED:
        return ZF_ERR_UNSUPPORTED;
    case ZF_HOST_NOT_READY:
    case ZF_HOST_IN_USE:
        return ZF_ERR_BUSY;
    case ZF_HOST_ORDER_BROKEN:
        return ZF_ERR_CANCELED;
    case ZF_HOST_INVALID:
    case ZF_HOST_MISALIGNED:
        return ZF_ERR_INVALID;
    default:
        return ZF_ERR_FAILED;
    }
}

/* The directory names only the first memory of an interleaved region. */
static const char *memory_of(const struct zf_region_listing *listing)
{
    return listing->entry.stripes.ways ? "one of the region's memories" : listing->entry.memory;
}

static void explain_refusal(const struct zf_region_listing *listing, const struct zf_op *op,
                            const struct zf_host_completion *failed)
{
    const char *reason = zf_reason_name(failed->reason);
    bool lacks_key =
        !op->into && !listing->entry.writable && refusal_code(failed->reason) == ZF_ERR_DENIED;
    bool direct = listing->entry.protocol != ZF_PROTOCOL_CORE64;
    const char *hint =
        direct ? ", as the bridge may only read this bank" : ", as the bridge's R-Key is read-only";
    char where[16] = "point to point";

    if (!direct)
        snprintf(where, sizeof(where), "CID %u", failed->responder);
    zf_error_set(&last_error, "%s (%s) refused the %s from %s with Reason %s (0x%02x): %s%s",
                 memory_of(listing), where, op->name, listing->bridge, reason ? reason : "unknown",
                 failed->reason, zf_reason_meaning(failed->reason), lacks_key ? hint : "");
}

void zf_op_explain(const struct zf_region *region, const struct zf_op *op,
                   const struct zf_host_completion *failed)
{
    const struct zf_region_listing *listing = &region->listing;
    const char *cause =
        failed->status == ZF_HOST_MEMORY_RESET && listing->entry.presented
            ? "the router, or the memory beyond it, was reset; see 'zfab show events'"
            : zf_host_status_text(failed->status);

    if (failed->status == ZF_HOST_OPCODE_OFF && listing->entry.protocol != ZF_PROTOCOL_CORE64)
        cause = "the region's point-to-point protocol lacks the operation, or the bridge's OpCode "
                "Set disables it";
    if (op->source)
        zf_copy_explain(region, op, failed);
    else if (failed->status == ZF_HOST_REFUSED)
        explain_refusal(listing, op, failed);
    else if (op->into || op->from)
        zf_error_set(&last_error, "%s cannot %s %s: %s", listing->bridge,
                     op->from ? "write to" : "read from", memory_of(listing), cause);
    else
        zf_error_set(&last_error, "%s cannot do the %s on %s: %s", listing->bridge, op->name,
                     memory_of(listing), cause);
}
