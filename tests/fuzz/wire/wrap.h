#pragma once

#include "base/macros.h"
#include "tests/fuzz/frame/fuzz.h"

/* Defines what zfab's code gets in place of `name`, which meson.build must list. */
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)
