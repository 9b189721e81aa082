/* What a guest sees of the node's answers: the fabric's shape, and its own keys and traffic. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/api/guests.h"

/* Whether the guest is to see the row, which it may first change. */
typedef bool row_judge(const struct zf_caller *caller, json_t *row);

static void keep_rows(const struct zf_caller *caller, json_t *result, const char *key,
                      row_judge *judge)
{
    const json_t *rows = json_object_get(result, key);
    json_t *kept = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++)
        if (judge(caller, json_array_get(rows, i)))
            json_array_append(kept, json_array_get(rows, i));
    json_object_set_new(result, key, kept);
}

static void blank(json_t *row, const char *key)
{
    if (json_object_get(row, key))
        json_object_set_new(row, key, json_null());
}

/* Whether "A.i" is an interface of one of the guest's bridges. `name` may be NULL. */
static bool has_interface(const struct zf_caller *caller, const char *name)
{
    const char *dot = name ? strrchr(name, '.') : NULL;

    return dot && json_object_getn(caller->bridges, name, dot - name);
}

static bool lists_own(const struct zf_caller *caller, const json_t *row, const char *key)
{
    const json_t *names = json_object_get(row, key);

    for (size_t i = 0; i < json_array_size(names); i++)
        if (zf_caller_has_bridge(caller, json_string_value(json_array_get(names, i))))
            return true;
    return false;
}

static bool is_revoked(const json_t *row, const json_t *name)
{
    const json_t *revoked = json_object_get(row, "revoked");

    for (size_t i = 0; i < json_array_size(revoked); i++)
        if (json_equal(json_array_get(revoked, i), name))
            return true;
    return false;
}

/* Keys are replaced so that a bridge which is revoked or in quarantine no longer has them. */
static bool lists_key_holder(const struct zf_caller *caller, const json_t *row, const char *key)
{
    const json_t *names = json_object_get(row, key);

    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_object_get(caller->trusted, json_string_value(json_array_get(names, i))) &&
            !is_revoked(row, json_array_get(names, i)))
            return true;
    return false;
}

static bool is_anyones(ZF_UNUSED const struct zf_caller *caller, ZF_UNUSED json_t *row)
{
    return true;
}

static bool is_own_component(const struct zf_caller *caller, json_t *row)
{
    return zf_caller_has_bridge(caller, zf_json_member(row, "component"));
}

static bool is_own_grant(const struct zf_caller *caller, json_t *row)
{
    const char *holder = zf_json_member(row, "holder");

    if (!json_object_get(caller->trusted, holder))
        blank(row, "rkey");
    return zf_caller_has_bridge(caller, holder);
}

static bool is_own_place(const struct zf_caller *caller, json_t *row)
{
    return has_interface(caller, zf_json_member(row, "where"));
}

static bool has_own_member(const struct zf_caller *caller, json_t *row)
{
    if (!lists_key_holder(caller, row, "members"))
        blank(row, "akey");
    return lists_own(caller, row, "members");
}

/* Where others read a region, the key for reading is theirs. */
static bool is_own_region(const struct zf_caller *caller, json_t *row)
{
    bool writes = lists_key_holder(caller, row, "read_write");
    bool has_readers = json_array_size(json_object_get(row, "read_only"));

    if (!writes)
        blank(row, "rw_rkey");
    if (has_readers ? !lists_key_holder(caller, row, "read_only") : !writes)
        blank(row, "ro_rkey");
    return lists_own(caller, row, "read_write") || lists_own(caller, row, "read_only");
}

static bool is_own_lease(const struct zf_caller *caller, json_t *row)
{
    if (!zf_caller_has_bridge(caller, zf_json_member(row, "holder")))
        blank(row, "id");
    return lists_own(caller, row, "lessees");
}

