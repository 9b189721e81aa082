/*
 * Unit tests on Check. ZF_TEST registers a test in a case named after its file, and unit.c has
 * the main function, so a test file holds nothing but tests. CK_RUN_CASE=FILE runs one file.
 */
#pragma once

#include <check.h>
#include <stdio.h>

void zf_test_register(const char *file, const TTest *test, int rounds);

/* Runs the body `rounds` times, each in a process of its own, with `_i` counting from 0. */
#define ZF_TEST_LOOP(name, rounds)                                   \
    static void name(int _i);                                        \
    __attribute__((constructor)) static void register_##name(void)   \
    {                                                                \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        zf_test_register(__FILE__, &test, (int)(rounds));            \
    }                                                                \
    static void name(int _i __attribute__((unused)))

#define ZF_TEST(name) ZF_TEST_LOOP(name, 1)

/* The path of a file in the source tree, valid until the next call. */
const char *zf_test_source_path(const char *relative);

/*
 * Opens a file of the Gen-Z reference data, such as "genz/vectors.jsonl", from the folder
 * `shared` beside the checkout. Where it is absent this says that the test is skipped and
 * returns NULL.
 */
FILE *zf_test_open_shared(const char *relative);
