/* A scene's topology and its keys, in files. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "control/keys/signing.h"
#include "control/link/key.h"
#include "tests/fuzz/wire/lab.h"

static unsigned folders;

static const char *path_of(const char *name, const char *suffix)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%u/%s%s", zf_fuzz_scratch(), folders, name, suffix);
    return path;
}

static void write_key(const char *path, const struct zf_key_format *format, const void *key)
{
    struct zf_error error;

    ck_assert_msg(zf_key_file_write(path, format, key, &error), "%s", error.text);
}

static void issue_identities(const struct zf_topology *topology)
{
    struct zf_key_pair authority;
    struct zf_identity identity;

    zf_key_pair_make(&authority);
    write_key(path_of(topology->authority, ""), &zf_authority_public_format, &authority.public_key);
    write_key(path_of(topology->vendor_key, ""), &zf_vendor_public_format, &authority.public_key);
    for (uint32_t i = 0; i < topology->component_count; i++) {
        struct zf_certified subject = {topology->fabric, topology->components[i].name,
                                       identity.pair.public_key.bytes};

        zf_key_pair_make(&identity.pair);
        zf_certificate_sign(&authority, &subject, identity.certificate);
        write_key(path_of(subject.component, ".id"), &zf_identity_format, &identity);
    }
}

static void write_text(const char *name, const char *text, const char *addition)
{
    FILE *file = fopen(path_of(name, ""), "w");

    ck_assert(file && fprintf(file, "%s%s", text, addition) > 0 && fclose(file) == 0);
}

struct zf_topology *files_load(const char *text, const char *addition)
{
    struct zf_error error;

    if (!addition) {
        folders++;
        ck_assert(mkdir(path_of("", ""), 0700) == 0);
        write_text("read-only.img", "Any bytes will do for a logical unit that is only read.", "");
    }
    write_text("lab.yaml", text, addition ? addition : "");

    struct zf_topology *topology = zf_topology_load(path_of("lab.yaml", ""), &error);
    ck_assert_msg(topology, "%s", error.text);
    if (!addition && topology->key_file)
        write_key(path_of(topology->key_file, ""), &zf_link_key_format, &(struct zf_link_key){{1}});
    if (!addition && topology->authority)
        issue_identities(topology);
    return topology;
}
