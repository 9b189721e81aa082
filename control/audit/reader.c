#include "control/audit/reader.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/audit.h"
#include "base/printable.h"
#include "base/text.h"
#include "control/audit/format.h"

enum {
    LINE_LIMIT = 65536,        /* far beyond any entry */
    STRAY_BYTES_MAX = 1 << 20, /* before the first entry */
};

static bool check_kind(const char *kind, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = kind};

    for (enum zf_audit_kind i = 0; i < ZF_AUDIT_KINDS; i++) {
        if (strcmp(kind, zf_audit_kind_name(i)) == 0)
            return true;
        zf_nearest_offer(&nearest, zf_audit_kind_name(i));
    }
    zf_error_set(error, "no entry is of kind '%.80s'", kind);
    if (!zf_nearest_suggest(&nearest, error))
        zf_error_set(error, "a kind is ownership, grant, revocation, refusal, change or log");
    return false;
}

static bool check_time(const char *time, struct zf_error *error)
{
    static const char shape[] = "0000-00-00T00:00:00.000000Z";
    size_t fitting = 0;

    while (shape[fitting] && (shape[fitting] == '0' ? isdigit((unsigned char)time[fitting])
                                                    : time[fitting] == shape[fitting]))
        fitting++;
    return (fitting >= strlen("0000") && !time[fitting]) ||
           zf_fail(error, "'%.80s' is not a time in UTC such as 2026-03-01 or 2026-03-01T12:30",
                   time);
}

bool zf_audit_filter_check(const struct zf_audit_filter *filter, struct zf_error *error)
{
    return (!filter->kind || check_kind(filter->kind, error)) &&
           (!filter->since || check_time(filter->since, error));
}

static bool is(const json_t *value, const char *wanted)
{
    return !wanted || (json_is_string(value) && strcmp(json_string_value(value), wanted) == 0);
}

bool zf_audit_filter_matches(const struct zf_audit_filter *filter, const json_t *entry)
{
    const json_t *tenants = json_object_get(entry, "tenants");
    const char *time = json_string_value(json_object_get(entry, "time"));
    bool concerns = !filter->tenant;

    for (size_t i = 0; i < json_array_size(tenants); i++)
        concerns |= is(json_array_get(tenants, i), filter->tenant);
    return concerns && is(json_object_get(entry, "kind"), filter->kind) &&
           is(json_object_get(entry, "event"), filter->event) &&
           is(json_object_get(entry, "region"), filter->region) &&
           is(json_object_get(entry, "actor"), filter->actor) &&
           (is(json_object_get(entry, "component"), filter->component) ||
            is(json_object_get(entry, "peer"), filter->component)) &&
           (!filter->since || (time && strcmp(time, filter->since) >= 0));
}

struct reading {
    struct zf_audit_reader *reader;
    const char *name;
    size_t line;
    bool has_entries;
    size_t stray_bytes;
};

/* Without its newline; a longer line comes in pieces. False at the end of the file. */
static bool next_line(FILE *file, char *line, size_t *length)
{
    int byte = 0;

    for (*length = 0; *length < LINE_LIMIT && (byte = getc_unlocked(file)) != EOF && byte != '\n';)
        line[(*length)++] = (char)byte;
    return *length || byte != EOF;
}

static void follow_sequence(const struct reading *reading, const json_t *entry)
{
    struct zf_audit_reader *reader = reading->reader;
    const char *run = json_string_value(json_object_get(entry, "run"));
    json_int_t number = json_integer_value(json_object_get(entry, "seq"));
    json_int_t last = run ? json_integer_value(json_object_get(reader->runs, run)) : 0;
    struct zf_error gap;

    if (!run || number < 1)
        return;
    if (!reader->runs)
        reader->runs = json_object();
    json_object_set_new(reader->runs, run, json_integer(number));
    if (last && number - 1 > last) {
        zf_error_set(&gap, "%s:%zu: entries %lld to %lld of run %.40s are missing", reading->name,
                     reading->line, last + 1, number - 1, run);
        zf_make_printable(gap.text, "");
        reader->warn(reader->context, gap.text);
    }
}

static bool take_line(struct reading *reading, const char *line, size_t length,
                      struct zf_error *error)
{
    const struct zf_audit_reader *reader = reading->reader;
    json_t *entry = json_loadb(line, length, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(entry, "version"));
    bool is_entry = version >= 1 && json_is_string(json_object_get(entry, "kind"));
    bool readable = version <= ZF_AUDIT_VERSION;
    struct zf_error warning;

    if (!readable) {
        zf_error_set(error,
                     "%s:%zu: the entry has format version %lld, and zfab %s reads up to version "
                     "%d; use a newer zfab",
                     reading->name, reading->line, version, ZF_VERSION, ZF_AUDIT_VERSION);
    } else if (is_entry) {
        follow_sequence(reading, entry);
        reader->take(reader->context, entry);
    } else if (reading->has_entries || !line[0] ||
               memcmp(line, ZF_AUDIT_LINE_START, ZF_MIN(length, strlen(ZF_AUDIT_LINE_START))) ==
                   0) {
        zf_error_set(&warning, "%s:%zu: skipped a line that is torn or is no entry", reading->name,
                     reading->line);
        reader->warn(reader->context, warning.text);
        reading->stray_bytes += reading->has_entries ? 0 : length;
    } else {
        reading->stray_bytes = SIZE_MAX;
    }
    reading->has_entries |= is_entry;
    json_decref(entry);
    return readable && (reading->stray_bytes <= STRAY_BYTES_MAX ||
                        zf_fail(error, "%s is not an audit log", reading->name));
}

bool zf_audit_read(struct zf_audit_reader *reader, FILE *file, const char *name,
                   struct zf_error *error)
{
    struct reading reading = {reader, name};
    char line[LINE_LIMIT];
    size_t length;

    while (next_line(file, line, &length)) {
        reading.line++;
        if (length && !take_line(&reading, line, length, error))
            return false;
    }
    return !ferror(file) || zf_fail(error, "cannot read %s: %s", name, strerror(errno));
}
