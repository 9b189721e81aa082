/* A logical unit's name: PORT-GUID/CONTROLLER-GUID/SERVICE[#INDEX]/UNIT. */
#pragma once

#include "base/io_names.h"

enum {
    ZF_IO_NO_INDEX = -1,
    ZF_IO_SERVICE_TEXT_SIZE = ZF_IO_SERVICE_NAME_MAX + 16,
};

enum zf_io_part {
    ZF_IO_PART_PORT,
    ZF_IO_PART_CONTROLLER,
    ZF_IO_PART_SERVICE,
    ZF_IO_PART_UNIT,
    ZF_IO_PART_WHOLE,
};

struct zf_io_target {
    struct zf_port_guid port;
    uint64_t controller;
    char service[ZF_IO_SERVICE_NAME_MAX + 1];
    int index; /* among the controller's services of that name, from 0; or ZF_IO_NO_INDEX */
    uint32_t unit;
    enum zf_io_part wrong; /* if it could not be parsed. The parts before that are set */
};

struct zf_io_target_text {
    char text[2 * sizeof(struct zf_guid_text) + ZF_IO_SERVICE_TEXT_SIZE + 16];
};

/* The port GUID may have '-' for each ':', as it has in a mount. */
bool zf_io_target_parse(const char *text, struct zf_io_target *target, struct zf_error *error);

struct zf_io_target_text zf_io_target_text(const struct zf_io_target *target);

/* SERVICE or SERVICE#INDEX. */
struct zf_io_target_text zf_io_service_text(const char *service, int index);

/* "a, b, c": what there is, for an error. What does not fit is counted. */
struct zf_io_choices {
    char text[600];
    unsigned count;
    unsigned left_out;
};

void zf_io_choices_add(struct zf_io_choices *choices, const char *name);

/* Call it once. "none" if nothing was added. */
const char *zf_io_choices_finish(struct zf_io_choices *choices);
