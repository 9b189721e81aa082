/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/access.h"

#include "pcap-dissector/wireshark/describe.h"
#include "pcap-dissector/wireshark/faults.h"
#include "pcap-dissector/wireshark/places.h"

#define ANY_IFACE UINT32_MAX

struct zf_ws_component {
    struct zf_ws_map map;
    uint64_t serial;
};

static wmem_map_t *by_path, *by_serial;

void zf_ws_access_register(void)
{
    by_path = zf_ws_index_new();
    by_serial = zf_ws_index_new();
}

static uint64_t key_of(struct zf_ws_path path, uint32_t iface)
{
    path.iface = iface;
    return zf_ws_hash(ZF_WS_HASH_START, &path, sizeof(path));
}

static void bind_path(struct zf_ws_path path, struct zf_ws_component *component)
{
    zf_ws_index_set(by_path, key_of(path, path.iface), component);
    zf_ws_index_set(by_path, key_of(path, ANY_IFACE), component);
}

static bool get_cid(const struct zf_ws_component *component, uint64_t *cid)
{
    uint64_t valid;

    return zf_ws_part_get(component->map.core, ZF_CORE_CV, &valid) && (valid & 1) &&
           zf_ws_part_get(component->map.core, ZF_CORE_CID0, cid);
}

static bool holds_cid(const struct zf_ws_component *component, struct zf_ws_path path)
{
    uint64_t cid;

    return component && path.relayed_by < 0 && get_cid(component, &cid) && cid == path.dcid;
}

/*
 * A component without a CID is known by the whole path. The same address on another interface is
 * taken for the same component, reached another way, unless the manager starts on its Core.
 */
static struct zf_ws_component *find_component(struct zf_ws_path path, bool starts_core)
{
    struct zf_ws_component *exact = zf_ws_index_get(by_path, key_of(path, path.iface));
    struct zf_ws_component *loose = zf_ws_index_get(by_path, key_of(path, ANY_IFACE));

    if (!holds_cid(exact, path) && holds_cid(loose, path))
        return loose;
    if (exact || (loose && !starts_core))
        return exact ? exact : loose;

    struct zf_ws_component *component = wmem_new0(wmem_file_scope(), struct zf_ws_component);

    zf_ws_map_init(&component->map);
    bind_path(path, component);
    return component;
}

static void take_payload(struct zf_ws_view *view, const struct zf_wire_value *payload)
{
    view->size = payload->size;
    view->bytes = wmem_memdup(wmem_file_scope(), payload->bytes, payload->size);
}

static struct zf_ws_view *view_of_request(const struct zf_ws_packet *request)
{
    const struct zf_wire_value *payload = zf_wire_get(&request->wire, ZF_F_PAYLOAD);
    struct zf_ws_view *view = wmem_new0(wmem_file_scope(), struct zf_ws_view);

    view->address = zf_ws_number(request, ZF_F_ADDR);
    view->write = !zf_ws_has(request, ZF_F_RD_SIZE);
    view->masked = zf_ws_has(request, ZF_F_MASK);
    view->mask = zf_ws_number(request, ZF_F_MASK);
    /* A write that a snap length has cut is still known to start there. */
    view->size = view->write ? 1 : zf_ws_read_size(request);
    if (payload)
        take_payload(view, payload);
    return view;
}

static int32_t subnet_for(const struct zf_ws_access *access, uint64_t sid)
{
    return access->requester_subnet < 0 || access->requester_subnet == (int32_t)sid ? -1
                                                                                    : (int32_t)sid;
}

struct zf_ws_access *zf_ws_access_begin(const struct zf_ws_packet *request)
{
    if (!zf_packet_is_control(request->bytes) || !zf_ws_has(request, ZF_F_ADDR))
        return NULL;

    struct zf_ws_access *access = wmem_new0(wmem_file_scope(), struct zf_ws_access);
    struct zf_ws_view *view = view_of_request(request);
    bool starts_core = !view->write && view->address == 0;

