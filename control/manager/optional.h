/*
 * Structures that the manager seldom needs. It looks for them only when asked to, behind Core's
 * free pointers and along the chain of Extension structures, and then keeps what it has found until
 * the member begins afresh.
 */
#pragma once

#include "control/manager/model.h"

/*
 * For a step. While this returns ZF_AGAIN it has queued reads, and the step returns that too. With
 * ZF_NEXT, every structure of the layout's type has been read into `*kept`, which may start as
 * NULL.
 */
enum zf_outcome zf_optionals_fetch(struct zf_member *member, struct zf_optionals **kept,
                                   enum zf_layout_id layout);

/* The `index`th of those, or NULL. In these two, `optionals` may be NULL. */
struct zf_structure *zf_optionals_get(const struct zf_optionals *optionals,
                                      enum zf_layout_id layout, unsigned index);

/* Only while the member's `work` is idle. */
void zf_optionals_free(struct zf_optionals *optionals);

/* The same for those that the member keeps. */

static inline enum zf_outcome zf_optional_fetch(struct zf_member *member, enum zf_layout_id layout)
{
    return zf_optionals_fetch(member, &member->optionals, layout);
}

static inline struct zf_structure *zf_optional(const struct zf_member *member,
                                               enum zf_layout_id layout, unsigned index)
{
    return zf_optionals_get(member->optionals, layout, index);
}

/* Layouts of our own share a type, and differ by UUID. The first that `matches`, or NULL. */
struct zf_structure *zf_optional_find(const struct zf_member *member, enum zf_layout_id layout,
                                      bool (*matches)(const uint8_t *bytes));
