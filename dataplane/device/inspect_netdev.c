/* Checks of kernel interfaces, and of the privileges that they take. */
#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "dataplane/device/claim.h"
#include "dataplane/device/inspect.h"
#include "dataplane/xdp/program.h"
#include "dataplane/xdp/socket.h"
#include "dataplane/xdp/steer.h"

enum {
    USUAL_MTU = 1500
};

/* Returns 0 or an errno value. */
static int try_socket(int family)
{
    int fd = socket(family, SOCK_RAW | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static void fix_privileges(struct zf_inspection *findings)
{
    char program[PATH_MAX] = "";

    if (readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 && geteuid() != 0)
        zf_inspection_fix(findings,
                          "sudo setcap cap_net_raw,cap_net_admin,cap_bpf,cap_perfmon,"
                          "cap_ipc_lock+ep %s",
                          zf_shell_word(program).text);
}

void zf_inspect_raw_access(struct zf_inspection *findings, enum zf_severity if_lacking)
{
    int cause = try_socket(AF_PACKET);

    if (!cause) {
        zf_inspection_add(findings, ZF_SEVERITY_OK, "privileges", "raw sockets may be opened");
    } else if (cause == EPERM) {
        zf_inspection_add(findings, if_lacking, "privileges",
                          "a port on a network interface needs root, or CAP_NET_RAW");
        fix_privileges(findings);
    } else {
        zf_inspection_add(findings, if_lacking, "privileges",
                          "packet sockets cannot be opened (%s)", strerror(cause));
        zf_inspection_fix(findings, "%smodprobe af_packet", zf_sudo());
    }
}

static bool kernel_allows_xdp(struct zf_inspection *findings, enum zf_severity if_not)
{
    struct zf_xdp_program *program = zf_xdp_load(&(struct zf_framing){0}, false);
    int cause = program ? try_socket(AF_XDP) : errno;

    zf_xdp_unload(program);
    if (cause == EPERM || cause == EACCES) {
        zf_inspection_add(findings, if_not, "xdp",
                          "XDP needs root, or CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN");
        fix_privileges(findings);
    } else if (cause) {
        zf_inspection_add(findings, if_not, "xdp", "this kernel has no AF_XDP (%s)",
                          strerror(cause));
    }
    return !cause;
}

static bool is_free_for_xdp(struct zf_inspection *findings, const struct zf_netdev *netdev,
                            enum zf_severity if_not)
{
    struct zf_xdp_occupant occupant = zf_xdp_occupant(netdev->index);

    if (occupant.id) {
        zf_inspection_add(
            findings, if_not, "xdp", "%s is in use by %s XDP program (ID %u)%s", netdev->name,
            occupant.is_zfab ? "another zfab's" : "another", occupant.id,
            if_not == ZF_SEVERITY_PROBLEM ? "; use `driver: af_packet`, or remove it" : "");
        if (if_not == ZF_SEVERITY_PROBLEM && !occupant.is_zfab)
            zf_inspection_fix(findings, "%sip link set dev %s %s off", zf_sudo(),
                              zf_shell_word(netdev->name).text, occupant.mode);
    } else if (netdev->rx_queues > ZF_XDP_QUEUES_MAX) {
        zf_inspection_add(findings, if_not, "xdp", "%s has more than %d receive queues",
                          netdev->name, ZF_XDP_QUEUES_MAX);
        zf_inspection_fix(findings, "%sethtool -L %s combined 64", zf_sudo(),
                          zf_shell_word(netdev->name).text);
    }
    return !occupant.id && netdev->rx_queues <= ZF_XDP_QUEUES_MAX;
}

/* What af_xdp does less well rules it out only for a port that has not asked for it. */
static bool suits_xdp(struct zf_inspection *findings, const struct zf_device_config *config,
                      const struct zf_netdev *netdev)
{
    bool asked = config->driver == ZF_DEVICE_AF_XDP;
    unsigned mtu = config->mtu ? config->mtu : netdev->mtu;

    if (config->has_siblings) {
        zf_inspection_add(findings, asked ? ZF_SEVERITY_PROBLEM : ZF_SEVERITY_OK, "xdp",
                          "other ports share %s, and its XDP program serves only one%s",
                          netdev->name, asked ? "; use `driver: af_packet`" : "");
        return false;
    }
    if (mtu > ZF_XDP_MTU_MAX) {
        enum zf_severity if_asked = config->mtu ? ZF_SEVERITY_PROBLEM : ZF_SEVERITY_WARNING;

        zf_inspection_add(findings, asked ? if_asked : ZF_SEVERITY_OK, "xdp",
                          "the MTU is %u, and AF_XDP carries at most %d%s", mtu, ZF_XDP_MTU_MAX,
                          asked ? "; lower `mtu`, or use `driver: af_packet`" : "");
        if (!asked || config->mtu)
            return false;
    }
    if (config->framing.vlan && netdev->strips_vlan) {
        zf_inspection_add(findings, ZF_SEVERITY_WARNING, "xdp",
                          "%s strips VLAN tags, so XDP cannot tell its VLANs apart", netdev->name);
        zf_inspection_fix(findings, "%sethtool -K %s rxvlan off", zf_sudo(),
                          zf_shell_word(netdev->name).text);
        return asked;
    }
    return true;
}

bool zf_inspect_xdp(struct zf_inspection *findings, const struct zf_device_config *config,
                    const struct zf_netdev *netdev, struct zf_error *obstacle)
{
    enum zf_severity if_not =
        config->driver == ZF_DEVICE_AF_XDP ? ZF_SEVERITY_PROBLEM : ZF_SEVERITY_WARNING;

    if (!suits_xdp(findings, config, netdev) || !kernel_allows_xdp(findings, if_not) ||
        !is_free_for_xdp(findings, netdev, if_not))
        return zf_fail(obstacle, "%s", findings->items[findings->count - 1].text);
    zf_inspection_add(findings, ZF_SEVERITY_OK, "xdp", "af_xdp can be used on %s", netdev->name);
    return true;
}

static void report_missing(struct zf_inspection *findings, const char *name)
{
    struct if_nameindex *all = if_nameindex();
    struct zf_nearest nearest = {name};
    struct zf_error text;

    for (const struct if_nameindex *each = all; each && each->if_name; each++)
        zf_nearest_offer(&nearest, each->if_name);
    zf_error_set(&text, "there is no network interface %s", name);

    bool suggested = zf_nearest_suggest(&nearest, &text);
    zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "device", "%s%s", text.text,
                      suggested ? "" : "; `ip link` lists them");
    if (all)
        if_freenameindex(all);
}

static void inspect_state(struct zf_inspection *findings, const struct zf_netdev *netdev)
{
    if (!netdev->up) {
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "device", "%s is down", netdev->name);
        zf_inspection_fix(findings, "%sip link set dev %s up", zf_sudo(),
                          zf_shell_word(netdev->name).text);
    } else if (!netdev->carrier) {
        zf_inspection_add(findings, ZF_SEVERITY_WARNING, "device",
                          "%s has no carrier; check its cable and the other end", netdev->name);
    } else {
        zf_inspection_add(findings, ZF_SEVERITY_OK, "device", "%s is up", netdev->name);
    }
}

