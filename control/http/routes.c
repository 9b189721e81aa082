/* Which part of the service answers each path. */
#include "control/http/json_api.h"
#include "control/http/metrics.h"
#include "control/http/page/page.h"
#include "control/http/redfish/redfish.h"

const struct zf_http_route zf_http_routes[] = {
    {"/metrics", zf_http_handle_metrics},
    {"/redfish", zf_redfish_handle},
    {"/api/control", zf_http_handle_control},
    {"/api", zf_http_handle_api},
    {"/page/reading", zf_page_handle_reading},
    {"/", zf_page_handle_file},
    {NULL, NULL},
};
