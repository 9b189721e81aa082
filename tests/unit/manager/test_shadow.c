#include "control/manager/shadow.h"
#include "tests/support/unit.h"

enum {
    BASE = 0x1000
};

static struct zf_channel channel;
static struct zf_channel_peer peer;
static struct zf_batch batch;
static struct zf_shadow shadow;
static char writes[256];

static void record(void *context ZF_UNUSED, uint32_t iface ZF_UNUSED, const uint8_t *packet,
                   size_t size)
{
    struct zf_control_request request;

    ck_assert(zf_control_parse_request(packet, size, &request));
    snprintf(writes + strlen(writes), sizeof(writes) - strlen(writes), "%u+%u ",
             (unsigned)request.address - BASE, request.size);
}

static void open_table(uint64_t size, bool blank)
{
    zf_channel_init(&channel, (struct zf_transport){record}, (uint8_t[ZF_UUID_SIZE]){1}, 1, 1);
    zf_channel_peer_init(&peer);
    zf_batch_init(&batch, &peer);
    zf_shadow_bind(&shadow, "table", BASE, size, blank);
}

static bool set(uint64_t offset, uint32_t value)
{
    return zf_shadow_set(&shadow, offset, &value, sizeof(value));
}

/* "OFFSET+SIZE " for each write. */
static const char *flush(bool acknowledged)
{
    writes[0] = 0;
    zf_shadow_flush(&shadow, &channel, &batch);
    zf_channel_send(&channel, 0);
    zf_batch_cancel(&channel, &batch);
    if (acknowledged)
        zf_shadow_confirm(&shadow);
    return writes;
}

ZF_TEST(only_differences_are_written_and_a_block_takes_one_packet)
{
    open_table(1024, true);
    ck_assert(!set(0, 0));
    ck_assert(set(8, 1) && set(200, 2) && set(516, 3));
    ck_assert(!set(1024, 4));
    ck_assert_str_eq(flush(true), "8+196 516+4 ");
    ck_assert(!set(8, 1) && set(200, 0));
    ck_assert_str_eq(flush(false), "200+4 ");
    ck_assert_str_eq(flush(true), "200+4 ");
    ck_assert_str_eq(flush(true), "");
    zf_shadow_release(&shadow);
}

ZF_TEST(unknown_words_are_left_alone_until_a_scrub)
{
    open_table(600, false);
    ck_assert(set(8, 0) && set(12, 1) && set(40, 2));
    ck_assert_str_eq(flush(true), "8+8 40+4 ");
    ck_assert(zf_shadow_scrub(&shadow));
    ck_assert_str_eq(flush(true), "256+256 512+88 0+256 ");
    ck_assert(!zf_shadow_scrub(&shadow) && !set(300, 0));
    ck_assert_uint_eq(zf_shadow_word(&shadow, 40), 2);
    zf_shadow_release(&shadow);
}
