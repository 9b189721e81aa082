#include "control/layout/desk.h"

#include <string.h>

#include "control/layout/vendor.h"

const uint8_t zf_desk_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x2d, 0x61, 0xc4, 0x4e, 0x09,
                                             0xb7, 0x38, 0x5a, 0xe2, 0x14, 0x9d, 0x80, 0x6f};

bool zf_is_desk(const uint8_t bytes[ZF_DESK_BYTES])
{
    return zf_is_vendor_structure(bytes, zf_desk_uuid);
}

void zf_desk_set_request(uint8_t bytes[ZF_DESK_BYTES], uint32_t sequence,
                         const struct zf_lease_request *request)
{
    zf_field_set(bytes, ZF_DESK_Sequence, sequence);
    zf_field_set(bytes, ZF_DESK_Verb, request->verb);
    zf_field_set(bytes, ZF_DESK_Region, request->region);
    zf_field_set(bytes, ZF_DESK_LeaseID, request->id);
    zf_field_set(bytes, ZF_DESK_Term, request->term_ms);
}

struct zf_lease_request zf_desk_request(const uint8_t bytes[ZF_DESK_BYTES])
{
    return (struct zf_lease_request){
        zf_field_get(bytes, ZF_DESK_Verb), zf_field_get(bytes, ZF_DESK_Region),
        zf_field_get(bytes, ZF_DESK_LeaseID), zf_field_get(bytes, ZF_DESK_Term)};
}

struct zf_lease_answer zf_desk_answer(const uint8_t bytes[ZF_DESK_BYTES])
{
    return (struct zf_lease_answer){
        zf_field_get(bytes, ZF_DESK_Outcome), zf_field_get(bytes, ZF_DESK_HeldID),
        zf_field_get(bytes, ZF_DESK_Holder), zf_field_get(bytes, ZF_DESK_Left)};
}
