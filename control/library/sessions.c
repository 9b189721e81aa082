/* The attachments behind queues, inboxes and outboxes. */
#include "control/library/library.h"

int zf_session_open(struct zf_host *host, const char *bridge, const char *region,
                    uint64_t data_size, bool with_bell, struct zf_attachment **attachment)
{
    /* A node that was started since, on the same socket, holds other data. */
    int code = zf_host_call(host, "status", json_object(), NULL);

    if (code)
        return code;
    *attachment = (with_bell ? zf_attach_with_bell : zf_attach)(host->socket, bridge, region,
                                                                data_size, zf_thread_error());
    if (!*attachment)
        return zf_code_or_no_memory(ZF_ERR_UNAVAILABLE);
    zf_client_set_patience(zf_attachment_client(*attachment), host->patience);
    return 0;
}

/*
 * The node ends a session whose region is removed or resized. This finds what changed before the
 * session began, and a grant that was taken away and given back at other addresses.
 */
int zf_session_confirm(struct zf_attachment *attachment, struct zf_region *region)
{
    const struct zf_region_listing *was = &region->listing;
    struct zf_client *client = zf_attachment_client(attachment);
    struct zf_region_query query = {was->entry.name, was->bridge};
    struct zf_region_listing is;

    if (!zf_region_find(client, &query, &is, zf_thread_error())) {
        int code = zf_client_code(client);

        if (code == ZF_ERR_GONE || code == ZF_ERR_NO_MEMORY)
            return code;
        /* Other grants may come back with their data. A lease does not. */
        if (was->entry.leased)
            zf_region_end(region, ZF_ERR_REVOKED);
        return ZF_ERR_REVOKED;
    }
    if (is.entry.address == was->entry.address && is.entry.size == was->entry.size)
        return 0;
    zf_error_set(zf_thread_error(),
                 "region '%s' was resized or granted anew since it was opened; open it again",
                 was->entry.name);
    zf_region_end(region, ZF_ERR_REVOKED);
    return ZF_ERR_REVOKED;
}

int zf_session_open_region(struct zf_region *region, uint64_t data_size, bool with_bell,
                           struct zf_attachment **attachment)
{
    int code = zf_session_open(region->host, region->listing.bridge, region->listing.entry.name,
                               data_size, with_bell, attachment);

    return code ? code : zf_session_confirm(*attachment, region);
}

int zf_session_end_code(const struct zf_attachment *attachment)
{
    return zf_client_was_dismissed(zf_attachment_client(attachment)) ? ZF_ERR_REVOKED : ZF_ERR_GONE;
}

void zf_session_close(struct zf_attachment *attachment, unsigned lineage)
{
    /* A child's copy of the descriptor would keep the session, and an inbox taking messages. */
    if (attachment && lineage == zf_lineage)
        zf_client_hang_up(zf_attachment_client(attachment));
    zf_detach(attachment);
}
