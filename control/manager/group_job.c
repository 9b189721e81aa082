/*
 * A member's multicast job. With an order it writes that. Without, as when the member begins, it
 * reads what the tables hold. A table is enabled before it is written, so one that is not is empty.
 */
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/optional.h"
#include "control/manager/registers.h"

static const struct zf_label mcprt_label = {.table = "MCPRT"};
static const struct zf_label groups_label = {.table = "Groups"};

static bool is_ordered(const struct zf_member *member)
{
    return member->groups && member->groups->ordered && member->groups->life == member->life;
}

/* Found in reset, and given nothing since. */
static bool is_blank(const struct zf_member *member)
{
    return member->pristine && !(member->groups && member->groups->life == member->life);
}

static uint64_t mcprt_of(const struct zf_member *member)
{
    return member->parts[ZF_PART_SWITCH] ? zf_mcprt_address(member->parts[ZF_PART_SWITCH]->bytes)
                                         : 0;
}

/* NULL unless it has one of our layout. */
static struct zf_structure *structure_of(const struct zf_member *member)
{
    struct zf_structure *structure = zf_optional(member, ZF_LAYOUT_MULTICAST, 0);

    return structure && zf_group_table_address(structure->bytes) ? structure : NULL;
}

static enum zf_outcome find_structure(struct zf_member *member)
{
    bool may_have_one = member->parts[ZF_PART_REQUESTER_GRID] && !is_blank(member);

    return may_have_one ? zf_optional_fetch(member, ZF_LAYOUT_MULTICAST) : ZF_NEXT;
}

/* Reading */

static size_t mcprt_bytes(const struct zf_member *member)
{
    bool in_use = !is_blank(member) && mcprt_of(member) &&
                  zf_part_get(member, ZF_PART_SWITCH, ZF_SWITCH_SwitchCAP1Control_MCPRTEnb);

    return in_use ? (size_t)zf_mcprt_banks(member->iface_count) * ZF_MCPRT_BANK_BYTES : 0;
}

static size_t entry_count(const struct zf_member *member)
{
    return structure_of(member) ? zf_group_table_count(structure_of(member)->bytes) : 0;
}

/* In a sweep, the copies of the two registers that enable the tables may be out of date. */
static void read_enables(struct zf_member *member)
{
    if (!member->groups || member->groups->life != member->life)
        return;
    if (mcprt_of(member))
        zf_structure_read(member, member->parts[ZF_PART_SWITCH], ZF_SWITCH_SwitchCAP1Control,
                          ZF_SWITCH_SwitchCAP1Control);
    if (structure_of(member))
        zf_structure_read(member, structure_of(member), ZF_MULTICAST_Count, ZF_MULTICAST_Count);
}

static void read_tables(struct zf_member *member)
{
    struct zf_channel *channel = &member->manager->channel;
    size_t words = mcprt_bytes(member), entries = entry_count(member) * ZF_GROUP_ENTRY_BYTES;

    if (!words && !entries)
        return;

    uint8_t *buffer = zf_member_buffer(member, words + entries);
    if (words)
        zf_batch_read(channel, &member->work, mcprt_label, mcprt_of(member), buffer, words);
    if (entries)
        zf_batch_read(channel, &member->work, groups_label,
                      zf_group_table_address(structure_of(member)->bytes), buffer + words, entries);
}

/* MGID 0 is the managers', and is left as it is. */
static struct zf_group_tables decode_tables(const struct zf_member *member)
{
    struct zf_group_tables found = {0};
    size_t words = mcprt_bytes(member);

    for (uint32_t i = 0; i < words / ZF_MCPRT_ENTRY_BYTES; i++) {
        uint32_t bits = zf_load32(member->buffer + i * ZF_MCPRT_ENTRY_BYTES);

        if (bits && i % ZF_MGID_COUNT != ZF_MGID_MANAGERS)
            *ZF_APPEND(found.words, found.word_count) = (struct zf_mcprt_word){i, bits};
    }
    for (uint32_t mgid = 1; mgid < entry_count(member); mgid++) {
        struct zf_group_entry entry =
            zf_group_entry_decode(member->buffer + words + mgid * ZF_GROUP_ENTRY_BYTES);

        if (!zf_group_entries_equal(&entry, &(struct zf_group_entry){0}))
            *ZF_APPEND(found.listings, found.listing_count) =
                (struct zf_group_listing){mgid, entry};
    }
    return found;
}

static void take_in(struct zf_member *member)
{
    struct zf_group_tables found = decode_tables(member);

    zf_multicast_touch(member->manager);
    if (!member->groups && !found.word_count && !found.listing_count)
        return;
    zf_member_groups(member);
    member->groups->has_news |= !member->groups->is_known;
    member->groups->is_known = true;
    zf_group_tables_clear(&member->groups->held);
    member->groups->held = found;
    member->groups->ordered = member->groups->opcode_on = false;
}

