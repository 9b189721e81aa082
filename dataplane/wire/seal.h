/*
 * The seal, which is our own: what nodes that share a key put before a frame's link header. It
 * starts with a link header of kind ZF_LINK_SEALED, whose link ID is the receiver's path ID.
 */
#pragma once

#include "dataplane/wire/frame.h"

enum {
    ZF_SEAL_KEY_SIZE = 32,
    ZF_SEAL_TAG_SIZE = 16,

    /* The tag covers all from the counter on. */
    ZF_SEAL_TAG_AT = ZF_LINK_HEADER_SIZE,
    ZF_SEAL_COUNTER_AT = ZF_SEAL_TAG_AT + ZF_SEAL_TAG_SIZE,
    ZF_SEAL_LENGTH_AT = ZF_SEAL_COUNTER_AT + 8,
    ZF_SEAL_SIZE = ZF_SEAL_LENGTH_AT + 2,

    /* As a path ID: a greeting, which comes before there is a path. */
    ZF_SEAL_GREETING = 0,
};

static inline bool zf_is_seal(const uint8_t *at)
{
    return at[0] == (ZF_LINK_VERSION << 4 | ZF_LINK_SEALED);
}

static inline uint64_t zf_seal_counter(const uint8_t *seal)
{
    return (uint64_t)zf_load_be32(seal + ZF_SEAL_COUNTER_AT) << 32 |
           zf_load_be32(seal + ZF_SEAL_COUNTER_AT + 4);
}

/* Of what it encloses: a link header, and its packets or message. */
static inline unsigned zf_seal_length(const uint8_t *seal)
{
    return zf_load_be16(seal + ZF_SEAL_LENGTH_AT);
}

/* Moves a frame's view to what its seal encloses, checking no tag. False if that is cut short. */
static inline bool zf_seal_skip(const uint8_t *frame, struct zf_frame_view *view)
{
    if (view->size < ZF_SEAL_SIZE)
        return false;

    unsigned length = zf_seal_length(frame + view->offset);
    if (length < ZF_LINK_HEADER_SIZE || length + ZF_SEAL_SIZE > view->size)
        return false;
    view->offset += ZF_SEAL_SIZE;
    view->size = length;
    return true;
}

/* For those who only look: the view of a frame's own link header, whether or not it is sealed. */
static inline bool zf_frame_look_inside(const uint8_t *frame, struct zf_frame_view *view)
{
    return view->kind == ZF_FRAME_GENZ && view->size >= ZF_LINK_HEADER_SIZE &&
           (!zf_is_seal(frame + view->offset) || zf_seal_skip(frame, view));
}
