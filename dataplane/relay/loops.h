/* The switch as a stage, in a variant for each kind of CPU. */
#pragma once

#include "dataplane/engine/stage.h"

extern const struct zf_stage zf_switch_stage_portable;

/* Only on x86-64. It needs AVX2, BMI2 and PCLMULQDQ. */
extern const struct zf_stage zf_switch_stage_avx2;

/* The stages that this CPU can run, from the portable one at 0 to the fastest; then NULL. */
const struct zf_stage *zf_switch_stage_at(size_t index);

/* As zf_switch_create(), which takes the fastest. */
struct zf_switch *zf_switch_create_on(struct zf_engine *engine, unsigned iface_count,
                                      const struct zf_stage *stage);
