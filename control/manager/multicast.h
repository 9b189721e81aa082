/*
 * Multicast within the manager. Each group has one tree, which all its members share.
 *
 * Tables change only while the manager has nothing else to do, and in two rounds. The first cuts
 * from every component what the new trees lack. The second, once packets on their way have had time
 * to arrive, adds the rest. A link carries a group only while both its ends list it, so at any
 * moment those links are part of one tree: the old or the new.
 */
#pragma once

#include "control/layout/groups.h"
#include "control/manager/groups.h"
#include "control/manager/model.h"

struct zf_group_member {
    struct zf_member *member;
    bool joined;
    bool reached;
};

struct zf_group {
    char name[ZF_GROUP_NAME_BYTES];
    char partition[ZF_GROUP_NAME_BYTES]; /* empty for none */
    uint16_t mgid;
    uint8_t akey; /* as last planned */
    bool created;
    struct zf_group_member *members;
    size_t member_count;
};

struct zf_mcprt_word {
    uint32_t index; /* by zf_mcprt_index() */
    uint32_t bits;
};

struct zf_group_listing {
    uint32_t mgid;
    struct zf_group_entry entry;
};

/* What is not zero in one component's MCPRT and table of groups, each in order of address. */
struct zf_group_tables {
    struct zf_mcprt_word *words;
    size_t word_count;
    struct zf_group_listing *listings;
    size_t listing_count;
};

/* A member has this only once it has, or is to have, something in those tables. */
struct zf_member_groups {
    struct zf_group_tables held;
    struct zf_group_tables wanted;
    struct zf_group_tables next; /* what its job is to write, if `ordered` */
    bool ordered;
    bool is_known;  /* this manager has read its tables, or written them */
    bool has_news;  /* `held` is what an earlier manager left, and is yet to be looked through */
    bool opcode_on; /* since it last began */
    uint32_t life;  /* the member's, when its tables were last compared with what is wanted */
};

struct zf_multicast {
    struct zf_group *groups;
    size_t group_count;
    char **deleted; /* names that tables which are found later must not bring back */
    size_t deleted_count;
    unsigned last_mgid; /* that was given out */

    bool stale;   /* the trees are to be planned again */
    bool writing; /* some member may not hold what is wanted */
    bool has_cut; /* the last round took something away */
    uint64_t calm_at;
};

/* multicast.c */

void zf_multicast_init(struct zf_manager *manager);
void zf_multicast_release(struct zf_manager *manager);

/* After any change to the groups or to the graph. */
void zf_multicast_touch(struct zf_manager *manager);

/* In each turn. It waits while the manager is `busy`, and returns whether it has work left. */
bool zf_multicast_advance(struct zf_manager *manager, bool busy);

/* groups.c */

/* After the policy's members have been arranged, and before any that has departed is freed. */
void zf_groups_follow_policy(struct zf_manager *manager);
bool zf_groups_check_policy(const struct zf_manager *manager, const struct zf_policy *next,
                            struct zf_error *error);

/* These may move the groups. */
struct zf_group *zf_group_add(struct zf_manager *manager, const char *name, const char *partition);
struct zf_group *zf_group_named(const struct zf_manager *manager, const char *name);
struct zf_group *zf_group_numbered(const struct zf_manager *manager, unsigned mgid);
struct zf_group_member *zf_group_member_find(const struct zf_group *group,
                                             const struct zf_member *member);

/* The index of its partition in the policy, or ZF_POLICY_NONE. */
uint32_t zf_group_partition(const struct zf_manager *manager, const struct zf_group *group);

/* Whether the policy lets the member be in it. */
bool zf_group_admits(const struct zf_group *group, const struct zf_member *member);

/* group_recovery.c: takes from tables that have news the groups and members that commands made. */
void zf_groups_recover(struct zf_manager *manager);

/* trees.c: sets each member's `wanted`. */
void zf_trees_plan(struct zf_manager *manager);

/* group_tables.c */

struct zf_member_groups *zf_member_groups(struct zf_member *member);
void zf_member_groups_release(struct zf_member *member);
void zf_group_tables_clear(struct zf_group_tables *tables);
uint32_t zf_group_tables_word(const struct zf_group_tables *tables, unsigned index);
const struct zf_group_entry *zf_group_tables_entry(const struct zf_group_tables *tables,
                                                   unsigned mgid);

/* Whether they put the interface on the group's tree. */
bool zf_group_tables_list(const struct zf_group_tables *tables, unsigned mgid, unsigned iface);

/* Each has the member's job do one round, and returns false if that would change nothing. */
bool zf_group_tables_cut(struct zf_member *member);
bool zf_group_tables_fill(struct zf_member *member);

/* group_job.c: writes what was ordered; with no order, reads what the member holds. */
extern zf_step *const zf_multicast_steps[];
