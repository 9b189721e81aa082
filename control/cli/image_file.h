/* Firmware images and their payloads, as files. */
#pragma once

#include "control/cli/command.h"

/*
 * Reads a file or a pipe, but stops one byte past ZF_IMAGE_MAX. Returns NULL if it cannot. Release
 * the bytes with free().
 */
uint8_t *zf_image_file_read(const char *path, size_t *size, struct zf_error *error);
