#include "control/capture/source.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/sleep.h"
#include "base/tap_memory.h"
#include "control/protocol/protocol.h"
#include "dataplane/wire/frame.h"

/* How long a thread that stalls in the middle of a batch can hold back the others' packets. */
#define HOLD_MAX ZF_SECOND

enum {
    HEADER_SIZE = ZF_ETHERNET_SIZE + ZF_LINK_HEADER_SIZE
};

struct interface {
    const char *name;
    const char *description;
    uint32_t id;
    uint64_t missed_reported;
    uint8_t headers[2][HEADER_SIZE]; /* of a packet that leaves, and of one that arrives */
};

struct zf_source {
    json_t *description;
    char *title;
    struct zf_tap_header *memory;
    size_t memory_size;
    struct zf_ring_end rings[ZF_TAP_RINGS_MAX];
    struct interface *interfaces;
    uint32_t count;
    uint32_t *by_id; /* an interface's number plus one, or 0 if it is not tapped */
    char comment[64];
    uint8_t frame[HEADER_SIZE + ZF_RING_RECORD_MAX];
};

static bool map_memory(struct zf_source *source, int fd, struct zf_error *error)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || status.st_size < ZF_TAP_HEADER_SIZE)
        return zf_fail(error, "the capture's buffer did not arrive; check 'ulimit -n'");

    struct zf_tap_header *memory =
        mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return zf_fail(error, "cannot map the capture's buffer: %s", strerror(errno));
    source->memory = memory;
    source->memory_size = status.st_size;
    if (memory->version != ZF_TAP_VERSION || memory->ring_count > ZF_TAP_RINGS_MAX ||
        zf_tap_memory_size(memory) > source->memory_size)
        return zf_fail(error, "the node runs another version of zfab; capture with that one");
    for (unsigned i = 0; i < memory->ring_count; i++)
        source->rings[i] = zf_tap_ring(memory, i);
    return true;
}

static void make_headers(struct interface *interface, const json_t *row, uint16_t fabric_id)
{
    struct zf_link_header link = {ZF_LINK_VERSION, ZF_LINK_PACKETS, 1, 0, fabric_id};
    const char *const ends[] = {"mac", "peer_mac"};

    for (unsigned inbound = 0; inbound < 2; inbound++) {
        struct zf_framing from = {.ethertype = ZF_ETHERTYPE};
        struct zf_station to = {0};
        size_t size;

        zf_json_read_bytes(json_object_get(row, ends[inbound]), from.mac, ZF_MAC_SIZE, &size);
        zf_json_read_bytes(json_object_get(row, ends[!inbound]), to.mac, ZF_MAC_SIZE, &size);
        zf_frame_store_header(interface->headers[inbound], &from, &to, &link);
    }
}

static bool read_description(struct zf_source *source, struct zf_error *error)
{
    const json_t *rows = json_object_get(source->description, "interfaces");
    const char *fabric = zf_json_member(source->description, "fabric");
    const char *node = zf_json_member(source->description, "node");
    uint16_t fabric_id = json_integer_value(json_object_get(source->description, "fabric_id"));

    source->count = json_array_size(rows);
    if (!source->count || !fabric)
        return zf_fail(error, "the node has no interface to capture on");
    source->title =
        node ? zf_format("fabric '%s', node '%s'", fabric, node) : zf_format("fabric '%s'", fabric);
    source->interfaces = zf_alloc(source->count, sizeof(struct interface));
    source->by_id = zf_alloc(source->memory->iface_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < source->count; i++) {
        const json_t *row = json_array_get(rows, i);
        struct interface *interface = &source->interfaces[i];

        interface->name = zf_json_member(row, "name");
        interface->description = zf_json_member(row, "description");
        interface->id = json_integer_value(json_object_get(row, "id"));
        if (!interface->name || interface->id >= source->memory->iface_count)
            return zf_fail(error, "the node's list of interfaces does not fit its buffer");
        source->by_id[interface->id] = i + 1;
        make_headers(interface, row, fabric_id);
    }
    return true;
}

struct zf_source *zf_source_open(json_t *description, int memory_fd, struct zf_error *error)
{
    struct zf_source *source = zf_alloc(1, sizeof(*source));

    source->description = json_incref(description);
    if (map_memory(source, memory_fd, error) && read_description(source, error))
        return source;
    zf_source_close(source);
    return NULL;
}

