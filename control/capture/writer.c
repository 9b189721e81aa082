#include "control/capture/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/capture/output.h"

enum {
    FLUSH_SIZE = 64 * ZF_KIB,
    BUFFER_SIZE = FLUSH_SIZE + ZF_PCAPNG_SNAP_LENGTH + 2 * ZF_PCAPNG_OVERHEAD_MAX,
    /* With more interfaces than this, a file describes only those that have packets. */
    DESCRIBED_AT_ONCE_MAX = 256,
    /* Disk space is kept for this many that have only missed packets, and so are described last. */
    DESCRIBED_LATE_MAX = 64,
};

/* An interface, as the present file has it. */
struct entry {
    bool described;
    uint32_t number;
    uint64_t written;
    uint64_t missed;
    uint64_t missed_since_packet;
};

struct zf_writer {
    struct zf_writer_config config;
    const struct zf_source *source;
    enum zf_writer_state state;
    struct zf_error problem;
    struct zf_capture_totals totals;

    struct zf_output output;
    char *path;
    uint64_t file_number;
    uint64_t file_start;
    uint64_t file_packets;
    struct entry *entries;
    uint32_t described;

    struct zf_pcapng buffer;
    uint64_t buffered_packets;
};

static bool is_open(const struct zf_writer *writer)
{
    return writer->state == ZF_WRITER_OK || writer->state == ZF_WRITER_FULL;
}

void zf_writer_flush(struct zf_writer *writer)
{
    if (is_open(writer) && !(zf_output_has_reader(&writer->output) &&
                             zf_output_write(&writer->output, writer->buffer.bytes,
                                             writer->buffer.size, &writer->problem))) {
        writer->state = writer->output.hung_up ? ZF_WRITER_HUNG_UP : ZF_WRITER_FAILED;
        writer->totals.written -= writer->buffered_packets;
        writer->totals.missed += writer->output.hung_up ? 0 : writer->buffered_packets;
    }
    writer->buffer.size = 0;
    writer->buffered_packets = 0;
}

static void flush_if_filled(struct zf_writer *writer)
{
    if (writer->buffer.size >= FLUSH_SIZE)
        zf_writer_flush(writer);
}

static void describe(struct zf_writer *writer, uint32_t interface)
{
    struct entry *entry = &writer->entries[interface];

    if (entry->described)
        return;
    entry->described = true;
    entry->number = writer->described++;
    zf_pcapng_interface(&writer->buffer, zf_source_name(writer->source, interface),
                        zf_source_description(writer->source, interface));
}

/* "rack.pcapng" becomes "rack-00001.pcapng". */
static char *numbered_path(const char *path, uint64_t number)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    const char *suffix = dot && dot != name ? dot : name + strlen(name);

    return zf_format("%.*s-%05" PRIu64 "%s", (int)(suffix - path), path, number, suffix);
}

static void remove_oldest_file(const struct zf_writer *writer)
{
    if (!writer->config.file_limit || writer->file_number <= writer->config.file_limit)
        return;

    char *path =
        numbered_path(writer->config.path, writer->file_number - writer->config.file_limit);
    unlink(path);
    free(path);
}

/* Readers want at least one, even in a file with no packets. */
static uint32_t described_at_once(const struct zf_writer *writer)
{
    uint32_t count = zf_source_count(writer->source);
    uint64_t room = writer->config.rotate_size ? writer->config.rotate_size : UINT64_MAX;

    return count <= DESCRIBED_AT_ONCE_MAX && count <= room / ZF_PCAPNG_OVERHEAD_MAX ? count : 1;
}

static void begin_file(struct zf_writer *writer)
{
    const struct zf_writer_config *config = &writer->config;

    free(writer->path);
    writer->file_number++;
    writer->path = config->rotate_size ? numbered_path(config->path, writer->file_number)
                                       : zf_strdup(config->path);
    remove_oldest_file(writer);
    if (!zf_output_open(&writer->output, writer->path, config->patience, config->stop,
                        &writer->problem)) {
        writer->state = ZF_WRITER_FAILED;
        return;
    }
    writer->file_packets = 0;
    writer->described = 0;
    zf_pcapng_section(&writer->buffer, zf_source_title(writer->source));
    for (uint32_t i = 0; i < described_at_once(writer); i++) {
        describe(writer, i);
        flush_if_filled(writer);
    }
    zf_writer_flush(writer);
}

