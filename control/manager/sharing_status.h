/* What the manager knows of grants of Control Space, and of the services that it has found. */
#pragma once

#include "control/manager/manager.h"

struct zf_control_grant_status {
    const char *holder; /* NULL for a group that is public */
    unsigned group;     /* an enum zf_control_group */
    bool writable;
    bool active; /* the component has the R-Key; which means nothing otherwise */
    uint32_t rkey;
};

/* The grants of one component's Control Space. Release the array with free(). */
struct zf_control_grant_status *zf_manager_control_grants(const struct zf_manager *manager,
                                                          uint32_t component, size_t *count);

struct zf_found_service {
    enum zf_rule_kind kind; /* ZF_RULE_SERVICE or ZF_RULE_VENDOR */
    struct zf_rule says;    /* with no name */
    uint64_t address;       /* of its structure */
    unsigned instances;
};

/* As last read from the component. Valid until the manager is next run. */
const struct zf_found_service *zf_manager_services(const struct zf_manager *manager,
                                                   uint32_t component, size_t *count);
