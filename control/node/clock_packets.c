/* Carries Precision Time packets and their stamps between the engine and the clocks. */
#include "control/node/clocks_private.h"
#include "control/space/precision_time.h"
#include "dataplane/engine/timed.h"

/* Which packet a transmit stamp is for. */
union cookie {
    uint64_t word;
    struct {
        uint16_t structure, opcode, tag;
    };
};

bool zf_domain_clock_passes(void *context, unsigned iface, unsigned role)
{
    const struct zf_domain_clock *clock = context;
    const struct zf_space *space = zf_clock_set_resident(clock->set)->hosted.space;

    return zf_space_cid(space) != ZF_CID_NONE && zf_space_passes_time(space, iface) &&
           zf_space_speaks_time(space, role);
}

void zf_domain_clock_send(void *context, unsigned iface, struct zf_time_packet *packet)
{
    const struct zf_domain_clock *clock = context;
    const struct zf_space *space = zf_clock_set_resident(clock->set)->hosted.space;
    struct zf_header *header = &packet->header;
    union cookie cookie = {0};
    uint8_t bytes[ZF_PACKET_MAX];

    header->scid = zf_space_cid(space);
    header->ssid = header->gc ? zf_gcid_sid(zf_space_gcid(space)) : 0;
    header->vc =
        header->opcode == ZF_OP_PTREQ
            ? zf_space_time_request_vc(space, zf_keeper_settings(clock->keeper)->traffic_class)
            : zf_space_time_response_vc(space, header->vc);
    cookie.structure = clock->structure;
    cookie.opcode = header->opcode;
    cookie.tag = header->tag;
    zf_engine_transmit_timed(clock->set->fabric->engine, clock->set->first_iface + iface, bytes,
                             zf_time_packet_build(bytes, packet), cookie.word);
}

static enum zf_drop check_addressed(const struct zf_space *space, unsigned iface,
                                    const struct zf_header *header)
{
    if (!zf_space_passes_time(space, iface))
        return ZF_DROP_TIME_DISABLED;
    if (header->gc && header->dsid != zf_gcid_sid(zf_space_gcid(space)))
        return ZF_DROP_FOREIGN_SUBNET;
    return header->dcid == zf_space_cid(space) ? ZF_DROP_NONE : ZF_DROP_WRONG_DESTINATION;
}

static enum zf_drop arrived(void *context, uint32_t iface, const uint8_t *bytes, size_t size,
                            struct zf_stamp stamp)
{
    struct zf_fabric *fabric = context;
    struct zf_time_packet packet;
    struct zf_link_end end;

    if (!zf_fabric_locate(fabric, iface, &end))
        return ZF_DROP_LINK_DOWN;
    if (!zf_time_packet_parse(bytes, size, &packet))
        return ZF_DROP_MALFORMED;

    const struct zf_resident *resident = &fabric->residents[end.component];
    enum zf_drop drop = check_addressed(resident->hosted.space, end.interface, &packet.header);

    for (unsigned i = 0; !drop && resident->clocks && i < ZF_PT_STRUCTURES; i++) {
        struct zf_domain_clock *clock = &resident->clocks->clocks[i];

        if (!clock->keeper || !zf_keeper_wants(clock->keeper, end.interface, &packet))
            continue;
        drop =
            zf_keeper_receive(clock->keeper, end.interface, &packet, stamp, zf_clocks_now(fabric));
        if (packet.header.opcode == ZF_OP_PTRSP)
            zf_domain_clock_reschedule(clock);
        return drop;
    }
    return drop ? drop : ZF_DROP_WRONG_TIME_DOMAIN;
}

static void departed(void *context, uint32_t iface, uint64_t word, struct zf_stamp stamp)
{
    const struct zf_fabric *fabric = context;
    union cookie cookie = {word};
    struct zf_link_end end;

    if (!zf_fabric_locate(fabric, iface, &end) || cookie.structure >= ZF_PT_STRUCTURES)
        return;

    const struct zf_clock_set *set = fabric->residents[end.component].clocks;
    if (set && set->clocks[cookie.structure].keeper)
        zf_keeper_departed(set->clocks[cookie.structure].keeper, end.interface, cookie.opcode,
                           cookie.tag, stamp);
}

void zf_clocks_listen(struct zf_fabric *fabric)
{
    zf_engine_listen_timed(fabric->engine, &(struct zf_timed_listener){arrived, departed, fabric});
}
