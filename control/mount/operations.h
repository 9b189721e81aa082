/* What FUSE calls. Its private data is the struct zf_forest. */
#pragma once

#define FUSE_USE_VERSION 312
#include <fuse.h>

/*
 * A call to a component that does not answer keeps its thread for seconds. With libfuse's ten
 * threads, a few programs that wait like that would stop all the others.
 */
#define ZF_MOUNT_THREADS 64

extern const struct fuse_operations zf_mount_operations;
