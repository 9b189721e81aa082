/* A target's connection: making it, and making it again by whichever path works. */
#include "control/library/io.h"

#include "base/sleep.h"

/* How long a unit that was in use is given to come back into reach. */
#define RETURN_TIME (4 * ZF_SECOND)
#define RETRY_PAUSE (100 * ZF_MILLISECOND)

static bool is_final(int code)
{
    return code == ZF_ERR_GONE || code == ZF_ERR_REVOKED || code == ZF_ERR_NO_MEMORY;
}

static int end(struct zf_io *io, int code)
{
    io->ended = code;
    return code;
}

/* A unit that was reset may have lost what it had not flushed, and a flush must not hide that. */
static int confirm_same_unit(struct zf_io *io, uint64_t size)
{
    if (size != io->size)
        return end(io, zf_failed(ZF_ERR_REVOKED, "its size has changed; open it again"));
    if (io->line.incarnation != io->incarnation && io->flushed != io->writes)
        return end(io, zf_failed(ZF_ERR_RESET,
                                 "%s was reset, so the writes since the last flush may be lost; "
                                 "open the unit again, and repeat them",
                                 io->line.unit));
    return 0;
}

static int try_path(struct zf_io *io, unsigned path, bool locate)
{
    const struct zf_io_path_records *records = &io->records;
    const struct zf_io_path_record *other = records->count > 1 ? &records->paths[!path] : NULL;
    bool is_first = !io->counters[ZF_IO_COUNT_CONNECTIONS];
    uint64_t size = 0;
    bool writable = false;
    int code = zf_io_in_step(locate ? 2 : 4, zf_io_line_aim(&io->line, records, path));

    if (!code && locate)
        code = zf_io_locate(&io->line, &io->target, &io->connection.service_id);
    if (!code)
        code = zf_io_establish(&io->line, &io->connection, other);
    if (!code)
        code = zf_io_inquire(&io->line, &io->connection, io->target.unit, &size, &writable);
    if (!code && !is_first)
        code = confirm_same_unit(io, size);
    if (code) {
        zf_io_disconnect(&io->line, &io->connection);
        return code;
    }
    if (is_first) {
        io->size = size;
        io->writable = writable;
    }
    io->path = path;
    io->incarnation = io->line.incarnation;
    io->counters[ZF_IO_COUNT_CONNECTIONS]++;
    return 0;
}

/* Steps 2 to 5. What the unit itself refuses, it would refuse by any path. */
static int try_paths(struct zf_io *io, unsigned first)
{
    int code = try_path(io, first, true);

    if (!code || io->records.count < 2 || is_final(code) || io->ended || code == ZF_ERR_INVALID)
        return code;
    return try_path(io, !first, true);
}

int zf_io_connect(struct zf_io *io)
{
    int code = zf_io_choose_bridge(io->host, &io->target.port, io->bridge, &io->records);

    io->connection.controller = io->target.controller;
    if (!code)
        code = zf_io_draw(&io->connection.nexus, sizeof(io->connection.nexus));
    if (!code)
        code = zf_io_line_open(&io->line, io->host, io->bridge, ZF_IO_WINDOW_SIZE);
    return code ? code : try_paths(io, 0);
}

static bool is_same_path(const struct zf_io_path_record *one, const struct zf_io_path_record *other)
{
    return one->host_iface == other->host_iface && one->unit_iface == other->unit_iface;
}

/* The manager may know of other paths by now. Without one, those that are known may still work. */
static int start_over(struct zf_io *io, const struct zf_io_path_record *failed)
{
    struct zf_io_path_records fresh;
    int code = zf_io_find_paths(io->host, io->bridge, &io->target.port, &fresh);

    if (!code)
        io->records = fresh;
    if (code && code != ZF_ERR_UNAVAILABLE)
        return code;
    return try_paths(io, io->records.count > 1 && is_same_path(&io->records.paths[0], failed));
}

static int find_a_way(struct zf_io *io, bool move, const struct zf_io_path_record *was)
{
    int code = ZF_ERR_UNREACHABLE;

    /* What is known already needs no manager, and so no wait for one. */
    if (!move || io->records.count > 1)
        code = try_path(io, move ? !io->path : io->path, false);
    for (uint64_t deadline = zf_now() + RETURN_TIME; code && !is_final(code) && !io->ended;) {
        code = start_over(io, was);
        if (!code || zf_now() >= deadline)
            break;
        zf_sleep(RETRY_PAUSE);
    }
    return code;
}

int zf_io_reconnect(struct zf_io *io, bool move)
{
    const struct zf_io_path_record was = io->records.paths[io->path];

    io->connection.id = 0;

    int code = find_a_way(io, move, &was);
    if (!code) {
        io->counters[ZF_IO_COUNT_MOVES] += !is_same_path(&was, &io->line.path);
        return 0;
    }

    const struct zf_error cause = *zf_thread_error();
    io->path = 0;
    zf_io_line_shut(&io->line);
    *zf_thread_error() = cause;
    if (code == ZF_ERR_INVALID)
        return end(io, ZF_ERR_REVOKED);
    return code == ZF_ERR_GONE || code == ZF_ERR_REVOKED ? end(io, code) : code;
}
