/* Redfish, in DMTF's model of a Gen-Z fabric. docs/redfish.md has the tree. */
#pragma once

#include "control/http/route.h"

void zf_redfish_handle(const struct zf_http_request *request, struct zf_http_reply *reply);
