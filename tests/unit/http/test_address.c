#include <stdlib.h>

#include "control/http/address.h"
#include "tests/support/unit.h"

ZF_TEST(an_address_is_loopback_unless_it_says_otherwise)
{
    static const struct {
        const char *text, *url;
        bool loopback;
    } cases[] = {
        {"8080", "http://127.0.0.1:8080", true},
        {":0", "http://127.0.0.1:0", true},
        {"localhost:65535", "http://127.0.0.1:65535", true},
        {"[::1]:80", "http://[::1]:80", true},
        {"0.0.0.0:80", "http://0.0.0.0:80", false},
        {"[::]:80", "http://[::]:80", false},
    };

    for (size_t i = 0; i < ZF_COUNT(cases); i++) {
        struct zf_http_address address;
        struct zf_error error;

        ck_assert(zf_http_address_parse(cases[i].text, &address, &error));
        ck_assert_int_eq(zf_http_address_is_loopback(&address), cases[i].loopback);

        char *url = zf_http_address_url(&address);
        ck_assert_str_eq(url, cases[i].url);
        free(url);
    }
}

ZF_TEST(what_is_no_address_is_refused)
{
    static const char *const cases[] = {"",      ":",   "65536",  "-1",    "127.0.0.1",
                                        "[::1]", "::1", "a.b:80", "[]:80", "99999999999999999999"};

    for (size_t i = 0; i < ZF_COUNT(cases); i++) {
        struct zf_http_address address;
        struct zf_error error;

        ck_assert_msg(!zf_http_address_parse(cases[i], &address, &error), "'%s'", cases[i]);
    }
}

ZF_TEST(a_host_is_ours_only_by_its_whole_name)
{
    static const char *const ours[] = {"localhost", "LOCALHOST:80", "192.0.2.1:80", "[::1]",
                                       "[::1]:80",  "a.example",    "b.example:1"};
    static const char *const others[] = {"",
                                         ":80",
                                         "localhost.example",
                                         "example",
                                         "a.example.org",
                                         "127.0.0.1.example",
                                         "a.example,b.example"};

    for (size_t i = 0; i < ZF_COUNT(ours); i++)
        ck_assert_msg(zf_http_host_is_ours(ours[i], "a.example,,b.example"), "'%s'", ours[i]);
    for (size_t i = 0; i < ZF_COUNT(others); i++)
        ck_assert_msg(!zf_http_host_is_ours(others[i], "a.example,,b.example"), "'%s'", others[i]);
}
