/* The socket filter that leaves the kernel only a port's own frames to copy. */
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "dataplane/device/netdev.h"

enum {
    REJECT = 0xff, /* stands for the distance to the last instruction, until that is known */
    IPV4 = ZF_ETHERNET_SIZE,
};

struct filter {
    struct sock_filter code[24];
    unsigned short size;
};

static void emit(struct filter *filter, struct sock_filter instruction)
{
    filter->code[filter->size++] = instruction;
}

static void load(struct filter *filter, unsigned how, uint32_t offset)
{
    emit(filter, (struct sock_filter)BPF_STMT(BPF_LD | how, offset));
}

static void require(struct filter *filter, uint32_t value)
{
    emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, REJECT));
}

static void require_vlan(struct filter *filter, uint16_t vlan)
{
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT);
    emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 2, 0));
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG);
    emit(filter, (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xfff));
    require(filter, vlan);
}

static void require_datagram(struct filter *filter, const struct zf_framing *framing)
{
    load(filter, BPF_B | BPF_ABS, IPV4 + 9);
    require(filter, IPPROTO_UDP);
    load(filter, BPF_W | BPF_ABS, IPV4 + 16);
    require(filter, framing->address);
    /* Fragments after the first have no UDP header. */
    load(filter, BPF_H | BPF_ABS, IPV4 + 6);
    emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x1fff, REJECT, 0));
    emit(filter, (struct sock_filter)BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, IPV4));
    load(filter, BPF_H | BPF_IND, IPV4 + 2);
    require(filter, framing->udp_port);
}

static void accept_ours(struct filter *filter, const struct zf_framing *framing)
{
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE);
    emit(filter,
         (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, REJECT, 0));
    if (!framing->any_vlan)
        require_vlan(filter, framing->vlan);
    load(filter, BPF_H | BPF_ABS, ZF_ETHERNET_SIZE - 2);
    require(filter, framing->udp ? ZF_ETHERTYPE_IPV4 : framing->ethertype);
    if (framing->udp)
        require_datagram(filter, framing);
    emit(filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, UINT32_MAX));
}

bool zf_netdev_filter(int fd, const struct zf_framing *framing)
{
    struct filter filter = {0};

    if (framing)
        accept_ours(&filter, framing);
    for (unsigned at = 0; at < filter.size; at++) {
        if (filter.code[at].jt == REJECT)
            filter.code[at].jt = filter.size - at - 1;
        if (filter.code[at].jf == REJECT)
            filter.code[at].jf = filter.size - at - 1;
    }
    emit(&filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0));

    struct sock_fprog program = {filter.size, filter.code};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) == 0;
}
