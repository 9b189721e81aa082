#include "control/topology/address.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether `text` has a hex digit for each 'x' of `pattern`, and its other characters. */
static bool matches(const char *text, const char *pattern)
{
    for (; *pattern && *text; pattern++, text++) {
        if (*pattern == 'x' ? !strchr("0123456789abcdefABCDEF", *text) : *text != *pattern)
            return false;
    }
    return !*pattern && !*text;
}

bool zf_parse_mac(const char *text, uint8_t mac[6], struct zf_error *error)
{
    if (!matches(text, "xx:xx:xx:xx:xx:xx") && !matches(text, "xx-xx-xx-xx-xx-xx"))
        return zf_fail(error, "'%.80s' is not a MAC address such as 02:00:00:00:00:01", text);
    for (size_t i = 0; i < 6; i++)
        mac[i] = (uint8_t)strtoul(text + 3 * i, NULL, 16);
    return true;
}

struct zf_text zf_mac_text(const uint8_t mac[6])
{
    struct zf_text out;

    snprintf(out.text, sizeof(out.text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
             mac[3], mac[4], mac[5]);
    return out;
}

bool zf_parse_ipv4(const char *text, uint32_t *address, struct zf_error *error)
{
    struct in_addr parsed;

    if (inet_pton(AF_INET, text, &parsed) != 1)
        return zf_fail(error, "'%.80s' is not an IPv4 address such as 10.0.0.1", text);
    *address = ntohl(parsed.s_addr);
    if (*address >> 24 == 0 || *address >> 28 == 0xe || *address == UINT32_MAX)
        return zf_fail(error, "%s is not the address of one host; give a unicast address", text);
    return true;
}

bool zf_parse_ipv4_prefix(const char *text, struct zf_ipv4_prefix *prefix, struct zf_error *error)
{
    size_t slash = strcspn(text, "/");
    char address[80];
    uint64_t length;

    snprintf(address, sizeof(address), "%.*s", (int)slash, text);
    if (!zf_parse_ipv4(address, &prefix->address, error))
        return false;
    if (!text[slash] || !zf_parse_number(text + slash + 1, &length, error) || length < 1 ||
        length > 32)
        return zf_fail(error, "'%.80s' needs a prefix length from 1 to 32, as in %s/24", text,
                       address);
    prefix->length = (uint8_t)length;
    return true;
}

struct zf_text zf_ipv4_text(uint32_t address)
{
    struct in_addr wire = {htonl(address)};
    struct zf_text out;

    inet_ntop(AF_INET, &wire, out.text, sizeof(out.text));
    return out;
}

bool zf_parse_pci_address(const char *text, struct zf_text *full)
{
    unsigned long domain = 0;

    if (matches(text, "xxxx:xx:xx.x") || matches(text, "xxxxx:xx:xx.x")) {
        domain = strtoul(text, NULL, 16);
        text = strchr(text, ':') + 1;
    }
    if (!matches(text, "xx:xx.x"))
        return false;
    snprintf(full->text, sizeof(full->text), "%04x:%02x:%02x.%x", (unsigned)domain,
             (unsigned)strtoul(text, NULL, 16), (unsigned)strtoul(text + 3, NULL, 16),
             (unsigned)strtoul(text + 6, NULL, 16));
    return true;
}

bool zf_host_needs_ethertype(uint16_t ethertype)
{
    return ethertype == ETH_P_IP || ethertype == ETH_P_ARP || ethertype == ETH_P_IPV6 ||
           ethertype == ETH_P_8021Q || ethertype == ETH_P_8021AD;
}
