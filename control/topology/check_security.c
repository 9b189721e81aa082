/* Who must prove its identity, and with which vendor's key each component is built. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"

bool zf_topology_challenges(const struct zf_topology *topology, uint32_t component)
{
    const struct zf_credential_spec *spec = &topology->components[component].credentials;

    if (topology->components[component].direct)
        return false;
    return spec->has_authenticate ? spec->authenticate : topology->authority || spec->public_key;
}

char *zf_topology_identity_path(const struct zf_topology *topology, uint32_t component)
{
    const struct zf_component_spec *spec = &topology->components[component];

    if (spec->credentials.identity)
        return zf_topology_path(topology, spec->credentials.identity);
    if (!topology->identities || !spec->managed)
        return NULL;

    char *directory = zf_topology_path(topology, topology->identities);
    char *path = zf_format("%s/%s.id", directory, spec->name);

    /* A name may have a slash, but has no space. */
    for (char *slash; (slash = strchr(path + strlen(directory) + 1, '/'));)
        *slash = ' ';
    free(directory);
    return path;
}

static bool check_challenged(struct zf_reader *reader, uint32_t index)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_component_spec *spec = &topology->components[index];

    if (!topology->authority && !spec->credentials.public_key)
        return zf_refuse_component(
            reader, index, "authenticate",
            "the manager has no key to check '%s' by; give it a 'public_key', "
            "or the file an 'authority'",
            spec->name);
    if (topology->primary == ZF_NONE && spec->enclosed_by == ZF_NONE)
        return zf_refuse_component(reader, index, "public_key",
                                   "no manager is there to challenge '%s'; give a bridge 'manager: "
                                   "primary', or remove each 'authority' and 'public_key'",
                                   spec->name);
    if (!spec->managed)
        return zf_refuse_component(
            reader, index, "public_key",
            "'%s' is not managed, so it cannot prove its identity; add "
            "'managed: true', or let it in unproven with 'authenticate: false'",
            spec->name);
    return true;
}

bool zf_check_security(struct zf_reader *reader)
{
    for (uint32_t i = 0; i < reader->topology->component_count; i++) {
        struct zf_component_spec *spec = &reader->store->components[i];

        if (spec->kind != ZF_KIND_EXTERNAL && !spec->credentials.vendor_key)
            spec->credentials.vendor_key = reader->topology->vendor_key;
        if (zf_topology_challenges(reader->topology, i) && !check_challenged(reader, i))
            return false;
    }
    return true;
}
