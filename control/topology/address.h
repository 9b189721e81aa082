/* MAC, IPv4 and PCI addresses as text. */
#pragma once

#include "base/text.h"
#include "control/topology/topology.h"

bool zf_parse_mac(const char *text, uint8_t mac[6], struct zf_error *error);
struct zf_text zf_mac_text(const uint8_t mac[6]);
bool zf_parse_ipv4(const char *text, uint32_t *address, struct zf_error *error);
bool zf_parse_ipv4_prefix(const char *text, struct zf_ipv4_prefix *prefix, struct zf_error *error);
struct zf_text zf_ipv4_text(uint32_t address);

/* False when `text` is no PCI address. Otherwise `full` is its long form, 0000:3b:00.0. */
bool zf_parse_pci_address(const char *text, struct zf_text *full);

/* Steering one of these to the workers would cut the server off its network. */
bool zf_host_needs_ethertype(uint16_t ethertype);
