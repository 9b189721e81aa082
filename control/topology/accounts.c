/* A bridge's `users` and `group`. Only the node that hosts it can say whether they exist. */
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"
#include "control/topology/unicode.h"

enum {
    ACCOUNT_NAME_MAX = 255,
    USERS_MAX = 1024,
};

bool zf_account_is_id(const char *account, uint32_t *id)
{
    uint64_t value = 0;

    if (!account[0] || account[strspn(account, "0123456789")])
        return false;
    for (const char *digit = account; *digit && value < UINT32_MAX; digit++)
        value = value * 10 + (*digit - '0');
    *id = ZF_MIN(value, (uint64_t)UINT32_MAX);
    return true;
}

bool zf_read_account(struct zf_reader *reader, const char *text, const char **account)
{
    uint32_t id;

    if (!text[0] || text[0] == '-' || strpbrk(text, ":, ") || strlen(text) > ACCOUNT_NAME_MAX)
        return zf_fail(
            reader->error,
            "'%.80s' is not an account; give a name such as alice, or an ID such as 1001", text);
    if (zf_account_is_id(text, &id) && id == UINT32_MAX)
        return zf_fail(reader->error, "%.80s is out of range; use 0 to %u", text, UINT32_MAX - 1);
    *account = zf_store_string(reader->store, text);
    return zf_unicode_check_word(text, reader->error);
}

static bool read_listed_account(struct zf_reader *reader, const struct zf_key *key,
                                const struct zf_yaml *name, struct zf_index *listed,
                                const char **account)
{
    if (name->type != ZF_YAML_SCALAR)
        return zf_refuse(reader, name, "'%s' needs a list of accounts, as in '%s: %s'", key->name,
                         key->name, key->example);
    if (!zf_read_account(reader, name->text, account)) {
        zf_error_prefix(reader->error, "%s", key->name);
        return zf_blame(reader, name);
    }
    return zf_index_add_name(listed, *account, 0) == ZF_NONE ||
           zf_refuse(reader, name, "'%s' is listed twice in '%s'; keep one", *account, key->name);
}

bool zf_read_accounts(struct zf_reader *reader, const struct zf_key *key,
                      const struct zf_yaml *list, void *item)
{
    struct zf_account_list *accounts = (void *)((char *)item + key->offset);
    struct zf_topology_store *store = reader->store;
    uint32_t count = zf_yaml_list_count(list);

    if (count > USERS_MAX)
        return zf_refuse(reader, list, "'%s' passes the limit of %d accounts; use a 'group'",
                         key->name, USERS_MAX);

    const char **names = zf_alloc(count, sizeof(*names));
    *ZF_APPEND(store->strings, store->string_count) = (char *)names;
    *accounts = (struct zf_account_list){names, count};

    struct zf_index listed = {0};
    bool valid = true;
    for (uint32_t i = 0; valid && i < count; i++)
        valid = read_listed_account(reader, key, zf_yaml_list_item(list, i), &listed, &names[i]);
    zf_index_clear(&listed);
    return valid;
}
