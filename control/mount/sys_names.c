#include "control/mount/sys_names.h"

#include <ctype.h>
#include <string.h>

/* By Gen-Z's type, so our own Vendor-Defined structures are decoded as anyone's would be. */
static const struct zf_sys_name structures[] = {
    [ZF_CORE_TYPE] = {{"core"}, .decoded = true},
    [ZF_OPCODE_SET_TYPE] = {{"opcode_set"}, .decoded = true},
    [ZF_IFACE_TYPE] = {{"interface"}, .decoded = true, .chained = true},
    [ZF_PHY_TYPE] = {{"interface_phy"}, .decoded = true, .chained = true},
    [ZF_ISTATS_TYPE] = {{"interface_statistics"}, .decoded = true},
    [ZF_SIGNAL_TYPE] = {{"component_error_and_signal_event"}, .decoded = true},
    [ZF_MEDIA_TYPE] = {{"component_media"}},
    [ZF_SWITCH_TYPE] = {{"component_switch"}, .decoded = true},
    [ZF_CSTATS_TYPE] = {{"component_statistics"}},
    [ZF_EXTENSION_TYPE] = {{"component_extension"}, .chained = true},
    [ZF_BARE_VENDOR_TYPE] = {{"vendor_defined"}, .decoded = true},
    [ZF_VENDOR_TYPE] = {{"vendor_defined_with_uuid"}, .decoded = true},
    [ZF_MULTICAST_TYPE] = {{"component_multicast"}},
    [ZF_SECURITY_TYPE] = {{"component_security"}},
    [ZF_TR_TYPE] = {{"component_tr"}},
    [ZF_IMAGE_TYPE] = {{"component_image"}},
    [ZF_PT_TYPE] = {{"component_precision_time"}, .decoded = true, .chained = true},
    [ZF_MECHANICAL_TYPE] = {{"component_mechanical"}},
    [ZF_DEST_TYPE] = {{"component_destination_table"}, .decoded = true},
    [ZF_SERVICES_TYPE] = {{"service_uuid"}, .decoded = true},
    [ZF_CACCESS_TYPE] = {{"component_c_access"}, .decoded = true, .chained = true},
    [ZF_REQUESTER_BANKS_TYPE] = {{"requester_p2p"}},
    [ZF_PA_TYPE] = {{"component_pa"}, .decoded = true},
    [ZF_EVENTS_TYPE] = {{"component_event"}},
    [ZF_CONGESTION_TYPE] = {{"congestion_management"}},
    [ZF_RKD_TYPE] = {{"component_rkd"}}, /* its decoder fails, whatever the bytes */
    [ZF_PM_TYPE] = {{"component_pm"}},
    [ZF_PAGE_GRID_TYPE] = {{"component_page_grid"}, .decoded = true, .chained = true},
};

static const struct {
    const char *ours;
    struct zf_text theirs;
} decoded_tables[] = {
    {"SSDT", {"ssdt"}},
    {"MSDT", {"msdt"}},
    {"LPRT", {"lprt"}},
    {"MPRT", {"mprt"}},
    {"VCAT", {"vcat"}},
    {"REQ-VCAT", {"req_vcat"}},
    {"RSP-VCAT", {"rsp_vcat"}},
    {"RIT", {"rit"}},
    {"PA", {"pa"}},
    {"SSAP", {"ssap"}},
    {"MSAP", {"msap"}},
    {"MCAP", {"mcap"}},
    {"MSMCAP", {"msmcap"}},
    {"PageGrids", {"pg_table"}},
    {"PTEs", {"pte_table"}},
    {"CAccessRKeys", {"c_access_r_key"}},
    {"Services", {"s_uuid"}},
};

struct zf_sys_name zf_sys_structure_name(const struct zf_layout *layout)
{
    if (layout == &zf_layouts[ZF_LAYOUT_OPCODE_TABLE])
        return (struct zf_sys_name){{"opcode_set_table"}, .decoded = true, .chained = true};
    if (layout && layout->type < ZF_COUNT(structures) && *structures[layout->type].file.text)
        return structures[layout->type];
    return (struct zf_sys_name){{"unknown"}};
}

/* EventRecords becomes event_records, and MCPRT mcprt. */
static struct zf_text in_snake_case(const char *name)
{
    struct zf_text snake = {""};
    size_t length = 0;

    for (size_t i = 0; name[i] && length + 2 < sizeof(snake.text); i++) {
        if (i > 0 && isupper((unsigned char)name[i]) && islower((unsigned char)name[i - 1]))
            snake.text[length++] = '_';
        snake.text[length++] = (char)tolower((unsigned char)name[i]);
    }
    return snake;
}

struct zf_sys_name zf_sys_table_name(const char *name)
{
    for (size_t i = 0; i < ZF_COUNT(decoded_tables); i++)
        if (strcmp(decoded_tables[i].ours, name) == 0)
            return (struct zf_sys_name){decoded_tables[i].theirs, .decoded = true};
    return (struct zf_sys_name){in_snake_case(name)};
}
