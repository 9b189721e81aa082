/* Copies the RKD, Tenancy and Contexts structures behind Extension structures, and the ledger. */
#include "control/layout/contexts.h"
#include "control/layout/extension.h"
#include "control/verify/isolation.h"

enum {
    CHAIN_MAX = 8 /* of Extension structures; a longer one is taken to loop */
};

/* One component's way along its chain. */
struct search {
    struct zf_seen *component;
    uint8_t extension[ZF_EXTENSION_BYTES];
    uint8_t starts[ZF_EXTENSION_FREE_POINTERS][ZF_TENANCY_BYTES];
};

static bool is_marked(const struct zf_seen *component)
{
    return component->iface_count &&
           zf_field_get(component->ifaces[0].bytes, ZF_IFACE_HOLDS_TENANCY);
}

static bool is_wanted(const struct zf_picture *picture, const struct zf_seen *component)
{
    return component->read && !component->is_switch &&
           (picture->topology->partition_count || is_marked(component) ||
            (picture->topology->rules[ZF_RULE_CONTEXT].count && component->partners.count));
}

static bool read_extension(struct zf_picture *picture, struct search *search, uint64_t address)
{
    memset(search->extension, 0, sizeof(search->extension));
    if (address)
        zf_read_later(picture, search->component, "Extension", address, search->extension,
                      sizeof(search->extension));
    return address;
}

static uint64_t hung_at(const struct search *search, unsigned index)
{
    if (zf_field_get(search->extension, ZF_HEADER_Type) != ZF_EXTENSION_TYPE ||
        zf_pointer_get(search->extension, ZF_HEADER_Size) < ZF_EXTENSION_BYTES)
        return 0;
    return zf_pointer_get(search->extension, zf_extension_pointer(index));
}

static void read_starts(struct zf_picture *picture, struct search *search)
{
    memset(search->starts, 0, sizeof(search->starts));
    for (unsigned i = 0; i < ZF_EXTENSION_FREE_POINTERS; i++)
        if (hung_at(search, i))
            zf_read_later(picture, search->component, "structures", hung_at(search, i),
                          search->starts[i], sizeof(search->starts[i]));
}

/* Returns whether the chain goes on. */
static bool take_finds(struct zf_picture *picture, struct search *search)
{
    struct zf_tenancy_copy *copy = &picture->isolation->copies[search->component->index];

    for (unsigned i = 0; i < ZF_EXTENSION_FREE_POINTERS; i++) {
        if (!copy->tenancy && zf_is_tenancy(search->starts[i]))
            copy->tenancy = zf_copy(search->starts[i], ZF_TENANCY_BYTES);
        if (!copy->contexts && zf_is_contexts(search->starts[i]))
            copy->contexts = zf_copy(search->starts[i], ZF_CONTEXTS_BYTES);
        if (copy->rkd || zf_field_get(search->starts[i], ZF_HEADER_Type) != ZF_RKD_TYPE)
            continue;
        copy->rkd = zf_alloc(1, ZF_RKD_BYTES);
        zf_read_later(picture, search->component, "RKD structure", hung_at(search, i), copy->rkd,
                      ZF_RKD_BYTES);
    }
    return read_extension(picture, search,
                          hung_at(search, ZF_EXTENSION_FREE_POINTERS - 1)
                              ? zf_pointer_get(search->extension, ZF_EXTENSION_NextCompExtPTR)
                              : 0);
}

static void read_structures(struct zf_picture *picture)
{
    struct search *searches = NULL;
    size_t count = 0;
    bool more = false;

    ZF_EACH_SEEN (component, picture)
        if (is_wanted(picture, component))
            ZF_APPEND(searches, count)->component = component;
    for (size_t i = 0; i < count; i++)
        more |= read_extension(picture, &searches[i],
                               zf_pointer_get(searches[i].component->core, ZF_CORE_CompExtPTR));
    zf_reads_finish(picture);
    for (unsigned round = 0; more && round < CHAIN_MAX; round++) {
        for (size_t i = 0; i < count; i++)
            read_starts(picture, &searches[i]);
        zf_reads_finish(picture);
        more = false;
        for (size_t i = 0; i < count; i++)
            more |= take_finds(picture, &searches[i]);
        zf_reads_finish(picture);
    }
    free(searches);
}

static struct zf_ledger read_ledger(struct zf_picture *picture, struct zf_seen *keeper)
{
    const uint8_t *structure = picture->isolation->copies[keeper->index].tenancy;
    uint64_t address = structure ? zf_pointer_get(structure, ZF_TENANCY_LedgerPTR) : 0;
    uint8_t *bytes = zf_alloc(ZF_LEDGER_CAPACITY, ZF_LEDGER_ENTRY_BYTES);

    if (address) {
        zf_read_later(picture, keeper, "ledger", address, bytes, ZF_LEDGER_ENTRY_BYTES);
        zf_reads_finish(picture);
        zf_read_later(picture, keeper, "ledger", address, bytes, zf_ledger_size(bytes));
        zf_reads_finish(picture);
    }

    struct zf_ledger ledger = zf_ledger_decode(bytes);
    free(bytes);
    return ledger;
}

void zf_isolation_gather(struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;
    struct zf_isolation *isolation = picture->isolation = zf_alloc(1, sizeof(*isolation));

    isolation->copies = zf_alloc(picture->count, sizeof(*isolation->copies));
    if (picture->origin) {
        read_structures(picture);
        isolation->ledger = read_ledger(picture, picture->origin);
    }
    for (uint32_t i = 0; i < topology->partition_count; i++)
        isolation->keys[i] =
            (struct zf_partition_key){topology->partitions[i].name, topology->partitions[i].akey};
    zf_ledger_assign_keys(&isolation->ledger, isolation->keys, topology->partition_count);
}

void zf_isolation_free(struct zf_picture *picture)
{
    if (!picture->isolation)
        return;
    for (uint32_t i = 0; i < picture->count; i++) {
        free(picture->isolation->copies[i].contexts);
        free(picture->isolation->copies[i].rkd);
        free(picture->isolation->copies[i].tenancy);
    }
    zf_ledger_release(&picture->isolation->ledger);
    free(picture->isolation->copies);
    free(picture->isolation);
}
