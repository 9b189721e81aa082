/*
 * The key files of a topology that one node needs: the identities and vendors' keys of the
 * components that it hosts and, only if it hosts a manager, the public keys that the others must
 * prove themselves by.
 */
#pragma once

#include "control/manager/trust.h"
#include "control/topology/topology.h"

struct zf_credentials;
struct zf_fabric;

/* An identity that does not exist is no error: its component goes without, and so stays out. */
struct zf_credentials *zf_credentials_load(const struct zf_topology *topology, uint32_t node,
                                           struct zf_error *error);

/* `credentials` may be NULL. */
void zf_credentials_free(struct zf_credentials *credentials);

/* NULL if nothing is demanded. It lives as long as both the credentials and their topology. */
const struct zf_trust *zf_credentials_trust(const struct zf_credentials *credentials);

/* Fails if a file holds another vendor's key than a running component was made with. */
bool zf_credentials_check_vendors(const struct zf_credentials *credentials,
                                  const struct zf_fabric *fabric, const uint32_t *predecessor,
                                  struct zf_error *error);

/*
 * Hands the components their keys, and keeps no secret one itself. Only those with no
 * `predecessor`, which may be NULL, get a vendor's key.
 */
void zf_credentials_install(struct zf_credentials *credentials, const struct zf_fabric *fabric,
                            const uint32_t *predecessor);
