/* Pattern Set, Count and Match, at both ends. base/host_patterns.h has the submissions. */
#pragma once

extern const struct zf_request_kind zf_pattern_kind;
extern const struct zf_service zf_pattern_set_service;
extern const struct zf_service zf_pattern_search_service;
