/* Keys in files. A file is one line: "zfab-NAME-1", a space, and the key in hexadecimal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    ZF_KEY_FILE_MAX_KEY = 256 /* bytes */
};

struct zf_key_format {
    const char *name;  /* "link-key" */
    const char *maker; /* the command that makes one: "zfab key link FILE" */
    size_t size;
    bool secret; /* its file may not be open to everyone */
};

/* Before any other use of libsodium. It may be called again, and the calls below do. */
void zf_crypto_start(void);

/* Never blocks, whatever `path` is. An error starts with the path, and shows none of the key. */
bool zf_key_file_read(const char *path, const struct zf_key_format *format, uint8_t *key,
                      struct zf_error *error);

/* Never replaces a file, and leaves none behind if it fails. */
bool zf_key_file_write(const char *path, const struct zf_key_format *format, const uint8_t *key,
                       struct zf_error *error);
