/* What the ECRC's methods share. Polynomials are reflected: bit 0 is the highest power. */
#pragma once

#include "dataplane/wire/crc.h"

#define ZF_ECRC_POLYNOMIAL 0xaf23da
#define ZF_ECRC_ONES 0xffffff /* the initial value and the final XOR */
#define ZF_ECRC_VECTOR_METHODS 4

/* Multiplies a remainder by x^32, as four zero bytes passing through the CRC do. */
uint32_t zf_ecrc_advance(uint32_t remainder);

/* Prepares the vector methods that this CPU has, lists them slowest first and counts them. */
size_t zf_ecrc_find_vector_methods(struct zf_ecrc_method found[ZF_ECRC_VECTOR_METHODS]);
