/* The paths between the manager and each member. */
#pragma once

#include "control/manager/model.h"

/* A link that works is usable unless it is held: see holds.c. */
bool zf_link_works(const struct zf_member_port *port);
bool zf_link_usable(const struct zf_member_port *port);

/* Gives each member a shortest path and sets the rows for it. Those without one are lost. */
void zf_graph_update(struct zf_manager *manager);

/* Whether every switch on the way to a member that is starting has its row for it. */
bool zf_path_written(const struct zf_member *member);
struct zf_address zf_port_address(const struct zf_member_port *port);

/* The external that the policy places on the port, or NULL. */
struct zf_member *zf_port_external(const struct zf_member_port *port);
void zf_member_aim(struct zf_member *member);
