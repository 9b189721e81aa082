/* The sections of the file that hold rules: see base/rules.h. */
#pragma once

#include "base/rules.h"
#include "control/topology/schema.h"

struct zf_rule_section {
    const char *title;
    struct zf_schema schema;
};

extern const struct zf_rule_section zf_rule_sections[ZF_RULE_KINDS];
