/* Which multicast groups there are and who is in them, by the policy and by commands. */
#include <stdio.h>
#include <stdlib.h>

#include "base/audit.h"
#include "control/manager/multicast.h"

enum {
    GROUPS_MAX = ZF_MGID_COUNT - 1
};

struct zf_group *zf_group_named(const struct zf_manager *manager, const char *name)
{
    for (size_t i = 0; i < manager->multicast->group_count; i++)
        if (strcmp(manager->multicast->groups[i].name, name) == 0)
            return &manager->multicast->groups[i];
    return NULL;
}

struct zf_group *zf_group_numbered(const struct zf_manager *manager, unsigned mgid)
{
    for (size_t i = 0; mgid && i < manager->multicast->group_count; i++)
        if (manager->multicast->groups[i].mgid == mgid)
            return &manager->multicast->groups[i];
    return NULL;
}

struct zf_group_member *zf_group_member_find(const struct zf_group *group,
                                             const struct zf_member *member)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (group->members[i].member == member)
            return &group->members[i];
    return NULL;
}

static void set_partition(struct zf_group *group, const char *partition)
{
    snprintf(group->partition, sizeof(group->partition), "%s", partition ? partition : "");
}

struct zf_group *zf_group_add(struct zf_manager *manager, const char *name, const char *partition)
{
    struct zf_group *group = ZF_APPEND(manager->multicast->groups, manager->multicast->group_count);

    *group = (struct zf_group){0};
    snprintf(group->name, sizeof(group->name), "%s", name);
    set_partition(group, partition);
    return group;
}

uint32_t zf_group_partition(const struct zf_manager *manager, const struct zf_group *group)
{
    for (uint32_t i = 0; i < manager->policy.partition_count; i++)
        if (strcmp(manager->policy.partitions[i].name, group->partition) == 0)
            return i;
    return ZF_POLICY_NONE;
}

bool zf_group_admits(const struct zf_group *group, const struct zf_member *member)
{
    const struct zf_policy_component *spec = zf_member_spec(member);
    uint32_t partition = zf_group_partition(member->manager, group);

    return spec && (!member->manager->policy.partition_count ||
                    (partition != ZF_POLICY_NONE && (spec->partitions >> partition & 1)));
}

static void audit(const struct zf_group *group, const struct zf_member *member, bool granted)
{
    struct zf_audit_entry entry = {granted ? ZF_AUDIT_GRANT : ZF_AUDIT_REVOCATION, "multicast",
                                   member->name,
                                   .tenant = group->partition[0] ? group->partition : NULL};

    zf_audit(&entry, "%s in multicast group %s", granted ? "is" : "is no longer", group->name);
}

static void enrol(struct zf_group *group, struct zf_member *member, bool joined)
{
    *ZF_APPEND(group->members, group->member_count) = (struct zf_group_member){member, joined};
    audit(group, member, true);
}

static void expel(struct zf_group *group, size_t index)
{
    audit(group, group->members[index].member, false);
    memmove(group->members + index, group->members + index + 1,
            (--group->member_count - index) * sizeof(*group->members));
}

static void remove_group(struct zf_manager *manager, size_t index)
{
    struct zf_multicast *multicast = manager->multicast;
    struct zf_group *group = &multicast->groups[index];

    while (group->member_count)
        expel(group, group->member_count - 1);
    free(group->members);
    memmove(group, group + 1, (--multicast->group_count - index) * sizeof(*group));
}

/* The policy */

static bool policy_has(const struct zf_policy *policy, const char *name)
{
    for (uint32_t i = 0; i < policy->group_count; i++)
        if (strcmp(policy->groups[i].name, name) == 0)
            return true;
    return false;
}

bool zf_groups_check_policy(const struct zf_manager *manager, const struct zf_policy *next,
                            struct zf_error *error)
{
    size_t total = next->group_count;

    for (size_t i = 0; i < manager->multicast->group_count; i++)
        total += manager->multicast->groups[i].created &&
                 !policy_has(next, manager->multicast->groups[i].name);
    if (total > GROUPS_MAX)
        return zf_fail(error,
                       "with those that commands made, there would be more than %d multicast "
                       "groups; delete some first",
                       GROUPS_MAX);
    for (uint32_t i = 0; i < next->group_count; i++) {
        const struct zf_group *holder = zf_group_numbered(manager, next->groups[i].mgid);

        if (holder && holder->created && !policy_has(next, holder->name))
            return zf_fail(error, "group %s cannot have MGID %u, which %s is using; pin another",
                           next->groups[i].name, holder->mgid, holder->name);
    }
    return true;
}

enum standing {
    UNLISTED,
    LISTED,
    SEATED,
};

/* Those that joined by command stay. */
static void follow_members(struct zf_manager *manager, struct zf_group *group,
                           const struct zf_policy_group *wanted)
{
    uint8_t *standings = zf_alloc(manager->members.count, 1);

    for (uint32_t i = 0; i < wanted->member_count; i++)
        standings[wanted->members[i]] = LISTED;
    for (size_t i = group->member_count; i-- > 0;) {
        uint8_t *standing = &standings[group->members[i].member->index];

        if (*standing == LISTED) {
            *standing = SEATED;
            group->members[i].joined = false;
        } else if (!group->members[i].joined) {
            expel(group, i);
        }
    }
    for (uint32_t i = 0; i < wanted->member_count; i++)
        if (standings[wanted->members[i]] == LISTED)
            enrol(group, manager->members.items[wanted->members[i]], false);
    free(standings);
}

