/* The routing and VC tables of a Port or a FabricAdapter, as their registers hold them. */
#pragma once

#include "control/http/redfish/registers.h"

/* With `iface`, both are about that interface's tables. With NULL, about the component's own. */

/* The resource's "GenZ" property, which links to the tables that it has; or NULL. */
json_t *zf_redfish_table_links(struct zf_registers *registers, const uint8_t *iface);

/* Serves the table that the next segment names. */
json_t *zf_redfish_tables(struct zf_registers *registers, const uint8_t *iface);
