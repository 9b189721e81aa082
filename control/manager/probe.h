/* What is at the other end of an interface. */
#pragma once

#include "control/manager/model.h"

struct zf_probe {
    LIST_ENTRY(zf_probe) in_manager;
    TAILQ_ENTRY(zf_probe) in_news;
    bool has_news;
    struct zf_member_port *port;
    uint64_t stamp;
    bool retry; /* of something that failed before */
    struct zf_channel_peer peer;
    struct zf_batch batch;
    uint8_t core[ZF_CORE_BYTES];
};

/* Identifies, or starts to, the peer of each interface whose peer is unknown or in doubt. */
void zf_explore(struct zf_member *member);
void zf_probes_collect(struct zf_manager *manager);

/* The running member that the port's Peer State names, or NULL. */
struct zf_member *zf_member_in_peer_state(const struct zf_member_port *port);
void zf_port_doubt(struct zf_member_port *port);

/* If it was turned away, it tries again at once. */
void zf_port_recall(struct zf_member_port *port);

/* `field` says that the link or its peer was lost. False if the member has failed for saying so. */
bool zf_port_believe_alarm(struct zf_member_port *port, zf_control_field field);

/* Ends the port's probe and forgets its failures. */
void zf_port_forget(struct zf_member_port *port);
