#include "control/library/contexts.h"

#include <stdlib.h>

int zf_context_find(struct zf_host *host, const char *context, bool sending, const char *to,
                    struct zf_context_place *place)
{
    json_t *arguments = json_pack("{s:s, s:b}", "context", context, "sending", sending);

    arguments = zf_client_optional(zf_client_optional(arguments, "bridge", host->bridge), "to", to);

    int code = zf_host_call(host, "context", arguments, &place->answer);
    if (code)
        return code;
    place->bridge = zf_json_member(place->answer, "bridge");
    place->peers = json_object_get(place->answer, "peers");
    place->id = json_integer_value(json_object_get(place->answer, "id"));
    if (!place->bridge || !json_is_object(place->peers))
        return zf_failed(ZF_ERR_FAILED, "the node's answer about the context is malformed");
    return 0;
}

uint64_t zf_context_peer_serial(const json_t *peer)
{
    return json_is_string(peer) ? strtoull(json_string_value(peer), NULL, 0) : 0;
}
