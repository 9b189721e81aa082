/* Precision Time packets on a port. */
#include "dataplane/engine/parcel.h"
#include "dataplane/engine/port_private.h"

void zf_port_send_parcel(struct zf_worker *worker, const struct zf_link *link,
                         struct zf_parcel *parcel)
{
    zf_depart(worker, (struct zf_packet){parcel->bytes, parcel->iface, parcel->size, ZF_NO_FRAME},
              link);
}

struct zf_stamp_status zf_port_stamp_status(const struct zf_link *link ZF_UNUSED)
{
    return (struct zf_stamp_status){ZF_STAMP_NONE, "ports take no stamps"};
}
