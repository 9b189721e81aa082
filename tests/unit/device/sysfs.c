#include "tests/unit/device/sysfs.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "dataplane/device/inspect.h"
#include "tests/support/unit.h"

static char root[] = "/tmp/zfab-sysfs-XXXXXX";

static int remove_entry(const char *path, const struct stat *status ZF_UNUSED, int kind ZF_UNUSED,
                        struct FTW *place ZF_UNUSED)
{
    return remove(path);
}

static void remove_tree(void)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Makes the directories on the way. Free the result. */
static char *prepare(const char *directory, const char *name)
{
    char *path = zf_format("%s/%s/%s", root, directory, name);

    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

static void put_number(const char *directory, const char *name, unsigned number)
{
    char *path = prepare(directory, name);
    FILE *file = fopen(path, "we");

    free(path);
    ck_assert_ptr_nonnull(file);
    fprintf(file, "%#x\n", number);
    fclose(file);
}

static void put_link(const char *directory, const char *name, const char *last_part)
{
    char *path = prepare(directory, name);
    char *target = zf_format("../../%s", last_part);
    int status = symlink(target, path);

    free(path);
    free(target);
    ck_assert_int_eq(status, 0);
}

void sysfs_set_hugepages(unsigned reserved, unsigned unused)
{
    put_number("sys/kernel/mm/hugepages/hugepages-2048kB", "nr_hugepages", reserved);
    put_number("sys/kernel/mm/hugepages/hugepages-2048kB", "free_hugepages", unused);
}

const char *sysfs_create(const char *driver, const char *iommu_group)
{
    static char address[16];
    char device[64];

    ck_assert_ptr_nonnull(mkdtemp(root));
    atexit(remove_tree);
    zf_inspect_root = root;
    snprintf(address, sizeof(address), "%04x:3b:00.0", (unsigned)getpid() & 0xffff);
    snprintf(device, sizeof(device), "sys/bus/pci/devices/%s", address);
    put_number(device, "class", 0x020000);
    if (driver)
        put_link(device, "driver", driver);
    if (iommu_group) {
        put_link(device, "iommu_group", iommu_group);
        put_number("dev/vfio", iommu_group, 0);
    }
    sysfs_set_hugepages(512, 512);
    return address;
}
