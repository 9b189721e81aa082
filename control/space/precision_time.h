/* The Precision Time structures. The space keeps their registers, and its owner the clocks. */
#pragma once

#include "control/layout/incidents.h"
#include "control/layout/precision_time.h"
#include "control/space/space.h"

/* The stored bytes of one of the ZF_PT_STRUCTURES, without the values of running clocks. */
const uint8_t *zf_space_time_registers(const struct zf_space *space, unsigned index);

/* For a grandmaster whose MasterTime was written. */
void zf_space_set_local_offset(struct zf_space *space, unsigned index, uint64_t offset);

/* Whether Precision Time packets may pass: C-Up, I-Up and PrecisionTimeEnb. */
bool zf_space_passes_time(const struct zf_space *space, unsigned iface);

/* Whether the first OpCode Set enables both packets for this enum zf_opcode_role. */
bool zf_space_speaks_time(const struct zf_space *space, unsigned role);

/* The VC for a request in a traffic class, and for the response to a request on a VC. */
unsigned zf_space_time_request_vc(const struct zf_space *space, unsigned traffic_class);
unsigned zf_space_time_response_vc(const struct zf_space *space, unsigned request_vc);

/* Raises one of the incidents of Precision Time. Not from a hook. */
void zf_space_report_time(struct zf_space *space, enum zf_incident incident, uint64_t now);
