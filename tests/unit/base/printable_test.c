#include "base/macros.h"
#include "base/printable.h"
#include "tests/support/unit.h"

ZF_TEST(leaves_only_whole_characters_that_a_terminal_does_not_obey)
{
    static const struct {
        const char *text, *shown;
    } cases[] = {
        {"a\xc2\xa0я語\xf0\x9f\x98\x80\n", "a\xc2\xa0я語\xf0\x9f\x98\x80\n"},
        {"\x1b[m\x7f\t", "?[m??"},
        {"\xc2\x9bm", "??m"},
        {"cut \xe8\xaa", "cut ??"},
        {"\xabя\xff", "?я?"},
        {"\xc0\xaf \xe0\x9f\xbf", "?? ???"},
        {"\xed\xa0\x80 \xf4\x90\x80\x80", "??? ????"},
    };
    char text[32];

    for (size_t i = 0; i < ZF_COUNT(cases); i++) {
        snprintf(text, sizeof(text), "%s", cases[i].text);
        zf_make_printable(text, "\n");
        ck_assert_str_eq(text, cases[i].shown);
    }
}