static const struct view {
    const char *topic;
    row_judge *judge;
    /*
     * Of rows that tell of others too, so that a new key shows nothing by accident. NULL for all.
     */
    const char *keys;
} views[] = {
    {"components", is_anyones, " name kind subnet cid state node quarantined "},
    {"links", is_anyones,
     " ends state disabled loss corrupt duplicate delay jitter rate seed penalty held opclass "},
    {"managers", is_anyones, " component role active state node takeovers "},
    {"regions", is_own_region,
     " name memory subnet cid address size ro_rkey rw_rkey read_write read_only revoked way "
     "interleave "},
    {"leases", is_own_lease, " name kind size state holder id left_ms lessees "},
    {"partitions", has_own_member, " name akey members "},
    {"multicast", has_own_member, " name mgid partition origin members unreached tree "},
    {"control", is_own_grant, " component group holder access rkey active "},
    {"drops", is_own_place},
    {"counters", is_own_place},
    {"routes", is_own_component},
    {"discovery", is_own_component},
    {"time", is_own_component},
    {"events", is_own_component},
};

static void keep_keys(json_t *row, const char *keys)
{
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
        char *word = zf_format(" %s ", json_object_iter_key(at));

        if (!strstr(keys, word))
            json_object_iter_set_new(row, at, json_null());
        free(word);
    }
}

static void censor_rows(const struct zf_caller *caller, const void *rule, json_t *result)
{
    const struct view *view = rule;

    keep_rows(caller, result, "rows", view->judge);

    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; view->keys && i < json_array_size(rows); i++)
        keep_keys(json_array_get(rows, i), view->keys);
}

void zf_guest_renew_trust(const struct zf_api *api, struct zf_caller *caller)
{
    json_decref(caller->trusted);
    caller->trusted = json_object();
    for (void *at = json_object_iter(caller->bridges); at;
         at = json_object_iter_next(caller->bridges, at)) {
        const char *name = json_object_iter_key(at);

        if (zf_guest_is_trusted(api, name))
            json_object_set_new(caller->trusted, name, json_true());
    }
}

bool zf_guest_view(const struct zf_api *api, struct zf_call *call, const char *topic)
{
    for (size_t i = 0; i < ZF_COUNT(views); i++) {
        if (strcmp(views[i].topic, topic) == 0) {
            zf_guest_renew_trust(api, zf_call_caller(call));
            zf_call_set_censor(call, censor_rows, &views[i]);
            return true;
        }
    }
    return false;
}

/* A cause may quote registers. */
static bool hide_others_cause(const struct zf_caller *caller, json_t *row)
{
    if (!zf_caller_has_bridge(caller, zf_json_member(row, "name")))
        json_object_set_new(row, "why", json_string("the node's owner can see why"));
    return true;
}

void zf_guest_censor_wait(const struct zf_caller *caller, ZF_UNUSED const void *rule,
                          json_t *result)
{
    keep_rows(caller, result, "missing", hide_others_cause);
    keep_rows(caller, result, "unreachable", hide_others_cause);
}

/* The entry by which a memory or a switch decides holds the keys that it would have taken. */
static bool hide_others_tables(const struct zf_caller *caller, json_t *hop)
{
    if (!json_object_get(caller->trusted, zf_json_member(hop, "component"))) {
        blank(hop, "entry");
        blank(hop, "note");
        json_object_set_new(hop, "alternatives", json_array());
    }
    return true;
}

void zf_guest_censor_trace(const struct zf_caller *caller, ZF_UNUSED const void *rule,
                           json_t *result)
{
    keep_rows(caller, result, "hops", hide_others_tables);
    blank(result, "packet");
    blank(result, "continue");
}

static bool is_own_interface(const struct zf_caller *caller, json_t *row)
{
    return !json_object_get(row, "port") && has_interface(caller, zf_json_member(row, "name"));
}

void zf_guest_censor_interfaces(const struct zf_caller *caller, ZF_UNUSED const void *rule,
                                json_t *result)
{
    keep_rows(caller, result, "interfaces", is_own_interface);
}

static bool is_own_entry(const struct zf_caller *caller, json_t *entry)
{
    const char *actor = zf_json_member(entry, "actor");

    return is_own_component(caller, entry) ||
           zf_caller_has_bridge(caller, zf_json_member(entry, "peer")) ||
           (actor && strcmp(actor, caller->name) == 0);
}

void zf_guest_censor_audit(const struct zf_caller *caller, ZF_UNUSED const void *rule,
                           json_t *result)
{
    keep_rows(caller, result, "entries", is_own_entry);
    json_object_update_new(result, json_pack("{s:n, s:n, s:s}", "file", "problem", "note",
                                             "these are the latest entries that concern your "
                                             "account; the node's owner can see the rest"));
}
