/*
 * DPDK's libraries are not compiled with ThreadSanitizer, so it does not see how they order one
 * thread's work before another's. Linked into a program, this file shows it the two places where
 * zfab relies on that: lcores and buffer pools. DPDK's RCU is inline code, and needs nothing.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <rte_launch.h>
#include <rte_mbuf_pool_ops.h>
#include <rte_mempool.h>

/* A pool's free buffers, in place of DPDK's ring. Drivers come here too, through `locked_stack`. */
struct stack {
    pthread_mutex_t lock;
    unsigned count;
    void *buffers[];
};

static int create_stack(struct rte_mempool *pool)
{
    struct stack *stack = calloc(1, sizeof(*stack) + pool->size * sizeof(void *));

    pool->pool_data = stack;
    return stack ? -pthread_mutex_init(&stack->lock, NULL) : -ENOMEM;
}

static void destroy_stack(struct rte_mempool *pool)
{
    free(pool->pool_data);
}

static int push(struct rte_mempool *pool, void *const *buffers, unsigned count)
{
    struct stack *stack = pool->pool_data;

    pthread_mutex_lock(&stack->lock);
    RTE_VERIFY(count <= pool->size - stack->count);
    memcpy(&stack->buffers[stack->count], buffers, count * sizeof(void *));
    stack->count += count;
    pthread_mutex_unlock(&stack->lock);
    return 0;
}

static int pop(struct rte_mempool *pool, void **buffers, unsigned count)
{
    struct stack *stack = pool->pool_data;

    pthread_mutex_lock(&stack->lock);
    bool enough = count <= stack->count;
    if (enough) {
        stack->count -= count;
        memcpy(buffers, &stack->buffers[stack->count], count * sizeof(void *));
    }
    pthread_mutex_unlock(&stack->lock);
    return enough ? 0 : -ENOBUFS;
}

static unsigned height(const struct rte_mempool *pool)
{
    struct stack *stack = pool->pool_data;

    pthread_mutex_lock(&stack->lock);
    unsigned count = stack->count;
    pthread_mutex_unlock(&stack->lock);
    return count;
}

static const struct rte_mempool_ops locked_stack = {
    "zf_locked_stack", create_stack, destroy_stack, push, pop, height,
};

int __real_rte_eal_init(int count, char **arguments);
int __wrap_rte_eal_init(int count, char **arguments);

int __wrap_rte_eal_init(int count, char **arguments)
{
    int parsed = __real_rte_eal_init(count, arguments);

    if (parsed >= 0) {
        RTE_VERIFY(rte_mempool_register_ops(&locked_stack) >= 0);
        RTE_VERIFY(rte_mbuf_set_user_mempool_ops(locked_stack.name) == 0);
    }
    return parsed;
}

/* `state` repeats, where it can be seen, what the EAL does to start an lcore and to wait for it. */
static struct launch {
    lcore_function_t *function;
    void *argument;
    _Atomic enum rte_lcore_state_t state;
} launches[RTE_MAX_LCORE];

static int run_launch(void *context)
{
    struct launch *launch = context;

    RTE_VERIFY(atomic_load(&launch->state) == RUNNING);

    int result = launch->function(launch->argument);
    atomic_store(&launch->state, WAIT);
    return result;
}

int __real_rte_eal_remote_launch(lcore_function_t *function, void *argument, unsigned lcore);
int __wrap_rte_eal_remote_launch(lcore_function_t *function, void *argument, unsigned lcore);

int __wrap_rte_eal_remote_launch(lcore_function_t *function, void *argument, unsigned lcore)
{
    struct launch *launch = &launches[lcore];

    launch->function = function;
    launch->argument = argument;
    atomic_store(&launch->state, RUNNING);
    return __real_rte_eal_remote_launch(run_launch, launch, lcore);
}

void __real_rte_eal_mp_wait_lcore(void);
void __wrap_rte_eal_mp_wait_lcore(void);

void __wrap_rte_eal_mp_wait_lcore(void)
{
    __real_rte_eal_mp_wait_lcore();
    for (unsigned lcore = 0; lcore < RTE_MAX_LCORE; lcore++)
        RTE_VERIFY(atomic_load(&launches[lcore].state) == WAIT);
}
