/* Power states. */
#include "control/manager/model.h"

void zf_manager_notice_power(struct zf_manager *manager, uint32_t component, bool on)
{
    struct zf_member *self = manager->self;

    if (component != self->index)
        return;
    if (on) {
        zf_member_begin(self, NULL);
    } else {
        zf_member_fail(self, "it has no power");
        self->state = ZF_CSTATE_DOWN;
        self->retry_at = ZF_NEVER;
    }
}
