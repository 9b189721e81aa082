/*
 * Programs a member's C-Access. All who read a group share one R-Key, and all who write it another,
 * so taking a group from one of them gives the others a new key. A manager that starts draws every
 * key anew, and so ends whatever grants were removed while none ran.
 *
 * With partitions a source CID can be believed, so the component is also told who the holders are,
 * and a key is of no use to another tenant who learns it.
 *
 * The R-Keys are enabled on both ends of a grant. By that one bit a later manager knows which
 * components have anything to undo.
 */
#include <stdlib.h>

#include "base/audit.h"
#include "base/random.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"

/* More than this is taken for a wrong register. */
#define PAGES_MAX 65536

_Static_assert((int)ZF_RULE_HOLDERS_MAX <= ZF_CONTROL_HOLDERS_MAX, "every holder can be listed");

struct zf_structure *zf_control_groups_of(const struct zf_member *member)
{
    return zf_optional_find(member, ZF_LAYOUT_CONTROL_GROUPS, zf_is_control_groups);
}

uint32_t zf_share_key(const struct zf_member *target, const struct zf_share *share,
                      enum zf_control_group group)
{
    return target->sharing->keys[group][share->writable >> group & 1];
}

static bool takes_part(const struct zf_sharing *sharing)
{
    return sharing && (sharing->plan.holders.count || sharing->plan.targets.count ||
                       sharing->plan.public_groups);
}

/* The groups whose key for writing, or for reading alone, one who has these masks knows. */
static unsigned known_keys(unsigned readable, unsigned writable, bool for_writing)
{
    return for_writing ? writable : readable & ~writable;
}

static void audit_groups(const struct zf_member *member, const char *holder, unsigned groups,
                         bool granted, const char *verb)
{
    struct zf_audit_entry entry = {granted ? ZF_AUDIT_GRANT : ZF_AUDIT_REVOCATION, "control",
                                   .component = holder ? holder : member->name,
                                   .peer = holder ? member->name : NULL,
                                   .actor = member->manager->self->name};

    for (enum zf_control_group group = 0; group < ZF_CONTROL_GROUP_COUNT; group++)
        if (groups >> group & 1)
            zf_audit(&entry, "%s may %s%s the %s group of %s's Control Space",
                     holder ? holder : "anyone", granted ? "" : "no longer ", verb,
                     zf_control_group_name(group).text, member->name);
}

static void change_holder(struct zf_member *member, const struct zf_key_holder *before,
                          const struct zf_share *after)
{
    struct zf_sharing *sharing = member->sharing;
    unsigned lost_reads = before->readable & ~after->readable;
    unsigned lost_writes = before->writable & ~after->writable;
    unsigned new_writes = after->writable & ~before->writable;

    /* One who writes a group may have read it earlier, and know that key too. */
    for (enum zf_control_group group = 0; group < ZF_CONTROL_GROUP_COUNT; group++) {
        if (lost_reads >> group & 1)
            sharing->keys[group][false] = 0;
        if (lost_writes >> group & 1)
            sharing->keys[group][true] = 0;
    }
    sharing->keys_changed |=
        before->readable != after->readable || before->writable != after->writable;
    audit_groups(member, before->name, lost_writes, false, "write");
    audit_groups(member, before->name, lost_reads, false, "read");
    audit_groups(member, before->name, after->readable & ~before->readable & ~new_writes, true,
                 "read");
    audit_groups(member, before->name, new_writes, true, "read and write");
}

static uint32_t listed_id(const struct zf_member *holder)
{
    return zf_member_has_lasting_cid(holder) && holder->manager->policy.partition_count
               ? zf_member_gcid(holder)
               : ZF_GCID_NONE;
}

/* A holder may be found after its targets, or come back with another CID. */
static void announce(struct zf_member *holder)
{
    struct zf_sharing *sharing = holder->sharing;

    if (!sharing || sharing->announced == holder->life)
        return;
    sharing->announced = holder->life;
    for (size_t i = 0; i < sharing->plan.targets.count; i++)
        zf_member_schedule(sharing->plan.targets.items[i].other, ZF_JOB_GUARD);
}

