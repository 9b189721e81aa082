/* What an argument or an option's value can be, going by the name that help gives it. */
#include "control/cli/complete.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/api/show.h"
#include "control/cli/fetch_rows.h"
#include "control/generate/generate.h"
#include "include/zfab.h"

enum {
    PATIENCE_SECONDS = 2
};

/* Names that the running fabric has: a key of the rows of a `show` topic. */
static const struct live_names {
    const char *placeholders;
    const char *topic;
    const char *key;
    const char *kind; /* of the rows that count, or NULL for all */
} live_names[] = {
    {"COMPONENT|FROM|TO", "components", "name"},
    {"BRIDGE|MEMBER|PEER", "components", "name", "bridge"},
    {"REGION|SOURCE|DESTINATION", "regions", "name"},
    {"A.i|INTERFACE", "links", "ends"},
    {"PARTITION", "partitions", "name"},
    {"GROUP", "multicast", "name"},
    {"LEASE", "leases", "name"},
    {"PORT", "ports", "name"},
};

/* Words that only a command's description lists. A test holds them to it. */
static const struct {
    const char *owner;
    const char *placeholder;
    const char *choices;
} fixed_words[] = {
    {"atomic", "OPERATION", "add|swap|cas|and|or|xor|min|max|fetch"},
    {"bench", "SCENARIO", "relay|read|write"},
    {"component power", "STATE", "up|low|deep|down"},
};

void zf_complete_offer(const struct zf_completing *completion, const char *word,
                       const char *summary)
{
    if (word && strncmp(word, completion->typed, strlen(completion->typed)) == 0 &&
        !strpbrk(word, "\t\n"))
        printf("%s%s%s%s\n", completion->lead, word, summary ? "\t" : "", summary ? summary : "");
}

static bool is_one_of(const char *word, const char *choices)
{
    for (; *choices; choices += *choices == '|') {
        size_t length = strcspn(choices, "|");

        if (strlen(word) == length && strncasecmp(word, choices, length) == 0)
            return true;
        choices += length;
    }
    return false;
}

static void offer_choices(const struct zf_completing *completion, const char *choices)
{
    char *copy = zf_strdup(choices);

    for (char *rest = copy; rest;)
        zf_complete_offer(completion, strsep(&rest, "|"), NULL);
    free(copy);
}

static void offer_row(const struct zf_completing *completion, const struct live_names *names,
                      const json_t *row)
{
    const json_t *value = json_object_get(row, names->key);
    const char *kind = zf_json_member(row, "kind");

    if (names->kind && (!kind || strcmp(kind, names->kind) != 0))
        return;
    zf_complete_offer(completion, json_string_value(value), kind);
    for (size_t i = 0; i < json_array_size(value); i++)
        zf_complete_offer(completion, json_string_value(json_array_get(value, i)), NULL);
}

/* With no node, or one that refuses, there is nothing to offer and nothing to say. */
static void offer_live(const struct zf_completing *completion, const struct live_names *names)
{
    struct zf_error ignored;

    /* A node that hangs must not take the user's prompt with it. */
    alarm(PATIENCE_SECONDS);

    struct zf_client *client = zf_client_open(completion->socket, 0, &ignored);
    json_t *rows = client ? zf_fetch_rows(client, names->topic, NULL, NULL, &ignored) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        offer_row(completion, names, json_array_get(rows, i));
    json_decref(rows);
    zf_client_close(client);
    alarm(0);
}

static void offer_targets(const struct zf_completing *completion)
{
    struct zf_host *host;
    struct zf_io_list *list = NULL;
    const struct zf_io_entry *entry;

    alarm(PATIENCE_SECONDS);
    if (!zf_connect(completion->socket, NULL, &host))
        zf_io_list(host, &list);
    for (size_t i = 0; (entry = zf_io_list_entry(list, i)); i++)
        zf_complete_offer(completion, entry->target, entry->component);
    zf_io_list_free(list);
    zf_disconnect(host);
    alarm(0);
}

static void offer_named(const struct zf_completing *completion, const char *name, const char *owner)
{
    if (is_one_of(name, "FILE|PATH|IMAGE|PAYLOAD"))
        puts("\tfiles");
    if (is_one_of(name, "DIR|DIRECTORY"))
        puts("\tdirectories");
    if (is_one_of(name, "TARGET"))
        offer_targets(completion);
    if (is_one_of(name, "TOPIC"))
        for (const struct zf_topic *topic = zf_topics; topic->name; topic++)
            zf_complete_offer(completion, topic->name, topic->summary);
    if (is_one_of(name, "SHAPE"))
        for (const struct zf_shape *shape = zf_shapes; shape->name; shape++)
            zf_complete_offer(completion, shape->name, shape->summary);
    for (size_t i = 0; i < ZF_COUNT(fixed_words); i++)
        if (is_one_of(name, fixed_words[i].placeholder) && is_one_of(owner, fixed_words[i].owner))
            offer_choices(completion, fixed_words[i].choices);
    for (size_t i = 0; i < ZF_COUNT(live_names); i++)
        if (is_one_of(name, live_names[i].placeholders))
            offer_live(completion, &live_names[i]);
}

/* "REGION" for "[REGION...]" or "REGION,...", and "FILE" for "FILE|-|HEX...". */
static char *bare_name(const char *placeholder)
{
    const char *start = placeholder + (placeholder[0] == '[');
    const char *dots = strstr(start, "...");
    size_t length = strcspn(start, " ,|]");

    return zf_format("%.*s", (int)(dots ? ZF_MIN(length, (size_t)(dots - start)) : length), start);
}

void zf_complete_value(const struct zf_completing *completion, const char *placeholder,
                       const char *owner)
{
    if (islower((unsigned char)placeholder[0])) {
        offer_choices(completion, placeholder);
        return;
    }

    char *name = bare_name(placeholder);
    if (strcmp(name, "NAME") == 0) {
        free(name);
        name = bare_name(owner);
    }
    offer_named(completion, name, owner);
    free(name);
}
