/*
 * The directory of regions, our own Vendor-Defined structure on each bridge and memory. One of
 * Core's free pointers leads to it (ZF_DIRECTORY_*), and its TablePTR to the entries
 * (ZF_REGION_ENTRY_*), of which the first Count are in use, unless their name is empty. A manager
 * writes the entries before it raises Count.
 */
#pragma once

#include "base/stripes.h"
#include "control/layout/layout.h"
#include "control/layout/lease.h"
#include "control/layout/reader.h"
#include "control/layout/values.h"

#define ZF_DIRECTORY_MAX_ENTRIES 4096
#define ZF_DIRECTORY_NAME_BYTES ZF_FIELD_SPAN(ZF_REGION_ENTRY_Name)

extern const uint8_t zf_directory_uuid[ZF_UUID_BYTES];

enum zf_protocol {
    ZF_PROTOCOL_CORE64,
    ZF_PROTOCOL_P2P_CORE,
    ZF_PROTOCOL_P2P_COHERENCY,
};

struct zf_directory_entry {
    char name[ZF_DIRECTORY_NAME_BYTES + 1];
    char memory[ZF_DIRECTORY_NAME_BYTES + 1];
    uint64_t address; /* in the component's own ZMMU */
    uint64_t size;
    bool writable;
    bool presented;   /* `memory` is a router */
    bool persistent;  /* a flush makes what was written durable */
    uint8_t protocol; /* enum zf_protocol */
    /* For a manager that takes over. */
    uint8_t page_shift;
    uint32_t first_pte;
    uint64_t media_offset; /* on a memory */
    /*
     * Without `total`. A bridge lists the whole region under its first memory, a memory its share.
     */
    struct zf_stripes stripes;
    bool leased;                  /* it is for lease, so a bridge lists it only for a term */
    struct zf_lease_record lease; /* on a region's first memory; `memory` is then empty */
};

/* Whether the structure that starts with these bytes is a directory. */
bool zf_is_directory(const uint8_t bytes[ZF_DIRECTORY_BYTES]);

void zf_directory_entry_encode(const struct zf_directory_entry *entry,
                               uint8_t bytes[ZF_REGION_ENTRY_BYTES]);
void zf_directory_entry_decode(const uint8_t bytes[ZF_REGION_ENTRY_BYTES],
                               struct zf_directory_entry *entry);

/* From Core, reads the named entries of a bridge's directory and banks. Free `*entries` after. */
bool zf_directory_read(const struct zf_control_reader *reader, struct zf_directory_entry **entries,
                       size_t *count, struct zf_error *error);
