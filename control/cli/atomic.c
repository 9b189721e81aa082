/* `zfab atomic`. */
#include <inttypes.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"

enum {
    FIRST_VALUE = 3 /* among the arguments */
};

static const struct operation {
    const char *name;
    enum zf_atomic_op op;
    enum zf_atomic_op signed_op; /* if that is another */
    unsigned value_count;
} operations[] = {
    {"add", ZF_ATOMIC_ADD, .value_count = 1},
    {"swap", ZF_ATOMIC_SWAP, .value_count = 1},
    {"cas", ZF_ATOMIC_CAS, .value_count = 2},
    {"and", ZF_ATOMIC_AND, .value_count = 1},
    {"or", ZF_ATOMIC_OR, .value_count = 1},
    {"xor", ZF_ATOMIC_XOR, .value_count = 1},
    {"min", ZF_ATOMIC_MIN, ZF_ATOMIC_SIGNED_MIN, 1},
    {"max", ZF_ATOMIC_MAX, ZF_ATOMIC_SIGNED_MAX, 1},
    {"fetch", ZF_ATOMIC_FETCH},
};

struct job {
    const struct operation *operation;
    uint64_t offset, bits, operand, expected;
    bool is_signed;
};

static bool parse_operation(const struct zf_invocation *invocation, struct job *job,
                            struct zf_error *error)
{
    static const char *const forms[] = {"", " VALUE", " EXPECTED VALUE"};
    const char *name = invocation->arguments[0];

    for (size_t i = 0; i < ZF_COUNT(operations); i++)
        if (strcmp(operations[i].name, name) == 0)
            job->operation = &operations[i];
    if (!job->operation) {
        zf_error_set(error,
                     "'%s' is no atomic operation; use add, swap, cas, and, or, xor, min, max or "
                     "fetch",
                     name);
        return false;
    }
    if (invocation->argument_count == FIRST_VALUE + job->operation->value_count)
        return true;
    zf_error_set(error, "'atomic %s' takes REGION OFFSET%s", name,
                 forms[job->operation->value_count]);
    return false;
}

static bool parse_word(const struct zf_invocation *invocation, struct job *job,
                       struct zf_error *error)
{
    job->is_signed = zf_option_value(invocation, "signed");
    if (!zf_option_number(invocation, "bits", 8, 64, &job->bits, error) ||
        !zf_argument_size(invocation, 2, "OFFSET", &job->offset, error))
        return false;
    if (job->bits & (job->bits - 1)) {
        zf_error_set(error, "--bits must be 8, 16, 32 or 64");
        return false;
    }
    if (job->offset % (job->bits / 8) == 0)
        return true;
    zf_error_set(error, "OFFSET must be a multiple of %" PRIu64 " for a %" PRIu64 "-bit word",
                 job->bits / 8, job->bits);
    return false;
}

static bool parse_value(const struct job *job, const char *text, uint64_t *value,
                        struct zf_error *error)
{
    uint64_t most = UINT64_MAX >> (64 - job->bits);
    bool negative = text[0] == '-';

    if (!zf_parse_number(text + negative, value, error)) {
        zf_error_prefix(error, "VALUE");
        return false;
    }
    if (*value > (negative ? most / 2 + 1 : most)) {
        zf_error_set(error, "%s does not fit in %" PRIu64 " bits", text, job->bits);
        return false;
    }
    if (negative && job->operation->signed_op && !job->is_signed) {
        zf_error_set(error, "'atomic %s' compares unsigned numbers; add --signed for %s",
                     job->operation->name, text);
        return false;
    }
    *value = negative ? -*value : *value;
    return true;
}

static void print_old(const struct zf_invocation *invocation, const struct job *job, uint64_t old)
{
    uint64_t most = UINT64_MAX >> (64 - job->bits);

    if (zf_option_value(invocation, "hex"))
        printf("0x%0*" PRIx64 "\n", (int)job->bits / 4, old);
    else if (job->is_signed && old > most / 2)
        printf("-%" PRIu64 "\n", -old & most);
    else
        printf("%" PRIu64 "\n", old);
}

static bool perform(struct zf_region *region, const struct zf_invocation *invocation, void *context,
                    struct zf_error *error)
{
    const struct job *job = context;
    const struct operation *operation = job->operation;
    uint64_t old;
    int code = zf_atomic(
        region, job->is_signed && operation->signed_op ? operation->signed_op : operation->op,
        job->offset, job->bits / 8, job->operand, job->expected, &old);

    if (zf_exit_for(code, error) != ZF_EXIT_OK)
        return false;
    print_old(invocation, job, old);
    if (operation->op == ZF_ATOMIC_FETCH || !zf_persist(region))
        return true;
    zf_error_set(error, "the atomic was executed, but may not be durable: %s", zf_last_error());
    return false;
}

static enum zf_exit run(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job = {.bits = 64};
    struct zf_invocation from_region = *invocation;

    if (!parse_operation(invocation, &job, error) || !parse_word(invocation, &job, error))
        return ZF_EXIT_USAGE;

    char *const *values = invocation->arguments + FIRST_VALUE;
    unsigned count = job.operation->value_count;
    if ((count > 1 && !parse_value(&job, values[0], &job.expected, error)) ||
        (count > 0 && !parse_value(&job, values[count - 1], &job.operand, error)))
        return ZF_EXIT_USAGE;
    from_region.arguments++;
    from_region.argument_count--;
    return zf_with_region(&from_region, count ? 0 : ZF_OPEN_ANY_READER, perform, &job, error);
}

const struct zf_command zf_atomic_command = {
    .name = "atomic",
    .arguments = "OPERATION REGION OFFSET [VALUE] [VALUE]",
    .summary = "Change a word of a region in one step, and print its old value",
    .description =
        "OPERATION is add, swap, and, or, xor, min or max, with one VALUE; cas, with the value\n"
        "that is expected and then the new one; or fetch, with none. A cas has stored the new\n"
        "value if it prints the expected one. Words are little-endian, and OFFSET is a multiple\n"
        "of their size. Values are decimal or hexadecimal, and may be negative.",
    .examples = "zfab atomic add scratch 0 1\n"
                "zfab atomic cas scratch 8 0 0xbeef --as host0\n"
                "zfab atomic min scratch 18 -5 --bits 16 --signed",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that may do it)"},
            {"bits", "N", "The word's size: 8, 16, 32 or 64 (default: 64)"},
            {"signed", NULL, "Compare and print as signed numbers"},
            {"hex", NULL, "Print the old value in hexadecimal"},
            {NULL},
        },
    .run = run,
};
