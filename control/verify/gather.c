/*
 * Copies what decides where packets go. Many components take one step in each round, each following
 * its own pointers, so that round trips are few.
 */
#include "control/layout/banks.h"
#include "control/layout/directory.h"
#include "control/verify/picture.h"

enum {
    COHORT = 256 /* components read together, each of which may hold a whole LPRT untrimmed */
};

/* True once it is done; otherwise it is taken again. What it reads arrives before the next. */
typedef bool gather_step(struct zf_picture *picture, struct zf_seen *component);

static bool lies_within(const struct zf_seen *component, uint64_t address, size_t size)
{
    uint64_t end = zf_field_get(component->core, ZF_CORE_MaxCTL);

    return !end || address + size <= end;
}

static void read_structure(struct zf_picture *picture, struct zf_seen *component, uint64_t address)
{
    size_t size = sizeof(*component->structures);

    while (size > ZF_POINTER_UNIT && !lies_within(component, address, size))
        size -= ZF_POINTER_UNIT;
    zf_read_later(picture, component, "structures", address,
                  component->structures[component->structure_count++], size);
}

static bool read_structures(struct zf_picture *picture, struct zf_seen *component)
{
    uint64_t dest = zf_pointer_get(component->core, ZF_CORE_CompDestPTR);
    uint64_t opcode_set = zf_pointer_get(component->core, ZF_CORE_OpcodeSetPTR);
    size_t count = 1; /* for a second page grid, which the first may point at */

    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++)
        count += zf_pointer_get(component->core, zf_core_free_pointers[i]) != 0;
    component->structures = zf_alloc(count, sizeof(*component->structures));
    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++) {
        uint64_t address = zf_pointer_get(component->core, zf_core_free_pointers[i]);

        if (address)
            read_structure(picture, component, address);
    }
    if (dest)
        zf_read_later(picture, component, "Destination Table", dest, component->dest,
                      sizeof(component->dest));
    if (opcode_set && component->partners.count)
        zf_read_later(picture, component, "OpCode Set", opcode_set, component->opcode_set,
                      sizeof(component->opcode_set));
    return true;
}

static bool sort_structures(struct zf_picture *picture, struct zf_seen *component)
{
    uint64_t next_grid = 0;

    for (size_t i = 0; i < component->structure_count; i++) {
        uint8_t *bytes = component->structures[i];
        unsigned type = zf_field_get(bytes, ZF_HEADER_Type);

        if (type == ZF_SWITCH_TYPE)
            component->relay = bytes;
        else if (type == ZF_PA_TYPE)
            component->pa = bytes;
        else if (type == ZF_PAGE_GRID_TYPE)
            next_grid = zf_pointer_get(bytes, ZF_PAGE_GRID_NextCompPGPTR);
        else if (zf_is_directory(bytes))
            component->directory = bytes;
    }
    if (next_grid)
        read_structure(picture, component, next_grid);
    return true;
}

static size_t iface_size(const struct zf_seen *component)
{
    return component->relay ? ZF_IFACE_BYTES : ZF_IFACE_SHORT_BYTES;
}

static uint64_t next_iface(const struct zf_seen *component, uint32_t number)
{
    return number ? zf_pointer_get(component->ifaces[number - 1].bytes, ZF_IFACE_NextInterfacePTR)
                  : zf_pointer_get(component->core, ZF_CORE_Interface0PTR);
}

/* Fails the component if its pointers have led to something else, or round in a loop. */
static bool is_iface(struct zf_seen *component, uint32_t number)
{
    const struct zf_seen_iface *iface = &component->ifaces[number];
    bool sound = zf_field_get(iface->bytes, ZF_HEADER_Type) == ZF_IFACE_TYPE;

    for (uint32_t i = 0; i < number; i++)
        sound &= component->ifaces[i].address != iface->address;
    if (!sound)
        zf_seen_fail(component, "its pointers lead to 0x%" PRIx64 ", where interface %u cannot be",
                     iface->address, number);
    return sound;
}

/*
 * Interfaces are a linked list. To spare a round trip for each, as many again as are known are read
 * on the guess that they are evenly spaced, and are kept only as far as the pointers bear that out.
 */
static bool read_ifaces(struct zf_picture *picture, struct zf_seen *component)
{
    uint32_t most = zf_count_get(component->core, ZF_CORE_MaxInterface), known = component->cursor;

    while (known < component->iface_count &&
           component->ifaces[known].address == next_iface(component, known) &&
           is_iface(component, known))
        known++;
    component->iface_count = component->cursor = known;

    uint64_t address = next_iface(component, known);
    if (!address || known == most || component->failure)
        return true;

    uint64_t last = known ? component->ifaces[known - 1].address : address;
    bool guess = address > last && zf_field_get(component->core, ZF_CORE_MaxInterface);
    uint32_t end = guess ? ZF_MIN(2 * known, most) : known + 1;
    uint64_t stride = address - last;

    component->ifaces =
        zf_or_exit(reallocarray(component->ifaces, end, sizeof(*component->ifaces)));
    do {
        struct zf_seen_iface *iface = &component->ifaces[component->iface_count++];

        *iface = (struct zf_seen_iface){.address = address};
        zf_read_later(picture, component, "interfaces", address, iface->bytes,
                      iface_size(component));
        address += stride;
    } while (component->iface_count < end &&
             lies_within(component, address, iface_size(component)));
    return false;
}