static void review_holders(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    const struct zf_shares *wanted = &sharing->plan.holders;
    struct zf_key_holder *next = zf_alloc(wanted->count, sizeof(*next));

    for (size_t i = 0; i < sharing->key_holder_count; i++) {
        struct zf_key_holder *former = &sharing->key_holders[i];
        size_t at = 0;

        while (at < wanted->count && strcmp(wanted->items[at].other->name, former->name) != 0)
            at++;
        if (at < wanted->count) {
            next[at] = *former;
            continue;
        }
        change_holder(member, former, &(struct zf_share){0});
        free(former->name);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        if (!next[i].name)
            next[i].name = zf_strdup(wanted->items[i].other->name);
        change_holder(member, &next[i], &wanted->items[i]);
        sharing->keys_changed |= next[i].gcid != listed_id(wanted->items[i].other);
        next[i].gcid = listed_id(wanted->items[i].other);
        next[i].readable = wanted->items[i].readable;
        next[i].writable = wanted->items[i].writable;
    }
    free(sharing->key_holders);
    sharing->key_holders = next;
    sharing->key_holder_count = wanted->count;

    bool lists = wanted->count && member->manager->policy.partition_count;
    sharing->keys_changed |= sharing->lists_holders != lists;
    sharing->lists_holders = lists;
}

static void review_public_groups(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    unsigned before = sharing->opened_groups, after = sharing->plan.public_groups;

    audit_groups(member, NULL, before & ~after, false, "read");
    audit_groups(member, NULL, after & ~before, true, "read");
    sharing->keys_changed |= before != after;
    sharing->opened_groups = after;
}

static void draw_keys(struct zf_sharing *sharing, bool for_writing)
{
    unsigned needed = 0;

    for (size_t i = 0; i < sharing->key_holder_count; i++)
        needed |= known_keys(sharing->key_holders[i].readable, sharing->key_holders[i].writable,
                             for_writing);
    for (enum zf_control_group group = 0; group < ZF_CONTROL_GROUP_COUNT; group++) {
        uint32_t *key = &sharing->keys[group][for_writing];

        if (!(needed >> group & 1))
            *key = 0;
        while ((needed >> group & 1) && (*key == ZF_RKEY_DEFAULT || *key == ZF_RKEY_NO_ACCESS))
            zf_random_secret(key, sizeof(*key));
    }
}

static enum zf_outcome choose_keys(struct zf_member *member)
{
    bool used_before = !member->pristine || member->exposed;

    announce(member);
    if (member->external || !zf_core_get(member, ZF_CORE_CAccessPTR) ||
        (!member->sharing && !used_before))
        return zf_job_end(member);

    struct zf_sharing *sharing = zf_sharing_of(member);

    review_holders(member);
    review_public_groups(member);
    draw_keys(sharing, false);
    draw_keys(sharing, true);
    sharing->chain_count = 0;
    if (!sharing->keys_changed && sharing->enabled == takes_part(sharing) &&
        (sharing->guarded == member->life || (!sharing->enabled && !used_before)))
        return zf_job_end(member);
    sharing->guarded = 0;
    return ZF_NEXT;
}

static bool is_sound(const struct zf_structure *structure)
{
    struct zf_caccess_pages pages = zf_caccess_pages(structure->bytes);

    return zf_field_get(structure->bytes, ZF_HEADER_Type) == ZF_CACCESS_TYPE && pages.size &&
           pages.count <= PAGES_MAX;
}

