#include "control/library/contexts.h"

#include <stdlib.h>

int zf_context_find(struct zf_host *host, const char *context, bool sending, const char *to,
                    struct zf_context_place *place)
{
    json_t *arguments = json_pack("{s:s, s:b, s:s*}", "context", context, "sending", sending,
                                  "bridge", host->bridge);
    json_int_t id;

    if (!arguments)
        return zf_failed(ZF_ERR_INVALID, "a context's name must be UTF-8 text");
    if (to)
        json_object_set_new(arguments, "to", json_string(to));

    int code = zf_host_call(host, "context", arguments, &place->answer);
    if (code)
        return code;
    if (json_unpack(place->answer, "{s:s, s:I, s:o}", "bridge", &place->bridge, "id", &id, "peers",
                    &place->peers) != 0)
        return zf_failed(ZF_ERR_FAILED, "the node's answer about the context is malformed");
    place->id = id;
    return 0;
}

uint64_t zf_context_peer_serial(const json_t *peer)
{
    return json_is_string(peer) ? strtoull(json_string_value(peer), NULL, 0) : 0;
}

int zf_context_attach(const struct zf_host *host, const char *bridge, const char *region,
                      uint64_t data_size, bool with_bell, struct zf_attachment **attachment)
{
    *attachment = (with_bell ? zf_attach_with_bell : zf_attach)(host->socket, bridge, region,
                                                                data_size, zf_thread_error());
    if (!*attachment)
        return ZF_ERR_UNAVAILABLE;
    zf_client_set_patience(zf_attachment_client(*attachment), host->patience);
    return 0;
}
