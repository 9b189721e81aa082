/* Names are matched by their form where they can be, so that a key added later is hidden too. */
#include "control/http/secrets.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* `joins` is an MGR-UUID. */
#define KEYS "*key", "*keys", "*secret*", "mgr_uuid", "joins"

static const char *const row_secrets[] = {KEYS, "file", NULL};
static const char *const file_secrets[] = {KEYS,    "*file",  "authority", "identit*",
                                           "audit", "source", "vdev",      "users",
                                           "group", "units",  NULL};
static const char *const sentences[] = {"why", "error", "detail", "refusal", "problem", NULL};

/* STRUCTURE.FIELD. A ledger holds Access Keys, and an R-Key Domain is a part of an R-Key. */
static const char *const field_secrets[] = {"*Key",        "*KeyMask", "*Nonce",       "*.MGRUUID",
                                            "*.PermitTag", "Ledger*",  "*RKD*.*Auth*", NULL};

static bool matches(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

static bool starts_with_uuid(const char *text)
{
    for (const char *form = "........-....-....-....-............"; *form; form++, text++)
        if (*form == '-' ? *text != '-' : !isxdigit((unsigned char)*text))
            return false;
    return true;
}

/* The manager quotes a register as "Core.MGRUUID at 0x1b0 reads 12ab", or "... reads 10 (0xa)". */
static void hide_quoted_registers(char *text)
{
    for (char *at = text; (at = strstr(at, " at 0x")); at++) {
        char *name = at, *value = strchrnul(at + strlen(" at "), ' ');

        while (name > text && name[-1] != ' ')
            name--;
        *at = '\0';
        bool secret = matches(name, field_secrets);
        *at = ' ';
        if (!secret || strncmp(value, " reads ", strlen(" reads ")) != 0)
            continue;
        value += strlen(" reads ");

        char *end = value + strspn(value, "0123456789abcdef");
        if (strncmp(end, " (0x", strlen(" (0x")) == 0)
            end += strcspn(end, ")") + (strchr(end, ')') != NULL);
        if (end > value) {
            *value = '*';
            memmove(value + 1, end, strlen(end) + 1);
        }
    }
}

void zf_http_hide_in_text(char *text)
{
    if (!text)
        return;
    hide_quoted_registers(text);
    for (; *text; text++)
        if (starts_with_uuid(text))
            memset(text, '*', 36);
}

static void hide_in_string(json_t *string)
{
    if (!json_is_string(string))
        return;

    char *text = zf_strdup(json_string_value(string));
    zf_http_hide_in_text(text);
    json_string_set(string, text);
    free(text);
}

static void hide_members(json_t *object, const char *const *secrets)
{
    const char *name;
    json_t *value;
    void *next;

    json_object_foreach_safe(object, next, name, value)
    {
        /* That a memory has a media file is no secret; where it lies is. */
        if (strcmp(name, "file") == 0 && json_is_string(value))
            json_string_set(value, "hidden");
        else if (matches(name, secrets))
            json_object_del(object, name);
        else if (json_is_object(value))
            hide_members(value, secrets);
        else if (json_is_string(value) && matches(name, sentences))
            hide_in_string(value);
    }
}

void zf_http_hide_in_rows(json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        hide_members(json_array_get(rows, i), row_secrets);
}

/* The members of a section are the user's names, and a component may well be called "key". */
void zf_http_hide_in_topology(json_t *file)
{
    const char *title;
    json_t *section;
    void *next;

    json_object_foreach_safe(file, next, title, section)
    {
        for (size_t i = 0; i < json_array_size(section); i++)
            hide_members(json_array_get(section, i), file_secrets);
        for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
            hide_members(json_object_iter_value(at), file_secrets);
        if (matches(title, file_secrets))
            json_object_del(file, title);
    }
}

/* The parts of a register are flags, such as the one that turns Access Keys on, and stay. */
static void hide_fields(const char *structure, json_t *fields)
{
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        char name[128];

        snprintf(name, sizeof(name), "%s.%s", structure, json_object_iter_key(at));
        if (matches(name, field_secrets))
            json_object_iter_set_new(fields, at, json_string("hidden"));
    }
}

void zf_http_hide_in_dump(json_t *dump)
{
    const json_t *structures = json_object_get(dump, "structures");
    const json_t *problems = json_object_get(dump, "problems");

    for (size_t i = 0; i < json_array_size(structures); i++) {
        const json_t *structure = json_array_get(structures, i);
        const json_t *entries = json_object_get(structure, "entries");
        const char *name = json_string_value(json_object_get(structure, "name"));

        hide_fields(name, json_object_get(structure, "fields"));
        for (size_t j = 0; j < json_array_size(entries); j++)
            hide_fields(name, json_object_get(json_array_get(entries, j), "fields"));
    }
    for (size_t i = 0; i < json_array_size(problems); i++)
        hide_in_string(json_array_get(problems, i));
}
