#include "control/capture/remote.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "dataplane/wire/header.h"

static atomic_bool interrupted;

static void append(json_t *request, const char *key, json_t *value)
{
    if (!json_object_get(request, key))
        json_object_set_new(request, key, json_array());
    json_array_append_new(json_object_get(request, key), value);
}

static bool select_cid(json_t *request, const char *text, struct zf_error *error)
{
    uint64_t cid;

    if (!zf_parse_number(text, &cid, error) || cid >= ZF_CID_COUNT)
        return zf_fail(error,
                       "a CID is a number from 0 to %d, not '%s'; 'zfab show components' "
                       "lists them",
                       ZF_CID_COUNT - 1, text);
    append(request, "cids", json_integer((json_int_t)cid));
    return true;
}

/* "Atomic 1" may be typed as atomic1 or atomic-1. */
static struct zf_text plain_name(const char *name)
{
    struct zf_text plain = {""};

    for (size_t length = 0; name && *name && length < sizeof(plain.text) - 1; name++)
        if (isalnum((unsigned char)*name))
            plain.text[length++] = (char)tolower((unsigned char)*name);
    return plain;
}

static bool select_opclass(json_t *request, const char *text, struct zf_error *error)
{
    struct zf_text wanted = plain_name(text), names[ZF_OCL_COUNT];
    struct zf_nearest nearest = {.wrong = wanted.text};
    uint64_t ocl;

    if (!zf_parse_number(text, &ocl, error))
        ocl = ZF_OCL_COUNT;
    for (unsigned i = 0; i < ZF_OCL_COUNT; i++) {
        names[i] = plain_name(zf_ocl_name(i));
        if (!names[i].text[0])
            continue;
        zf_nearest_offer(&nearest, names[i].text);
        if (strcmp(names[i].text, wanted.text) == 0)
            ocl = i;
    }
    if (ocl >= ZF_OCL_COUNT) {
        zf_error_set(error,
                     "an OpClass is a name such as core64, control or dr, or a number from "
                     "0 to %d, not '%s'",
                     ZF_OCL_COUNT - 1, text);
        zf_nearest_suggest(&nearest, error);
        return false;
    }
    append(request, "opclasses", json_integer((json_int_t)ocl));
    return true;
}

static bool select_each(json_t *request, const char *list,
                        bool (*select)(json_t *, const char *, struct zf_error *),
                        struct zf_error *error)
{
    char *copy = zf_strdup(list), *rest = copy;
    bool selected = true;

    while (selected && rest) {
        const char *item = strsep(&rest, ",");

        selected = select(request, item + strspn(item, " "), error);
    }
    free(copy);
    return selected;
}

static bool select_buffer(json_t *request, const char *text, struct zf_error *error)
{
    uint64_t size;

    if (!zf_parse_size(text, &size, error) || !size || size > ZF_API_CAPTURE_BUFFER_MAX)
        return zf_fail(error, "the buffer is a size of up to %s, such as 256MiB, not '%s'",
                       zf_size_text(ZF_API_CAPTURE_BUFFER_MAX).text, text);
    json_object_set_new(request, "buffer", json_integer((json_int_t)size));
    return true;
}

bool zf_capture_select(json_t *request, const char *option, const char *value,
                       struct zf_error *error)
{
    if (strcmp(option, "cid") == 0)
        return select_each(request, value, select_cid, error);
    if (strcmp(option, "opclass") == 0)
        return select_each(request, value, select_opclass, error);
    if (strcmp(option, "buffer") == 0)
        return select_buffer(request, value, error);
    if (strcmp(option, "direction") == 0)
        json_object_set_new(request, "direction", zf_json_text(value));
    else if (strcmp(option, "interface") == 0)
        append(request, "interfaces", zf_json_text(value));
    else if (strcmp(option, "port") == 0)
        append(request, "ports", zf_json_text(value));
    return true;
}

static void on_signal(ZF_UNUSED int number)
{
    interrupted = true;
}

static void take_signals(void)
{
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    /* nohup is obeyed. */
    if (signal(SIGHUP, on_signal) == SIG_IGN)
        signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool node_is_alive(void *client)
{
    struct zf_error ignored;

    return zf_client_await_input(client, -1, &ignored);
}

static struct zf_source *open_source(struct zf_client *client, json_t *request,
                                     struct zf_error *error)
{
    json_t *description = zf_client_call(client, "capture", json_incref(request), error);
    if (!description)
        return NULL;

    int memory_fd = zf_client_take_fd(client, 0);
    struct zf_source *source = zf_source_open(description, memory_fd, error);
    if (memory_fd >= 0)
        close(memory_fd);
    json_decref(description);
    return source;
}

bool zf_capture_remote(struct zf_client *client, json_t *request, struct zf_capture_config config,
                       struct zf_error *error)
{
    struct zf_source *source = open_source(client, request, error);

    if (!source)
        return false;
    take_signals();
    config.output.stop = &interrupted;
    config.output.patience = ZF_NEVER;
    config.source_is_alive = node_is_alive;
    config.context = client;

    struct zf_capture *capture = zf_capture_open(&config, source, error);
    bool captured = capture && zf_capture_run(capture, error);
    bool hung_up = captured && !zf_client_await_input(client, -1, error);
    if (hung_up && zf_client_was_dismissed(client))
        captured = false;
    else if (hung_up && config.say)
        config.say(false, "the capture ended because the fabric stopped");
    zf_source_close(source);
    return captured;
}
