/* The DMTF schemas that the service uses, and the documents that list them. */
#pragma once

#include <jansson.h>

/* Each has its version, and all but the first group have a collection too. */
#define ZF_REDFISH_SINGLE_TYPES(X) \
    X(ServiceRoot, "v1_17_0")      \
    X(SessionService, "v1_1_8")    \
    X(PortMetrics, "v1_3_0")       \
    X(Message, "v1_1_2")

#define ZF_REDFISH_COLLECTED_TYPES(X) \
    X(Chassis, "v1_23_0")             \
    X(ComputerSystem, "v1_20_0")      \
    X(Connection, "v1_2_0")           \
    X(Endpoint, "v1_8_0")             \
    X(Fabric, "v1_3_0")               \
    X(FabricAdapter, "v1_5_0")        \
    X(LogEntry, "v1_15_0")            \
    X(LogService, "v1_4_0")           \
    X(Manager, "v1_22_0")             \
    X(Memory, "v1_17_0")              \
    X(MemoryChunks, "v1_5_0")         \
    X(MemoryDomain, "v1_5_0")         \
    X(Port, "v1_11_0")                \
    X(RouteEntry, "v1_0_2")           \
    X(RouteSetEntry, "v1_0_2")        \
    X(Session, "v1_5_0")              \
    X(Switch, "v1_9_0")               \
    X(VCATEntry, "v1_0_3")            \
    X(Zone, "v1_6_1")

enum zf_redfish_type {
#define X(name, version) ZF_REDFISH_##name,
    ZF_REDFISH_COLLECTED_TYPES(X) ZF_REDFISH_SINGLE_TYPES(X)
#undef X
};

/* The values of "@odata.type". */
json_t *zf_redfish_type(enum zf_redfish_type type);
json_t *zf_redfish_collection_type(enum zf_redfish_type member);

/* The value of a Link header that leads to the schema of such a value. Release it with free(). */
char *zf_redfish_described_by(const char *odata_type);

/* The XML of /redfish/v1/$metadata. Release it with free(). */
char *zf_redfish_metadata(void);
