/* A key's single value, from text to its field. */
#include <inttypes.h>
#include <net/if.h>
#include <string.h>
#include <strings.h>
#include <uuid/uuid.h>

#include "control/topology/private.h"
#include "control/topology/unicode.h"

struct zf_text zf_value_text(const struct zf_key *key, uint64_t value)
{
    struct zf_text out;

    if (key->type == ZF_KEY_SIZE)
        return zf_size_text(value);
    if (key->type == ZF_KEY_DURATION)
        return zf_duration_text(value);
    if (key->type == ZF_KEY_RATE)
        return zf_rate_text(value);
    if (key->type == ZF_KEY_OFFSET)
        return zf_offset_text((int64_t)value);
    if (key->type == ZF_KEY_DRIFT)
        return zf_drift_text((int64_t)value);
    snprintf(out.text, sizeof(out.text), key->type == ZF_KEY_HEX ? "0x%" PRIx64 : "%" PRIu64,
             value);
    return out;
}

static bool read_number(const struct zf_key *key, const char *text, void *item,
                        struct zf_error *error)
{
    static bool (*const parsers[])(const char *, uint64_t *, struct zf_error *) = {
        [ZF_KEY_NUMBER] = zf_parse_number, [ZF_KEY_HEX] = zf_parse_number,
        [ZF_KEY_SIZE] = zf_parse_size,     [ZF_KEY_DURATION] = zf_parse_duration,
        [ZF_KEY_RATE] = zf_parse_rate,
    };
    uint64_t value;

    if (!parsers[key->type](text, &value, error))
        return false;
    if (value < key->min || value > key->max)
        return zf_fail(error, "%.80s is out of range; use %s to %s", text,
                       zf_value_text(key, key->min).text, zf_value_text(key, key->max).text);
    zf_key_store(key, item, value);
    return true;
}

static bool read_signed(const struct zf_key *key, const char *text, int64_t *value,
                        struct zf_error *error)
{
    if (!(key->type == ZF_KEY_OFFSET ? zf_parse_offset : zf_parse_drift)(text, value, error))
        return false;
    return (uint64_t)imaxabs(*value) <= key->max ||
           zf_fail(error, "%.80s is out of range; use %s to %s", text,
                   zf_value_text(key, -key->max).text, zf_value_text(key, key->max).text);
}

static bool find_word(const char *const *words, const char *text, size_t *index)
{
    for (*index = 0; text[0] && words[*index]; ++*index) {
        if (strcasecmp(words[*index], text) == 0)
            return true;
    }
    return false;
}

static bool read_keyword(const struct zf_key *key, const char *text, void *item,
                         struct zf_error *error)
{
    size_t index;

    if (!find_word(key->keywords, text, &index)) {
        zf_error_set(error, "unknown value '%.80s'", text);
        zf_suggest_word(text, key->keywords, error);
        return false;
    }
    zf_key_store(key, item,
                 key->type == ZF_KEY_KEYWORDS ? zf_key_load(key, item) | 1U << index : index);
    return true;
}

static bool read_boolean(const char *text, bool *value, struct zf_error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    size_t index;

    if (!find_word(words, text, &index))
        return zf_fail(error, "'%.80s' is neither true nor false", text);
    *value = index % 2;
    return true;
}

static bool read_device(struct zf_reader *reader, const char *text, const char **device)
{
    struct zf_text pci;

    if (zf_parse_pci_address(text, &pci))
        text = pci.text;
    else if (!text[0] || strlen(text) >= IFNAMSIZ || strpbrk(text, "/:"))
        return zf_fail(reader->error,
                       "'%.80s' is neither an interface name (at most %d bytes, with no '/' or "
                       "':') nor a PCI address such as 0000:3b:00.0",
                       text, IFNAMSIZ - 1);
    *device = zf_store_string(reader->store, text);
    return zf_unicode_check_word(text, reader->error);
}

static bool is_printable(const char *text)
{
    char printable[ZF_DOCUMENT_MAX_SCALAR + 1];

    snprintf(printable, sizeof(printable), "%s", text);
    zf_unicode_make_printable(printable);
    return strcmp(printable, text) == 0;
}

static bool read_path(struct zf_reader *reader, const char *text, const char **path)
{
    if (!text[0] || !is_printable(text))
        return zf_fail(reader->error, "'%.80s' is not the name of a file", text);
    *path = zf_store_string(reader->store, text);
    return true;
}

