#include "control/topology/document.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "control/topology/index.h"
#include "control/topology/source.h"
#include "control/topology/syntax.h"
#include "control/topology/topology.h"
#include "control/topology/warnings.h"

#define STANDARD_TAGS "tag:yaml.org,2002:"

/* libyaml's own loader bounds neither nesting nor aliases, so the tree is built from events. */
struct builder {
    struct zf_document *document;
    struct zf_yaml *open[ZF_DOCUMENT_MAX_DEPTH];
    uint32_t depth;
    uint32_t expanded;
    uint32_t expanded_text;
    struct zf_index anchor_names;
    const struct zf_yaml **anchors;
    uint32_t anchor_count;
    struct zf_position *at;
    struct zf_error *error;
    struct zf_warnings *warnings;
};

static struct zf_yaml *new_value(struct builder *builder, enum zf_yaml_type type, const char *text)
{
    struct zf_document *document = builder->document;
    size_t size = strlen(text) + 1;
    struct zf_yaml *value = zf_alloc(1, sizeof(*value) + size);

    value->type = type;
    value->at = *builder->at;
    memcpy(value->text, text, size);
    *ZF_APPEND(document->values, document->value_count) = value;
    return value;
}

static void append(struct zf_yaml *parent, const struct zf_yaml *item)
{
    *ZF_APPEND(parent->items, parent->count) = item;
}

static bool count_values(struct builder *builder, uint32_t count)
{
    builder->expanded += count;
    if (builder->expanded > ZF_DOCUMENT_MAX_VALUES)
        return zf_fail(builder->error,
                       "the file passes the limit of %d values, with any aliases expanded",
                       ZF_DOCUMENT_MAX_VALUES);
    return true;
}

/* Each use of a path or an account gets a copy. */
static bool count_text(struct builder *builder, const struct zf_yaml *value)
{
    builder->expanded_text += value->text_weight;
    if (builder->expanded_text > ZF_DOCUMENT_MAX_TEXT)
        return zf_fail(builder->error,
                       "the file passes the limit of %llu MiB of text in long values, with any "
                       "aliases expanded",
                       ZF_DOCUMENT_MAX_TEXT / ZF_MIB);
    return true;
}

static bool attach(struct builder *builder, const struct zf_yaml *value)
{
    struct zf_document *document = builder->document;

    if (builder->depth) {
        struct zf_yaml *parent = builder->open[builder->depth - 1];

        if (parent->type == ZF_YAML_MAP && parent->count % 2 == 0 && value->type >= ZF_YAML_LIST)
            return zf_fail(builder->error, "a key must be a name, not a list or a mapping%s",
                           parent->count || value->type == ZF_YAML_LIST
                               ? ""
                               : "; if this is a template's {{ }}, fill it in first");
        append(parent, value);
    } else if (value->type != ZF_YAML_NULL) {
        if (document->root)
            return zf_fail(builder->error, "this starts a second YAML document, but a file holds "
                                           "one fabric; remove the '---' or split the file");
        document->root = value;
    }
    return true;
}

/* A later anchor of the same name replaces the earlier one. */
static void define_anchor(struct builder *builder, const char *name, const struct zf_yaml *value)
{
    uint32_t known = zf_index_add_name(&builder->anchor_names, name, builder->anchor_count);

    if (known == ZF_NONE)
        *ZF_APPEND(builder->anchors, builder->anchor_count) = value;
    else
        builder->anchors[known] = value;
}

/* The values of the other standard tags are not what they seem. */
static bool is_plain_tag(const char *tag)
{
    static const char *const types[] = {"str",  "int", "float", "bool",
                                        "null", "seq", "map",   "merge"};

    for (size_t i = 0; i < ZF_COUNT(types); i++)
        if (strncmp(tag, STANDARD_TAGS, strlen(STANDARD_TAGS)) == 0 &&
            strcmp(tag + strlen(STANDARD_TAGS), types[i]) == 0)
            return true;
    return strcmp(tag, "!") == 0;
}

static bool check_tag(struct builder *builder, const char *tag)
{
    if (is_plain_tag(tag))
        return true;
    if (strncmp(tag, STANDARD_TAGS, strlen(STANDARD_TAGS)) != 0)
        return zf_fail(builder->error, "the tag '%.60s' means nothing here; remove it", tag);
    zf_warn(builder->warnings, *builder->at,
            "the tag '!!%.60s' is ignored, and its value is read as it stands; remove the tag",
            tag + strlen(STANDARD_TAGS));
    return true;
}

