#include "control/topology/sections.h"

#include "base/macros.h"

static const struct zf_section before_rules[] = {
    {"ports", &zf_port_schema},           {"components", &zf_component_schema},
    {"links", &zf_link_schema},           {"regions", &zf_region_schema},
    {"partitions", &zf_partition_schema}, {"multicast", &zf_group_schema},
    {"time", &zf_time_domain_schema},
};

struct zf_section zf_section_at(size_t index)
{
    if (index < ZF_COUNT(before_rules))
        return before_rules[index];

    size_t kind = index - ZF_COUNT(before_rules);

    if (kind >= ZF_RULE_KINDS)
        return (struct zf_section){NULL};
    return (struct zf_section){zf_rule_sections[kind].title, &zf_rule_sections[kind].schema};
}
