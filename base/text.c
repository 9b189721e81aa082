#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

#define BILLION UINT64_C(1000000000)

struct unit {
    const char *spellings; /* split by spaces, in any case; the first is the one printed */
    uint64_t scale;
};

/* Something that is typed as a number and a unit. */
struct quantity {
    const char *noun;
    const char *examples;
    const char *step;         /* what a scale of 1 stands for */
    bool needs_unit;          /* for anything but 0 */
    const struct unit *units; /* largest first, then a zeroed one */
};

static const struct quantity number_quantity = {
    "a whole number", "12 or 0xc", "1", false, (const struct unit[]){{0}},
};

static const struct quantity size_quantity = {
    "a size",
    "4096, 64KiB or 1GiB",
    "one byte",
    false,
    (const struct unit[]){{"PiB Pi P PiByte PiBytes pebibyte pebibytes", 1024 * ZF_TIB},
                          {"TiB Ti T TiByte TiBytes tebibyte tebibytes", ZF_TIB},
                          {"GiB Gi G GiByte GiBytes gibibyte gibibytes", ZF_GIB},
                          {"MiB Mi M MiByte MiBytes mebibyte mebibytes", ZF_MIB},
                          {"KiB Ki K KiByte KiBytes kibibyte kibibytes", ZF_KIB},
                          {" B byte bytes", 1},
                          {0}},
};

/* Makers of memory mean one thing by these, and makers of disks another. */
static const struct quantity disputed_sizes = {
    .units = (const struct unit[]){{"PB PByte PBytes petabyte petabytes", 1},
                                   {"TB TByte TBytes terabyte terabytes", 1},
                                   {"GB GByte GBytes gigabyte gigabytes", 1},
                                   {"MB MByte MBytes megabyte megabytes", 1},
                                   {"KB KByte KBytes kilobyte kilobytes", 1},
                                   {0}},
};

static const struct quantity duration_quantity = {
    "a duration",
    "200us, 5ms or 1s",
    "1ns",
    true,
    (const struct unit[]){{"min", 60 * ZF_SECOND},
                          {"s sec", ZF_SECOND},
                          {"ms msec", ZF_MILLISECOND},
                          {"us usec µs μs", ZF_MICROSECOND},
                          {"ns nsec", 1},
                          {0}},
};

static const struct quantity drift_quantity = {
    "a drift",
    "40ppm or -250ppb",
    "1ppb",
    true,
    (const struct unit[]){{"ppm", 1000}, {"ppb", 1}, {0}},
};

static const struct quantity percent_quantity = {
    "a percentage",
    "1% or 0.25%",
    "0.0000001%",
    true,
    (const struct unit[]){{"%", BILLION / 100}, {0}},
};

static const struct quantity rate_quantity = {
    "a bit rate",
    "100Mbps or 10Gbps",
    "1bps",
    true,
    (const struct unit[]){{"Tbps Tb/s Tbit Tbit/s T", 1000 * BILLION},
                          {"Gbps Gb/s Gbit Gbit/s G", BILLION},
                          {"Mbps Mb/s Mbit Mbit/s M", 1000000},
                          {"kbps kb/s kbit kbit/s k", 1000},
                          {"bps b/s bit bit/s", 1},
                          {0}},
};

/* The value is digits / divisor. */
struct numeral {
    unsigned __int128 digits;
    uint64_t divisor;
    bool too_long;
    const char *unit;
    size_t unit_length;
};

/* Text that was pasted from a document may hold no-break, thin and ideographic spaces. */
static const char *skip_spaces(const char *text)
{
    for (;;) {
        if (isspace((unsigned char)*text))
            text++;
        else if (strncmp(text, "\xc2\xa0", 2) == 0)
            text += 2;
        else if (strncmp(text, "\u202f", 3) == 0 || strncmp(text, "\u2009", 3) == 0 ||
                 strncmp(text, "\u3000", 3) == 0)
            text += 3;
        else
            return text;
    }
}

static unsigned digit_value(char character)
{
    int lower = tolower((unsigned char)character);

    if (isdigit(lower))
        return lower - '0';
    return isxdigit(lower) ? (unsigned)(lower - 'a' + 10) : UINT8_MAX;
}

static const char *scan_digits(const char *text, unsigned base, bool fraction,
                               struct numeral *numeral)
{
    for (; digit_value(*text) < base; text++) {
        numeral->too_long |= numeral->digits > UINT64_MAX || numeral->divisor > UINT64_MAX / 10;
        numeral->digits = numeral->digits * base + digit_value(*text);
        if (fraction)
            numeral->divisor *= base;
        if (text[1] == '_' && digit_value(text[2]) < base)
            text++;
    }
    return text;
}