    access->requester_subnet =
        zf_packet_gc(request->bytes) ? (int32_t)zf_ws_number(request, ZF_F_SSID) : -1;
    access->path = (struct zf_ws_path){request->point->iface, request->point->fabric,
                                       subnet_for(access, zf_ws_number(request, ZF_F_DSID)),
                                       zf_packet_dcid(request->bytes), zf_ws_relayed_by(request)};
    access->component = find_component(access->path, starts_core);
    access->frame = request->pinfo->num;
    access->asked = view;
    /* Resets are not always on the wire, but a manager starts again from here after one. */
    access->component->map.generation += starts_core;
    zf_ws_resolve(&access->component->map, view);
    zf_ws_describe(request->pinfo->pool, view);
    if (view->write)
        zf_ws_map_writing(view);
    return access;
}

/* Returns the component that was first seen to have this one's serial number. */
static struct zf_ws_component *first_with_serial(struct zf_ws_component *component, uint32_t fabric)
{
    if (!zf_ws_part_get(component->map.core, ZF_CORE_SerialNumber, &component->serial) ||
        !component->serial)
        return component;

    struct zf_ws_component *known = zf_ws_index_get(by_serial, component->serial ^ fabric);

    if (known && known->serial == component->serial)
        return known;
    zf_ws_index_set(by_serial, component->serial ^ fabric, component);
    return component;
}

/* From now on, requests to its CID and by its other paths are known to be for this component. */
static void recognise(const struct zf_ws_access *access)
{
    struct zf_ws_component *component = access->component;
    struct zf_ws_component *known = first_with_serial(component, access->path.fabric);
    struct zf_ws_path direct = access->path;
    uint64_t cid, sid;

    if (known != component) {
        known->map.generation++;
        bind_path(access->path, known);
    }
    if (!get_cid(component, &cid))
        return;
    direct.dcid = cid;
    direct.relayed_by = -1;
    if (zf_ws_part_get(component->map.core, ZF_CORE_SID0, &sid))
        direct.subnet = subnet_for(access, sid);

    /*
     * In C-CFG it executes requests to any CID, so it may have been addressed by this one before.
     */
    struct zf_ws_component *before = zf_ws_index_get(by_path, key_of(direct, direct.iface));

    if (access->asked->write && before && before != known && !get_cid(before, &cid))
        zf_ws_map_adopt(&known->map, &before->map);
    /* A CID that is only read may be that of a known component, found by a second link. */
    if (access->asked->write || component->serial ||
        !holds_cid(zf_ws_index_get(by_path, key_of(direct, ANY_IFACE)), direct))
        bind_path(direct, known);
}

static bool resets(const struct zf_ws_view *write)
{
    for (struct zf_ws_record record = {0}; zf_ws_next_record(write, &record);) {
        enum zf_layout_id layout = zf_ws_layout_id(record.place);

        if (layout == ZF_LAYOUT_CORE && zf_field_get(record.bytes, ZF_CORE_CControl_ComponentReset))
            return true;
        if (layout == ZF_LAYOUT_IFACE &&
            (zf_field_get(record.bytes, ZF_IFACE_IControl_FullIfaceReset) ||
             zf_field_get(record.bytes, ZF_IFACE_IControl_WarmIfaceReset)))
            return true;
    }
    return false;
}

static void apply_write(struct zf_ws_access *access, uint32_t frame)
{
    struct zf_ws_map *map = &access->component->map;

    if (access->applied || !access->asked->bytes)
        return;
    access->applied = true;
    zf_ws_map_written(map, access->asked, frame);
    map->generation += resets(access->asked);
    if (access->asked->address < ZF_CORE_BYTES)
        recognise(access);
}

const struct zf_ws_view *zf_ws_access_answer(struct zf_ws_access *access,
                                             const struct zf_ws_packet *response)
{
    const struct zf_wire_value *payload = zf_wire_get(&response->wire, ZF_F_PAYLOAD);
    struct zf_ws_map *map = &access->component->map;
    wmem_allocator_t *pool = response->pinfo->pool;

    if (zf_ws_is_refusal(response))
        return NULL;
    if (access->asked->write)
        apply_write(access, response->pinfo->num);
    if (access->asked->write || !payload || !payload->size)
        return NULL;

    struct zf_ws_view *view = wmem_new0(wmem_file_scope(), struct zf_ws_view);

    view->address = access->asked->address;
    take_payload(view, payload);
    zf_ws_resolve(map, view);
    zf_ws_check_read_back(pool, map, view, access->frame);
    zf_ws_map_read(map, view);
    zf_ws_check_values(pool, map, view);
    zf_ws_describe(pool, view);
    if (view->address < ZF_CORE_BYTES)
        recognise(access);
    return view;
}
