#include "control/http/json_api.h"

const struct zf_http_route zf_http_routes[] = {
    {"/api/control", zf_http_handle_control},
    {"/api", zf_http_handle_api},
    {NULL, NULL},
};