/* It takes over a group of the same name that a command made. */
static void follow_group(struct zf_manager *manager, const struct zf_policy_group *wanted)
{
    struct zf_group *group = zf_group_named(manager, wanted->name);

    if (!group)
        group = zf_group_add(manager, wanted->name, NULL);
    set_partition(group, wanted->partition);
    group->created = false;
    if (wanted->mgid) {
        struct zf_group *holder = zf_group_numbered(manager, wanted->mgid);

        if (holder)
            holder->mgid = 0;
        group->mgid = wanted->mgid;
    }
    follow_members(manager, group, wanted);
}

/*
 * One whose partition has gone, or that was made before there were any, follows its first member.
 */
static void keep_to_partition(struct zf_manager *manager, struct zf_group *group)
{
    const struct zf_policy *policy = &manager->policy;

    if (zf_group_partition(manager, group) == ZF_POLICY_NONE) {
        uint32_t first = group->member_count ? group->members[0].member->index : ZF_POLICY_NONE;
        uint64_t its = first < policy->component_count ? policy->components[first].partitions : 0;

        set_partition(group, its ? policy->partitions[__builtin_ctzll(its)].name : NULL);
    }
    for (size_t i = group->member_count; i-- > 0;)
        if (!zf_group_admits(group, group->members[i].member))
            expel(group, i);
}

void zf_groups_follow_policy(struct zf_manager *manager)
{
    struct zf_multicast *multicast = manager->multicast;

    for (size_t i = multicast->group_count; i-- > 0;)
        if (!multicast->groups[i].created &&
            !policy_has(&manager->policy, multicast->groups[i].name))
            remove_group(manager, i);
    for (uint32_t i = 0; i < manager->policy.group_count; i++)
        follow_group(manager, &manager->policy.groups[i]);
    for (size_t i = 0; i < multicast->group_count; i++)
        keep_to_partition(manager, &multicast->groups[i]);
    zf_multicast_touch(manager);
}

/* Commands */

static void announce_change(struct zf_manager *manager)
{
    zf_multicast_touch(manager);
    zf_member_wake(manager->self);
}

uint32_t zf_manager_create_group(struct zf_manager *manager, const char *name,
                                 const char *partition, unsigned mgid, struct zf_error *error)
{
    const struct zf_group *holder = zf_group_numbered(manager, mgid);

    if (zf_group_named(manager, name)) {
        zf_error_set(error, "there is a group '%s' already; join it, or choose another name", name);
    } else if (manager->multicast->group_count >= GROUPS_MAX) {
        zf_error_set(error, "there are %d groups already, which is the limit; delete one",
                     GROUPS_MAX);
    } else if (holder) {
        zf_error_set(error, "group '%s' has MGID %u; choose another, or none", holder->name, mgid);
    } else {
        struct zf_group *group = zf_group_add(manager, name, partition);

        group->created = true;
        group->mgid = mgid;
        zf_audit(ZF_AUDIT(CHANGE, "multicast", .tenant = partition), "made multicast group %s",
                 name);
        announce_change(manager);
        return manager->multicast->group_count - 1;
    }
    return ZF_GROUP_NONE;
}

static void remember_deleted(struct zf_multicast *multicast, const char *name)
{
    if (multicast->deleted_count == GROUPS_MAX) {
        free(multicast->deleted[0]);
        memmove(multicast->deleted, multicast->deleted + 1,
                --multicast->deleted_count * sizeof(char *));
    }
    *ZF_APPEND(multicast->deleted, multicast->deleted_count) = zf_strdup(name);
}

bool zf_manager_delete_group(struct zf_manager *manager, uint32_t group, struct zf_error *error)
{
    struct zf_group_status status = zf_manager_group(manager, group);

    if (!status.created)
        return zf_fail(error, "group '%s' is in the file; remove it there, and run 'zfab apply'",
                       status.name);
    zf_audit(ZF_AUDIT(CHANGE, "multicast", .tenant = status.partition),
             "deleted multicast group %s", status.name);
    remember_deleted(manager->multicast, status.name);
    remove_group(manager, group);
    announce_change(manager);
    return true;
}

void zf_manager_join(struct zf_manager *manager, uint32_t group, uint32_t component)
{
    struct zf_group *joined = &manager->multicast->groups[group];
    struct zf_member *member = manager->members.items[component];

    if (zf_group_member_find(joined, member))
        return;
    enrol(joined, member, true);
    keep_to_partition(manager, joined);
    announce_change(manager);
}

bool zf_manager_may_leave(const struct zf_manager *manager, uint32_t group, uint32_t component,
                          struct zf_error *error)
{
    const struct zf_group *left = &manager->multicast->groups[group];
    const struct zf_member *member = manager->members.items[component];
    const struct zf_group_member *seat = zf_group_member_find(left, member);

    if (!seat)
        return zf_fail(error, "%s is not in group '%s'; 'zfab show multicast' says who is",
                       member->name, left->name);
    return seat->joined ||
           zf_fail(error, "the file puts %s in group '%s'; remove it there, and run 'zfab apply'",
                   member->name, left->name);
}

void zf_manager_leave(struct zf_manager *manager, uint32_t group, uint32_t component)
{
    struct zf_group *left = &manager->multicast->groups[group];
    const struct zf_group_member *seat =
        zf_group_member_find(left, manager->members.items[component]);

    if (!seat)
        return;
    expel(left, seat - left->members);
    announce_change(manager);
}
