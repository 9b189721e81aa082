/* A memory's media as Memory and as one MemoryDomain, whose MemoryChunks are its regions. */
#include <inttypes.h>

#include "base/text.h"
#include "control/http/redfish/tree.h"
#include "control/topology/topology.h"

/* Redfish counts whole MiB. Rounding up keeps a small region from reading as empty. */
static json_t *mebibytes(uint64_t bytes)
{
    return json_integer((json_int_t)((bytes + ZF_MIB - 1) / ZF_MIB));
}

static uint64_t number_in(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}

/* NULL unless the memory is on this node. */
static const json_t *media_of(struct zf_query *query, const char *memory)
{
    return zf_rows_find(zf_query_show(query, "media"), "memory", memory);
}

static uint64_t size_of(struct zf_query *query, const char *memory)
{
    const json_t *media = media_of(query, memory);

    return number_in(media ? media : zf_query_settings(query, memory), "size");
}

static bool is_persistent(struct zf_query *query, const char *memory)
{
    const json_t *media = media_of(query, memory);

    return !zf_row_is(media ? media : zf_query_settings(query, memory), "file", "");
}

static json_t *media_status(struct zf_query *query, const json_t *component)
{
    const json_t *media = media_of(query, zf_row_text(component, "name"));
    json_t *status = zf_redfish_component_status(component);

    if (zf_row_is(media, "state", "failed"))
        json_object_set_new(status, "Health", json_string("Critical"));
    else if (zf_row_is(status, "Health", "OK") &&
             (zf_row_is(media, "state", "full") || number_in(media, "poisoned_lines")))
        json_object_set_new(status, "Health", json_string("Warning"));
    return status;
}

json_t *zf_redfish_memory(struct zf_query *query, const json_t *component)
{
    const char *name = zf_row_text(component, "name");

    if (zf_query_ends(query))
        return zf_query_numbered(query, ZF_REDFISH_Memory, "Media", 1);
    if (!zf_query_take(query, "0"))
        return NULL;

    uint64_t size = size_of(query, name);
    bool persistent = is_persistent(query, name);
    return zf_query_resource(
        query, ZF_REDFISH_Memory, name,
        json_pack("{s:s, s:[s], s:o, s:o, s:o, s:o*, s:{s:o, s:[o]}}", "MemoryType",
                  persistent ? "NVDIMM_P" : "DRAM", "OperatingMemoryModes",
                  persistent ? "PMEM" : "Volatile", "CapacityMiB", mebibytes(size),
                  "VolatileSizeMiB", mebibytes(persistent ? 0 : size), "NonVolatileSizeMiB",
                  mebibytes(persistent ? size : 0), "Status", media_status(query, component),
                  "Links", "Chassis", zf_link_chassis(name, ""), "Endpoints",
                  zf_link_in_fabric(query, "Endpoints", name)));
}

/* The memory that holds the bytes of a region, which routers may present. */
static const char *final_memory(const json_t *regions, const json_t *region)
{
    for (unsigned i = 0; i < ZF_TOPOLOGY_MAX_ROUTERS_IN_A_ROW; i++) {
        const json_t *source = zf_rows_find(regions, "name", zf_row_text(region, "presents"));

        region = source ? source : region;
    }
    return zf_row_text(region, "memory");
}

static unsigned count_ways(const json_t *regions, const json_t *region)
{
    unsigned ways = 0;

    for (size_t i = 0; i < json_array_size(regions); i++)
        ways += zf_row_is(json_array_get(regions, i), "name", zf_row_text(region, "name"));
    return ZF_MAX(ways, 1U);
}

static json_t *chunk_description(const json_t *region, unsigned ways)
{
    struct zf_text size = zf_size_text(number_in(region, "size"));

    if (ways > 1)
        return json_sprintf("Way %" PRIu64 " of a region of %s, interleaved over %u memories by %s",
                            number_in(region, "way"), size.text, ways,
                            zf_size_text(number_in(region, "interleave")).text);
    if (!zf_row_is(region, "presents", ""))
        return json_sprintf("A window of %s on region %s", size.text,
                            zf_row_text(region, "presents"));
    return json_sprintf("A region of %s", size.text);
}

static json_t *chunk(struct zf_query *query, const json_t *component, const json_t *regions,
                     const json_t *region)
{
    unsigned ways = count_ways(regions, region);
    bool persistent = is_persistent(query, final_memory(regions, region));

    return zf_query_resource(
        query, ZF_REDFISH_MemoryChunks, zf_row_text(region, "name"),
        json_pack("{s:o, s:s, s:o, s:b, s:b, s:o*, s:{s:[o]}}", "Description",
                  chunk_description(region, ways), "AddressRangeType",
                  persistent ? "PMEM" : "Volatile", "MemoryChunkSizeMiB",
                  mebibytes(number_in(region, "size") / ways), "IsMirrorEnabled", false, "IsSpare",
                  false, "Status", zf_redfish_component_status(component), "Links", "Endpoints",
                  zf_link_in_fabric(query, "Endpoints", zf_row_text(component, "name"))));
}

static json_t *chunks(struct zf_query *query, const json_t *component)
{
    const json_t *regions = zf_query_show(query, "regions");
    json_t *own = json_array(), *resource;

    for (size_t i = 0; i < json_array_size(regions); i++)
        if (zf_row_is(json_array_get(regions, i), "memory", zf_row_text(component, "name")))
            json_array_append(own, json_array_get(regions, i));
    if (zf_query_ends(query)) {
        resource = zf_query_collection(query, ZF_REDFISH_MemoryChunks, "Regions", zf_ids_of(own));
    } else {
        const json_t *region = zf_query_take_row(query, own, "name");

        resource = region ? chunk(query, component, regions, region) : NULL;
    }
    json_decref(own);
    return resource;
}

bool zf_redfish_has_domain(struct zf_query *query, const json_t *component)
{
    return zf_row_is(component, "kind", "memory") ||
           (zf_redfish_home(component) == ZF_HOME_CHASSIS &&
            zf_rows_find(zf_query_show(query, "regions"), "memory",
                         zf_row_text(component, "name")));
}

json_t *zf_redfish_domains(struct zf_query *query, const json_t *component)
{
    const char *name = zf_row_text(component, "name");

    if (zf_query_ends(query))
        return zf_query_numbered(query, ZF_REDFISH_MemoryDomain, "Memory domains", 1);
    if (!zf_query_take(query, "0"))
        return NULL;
    if (zf_query_take(query, "MemoryChunks"))
        return chunks(query, component);

    uint64_t size = size_of(query, name);
    return zf_query_resource(
        query, ZF_REDFISH_MemoryDomain, name,
        json_pack("{s:o*, s:b, s:b, s:b, s:b, s:o*, s:o, s:{s:[o]}}", "MemorySizeMiB",
                  size ? mebibytes(size) : NULL, "AllowsMemoryChunkCreation", false,
                  "AllowsBlockProvisioning", false, "AllowsMirroring", false, "AllowsSparing",
                  false, "Status", zf_redfish_component_status(component), "MemoryChunks",
                  zf_query_child(query, "MemoryChunks"), "Links", "FabricAdapters",
                  zf_link_device(query, component)));
}
