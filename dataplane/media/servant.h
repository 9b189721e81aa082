/* A thread that does what may block, for threads that may not. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct zf_servant {
    void (*serve)(void *context); /* NULL unless it runs */
    void *context;
    pthread_t thread;
    int event_fd;
    _Atomic uint32_t asleep;
    _Atomic bool called;
    _Atomic bool dismissed;
};

/* Returns 0 or an errno. */
int zf_servant_start(struct zf_servant *servant, const char *name, void (*serve)(void *context),
                     void *context);

/* Has it run `serve` again, from the start. It never blocks. */
void zf_servant_call(struct zf_servant *servant);

/* Waits for it to serve once more. One that never started is left alone. */
void zf_servant_stop(struct zf_servant *servant);
