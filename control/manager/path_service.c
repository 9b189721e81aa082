#include "control/manager/path_service.h"

#include "control/manager/graph.h"
#include "control/manager/path_pairs.h"

/* To a bridge, the units of other partitions do not exist. */
static bool is_visible(const struct zf_member *unit, const struct zf_member *asker)
{
    if (!unit->io_ports.count || unit->departed || unit->tenancy.quarantined)
        return false;
    if (unit->manager->policy.partition_count &&
        !(unit->tenancy.partitions & asker->tenancy.partitions))
        return false;
    for (size_t i = 0; i < asker->partners.count; i++)
        if (asker->partners.items[i] == unit)
            return true;
    return false;
}

static unsigned iface_of(const struct zf_member *unit, unsigned port)
{
    return zf_field_get(unit->io_ports.entries[port], ZF_IO_PORT_Interface);
}

static const uint8_t *guid_of(const struct zf_member *unit, unsigned port)
{
    return unit->io_ports.entries[port] + ZF_FIELD_BYTE(ZF_IO_PORT_PortGUID);
}

static struct zf_path_record describe_port(const struct zf_member *unit, unsigned iface,
                                           const struct zf_member *asker)
{
    return (struct zf_path_record){
        .unit_serial = zf_member_subject(unit),
        .dcid = unit->cid,
        .dsid = unit->sid,
        .unit_iface = iface,
        .akey = zf_akey_between(asker, zf_member_gcid(unit)),
        .up =
            unit->phase == ZF_UP && iface < unit->port_count && zf_link_usable(unit->ports[iface]),
    };
}

/* A cursor counts ZF_IO_UNIT_PORTS_MAX for each member. */
static void list_ports(const struct zf_member *asker, uint32_t cursor,
                       struct zf_path_message *answer)
{
    const struct zf_member_list *members = &asker->manager->members;
    unsigned port = cursor % ZF_IO_UNIT_PORTS_MAX;

    for (size_t i = cursor / ZF_IO_UNIT_PORTS_MAX; i < members->count; i++, port = 0) {
        const struct zf_member *unit = members->items[i];

        for (; port < unit->io_ports.count && is_visible(unit, asker); port++) {
            if (answer->count == ZF_PATH_RECORDS_MAX) {
                answer->cursor = i * ZF_IO_UNIT_PORTS_MAX + port;
                return;
            }

            struct zf_path_record *record = &answer->records[answer->count++];
            *record = describe_port(unit, iface_of(unit, port), asker);
            memcpy(record->guid, guid_of(unit, port), sizeof(record->guid));
        }
    }
}

/* A unit that has been lost may have left its GUID to another. */
static const struct zf_member *find_port(const struct zf_member *asker, const uint8_t *guid,
                                         unsigned *found_port)
{
    const struct zf_member_list *members = &asker->manager->members;
    const struct zf_member *found = NULL;

    for (size_t i = 0; i < members->count && !(found && found->phase == ZF_UP); i++) {
        const struct zf_member *unit = members->items[i];

        for (unsigned port = 0; port < unit->io_ports.count; port++) {
            if (!memcmp(guid_of(unit, port), guid, ZF_PATH_GUID_SIZE) && is_visible(unit, asker)) {
                found = unit;
                *found_port = port;
            }
        }
    }
    return found;
}

/* A host has to name a port when it connects, even by an interface that has none. */
static const uint8_t *guid_at(const struct zf_member *unit, unsigned iface, unsigned preferred)
{
    if (iface_of(unit, preferred) == iface)
        return guid_of(unit, preferred);
    for (unsigned port = 0; port < unit->io_ports.count; port++)
        if (iface_of(unit, port) == iface)
            return guid_of(unit, port);
    return guid_of(unit, preferred);
}

static enum zf_path_status find_paths(const struct zf_member *asker, struct zf_path_message *answer)
{
    unsigned port = 0;
    const struct zf_member *unit = find_port(asker, answer->guid, &port);

    if (!unit)
        return ZF_PATH_UNKNOWN_PORT;
    if (unit->phase != ZF_UP)
        return ZF_PATH_NO_PATH;

    struct zf_path_pair pair = zf_path_pair_find(asker, unit, iface_of(unit, port));
    for (; answer->count < pair.count; answer->count++) {
        const struct zf_found_path *path = &pair.paths[answer->count];
        struct zf_path_record *record = &answer->records[answer->count];

        *record = describe_port(unit, path->far_iface, asker);
        record->host_iface = path->near_iface;
        record->links = ZF_MIN(path->links, (uint32_t)UINT16_MAX);
        memcpy(record->guid, guid_at(unit, path->far_iface, port), sizeof(record->guid));
    }
    answer->shared_links = ZF_MIN(pair.shared_links, (uint32_t)UINT16_MAX);
    answer->shared_switches = ZF_MIN(pair.shared_switches, (uint32_t)UINT16_MAX);
    return pair.count ? ZF_PATH_OK : ZF_PATH_NO_PATH;
}

void zf_manager_answer_paths(const struct zf_manager *manager, uint32_t asker,
                             const struct zf_path_message *query, struct zf_path_message *answer)
{
    const struct zf_member *member = zf_member_at(manager, asker);

    *answer = (struct zf_path_message){.version = ZF_PATH_VERSION,
                                       .type = query->type | ZF_PATH_ANSWER,
                                       .provisional = !manager->settled};
    memcpy(answer->guid, query->guid, sizeof(answer->guid));
    if (!member || member->phase != ZF_UP || member->tenancy.quarantined)
        answer->status = ZF_PATH_REFUSED;
    else if (query->type == ZF_PATH_GET_PORTS)
        list_ports(member, query->cursor, answer);
    else if (query->type == ZF_PATH_GET_PATHS)
        answer->status = find_paths(member, answer);
    else
        answer->status = ZF_PATH_UNSUPPORTED;
}