static void decode_iface(struct zf_seen_iface *iface)
{
    size_t size = zf_field_get(iface->bytes, ZF_HEADER_Size) * ZF_POINTER_UNIT;
    bool is_long = size >= ZF_IFACE_BYTES && iface->owner->relay;
    bool checks = is_long && zf_field_get(iface->bytes, ZF_IFACE_IControl_IfaceAKeyValidationEnb);

    if (!is_long)
        memset(iface->bytes + ZF_IFACE_SHORT_BYTES, 0, ZF_IFACE_BYTES - ZF_IFACE_SHORT_BYTES);
    iface->state = zf_field_get(iface->bytes, ZF_IFACE_IStatus_IState);
    /* A point-to-point link is no part of the fabric that is judged. */
    if (zf_iface_selects_p2p(iface->bytes))
        iface->state = ZF_ISTATE_DOWN;
    iface->control_only = zf_field_get(iface->bytes, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb);
    iface->lprt_enabled = zf_field_get(iface->bytes, ZF_IFACE_ICAP1Control_LPRTEnb);
    iface->mprt_enabled = zf_field_get(iface->bytes, ZF_IFACE_ICAP1Control_MPRTEnb);
    iface->ingress_akeys =
        checks ? zf_field_get(iface->bytes, ZF_IFACE_IngressAKeyMask) : UINT64_MAX;
    iface->egress_akeys = checks ? zf_field_get(iface->bytes, ZF_IFACE_EgressAKeyMask) : UINT64_MAX;
}

/* An external has one link, which has just carried its answers, whatever its IState says. */
static void overrule_state(const struct zf_picture *picture, struct zf_seen_iface *iface)
{
    const struct zf_seen *owner = iface->owner;

    if (zf_seen_is_external(owner) && iface->number < owner->spec->interfaces &&
        zf_topology_link_at(picture->topology, owner->index, iface->number) != ZF_NONE)
        iface->state = ZF_ISTATE_UP;
}

static bool read_vcats(struct zf_picture *picture, struct zf_seen *component)
{
    const uint8_t *relay = component->relay;

    component->can_relay = relay;
    component->relays = relay && zf_field_get(relay, ZF_SWITCH_SwitchOpCTL_PktRelayEnb);
    component->is_switch =
        relay && (component->spec
                      ? component->spec->kind == ZF_KIND_SWITCH
                      : zf_field_get(component->core, ZF_CORE_BaseCClass) == ZF_BASE_CLASS_SWITCH);
    component->cursor = 0;
    ZF_EACH_IFACE (iface, component) {
        iface->owner = component;
        iface->number = iface - component->ifaces;
        decode_iface(iface);
        overrule_state(picture, iface);
        if (picture->origin && zf_iface_has_lprt_in_use(iface) &&
            zf_table_locate(component, ZF_LAYOUT_IFACE, iface->bytes, ZF_IFACE_VCATPTR,
                            &iface->vcat))
            zf_table_read(picture, component, &iface->vcat);
    }
    return true;
}

static void read_whole(struct zf_picture *picture, struct zf_seen *component,
                       zf_control_field pointer, struct zf_table_copy *table)
{
    if (zf_table_locate(component, ZF_LAYOUT_DEST, component->dest, pointer, table))
        zf_table_read(picture, component, table);
}

static void read_data_tables(struct zf_picture *picture, struct zf_seen *component)
{
    uint64_t opcodes = zf_pointer_get(component->opcode_set, ZF_OPCODE_SET_OpCodeSetPTR);

    read_whole(picture, component, ZF_DEST_REQVCATPTR, &component->request_vcat);
    if (opcodes)
        zf_read_later(picture, component, "OpCode Set table", opcodes, component->opcodes,
                      sizeof(component->opcodes));
    if (zf_table_locate(component, ZF_LAYOUT_PA, component->pa, ZF_PA_SSAPPTR, &component->ssap)) {
        component->ssap_layout = zf_alloc(1, sizeof(*component->ssap_layout));
        zf_ssap_layout(component->pa, component->ssap_layout);
        zf_table_read_for(picture, component, &component->ssap, &component->partners,
                          &(struct zf_seen_list){0});
    }
    if (picture->subnet_count > 1 &&
        zf_table_locate(component, ZF_LAYOUT_PA, component->pa, ZF_PA_MSAPPTR, &component->msap))
        zf_table_read_for(picture, component, &component->msap, &component->partners,
                          &(struct zf_seen_list){0});
}