static bool add_value(struct builder *builder, struct zf_yaml *value, const yaml_char_t *anchor,
                      const yaml_char_t *tag)
{
    if (tag && !check_tag(builder, (const char *)tag))
        return false;
    value->is_anchored = anchor;
    if (anchor)
        define_anchor(builder, (const char *)anchor, value);
    return count_values(builder, 1) && count_text(builder, value) && attach(builder, value);
}

static bool is_null(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;

    if (tag && !text[0] && strcmp(tag, YAML_NULL_TAG) == 0)
        return true;
    return event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    size_t length = event->data.scalar.length;
    bool is_block = event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE ||
                    event->data.scalar.style == YAML_FOLDED_SCALAR_STYLE;

    if (length > ZF_DOCUMENT_MAX_SCALAR)
        return zf_fail(builder->error, "this value is longer than the limit of %d bytes",
                       ZF_DOCUMENT_MAX_SCALAR);
    if (strlen(text) != length)
        return zf_fail(builder->error, "this value has a NUL character in it; remove it");

    struct zf_yaml *value =
        new_value(builder, is_null(event) ? ZF_YAML_NULL : ZF_YAML_SCALAR, text);
    value->weight = 1;
    value->text_weight = length - ZF_MIN(length, (size_t)ZF_DOCUMENT_FREE_TEXT);
    /* After | or >, YAML counts the end of the last line as part of the value. */
    while (is_block && length && text[length - 1] == '\n')
        value->text[--length] = '\0';
    return add_value(builder, value, event->data.scalar.anchor, event->data.scalar.tag);
}

static bool add_alias(struct builder *builder, const char *name)
{
    uint32_t known = zf_index_find_name(&builder->anchor_names, name);

    if (known >= builder->anchor_count)
        return zf_fail(builder->error, "no anchor '&%.60s' comes before this alias", name);

    const struct zf_yaml *value = builder->anchors[known];
    if (!value->weight)
        return zf_fail(builder->error, "the alias '*%.60s' is inside what it stands for", name);
    return count_values(builder, value->weight) && count_text(builder, value) &&
           attach(builder, value);
}

static bool open_collection(struct builder *builder, enum zf_yaml_type type,
                            const yaml_char_t *anchor, const yaml_char_t *tag)
{
    struct zf_yaml *value = new_value(builder, type, "");

    if (builder->depth == ZF_DOCUMENT_MAX_DEPTH)
        return zf_fail(builder->error, "this is nested deeper than the limit of %d levels",
                       ZF_DOCUMENT_MAX_DEPTH);
    if (!add_value(builder, value, anchor, tag))
        return false;
    builder->open[builder->depth++] = value;
    return true;
}

/* In {size: 1,5GiB} YAML sees the value 1, then a key 5GiB with no value. */
static bool is_split_number(const struct zf_yaml *before, const struct zf_yaml *key,
                            const struct zf_yaml *value)
{
    size_t length = strlen(before->text);

    return value->type == ZF_YAML_NULL && isdigit((unsigned char)key->text[0]) && length &&
           strspn(before->text, "0123456789,") == length && key->at.line == before->at.line &&
           key->at.column == before->at.column + length + 1 && length < 32;
}

/* Puts such numbers together again, so that the message is about the comma. */
static void join_split_numbers(struct builder *builder, struct zf_yaml *map)
{
    uint32_t kept = ZF_MIN(map->count, 2);

    for (uint32_t i = kept; i < map->count; i += 2) {
        const struct zf_yaml *before = map->items[kept - 1];

        if (is_split_number(before, map->items[i], map->items[i + 1])) {
            char *text = zf_format("%s,%s", before->text, map->items[i]->text);

            *builder->at = before->at;
            map->items[kept - 1] = new_value(builder, ZF_YAML_SCALAR, text);
            free(text);
        } else {
            map->items[kept++] = map->items[i];
            map->items[kept++] = map->items[i + 1];
        }
    }
    map->count = kept;
}

/* Checks the map's own keys, and takes out the merge key. */
static bool index_keys(struct builder *builder, struct zf_yaml *map, struct zf_index *keys,
                       const struct zf_yaml **merged)
{
    for (uint32_t i = 0; i < map->count; i += 2) {
        const struct zf_yaml *key = map->items[i];
        const struct zf_yaml *value = map->items[i + 1];
        uint32_t first_line = zf_index_add_name(keys, key->text, key->at.line);

        if (first_line != ZF_NONE) {
            *builder->at = key->at;
            return zf_fail(builder->error, "the key '%.80s' is repeated (first on line %u); %s",
                           key->text, first_line,
                           strcmp(key->text, "<<") ? "remove or rename one"
                                                   : "merge several as in '<<: [*first, *second]'");
        }
        if (strcmp(key->text, "<<") == 0) {
            *merged = value;
        } else {
            map->items[map->own_count++] = key;
            map->items[map->own_count++] = value;
        }
    }
    map->count = map->own_count;
    return true;
}

