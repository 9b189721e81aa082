/* Manual pages, written from the table of commands so that they say what --help says. */
#pragma once

#include "base/error.h"

/* What `zfab --help` and zfab(1) both show. One a line. */
#define ZF_FIRST_EXAMPLES                        \
    "zfab demo\n"                                \
    "zfab run rack.yaml --detach && zfab wait\n" \
    "echo hello | zfab write scratch 0\n"        \
    "zfab read scratch 0 6\n"                    \
    "zfab stop"

/* zfab.1, and a page for each command and each group of them. Makes `directory` if need be. */
bool zf_write_manual(const char *directory, struct zf_error *error);
