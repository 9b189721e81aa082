/* What Wireshark can capture on: each running fabric as a whole, its interfaces and its ports. */
#pragma once

#include "control/client/client.h"

struct zf_extcap_catalog_entry {
    char *value;   /* "zfab:rack:sw0.1", as `tshark -i` takes it */
    char *display; /* both are safe inside an extcap sentence */
    char *socket;
    const char *option; /* "interface" or "port"; NULL for the whole fabric */
    char *name;
};

struct zf_extcap_catalog {
    struct zf_extcap_catalog_entry *entries;
    size_t count;
};

/* Asks the node on ZFAB_SOCKET and those in the user's runtime directory. It never complains. */
struct zf_extcap_catalog zf_extcap_catalog_read(void);
void zf_extcap_catalog_free(struct zf_extcap_catalog *catalog);

const struct zf_extcap_catalog_entry *
zf_extcap_catalog_find(const struct zf_extcap_catalog *catalog, const char *value);

/* Tells from the value alone, with no node asked. */
bool zf_extcap_catalog_is_whole_fabric(const char *value);