/* Programs that hold JSON's numbers as doubles write 1073741824 as 1.073741824e+09. */
static const char *scan_exponent(const char *text, struct numeral *numeral)
{
    char *end;

    if (tolower((unsigned char)text[0]) != 'e' ||
        !isdigit((unsigned char)text[1 + (text[1] == '+' || text[1] == '-')]))
        return text;

    long exponent = strtol(text + 1, &end, 10);
    for (; exponent > 0 && numeral->digits && !numeral->too_long; exponent--) {
        numeral->too_long = numeral->divisor == 1 && numeral->digits > UINT64_MAX;
        if (numeral->divisor > 1)
            numeral->divisor /= 10;
        else
            numeral->digits *= 10;
    }
    for (; exponent < 0 && !numeral->too_long; exponent++) {
        numeral->too_long = numeral->divisor > UINT64_MAX / 10;
        numeral->divisor *= numeral->too_long ? 1 : 10;
    }
    return end;
}

static unsigned base_of(const char *text)
{
    if (strncasecmp(text, "0x", 2) == 0)
        return 16;
    if (strncasecmp(text, "0o", 2) == 0)
        return 8;
    /* Without a digit after it, that is no bytes. */
    return strncasecmp(text, "0b", 2) == 0 && isdigit((unsigned char)text[2]) ? 2 : 10;
}

static bool scan_numeral(const char *text, struct numeral *numeral)
{
    *numeral = (struct numeral){.divisor = 1};
    text = skip_spaces(text);
    text += *text == '+';

    unsigned base = base_of(text);
    text += base == 10 ? 0 : 2;

    const char *end = scan_digits(text, base, false, numeral);
    if (base == 10 && *end == '.' && digit_value(end[1]) < base)
        end = scan_digits(end + 1, base, true, numeral);
    if (base == 10 && end != text)
        end = scan_exponent(end, numeral);

    numeral->unit = skip_spaces(end);
    for (const char *next = numeral->unit; *next; next = skip_spaces(next + 1))
        numeral->unit_length = next + 1 - numeral->unit;
    return end != text;
}

/* 1 000, 1'000 or 1.000.000: the numeral has ended where more digits follow. */
static bool is_grouped(const struct numeral *numeral)
{
    const char *rest = numeral->unit + (numeral->unit[0] == '\'' || numeral->unit[0] == '.');

    return numeral->digits && strspn(rest, "0123456789") == 3;
}

/* Returns 0 for an unknown unit. */
static uint64_t unit_scale(const struct quantity *quantity, const struct numeral *numeral)
{
    if (numeral->unit_length == 0)
        return 1;
    for (const struct unit *unit = quantity->units; unit->scale; unit++) {
        for (const char *word = unit->spellings; *word;) {
            size_t length = strcspn(word, " ");

            if (length == numeral->unit_length && strncasecmp(word, numeral->unit, length) == 0)
                return unit->scale;
            word += length + (word[length] == ' ');
        }
    }
    return 0;
}

static bool parse_quantity(const struct quantity *quantity, const char *text, uint64_t *value,
                           struct zf_error *error)
{
    struct numeral numeral;
    uint64_t scale = scan_numeral(text, &numeral) ? unit_scale(quantity, &numeral) : 0;
    unsigned __int128 scaled = numeral.digits * scale;

    if (numeral.unit[0] == ',' && isdigit((unsigned char)numeral.unit[1]))
        return zf_fail(error,
                       "'%.60s' is ambiguous: a comma may mark decimals or thousands; write "
                       "decimals with a point, and thousands with no mark",
                       text);
    if (is_grouped(&numeral))
        return zf_fail(error, "'%.60s' has its digits in groups; write them together, or with '_'",
                       text);
    if (!scale)
        return zf_fail(error, "'%.60s' is %snot %s such as %s", text,
                       text[0] == '-' ? "negative, so " : "", quantity->noun, quantity->examples);
    if (numeral.too_long || scaled / numeral.divisor > UINT64_MAX)
        return zf_fail(error, "'%.60s' is too large, or has too many digits", text);
    if (quantity->needs_unit && !numeral.unit_length && scaled)
        return zf_fail(error, "'%.60s' needs a unit, as in %s", text, quantity->examples);
    if (scaled % numeral.divisor)
        return zf_fail(error, "'%.60s' is not a whole multiple of %s", text, quantity->step);
    *value = (uint64_t)(scaled / numeral.divisor);
    return true;
}

