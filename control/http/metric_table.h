/* Each metric is a column of a `show` topic, with a sample for each row that has a value there. */
#pragma once

#include <stdbool.h>

enum {
    ZF_METRIC_LABELS = 3
};

struct zf_metric_label {
    const char *name;
    const char *key;  /* the row's member, if that has another name */
    unsigned element; /* if that is an array */
};

struct zf_metric {
    const char *name; /* a counter if it ends in _total, and otherwise a gauge */
    const char *help;
    const char *topic; /* or "status": that call's result, as one row; or "manager": its part */
    const char *key;   /* of a number or a boolean; NULL for the constant 1 */
    struct zf_metric_label labels[ZF_METRIC_LABELS];
    const char *equals; /* makes the value whether the key holds this text */
    const char *where;  /* takes only the row whose `where` is this */
    const char *beside; /* takes only the rows that have a value for this too */
    bool nanoseconds;   /* to be given as seconds */
};

/* Ends with a NULL name. */
extern const struct zf_metric zf_metrics[];