/* What an interface that the file lacks has missed is left for a later file, if there is one. */
static void end_file(struct zf_writer *writer, bool is_last)
{
    uint64_t now = zf_clock_read(CLOCK_REALTIME);
    struct zf_error error;

    zf_writer_flush(writer);
    for (uint32_t i = 0; i < zf_source_count(writer->source); i++) {
        struct entry *entry = &writer->entries[i];

        if (is_last && entry->missed)
            describe(writer, i);
        if (!entry->described)
            continue;
        zf_pcapng_statistics(
            &writer->buffer, entry->number,
            &(struct zf_pcapng_statistics){writer->file_start, now, entry->written, entry->missed});
        *entry = (struct entry){.missed_since_packet = entry->missed_since_packet};
        flush_if_filled(writer);
    }
    zf_writer_flush(writer);
    writer->file_start = now;
    if (!zf_output_close(&writer->output, &error) && is_open(writer)) {
        writer->state = ZF_WRITER_FAILED;
        writer->problem = error;
    }
}

struct zf_writer *zf_writer_open(const struct zf_writer_config *config,
                                 const struct zf_source *source, struct zf_error *error)
{
    struct zf_writer *writer = zf_alloc(1, sizeof(*writer));

    writer->config = *config;
    writer->source = source;
    writer->entries = zf_alloc(zf_source_count(source), sizeof(struct entry));
    writer->buffer.bytes = zf_alloc(BUFFER_SIZE, 1);
    writer->file_start = zf_clock_read(CLOCK_REALTIME);
    begin_file(writer);
    if (writer->state != ZF_WRITER_FAILED)
        return writer;
    *error = writer->problem;
    zf_writer_free(writer);
    return NULL;
}

/* The most that is still to be written, if the file ends after `packet`. */
static uint64_t size_to_end(const struct zf_writer *writer, const struct zf_pcapng_packet *packet)
{
    return writer->buffer.size + packet->size + 2ULL * ZF_PCAPNG_OVERHEAD_MAX +
           (writer->described + 1ULL) * ZF_PCAPNG_STATISTICS_SIZE;
}

static bool make_room(struct zf_writer *writer, const struct zf_pcapng_packet *packet)
{
    uint64_t late = ZF_MIN(zf_source_count(writer->source) - writer->described, DESCRIBED_LATE_MAX);

    if (writer->state == ZF_WRITER_OK && writer->config.rotate_size && writer->file_packets &&
        writer->output.size + size_to_end(writer, packet) > writer->config.rotate_size) {
        end_file(writer, false);
        if (is_open(writer))
            begin_file(writer);
    }
    if (writer->state != ZF_WRITER_OK || zf_output_is_overdue(&writer->output))
        return false;
    if (zf_output_reserve(&writer->output,
                          size_to_end(writer, packet) + late * ZF_PCAPNG_OVERHEAD_MAX))
        return true;
    writer->state = ZF_WRITER_FULL;
    return zf_fail(&writer->problem, "cannot write to %s: %s", writer->output.name,
                   strerror(errno));
}

bool zf_writer_add(struct zf_writer *writer, uint32_t interface,
                   const struct zf_pcapng_packet *packet)
{
    struct entry *entry = &writer->entries[interface];

    if (!make_room(writer, packet)) {
        zf_writer_miss(writer, interface, 1);
        return false;
    }
    describe(writer, interface);
    zf_pcapng_packet(&writer->buffer, entry->number, packet, entry->missed_since_packet);
    writer->file_start = ZF_MIN(writer->file_start, packet->time);
    entry->missed_since_packet = 0;
    entry->written++;
    writer->totals.written++;
    writer->file_packets++;
    writer->buffered_packets++;
    flush_if_filled(writer);
    return true;
}

void zf_writer_miss(struct zf_writer *writer, uint32_t interface, uint64_t count)
{
    if (writer->state == ZF_WRITER_HUNG_UP)
        return;
    writer->entries[interface].missed += count;
    writer->entries[interface].missed_since_packet += count;
    writer->totals.missed += count;
}

enum zf_writer_state zf_writer_state(const struct zf_writer *writer)
{
    return writer->state;
}

void zf_writer_retry(struct zf_writer *writer)
{
    if (writer->state == ZF_WRITER_FULL)
        writer->state = ZF_WRITER_OK;
}

const char *zf_writer_problem(const struct zf_writer *writer)
{
    return writer->problem.text;
}

struct zf_capture_totals zf_writer_totals(const struct zf_writer *writer)
{
    return writer->totals;
}

void zf_writer_finish(struct zf_writer *writer)
{
    end_file(writer, true);
}

void zf_writer_free(struct zf_writer *writer)
{
    struct zf_error ignored;

    zf_output_close(&writer->output, &ignored);
    free(writer->path);
    free(writer->entries);
    free(writer->buffer.bytes);
    free(writer);
}