static struct zf_text quantity_text(const struct quantity *quantity, uint64_t value)
{
    const struct unit *unit = quantity->units;
    struct zf_text out = {"0"};

    while (value % unit->scale)
        unit++;
    if (value)
        snprintf(out.text, sizeof(out.text), "%" PRIu64 "%.*s", value / unit->scale,
                 (int)strcspn(unit->spellings, " "), unit->spellings);
    return out;
}

bool zf_parse_number(const char *text, uint64_t *value, struct zf_error *error)
{
    return parse_quantity(&number_quantity, text, value, error);
}

bool zf_parse_size(const char *text, uint64_t *bytes, struct zf_error *error)
{
    struct numeral numeral;

    if (scan_numeral(text, &numeral) && numeral.unit_length &&
        unit_scale(&disputed_sizes, &numeral))
        return zf_fail(error,
                       "'%.60s' is ambiguous: %.*s may count in powers of 1000 or of 1024; write "
                       "%.*s%ciB, or the number of bytes",
                       text, (int)numeral.unit_length, numeral.unit,
                       (int)ZF_MIN(numeral.unit - text, 60), text,
                       toupper((unsigned char)numeral.unit[0]));
    return parse_quantity(&size_quantity, text, bytes, error);
}

struct zf_text zf_size_text(uint64_t bytes)
{
    return quantity_text(&size_quantity, bytes);
}

bool zf_parse_duration(const char *text, uint64_t *duration, struct zf_error *error)
{
    return parse_quantity(&duration_quantity, text, duration, error);
}

struct zf_text zf_duration_text(uint64_t duration)
{
    return quantity_text(&duration_quantity, duration);
}

static bool parse_signed(const struct quantity *quantity, const char *text, int64_t *value,
                         struct zf_error *error)
{
    const char *start = skip_spaces(text);
    /* Documents have a minus sign of their own. */
    size_t sign = strncmp(start, "\u2212", 3) == 0 ? 3 : *start == '-';
    uint64_t magnitude;

    if (sign && start[sign] != '.' && !isdigit((unsigned char)start[sign]))
        return zf_fail(error, "'%.60s' is not %s such as %s", text, quantity->noun,
                       quantity->examples);
    if (!parse_quantity(quantity, start + sign, &magnitude, error))
        return false;
    if (magnitude > INT64_MAX)
        return zf_fail(error, "'%.60s' is too large, or has too many digits", text);
    *value = sign ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static struct zf_text signed_text(const struct quantity *quantity, int64_t value)
{
    struct zf_text out;

    snprintf(out.text, sizeof(out.text), "%s%.38s", value < 0 ? "-" : "",
             quantity_text(quantity, value < 0 ? -(uint64_t)value : (uint64_t)value).text);
    return out;
}

bool zf_parse_offset(const char *text, int64_t *offset, struct zf_error *error)
{
    return parse_signed(&duration_quantity, text, offset, error);
}

struct zf_text zf_offset_text(int64_t offset)
{
    return signed_text(&duration_quantity, offset);
}

bool zf_parse_drift(const char *text, int64_t *drift, struct zf_error *error)
{
    return parse_signed(&drift_quantity, text, drift, error);
}

struct zf_text zf_drift_text(int64_t drift)
{
    return signed_text(&drift_quantity, drift);
}

bool zf_parse_percent(const char *text, double *probability, struct zf_error *error)
{
    uint64_t billionths;

    if (!parse_quantity(&percent_quantity, text, &billionths, error))
        return false;
    if (billionths > BILLION)
        return zf_fail(error, "'%.60s' is more than 100%%", text);
    *probability = (double)billionths / BILLION;
    return true;
}

struct zf_text zf_percent_text(double probability)
{
    struct zf_text out;
    int length = snprintf(out.text, sizeof(out.text), "%.7f", probability * 100);

    while (out.text[length - 1] == '0')
        length--;
    length -= out.text[length - 1] == '.';
    memcpy(out.text + length, "%", sizeof("%"));
    return out;
}

bool zf_parse_rate(const char *text, uint64_t *bits_per_second, struct zf_error *error)
{
    if (strstr(text, "Bps") || strstr(text, "B/s"))
        return zf_fail(error,
                       "'%.60s' is ambiguous: a capital B may mean bytes; give bits a second, as "
                       "in %s",
                       text, rate_quantity.examples);
    return parse_quantity(&rate_quantity, text, bits_per_second, error);
}

struct zf_text zf_rate_text(uint64_t bits_per_second)
{
    return quantity_text(&rate_quantity, bits_per_second);
}
