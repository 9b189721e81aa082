#include "control/api/accounts.h"

#include <errno.h>
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"

/* A group's entry lists its members. */
#define ENTRY_ROOM (4 * ZF_MIB)

struct account {
    char *bridge;
    char *name;
    bool is_group;
    bool known;
    uint32_t id;
};

struct zf_accounts {
    atomic_uint holders;
    atomic_bool ready;
    struct account *items;
    size_t count;
};

static void add(struct zf_accounts *accounts, const char *bridge, const char *name, bool is_group)
{
    struct account *account = ZF_APPEND(accounts->items, accounts->count);

    *account = (struct account){zf_strdup(bridge), zf_strdup(name), is_group};
    account->known = zf_account_is_id(name, &account->id);
    if (!account->known)
        accounts->ready = false;
}

struct zf_accounts *zf_accounts_list(const struct zf_topology *topology, const char *node)
{
    struct zf_accounts *accounts = zf_alloc(1, sizeof(*accounts));

    accounts->holders = 1;
    accounts->ready = true;
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *bridge = &topology->components[i];

        if (strcmp(topology->nodes[bridge->node].name, node) != 0)
            continue;
        for (uint32_t j = 0; j < bridge->users.count; j++)
            add(accounts, bridge->name, bridge->users.items[j], false);
        if (bridge->group)
            add(accounts, bridge->name, bridge->group, true);
    }
    return accounts;
}

void zf_accounts_free(struct zf_accounts *accounts)
{
    if (!accounts || --accounts->holders)
        return;
    for (size_t i = 0; i < accounts->count; i++) {
        free(accounts->items[i].bridge);
        free(accounts->items[i].name);
    }
    free(accounts->items);
    free(accounts);
}

/* Its ID, or JSON's null. */
static json_t *look_up(const struct account *account, char *room)
{
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;

    if (account->is_group)
        getgrnam_r(account->name, &group, room, ENTRY_ROOM, &found_group);
    else
        getpwnam_r(account->name, &user, room, ENTRY_ROOM, &found_user);
    if (found_group)
        return json_integer(group.gr_gid);
    return found_user ? json_integer(user.pw_uid) : json_null();
}

void zf_accounts_look_up(struct zf_accounts *accounts)
{
    if (accounts->ready)
        return;

    json_t *answers[] = {json_object(), json_object()}; /* for users and for groups */
    char *room = zf_or_exit(malloc(ENTRY_ROOM));
    for (size_t i = 0; i < accounts->count; i++) {
        struct account *account = &accounts->items[i];
        json_t *ids = answers[account->is_group];

        if (account->known)
            continue;
        if (!json_object_get(ids, account->name))
            json_object_set_new(ids, account->name, look_up(account, room));
        account->known = json_is_integer(json_object_get(ids, account->name));
        account->id = json_integer_value(json_object_get(ids, account->name));
    }
    free(room);
    json_decref(answers[0]);
    json_decref(answers[1]);
    accounts->ready = true;
}

static void *look_up_and_leave(void *accounts)
{
    zf_accounts_look_up(accounts);
    zf_accounts_free(accounts);
    return NULL;
}

void zf_accounts_look_up_later(struct zf_accounts *accounts)
{
    pthread_t thread;

    if (accounts->ready)
        return;
    accounts->holders++;
    if (pthread_create(&thread, NULL, look_up_and_leave, accounts) == 0) {
        pthread_detach(thread);
        return;
    }
    accounts->holders--;
    zf_accounts_look_up(accounts);
}

bool zf_accounts_are_ready(const struct zf_accounts *accounts)
{
    return accounts->ready;
}

void zf_accounts_warn(const struct zf_accounts *accounts)
{
    struct zf_log_limit limit = {0};

    for (size_t i = 0; i < accounts->count; i++) {
        const struct account *account = &accounts->items[i];

        if (!account->known && zf_log_allowed(&limit, 1))
            zf_log(ZF_LOG_WARNING,
                   "%s names the %s '%s', which this machine does not have; correct it, or add the "
                   "account and apply the file again",
                   account->bridge, account->is_group ? "group" : "user", account->name);
    }
}

bool zf_accounts_are_empty(const struct zf_accounts *accounts)
{
    return !accounts->count;
}

json_t *zf_accounts_bridges(const struct zf_accounts *accounts, const struct zf_caller *caller)
{
    json_t *bridges = json_object();

    for (size_t i = 0; i < accounts->count; i++) {
        const struct account *account = &accounts->items[i];

        if (account->known && (account->is_group ? zf_caller_is_in_group(caller, account->id)
                                                 : caller->user == account->id))
            json_object_set_new(bridges, account->bridge, json_true());
    }
    return bridges;
}