static void read_msdt(struct zf_picture *picture, struct zf_seen *component)
{
    if (picture->subnet_count == 1 || !zf_table_locate(component, ZF_LAYOUT_DEST, component->dest,
                                                       ZF_DEST_MSDTPTR, &component->msdt))
        return;
    if (component->spec && component->spec->manager != ZF_ROLE_NONE)
        zf_table_read_rows(picture, component, &component->msdt, picture->sids,
                           picture->subnet_count);
    else
        zf_table_read_for(picture, component, &component->msdt, &component->partners,
                          &picture->managers);
}

/* An SSDT only starts packets on their way, so its rows for other CIDs can harm no pair. */
static bool read_own_tables(struct zf_picture *picture, struct zf_seen *component)
{
    if (!picture->origin)
        return true;
    if (zf_table_locate(component, ZF_LAYOUT_DEST, component->dest, ZF_DEST_SSDTPTR,
                        &component->ssdt)) {
        if (component->spec && component->spec->manager != ZF_ROLE_NONE) {
            component->ssdt.rows = ZF_MIN(component->ssdt.rows, component->subnet->lprt_rows);
            zf_table_read(picture, component, &component->ssdt);
        } else {
            zf_table_read_for(picture, component, &component->ssdt, &component->partners,
                              &picture->managers);
        }
    }
    read_msdt(picture, component);
    if (!component->is_switch)
        read_whole(picture, component, ZF_DEST_RITPTR, &component->rit);
    read_whole(picture, component, ZF_DEST_RSPVCATPTR, &component->response_vcat);
    if (component->partners.count)
        read_data_tables(picture, component);
    zf_zmmus_read_grids(picture, component);
    return true;
}

static bool read_ptes(struct zf_picture *picture, struct zf_seen *component)
{
    zf_zmmus_read_ptes(picture, component);
    return true;
}

static bool read_mprts(struct zf_picture *picture, struct zf_seen *component)
{
    return picture->subnet_count == 1 ||
           zf_lprts_read_next(picture, component, &component->mprts, ZF_IFACE_MPRTPTR);
}

static bool read_lprts(struct zf_picture *picture, struct zf_seen *component)
{
    bool done = zf_lprts_read_next(picture, component, &component->lprts, ZF_IFACE_LPRTPTR);

    component->read = done && !component->failure;
    return done;
}

static gather_step *const steps[] = {
    read_structures, sort_structures, read_ifaces, read_vcats,
    read_own_tables, read_ptes,       read_mprts,  read_lprts,
};

static bool is_wanted(const struct zf_seen *component)
{
    return !component->failure && !zf_seen_is_opaque(component) && !component->read;
}

static void read_cores(struct zf_picture *picture)
{
    ZF_EACH_SEEN (component, picture)
        if (is_wanted(component))
            zf_read_later(picture, component, "Core", 0, component->core, sizeof(component->core));
    zf_reads_finish(picture);
    ZF_EACH_SEEN (component, picture) {
        if (is_wanted(component)) {
            component->has_cid = zf_field_get(component->core, ZF_CORE_CV) & 1;
            component->cid = zf_field_get(component->core, ZF_CORE_CID0);
            if (component->has_cid)
                component->sid = zf_core_sid(component->core);
            component->state = zf_field_get(component->core, ZF_CORE_CStatus_CState);
        }
    }
    zf_subnets_list(picture);
}

static void read_cohort(struct zf_picture *picture, struct zf_seen *first, struct zf_seen *end)
{
    for (bool busy = true; busy && !picture->abandoned; zf_reads_finish(picture)) {
        busy = false;
        for (struct zf_seen *component = first; component < end; component++) {
            if (!is_wanted(component))
                continue;
            component->step += steps[component->step](picture, component);
            busy = true;
        }
    }
}

bool zf_picture_gather(struct zf_picture *picture)
{
    read_cores(picture);
    for (uint32_t first = 0; first < picture->count; first += COHORT)
        read_cohort(picture, picture->components + first,
                    picture->components + ZF_MIN(first + COHORT, picture->count));
    return !picture->abandoned;
}

void zf_seen_forget(struct zf_seen *component)
{
    struct zf_table_copy *tables[] = {
        &component->ssdt, &component->rit,     &component->request_vcat, &component->response_vcat,
        &component->ssap, &component->regions, &component->msdt,         &component->msap,
    };

    for (size_t i = 0; i < ZF_COUNT(tables); i++)
        zf_table_release(tables[i]);
    ZF_EACH_IFACE (iface, component)
        zf_table_release(&iface->vcat);
    zf_lprts_free(&component->lprts);
    zf_lprts_free(&component->mprts);
    for (size_t i = 0; i < ZF_COUNT(component->zmmus); i++)
        zf_zmmu_copy_free(component->zmmus[i]);
    free(component->ifaces);
    free(component->structures);
    free(component->ssap_layout);
    *component = (struct zf_seen){
        component->name,
        component->spec,
        component->index,
        component->target,
        .failure = component->failure,
        .has_cid = component->has_cid,
        .cid = component->cid,
        .sid = component->sid,
        .subnet = component->subnet,
        .partners = component->partners,
        .foreign = component->foreign,
    };
}