void zf_source_close(struct zf_source *source)
{
    if (!source)
        return;
    if (source->memory)
        munmap(source->memory, source->memory_size);
    json_decref(source->description);
    free(source->title);
    free(source->interfaces);
    free(source->by_id);
    free(source);
}

const char *zf_source_title(const struct zf_source *source)
{
    return source->title;
}

uint32_t zf_source_count(const struct zf_source *source)
{
    return source->count;
}

const char *zf_source_name(const struct zf_source *source, uint32_t interface)
{
    return source->interfaces[interface].name;
}

const char *zf_source_description(const struct zf_source *source, uint32_t interface)
{
    return source->interfaces[interface].description;
}

uint64_t zf_source_horizon(const struct zf_source *source, uint64_t now)
{
    uint64_t horizon = now;

    for (unsigned i = 0; i < source->memory->ring_count; i++) {
        uint64_t since = atomic_load(&source->memory->recording[i].since);

        if (since)
            horizon = ZF_MIN(horizon, since);
    }
    return ZF_MAX(horizon, now - HOLD_MAX);
}

void zf_source_catch_up(const struct zf_source *source, uint64_t time)
{
    uint64_t now;

    /* A clock that was set back ends the wait too. */
    while ((now = zf_clock_read(CLOCK_REALTIME)) >= time && zf_source_horizon(source, now) < time)
        zf_sleep(ZF_MILLISECOND);
}

static struct zf_ring_end *oldest_ring(struct zf_source *source)
{
    struct zf_ring_end *oldest = NULL;
    uint64_t oldest_time = ZF_NEVER;

    for (unsigned i = 0; i < source->memory->ring_count; i++) {
        const struct zf_tap_record *record = zf_ring_peek(&source->rings[i]);

        if (record && record->time < oldest_time) {
            oldest = &source->rings[i];
            oldest_time = record->time;
        }
    }
    return oldest;
}

/* Another thread's record may have reported more already, so the difference can be negative. */
static uint64_t missed_before(struct interface *interface, const struct zf_tap_record *record)
{
    int32_t missed = (int32_t)(record->missed - (uint32_t)interface->missed_reported);

    interface->missed_reported += ZF_MAX(missed, 0);
    return ZF_MAX(missed, 0);
}

static const char *drop_comment(struct zf_source *source, unsigned drop)
{
    const json_t *names = json_object_get(source->description, "drop_reasons");
    const char *name = json_string_value(json_array_get(names, drop));

    snprintf(source->comment, sizeof(source->comment), "dropped: %s", name ? name : "unknown");
    return source->comment;
}

static struct zf_sighted frame_record(struct zf_source *source, const struct zf_tap_record *record)
{
    uint32_t number = source->by_id[record->iface] - 1;
    struct interface *interface = &source->interfaces[number];
    bool inbound = record->flags & ZF_TAP_INBOUND;
    size_t header_size = record->flags & ZF_TAP_FRAME ? 0 : HEADER_SIZE;

    memcpy(source->frame, interface->headers[inbound], HEADER_SIZE);
    memcpy(source->frame + header_size, record + 1, record->size);
    return (struct zf_sighted){
        number,
        missed_before(interface, record),
        {record->time, source->frame, header_size + record->size, inbound,
         record->drop ? drop_comment(source, record->drop) : NULL},
    };
}

/* A record from the future was made before the clock was set back, and must not block its ring. */
static bool is_due(const struct zf_tap_record *record, uint64_t horizon)
{
    return record->time <= horizon || record->time > zf_clock_read(CLOCK_REALTIME);
}

bool zf_source_next(struct zf_source *source, uint64_t horizon, struct zf_sighted *sighted)
{
    for (struct zf_ring_end *ring; (ring = oldest_ring(source));) {
        const struct zf_tap_record *record = zf_ring_here(ring);
        bool wanted = !(record->flags & ZF_TAP_WITHDRAWN);

        if (!is_due(record, horizon))
            break;
        if (wanted)
            *sighted = frame_record(source, record);
        zf_ring_advance(ring, sizeof(*record) + record->size);
        zf_ring_release(ring);
        if (wanted)
            return true;
    }
    return false;
}

uint64_t zf_source_take_missed(struct zf_source *source, uint32_t interface)
{
    uint64_t *reported = &source->interfaces[interface].missed_reported;
    uint64_t total = atomic_load(&zf_tap_missed(source->memory)[source->interfaces[interface].id]);
    uint64_t missed = total > *reported ? total - *reported : 0;

    *reported += missed;
    return missed;
}
