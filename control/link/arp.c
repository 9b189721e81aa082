#include "control/link/arp.h"

enum {
    REQUEST = 1,
    REPLY = 2,
    OPERATION_AT = 6,
    SENDER_AT = 8,
    TARGET_AT = 18
};

/* Ethernet, IPv4, and the sizes of their addresses. */
static const uint8_t preamble[OPERATION_AT] = {0, 1, 0x08, 0x00, ZF_MAC_SIZE, 4};

static struct zf_station load_station(const uint8_t *at)
{
    struct zf_station station = {.address = zf_load_be32(at + ZF_MAC_SIZE)};

    memcpy(station.mac, at, ZF_MAC_SIZE);
    return station;
}

static void store_station(uint8_t *at, const struct zf_station *station)
{
    memcpy(at, station->mac, ZF_MAC_SIZE);
    zf_store_be32(at + ZF_MAC_SIZE, station->address);
}

bool zf_arp_parse(const uint8_t *packet, size_t size, struct zf_arp *arp)
{
    if (size < ZF_ARP_SIZE || memcmp(packet, preamble, sizeof(preamble)) != 0)
        return false;

    unsigned operation = zf_load_be16(packet + OPERATION_AT);
    *arp = (struct zf_arp){operation == REQUEST, load_station(packet + SENDER_AT),
                           load_station(packet + TARGET_AT)};
    return (operation == REQUEST || operation == REPLY) && !(arp->sender.mac[0] & 1);
}

void zf_arp_build(uint8_t out[ZF_ARP_SIZE], const struct zf_arp *arp)
{
    memcpy(out, preamble, sizeof(preamble));
    zf_store_be16(out + OPERATION_AT, arp->is_request ? REQUEST : REPLY);
    store_station(out + SENDER_AT, &arp->sender);
    store_station(out + TARGET_AT, &arp->target);
}
