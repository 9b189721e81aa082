/*
 * Mutates YAML, JSON and HTTP by words, phrases and lines. Their syntax is parsed by libraries that
 * give no coverage, so changes of single bytes would seldom get as far as our own code.
 */
#pragma once

#include "tests/fuzz/frame/fuzz.h"

/* Makes it a seed, and its pieces the stuff of mutations. */
void words_seed(const char *text);

/* The same for each paragraph of a file in the source tree. Lines that start with # are left out.
 */
void words_seed_paragraphs(const char *path);

size_t words_mutate(uint8_t *bytes, size_t size, size_t room, uint64_t *random);
