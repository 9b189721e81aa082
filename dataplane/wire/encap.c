#include "dataplane/wire/encap.h"

#include "dataplane/wire/link.h"

bool zf_encap_split(const uint8_t *bytes, ptrdiff_t size, struct zf_encap *encap)
{
    struct zf_body body = {bytes, size};

    for (encap->count = 0; body.size > 0 && encap->count < ZF_ENCAP_PACKETS_MAX;) {
        size_t inner = zf_bundle_next(body.at, body.size);

        if (!inner || !zf_pcrc_ok(body.at) || !zf_ecrc_ok(body.at, inner))
            return false;
        encap->packets[encap->count++] = body.at;
        body.at += inner;
        body.size -= (ptrdiff_t)inner;
    }
    return encap->count && body.size == 0;
}

bool zf_encap_open(const uint8_t *packet, size_t size, struct zf_encap *encap)
{
    struct zf_header header;
    const uint8_t *next_header;
    struct zf_body body = zf_body_open(packet, size, &header, &next_header);

    return zf_encap_split(body.at, body.size, encap);
}
