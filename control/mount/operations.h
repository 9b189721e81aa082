/* What FUSE calls. Its private data is the struct zf_forest. */
#pragma once

#define FUSE_USE_VERSION 31
#include <fuse.h>

extern const struct fuse_operations zf_mount_operations;
