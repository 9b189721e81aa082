/* The commands for identities and firmware. */
#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_key_authority_command;
extern const struct zf_command zf_key_issue_command;
extern const struct zf_command zf_key_identity_command;
extern const struct zf_command zf_key_vendor_command;
extern const struct zf_command zf_firmware_sign_command;
extern const struct zf_command zf_firmware_inspect_command;
extern const struct zf_command zf_firmware_upload_command;
extern const struct zf_command zf_firmware_activate_command;
extern const struct zf_command zf_firmware_rollback_command;
extern const struct zf_command zf_firmware_show_command;

/*
 * Reads a file or a pipe, but stops one byte past ZF_IMAGE_MAX. Returns NULL if it cannot. Release
 * the bytes with free().
 */
uint8_t *zf_image_file_read(const char *path, size_t *size, struct zf_error *error);
