/* A bridge's Requester Bank structure, and a memory's Responder Bank structure. */
#include "control/space/banks.h"

#include "base/alloc.h"
#include "control/layout/banks.h"
#include "control/space/private.h"
#include "dataplane/endpoint/banks.h"
#include "dataplane/wire/p2p.h"

struct state {
    uint8_t requester[ZF_REQUESTER_BANKS_BYTES];
    uint8_t responder[ZF_RESPONDER_BANKS_BYTES];
};

bool zf_space_has_banks(const struct zf_space *space)
{
    return space->features[ZF_FEATURE_BANKS] != NULL;
}

static bool is_in_force(unsigned protocol)
{
    return protocol == ZF_PROTOCOL_P2P_CORE || protocol == ZF_PROTOCOL_P2P_COHERENCY;
}

static void publish_requester(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const struct state *state = space->features[ZF_FEATURE_BANKS];
    unsigned rows = ZF_MIN(zf_field_get(state->requester, ZF_REQUESTER_BANKS_Count),
                           (uint64_t)ZF_REQUESTER_BANKS_MAX);
    struct zf_bank banks[ZF_REQUESTER_BANKS_MAX];
    unsigned count = 0;

    for (unsigned row = 0; row < rows; row++) {
        uint8_t entry[ZF_REQUESTER_BANK_BYTES];

        zf_space_load(space, ZF_AT_BANK_TABLE + row * sizeof(entry), entry, sizeof(entry));

        unsigned protocol = zf_field_get(entry, ZF_REQUESTER_BANK_Protocol);
        struct zf_bank bank = {.base = zf_field_get(entry, ZF_REQUESTER_BANK_Address),
                               .size = zf_field_get(entry, ZF_REQUESTER_BANK_Length),
                               .number = zf_field_get(entry, ZF_REQUESTER_BANK_Bank),
                               .coherent = protocol == ZF_PROTOCOL_P2P_COHERENCY,
                               .iface = zf_field_get(entry, ZF_REQUESTER_BANK_Iface),
                               .responder = zf_field_get(entry, ZF_REQUESTER_BANK_Responder)};
        if (is_in_force(protocol) && bank.size <= UINT64_MAX - bank.base)
            banks[count++] = bank;
    }
    zf_endpoint_set_banks(space->endpoint, ZF_NO_RESPONDER, banks, count);
}

/* A bank starts on a page, so that lines of poison and of caches lie alike at both ends. */
static bool fits_media(const struct zf_space *space, const struct zf_bank *bank)
{
    uint64_t size = space->config.max_data;

    if (bank->coherent && bank->size % ZF_CACHE_LINE)
        return false;
    return bank->base % (4 * ZF_KIB) == 0 && bank->base <= size && bank->size <= size - bank->base;
}

static void publish_responder(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const struct state *state = space->features[ZF_FEATURE_BANKS];
    uint8_t entries[ZF_P2P_BANKS][ZF_RESPONDER_BANK_BYTES];
    struct zf_bank banks[ZF_P2P_BANKS];
    unsigned count = 0;

    zf_space_load(space, ZF_AT_BANK_TABLE, entries, sizeof(entries));
    for (unsigned row = 0; row < ZF_P2P_BANKS; row++) {
        const uint8_t *entry = entries[row];
        unsigned protocol = zf_field_get(entry, ZF_RESPONDER_BANK_Protocol);
        struct zf_bank bank = {.base = zf_field_get(entry, ZF_RESPONDER_BANK_MediaOffset),
                               .size = zf_field_get(entry, ZF_RESPONDER_BANK_Length),
                               .number = row,
                               .coherent = protocol == ZF_PROTOCOL_P2P_COHERENCY,
                               .readers = zf_field_get(entry, ZF_RESPONDER_BANK_Readers),
                               .writers = zf_field_get(entry, ZF_RESPONDER_BANK_Writers)};

        if (is_in_force(protocol) && fits_media(space, &bank))
            banks[count++] = bank;
    }
    zf_endpoint_set_banks(space->endpoint,
                          zf_field_get(state->responder, ZF_RESPONDER_BANKS_Responder), banks,
                          count);
}

/* The two structures have these fields in the same places. */
static void start(uint8_t *bytes, enum zf_layout_id layout, unsigned capacity)
{
    zf_structure_start(bytes, layout);
    zf_field_set(bytes, ZF_REQUESTER_BANKS_Capacity, capacity);
    zf_structure_point(bytes, ZF_REQUESTER_BANKS_BankPTR, ZF_AT_BANK_TABLE);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_REQUESTER_BANKS_ProjectLayoutUUID), zf_banks_uuid,
           ZF_UUID_BYTES);
}

static void reset(struct zf_space *space, void *bytes)
{
    struct state *state = bytes;

    start(state->requester, ZF_LAYOUT_REQUESTER_BANKS, ZF_REQUESTER_BANKS_MAX);
    start(state->responder, ZF_LAYOUT_RESPONDER_BANKS, ZF_P2P_BANKS);
    zf_structure_point(space->core, ZF_BANKS_POINTER, ZF_AT_BANKS);
    zf_field_set(space->opcodes, ZF_OPCODE_TABLE_SupportedP2P64OpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_P2P64));
}

void zf_space_fit_banks(struct zf_space *space)
{
    if (zf_space_has_banks(space))
        return;
    space->features[ZF_FEATURE_BANKS] = zf_alloc(1, sizeof(struct state));
    reset(space, space->features[ZF_FEATURE_BANKS]);
    for (unsigned i = 0; i < space->config.iface_count; i++)
        zf_space_show_link(space, i);
}

static const struct zf_area_type areas[] = {
    {"RequesterBank", ZF_SPACE_BRIDGE, ZF_LAYOUT_REQUESTER_BANKS, ZF_AT_BANKS,
     .changed = publish_requester, .member = offsetof(struct state, requester)},
    {"RequesterBanks", ZF_SPACE_BRIDGE, ZF_LAYOUT_REQUESTER_BANK, ZF_AT_BANK_TABLE,
     .changed = publish_requester, .rows = ZF_REQUESTER_BANKS_MAX, .columns = 1},
    {"ResponderBank", ZF_SPACE_MEMORY, ZF_LAYOUT_RESPONDER_BANKS, ZF_AT_BANKS,
     .changed = publish_responder, .member = offsetof(struct state, responder)},
    {"ResponderBanks", ZF_SPACE_MEMORY, ZF_LAYOUT_RESPONDER_BANK, ZF_AT_BANK_TABLE,
     .changed = publish_responder, .rows = ZF_P2P_BANKS, .columns = 1},
};

const struct zf_feature zf_feature_banks = {
    .present = zf_space_has_banks,
    .state_bytes = sizeof(struct state),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
