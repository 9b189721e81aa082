#include "tests/unit/manager/keyring.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/layout/extension.h"
#include "tests/unit/manager/rig.h"

struct keyring keyring;

static char directory[] = "/tmp/zfab-keys-XXXXXX";

static int remove_entry(const char *path, ZF_UNUSED const struct stat *status, ZF_UNUSED int type,
                        ZF_UNUSED struct FTW *place)
{
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void replace_file(const char *path, const struct zf_key_format *format, const void *key)
{
    struct zf_error error;

    unlink(path);
    ck_assert_msg(zf_key_file_write(path, format, key, &error), "%s", error.text);
}

struct zf_identity keyring_issue(const char *owner, const struct zf_key_pair *authority,
                                 const char *fabric, const char *name)
{
    struct zf_identity identity = {0};
    char *path = zf_format("%s.id", owner);

    zf_key_pair_make(&identity.pair);
    if (authority)
        zf_certificate_sign(authority,
                            &(struct zf_certified){fabric, name, identity.pair.public_key.bytes},
                            identity.certificate);
    replace_file(path, &zf_identity_format, &identity);
    free(path);
    return identity;
}

const char *keyring_equip(const char *topology)
{
    static char *equipped;
    struct zf_error error;
    struct zf_topology *parsed = zf_topology_parse(topology, strlen(topology), "test", &error);

    ck_assert_msg(parsed, "%s", error.text);
    if (!equipped) {
        ck_assert(mkdtemp(directory) && chdir(directory) == 0);
        atexit(remove_directory);
        zf_key_pair_make(&keyring.vendor);
    }
    zf_key_pair_make(&keyring.authority);
    replace_file("authority.pub", &zf_authority_public_format, &keyring.authority.public_key);
    replace_file("vendor.pub", &zf_vendor_public_format, &keyring.vendor.public_key);
    for (uint32_t i = 0; i < parsed->component_count; i++)
        keyring_issue(parsed->components[i].name, &keyring.authority, parsed->fabric,
                      parsed->components[i].name);
    zf_topology_free(parsed);
    free(equipped);
    return equipped = zf_format(
               "authority: authority.pub\nidentities: .\nvendor_key: vendor.pub\n%s", topology);
}

uint64_t keyring_structure(uint32_t component, unsigned type)
{
    for (uint64_t at = rig_follow(component, 0, ZF_CORE_CompExtPTR); at;
         at = rig_follow(component, at, ZF_EXTENSION_NextCompExtPTR)) {
        for (unsigned i = 0; i < ZF_EXTENSION_FREE_POINTERS; i++) {
            uint64_t address = rig_follow(component, at, zf_extension_pointer(i));

            if (address && rig_get(component, address, ZF_HEADER_Type) == type)
                return address;
        }
    }
    return 0;
}
