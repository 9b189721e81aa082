/*
 * What commands did to groups is in no file, so a manager that starts or takes over learns it from
 * the tables. It believes each member once: what that holds later is its own doing.
 */
#include "control/manager/graph.h"
#include "control/manager/multicast.h"

static bool was_deleted(const struct zf_multicast *multicast, const char *name)
{
    for (size_t i = 0; i < multicast->deleted_count; i++)
        if (strcmp(multicast->deleted[i], name) == 0)
            return true;
    return false;
}

static void readmit(struct zf_group *group, struct zf_member *member)
{
    if (zf_group_admits(group, member) && !zf_group_member_find(group, member))
        *ZF_APPEND(group->members, group->member_count) = (struct zf_group_member){member, true};
}

static void recover_listing(struct zf_member *member, const struct zf_group_listing *listing)
{
    struct zf_manager *manager = member->manager;
    const struct zf_group_entry *entry = &listing->entry;
    struct zf_group *group = zf_group_named(manager, entry->name);

    if (!entry->name[0] || was_deleted(manager->multicast, entry->name))
        return;
    if (!group && entry->created && manager->multicast->group_count < ZF_MGID_COUNT - 1) {
        group = zf_group_add(manager, entry->name,
                             manager->policy.partition_count ? entry->partition : NULL);
        group->created = true;
    }
    if (group && !group->mgid && !zf_group_numbered(manager, listing->mgid))
        group->mgid = listing->mgid;
    if (group && entry->member && entry->joined)
        readmit(group, member);
}

/* An external has no table to ask. In a group of the file, it may be one that the file has lost. */
static void recover_externals(struct zf_member *relay)
{
    const struct zf_multicast *multicast = relay->manager->multicast;

    for (size_t i = 0; relay->attached.count && i < relay->iface_count; i++) {
        struct zf_member *external = zf_port_external(relay->ports[i]);

        for (size_t j = 0; external && j < multicast->group_count; j++) {
            struct zf_group *group = &multicast->groups[j];

            if (group->created && !was_deleted(multicast, group->name) &&
                !external->parts[ZF_PART_SWITCH] &&
                zf_group_tables_list(&relay->groups->held, group->mgid, i))
                readmit(group, external);
        }
    }
}

/* Other people's components could write anything into their own tables. */
static bool has_news(const struct zf_member *member)
{
    return member->groups && member->groups->has_news && !member->external;
}

void zf_groups_recover(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        for (size_t j = 0; has_news(member) && j < member->groups->held.listing_count; j++)
            recover_listing(member, &member->groups->held.listings[j]);
    }
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (!has_news(member))
            continue;
        recover_externals(member);
        member->groups->has_news = false;
    }
}
