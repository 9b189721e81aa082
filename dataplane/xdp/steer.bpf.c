/* Runs in the kernel: sends one port's Gen-Z frames to its sockets, and passes on all else. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "dataplane/xdp/steer.h"

enum {
    VLAN_ID = 0xfff,
    FRAGMENT_OFFSET = 0x1fff,

    /* As in wire/envelope.h, which needs the C library. */
    PTP_SYNC_V2 = 0x0002,
    PTP_DOMAIN = 247,
};

struct tag {
    __be16 control;
    __be16 ethertype;
};

/* The loader fills this in, so the verifier drops the branches that a port does not need. */
const volatile struct zf_steering ours = {0};

struct {
    __uint(type, BPF_MAP_TYPE_XSKMAP);
    __uint(max_entries, ZF_XDP_QUEUES_MAX);
    __type(key, __u32);
    __type(value, __u32);
} sockets SEC(".maps");

/* Frames of ours on a queue that has no socket, as after `ethtool -L` has added queues. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} strays SEC(".maps");

/* The kernel stamps only what it is passed, and then gives it to another socket of ours. */
static __always_inline bool is_envelope(const __u8 *load, const void *end)
{
    return (const void *)(load + 5) <= end && *(const __be16 *)load == bpf_htons(PTP_SYNC_V2) &&
           load[4] == PTP_DOMAIN;
}

static __always_inline bool is_our_datagram(const struct iphdr *ip, const void *end)
{
    if ((const void *)(ip + 1) > end || ip->version != 4 || ip->ihl < 5 ||
        ip->protocol != IPPROTO_UDP || ip->daddr != ours.address ||
        ip->frag_off & bpf_htons(FRAGMENT_OFFSET))
        return false;

    const struct udphdr *udp = (const void *)((const __u32 *)ip + ip->ihl);
    return (const void *)(udp + 1) <= end && udp->dest == ours.udp_port &&
           !is_envelope((const __u8 *)(udp + 1), end);
}

static __always_inline bool is_ours(const struct ethhdr *ethernet, const void *end)
{
    const void *next = ethernet + 1;
    __be16 vlan = 0;

    if (next > end)
        return false;

    __be16 ethertype = ethernet->h_proto;
    if (ethertype == bpf_htons(ETH_P_8021Q)) {
        const struct tag *tag = next;

        next = tag + 1;
        if (next > end)
            return false;
        vlan = tag->control & bpf_htons(VLAN_ID);
        ethertype = tag->ethertype;
    }
    if (vlan ? vlan != ours.vlan && !ours.takes_any_tag : !ours.takes_untagged)
        return false;
    return ethertype == ours.ethertype &&
           (ours.udp_port ? is_our_datagram(next, end) : !is_envelope(next, end));
}

int zfab_steer(struct xdp_md *frame);

SEC("xdp") int zfab_steer(struct xdp_md *frame)
{
    __u32 first = 0;

    if (!is_ours((const void *)(long)frame->data, (const void *)(long)frame->data_end))
        return XDP_PASS;
    if (bpf_redirect_map(&sockets, frame->rx_queue_index, XDP_DROP) == XDP_REDIRECT)
        return XDP_REDIRECT;

    __u64 *count = bpf_map_lookup_elem(&strays, &first);
    if (count)
        __sync_fetch_and_add(count, 1);
    return XDP_DROP;
}

char licence[] SEC("license") = "Dual MIT/GPL";