static void inspect_mtu(struct zf_inspection *findings, const struct zf_device_config *config,
                        const struct zf_netdev *netdev)
{
    if (netdev->mtu >= ZF_MAX(config->mtu, ZF_MTU_MIN)) {
        zf_inspection_add(findings, ZF_SEVERITY_OK, "mtu", "the MTU is %u",
                          zf_netdev_usable_mtu(netdev, config));
        return;
    }
    zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "mtu", "the MTU of %s is %u, but %s %u",
                      netdev->name, netdev->mtu,
                      config->mtu ? "the port's `mtu` is" : "a port needs at least",
                      config->mtu ? config->mtu : ZF_MTU_MIN);
    zf_inspection_fix(findings, "%sip link set dev %s mtu %u", zf_sudo(),
                      zf_shell_word(netdev->name).text, config->mtu ? config->mtu : USUAL_MTU);
}

static void inspect_netdev(struct zf_inspection *findings, const struct zf_device_config *config,
                           bool held)
{
    struct zf_netdev netdev;
    struct zf_error obstacle;

    if (!zf_netdev_find(config->name, &netdev)) {
        report_missing(findings, config->name);
    } else if (!netdev.is_ethernet) {
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "device",
                          "%s is not an Ethernet interface; use one that is, such as a veth, or a "
                          "VXLAN or GRETAP device on top of it",
                          netdev.name);
    } else {
        inspect_state(findings, &netdev);
        inspect_mtu(findings, config, &netdev);
        zf_inspect_raw_access(findings, ZF_SEVERITY_PROBLEM);
        if (config->driver != ZF_DEVICE_AF_PACKET && !held)
            zf_inspect_xdp(findings, config, &netdev, &obstacle);
        zf_inspect_stamps(findings, config);
    }
}

static void report_holder(struct zf_inspection *findings, const struct zf_device_config *config)
{
    const char *other_frames = config->framing.udp ? "give this port another `udp_port`, or "
                                                   : "give this port another `ethertype`, or ";
    struct ucred holder = zf_claim_holder(config);

    zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "device",
                      "%s is in use by another zfab; %sstop that one", config->name,
                      config->driver == ZF_DEVICE_PCI ? "" : other_frames);
    if (holder.pid > 0)
        zf_inspection_fix(findings, "%skill %d", holder.uid == geteuid() ? "" : zf_sudo(),
                          holder.pid);
}

void zf_inspect_device(struct zf_inspection *findings, const struct zf_device_config *config,
                       bool running)
{
    bool held = zf_claim_is_taken(config);

    if (held && !running)
        report_holder(findings, config);
    if (config->driver == ZF_DEVICE_VDEV)
        zf_inspection_add(findings, ZF_SEVERITY_OK, "device",
                          "a virtual device is checked by DPDK as it opens");
    else if (config->driver == ZF_DEVICE_PCI)
        zf_inspect_pci(findings, config);
    else
        inspect_netdev(findings, config, held);
    if (config->driver == ZF_DEVICE_VDEV || config->driver == ZF_DEVICE_PCI)
        zf_inspect_stamps(findings, config);
}

void zf_inspect_machine(struct zf_inspection *findings)
{
    zf_inspect_raw_access(findings, ZF_SEVERITY_WARNING);
    if (kernel_allows_xdp(findings, ZF_SEVERITY_WARNING))
        zf_inspection_add(findings, ZF_SEVERITY_OK, "xdp", "the kernel accepts our XDP program");
    zf_inspect_hugepages(findings, 0);
    zf_inspect_iommu(findings);
}
