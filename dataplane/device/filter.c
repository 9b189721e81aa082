/* The socket filter that leaves the kernel only a port's own frames to copy. */
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "dataplane/device/netdev.h"
#include "dataplane/wire/envelope.h"

enum {
    REJECT = 0xff, /* stands for the distance to the last instruction, until that is known */
    IPV4 = ZF_ETHERNET_SIZE,
};

struct filter {
    struct sock_filter code[40];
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

/* The kernel takes out an 802.1ad tag as it does an 802.1Q one, but that is another network's. */
static void refuse_service_tag(struct filter *filter)
{
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT);
    emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 2, 0));
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TPID);
    require(filter, ZF_ETHERTYPE_VLAN);
}

static void require_vlan(struct filter *filter, uint16_t vlan)
{
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT);
    emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 2, 0));
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG);
    emit(filter, (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xfff));
    require(filter, vlan);
}

static void require_either(struct filter *filter, uint32_t value, uint32_t other)
{
    if (other != value)
        emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, other, 1, 0));
    require(filter, value);
}

/* Leaves the size of the IPv4 header in the index register. */
static void require_datagram(struct filter *filter, const struct zf_framing *framing,
                             bool enveloped)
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
    require_either(filter, framing->udp_port, enveloped ? ZF_PTP_EVENT_PORT : framing->udp_port);
}

static void require_envelope(struct filter *filter, const struct zf_framing *framing)
{
    unsigned how = framing->udp ? BPF_IND : BPF_ABS;
    unsigned start = framing->udp ? IPV4 + ZF_UDP_SIZE : ZF_ETHERNET_SIZE;

    load(filter, BPF_H | how, start);
    require(filter, ZF_PTP_SYNC_V2);
    load(filter, BPF_W | how, start + ZF_ENVELOPE_MARK_AT);
    require(filter, ZF_ENVELOPE_MARK);
    load(filter, BPF_H | how, start + ZF_ENVELOPE_CHANNEL_AT);
    require(filter, zf_framing_channel(framing));
}

static void accept_ours(struct filter *filter, const struct zf_framing *framing, bool enveloped)
{
    load(filter, BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE);
    emit(filter,
         (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, REJECT, 0));
    refuse_service_tag(filter);
    if (!framing->any_vlan)
        require_vlan(filter, framing->vlan);
    load(filter, BPF_H | BPF_ABS, ZF_ETHERNET_SIZE - 2);
    if (framing->udp) {
        require(filter, ZF_ETHERTYPE_IPV4);
        require_datagram(filter, framing, enveloped);
    } else {
        require_either(filter, framing->ethertype,
                       enveloped ? ZF_PTP_ETHERTYPE : framing->ethertype);
    }
    if (enveloped)
        require_envelope(filter, framing);
    emit(filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, UINT32_MAX));
}

static bool attach(int fd, const struct zf_framing *framing, bool enveloped)
{
    struct filter filter = {0};

    if (framing)
        accept_ours(&filter, framing, enveloped);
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

bool zf_netdev_filter(int fd, const struct zf_framing *framing)
{
    return attach(fd, framing, false);
}

bool zf_netdev_filter_envelopes(int fd, const struct zf_framing *framing)
{
    return attach(fd, framing, true);
}
