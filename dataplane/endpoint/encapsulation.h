/*
 * Several Reads, or several Writes, in one packet, at both ends. A memory executes all or none, and
 * nothing comes between them. base/host_patterns.h has the submission.
 */
#pragma once

extern const struct zf_request_kind zf_encap_kind;
extern const struct zf_service zf_encap_service;
