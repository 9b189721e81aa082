/* What the manager tells of its multicast groups. */
#include "base/text.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"

uint32_t zf_manager_group_count(const struct zf_manager *manager)
{
    return manager->multicast->group_count;
}

struct zf_group_status zf_manager_group(const struct zf_manager *manager, uint32_t group)
{
    const struct zf_group *own = &manager->multicast->groups[group];

    return (struct zf_group_status){own->name, own->partition[0] ? own->partition : NULL, own->mgid,
                                    own->created, own->member_count};
}

struct zf_group_seat zf_manager_group_seat(const struct zf_manager *manager, uint32_t group,
                                           uint32_t member)
{
    const struct zf_group_member *own = &manager->multicast->groups[group].members[member];

    return (struct zf_group_seat){own->member->index, own->joined, own->reached};
}

uint32_t zf_manager_find_group(const struct zf_manager *manager, const char *name,
                               struct zf_error *error)
{
    const struct zf_multicast *multicast = manager->multicast;
    const struct zf_group *group = zf_group_named(manager, name);
    struct zf_nearest nearest = {.wrong = name};

    if (group)
        return group - multicast->groups;
    for (size_t i = 0; error && i < multicast->group_count; i++)
        zf_nearest_offer(&nearest, multicast->groups[i].name);
    if (!error)
        return ZF_GROUP_NONE;
    zf_error_set(error, "there is no multicast group '%.80s'", name);
    if (!zf_nearest_suggest(&nearest, error))
        zf_error_set(error, "there is no multicast group '%.80s'; 'zfab show multicast' lists them",
                     name);
    return ZF_GROUP_NONE;
}

static bool is_planned(const struct zf_member_port *port, unsigned mgid)
{
    return port->owner->groups &&
           zf_group_tables_list(&port->owner->groups->wanted, mgid, port->number);
}

struct zf_found_link *zf_manager_group_tree(const struct zf_manager *manager, uint32_t group,
                                            size_t *count)
{
    unsigned mgid = manager->multicast->groups[group].mgid;
    struct zf_found_link *links = NULL;

    *count = 0;
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        for (size_t j = 0; member->groups && j < member->port_count; j++) {
            const struct zf_member_port *far = member->ports[j]->peer;

            if (far && far->owner->index > i && is_planned(member->ports[j], mgid) &&
                is_planned(far, mgid))
                *ZF_APPEND(links, *count) =
                    (struct zf_found_link){{{i, j}, {far->owner->index, far->number}}};
        }
    }
    return links;
}
