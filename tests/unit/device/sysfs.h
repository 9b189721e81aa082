/* A directory that stands in for /sys and /dev, with one NIC. It goes when the process exits. */
#pragma once

/*
 * Returns the NIC's address, which is this process's own so that claims do not clash. `driver` and
 * `iommu_group` may be NULL. There are 1024 MiB of free hugepages.
 */
const char *sysfs_create(const char *driver, const char *iommu_group);

void sysfs_set_hugepages(unsigned reserved, unsigned unused);
