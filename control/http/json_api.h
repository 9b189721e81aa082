/* The source's answers as they are, for scripts and for the page. */
#pragma once

#include "control/http/route.h"

/* /api/status, /api/topology and /api/show/TOPIC[?component=NAME]. */
zf_http_handler zf_http_handle_api;

/* /api/control?component=NAME. */
zf_http_handler zf_http_handle_control;
