/* The values in the Security and Image structures. keys/manifest.h has those of Kind and Result. */
#pragma once

#include "control/layout/layout.h"
#include "control/layout/values.h"

extern const uint8_t zf_security_layout_uuid[ZF_UUID_BYTES];
extern const uint8_t zf_image_layout_uuid[ZF_UUID_BYTES];

enum zf_image_command {
    ZF_IMAGE_NO_COMMAND,
    ZF_IMAGE_BEGIN,
    ZF_IMAGE_VERIFY,
    ZF_IMAGE_ABORT,
    ZF_IMAGE_ACTIVATE,
    ZF_IMAGE_ROLL_BACK,
};

enum zf_image_update {
    ZF_UPDATE_IDLE,
    ZF_UPDATE_RECEIVING,
    ZF_UPDATE_VERIFYING,
};

enum zf_slot_state {
    ZF_SLOT_EMPTY,
    ZF_SLOT_RUNNING,
    ZF_SLOT_STAGED,
    ZF_SLOT_PREVIOUS,
};

enum {
    ZF_IMAGE_SLOTS = 2
};

/* A field of a slot, given the same field of slot 0. */
static inline zf_control_field zf_slot_field(unsigned slot, zf_control_field of_first)
{
    return of_first + slot * (ZF_IMAGE_Slot1State - ZF_IMAGE_Slot0State);
}
