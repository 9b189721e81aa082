/* A target with a part that cannot be read fails as an unknown one does: with what is there. */
#include <stdio.h>

#include "control/library/io_steps.h"

static const struct {
    unsigned step;
    const char *plural;
} parts[] = {
    [ZF_IO_PART_PORT] = {1, "ports"},       [ZF_IO_PART_CONTROLLER] = {2, "controllers"},
    [ZF_IO_PART_SERVICE] = {3, "services"}, [ZF_IO_PART_UNIT] = {5, "units"},
    [ZF_IO_PART_WHOLE] = {0, "targets"},
};

static struct zf_io_target_text part_of(const char *target, enum zf_io_part part)
{
    struct zf_io_target_text result;

    for (unsigned i = 0; part != ZF_IO_PART_WHOLE && i < part; i++)
        target = strchr(target, '/') + 1;
    snprintf(result.text, sizeof(result.text), "%.*s",
             (int)strcspn(target, part == ZF_IO_PART_WHOLE ? "" : "/"), target);
    return result;
}

/* A listing names each IO unit by one port only, so the port says nothing here. */
static bool is_candidate(const struct zf_io_entry *entry, const struct zf_io_target *target)
{
    struct zf_io_target listed;
    struct zf_error ignored;

    if (target->wrong != ZF_IO_PART_SERVICE && target->wrong != ZF_IO_PART_UNIT)
        return true;
    return zf_io_target_parse(entry->target, &listed, &ignored) &&
           listed.controller == target->controller;
}

static void collect(const struct zf_io_list *list, const struct zf_io_target *target,
                    struct zf_io_choices *choices)
{
    const struct zf_io_entry *entry;
    json_t *seen = json_object();

    for (size_t i = 0; (entry = zf_io_list_entry(list, i)); i++) {
        struct zf_io_target_text name = part_of(entry->target, target->wrong);

        if (!is_candidate(entry, target) || json_object_get(seen, name.text))
            continue;
        zf_io_choices_add(choices, name.text);
        json_object_set_new(seen, name.text, json_true());
    }
    json_decref(seen);
}

int zf_io_fail_misspelt(struct zf_host *host, const struct zf_io_target *target)
{
    const struct zf_error cause = *zf_thread_error();
    struct zf_io_choices choices = {0};
    struct zf_io_list *list;

    if (zf_io_list(host, &list)) {
        *zf_thread_error() = cause;
    } else {
        collect(list, target, &choices);
        zf_error_set(zf_thread_error(), "%.300s; the %s in reach are: %s", cause.text,
                     parts[target->wrong].plural, zf_io_choices_finish(&choices));
    }
    zf_io_list_free(list);
    return parts[target->wrong].step ? zf_io_in_step(parts[target->wrong].step, ZF_ERR_INVALID)
                                     : ZF_ERR_INVALID;
}
