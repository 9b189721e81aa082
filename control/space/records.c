/* A bridge keeps the latest Unsolicited Events that reached it, for whatever runs on its host. */
#include "control/space/private.h"
#include "dataplane/wire/control.h"

enum {
    RECORD_VERSION = 1,
    REPEATS_SOUGHT = 32, /* among so many of the latest records */
};

static uint64_t address_of(uint32_t number)
{
    return ZF_AT_EVENT_RECORDS + (uint64_t)number % ZF_EVENT_RECORDS * ZF_EVENT_RECORD_BYTES;
}

uint32_t zf_space_records_end(const struct zf_space *space)
{
    return zf_field_get(space->event, ZF_EVENTS_Recorded);
}

bool zf_space_record(const struct zf_space *space, uint32_t number, uint8_t *record)
{
    uint32_t end = zf_space_records_end(space);

    if (number >= end || end - number > ZF_EVENT_RECORDS)
        return false;
    zf_space_load(space, address_of(number), record, ZF_EVENT_RECORD_BYTES);
    return true;
}

static bool is_repeat(const struct zf_space *space, const uint8_t *fresh)
{
    uint32_t end = zf_space_records_end(space);
    uint8_t old[ZF_EVENT_RECORD_BYTES];

    for (uint32_t age = 1; age <= REPEATS_SOUGHT && zf_space_record(space, end - age, old); age++)
        if (zf_field_get(old, ZF_EVENT_RECORD_SCID) == zf_field_get(fresh, ZF_EVENT_RECORD_SCID) &&
            zf_field_get(old, ZF_EVENT_RECORD_SSID) == zf_field_get(fresh, ZF_EVENT_RECORD_SSID))
            return memcmp(old, fresh, ZF_FIELD_BYTE(ZF_EVENT_RECORD_Time)) == 0;
    return false;
}

bool zf_space_take_event(struct zf_space *space, const uint8_t *packet, size_t size, uint64_t now)
{
    uint8_t record[ZF_EVENT_RECORD_BYTES] = {0};
    uint32_t end = zf_space_records_end(space);
    struct zf_unsolicited_event event;

    if (!(zf_space_enabled_roles(space, zf_packet_ocl(packet), ZF_OP_UNSOLICITED_EVENT) &
          ZF_OPCODE_ROLE_RESPONDER) ||
        !zf_unsolicited_event_parse(packet, size, &event) ||
        zf_header_destination(&event.header, zf_core_sid(space->core)) != zf_space_gcid(space))
        return false;
    zf_field_set(record, ZF_EVENT_RECORD_A, 1);
    zf_field_set(record, ZF_EVENT_RECORD_Vers, RECORD_VERSION);
    zf_field_set(record, ZF_EVENT_RECORD_CV, event.cv);
    zf_field_set(record, ZF_EVENT_RECORD_SV, event.sv);
    zf_field_set(record, ZF_EVENT_RECORD_GC, event.header.gc);
    zf_field_set(record, ZF_EVENT_RECORD_IV, event.iv);
    zf_field_set(record, ZF_EVENT_RECORD_Event, event.event);
    zf_field_set(record, ZF_EVENT_RECORD_IfaceID, event.iface_id);
    zf_field_set(record, ZF_EVENT_RECORD_SCID, event.header.scid);
    zf_field_set(record, ZF_EVENT_RECORD_SSID, event.header.ssid);
    zf_field_set(record, ZF_EVENT_RECORD_RCCID, event.rc_cid);
    zf_field_set(record, ZF_EVENT_RECORD_RCSID, event.rc_sid);
    zf_field_set(record, ZF_EVENT_RECORD_ES, event.es);
    zf_field_set(record, ZF_EVENT_RECORD_EventID, event.event_id);
    zf_field_set(record, ZF_EVENT_RECORD_Time, now);
    if (is_repeat(space, record))
        return true;
    zf_store_write(&space->tables, address_of(end), record, sizeof(record), 0);
    zf_field_set(space->event, ZF_EVENTS_Recorded, end + 1);
    return true;
}