static enum zf_outcome read_chain(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    size_t count = sharing->chain_count;
    const struct zf_structure *owner =
        count ? &sharing->chain[count - 1] : member->parts[ZF_PART_CORE];
    zf_control_field pointer = count ? ZF_CACCESS_NextCAccessPTR : ZF_CORE_CAccessPTR;

    if (count && !is_sound(owner))
        return zf_member_fail(member, "%s, and leads to no sound C-Access structure",
                              zf_pointer_text(owner->pointer).text);
    if (count == 1 && !takes_part(sharing) && !sharing->enabled &&
        !zf_field_get(owner->bytes, ZF_CACCESS_CAccessCTL_RKeyEnb)) {
        sharing->guarded = member->life;
        sharing->keys_changed = false;
        return zf_job_end(member);
    }
    if (count == ZF_CACCESS_CHAIN_MAX || !zf_pointer_get(owner->bytes, pointer))
        return ZF_NEXT;

    struct zf_structure *next = &sharing->chain[sharing->chain_count++];

    *next =
        (struct zf_structure){zf_pointer_get(owner->bytes, pointer), sharing->chain_bytes[count],
                              ZF_LAYOUT_CACCESS, zf_pointer_label(owner, pointer)};
    zf_batch_read(&member->manager->channel, &member->work, next->pointer, next->address,
                  next->bytes, ZF_CACCESS_BYTES);
    return ZF_AGAIN;
}

static enum zf_outcome read_ranges(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    if (zf_optional_fetch(member, ZF_LAYOUT_CONTROL_GROUPS) == ZF_AGAIN)
        return ZF_AGAIN;

    const struct zf_structure *groups = zf_control_groups_of(member);
    uint64_t count = groups ? zf_field_get(groups->bytes, ZF_CONTROL_GROUPS_RangeCount) : 0;

    if (!count || count > ZF_GROUP_RANGES_MAX)
        return zf_member_fail(member, "it has no ControlGroups structure to say where its groups "
                                      "lie, so it cannot be named under 'control'");
    sharing->ranges.count = count;
    zf_batch_read(&member->manager->channel, &member->work,
                  zf_pointer_label(groups, ZF_CONTROL_GROUPS_RangesPTR),
                  zf_pointer_get(groups->bytes, ZF_CONTROL_GROUPS_RangesPTR),
                  sharing->ranges.entries, count * ZF_GROUP_RANGE_BYTES);
    return ZF_NEXT;
}

static uint32_t lock_for(const struct zf_sharing *sharing, enum zf_control_group group,
                         bool for_writing)
{
    if (group == ZF_CONTROL_GROUP_COUNT)
        return ZF_RKEY_NO_ACCESS;
    if (!for_writing && (sharing->opened_groups >> group & 1))
        return ZF_RKEY_DEFAULT;
    return sharing->keys[group][for_writing] ? sharing->keys[group][for_writing]
                                             : ZF_RKEY_NO_ACCESS;
}

/* Every page is written, since other hardware may start with the Default R-Key in all of them. */
static void write_table(struct zf_member *member, const struct zf_structure *structure)
{
    struct zf_caccess_pages pages = zf_caccess_pages(structure->bytes);
    uint8_t(*entries)[ZF_CACCESS_KEYS_BYTES] = zf_alloc(pages.count, ZF_CACCESS_KEYS_BYTES);

    for (uint64_t page = 0; page < pages.count; page++) {
        enum zf_control_group group = zf_control_group_of(
            &member->sharing->ranges, pages.base + page * pages.size, pages.size);

        zf_field_set(entries[page], ZF_CACCESS_KEYS_RORKey,
                     lock_for(member->sharing, group, false));
        zf_field_set(entries[page], ZF_CACCESS_KEYS_RWRKey, lock_for(member->sharing, group, true));
    }
    zf_batch_write(&member->manager->channel, &member->work,
                   (struct zf_label){.table = "the C-Access R-Keys"},
                   zf_pointer_get(structure->bytes, ZF_CACCESS_CAccessRKeyPTR), entries,
                   pages.count * ZF_CACCESS_KEYS_BYTES);
    free(entries);
}

