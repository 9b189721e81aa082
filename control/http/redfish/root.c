/* The ServiceRoot, and what Redfish demands of every service. */
#include "control/http/redfish/tree.h"

/* The root must link to the sessions, though there are none where nothing can be changed. */
static json_t *sessions(struct zf_query *query)
{
    if (zf_query_take(query, "Sessions"))
        return zf_query_numbered(query, ZF_REDFISH_Session, "Sessions", 0);
    return zf_query_resource(query, ZF_REDFISH_SessionService, "Sessions",
                             json_pack("{s:b, s:o}", "ServiceEnabled", false, "Sessions",
                                       zf_query_child(query, "Sessions")));
}

static const struct zf_subtree subtrees[] = {
    {"Fabrics", zf_redfish_fabrics}, {"Systems", zf_redfish_systems},
    {"Chassis", zf_redfish_chassis}, {"Managers", zf_redfish_managers},
    {"SessionService", sessions},    {NULL},
};

static json_t *odata_document(void)
{
    json_t *list = json_pack("[{s:s, s:s, s:s}]", "name", "Service", "kind", "Singleton", "url",
                             ZF_REDFISH_ROOT "/");

    for (const struct zf_subtree *subtree = subtrees; subtree->segment; subtree++)
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:o}", "name", subtree->segment, "kind", "Singleton", "url",
                            json_sprintf(ZF_REDFISH_ROOT "/%s", subtree->segment)));
    return json_pack("{s:s, s:o}", "@odata.context", ZF_REDFISH_ROOT "/$metadata", "value", list);
}

json_t *zf_redfish_root(struct zf_query *query)
{
    if (zf_query_take(query, "odata"))
        return odata_document();
    if (!zf_query_ends(query))
        return zf_query_descend(query, subtrees);

    json_t *root = zf_query_resource(
        query, ZF_REDFISH_ServiceRoot, "zfab",
        json_pack("{s:s, s:s, s:s, s:{s:b, s:b, s:b, s:b, s:b}, s:{s:o, s:o}}", "Id", "RootService",
                  "RedfishVersion", "1.17.0", "Product", "zfab", "ProtocolFeaturesSupported",
                  "TopSkipQuery", true, "OnlyMemberQuery", false, "FilterQuery", false,
                  "SelectQuery", false, "ExcerptQuery", false, "Links", "Sessions",
                  zf_query_child(query, "SessionService/Sessions"), "ManagerProvidingService",
                  zf_redfish_link(ZF_REDFISH_SERVICE)));
    zf_query_link_subtrees(query, subtrees, root);
    return root;
}
