/*
 * A program that uses libzfab as tests/scenario/test_library.py tells it. Each line of input is a
 * command, a name and two numbers. Each answer is a line with the result and the last error.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zfab.h>

enum {
    BYTES_MAX = 1 << 20,
    THREADS_MAX = 64,
    SHARE = 16384, /* of the region, for each thread */
    WRONG_DATA = -1000,
};

struct command {
    char name[64];
    unsigned long first, second;
};

struct worker {
    pthread_t thread;
    unsigned long number, rounds;
    int result;
};

static struct zf_host *host;
static struct zf_region *region;
static struct zf_queue *queue;
static unsigned char bytes[BYTES_MAX];

static int do_connect(const struct command *command)
{
    return zf_connect(NULL, strcmp(command->name, "-") ? command->name : NULL, &host);
}

static int do_open(const struct command *command)
{
    zf_queue_destroy(queue);
    queue = NULL;
    zf_region_close(region);
    return zf_region_open(host, command->name, 0, &region);
}

static int do_patience(const struct command *command)
{
    return zf_set(host, ZF_SET_PATIENCE_NS, command->first * 1000000);
}

static int do_write(const struct command *command)
{
    return zf_write(region, command->first, command->name, strlen(command->name));
}

static int do_expect(const struct command *command)
{
    int code = zf_read(region, command->first, bytes, strlen(command->name));

    return code || memcmp(bytes, command->name, strlen(command->name)) == 0 ? code : WRONG_DATA;
}

static int do_submit(const struct command *command)
{
    int code = queue ? 0 : zf_queue_create(region, &queue);

    for (unsigned long i = 0; !code && i < command->first; i++)
        code = zf_queue_read(queue, 0, bytes, command->second, i);
    return code ? code : zf_queue_submit(queue);
}

static int do_chdir(const struct command *command)
{
    return chdir(command->name);
}

static int do_watch(const struct command *command)
{
    struct zf_inbox *inbox;
    int code = zf_inbox_open_region(region, &inbox);

    (void)command;
    zf_inbox_close(inbox);
    return code;
}

static int do_send(const struct command *command)
{
    struct zf_outbox *outbox;
    int code = zf_outbox_open(host, command->name, NULL, &outbox);

    code = code ? code : zf_outbox_send(outbox, "x", 1, 0, 0);
    zf_outbox_close(outbox);
    return code;
}

/* Closes an inbox that a child has a copy of. The child lasts as long as this process. */
static int do_bequeath(const struct command *command)
{
    struct zf_inbox *inbox;
    int life[2];
    int code = pipe(life) ? -1 : zf_inbox_open(host, command->name, ZF_INBOX_MESSAGES, 0, &inbox);

    if (code)
        return code;
    if (fork() == 0) {
        close(life[1]);
        _exit(read(life[0], bytes, 1) != 0);
    }
    zf_inbox_close(inbox);
    return 0;
}

static int do_drain(const struct command *command)
{
    (void)command;
    return zf_queue_drain(queue);
}

/* Never waits in the library. */
static int do_poll(const struct command *command)
{
    struct zf_completion completion = {0};

    (void)command;
    while (zf_queue_pending(queue))
        if (zf_queue_wait(queue, &completion, 1, 0) == 0)
            usleep(1000);
    return completion.error;
}

/* Collects many at a time, and gives the code that they all must have. */
static int do_collect(const struct command *command)
{
    static struct zf_completion completions[ZF_QUEUE_DEPTH];
    unsigned count = zf_queue_pending(queue);

    (void)command;
    for (unsigned left; (left = zf_queue_pending(queue));)
        zf_queue_wait(queue, completions + count - left, left, ZF_FOREVER);
    for (unsigned i = 1; i < count; i++)
        if (completions[i].error != completions[0].error)
            return WRONG_DATA;
    return completions[0].error;
}

static void *work(void *context)
{
    struct worker *worker = context;
    unsigned char out[SHARE], in[SHARE];

    for (unsigned long round = 0; round < worker->rounds && !worker->result; round++) {
        size_t size = 1 + (round * 2654435761U + worker->number) % (round % 4 ? 300 : SHARE - 1);
        uint64_t offset = worker->number * SHARE + round % 2;

        memset(out, (int)(round + worker->number), size);
        worker->result = zf_write(region, offset, out, size);
        if (!worker->result)
            worker->result = zf_read(region, offset, in, size);
        if (!worker->result && memcmp(in, out, size) != 0)
            worker->result = WRONG_DATA;
    }
    return NULL;
}

static int do_threads(const struct command *command)
{
    struct worker workers[THREADS_MAX];
    unsigned long count = command->first < THREADS_MAX ? command->first : THREADS_MAX;
    int result = 0;

    for (unsigned long i = 0; i < count; i++) {
        workers[i] = (struct worker){.number = i, .rounds = command->second};
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (unsigned long i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        result = result ? result : workers[i].result;
    }
    return result;
}

static void close_all(void)
{
    zf_queue_destroy(queue);
    zf_region_close(region);
    zf_disconnect(host);
    queue = NULL;
    region = NULL;
}

/* The child is refused its parent's handles, frees them, and writes through its own. */
static int do_fork(const struct command *command)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        int refused = do_write(command) == ZF_ERR_INVALID && do_drain(command) == ZF_ERR_INVALID;

        close_all();
        _exit(!refused || zf_connect(NULL, NULL, &host) ||
              zf_region_open(host, "scratch", 0, &region) || do_write(command));
    }
    return waitpid(child, &status, 0) == child ? status : -1;
}

static int perform(const char *verb, const struct command *command)
{
    static const struct {
        const char *verb;
        int (*run)(const struct command *command);
    } verbs[] = {
        {"connect", do_connect}, {"open", do_open},         {"patience", do_patience},
        {"write", do_write},     {"expect", do_expect},     {"submit", do_submit},
        {"drain", do_drain},     {"poll", do_poll},         {"threads", do_threads},
        {"fork", do_fork},       {"chdir", do_chdir},       {"watch", do_watch},
        {"send", do_send},       {"bequeath", do_bequeath}, {"collect", do_collect},
    };

    for (size_t i = 0; i < sizeof(verbs) / sizeof(*verbs); i++)
        if (strcmp(verb, verbs[i].verb) == 0)
            return verbs[i].run(command);
    abort();
}

int main(void)
{
    char line[256], verb[16];
    struct command command;
    int used;

    while (fgets(line, sizeof(line), stdin) &&
           sscanf(line, "%15s %63s %n", verb, command.name, &used) == 2) {
        char *rest;

        command.first = strtoul(line + used, &rest, 0);
        command.second = strtoul(rest, NULL, 0);

        int result = perform(verb, &command);
        printf("%d %s\n", result, result ? zf_last_error() : "");
        fflush(stdout);
    }
    close_all();
    return 0;
}
