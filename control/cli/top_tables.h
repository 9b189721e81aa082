/* The table in each pane of `zfab top`: its columns, and what its rows are sorted by. */
#pragma once

#include "control/cli/top.h"

enum {
    ZF_TOP_COLUMNS_MAX = 9
};

enum zf_top_form {
    ZF_TOP_AS_NAME,
    ZF_TOP_AS_SENTENCE, /* takes what is left of the line */
    ZF_TOP_AS_RATE,
    ZF_TOP_AS_TOTAL,
    ZF_TOP_AS_BAR,
};

struct zf_top_column {
    const char *heading, *key;
    enum zf_top_form form;
};

struct zf_top_table {
    struct zf_top_column columns[ZF_TOP_COLUMNS_MAX + 1];
    const char *weights[ZF_TOP_BY_NAME][2]; /* the keys whose sum each order goes by */
    const char *if_empty;
};

/* The overview has none. */
extern const struct zf_top_table zf_top_tables[ZF_TOP_PANES];

static inline double zf_top_number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static inline double zf_top_weight(const struct zf_top_table *pane, enum zf_top_order order,
                                   const json_t *row)
{
    if (order == ZF_TOP_BY_NAME)
        return 0;
    return zf_top_number(row, pane->weights[order][0]) +
           zf_top_number(row, pane->weights[order][1]);
}
