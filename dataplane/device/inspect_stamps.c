/* Which timestamps a port will have. */
#include "dataplane/device/inspect.h"
#include "dataplane/device/nic_stamping.h"
#include "dataplane/device/phc.h"

static void inspect_dpdk(struct zf_inspection *findings, const struct zf_device_config *config)
{
    if (config->stamps == ZF_STAMP_KERNEL)
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "timestamps",
                          "the kernel does not see this port's frames, so it cannot stamp them; "
                          "leave `timestamps` out");
    else if (config->driver == ZF_DEVICE_PCI && config->stamps != ZF_STAMP_SOFTWARE)
        zf_inspection_add(findings, ZF_SEVERITY_OK, "timestamps",
                          "hardware stamps are tried once the port runs; igb, ixgbe, i40e and bnxt "
                          "need a DPDK built with RTE_LIBRTE_IEEE1588, which Debian's is not");
}

/* False if that has been said to be out of reach. */
static bool inspect_clock(struct zf_inspection *findings, const struct zf_device_config *config)
{
    struct zf_error error;
    struct zf_phc *clock = zf_netdev_open_clock(config->name, &error);
    bool readable = clock;

    zf_phc_close(clock);
    if (!readable)
        zf_inspection_add(findings, config->stamps ? ZF_SEVERITY_PROBLEM : ZF_SEVERITY_WARNING,
                          "timestamps", "the NIC's stamps cannot be used: %s", error.text);
    return readable;
}

void zf_inspect_stamps(struct zf_inspection *findings, const struct zf_device_config *config)
{
    if (config->driver == ZF_DEVICE_PCI || config->driver == ZF_DEVICE_VDEV) {
        inspect_dpdk(findings, config);
        return;
    }

    struct zf_stamp_offer offer = zf_netdev_stamp_offer(config->name, config->framing.udp);
    enum zf_stamp_kind kind = config->stamps ? config->stamps : offer.best;
    if (kind > offer.best || (kind == ZF_STAMP_KERNEL && !offer.kernel_stamps_sent))
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "timestamps",
                          "%s has no %s stamps; leave `timestamps` out to get %s ones",
                          config->name, zf_stamp_kind_name(kind), zf_stamp_kind_name(offer.best));
    else if (kind != ZF_STAMP_HARDWARE || !config->keeps_time || inspect_clock(findings, config))
        zf_inspection_add(findings, ZF_SEVERITY_OK, "timestamps", "%s offers %s stamps",
                          config->name, zf_stamp_kind_name(offer.best));
}
