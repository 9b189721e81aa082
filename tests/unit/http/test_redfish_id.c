#include <string.h>

#include "control/http/redfish/id.h"
#include "tests/support/unit.h"

static const char letters[] = "_.2Ee5F/\xc3";

enum {
    LETTERS = sizeof(letters) - 1,
    LENGTH = 5,
};

/* Each number gives another text, and together they give all of up to LENGTH letters. */
static bool spell(unsigned number, char text[LENGTH + 1])
{
    size_t length = 0;

    for (; number && length < LENGTH; number = (number - 1) / LETTERS)
        text[length++] = letters[(number - 1) % LETTERS];
    text[length] = '\0';
    return number == 0;
}

ZF_TEST(each_name_has_a_plain_id_that_leads_back_to_it)
{
    char name[LENGTH + 1], back[ZF_REDFISH_NAME_MAX + 1];

    for (unsigned number = 1; spell(number, name); number++) {
        struct zf_redfish_id id = zf_redfish_id(name);

        if (id.text[0] == '.' || strpbrk(id.text, "/\xc3") || !zf_redfish_name(id.text, back) ||
            strcmp(name, back) != 0)
            ck_abort_msg("'%s' became '%s'", name, id.text);
    }
}

ZF_TEST(ordinary_names_are_their_own_ids)
{
    struct zf_redfish_id id = zf_redfish_id("rack_1.sw-0");

    ck_assert_str_eq(id.text, "rack_1.sw-0");
}

ZF_TEST(other_spellings_are_no_ids)
{
    char name[ZF_REDFISH_NAME_MAX + 1];

    ck_assert(!zf_redfish_name("_61", name));
    ck_assert(!zf_redfish_name("a_00", name));
    ck_assert(!zf_redfish_name("a/b", name));
}
