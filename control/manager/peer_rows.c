/* A member's rows of the SSAP and MSAP: with which key and OpCode Set it talks to each peer. */
#include "control/manager/sharing.h"
#include "control/manager/tables.h"

static uint64_t peer_offset(const struct zf_member *member, uint32_t gcid)
{
    return (uint64_t)zf_gcid_cid(gcid) * member->ssap.bytes;
}

/* -1 if the row has not been set. */
static int held_akey(struct zf_member *member, uint32_t gcid)
{
    const struct zf_shadow *table = zf_peer_table(member, gcid);
    uint8_t entry[ZF_PACKED_MAX_BYTES];

    if (!table->size || zf_shadow_get(table, peer_offset(member, gcid), entry,
                                      member->ssap.bytes) == ZF_SHADOW_UNKNOWN)
        return -1;
    return (int)zf_field_get(entry, member->ssap.fields[ZF_PACKED_AKey]);
}

static void set_peer_entry(struct zf_member *member, uint32_t gcid, const uint8_t *entry)
{
    member->routes_changed |= zf_shadow_set(zf_peer_table(member, gcid), peer_offset(member, gcid),
                                            entry, member->ssap.bytes);
}

void zf_ssap_close(struct zf_member *member, uint32_t gcid)
{
    set_peer_entry(member, gcid, (const uint8_t[ZF_PACKED_MAX_BYTES]){0});
}

static void open_peer(struct zf_member *member, uint32_t gcid, unsigned opcode_set, bool sequenced)
{
    const struct zf_packed_layout *layout = &member->ssap;
    int akey = zf_akeys_are_held(member->manager) ? held_akey(member, gcid) : -1;
    uint8_t entry[ZF_PACKED_MAX_BYTES] = {0};

    zf_field_set(entry, layout->fields[ZF_PACKED_AKey],
                 akey < 0 ? zf_akey_between(member, gcid) : (unsigned)akey);
    zf_field_set(entry, layout->fields[ZF_PACKED_PAIdx],
                 opcode_set * ZF_PA_PER_SET + (sequenced ? ZF_PA_SEQUENCED : 0));
    zf_field_set(entry, layout->fields[ZF_PACKED_ACREQ], ZF_AC_FULL_ACCESS);
    zf_field_set(entry, layout->fields[ZF_PACKED_ACRSP], ZF_AC_FULL_ACCESS);
    set_peer_entry(member, gcid, entry);
}

void zf_ssap_set(struct zf_member *member, uint32_t gcid, bool sequenced)
{
    open_peer(member, gcid, zf_opcode_set_for(member, gcid), sequenced);
}

void zf_ssap_set_partner(struct zf_member *member, const struct zf_member *partner)
{
    open_peer(member, zf_member_gcid(partner), zf_opcode_set_assign(member, partner),
              member->peer.sequenced && partner->peer.sequenced);
}
