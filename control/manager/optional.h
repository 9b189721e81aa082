/*
 * Structures that the manager seldom needs. It looks for them only when asked to, behind Core's
 * free pointers and along the chain of Extension structures, and then keeps what it has found until
 * the member begins afresh.
 */
#pragma once

#include "control/manager/model.h"

/*
 * For a step. While this returns ZF_AGAIN it has queued reads, and the step returns that too. With
 * ZF_NEXT, every structure of the layout's type has been read, and its copy is kept from then on.
 */
enum zf_outcome zf_optional_fetch(struct zf_member *member, enum zf_layout_id layout);

/* The `index`th of those, or NULL. */
struct zf_structure *zf_optional(const struct zf_member *member, enum zf_layout_id layout,
                                 unsigned index);

/* Has the next fetch ask the component again. Only while the member's `work` is idle. */
void zf_optionals_forget(struct zf_member *member);
