/*
 * An input is one byte that chooses a scene, and then steps: each a kind, a 16-bit size and a body.
 * A body is one of these structures, filled up with zeros, and then perhaps more bytes. Every value
 * means something: an index counts modulo what there is.
 */
#pragma once

#include "tests/fuzz/frame/fuzz.h"

#define PACKED __attribute__((packed))

enum step_kind {
    STEP_WAIT,
    STEP_SUBMIT,
    STEP_PACKET,
    STEP_FRAME,
    STEP_REPLAY,
    STEP_TAMPER,
    STEP_REGISTER,
    STEP_ACCESS,
    STEP_LIE,
    STEP_UPSET,
    STEP_IO,
    STEP_KINDS,
};

enum change_how {
    CHANGE_SET,
    CHANGE_SET_SMALL,
    CHANGE_SET_BIT,
    CHANGE_SET_HIGH,
    CHANGE_FLIP,
    CHANGE_FLIP_LOW,
    CHANGE_ADD,
    CHANGE_SUBTRACT,
    CHANGE_HOWS,
};

/* What becomes of one number. */
struct PACKED change {
    uint8_t how;
    uint64_t operand;
};

enum edit_action {
    EDIT_NONE,
    EDIT_WORD,
    EDIT_RESIZE,
    EDIT_KIND,
    EDIT_LOSE,
    EDIT_FIELD, /* and all from here on */
    EDIT_ACTIONS = 12,
};

/* What becomes of one packet, message or frame. */
struct PACKED edit {
    uint8_t action;
    uint16_t where;
    struct change change;
};

/* Time passes, and all that was begun goes on. */
struct PACKED wait_step {
    uint8_t leaps;
    uint8_t shift; /* each is 16 µs, doubled so often */
};

/* A program gives its bridge an operation. The further bytes are its data. */
struct PACKED submit_step {
    uint8_t program;
    uint8_t op;
    uint8_t flags;
    uint8_t repeats; /* each for the bytes after the last one's */
    uint8_t regions[2];
    uint16_t offsets[2];
    uint16_t size;
    uint32_t argument;
    uint64_t operands[2];
};

/* The further bytes are a packet that one end of a link sends, with its length and CRCs right. */
struct PACKED packet_step {
    uint8_t end;
    uint8_t repeats;  /* each with the next tag and sequence number */
    struct edit edit; /* made anew before each */
};

enum {
    FRAME_REPAIRED = 1, /* its packets get right CRCs */
    FRAME_CHAINED = 2,
};

/* The further bytes are a frame that reaches a NIC. */
struct PACKED frame_step {
    uint8_t nic;
    uint8_t repeats;
    uint8_t flags;
};

/* A frame that a NIC had lately reaches one again. */
struct PACKED replay_step {
    uint8_t age;
    uint8_t nic;  /* counted from the one that had it */
    uint8_t unit; /* as in a tamper_step */
    struct edit edit;
};

enum tamper_unit {
    TAMPER_FRAMES,
    TAMPER_MESSAGES,
    TAMPER_REQUESTS,
    TAMPER_RESPONSES,
    TAMPER_UNITS,
};

enum {
    TAMPER_KEEPS = 1, /* the original follows what was made of it */
    TAMPER_VARIES = 2,
    TAMPER_ANY_TYPE = 4,
};

/* From now on, some of what crosses cables or leaves a control thread is edited. */
struct PACKED tamper_step {
    uint8_t unit;
    uint8_t type; /* of a record, or an OpClass */
    uint8_t flags;
    uint8_t skip;
    uint8_t stride;
    uint8_t repeats;
    struct edit edit;
};

/* One structure, or one entry of a table. */
struct PACKED spot {
    uint8_t component;
    uint8_t area;
    uint16_t entry;
};

/* A Control Write changes one field. As a lie, reads of that field are changed from now on. */
struct PACKED register_step {
    struct spot spot;
    uint16_t row;
    uint8_t out_of_band;
    struct change change;
};

/* A Control Write of the further bytes, or else a Control Read. */
struct PACKED access_step {
    struct spot spot;
    int16_t offset;
    uint8_t size;
    uint8_t out_of_band;
};

enum upset_kind {
    UPSET_LINK,
    UPSET_CARRIER,
    UPSET_NIC_PACE,
    UPSET_BUFFERS,
    UPSET_CAPTURE,
    UPSET_RESET,
    UPSET_POWER,
    UPSET_LOOK,
    UPSET_PROGRAM_LEAVES,
    UPSET_START_MANAGERS, /* from here on, they concern managers */
    UPSET_STOP_PRIMARY,
    UPSET_SWEEP,
    UPSET_ORDER,
    UPSET_SET_STATE,
    UPSET_LEASE,
    UPSET_ASK_PATHS,
    UPSET_KINDS,
};

/* Something that hardware or an operator does. */
struct PACKED upset_step {
    uint8_t kind;
    uint8_t subject;
    uint8_t object;
    uint8_t manner;
};

/* The further bytes are a message from a host to the IO unit. */
struct PACKED io_step {
    uint8_t host;
    uint8_t connection; /* counted back from the latest, which is 1; with 0 it stays as it is */
    uint8_t repeats;
    struct edit edit;
};

/* Most values of a byte stand for a count of next to nothing, since counts cost time. */
static inline unsigned count_from(uint8_t code)
{
    return code < 160 ? 0 : code < 224 ? (code - 160U) / 8 : code < 252 ? (code - 223U) * 2 : 300;
}

enum {
    COUNT_3 = 160 + 3 * 8,
    COUNT_40 = 223 + 20,
    COUNT_300 = 255,
};
