/* What an operator can have a running manager do about keys, grants and untrusted components. */
#pragma once

#include "control/manager/manager.h"

enum zf_order_kind {
    ZF_ORDER_ROTATE_REGION, /* new R-Keys, with no loss to the region's users */
    ZF_ORDER_REVOKE_REGION, /* new R-Keys, and the old die first */
    ZF_ORDER_ROTATE_PARTITION,
    ZF_ORDER_REVOKE_PARTITION,
    ZF_ORDER_REVOKE_GRANT,
    ZF_ORDER_REINSTATE_GRANT,
    ZF_ORDER_QUARANTINE,
    ZF_ORDER_RELEASE,
    ZF_ORDER_KINDS,
};

/* Only the indices that the kind needs count. A component may be one that the policy lacks. */
struct zf_order {
    enum zf_order_kind kind;
    uint32_t region;
    uint32_t partition;
    uint32_t component;
};

/* `error` is NULL for success, and valid during the call. */
typedef void zf_order_done(void *context, const char *error);

/*
 * Unless this fails, a later zf_manager_run() calls `done`. Success means that every component
 * concerned has acknowledged the change, so no old key works any longer.
 */
bool zf_manager_order(struct zf_manager *manager, struct zf_order order, zf_order_done *done,
                      void *context, uint64_t now, struct zf_error *error);

/*
 * Not while it is first discovering the fabric, nor while an earlier order has yet to be answered.
 */
bool zf_manager_takes_orders(const struct zf_manager *manager);

unsigned zf_manager_akey(const struct zf_manager *manager, uint32_t partition);
bool zf_manager_has_quarantines(const struct zf_manager *manager);
bool zf_manager_has_revocations(const struct zf_manager *manager);
bool zf_manager_is_quarantined(const struct zf_manager *manager, uint32_t component);
bool zf_manager_is_revoked(const struct zf_manager *manager, uint32_t region, uint32_t component);
