#include "control/topology/json_schema.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/io.h"
#include "control/topology/sections.h"

/* Editors read JSON's numbers as doubles. */
#define LARGEST_EXACT (UINT64_C(1) << 53)

#define PREFIXED "0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+"
#define NUMERAL "(" PREFIXED "|([0-9][0-9_]*(\\.[0-9_]+)?|\\.[0-9_]+)([eE][-+]?[0-9]+)?)"
#define IPV4 "[0-9]{1,3}(\\.[0-9]{1,3}){3}"

/* The spellings of base/text.c. */
#define TIME_UNITS "min|s|sec|ms|msec|us|usec|µs|μs|ns|nsec"
static const struct quantity {
    const char *units; /* in any letter case */
    bool needs_unit;   /* for anything but 0 */
    bool is_signed;
} quantities[] = {
    [ZF_KEY_NUMBER] = {""},
    [ZF_KEY_HEX] = {""},
    [ZF_KEY_SIZE] = {"(k|m|g|t|p)(ib?|ibytes?)?|(kibi|mebi|gibi|tebi|pebi)bytes?|b|bytes?"},
    [ZF_KEY_DURATION] = {TIME_UNITS, true},
    [ZF_KEY_RATE] = {"(k|m|g|t)?(bps|b/s|bit|bit/s)|k|m|g|t", true},
    [ZF_KEY_OFFSET] = {TIME_UNITS, true, true},
    [ZF_KEY_DRIFT] = {"ppm|ppb", true, true},
    [ZF_KEY_PERCENT] = {"%", true},
};

static const struct zf_schema *schema_of_section(const char *title)
{
    for (size_t i = 0; zf_section_at(i).title; i++)
        if (strcmp(zf_section_at(i).title, title) == 0)
            return zf_section_at(i).schema;
    return NULL;
}

/* JSON Schema's patterns have no flag for this. */
static char *in_any_case(const char *pattern)
{
    char *wide = zf_alloc(4 * strlen(pattern) + 1, 1), *end = wide;

    for (; *pattern; pattern++) {
        if (*pattern >= 'a' && *pattern <= 'z')
            end += sprintf(end, "[%c%c]", *pattern, toupper(*pattern));
        else
            *end++ = *pattern;
    }
    return wide;
}

/* The range of a number can be stated. That of text with a unit is left to the parser. */
static json_t *quantity_json(const struct zf_key *key)
{
    const struct quantity *quantity = &quantities[key->type];
    char *units = in_any_case(quantity->units);
    json_t *pattern =
        json_sprintf("^\\s*%s(" NUMERAL "\\s*(%s)%s)\\s*$", quantity->is_signed ? "[-+−]?" : "\\+?",
                     units, quantity->needs_unit ? "|0+" : "|" NUMERAL);
    uint64_t most = quantity->needs_unit ? 0 : key->max;

    free(units);
    if (key->min > most)
        return json_pack("{s:s, s:o}", "type", "string", "pattern", pattern);
    return json_pack("{s:[ss], s:o, s:I, s:o*}", "type", "integer", "string", "pattern", pattern,
                     "minimum", (json_int_t)key->min, "maximum",
                     most <= LARGEST_EXACT ? json_integer((json_int_t)most) : NULL);
}

/* Takes `choices`, a list with | between its words. */
static json_t *any_case_json(char *choices)
{
    char *pattern = in_any_case(choices);
    json_t *rule =
        json_pack("{s:s, s:o}", "type", "string", "pattern", json_sprintf("^(%s)$", pattern));

    free(pattern);
    free(choices);
    return rule;
}

/* Editors complete from the list, and name its words when one is wrong. */
static json_t *keyword_json(const struct zf_key *key)
{
    json_t *words = json_array();
    char *choices = zf_strdup("");

    for (const char *const *word = key->keywords; *word; word++) {
        char *longer = zf_format("%s%s%s", choices, *choices ? "|" : "", *word);

        free(choices);
        choices = longer;
        if (**word)
            json_array_append_new(words, json_string(*word));
    }
    return json_pack("{s:[{s:o}, o]}", "anyOf", "enum", words, any_case_json(choices));
}

