/* A topology as YAML, an item to a line. */
#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>

#include "control/topology/private.h"
#include "control/topology/sections.h"

/* Whether every YAML reader takes the text as it is, and as a string. */
static bool is_plain_word(const char *text)
{
    static const char *const special[] = {"null", "true", "false", "yes", "no",
                                          "on",   "off",  "y",     "n"};

    for (size_t i = 0; i < ZF_COUNT(special); i++) {
        if (strcasecmp(text, special[i]) == 0)
            return false;
    }
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        bool letter = isalpha(*next) || *next >= 0x80;

        if (!letter &&
            (next == (const unsigned char *)text || (!isdigit(*next) && !strchr("_-./", *next))))
            return false;
    }
    return true;
}

static void print_word(const char *text, FILE *out)
{
    if (is_plain_word(text)) {
        fputs(text, out);
        return;
    }

    json_t *quoted = json_string(text);
    json_dumpf(quoted, out, JSON_ENCODE_ANY);
    json_decref(quoted);
}

static void print_list(const json_t *list, FILE *out)
{
    fputc('[', out);
    for (size_t i = 0; i < json_array_size(list); i++) {
        fputs(i ? ", " : "", out);
        print_word(json_string_value(json_array_get(list, i)), out);
    }
    fputc(']', out);
}

static void print_setting(const struct zf_key *key, const json_t *value, FILE *out)
{
    bool quantity =
        key->type <= ZF_KEY_PERCENT || key->type == ZF_KEY_IPV4 || key->type == ZF_KEY_IPV4_PREFIX;

    fprintf(out, "%s: ", key->name);
    if (json_is_array(value))
        print_list(value, out);
    else if (!json_is_string(value))
        json_dumpf(value, out, JSON_ENCODE_ANY);
    else if (quantity)
        fputs(json_string_value(value), out);
    else
        print_word(json_string_value(value), out);
}

static void print_inner(const struct zf_key *key, const json_t *settings, FILE *out)
{
    const char *before = "";

    fprintf(out, "%s: {", key->name);
    for (size_t i = 0; i < key->inner->key_count; i++) {
        const json_t *value = json_object_get(settings, key->inner->keys[i].name);

        if (!value)
            continue;
        fputs(before, out);
        print_setting(&key->inner->keys[i], value, out);
        before = ", ";
    }
    fputc('}', out);
}

static void print_settings(const struct zf_schema *schema, const json_t *item,
                           const char *separator, FILE *out)
{
    const char *before = "";

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        const json_t *value = json_object_get(item, key->name);

        if (!value || key->type == ZF_KEY_SECTION)
            continue;
        fputs(before, out);
        (key->inner ? print_inner : print_setting)(key, value, out);
        before = separator;
    }
}

static void print_item(const struct zf_schema *schema, const json_t *item, FILE *out)
{
    if (schema == &zf_link_schema && json_object_size(item) == 1) {
        print_list(json_object_get(item, "ends"), out);
    } else {
        fputc('{', out);
        print_settings(schema, item, ", ", out);
        fputc('}', out);
    }
    fputc('\n', out);
}

static void print_section(const json_t *file, const struct zf_schema *schema, const char *title,
                          FILE *out)
{
    json_t *section = json_object_get(file, title);

    if (json_object_size(section) || json_array_size(section))
        fprintf(out, "%s:\n", title);
    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at)) {
        fputs("  ", out);
        print_word(json_object_iter_key(at), out);
        fputs(": ", out);
        print_item(schema, json_object_iter_value(at), out);
    }
    for (size_t i = 0; i < json_array_size(section); i++) {
        fputs("  - ", out);
        print_item(schema, json_array_get(section, i), out);
    }
}

void zf_topology_print(const struct zf_topology *topology, FILE *out)
{
    json_t *file = zf_export(topology, true);

    print_settings(&zf_file_schema, file, "\n", out);
    fputc('\n', out);
    for (size_t i = 0; zf_section_at(i).title; i++)
        print_section(file, zf_section_at(i).schema, zf_section_at(i).title, out);
    json_decref(file);
}
