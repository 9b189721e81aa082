/* What is said of a PCI device before DPDK sees it. */
#include <unistd.h>

#include "dataplane/device/claim.h"
#include "dataplane/device/inspect.h"
#include "tests/support/unit.h"
#include "tests/unit/device/sysfs.h"

/* The first problem, or "". */
static struct zf_error inspect(const char *address, bool running)
{
    struct zf_inspection findings = {0};
    struct zf_error error = {""};

    zf_inspect_device(&findings, &(struct zf_device_config){address, ZF_DEVICE_PCI}, running);
    zf_inspection_conclude(&findings, &error);
    return error;
}

static void expect_problem(struct zf_error problem, const char *part)
{
    ck_assert_msg(strstr(problem.text, part), "no '%s' in '%s'", part, problem.text);
}

static const struct {
    const char *driver;
    const char *group;
    const char *problem;
} bindings[] = {
    {"ixgbe", "7", "in use by the kernel's driver ixgbe"},
    {"ixgbe", "7", "dpdk-devbind.py --bind=vfio-pci "},
    {NULL, "7", "is bound to no driver"},
    {"vfio-pci", NULL, "is behind no IOMMU"},
};

ZF_TEST_LOOP(a_wrong_binding_is_named, ZF_COUNT(bindings))
{
    expect_problem(inspect(sysfs_create(bindings[_i].driver, bindings[_i].group), false),
                   bindings[_i].problem);
}

ZF_TEST(a_bifurcated_driver_needs_raw_access_but_no_iommu)
{
    struct zf_inspection findings = {0};

    zf_inspect_pci(&findings, &(struct zf_device_config){sysfs_create("mlx5_core", NULL)});
    ck_assert_uint_eq(findings.count, 2);
    ck_assert_int_eq(findings.items[0].verdict, ZF_SEVERITY_OK);
    ck_assert_str_eq(findings.items[1].check, "privileges");
    zf_inspection_free(&findings);
}

ZF_TEST(a_mistyped_address_gets_the_nearest_nic)
{
    const char *address = sysfs_create("vfio-pci", "7");
    char wrong[16];

    snprintf(wrong, sizeof(wrong), "%.11s1", address);
    expect_problem(inspect(wrong, false), "there is no PCI network device");
    expect_problem(inspect(wrong, false), address);
}

ZF_TEST(a_nic_is_in_use_while_it_is_claimed)
{
    const char *address = sysfs_create("vfio-pci", "7");
    struct zf_error error;
    int claim = zf_claim_take(&(struct zf_device_config){address, ZF_DEVICE_PCI}, &error);

    ck_assert_int_ge(claim, 0);
    expect_problem(inspect(address, false), "is in use by another zfab");
    error = inspect(address, true);
    ck_assert_str_eq(error.text, "");
    close(claim);
    error = inspect(address, false);
    ck_assert_str_eq(error.text, "");
}
