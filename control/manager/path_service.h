/*
 * The manager's path-record service. It keeps nothing between queries, so a manager that takes over
 * answers them as soon as it has found the fabric.
 */
#pragma once

#include "control/manager/manager.h"
#include "dataplane/wire/path_record.h"

/* `asker` is the global ID that the query came from. */
void zf_manager_answer_paths(const struct zf_manager *manager, uint32_t asker,
                             const struct zf_path_message *query, struct zf_path_message *answer);