/* The arguments are DPDK's to judge, and may hold paths with spaces. */
static bool read_vdev(struct zf_reader *reader, const char *text, const char **vdev)
{
    if (!is_printable(text) || strcspn(text, ", ") == 0)
        return zf_fail(reader->error,
                       "'%.80s' is not a DPDK device string such as \"net_memif0,role=server\"",
                       text);
    *vdev = zf_store_string(reader->store, text);
    return true;
}

static bool read_name(struct zf_reader *reader, const struct zf_key *key, const char *text,
                      const char **name)
{
    /* The keys that name an item, which is looked up only when all have been read. */
    static const char *const nouns[][2] = {
        {"far_side", "component"}, {"presents", "region"}, {"partition", "partition"}};

    for (size_t i = 0; i < ZF_COUNT(nouns); i++)
        if (strcmp(key->name, nouns[i][0]) == 0)
            text = zf_declared_spelling(reader, nouns[i][1], text);
    *name = zf_store_string(reader->store, text);
    return zf_unicode_check_name(*name, reader->error);
}

static bool read_reference(struct zf_reader *reader, const struct zf_key *key, const char *text,
                           uint32_t *index)
{
    if (key->type == ZF_KEY_PORT)
        *index = zf_topology_find_port(reader->topology, zf_declared_spelling(reader, "port", text),
                                       reader->error);
    else if (key->type == ZF_KEY_COMPONENT)
        *index = zf_topology_find_component(
            reader->topology, zf_declared_spelling(reader, "component", text), reader->error);
    else if (zf_unicode_check_name(text, reader->error))
        *index = zf_store_node(reader->store, text);
    else
        return false;
    return *index != ZF_NONE;
}

bool zf_read_value(struct zf_reader *reader, const struct zf_key *key, const char *text, void *item)
{
    void *field = (char *)item + key->offset;

    if (key->given_offset)
        *((bool *)item + key->given_offset) = true;
    if (key->type <= ZF_KEY_RATE)
        return read_number(key, text, item, reader->error);

    switch (key->type) {
    case ZF_KEY_OFFSET:
    case ZF_KEY_DRIFT:
        return read_signed(key, text, field, reader->error);
    case ZF_KEY_PERCENT:
        return zf_parse_percent(text, field, reader->error);
    case ZF_KEY_BOOLEAN:
        return read_boolean(text, field, reader->error);
    case ZF_KEY_KEYWORD:
    case ZF_KEY_KEYWORDS:
        return read_keyword(key, text, item, reader->error);
    case ZF_KEY_NAME:
        return read_name(reader, key, text, field);
    case ZF_KEY_DEVICE:
        return read_device(reader, text, field);
    case ZF_KEY_VDEV:
        return read_vdev(reader, text, field);
    case ZF_KEY_PATH:
        return read_path(reader, text, field);
    case ZF_KEY_ACCOUNT:
        return zf_read_account(reader, text, field);
    case ZF_KEY_UUID:
        return uuid_parse(text, field) == 0 ||
               zf_fail(reader->error, "'%.80s' is not a UUID such as %s; 'uuidgen' makes one", text,
                       key->example);
    case ZF_KEY_MAC:
        return zf_parse_mac(text, field, reader->error);
    case ZF_KEY_IPV4:
        return zf_parse_ipv4(text, field, reader->error);
    case ZF_KEY_IPV4_PREFIX:
        return zf_parse_ipv4_prefix(text, field, reader->error);
    default:
        return read_reference(reader, key, text, field);
    }
}

bool zf_impairment_read(struct zf_impairment_spec *impairments, const char *name, const char *text,
                        struct zf_error *error)
{
    const struct zf_key *key = zf_schema_find(&zf_link_schema, name);
    struct zf_link_spec link = {.impairments = *impairments};

    if (!key || key->type > ZF_KEY_PERCENT)
        return zf_fail(error, "there is no such impairment");

    bool unlimited = key->type == ZF_KEY_RATE &&
                     zf_parse_rate(text, &link.impairments.rate, error) && !link.impairments.rate;
    if (!unlimited && !zf_read_value(&(struct zf_reader){.error = error}, key, text, &link))
        return false;
    *impairments = link.impairments;
    return true;
}
