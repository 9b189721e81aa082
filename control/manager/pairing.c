#include "control/manager/pairing.h"

#include <stdlib.h>

#include "control/manager/regions.h"

bool zf_member_may_pair(const struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;

    return member->served.count && !member->external &&
           !manager->policy.components[member->index].enclosure &&
           !manager->regions[member->served.items[0].region].policy->presents;
}

static bool share_a_partition(const struct zf_policy *policy, const struct zf_member *one,
                              const struct zf_member *other)
{
    return !policy->partition_count ||
           policy->components[one->index].partitions & policy->components[other->index].partitions;
}

/* `marks` holds, for each member, 1 + the index of the last member that has come across it. */
static bool is_new_to(uint32_t *marks, const struct zf_member *member,
                      const struct zf_member *other)
{
    bool is_new = marks[other->index] != member->index + 1;

    marks[other->index] = member->index + 1;
    return is_new;
}

static struct zf_member_list memories_of(const struct zf_member *user, uint32_t *marks)
{
    struct zf_member_list memories = {0};

    for (size_t i = 0; i < user->partners.count && memories.count < ZF_PAIRED_MEMORIES_MAX; i++)
        if (zf_member_may_pair(user->partners.items[i]) &&
            is_new_to(marks, user, user->partners.items[i]))
            *ZF_APPEND(memories.items, memories.count) = user->partners.items[i];
    return memories;
}

static bool lists(const struct zf_member_list *list, const struct zf_member *member)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == member)
            return true;
    return false;
}

static void pair_with_later(struct zf_member *memory, const struct zf_member_list *by_user,
                            uint32_t *marks)
{
    /* The partners that it gains meanwhile are memories, which use none. */
    for (size_t i = 0; i < memory->partners.count; i++) {
        const struct zf_member_list *others = &by_user[memory->partners.items[i]->index];

        if (!lists(others, memory))
            continue;
        for (size_t j = 0; j < others->count; j++)
            if (others->items[j]->index > memory->index &&
                is_new_to(marks, memory, others->items[j]) &&
                share_a_partition(&memory->manager->policy, memory, others->items[j]))
                zf_partners_join(memory, others->items[j]);
    }
}

void zf_memories_pair(struct zf_manager *manager)
{
    uint32_t count = manager->policy.component_count;
    struct zf_member_list *by_user = zf_alloc(count, sizeof(*by_user));
    uint32_t *marks = zf_alloc(count, sizeof(*marks));

    for (uint32_t i = 0; i < count; i++)
        by_user[i] = memories_of(manager->members.items[i], marks);
    for (uint32_t i = 0; i < count; i++)
        if (zf_member_may_pair(manager->members.items[i]))
            pair_with_later(manager->members.items[i], by_user, marks);
    for (uint32_t i = 0; i < count; i++)
        free(by_user[i].items);
    free(by_user);
    free(marks);
}
