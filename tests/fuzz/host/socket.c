/*
 * Requests to a node's socket, a line each. Letters before a line's first brace say how it is sent:
 *
 *   g  by a guest, and 2 by a second client of the owner's
 *   &  without waiting for the reply
 *   !  by a client that then hangs up
 *   a  in place of the line, an `apply` of the file that follows the first empty line
 */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/protocol/protocol.h"
#include "tests/fuzz/host/rig.h"
#include "tests/fuzz/host/words.h"

/* Of a region that the guest is not granted. */
#define SECRET_KEY "5ec2e7a1"

enum {
    REQUESTS_MAX = 8
};

struct caller {
    struct rig_client client;
    bool waits;
    bool may_change; /* the request that it waits for */
};

static char *fabric;
static bool changed; /* so the next input needs a new node */

static bool may_change(const char *line, size_t length)
{
    static const char *const calls[] = {"apply", "component", "control-write", "lease",
                                        "link",  "multicast", "order"};
    json_t *request = json_loadb(line, length, 0, NULL);
    const char *name = zf_json_member(request, "call");
    bool found = false;

    for (size_t i = 0; name && i < ZF_COUNT(calls); i++)
        found |= strcmp(name, calls[i]) == 0;
    json_decref(request);
    return found;
}

/* A result, unlike an error, repeats little of its request. */
static void assert_keeps_secret(const json_t *result)
{
    char *text = json_dumps(result, JSON_COMPACT);

    ck_assert_msg(!text || !strstr(text, "\"0x" SECRET_KEY), "a guest was told a key: %s", text);
    free(text);
}

static void take_reply(struct caller *caller)
{
    if (!caller->waits)
        return;

    json_t *reply = rig_receive(&caller->client);
    ck_assert_msg(reply || changed, "the node hung up");
    if (caller->client.is_guest && !changed)
        assert_keeps_secret(json_object_get(reply, "result"));
    changed |= caller->may_change && !json_is_true(json_object_get(reply, "invalid"));
    caller->waits = false;
    json_decref(reply);
}

static char *apply_request(struct zf_fuzz_input file, size_t *length)
{
    char *line = zf_json_line(json_pack("{s:i, s:s, s:o}", "version", ZF_API_VERSION, "call",
                                        "apply", "data", zf_json_bytes(file.bytes, file.size)),
                              length);

    --*length;
    return line;
}

static void make_request(struct caller callers[3], const char *line, size_t length,
                         struct zf_fuzz_input file)
{
    size_t letters = 0;

    while (letters < length && line[letters] && strchr("g2&!a", line[letters]))
        letters++;

    struct caller *caller = &callers[memchr(line, 'g', letters) ? 2 : !!memchr(line, '2', letters)];
    size_t size = length - letters;
    char *request =
        memchr(line, 'a', letters) ? apply_request(file, &size) : zf_copy(line + letters, size);

    take_reply(caller);
    caller->may_change = may_change(request, size);
    caller->waits = !memchr(line, '!', letters);
    rig_send(&caller->client, request, size);
    free(request);
    if (!caller->waits || memchr(line, '&', letters)) {
        changed |= caller->may_change;
        rig_step();
    } else {
        take_reply(caller);
    }
    if (memchr(line, '!', letters))
        rig_hang_up(&caller->client);
}

static void run(struct zf_fuzz_input input)
{
    struct caller callers[] = {{}, {}, {.client.is_guest = true}};
    const uint8_t *gap = memmem(input.bytes, input.size, "\n\n", 2);
    struct zf_fuzz_input lines =
        zf_fuzz_take(&input, gap ? (size_t)(gap + 1 - input.bytes) : input.size);

    if (!rig.node)
        rig_bring_up(fabric);
    for (unsigned i = 0; i < REQUESTS_MAX && lines.size; i++) {
        const uint8_t *end = memchr(lines.bytes, '\n', lines.size);
        struct zf_fuzz_input line =
            zf_fuzz_take(&lines, end ? (size_t)(end - lines.bytes) : lines.size);

        zf_fuzz_take(&lines, 1);
        make_request(callers, (const char *)line.bytes, line.size, input);
    }
    for (size_t i = 0; i < ZF_COUNT(callers); i++) {
        take_reply(&callers[i]);
        rig_hang_up(&callers[i].client);
    }
    rig_step();
    if (changed)
        rig_stop();
    changed = false;
}

static void start(void)
{
    fabric = rig_read_source("tests/fuzz/host/fabric.yaml");
    zf_fuzz_scratch();
    atexit(rig_stop);
}

static void seed(void)
{
    char *text = zf_format(
        "g{\"version\":1,\"call\":\"attach\",\"bridge\":\"host1\",\"data_size\":1,"
        "\"queue_version\":1,\"region\":\"wide\"}\n"
        "2&{\"version\":1,\"call\":\"order\",\"order\":\"rotate region\",\"names\":[\"wide\"]}\n"
        "2{\"version\":1,\"call\":\"capture\",\"interfaces\":[\"io0\"],\"buffer\":0}\n"
        "a\n\n%s",
        strchr(fabric, '\n') + 1);

    words_seed(text);
    free(text);
    words_seed_paragraphs("tests/fuzz/host/requests.txt");
}

ZF_FUZZ_TARGET(socket, .max_size = 4096, .brief_runs = 40, .start = start, .seed = seed, .run = run,
               .mutate = words_mutate)
