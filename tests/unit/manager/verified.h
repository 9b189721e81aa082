/* `zfab verify` on the rig: in band, by rig.manager, with the rig's loss and duplication. */
#pragma once

#include "control/verify/verify.h"
#include "tests/unit/manager/rig.h"

/*
 * Against `intended`, or rig.topology if that is NULL. For speed it reads LPRTs only up to the
 * highest CID in use, unless `all_rows`. Release the report with zf_verify_report_free().
 */
struct zf_verify_report *rig_verify(const struct zf_topology *intended, bool all_rows);

/* The same, but every read of one round fails, counting from 1. NULL if there are fewer rounds. */
struct zf_verify_report *rig_verify_failing(unsigned round);

/*
 * For a manager that has settled. Fails the test, in verify's words, on any finding but a link that
 * is down, what no working links lead to, a bridge that relays, and a dependency cycle. Returns
 * whether there is a cycle.
 */
bool rig_check_verified(void);