/* One whose CID is unsettled has a row that opens nothing, so the list is never empty for that. */
static enum zf_outcome write_holders(struct zf_member *member)
{
    const struct zf_sharing *sharing = member->sharing;
    struct zf_structure *groups = zf_control_groups_of(member);
    size_t count = sharing->lists_holders ? sharing->key_holder_count : 0;
    uint8_t(*entries)[ZF_CONTROL_HOLDER_BYTES] = zf_alloc(count, sizeof(*entries));

    for (size_t i = 0; i < count; i++) {
        const struct zf_key_holder *holder = &sharing->key_holders[i];

        zf_field_set(entries[i], ZF_CONTROL_HOLDER_Requester, holder->gcid);
        if (holder->gcid == ZF_GCID_NONE)
            continue;
        zf_field_set(entries[i], ZF_CONTROL_HOLDER_ReadGroups, holder->readable);
        zf_field_set(entries[i], ZF_CONTROL_HOLDER_WriteGroups, holder->writable);
    }
    if (count)
        zf_batch_write(&member->manager->channel, &member->work,
                       zf_pointer_label(groups, ZF_CONTROL_GROUPS_HoldersPTR),
                       zf_pointer_get(groups->bytes, ZF_CONTROL_GROUPS_HoldersPTR), entries,
                       count * sizeof(*entries));
    zf_structure_update(member, groups, ZF_SETTINGS({ZF_CONTROL_GROUPS_HolderCount, count}));
    free(entries);
    return ZF_NEXT;
}

static enum zf_outcome write_keys(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    sharing->enabled = sharing->windows_due = true;
    for (size_t i = 0; i < sharing->chain_count; i++)
        write_table(member, &sharing->chain[i]);
    return ZF_NEXT;
}

static enum zf_outcome switch_keys(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    for (size_t i = 0; i < sharing->chain_count; i++)
        zf_structure_update(member, &sharing->chain[i],
                            ZF_SETTINGS({ZF_CACCESS_CAccessCTL_RKeyEnb, takes_part(sharing)}));
    return ZF_NEXT;
}

static enum zf_outcome tell_holders(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    sharing->enabled = takes_part(sharing);
    sharing->keys_changed = false;
    sharing->guarded = member->life;
    sharing->ranges_address =
        zf_pointer_get(zf_control_groups_of(member)->bytes, ZF_CONTROL_GROUPS_RangesPTR);
    for (size_t i = 0; i < sharing->plan.holders.count; i++)
        zf_member_schedule(sharing->plan.holders.items[i].other, ZF_JOB_WINDOWS);
    return ZF_NEXT;
}

zf_step *const zf_guard_steps[] = {
    choose_keys, read_chain,  read_ranges,  write_holders,
    write_keys,  switch_keys, tell_holders, NULL,
};

struct zf_control_grant_status *zf_manager_control_grants(const struct zf_manager *manager,
                                                          uint32_t component, size_t *count)
{
    const struct zf_member *member = manager->members.items[component];
    const struct zf_sharing *sharing = member->sharing;
    struct zf_control_grant_status *rows = NULL;

    *count = 0;
    for (enum zf_control_group group = 0; sharing && group < ZF_CONTROL_GROUP_COUNT; group++) {
        bool active = member->phase == ZF_UP && !sharing->keys_changed &&
                      sharing->guarded == member->life &&
                      !(member->jobs & ZF_JOB_BIT(ZF_JOB_GUARD));

        if (sharing->plan.public_groups >> group & 1)
            *ZF_APPEND(rows, *count) = (struct zf_control_grant_status){NULL, group, false, active};
        for (size_t i = 0; i < sharing->plan.holders.count; i++) {
            const struct zf_share *share = &sharing->plan.holders.items[i];

            if (share->readable >> group & 1)
                *ZF_APPEND(rows, *count) = (struct zf_control_grant_status){
                    share->other->name, group, share->writable >> group & 1, active,
                    zf_share_key(member, share, group)};
        }
    }
    return rows;
}
