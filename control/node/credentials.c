#include "control/node/credentials.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "control/node/fabric_private.h"
#include "control/space/security.h"

struct provision {
    bool has_identity;
    struct zf_identity identity;
    struct zf_public_key vendor;
};

struct zf_credentials {
    struct zf_trust *trust;
    struct provision **provisions; /* by component; NULL for one that gets nothing */
    uint32_t count;
};

static bool read_public(const struct zf_topology *topology, const char *written,
                        const struct zf_key_format *format, struct zf_public_key *key,
                        struct zf_error *error)
{
    char *path = zf_topology_path(topology, written);
    bool read = zf_key_file_read(path, format, key->bytes, error);

    free(path);
    return read;
}

static bool load_demand(const struct zf_topology *topology, uint32_t index,
                        const struct zf_public_key *authority, struct zf_demand *demand,
                        struct zf_error *error)
{
    const char *pinned = topology->components[index].credentials.public_key;

    if (!zf_topology_challenges(topology, index))
        return true;
    *demand = (struct zf_demand){pinned ? ZF_PROOF_PINNED : ZF_PROOF_CERTIFIED, *authority};
    return !pinned ||
           read_public(topology, pinned, &zf_identity_public_format, &demand->key, error);
}

static bool load_trust(struct zf_credentials *credentials, const struct zf_topology *topology,
                       uint32_t node, struct zf_error *error)
{
    struct zf_public_key authority = {0};
    bool manages = false;
    bool demands = topology->authority != NULL;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        manages |= topology->components[i].manager && topology->components[i].node == node;
        demands |= zf_topology_challenges(topology, i);
    }
    if (!manages || !demands)
        return true;

    struct zf_trust *trust = credentials->trust =
        zf_alloc(1, sizeof(*trust) + topology->component_count * sizeof(struct zf_demand));
    bool loaded =
        !topology->authority ||
        read_public(topology, topology->authority, &zf_authority_public_format, &authority, error);

    trust->fabric = topology->fabric;
    trust->refuses_strangers = topology->authority != NULL;
    for (uint32_t i = 0; loaded && i < topology->component_count; i++)
        loaded = load_demand(topology, i, &authority, &trust->demands[i], error);
    return loaded;
}

static bool load_provision(struct zf_credentials *credentials, const struct zf_topology *topology,
                           uint32_t index, struct zf_error *error)
{
    const char *vendor = topology->components[index].credentials.vendor_key;
    char *path = zf_topology_identity_path(topology, index);

    if (!path && !vendor)
        return true;

    struct provision *provision = credentials->provisions[index] = zf_alloc(1, sizeof(*provision));
    provision->has_identity = path && (access(path, F_OK) == 0 || errno != ENOENT);

    bool loaded =
        !provision->has_identity ||
        zf_key_file_read(path, &zf_identity_format, (uint8_t *)&provision->identity, error);
    free(path);
    return loaded && (!vendor || read_public(topology, vendor, &zf_vendor_public_format,
                                             &provision->vendor, error));
}

struct zf_credentials *zf_credentials_load(const struct zf_topology *topology, uint32_t node,
                                           struct zf_error *error)
{
    struct zf_credentials *credentials = zf_alloc(1, sizeof(*credentials));
    bool loaded = load_trust(credentials, topology, node, error);

    credentials->count = topology->component_count;
    credentials->provisions = zf_alloc(credentials->count, sizeof(struct provision *));
    for (uint32_t i = 0; loaded && i < topology->component_count; i++)
        if (topology->components[i].node == node &&
            topology->components[i].kind != ZF_KIND_EXTERNAL)
            loaded = load_provision(credentials, topology, i, error);
    if (loaded)
        return credentials;
    zf_credentials_free(credentials);
    return NULL;
}

static void forget_provisions(struct zf_credentials *credentials)
{
    for (uint32_t i = 0; i < credentials->count; i++) {
        if (credentials->provisions[i])
            sodium_memzero(credentials->provisions[i], sizeof(struct provision));
        free(credentials->provisions[i]);
    }
    free(credentials->provisions);
    credentials->provisions = NULL;
    credentials->count = 0;
}

void zf_credentials_free(struct zf_credentials *credentials)
{
    if (!credentials)
        return;
    forget_provisions(credentials);
    free(credentials->trust);
    free(credentials);
}

const struct zf_trust *zf_credentials_trust(const struct zf_credentials *credentials)
{
    return credentials->trust;
}

bool zf_credentials_check_vendors(const struct zf_credentials *credentials,
                                  const struct zf_fabric *fabric, const uint32_t *predecessor,
                                  struct zf_error *error)
{
    for (uint32_t i = 0; i < credentials->count; i++) {
        if (!credentials->provisions[i] || predecessor[i] == ZF_NONE)
            continue;

        const struct zf_component_spec *spec = &fabric->topology->components[predecessor[i]];
        const struct zf_space *space = fabric->residents[predecessor[i]].hosted.space;
        const struct zf_public_key *key = space ? zf_space_vendor(space) : NULL;

        if (key && memcmp(key, &credentials->provisions[i]->vendor, sizeof(*key)) != 0)
            return zf_fail(error,
                           "%s holds another key than the 'vendor_key' that %s was made with, and "
                           "goes on trusting; put that back, or restart this node",
                           spec->credentials.vendor_key, spec->name);
    }
    return true;
}

/* A refusal reaches the manager's log as an Unsolicited Event, from whichever node. */
static void report_image(void *context, const char *event, bool refusal, const char *detail)
{
    const struct zf_resident *resident = context;
    struct zf_fabric *fabric = resident->fabric;
    const char *name = fabric->topology->components[resident->index].name;

    zf_audit(&(struct zf_audit_entry){refusal ? ZF_AUDIT_REFUSAL : ZF_AUDIT_CHANGE, event, name},
             "%s", detail);
    if (!refusal || zf_log_allowed(&fabric->refusals, fabric->now))
        zf_log(refusal ? ZF_LOG_WARNING : ZF_LOG_INFO, "%s: %s: %s", name, event, detail);
}

void zf_credentials_install(struct zf_credentials *credentials, const struct zf_fabric *fabric,
                            const uint32_t *predecessor)
{
    for (uint32_t i = 0; i < credentials->count; i++) {
        const struct provision *provision = credentials->provisions[i];
        struct zf_space *space = fabric->residents[i].hosted.space;

        if (!space)
            continue;
        zf_space_set_identity(space,
                              provision && provision->has_identity ? &provision->identity : NULL);
        if (provision && fabric->topology->components[i].credentials.vendor_key &&
            (!predecessor || predecessor[i] == ZF_NONE))
            zf_space_set_vendor(space, &provision->vendor, report_image);
    }
    forget_provisions(credentials);
}
