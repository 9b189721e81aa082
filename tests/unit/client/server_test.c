#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/api/server.h"
#include "control/client/attachment.h"
#include "control/protocol/socket.h"
#include "tests/support/unit.h"
#include "tests/unit/client/stand_in.h"

#define ECHO(value) "{\"version\":1,\"call\":\"echo\",\"value\":" value "}\n"
#define LATER "{\"version\":1,\"call\":\"later\"}\n"

static int send_raw(const char *socket, const char *text)
{
    int fd = zf_socket_connect(socket);

    ck_assert_int_ge(fd, 0);
    fcntl(fd, F_SETFL, 0);
    ck_assert_int_eq(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
    return fd;
}

/* All that the server says to `text` from a client that then has no more to send. */
static const char *answers_to(const char *socket, const char *text)
{
    static char answers[4096];
    int fd = send_raw(socket, text);

    shutdown(fd, SHUT_WR);
    memset(answers, 0, sizeof(answers));
    ck_assert_int_gt(recv(fd, answers, sizeof(answers) - 1, MSG_WAITALL), 0);
    close(fd);
    return answers;
}

ZF_TEST(requests_are_answered_in_order_even_when_one_is_slow)
{
    const struct stand_in *node = stand_in_start();

    ck_assert_str_eq(answers_to(node->socket, ECHO("1") LATER ECHO("2")),
                     "{\"result\":1}\n{\"result\":\"late\"}\n{\"result\":2}\n");
    stand_in_stop();
}

static const char *const wrong_requests[][2] = {
    {"hello\n" ECHO("7"), "one line of JSON"},
    {"[1]\n" ECHO("7"), "one line of JSON"},
    {"{\"version\":2,\"call\":\"echo\"}\n" ECHO("7"), "speaks version 1"},
    {"{\"version\":1,\"call\":\"dance\"}\n" ECHO("7"), "no call 'dance'"},
};

ZF_TEST_LOOP(a_wrong_request_is_explained_and_the_next_is_served, ZF_COUNT(wrong_requests))
{
    const char *answers = answers_to(stand_in_start()->socket, wrong_requests[_i][0]);

    ck_assert_ptr_nonnull(strstr(answers, wrong_requests[_i][1]));
    ck_assert_ptr_nonnull(strstr(answers, "{\"result\":7}"));
    stand_in_stop();
}

ZF_TEST(an_endless_request_is_cut_off)
{
    char *endless = memset(zf_alloc(ZF_API_REQUEST_MAX + 1, 1), ' ', ZF_API_REQUEST_MAX);

    ck_assert_ptr_nonnull(strstr(answers_to(stand_in_start()->socket, endless), "at most 65536"));
    free(endless);
    stand_in_stop();
}

ZF_TEST(a_call_outlives_its_client)
{
    const struct stand_in *node = stand_in_start();

    close(send_raw(node->socket, LATER));
    ck_assert_str_eq(answers_to(node->socket, LATER), "{\"result\":\"late\"}\n");
    stand_in_stop();
}

ZF_TEST(a_client_too_many_is_told_so)
{
    const struct stand_in *node = stand_in_start();
    int idle[ZF_SERVER_CLIENTS_MAX];
    struct zf_error error;

    for (unsigned i = 0; i < ZF_COUNT(idle); i++)
        idle[i] = send_raw(node->socket, "{");

    struct zf_client *client = zf_client_open(node->socket, 0, &error);
    ck_assert_ptr_null(zf_client_call(client, "echo", json_object(), &error));
    ck_assert_ptr_nonnull(strstr(error.text, "too many clients"));
    zf_client_close(client);
    for (unsigned i = 0; i < ZF_COUNT(idle); i++)
        close(idle[i]);
    stand_in_stop();
}

ZF_TEST(a_silent_node_is_given_up_on)
{
    struct zf_error error;
    char *path = zf_format("%s.silent", stand_in_start()->socket);
    int listener = zf_socket_listen(path);
    struct zf_client *client = zf_client_open(path, 0, &error);

    unlink(path);
    zf_client_set_patience(client, ZF_MILLISECOND);
    ck_assert_ptr_null(zf_client_call(client, "echo", json_object(), &error));
    ck_assert_ptr_nonnull(strstr(error.text, "did not answer"));
    zf_client_close(client);
    close(listener);
    free(path);
    stand_in_stop();
}

ZF_TEST(closing_the_connection_detaches)
{
    const struct stand_in *node = stand_in_start();
    struct zf_error error;
    struct zf_attachment *attachment = zf_attach(node->socket, "host0", NULL, 4096, &error);

    ck_assert_ptr_nonnull(attachment);
    ck_assert_uint_eq(node->detached, 0);
    zf_detach(attachment);
    answers_to(node->socket, LATER);
    ck_assert_uint_eq(node->detached, 1);
    stand_in_stop();
}

ZF_TEST(reaping_fails_once_the_node_has_gone)
{
    struct zf_error error;
    struct zf_attachment *attachment =
        zf_attach(stand_in_start()->socket, "host0", NULL, 4096, &error);
    struct zf_host_submission read = {.size = 1, .op = ZF_HOST_READ};
    struct zf_host_completion completion;

    stand_in_stop();
    for (unsigned i = 0; i < ZF_HOST_QUEUE_DEPTH; i++)
        ck_assert(zf_attachment_submit(attachment, &read));
    ck_assert(!zf_attachment_submit(attachment, &read));
    ck_assert(!zf_attachment_reap(attachment, &completion, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "has stopped"));
    zf_detach(attachment);
}

/* An error is cut at a number of bytes, and may quote a name in any script. */
ZF_TEST(a_text_that_ends_amid_a_character_keeps_the_others)
{
    json_t *text = zf_json_text("узел \xd0");

    ck_assert_str_eq(json_string_value(text), "узел ?");
    json_decref(text);
}
