/* Finds a component's structures by following the pointers from Core. It reads no tables. */
#pragma once

#include <jansson.h>

#include "control/layout/reader.h"
#include "control/layout/shape.h"

struct zf_surveyed {
    uint64_t address;
    size_t size;
    const struct zf_layout *layout; /* NULL for a type that has none */
    const struct zf_surveyed *from; /* the first that was found to point at it; NULL for Core */
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
};

struct zf_survey {
    const struct zf_control_reader *reader;
    struct zf_surveyed **structures; /* each comes after its `from` */
    size_t count;
    json_t *visited;  /* addresses, as keys */
    json_t *problems; /* in words: a pointer loop, a wrong size, a failed read */
    json_t *withheld; /* the pointers that lead to what the reader may not read */
    unsigned failed_reads;
};

/* Fails, with nothing to release, only if Core cannot be read. */
bool zf_survey_take(struct zf_survey *survey, const struct zf_control_reader *reader,
                    struct zf_error *error);
void zf_survey_release(struct zf_survey *survey);

/* Whether a pointer with this target is one that a survey follows. */
bool zf_leads_to_structure(enum zf_layout_id target);

/* The rest is for those who go on to the tables. */

/* All that their sizes depend on, but for the owner's `id` and `bytes`. */
struct zf_table_owner zf_survey_sizes(const struct zf_survey *survey);

void zf_survey_problem(struct zf_survey *survey, const char *format, ...) ZF_PRINTF(2);

/* A failure becomes a problem. After a few, it no longer tries. */
bool zf_survey_fetch(struct zf_survey *survey, uint64_t address, void *bytes, size_t size);

bool zf_survey_first_visit(struct zf_survey *survey, uint64_t address);

/* If it is, the pointer is added to `withheld`. */
bool zf_survey_is_withheld(struct zf_survey *survey, enum zf_layout_id owner,
                           const struct zf_layout_row *pointer, uint64_t address);