/* To YAML, the name 7 is a number, and `true` is no text either. */
static json_t *text_json(const char *pattern)
{
    return json_pack("{s:[sss], s:s}", "type", "string", "number", "boolean", "pattern", pattern);
}

static json_t *string_json(const char *pattern)
{
    return json_pack("{s:s, s:s}", "type", "string", "pattern", pattern);
}

static json_t *name_json(void)
{
    json_t *name = text_json("^[^-\\s]\\S*$");

    json_object_set_new(name, "maxLength", json_integer(ZF_NAME_MAX));
    return name;
}

/* One may stand without brackets. */
static json_t *list_json(json_t *item)
{
    return json_pack("{s:[{s:[ss], s:O}, o]}", "anyOf", "type", "array", "null", "items", item,
                     item);
}

static json_t *pair_json(json_t *item)
{
    return json_pack("{s:s, s:o, s:i, s:i}", "type", "array", "items", item, "minItems", 2,
                     "maxItems", 2);
}

static json_t *reference_to(const struct zf_schema *schema)
{
    char *path = zf_format("#/definitions/%s", schema->noun);

    for (char *space; (space = strchr(path, ' '));)
        *space = '_';

    json_t *reference = json_pack("{s:s}", "$ref", path);
    free(path);
    return reference;
}

/* An empty one may be written as [], as {} or as nothing. */
static json_t *section_json(const struct zf_key *key)
{
    const struct zf_schema *schema = schema_of_section(key->name);

    if (schema == &zf_link_schema)
        return json_pack("{s:[sss], s:o, s:i}", "type", "array", "null", "object", "items",
                         reference_to(schema), "maxProperties", 0);

    json_t *section =
        json_pack("{s:[sss], s:i, s:o, s:o}", "type", "object", "null", "array", "maxItems", 0,
                  "propertyNames", name_json(), "additionalProperties", reference_to(schema));
    if (key->required)
        json_object_update_new(section,
                               json_pack("{s:s, s:i}", "type", "object", "minProperties", 1));
    return section;
}

/* With no default case, the compiler names a type that is missing here. */
static json_t *value_json(const struct zf_key *key)
{
    switch (key->type) {
    case ZF_KEY_NUMBER ... ZF_KEY_PERCENT:
        return quantity_json(key);
    case ZF_KEY_BOOLEAN:
        return json_pack("{s:[{s:s}, {s:[ii]}, o]}", "anyOf", "type", "boolean", "enum", 0, 1,
                         any_case_json(zf_strdup("true|false|yes|no|on|off|0|1")));
    case ZF_KEY_KEYWORD:
        return keyword_json(key);
    case ZF_KEY_KEYWORDS:
        return list_json(keyword_json(key));
    case ZF_KEY_COMPONENT:
        return key->list_offset ? list_json(name_json()) : name_json();
    case ZF_KEY_NAME:
    case ZF_KEY_NODE:
    case ZF_KEY_PORT:
        return name_json();
    case ZF_KEY_DEVICE:
        return text_json("^[^\\s/]+$");
    case ZF_KEY_VDEV:
        return string_json("^[^, ]");
    case ZF_KEY_PATH:
        return text_json(".");
    case ZF_KEY_ACCOUNT:
        return text_json("^[^-:, ][^:, ]*$");
    case ZF_KEY_ACCOUNTS:
        return list_json(text_json("^[^-:, ][^:, ]*$"));
    case ZF_KEY_UUID:
        return string_json("^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$");
    case ZF_KEY_MAC:
        return string_json("^[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}$");
    case ZF_KEY_IPV4:
        return string_json("^" IPV4 "$");
    case ZF_KEY_IPV4_PREFIX:
        return string_json("^" IPV4 "/[0-9]{1,2}$");
    case ZF_KEY_ENDS:
        return pair_json(text_json("^\\S+\\.(" PREFIXED "|[0-9_]+)$"));
    case ZF_KEY_VIA:
        return pair_json(name_json());
    case ZF_KEY_WRITERS:
    case ZF_KEY_READERS:
    case ZF_KEY_COMPONENTS:
        return list_json(name_json());
    case ZF_KEY_PORT_GUIDS:
    case ZF_KEY_CONTROLLERS:
        return zf_io_key_json_schema(key);
    case ZF_KEY_SETTINGS:
        return json_pack("{s:[o]}", "allOf", reference_to(key->inner));
    case ZF_KEY_SECTION:
        return section_json(key);
    }
    return NULL;
}

