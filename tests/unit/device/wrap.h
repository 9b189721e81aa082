#pragma once

/* Declares real_NAME and wrap_NAME, under the names that the linker's --wrap gives them. */
#define WRAP(name)                                         \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name) __attribute__((used))
