#include "control/audit/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "base/utc.h"
#include "control/audit/file.h"
#include "control/audit/fold.h"
#include "control/audit/format.h"
#include "control/audit/grants.h"
#include "control/topology/unicode.h"

/* Holds all that the largest fabric says as it comes up. Only what is used takes memory. */
#define BACKLOG_ROOM (64 * ZF_MIB)

struct zf_audit_log {
    struct zf_audit_log_config config; /* with its own copies of the texts */
    struct zf_audit_file *file;
    struct zf_folder folder;
    void (*wake)(void *waker);
    void *waker;
    struct zf_text run;
    uint64_t count;
    uint64_t lost; /* for want of room, and not yet said in the file */
    bool ever_lost;
    json_t **recent; /* a ring */
};

static json_t *text_json(const char *text)
{
    struct zf_error printable;

    if (!text || !text[0])
        return json_null();
    zf_error_set(&printable, "%s", text);
    zf_unicode_make_printable(printable.text);
    return json_string(printable.text);
}

/* Takes `body`. Returns whether the file has room for it. */
static bool enter(struct zf_audit_log *log, json_t *body)
{
    json_t **kept = &log->recent[log->count++ % log->config.recent];
    json_t *entry = json_pack("{s:i, s:s, s:s, s:o, s:s, s:I}", "version", ZF_AUDIT_VERSION, "time",
                              zf_utc_text(zf_clock_read(CLOCK_REALTIME)).text, "fabric",
                              log->config.topology->fabric, "node", text_json(log->config.node),
                              "run", log->run.text, "seq", (json_int_t)log->count);

    json_object_update_new(entry, body);
    json_decref(*kept);
    *kept = entry;
    if (!log->file)
        return true;

    char *line = zf_or_exit(json_dumps(entry, JSON_COMPACT));
    size_t length = strlen(line);
    line[length++] = '\n';

    bool fits = zf_audit_file_append(log->file, line, length);
    free(line);
    return fits;
}

static void wake(const struct zf_audit_log *log)
{
    if (log->wake)
        log->wake(log->waker);
}

void zf_audit_log_set_waker(struct zf_audit_log *log, void (*call)(void *context), void *context)
{
    log->wake = call;
    log->waker = context;
}

static void emit(void *context, json_t *body)
{
    struct zf_audit_log *log = context;

    if (enter(log, body) || log->lost++)
        return;
    log->ever_lost = true;
    zf_log(ZF_LOG_ERROR, "the audit log %s is losing entries: %s of them wait for the disk",
           log->config.path, zf_size_text(log->config.room).text);
    wake(log);
}

/* A name may also be "A.i", or that of something which the file does not have. */
static struct zf_link_end find_place(const struct zf_topology *topology, const char *name)
{
    struct zf_link_end end = {name ? zf_topology_find_component(topology, name, NULL) : ZF_NONE,
                              ZF_NONE};
    const char *dot = name && end.component == ZF_NONE ? strrchr(name, '.') : NULL;
    uint32_t interface;

    if (dot && zf_account_is_id(dot + 1, &interface)) {
        char *owner = zf_format("%.*s", (int)(dot - name), name);

        end.component = zf_topology_find_component(topology, owner, NULL);
        end.interface = end.component == ZF_NONE ? ZF_NONE : interface;
        free(owner);
    }
    return end;
}

static uint64_t partitions_of(const struct zf_topology *topology, const char *name)
{
    uint32_t component = find_place(topology, name).component;

    return component == ZF_NONE ? 0 : zf_topology_partitions_of(topology, component);
}

/* A memory that tenants share is in all their partitions, but its regions are not. */
static uint64_t partitions_of_region(const struct zf_topology *topology, const char *name)
{
    const struct zf_region_spec *region =
        name ? zf_topology_any_region(topology, name, NULL) : NULL;
    uint64_t users = 0;

    if (!region)
        return 0;
    for (uint32_t i = 0; i < region->grant_count; i++)
        users |= zf_topology_partitions_of(topology, region->grants[i].component);
    return users & zf_topology_partitions_of(topology, region->memory);
}

/* What happens within a partition concerns only that. What crosses two concerns both. */
static uint64_t combine(uint64_t one, uint64_t other)
{
    return one & other ? one & other : one | other;
}

static json_t *tenants_of(const struct zf_topology *topology, const struct zf_audit_entry *entry)
{
    uint64_t actors = 0;

    if (entry->tenant)
        return json_pack("[o]", text_json(entry->tenant));
    for (size_t i = 0; entry->actor_bridges && entry->actor_bridges[i]; i++)
        actors |= partitions_of(topology, entry->actor_bridges[i]);

    uint64_t partitions =
        combine(partitions_of(topology, entry->component), partitions_of(topology, entry->peer));
    partitions = combine(partitions, partitions_of_region(topology, entry->region));
    partitions = actors | combine(partitions, actors);

    json_t *names = json_array();
    for (uint32_t i = 0; i < topology->partition_count; i++)
        if (partitions >> i & 1)
            json_array_append_new(names, json_string(topology->partitions[i].name));
    return names;
}

