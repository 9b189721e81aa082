/* What `zfab bench` and `zfab bench rfc2544` share. Every form of output is made from the JSON. */
#pragma once

#include "base/text.h"
#include "control/bench/bench.h"
#include "control/bench/rfc2544.h"
#include "control/cli/commands.h"
#include "control/cli/output.h"

#define ZF_BENCH_CROWDED_NOTE                                                                \
    "The generator had to share its core, so the figures are low. Stop other programs, or\n" \
    "choose idle cores, as with '-- -l 2,3'.\n"

/* clang-format off */
#define ZF_BENCH_COMMON_OPTIONS \
    {"flows", "N", "Use N source component IDs, from the first upward (default: 1)"}, \
    {"seed", "N", "Chooses the data (default: 1)"}, \
    {"workers", "N", "Threads that move packets in the fabric (default: 1)"}, \
    {"verbose", NULL, "Log what is done", 'v'}, \
    ZF_BENCH_OUTPUT_OPTIONS
#define ZF_BENCH_OUTPUT_OPTIONS \
    ZF_JSON_OPTION, \
    {"csv", NULL, "Print CSV"}, \
    {"svg", NULL, "Print a plot"}, \
    {"output", "FILE", "Also write a .json, .csv, .svg or .txt file; may be repeated", 'o'}, \
    {"title", "TEXT", "A heading for the results"}
/* clang-format on */

/* bench_options.c */

/* Calls `add` with each item of a comma-separated option, if that was given. */
bool zf_option_list(const struct zf_invocation *invocation, const char *name,
                    bool (*add)(void *context, const char *item, struct zf_error *error),
                    void *context, struct zf_error *error);

/* Up to an hour; a bare number is seconds. Leaves `time` alone if the option is not given. */
bool zf_option_time(const struct zf_invocation *invocation, const char *name, uint64_t least,
                    uint64_t *time, struct zf_error *error);

struct zf_sizes {
    uint64_t values[ZF_SIZES_MAX];
    size_t count;
};

/* Adds one size, or a sweep such as 64-1518:128, which always ends with its last size. */
bool zf_sizes_add(struct zf_sizes *sizes, const char *text, struct zf_error *error);

/* Reads ZF_BENCH_COMMON_OPTIONS, and sees that the files could be written. */
bool zf_bench_read_options(const struct zf_invocation *invocation, struct zf_bench_options *options,
                           struct zf_error *error);

/* From now on, the first SIGINT or SIGTERM only makes zf_bench_interrupted() true. */
void zf_bench_catch_signals(void);
bool zf_bench_interrupted(void);

/* bench_output.c */

struct zf_bench_forms {
    void (*table)(FILE *out, const json_t *report);
    void (*plot)(FILE *out, const json_t *report);
};

bool zf_bench_check_outputs(const struct zf_invocation *invocation, struct zf_error *error);

/* Prints the report and writes its files. A file that fails does not keep the others from it. */
bool zf_bench_deliver(const struct zf_invocation *invocation, const json_t *report,
                      const struct zf_bench_forms *forms, struct zf_error *error);

/* bench_csv.c */

void zf_bench_print_csv(FILE *out, const json_t *report);

/* Null and NULL are an empty cell. */
void zf_print_csv_cell(FILE *out, const json_t *value);

/* bench_report.c */

/* A report with the setting, and an empty array of "results". */
json_t *zf_bench_new_report(const struct zf_invocation *invocation,
                            const struct zf_bench_setting *setting,
                            const struct zf_bench_options *options);

/* The title if there is one, and a line of versions and CPU. */
void zf_bench_print_heading(FILE *out, const json_t *report);

/* Control characters become '?', and so does all beyond ASCII in text that is not UTF-8. */
json_t *zf_clean_text(const char *text);

void zf_put_count(json_t *object, const char *key, uint64_t count);
void zf_put_real(json_t *object, const char *key, double value);
void zf_put_text(json_t *object, const char *key, const char *text);
void zf_put_latency(json_t *row, const struct zf_latency *latency);

/* Percentages of 10, 25 and 100 GbE, for frames of `size`. */
void zf_put_line_shares(json_t *row, double frames_per_second, double size);

/* By a path of keys such as "offered.mpps". What is absent gives NULL, 0 and "". */
json_t *zf_get(const json_t *object, const char *path);
double zf_get_number(const json_t *object, const char *path);
const char *zf_get_text(const json_t *object, const char *path);

/* bench_rfc2544_options.c */

struct zf_rfc2544_call {
    struct zf_bench_options options;
    struct zf_rfc2544_plan plan;     /* its line rate is 0 unless the user gave one */
    struct zf_bench_cabling cabling; /* its ports have no names for the fabric in memory */
    struct zf_text pci_addresses[2];
};

bool zf_rfc2544_read_call(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                          struct zf_error *error);

/* bench_rfc2544_ports.c. Leaves the flows and the MTU to the caller. */
bool zf_rfc2544_read_cabling(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                             struct zf_error *error);

/* bench_rfc2544_report.c */

extern const struct zf_mix zf_imix;

struct zf_mix_text {
    char text[ZF_MIX_PARTS * sizeof("65535x65535+")];
};

/* As it is typed: "64", "imix" or "64x3+308x1". */
struct zf_mix_text zf_mix_text(const struct zf_mix *mix);

void zf_rfc2544_fill_report(json_t *report, const struct zf_rfc2544_call *call,
                            const struct zf_rfc2544 *tests);

/* bench_rfc2544_forms.c */
extern const struct zf_bench_forms zf_rfc2544_forms;
