/* What the BPF program and its loader agree on. */
#pragma once

#include <linux/types.h>

#define ZF_XDP_QUEUES_MAX 256

/* Which frames are ours. Numbers are in network byte order. */
struct zf_steering {
    __u32 address;
    __u16 udp_port; /* 0 for raw Ethernet */
    __u16 ethertype;
    __u16 vlan;
    __u8 takes_any_tag;
    __u8 takes_untagged;
};

/* The compiled program, as an ELF object. */
extern const unsigned char zf_steer_object[];
extern const unsigned long zf_steer_object_size;
