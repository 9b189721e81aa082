/*
 * A name may hold any character, but a Redfish Id is a segment of a URI with no percent-encoding.
 * So a byte that is not plain becomes '_' and two hexadecimal digits, and each name has one Id.
 */
#pragma once

#include <stdbool.h>

/* More than the file allows, for Connections and for what the manager calls an unknown peer. */
#define ZF_REDFISH_NAME_MAX 128

struct zf_redfish_id {
    char text[3 * ZF_REDFISH_NAME_MAX + 1];
};

struct zf_redfish_id zf_redfish_id(const char *name);

/* False if no name has this Id. */
bool zf_redfish_name(const char *id, char name[ZF_REDFISH_NAME_MAX + 1]);