static json_t *describe(const struct zf_topology *topology, const struct zf_audit_entry *entry,
                        const char *detail)
{
    struct zf_link_end place = find_place(topology, entry->component);
    bool at_interface = place.interface != ZF_NONE;

    return json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:o}", "kind",
        zf_audit_kind_name(entry->kind), "event", text_json(entry->event), "tenants",
        tenants_of(topology, entry), "component",
        text_json(at_interface ? topology->components[place.component].name : entry->component),
        "interface", at_interface ? json_integer(place.interface) : json_null(), "peer",
        text_json(entry->peer), "region", text_json(entry->region), "actor",
        text_json(entry->actor), "count", (json_int_t)entry->count, "detail", text_json(detail));
}

static void take_report(void *context, const struct zf_audit_entry *entry, const char *detail)
{
    struct zf_audit_log *log = context;
    json_t *body = describe(log->config.topology, entry, detail);
    size_t folds = log->folder.count;

    if (entry->kind != ZF_AUDIT_REFUSAL && !entry->folds) {
        emit(log, body);
        return;
    }
    zf_folder_add(&log->folder, body, zf_utc_text(zf_clock_read(CLOCK_REALTIME)).text, zf_now());
    if (log->folder.count != folds)
        wake(log);
}

struct zf_audit_log *zf_audit_log_open(const struct zf_audit_log_config *config,
                                       struct zf_error *error)
{
    size_t room = config->room ? config->room : BACKLOG_ROOM;
    struct zf_audit_file *file =
        config->path ? zf_audit_file_open(config->path, room, error) : NULL;
    uint64_t run;

    if (config->path && !file)
        return NULL;

    struct zf_audit_log *log = zf_alloc(1, sizeof(*log));
    log->config = *config;
    log->config.node = zf_strdup(config->node);
    log->config.path = file ? zf_strdup(config->path) : NULL;
    log->config.room = room;
    log->config.recent = config->recent ? config->recent : ZF_AUDIT_RECENT;
    log->recent = zf_alloc(log->config.recent, sizeof(json_t *));
    log->file = file;
    log->folder = (struct zf_folder){emit, log};
    zf_random_secret(&run, sizeof(run));
    snprintf(log->run.text, sizeof(log->run.text), "%016" PRIx64, run);
    zf_audit_set_sink(take_report, log);
    zf_audit(ZF_AUDIT(LOG, "start"), "zfab %s", ZF_VERSION);
    zf_audit_grants(ZF_AUDIT_GRANT, config->topology, NULL, config->node);
    return log;
}

static void admit_losses(struct zf_audit_log *log)
{
    const struct zf_audit_entry *entry = ZF_AUDIT(LOG, "lost", .count = log->lost);

    if (log->lost && enter(log, describe(log->config.topology, entry,
                                         "entries were lost while the file could not be written")))
        log->lost = 0;
}

bool zf_audit_log_close(struct zf_audit_log *log)
{
    zf_folder_release(&log->folder);
    admit_losses(log);
    zf_audit(ZF_AUDIT(LOG, "stop"), "all that the node granted ends with it");
    zf_audit_set_sink(NULL, NULL);
    if (log->lost)
        zf_log(ZF_LOG_ERROR, "the audit log %s has lost %" PRIu64 " entries", log->config.path,
               log->lost);

    bool complete = (!log->file || zf_audit_file_close(log->file)) && !log->ever_lost;
    for (size_t i = 0; i < log->config.recent; i++)
        json_decref(log->recent[i]);
    free(log->recent);
    free((void *)log->config.node);
    free((void *)log->config.path);
    free(log);
    return complete;
}

/* What is revoked concerns the tenants of the old file, and what is granted those of the new. */
void zf_audit_log_follow(struct zf_audit_log *log, const struct zf_topology *next)
{
    const struct zf_topology *former = log->config.topology;

    zf_audit_grants(ZF_AUDIT_REVOCATION, former, next, log->config.node);
    log->config.topology = next;
    zf_audit_grants(ZF_AUDIT_GRANT, next, former, log->config.node);
}

uint64_t zf_audit_log_run(struct zf_audit_log *log, uint64_t now)
{
    uint64_t due = zf_folder_run(&log->folder, now);
    struct zf_error problem;

    if (log->lost && zf_audit_file_backlog(log->file, &problem) < log->config.room / 2)
        admit_losses(log);
    return log->lost ? ZF_MIN(due, now + ZF_SECOND) : due;
}

void zf_audit_log_flush(struct zf_audit_log *log)
{
    zf_folder_flush(&log->folder);
}

json_t *zf_audit_log_recent(const struct zf_audit_log *log)
{
    json_t *entries = json_array();

    for (uint64_t i = log->count - ZF_MIN(log->count, log->config.recent); i < log->count; i++)
        json_array_append(entries, log->recent[i % log->config.recent]);
    return entries;
}

const char *zf_audit_log_path(const struct zf_audit_log *log)
{
    return log->config.path;
}

bool zf_audit_log_is_stored(struct zf_audit_log *log, struct zf_error *problem)
{
    problem->text[0] = '\0';
    return !log->file || !zf_audit_file_backlog(log->file, problem);
}
