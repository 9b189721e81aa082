/*
 * What a board's firmware does: it sets up point-to-point links and their banks from the file, by
 * writing Control Space out of band. No manager has a part in that.
 */
#pragma once

#include "control/node/fabric_private.h"
#include "control/topology/changes.h"

/* For each of the node's components: at the start, and after each change of the file. */
void zf_boards_set_up(struct zf_fabric *fabric, uint64_t now);

/* Sets the component up again if it has been reset since. */
void zf_board_notice_reset(struct zf_resident *resident, uint64_t now);

/* Erases the media of new banks, and what is known of former requesters. Call it before set-up. */
void zf_boards_follow_change(const struct zf_fabric *fabric,
                             const struct zf_topology_changes *changes);

/*
 * Enters each bank that a media file holds in its memory's directory, which the file keeps, and
 * which protects the data from a careless edit. Call it once what is to be discarded has been.
 */
void zf_boards_list_stored(const struct zf_fabric *fabric);
