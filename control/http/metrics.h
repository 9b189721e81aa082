/* /metrics, in the text format of Prometheus. */
#pragma once

#include "control/http/route.h"

zf_http_handler zf_http_handle_metrics;
