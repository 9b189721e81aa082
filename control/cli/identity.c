/* `zfab key authority`, `issue`, `identity` and `vendor`. */
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "control/keys/signing.h"
#include "control/topology/topology.h"

/* Writes PATH and PATH.pub, or neither. A secret that is only a key pair leaves out the rest. */
static enum zf_exit make_files(const char *path, const struct zf_key_format *secret_format,
                               const struct zf_key_format *public_format, struct zf_error *error)
{
    char *public_path = zf_format("%s.pub", path);
    struct zf_identity secret = {0};

    zf_key_pair_make(&secret.pair);

    bool made = zf_key_file_write(path, secret_format, (const uint8_t *)&secret, error);
    if (made &&
        !zf_key_file_write(public_path, public_format, secret.pair.public_key.bytes, error)) {
        unlink(path);
        made = false;
    }
    if (made)
        zf_say("zfab: wrote the secret key to %s, and its public half to %s", path, public_path);
    sodium_memzero(&secret, sizeof(secret));
    free(public_path);
    return made ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

static enum zf_exit run_authority(const struct zf_invocation *invocation, struct zf_error *error)
{
    return make_files(invocation->arguments[0], &zf_authority_format, &zf_authority_public_format,
                      error);
}

static enum zf_exit run_identity(const struct zf_invocation *invocation, struct zf_error *error)
{
    return make_files(invocation->arguments[0], &zf_identity_format, &zf_identity_public_format,
                      error);
}

static enum zf_exit run_vendor(const struct zf_invocation *invocation, struct zf_error *error)
{
    return make_files(invocation->arguments[0], &zf_vendor_format, &zf_vendor_public_format, error);
}

struct issuer {
    const struct zf_topology *topology;
    struct zf_key_pair authority;
    unsigned made;
    unsigned kept;
};

static bool load_authority(struct issuer *issuer, const char *path, struct zf_error *error)
{
    const struct zf_topology *topology = issuer->topology;
    struct zf_public_key named;

    if (!path)
        return zf_fail(error, "name the authority's secret key with --authority; 'zfab key "
                              "authority FILE' makes one");
    if (!zf_key_file_read(path, &zf_authority_format, (uint8_t *)&issuer->authority, error))
        return false;
    if (!topology->authority)
        return zf_fail(error, "the file trusts no authority; add 'authority: %s.pub'", path);

    char *named_path = zf_topology_path(topology, topology->authority);
    bool read = zf_key_file_read(named_path, &zf_authority_public_format, named.bytes, error);

    free(named_path);
    return read && (memcmp(&named, &issuer->authority.public_key, sizeof(named)) == 0 ||
                    zf_fail(error, "%s is not the secret half of the file's 'authority', %s", path,
                            topology->authority));
}

static bool make_directory(const struct zf_topology *topology, struct zf_error *error)
{
    if (!topology->identities)
        return true;

    char *path = zf_topology_path(topology, topology->identities);
    bool exists = mkdir(path, 0700) == 0 || errno == EEXIST ||
                  zf_fail(error, "cannot create %s: %s", path, strerror(errno));

    free(path);
    return exists;
}

static bool issue(struct issuer *issuer, uint32_t component, const char *path,
                  struct zf_error *error)
{
    struct zf_identity identity;
    struct zf_certified subject = {issuer->topology->fabric,
                                   issuer->topology->components[component].name,
                                   identity.pair.public_key.bytes};

    zf_key_pair_make(&identity.pair);
    zf_certificate_sign(&issuer->authority, &subject, identity.certificate);

    bool written = zf_key_file_write(path, &zf_identity_format, (const uint8_t *)&identity, error);

    sodium_memzero(&identity, sizeof(identity));
    issuer->made += written;
    return written;
}

/*
 * One that was asked for by name gets an identity, or an error. Of the rest, those that need one.
 */
static bool serve(struct issuer *issuer, uint32_t component, bool named, struct zf_error *error)
{
    const struct zf_topology *topology = issuer->topology;
    const struct zf_component_spec *spec = &topology->components[component];

    if (!named && (!zf_topology_challenges(topology, component) || spec->credentials.public_key))
        return true;

    char *path = zf_topology_identity_path(topology, component);
    bool served = true;

    if (!path)
        served =
            zf_fail(error, "the file has no place for the identity of %s; add 'identities: DIR'",
                    spec->name);
    else if (!named && access(path, F_OK) == 0)
        issuer->kept++;
    else
        served = issue(issuer, component, path, error);
    free(path);
    return served;
}

static enum zf_exit serve_all(struct issuer *issuer, const struct zf_invocation *invocation,
                              struct zf_error *error)
{
    const struct zf_topology *topology = issuer->topology;
    char *const *names = invocation->arguments + 1;
    bool served = true;

    for (size_t i = 0; names[i]; i++)
        if (zf_topology_find_component(topology, names[i], error) == ZF_NONE)
            return ZF_EXIT_USAGE;
    if (!load_authority(issuer, zf_option_value(invocation, "authority"), error))
        return ZF_EXIT_USAGE;
    if (!make_directory(topology, error))
        return ZF_EXIT_FAILED;
    for (size_t i = 0; served && names[i]; i++)
        served = serve(issuer, zf_topology_find_component(topology, names[i], NULL), true, error);
    for (uint32_t i = 0; served && !names[0] && i < topology->component_count; i++)
        served = serve(issuer, i, false, error);
    if (served)
        zf_say("zfab: issued %u identit%s, and kept %u", issuer->made,
               issuer->made == 1 ? "y" : "ies", issuer->kept);
    return served ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

static enum zf_exit run_issue(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_topology *topology = zf_load_topology_argument(invocation);
    struct issuer issuer = {topology};
    enum zf_exit status = topology ? serve_all(&issuer, invocation, error) : ZF_EXIT_USAGE;

    sodium_memzero(&issuer, sizeof(issuer));
    zf_topology_free(topology);
    return status;
}

const struct zf_command zf_key_authority_command = {
    .name = "key authority",
    .arguments = "FILE",
    .summary = "Make the key that certifies a fabric's components",
    .description = "Writes the secret key to FILE, which only 'key issue' needs, and the public\n"
                   "half to FILE.pub. With that as the topology's 'authority', the manager admits\n"
                   "only components that prove an identity which it has certified.",
    .examples = "zfab key authority authority.key",
    .run = run_authority,
};

const struct zf_command zf_key_issue_command = {
    .name = "key issue",
    .arguments = "FILE [COMPONENT...]",
    .summary = "Make certified identities for a topology's components",
    .description = "Writes a secret key and its certificate for each component that has none yet,\n"
                   "or for those named, where the file's 'identities' or 'identity' say. Copy\n"
                   "each only to the node that hosts the component.",
    .examples = "zfab key issue rack.yaml --authority authority.key\n"
                "zfab key issue rack.yaml mem7 --authority authority.key",
    .options =
        (const struct zf_option[]){{"authority", "FILE", "The authority's secret key"}, {NULL}},
    .run = run_issue,
};

const struct zf_command zf_key_identity_command = {
    .name = "key identity",
    .arguments = "FILE",
    .summary = "Make one component's identity, with no authority",
    .description = "Writes the secret key to FILE, for the component's 'identity', and the public\n"
                   "half to FILE.pub, for its 'public_key'.",
    .examples = "zfab key identity mem0.id",
    .run = run_identity,
};

const struct zf_command zf_key_vendor_command = {
    .name = "key vendor",
    .arguments = "FILE",
    .summary = "Make the key that signs firmware",
    .description = "Writes the secret key to FILE, for 'firmware sign', and the public half to\n"
                   "FILE.pub, for the topology's 'vendor_key'.",
    .examples = "zfab key vendor vendor.key",
    .run = run_vendor,
};
