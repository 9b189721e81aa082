#include "control/http/json_api.h"
#include "control/http/metrics.h"

const struct zf_http_route zf_http_routes[] = {
    {"/metrics", zf_http_handle_metrics},
    {"/api/control", zf_http_handle_control},
    {"/api", zf_http_handle_api},
    {NULL, NULL},
};
