#include "tests/unit/client/stand_in.h"

#include <event2/event.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/doorbell.h"
#include "control/api/place.h"
#include "control/api/server.h"
#include "control/layout/directory.h"
#include "dataplane/wire/codes.h"
#include "tests/support/unit.h"

struct session {
    int memory_fd;
    int event_fd;
    size_t size;
    struct zf_host_queue *queue;
    struct event *rung;
};

static struct stand_in stand_in;
static struct zf_place *place;
static struct event_base *events;
static struct zf_server *server;
static struct event *stopper;
static pthread_t thread;

static struct zf_host_completion execute(uint8_t *data, const struct zf_host_submission *operation)
{
    uint64_t room = stand_in.refuse_from - ZF_MIN(stand_in.refuse_from, operation->address);
    uint32_t done = ZF_MIN(operation->size, room);

    if (operation->op == ZF_HOST_WRITE)
        memcpy(stand_in.media + operation->address, data + operation->offset, done);
    else
        memcpy(data + operation->offset, stand_in.media + operation->address, done);
    return (struct zf_host_completion){
        .user = operation->user,
        .done = done,
        .incarnation = 1 + (operation->address >= stand_in.reset_from),
        .responder = 3,
        .status = done == operation->size ? ZF_HOST_OK : ZF_HOST_REFUSED,
        .reason = ZF_REASON_INV_ACC_PERM,
    };
}

static void on_rung(int fd, ZF_UNUSED short what, void *context)
{
    struct zf_host_queue *queue = ((struct session *)context)->queue;
    uint32_t completed = queue->completed;
    eventfd_t rings;

    eventfd_read(fd, &rings);
    zf_doorbell_arm(&queue->worker_asleep);
    for (uint32_t first = completed, next = queue->submitted; next != first;)
        queue->completions[completed++ % ZF_HOST_QUEUE_DEPTH] =
            execute((uint8_t *)queue + ZF_HOST_DATA_OFFSET,
                    &queue->submissions[--next % ZF_HOST_QUEUE_DEPTH]);
    queue->completed = completed;
    if (zf_doorbell_claim(&queue->program_asleep))
        syscall(SYS_futex, &queue->completed, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void detach(void *object)
{
    struct session *session = object;

    event_free(session->rung);
    munmap(session->queue, session->size);
    close(session->memory_fd);
    close(session->event_fd);
    free(session);
    stand_in.detached++;
}

static void attach(ZF_UNUSED void *context, struct zf_call *call, const json_t *request)
{
    struct session *session = zf_alloc(1, sizeof(*session));

    session->size = ZF_HOST_DATA_OFFSET + json_integer_value(json_object_get(request, "data_size"));
    session->memory_fd = memfd_create("stand-in", 0);
    session->event_fd = eventfd(0, EFD_NONBLOCK);
    if (ftruncate(session->memory_fd, (off_t)session->size) != 0)
        abort();
    session->queue =
        mmap(NULL, session->size, PROT_READ | PROT_WRITE, MAP_SHARED, session->memory_fd, 0);
    session->queue->worker_asleep = 1;
    session->rung = event_new(events, session->event_fd, EV_READ | EV_PERSIST, on_rung, session);
    event_add(session->rung, NULL);
    zf_call_hold(call, session, detach);
    zf_call_pass_fd(call, session->memory_fd);
    zf_call_pass_fd(call, session->event_fd);
    zf_call_reply(call, json_object());
}

static void bridges(ZF_UNUSED void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    uint8_t entry[ZF_REGION_ENTRY_BYTES] = {0};

    zf_directory_entry_encode(
        &(struct zf_directory_entry){"scratch", "mem0", 0, STAND_IN_MEDIA, true}, entry);
    zf_call_reply(call, json_pack("{s:[s], s:{s:o}}", "bridges", "host0", "entries", "host0",
                                  zf_json_bytes(entry, sizeof(entry))));
}

static void agree(ZF_UNUSED void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    zf_call_reply(call, json_object());
}

static void echo(ZF_UNUSED void *context, struct zf_call *call, const json_t *request)
{
    zf_call_reply(call, json_incref(json_object_get(request, "value")));
}

static void answer_late(ZF_UNUSED int fd, ZF_UNUSED short what, void *call)
{
    zf_call_reply(call, json_string("late"));
}

static void later(ZF_UNUSED void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    event_base_once(events, -1, EV_TIMEOUT, answer_late, call, &(struct timeval){0, 20000});
}

static void on_stop(ZF_UNUSED int fd, ZF_UNUSED short what, ZF_UNUSED void *context)
{
    event_base_loopbreak(events);
}

static void *serve(ZF_UNUSED void *context)
{
    event_base_dispatch(events);
    return NULL;
}

struct stand_in *stand_in_start(void)
{
    static const struct zf_handler handlers[] = {{"attach", attach},
                                                 {"bridges", bridges},
                                                 {"settle", agree},
                                                 {"status", agree},
                                                 {"echo", echo},
                                                 {"later", later},
                                                 {NULL}};
    char *path = zf_format("/tmp/zfab-unit-%d/node.sock", getpid());
    struct zf_error error;

    place = zf_place_claim(path, "", "", &error);
    free(path);
    ck_assert_msg(place, "%s", error.text);
    stand_in = (struct stand_in){
        .socket = zf_place_path(place),
        .media = zf_alloc(STAND_IN_MEDIA, 1),
        .refuse_from = UINT64_MAX,
        .reset_from = UINT64_MAX,
    };
    events = event_base_new();
    server = zf_server_create(events, zf_place_listener(place), handlers, NULL);
    stopper = event_new(events, eventfd(0, 0), EV_READ, on_stop, NULL);
    event_add(stopper, NULL);
    pthread_create(&thread, NULL, serve, NULL);
    return &stand_in;
}

struct stand_in *stand_in_open(void)
{
    stand_in_start();
    ck_assert_int_eq(zf_connect(stand_in.socket, NULL, &stand_in.host), 0);
    ck_assert_int_eq(zf_region_open(stand_in.host, "scratch", 0, &stand_in.region), 0);
    return &stand_in;
}

void stand_in_stop(void)
{
    int stop_fd = event_get_fd(stopper);

    zf_region_close(stand_in.region);
    zf_disconnect(stand_in.host);
    eventfd_write(stop_fd, 1);
    pthread_join(thread, NULL);
    event_free(stopper);
    close(stop_fd);
    zf_server_destroy(server);
    event_base_free(events);
    zf_place_release(place);
    free(stand_in.media);
}
