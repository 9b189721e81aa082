/*
 * Blocking calls. Each borrows a queue from its host, so that threads work side by side, while a
 * program with many threads or regions still takes few of the bridge's sessions.
 */
#include "control/library/library.h"

/* One that is still being made counts. */
static bool has_loan(const struct zf_region *region)
{
    for (unsigned i = 0; i < ZF_LOANS_MAX; i++)
        if (region->host->loans[i].region == region)
            return true;
    return false;
}

/* An idle queue of this region; or else, if `may_make`, the place that was used longest ago. */
static struct zf_loan *choose(const struct zf_region *region, bool may_make)
{
    struct zf_loan *stalest = NULL;

    for (unsigned i = 0; i < ZF_LOANS_MAX; i++) {
        struct zf_loan *loan = &region->host->loans[i];

        if (loan->out)
            continue;
        if (loan->region == region)
            return loan;
        if (!stalest || loan->returned < stalest->returned)
            stalest = loan;
    }
    return may_make ? stalest : NULL;
}

static void give_back(struct zf_host *host, struct zf_loan *loan)
{
    pthread_mutex_lock(&host->loan_lock);
    loan->out = false;
    loan->returned = ++host->returns;
    pthread_mutex_unlock(&host->loan_lock);
    pthread_cond_broadcast(&host->loan_returned);
}

/* Called with the lock, which it lets go of while it talks to the node. */
static int refill(struct zf_loan *loan, struct zf_region *region)
{
    struct zf_host *host = region->host;
    struct zf_queue *queue = loan->queue;

    *loan = (struct zf_loan){.region = region, .out = true};
    pthread_mutex_unlock(&host->loan_lock);
    zf_queue_destroy(queue);
    int code = zf_queue_create(region, &queue);
    pthread_mutex_lock(&host->loan_lock);
    if (code) {
        *loan = (struct zf_loan){0};
        pthread_cond_broadcast(&host->loan_returned);
    } else {
        loan->queue = queue;
    }
    return code;
}

static int borrow(struct zf_region *region, struct zf_loan **borrowed)
{
    struct zf_host *host = region->host;
    bool node_is_full = false;
    int code = 0;

    pthread_mutex_lock(&host->loan_lock);
    for (;;) {
        struct zf_loan *loan = choose(region, !node_is_full || !has_loan(region));

        if (!loan) {
            pthread_cond_wait(&host->loan_returned, &host->loan_lock);
            continue;
        }
        loan->out = true;
        *borrowed = loan;
        code = loan->region == region ? 0 : refill(loan, region);
        /* With no session to be had, the threads take turns on those that they have. */
        node_is_full = code == ZF_ERR_UNAVAILABLE && has_loan(region);
        if (!node_is_full)
            break;
    }
    pthread_mutex_unlock(&host->loan_lock);
    return code;
}

static int run_on_loan(struct zf_region *region, const struct zf_op *op,
                       struct zf_completion *completion)
{
    struct zf_loan *loan;
    int code = borrow(region, &loan);

    if (code)
        return code;
    code = zf_queue_add(loan->queue, op);
    if (!code && zf_queue_wait(loan->queue, completion, 1, ZF_FOREVER) == 1)
        code = completion->error;
    give_back(region->host, loan);
    return code;
}

int zf_region_run(struct zf_region *region, const struct zf_op *op,
                  struct zf_completion *completion)
{
    struct zf_completion outcome = {.tag = op->tag, .flags = ZF_COMPLETION_NO_EFFECT};
    int code = zf_region_check(region, op->offset, zf_op_extent(op));
    int cancelling;

    /* A thread that was cancelled here would keep its loan, or the lock, for ever. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    outcome.error = code ? code : run_on_loan(region, op, &outcome);
    pthread_setcancelstate(cancelling, NULL);
    if (completion)
        *completion = outcome;
    return outcome.error;
}

int zf_region_borrow(struct zf_region *region, int (*work)(struct zf_queue *queue, void *context),
                     void *context)
{
    struct zf_loan *loan;
    int cancelling;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);

    int code = borrow(region, &loan);
    if (!code) {
        code = work(loan->queue, context);
        give_back(region->host, loan);
    }
    pthread_setcancelstate(cancelling, NULL);
    return code;
}

void zf_loans_recall(struct zf_region *region)
{
    struct zf_host *host = region->host;
    /* In a child, the lock may be held by a thread that was left behind. */
    bool shared = host->lineage == zf_lineage;

    if (shared)
        pthread_mutex_lock(&host->loan_lock);
    for (unsigned i = 0; i < ZF_LOANS_MAX; i++) {
        if (host->loans[i].region == region) {
            zf_queue_destroy(host->loans[i].queue);
            host->loans[i] = (struct zf_loan){0};
        }
    }
    if (shared)
        pthread_mutex_unlock(&host->loan_lock);
}
