#include "control/keys/key_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

enum {
    VERSION = 1,
    LINE_SIZE = 2 * ZF_KEY_FILE_MAX_KEY + 128
};

void zf_crypto_start(void)
{
    if (sodium_init() >= 0)
        return;
    zf_log(ZF_LOG_ERROR, "libsodium could not start");
    exit(EXIT_FAILURE);
}

static bool parse_line(const char *line, const struct zf_key_format *format, uint8_t *key,
                       struct zf_error *error)
{
    char label[64];
    size_t length = snprintf(label, sizeof(label), "zfab-%s-", format->name);
    size_t size;
    char *hex;

    if (strncmp(line, label, length) != 0 || !isdigit((unsigned char)line[length]))
        return zf_fail(error, "this is no %s; make one with `%s`", format->name, format->maker);
    if (strtoul(line + length, &hex, 10) != VERSION)
        return zf_fail(error, "this %s is of a format that needs a newer zfab", format->name);
    if (*hex != ' ' ||
        sodium_hex2bin(key, format->size, hex, strlen(hex), " \r\n", &size, NULL) != 0 ||
        size != format->size)
        return zf_fail(error, "the %s is damaged; copy it again, or make one with `%s`",
                       format->name, format->maker);
    return true;
}

static bool read_line(int fd, const struct zf_key_format *format, char *line,
                      struct zf_error *error)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return zf_fail(error, "this is not a regular file");
    if (format->secret && status.st_mode & (S_IRWXO | S_IWGRP))
        return zf_fail(error, "others may read or change this secret key; run `chmod 600` on it");
    if (read(fd, line, LINE_SIZE - 1) < 0)
        return zf_fail(error, "cannot read the %s: %s", format->name, strerror(errno));
    return true;
}

bool zf_key_file_read(const char *path, const struct zf_key_format *format, uint8_t *key,
                      struct zf_error *error)
{
    char line[LINE_SIZE] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0 && errno == ENOENT)
        return zf_fail(error, "%s: there is no such %s; copy it here, or make one with `%s`", path,
                       format->name, format->maker);
    if (fd < 0)
        return zf_fail(error, "%s: cannot read the %s: %s", path, format->name, strerror(errno));
    zf_crypto_start();

    bool valid = read_line(fd, format, line, error) && parse_line(line, format, key, error);
    close(fd);
    sodium_memzero(line, sizeof(line));
    if (!valid)
        zf_error_prefix(error, "%s", path);
    return valid;
}

bool zf_key_file_write(const char *path, const struct zf_key_format *format, const uint8_t *key,
                       struct zf_error *error)
{
    char hex[2 * ZF_KEY_FILE_MAX_KEY + 1];
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, format->secret ? 0600 : 0644);

    if (fd < 0 && errno == EEXIST)
        return zf_fail(error, "%s exists, and a key is never replaced; choose another name", path);
    if (fd < 0)
        return zf_fail(error, "cannot create %s: %s", path, strerror(errno));
    zf_crypto_start();
    sodium_bin2hex(hex, sizeof(hex), key, format->size);

    bool written = dprintf(fd, "zfab-%s-%d %s\n", format->name, VERSION, hex) > 0 && fsync(fd) == 0;
    if (!written) {
        zf_error_set(error, "cannot write %s: %s", path, strerror(errno));
        unlink(path);
    }
    close(fd);
    sodium_memzero(hex, sizeof(hex));
    return written;
}
