/* What the figures depend on. */
#include <sys/utsname.h>

#include <rte_cycles.h>
#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_version.h>

#include "control/bench/private.h"
#include "dataplane/device/netdev.h"
#include "dataplane/wire/crc.h"

static void name_cpu(char *name, size_t size)
{
    FILE *info = fopen("/proc/cpuinfo", "re");
    char line[256];
    int start = 0;

    snprintf(name, size, "unknown");
    if (!info)
        return;
    while (!start && fgets(line, sizeof(line), info))
        (void)sscanf(line, "model name : %n", &start);
    if (start)
        snprintf(name, size, "%.*s", (int)strcspn(line + start, "\n"), line + start);
    fclose(info);
}

/* The generator runs on the main lcore, and the workers on the first of the others. */
static bool is_short_of_cpus(unsigned workers)
{
    rte_cpuset_t all = rte_lcore_cpuset(rte_get_main_lcore());
    unsigned lcore = -1U;

    for (unsigned i = 0; i < workers; i++) {
        lcore = rte_get_next_lcore(lcore, 1, 0);

        rte_cpuset_t own = rte_lcore_cpuset(lcore);
        CPU_OR(&all, &all, &own);
    }
    return (unsigned)CPU_COUNT(&all) <= workers;
}

static void describe_pci(const struct zf_device *device, struct zf_bench_nic *nic)
{
    struct rte_eth_dev_info info;
    struct rte_eth_link link;

    if (rte_eth_dev_info_get(device->ethdev, &info) == 0) {
        const char *ids = rte_dev_bus_info(info.device);

        snprintf(nic->model, sizeof(nic->model), "%s (%s)", info.driver_name, ids ? ids : "");
    }
    if (rte_eth_dev_fw_version_get(device->ethdev, nic->firmware, sizeof(nic->firmware)))
        nic->firmware[0] = '\0';
    if (rte_eth_link_get_nowait(device->ethdev, &link) == 0 &&
        link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
        nic->speed = link.link_speed * UINT64_C(1000000);
}

static struct zf_bench_nic describe_nic(const struct zf_device *device)
{
    struct zf_bench_nic nic = {.driver = device->driver, .model = "virtual"};
    struct zf_netdev netdev;

    if (device->netdev && zf_netdev_find(device->netdev, &netdev)) {
        snprintf(nic.model, sizeof(nic.model), "%s", netdev.module[0] ? netdev.module : "unknown");
        snprintf(nic.firmware, sizeof(nic.firmware), "%s", netdev.firmware);
        nic.speed = netdev.speed;
    } else if (strcmp(device->driver, "pci") == 0) {
        describe_pci(device, &nic);
    }
    return nic;
}

void zf_bench_note_setting(struct zf_bench *bench, unsigned workers)
{
    struct zf_bench_setting *setting = &bench->setting;
    struct utsname system = {0};

    *setting = (struct zf_bench_setting){
        .ecrc = zf_ecrc_implementation(),
        .dpdk = strrchr(rte_version(), ' ') + 1,
        .tx = describe_nic(bench->tx),
        .rx = describe_nic(bench->rx),
        .tsc_hz = rte_get_tsc_hz(),
        .workers = workers,
        .shared_core = is_short_of_cpus(workers),
    };
    name_cpu(setting->cpu, sizeof(setting->cpu));
    uname(&system);
    snprintf(setting->kernel, sizeof(setting->kernel), "%s", system.release);
}
