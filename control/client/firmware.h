/* A component's Image structure, driven through its Control Space. */
#pragma once

#include "control/client/control.h"
#include "control/layout/security.h"

struct zf_firmware {
    struct zf_control_target target;
    uint64_t address; /* 0 if the component has no Image structure */
    uint8_t bytes[ZF_IMAGE_BYTES];
};

/* Finds the structure of `target`, and reads it. It is no failure if there is none. */
bool zf_firmware_find(struct zf_firmware *firmware, struct zf_error *error);

/* The slot that is in this state, or ZF_IMAGE_SLOTS. */
unsigned zf_firmware_slot(const struct zf_firmware *firmware, enum zf_slot_state state);

/* Each of these leaves `bytes` up to date, and fails if the component refuses. */

bool zf_firmware_command(struct zf_firmware *firmware, enum zf_image_command command,
                         struct zf_error *error);

/* Returns once the image is staged. The component alone judges it. */
bool zf_firmware_upload(struct zf_firmware *firmware, const uint8_t *image, size_t size,
                        void (*progress)(void *context, uint64_t done), void *context,
                        struct zf_error *error);
