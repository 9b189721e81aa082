/*
 * A NIC that DPDK drives. One may lose its settings while it runs, as a virtual function does when
 * its host resets the card, and DPDK leaves it to us to set it up again.
 */
#include <stdatomic.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_timer.h>

#include "base/alloc.h"
#include "base/log.h"
#include "dataplane/device/ethdev.h"

#define RESET_RETRY_PERIOD ZF_SECOND

struct pci {
    char address[sizeof("ffffffff:ff:ff.f")];
    struct zf_ethdev_plan plan;
    struct zf_device_drops before_reset;
    uint64_t retry_due; /* 0 unless the last reset failed */
};

/* By ethdev. They outlive the device, since DPDK's interrupt thread may be calling as it closes. */
static _Atomic bool wants_reset[RTE_MAX_ETHPORTS];

static int note_failure(uint16_t id, enum rte_eth_event_type event ZF_UNUSED,
                        void *context ZF_UNUSED, void *details ZF_UNUSED)
{
    wants_reset[id] = true;
    return 0;
}

/* By its device: mlx4 and mana name an ethdev after the kernel's RDMA device, not its address. */
static bool find_probed(struct zf_device *device, const char *address)
{
    struct rte_eth_dev_info info;

    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
        if (rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0 && info.device &&
            strcmp(rte_dev_name(info.device), address) == 0 &&
            !(*info.dev_flags & RTE_ETH_DEV_REPRESENTOR)) {
            device->ethdev = id;
            return true;
        }
    }
    return false;
}

/* The EAL probed it as it started. If that failed, probing again brings out the reason. */
static bool find_nic(struct zf_device *device, const char *address, struct zf_error *error)
{
    return find_probed(device, address) || zf_ethdev_probe(device, address, error) ||
           zf_fail(error,
                   "DPDK cannot drive %s; see that no other program holds it and that its "
                   "librte-net package is installed, or run with --verbose for DPDK's log",
                   address);
}

static bool start_nic(struct zf_opened *opened, struct zf_error *error)
{
    const struct pci *state = opened->state;
    uint16_t id = opened->device.ethdev;

    if (!zf_ethdev_start(&opened->device, error))
        return false;
    /* A virtual function may refuse. It still gets broadcasts, and frames for its own address. */
    if (rte_eth_promiscuous_enable(id))
        zf_log(ZF_LOG_WARNING,
               "%s cannot be promiscuous, so externals must send to its own MAC "
               "address or to broadcast",
               state->address);
    /* To iavf, promiscuous means unicast alone. */
    rte_eth_allmulticast_enable(id);
    rte_eth_stats_reset(id);
    return true;
}

static bool open_nic(struct zf_opened *opened, const struct zf_device_config *config,
                     struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    struct pci *state = opened->state = zf_alloc(1, sizeof(*state));

    snprintf(state->address, sizeof(state->address), "%s", config->name);
    if (!find_nic(device, config->name, error))
        return false;
    wants_reset[device->ethdev] = false;
    rte_eth_dev_callback_register(device->ethdev, RTE_ETH_EVENT_INTR_RESET, note_failure, NULL);
    return zf_ethdev_prepare(opened, config, &state->plan, error) && start_nic(opened, error);
}

static void close_nic(struct zf_opened *opened)
{
    uint16_t id = opened->device.ethdev;

    if (rte_eth_dev_is_valid_port(id))
        rte_eth_dev_callback_unregister(id, RTE_ETH_EVENT_INTR_RESET, note_failure, NULL);
    zf_ethdev_driver.close(opened);
}

static bool has_carrier(struct zf_opened *opened)
{
    return !opened->device.paused && zf_ethdev_driver.carrier(opened);
}

static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    const struct pci *state = opened->state;
    struct zf_device_drops before = state->before_reset;
    struct zf_device_drops since = zf_ethdev_driver.drops(opened);

    return (struct zf_device_drops){before.rx_overflows + since.rx_overflows,
                                    before.rx_errors + since.rx_errors,
                                    before.tx_errors + since.tx_errors};
}

static bool has_failed(struct zf_opened *opened)
{
    /* ena's watchdog is a timer of the lcore that started it. With no such driver this fails. */
    rte_timer_manage();
    return wants_reset[opened->device.ethdev];
}

/* A virtual function that has no fixed address draws a new one, which the peers do not know. */
static bool restore_address(struct zf_device *device, struct zf_error *error)
{
    struct rte_ether_addr now, before;

    memcpy(before.addr_bytes, device->mac, ZF_MAC_SIZE);
    if (rte_eth_macaddr_get(device->ethdev, &now) == 0 && rte_is_same_ether_addr(&now, &before))
        return true;
    return rte_eth_dev_default_mac_addr_set(device->ethdev, &before) == 0 ||
           zf_fail(error, "its MAC address has changed; restart this node");
}

/* igb's virtual function asks for a reset but has no call for one. Its next start does that. */
static int reset_or_stop(uint16_t id)
{
    int status = rte_eth_dev_reset(id);

    return status == -ENOTSUP ? rte_eth_dev_stop(id) : status;
}

static bool set_up_again(struct zf_opened *opened, struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    const struct pci *state = opened->state;
    int status = reset_or_stop(device->ethdev);

    /* Only now, because the reset itself may have raised the event again. */
    wants_reset[device->ethdev] = false;
    if (status)
        return zf_fail(error, "%s", rte_strerror(-status));
    return zf_ethdev_configure(device, &state->plan, error) && restore_address(device, error) &&
           start_nic(opened, error);
}

static bool reset(struct zf_opened *opened, uint64_t now)
{
    struct pci *state = opened->state;
    struct zf_error error;

    if (now < state->retry_due)
        return false;
    state->before_reset = count_drops(opened);
    opened->ethdev_drops = (struct zf_device_drops){0};
    if (set_up_again(opened, &error)) {
        zf_log(ZF_LOG_WARNING, "%s lost its settings, and has been reset", state->address);
        state->retry_due = 0;
        return true;
    }
    if (!state->retry_due)
        zf_log(ZF_LOG_WARNING, "%s lost its settings and cannot be reset yet: %s", state->address,
               error.text);
    state->retry_due = now + RESET_RETRY_PERIOD;
    return false;
}

const struct zf_driver zf_pci_driver = {open_nic,    close_nic,  has_carrier,
                                        count_drops, has_failed, reset};
