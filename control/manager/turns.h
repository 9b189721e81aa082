/* Decides what may happen when: which member takes a step, and when routes are planned. */
#pragma once

#include "control/manager/model.h"

/* Whether anything has happened that a turn has yet to look at. */
bool zf_turns_due(const struct zf_manager *manager);

/* Takes turns until none is due, and then says in `settled` whether all is done. */
void zf_turns_take(struct zf_manager *manager);
