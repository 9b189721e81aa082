/* Plans routes from the graph: routing.c, rows.c and chains.c. */
#pragma once

#include "control/manager/model.h"

/* Sets every row of every route table from the graph. */
void zf_routing_plan(struct zf_manager *manager, bool is_final);

/* The part of that which sets a claimed member's SSAP rows. */
void zf_peers_plan(struct zf_member *member);

/* Whether another plan would set rows that the last one had to defer. */
bool zf_routing_can_go_on(const struct zf_manager *manager);

/* rows.c: sets the rows between the manager and one member. False if some have to wait. */
bool zf_rows_lay_path(struct zf_member *member);

/* chains.c: decides which endpoints carry transit traffic. Returns whether that has changed. */
bool zf_chains_review(struct zf_manager *manager);
void zf_member_set_transit(struct zf_member *member, bool transit);
