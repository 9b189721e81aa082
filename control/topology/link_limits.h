/* What a file may ask of a link, and so also the most that is taken from another node. */
#pragma once

#include "base/clock.h"

#define ZF_KEEPALIVE_MIN ZF_MILLISECOND
#define ZF_KEEPALIVE_MAX (3600 * ZF_SECOND)
#define ZF_LINK_DELAY_MAX (60 * ZF_SECOND) /* and jitter */
#define ZF_LINK_RATE_MIN UINT64_C(1000)    /* bits a second */
#define ZF_LINK_RATE_MAX UINT64_C(100000000000000)
