/* Checks of PCI devices, the IOMMU and hugepages, from sysfs. */
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "dataplane/device/inspect.h"

#define DEVICES "/sys/bus/pci/devices"
#define HUGEPAGES "/sys/kernel/mm/hugepages"
#define NO_IOMMU "turn on VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on iommu=pt"

enum {
    BIFURCATED_DRIVERS = 3,
    NETWORK_CLASS = 0x02,
    HUGEPAGE_MIB_PER_PORT = 256,
};

const char *zf_inspect_root = "";

/* DPDK works beside the first three, and in place of a NIC's own driver through the rest. */
static const char *const usable_drivers[] = {"mlx4_core", "mlx5_core", "mana",
                                             "vfio-pci",  "igb_uio",   "uio_pci_generic"};

struct path {
    char text[PATH_MAX];
};

ZF_PRINTF(1) static struct path path_of(const char *format, ...)
{
    struct path path;
    int length = snprintf(path.text, sizeof(path.text), "%s", zf_inspect_root);
    va_list values;

    va_start(values, format);
    vsnprintf(path.text + length, sizeof(path.text) - length, format, values);
    va_end(values);
    return path;
}

static uint64_t read_number(const char *path)
{
    FILE *file = fopen(path, "re");
    char text[32] = "";

    if (!file)
        return 0;

    uint64_t number = fgets(text, sizeof(text), file) ? strtoull(text, NULL, 0) : 0;
    fclose(file);
    return number;
}

/* The last part of where one of a device's links leads, or "". */
static struct zf_text link_name(const char *address, const char *link)
{
    char target[PATH_MAX] = "";
    struct zf_text name = {""};

    if (readlink(path_of(DEVICES "/%s/%s", address, link).text, target, sizeof(target) - 1) > 0)
        snprintf(name.text, sizeof(name.text), "%.39s", basename(target));
    return name;
}

static bool is_nic(const char *address)
{
    return read_number(path_of(DEVICES "/%s/class", address).text) >> 16 == NETWORK_CLASS;
}

static void report_missing(struct zf_inspection *findings, const char *address)
{
    struct zf_nearest nearest = {address};
    struct zf_error text;
    glob_t all = {0};

    glob(path_of(DEVICES "/*").text, 0, NULL, &all);
    for (size_t i = 0; i < all.gl_pathc; i++) {
        if (is_nic(basename(all.gl_pathv[i])))
            zf_nearest_offer(&nearest, basename(all.gl_pathv[i]));
    }
    zf_error_set(&text, "there is no PCI network device %s", address);

    bool suggested = zf_nearest_suggest(&nearest, &text);
    zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "device", "%s%s", text.text,
                      suggested ? "" : "; `lspci -D` lists the devices");
    globfree(&all);
}

static bool inspect_binding(struct zf_inspection *findings, const char *address, const char *driver)
{
    for (size_t i = 0; i < ZF_COUNT(usable_drivers); i++) {
        if (strcmp(driver, usable_drivers[i]) == 0) {
            zf_inspection_add(findings, ZF_SEVERITY_OK, "binding", "%s is bound to %s", address,
                              driver);
            if (i < BIFURCATED_DRIVERS)
                zf_inspect_raw_access(findings, ZF_SEVERITY_PROBLEM);
            return true;
        }
    }
    if (driver[0])
        zf_inspection_add(
            findings, ZF_SEVERITY_PROBLEM, "binding",
            "%s is in use by the kernel's driver %s; name its interface in `device` to "
            "share it, or take it from the kernel",
            address, driver);
    else
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "binding", "%s is bound to no driver",
                          address);
    zf_inspection_fix(findings, "%smodprobe vfio-pci && %sdpdk-devbind.py --bind=vfio-pci %s",
                      zf_sudo(), zf_sudo(), zf_shell_word(address).text);
    return false;
}

