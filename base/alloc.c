#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHED_MAX = 1024
};

void *zf_or_exit(void *memory)
{
    if (!memory) {
        fputs("zfab: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *zf_alloc(size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes == 0 || bytes > CACHED_MAX)
        return zf_or_exit(calloc(ZF_MAX(count, 1), ZF_MAX(size, 1)));

    /*
     * glibc's calloc() passes by the thread's cache, and the compiler would make one of memset().
     */
    void *memory = zf_or_exit(malloc(bytes));
    explicit_bzero(memory, bytes);
    return memory;
}

void *zf_alloc_aligned(size_t size)
{
    size = ZF_ROUND_UP(size, ZF_CACHE_LINE);
    return memset(zf_or_exit(aligned_alloc(ZF_CACHE_LINE, size)), 0, size);
}

void *zf_grow(void *array, size_t count, size_t size)
{
    /* The capacity is never stored: it is the next power of two. */
    if ((count & (count - 1)) == 0)
        array = zf_or_exit(reallocarray(array, count ? count * 2 : 1, size));
    memset((char *)array + count * size, 0, size);
    return array;
}

void *zf_copy(const void *bytes, size_t size)
{
    void *copy = zf_alloc(1, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *zf_strdup(const char *text)
{
    return zf_or_exit(strdup(text));
}

char *zf_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return zf_or_exit(length < 0 ? NULL : text);
}