static bool merge(struct builder *builder, struct zf_yaml *map, struct zf_index *keys,
                  const struct zf_yaml *merged)
{
    bool several = merged->type == ZF_YAML_LIST;

    for (uint32_t i = 0; i < (several ? merged->count : 1); i++) {
        const struct zf_yaml *source = several ? merged->items[i] : merged;

        if (source->type != ZF_YAML_MAP) {
            *builder->at = map->at;
            return zf_fail(builder->error, "'<<' merges a mapping or a list of mappings, as in "
                                           "'<<: *defaults'");
        }
        /* The copies count too, or nested merges would multiply the work unseen. */
        if (!count_values(builder, source->count))
            return false;
        for (uint32_t k = 0; k < source->count; k += 2) {
            if (zf_index_add_name(keys, source->items[k]->text, 0) == ZF_NONE) {
                append(map, source->items[k]);
                append(map, source->items[k + 1]);
            }
        }
    }
    return true;
}

static bool close_collection(struct builder *builder)
{
    struct zf_yaml *value = builder->open[--builder->depth];
    const struct zf_yaml *merged = NULL;
    struct zf_index keys = {0};

    value->weight = 1;
    for (uint32_t i = 0; i < value->count; i++) {
        value->weight += value->items[i]->weight;
        value->text_weight += value->items[i]->text_weight;
    }
    if (value->type == ZF_YAML_LIST)
        return true;

    join_split_numbers(builder, value);
    bool valid = index_keys(builder, value, &keys, &merged) &&
                 (!merged || merge(builder, value, &keys, merged));
    zf_index_clear(&keys);
    return valid;
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    *builder->at = zf_syntax_position(event->start_mark);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder, ZF_YAML_LIST, event->data.sequence_start.anchor,
                               event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder, ZF_YAML_MAP, event->data.mapping_start.anchor,
                               event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return builder->depth && close_collection(builder);
    default:
        return true;
    }
}

static bool take_events(struct builder *builder, yaml_parser_t *parser, const char *text)
{
    for (;;) {
        yaml_event_t event;

        if (!yaml_parser_parse(parser, &event)) {
            zf_syntax_explain(parser, text, builder->at, builder->error);
            return false;
        }

        bool last = event.type == YAML_STREAM_END_EVENT;
        bool valid = take_event(builder, &event);
        yaml_event_delete(&event);
        if (last || !valid)
            return valid;
    }
}

/* libyaml compares each %TAG directive with all those before it, and reports none until the end. */
static bool check_directives(const char *text, struct zf_error *error)
{
    unsigned count = 0;

    for (; *text; text++) {
        if (*text == '%' && strncmp(text, "%TAG", 4) == 0 && ++count > ZF_DOCUMENT_MAX_DIRECTIVES)
            return zf_fail(error, "the file passes the limit of %d %%TAG directives; remove them",
                           ZF_DOCUMENT_MAX_DIRECTIVES);
    }
    return true;
}

static bool build(struct builder *builder, const char *text, size_t length)
{
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser))
        return zf_fail(builder->error, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);

    bool valid = take_events(builder, &parser, text);
    yaml_parser_delete(&parser);
    zf_index_clear(&builder->anchor_names);
    free(builder->anchors);
    return valid;
}

bool zf_document_parse(struct zf_document *document, const char *bytes, size_t length,
                       struct zf_warnings *warnings, struct zf_position *at, struct zf_error *error)
{
    struct builder builder = {.document = document, .at = at, .error = error, .warnings = warnings};

    *at = (struct zf_position){1, 1};
    if (length > ZF_DOCUMENT_MAX_BYTES)
        return zf_fail(error, "the file is larger than the limit of %llu MiB",
                       ZF_DOCUMENT_MAX_BYTES / ZF_MIB);

    char *text = document->text = zf_source_decode(bytes, &length, error);
    bool valid = text && check_directives(text, error) && build(&builder, text, length);
    if (valid && !document->root) {
        *at = (struct zf_position){1, 1};
        return zf_fail(error, "the file is empty; a topology needs at least 'components'");
    }
    return valid;
}

void zf_document_free(struct zf_document *document)
{
    for (uint32_t i = 0; i < document->value_count; i++) {
        free(document->values[i]->items);
        free(document->values[i]);
    }
    free(document->values);
    free(document->text);
}

const struct zf_yaml *zf_yaml_get(const struct zf_yaml *map, const char *key)
{
    for (uint32_t i = 0; map->type == ZF_YAML_MAP && i < map->count; i += 2) {
        if (strcasecmp(map->items[i]->text, key) == 0)
            return map->items[i + 1];
    }
    return NULL;
}
