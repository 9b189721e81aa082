/*
 * Multicast groups: those of the policy, and those that commands make. A change takes effect in
 * the fabric by the time that the manager has settled again.
 */
#pragma once

#include "control/manager/manager.h"

#define ZF_GROUP_NONE UINT32_MAX

/* Texts and indices are valid until the manager is next run, fed or told to change a group. */
struct zf_group_status {
    const char *name;
    const char *partition; /* NULL if it is in none */
    unsigned mgid;         /* 0 until the manager has chosen one */
    bool created;          /* by a command, and not by the policy */
    uint32_t member_count;
};

struct zf_group_seat {
    uint32_t component;
    bool joined;  /* by a command, and not by the policy */
    bool reached; /* the group's tree leads to it */
};

uint32_t zf_manager_group_count(const struct zf_manager *manager);
struct zf_group_status zf_manager_group(const struct zf_manager *manager, uint32_t group);
struct zf_group_seat zf_manager_group_seat(const struct zf_manager *manager, uint32_t group,
                                           uint32_t member);

/* The links of its tree, as last planned. Release the array with free(). */
struct zf_found_link *zf_manager_group_tree(const struct zf_manager *manager, uint32_t group,
                                            size_t *count);

/*
 * ZF_GROUP_NONE, with the nearest name in `error` unless that is NULL, if there is no such group.
 */
uint32_t zf_manager_find_group(const struct zf_manager *manager, const char *name,
                               struct zf_error *error);

/* Returns the new group, or ZF_GROUP_NONE. `partition` may be NULL, and `mgid` 0 for any. */
uint32_t zf_manager_create_group(struct zf_manager *manager, const char *name,
                                 const char *partition, unsigned mgid, struct zf_error *error);

/* What the policy has only another policy can take away. */
bool zf_manager_delete_group(struct zf_manager *manager, uint32_t group, struct zf_error *error);
bool zf_manager_may_leave(const struct zf_manager *manager, uint32_t group, uint32_t component,
                          struct zf_error *error);
void zf_manager_leave(struct zf_manager *manager, uint32_t group, uint32_t component);

/* For a component of the policy that is in the group's partition. A member stays as it is. */
void zf_manager_join(struct zf_manager *manager, uint32_t group, uint32_t component);