static json_t *property_json(const struct zf_schema *schema, const struct zf_key *key)
{
    const char *meaning = zf_key_meaning(schema, key);
    json_t *property = json_object();

    if (meaning)
        json_object_set_new(
            property, "description",
            json_sprintf("%s. For example, %s: %s", meaning, key->name, key->example));
    if (key->initial && key->type <= ZF_KEY_RATE)
        json_object_set_new(property, "default",
                            key->type == ZF_KEY_NUMBER
                                ? json_integer((json_int_t)key->initial)
                                : json_string(zf_value_text(key, key->initial).text));
    json_object_update_new(property, value_json(key));
    return property;
}

/* What zf_schema_kind() decides by. */
static json_t *is_of_kind(const struct zf_schema *schema, unsigned kind)
{
    if (schema == &zf_component_schema)
        return json_pack("{s:[s], s:{s:o}}", "required", "kind", "properties", "kind",
                         any_case_json(zf_strdup(zf_component_kind_name(kind))));

    json_t *is_udp = json_pack("{s:[s]}", "required", "address");
    return kind == ZF_PORT_KIND_UDP ? is_udp : json_pack("{s:o}", "not", is_udp);
}

/* The keys that this kind needs, and those that it may not have. */
static json_t *kind_json(const struct zf_schema *schema, unsigned kind)
{
    json_t *required = json_array(), *foreign = json_object();

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        if (!zf_key_applies(key, kind))
            json_object_set_new(foreign, key->name, json_false());
        else if (key->kinds && key->required >> kind & 1)
            json_array_append_new(required, json_string(key->name));
    }
    return json_pack("{s:o, s:{s:o, s:o}}", "if", is_of_kind(schema, kind), "then", "required",
                     required, "properties", foreign);
}

static json_t *settings_json(const struct zf_schema *schema)
{
    json_t *properties = json_object(), *required = json_array(), *rules = json_array();

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        json_object_set_new(properties, key->name, property_json(schema, key));
        if (key->required && !key->kinds)
            json_array_append_new(required, json_string(key->name));
    }
    for (unsigned kind = 0; schema->kind_phrases && schema->kind_phrases[kind]; kind++)
        json_array_append_new(rules, kind_json(schema, kind));
    if (schema == &zf_port_schema)
        json_array_append_new(rules, json_pack("{s:[{s:[s]}, {s:[s]}]}", "oneOf", "required",
                                               "device", "required", "vdev"));

    json_t *type =
        json_array_size(required) ? json_string("object") : json_pack("[ss]", "object", "null");
    json_t *settings = json_pack("{s:o, s:o, s:o, s:b}", "type", type, "properties", properties,
                                 "required", required, "additionalProperties", false);
    if (json_array_size(rules))
        json_object_set(settings, "allOf", rules);
    json_decref(rules);
    return settings;
}

static void define(json_t *definitions, const struct zf_schema *schema)
{
    json_t *reference = reference_to(schema);
    json_t *item = settings_json(schema);

    /* Unlike "anyOf", this has an editor report the fault in the form that was written. */
    if (schema->may_be_list || schema == &zf_link_schema)
        item = json_pack("{s:{s:s}, s:o, s:o}", "if", "type", "array", "then",
                         value_json(&schema->keys[0]), "else", item);
    json_object_set_new(
        definitions, strrchr(json_string_value(json_object_get(reference, "$ref")), '/') + 1, item);
    json_decref(reference);
}

json_t *zf_topology_json_schema(void)
{
    json_t *definitions = json_object();
    json_t *root =
        json_pack("{s:s, s:s, s:{s:b}}", "$schema", "http://json-schema.org/draft-07/schema#",
                  "title", "zfab topology file", "patternProperties", "^([xX]-|\\$schema$)", true);

    for (size_t i = 0; zf_section_at(i).title; i++)
        define(definitions, zf_section_at(i).schema);
    define(definitions, &zf_clock_schema);
    json_object_update_new(root, settings_json(&zf_file_schema));
    json_object_set_new(root, "definitions", definitions);
    return root;
}
