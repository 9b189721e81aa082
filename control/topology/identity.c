/* The numbers that derive from names, and so survive a restart and agree between servers. */
#include <string.h>
#include <uuid/uuid.h>

#include "base/random.h"
#include "control/topology/private.h"

static const uuid_t manager_namespace = {0x6b, 0x1f, 0x5c, 0x0e, 0x93, 0x47, 0x4d, 0x2a,
                                         0xb8, 0x61, 0x7e, 0xd4, 0x20, 0xc9, 0xa5, 0x3f};

/* FNV-1a, then a mix, since FNV leaves the last byte in few bits. */
uint64_t zf_hash_text(uint64_t seed, const char *text)
{
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return zf_mix64(hash);
}

uint16_t zf_derive_fabric_id(const char *fabric)
{
    return (uint16_t)(zf_hash_text(0, fabric) % UINT16_MAX + 1);
}

uint64_t zf_derive_serial(const char *fabric, const char *component)
{
    uint64_t serial = zf_hash_text(zf_hash_text(0, fabric), component);

    return serial ? serial : 1;
}

void zf_derive_mgr_uuid(const char *fabric, const char *primary, uint8_t uuid[16])
{
    char names[2 * (ZF_NAME_MAX + 1)];

    /* No name has a space, so no two pairs give the same text. */
    snprintf(names, sizeof(names), "%s %s", fabric, primary);
    uuid_generate_sha1(uuid, manager_namespace, names, strlen(names));
}

struct zf_link_name zf_link_name(const struct zf_topology *topology,
                                 const struct zf_link_spec *link)
{
    struct zf_end_text a = zf_topology_end_text(topology, &link->ends[0]);
    struct zf_end_text b = zf_topology_end_text(topology, &link->ends[1]);
    bool in_order = strcmp(a.text, b.text) < 0;
    struct zf_link_name name;

    snprintf(name.text, sizeof(name.text), "%s-%s", in_order ? a.text : b.text,
             in_order ? b.text : a.text);
    return name;
}

/* 32 bits, so that JSON readers hold it exactly. */
uint64_t zf_derive_link_seed(const struct zf_topology *topology, const struct zf_link_spec *link)
{
    return (uint32_t)zf_hash_text(zf_mix64(topology->seed), zf_link_name(topology, link).text);
}