static void inspect_group(struct zf_inspection *findings, const char *address, const char *group)
{
    bool unguarded = access(path_of("/dev/vfio/noiommu-%s", group).text, F_OK) == 0;
    const char *prefix = unguarded ? "noiommu-" : "";

    if (unguarded)
        zf_inspection_add(findings, ZF_SEVERITY_WARNING, "iommu",
                          "%s runs without an IOMMU, so it can write to all memory", address);
    else
        zf_inspection_add(findings, ZF_SEVERITY_OK, "iommu", "%s is in IOMMU group %s", address,
                          group);
    if (access(path_of("/dev/vfio/%s%s", prefix, group).text, R_OK | W_OK) == 0)
        return;
    zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "privileges",
                      "this user may not open /dev/vfio/%s%s", prefix, group);
    zf_inspection_fix(findings, "sudo chown %u /dev/vfio/%s%s", geteuid(), prefix, group);
}

void zf_inspect_pci(struct zf_inspection *findings, const struct zf_device_config *config)
{
    if (!is_nic(config->name)) {
        report_missing(findings, config->name);
        return;
    }

    struct zf_text driver = link_name(config->name, "driver");
    struct zf_text group = link_name(config->name, "iommu_group");
    bool under_vfio = strcmp(driver.text, "vfio-pci") == 0;
    bool awaits_vfio = !inspect_binding(findings, config->name, driver.text);

    if (!group.text[0] && (under_vfio || awaits_vfio))
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "iommu",
                          "%s is behind no IOMMU, which vfio-pci needs; " NO_IOMMU, config->name);
    else if (under_vfio)
        inspect_group(findings, config->name, group.text);
    if (config->has_siblings)
        zf_inspection_add(
            findings, ZF_SEVERITY_PROBLEM, "device",
            "%s is named by several ports, but a PCI device serves only one; give each "
            "a virtual function",
            config->name);
}

void zf_inspect_iommu(struct zf_inspection *findings)
{
    glob_t groups = {0};

    if (glob(path_of("/sys/kernel/iommu_groups/*").text, GLOB_NOSORT, NULL, &groups) == 0)
        zf_inspection_add(findings, ZF_SEVERITY_OK, "iommu", "the IOMMU is on");
    else
        zf_inspection_add(findings, ZF_SEVERITY_WARNING, "iommu",
                          "there is no IOMMU, which only `pci` ports need; " NO_IOMMU);
    globfree(&groups);
}

static uint64_t free_hugepage_mib(void)
{
    static const unsigned sizes_mib[] = {2, 32, 512, 1024};
    uint64_t total = 0;

    for (size_t i = 0; i < ZF_COUNT(sizes_mib); i++) {
        struct path path = path_of(HUGEPAGES "/hugepages-%ukB/free_hugepages", sizes_mib[i] * 1024);

        total += sizes_mib[i] * read_number(path.text);
    }
    return total;
}

void zf_inspect_hugepages(struct zf_inspection *findings, unsigned ports)
{
    unsigned long needed = HUGEPAGE_MIB_PER_PORT * ZF_MAX(ports, 1);
    unsigned long free_mib = free_hugepage_mib();

    if (free_mib >= needed) {
        zf_inspection_add(findings, ZF_SEVERITY_OK, "hugepages", "%lu MiB of hugepages are free",
                          free_mib);
        return;
    }

    unsigned long reserved = read_number(path_of(HUGEPAGES "/hugepages-2048kB/nr_hugepages").text);
    zf_inspection_add(findings, ports ? ZF_SEVERITY_PROBLEM : ZF_SEVERITY_WARNING, "hugepages",
                      "%lu MiB of hugepages are free, and %s %lu MiB", free_mib,
                      ports ? "this node, with its PCI ports, needs" : "a `pci` port would need",
                      needed);
    zf_inspection_fix(findings, "echo %lu | %stee " HUGEPAGES "/hugepages-2048kB/nr_hugepages",
                      reserved + (needed - free_mib) / 2, zf_sudo());
}