/* Writing */

static void enable_opcode(struct zf_member *member)
{
    const struct zf_structure *table = member->parts[ZF_PART_OPCODE_TABLE];
    uint8_t bytes[ZF_OPCODE_TABLE_BYTES] = {0};
    const zf_control_field enabled = ZF_OPCODE_TABLE_EnabledMulticastOpCodeSet;

    if (!table || member->groups->opcode_on)
        return;
    member->groups->opcode_on = true;
    zf_field_set(bytes, ZF_OPCODE_TABLE_EnabledMulticastOpCodeSet_UnrelWriteMSG,
                 ZF_OPCODE_ROLE_BOTH);
    zf_batch_write(&member->manager->channel, &member->work,
                   (struct zf_label){.layout = ZF_LAYOUT_OPCODE_TABLE, .field = enabled},
                   table->address + ZF_FIELD_BYTE(enabled), bytes + ZF_FIELD_BYTE(enabled),
                   ZF_FIELD_SPAN(enabled));
}

static void enable_tables(struct zf_member *member)
{
    const struct zf_group_tables *next = &member->groups->next;

    if (next->word_count && mcprt_of(member))
        zf_structure_update(member, member->parts[ZF_PART_SWITCH],
                            ZF_SETTINGS({ZF_SWITCH_SwitchCAP1Control_MCPRTEnb, 1}));
    if (!next->listing_count || !structure_of(member))
        return;

    size_t needed = next->listings[next->listing_count - 1].mgid + 1;
    zf_structure_update(member, structure_of(member),
                        ZF_SETTINGS({ZF_MULTICAST_Count, ZF_MAX(needed, entry_count(member))}));
    enable_opcode(member);
}

static void write_word(struct zf_member *member, unsigned index, uint32_t bits)
{
    uint8_t word[ZF_MCPRT_ENTRY_BYTES];

    zf_store32(word, bits);
    zf_batch_write(&member->manager->channel, &member->work, mcprt_label,
                   mcprt_of(member) + index * sizeof(word), word, sizeof(word));
}

static void write_words(struct zf_member *member, const struct zf_group_tables *held,
                        const struct zf_group_tables *next)
{
    for (size_t i = 0; i < held->word_count; i++)
        if (!zf_group_tables_word(next, held->words[i].index))
            write_word(member, held->words[i].index, 0);
    for (size_t i = 0; i < next->word_count; i++)
        if (zf_group_tables_word(held, next->words[i].index) != next->words[i].bits)
            write_word(member, next->words[i].index, next->words[i].bits);
}

static void write_entry(struct zf_member *member, unsigned mgid, const struct zf_group_entry *entry)
{
    uint8_t bytes[ZF_GROUP_ENTRY_BYTES];

    zf_group_entry_encode(entry, bytes);
    zf_batch_write(&member->manager->channel, &member->work, groups_label,
                   zf_group_table_address(structure_of(member)->bytes) + mgid * sizeof(bytes),
                   bytes, sizeof(bytes));
}

static void write_entries(struct zf_member *member, const struct zf_group_tables *held,
                          const struct zf_group_tables *next)
{
    for (size_t i = 0; i < held->listing_count; i++)
        if (!zf_group_tables_entry(next, held->listings[i].mgid))
            write_entry(member, held->listings[i].mgid, &(struct zf_group_entry){0});
    for (size_t i = 0; i < next->listing_count; i++) {
        const struct zf_group_listing *listing = &next->listings[i];
        const struct zf_group_entry *former = zf_group_tables_entry(held, listing->mgid);

        if (!former || !zf_group_entries_equal(former, &listing->entry))
            write_entry(member, listing->mgid, &listing->entry);
    }
}

/* The steps */

static enum zf_outcome prepare(struct zf_member *member)
{
    (is_ordered(member) ? enable_tables : read_enables)(member);
    return ZF_NEXT;
}

static enum zf_outcome transfer(struct zf_member *member)
{
    if (!is_ordered(member)) {
        read_tables(member);
        return ZF_NEXT;
    }
    if (mcprt_of(member))
        write_words(member, &member->groups->held, &member->groups->next);
    if (structure_of(member))
        write_entries(member, &member->groups->held, &member->groups->next);
    return ZF_NEXT;
}

static enum zf_outcome conclude(struct zf_member *member)
{
    struct zf_member_groups *groups = member->groups;

    if (!is_ordered(member)) {
        take_in(member);
        return ZF_NEXT;
    }
    zf_group_tables_clear(&groups->held);
    groups->held = groups->next;
    groups->next = (struct zf_group_tables){0};
    groups->ordered = false;
    return ZF_NEXT;
}

zf_step *const zf_multicast_steps[] = {find_structure, prepare, transfer, conclude, NULL};
