/* Lists of findings, and the quoting of their commands. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "dataplane/device/inspect.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@"

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format, va_list values)
{
    char *text;

    return zf_or_exit(vasprintf(&text, format, values) < 0 ? NULL : text);
}

void zf_inspection_add(struct zf_inspection *findings, enum zf_severity verdict, const char *check,
                       const char *format, ...)
{
    va_list values;

    va_start(values, format);
    *ZF_APPEND(findings->items, findings->count) =
        (struct zf_inspection_finding){verdict, check, format_text(format, values)};
    va_end(values);
}

void zf_inspection_fix(struct zf_inspection *findings, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    findings->items[findings->count - 1].fix = format_text(format, values);
    va_end(values);
}

const char *zf_sudo(void)
{
    return geteuid() ? "sudo " : "";
}

void zf_inspection_free(struct zf_inspection *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].text);
        free(findings->items[i].fix);
    }
    free(findings->items);
    *findings = (struct zf_inspection){0};
}

bool zf_inspection_conclude(struct zf_inspection *findings, struct zf_error *error)
{
    bool fine = true;

    for (size_t i = 0; fine && i < findings->count; i++) {
        const struct zf_inspection_finding *finding = &findings->items[i];

        fine = finding->verdict != ZF_SEVERITY_PROBLEM;
        if (!fine && finding->fix)
            zf_error_set(error, "%s; run `%s`", finding->text, finding->fix);
        else if (!fine)
            zf_error_set(error, "%s", finding->text);
    }
    zf_inspection_free(findings);
    return fine;
}

struct zf_shell_word zf_shell_word(const char *text)
{
    bool plain = text[0] && !text[strspn(text, PLAIN_LETTERS)];
    struct zf_shell_word word;
    char *out = stpcpy(word.text, plain ? "" : "'");

    for (; *text && out < word.text + sizeof(word.text) - sizeof("'\\'''"); text++) {
        if (*text == '\'')
            out = stpcpy(out, "'\\'");
        *out++ = *text;
    }
    stpcpy(out, plain ? "" : "'");
    return word;
}
