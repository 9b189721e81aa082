/*
 * Atomics, at both ends. A submission has the word's `address` and `size`, the opcode in
 * `argument`, and in `operands` the operand and then what a compare-and-swap expects.
 */
#pragma once

extern const struct zf_request_kind zf_atomic_kind;
extern const struct zf_service zf_atomic_service;
