/* The Image structure, driven by its registers. */
#include "base/random.h"
#include "control/keys/manifest.h"
#include "control/layout/security.h"
#include "tests/unit/manager/keyring.h"
#include "tests/unit/manager/rig.h"

enum {
    TARGET = 1, /* the second in each file */
    PAYLOAD = 300001,
    SIZE = sizeof(struct zf_manifest) + PAYLOAD,
};

static uint8_t image[SIZE];
static uint64_t at;

static const char pair[] = "components:\n"
                           "  host0: {kind: bridge, manager: primary}\n"
                           "  mem0: {kind: memory, size: 1MiB}\n"
                           "links: [[host0.0, mem0.0]]\n";

static void start(void)
{
    rig_bring_up(keyring_equip(pair));
    at = keyring_structure(TARGET, ZF_IMAGE_TYPE);
}

static void sign(const struct zf_key_pair *vendor, enum zf_image_kind kind, const char *version)
{
    uint8_t *payload = image + sizeof(struct zf_manifest);

    memset(payload, version[0], PAYLOAD);

    struct zf_manifest manifest = zf_manifest_sign(vendor, kind, version, payload, PAYLOAD);
    memcpy(image, &manifest, sizeof(manifest));
}

static unsigned command(enum zf_image_command code)
{
    rig_set(TARGET, at, ZF_IMAGE_Command, code);
    return rig_get(TARGET, at, ZF_IMAGE_Result);
}

static void put(size_t offset, size_t size)
{
    ck_assert(!zf_space_write(rig_space(TARGET),
                              rig_follow(TARGET, at, ZF_IMAGE_WindowPTR) + offset, image + offset,
                              size, rig.now));
}

static unsigned begin(uint32_t size)
{
    rig_set(TARGET, at, ZF_IMAGE_Length, size);
    return command(ZF_IMAGE_BEGIN);
}

static unsigned await_check(void)
{
    while (rig_get(TARGET, at, ZF_IMAGE_Update) == ZF_UPDATE_VERIFYING)
        rig_step(1);
    return rig_get(TARGET, at, ZF_IMAGE_Result);
}

static unsigned upload(size_t size)
{
    ck_assert_uint_eq(begin(size), ZF_IMAGE_OK);
    put(size / 2, size - size / 2);
    put(0, size / 2);
    command(ZF_IMAGE_VERIFY);
    return await_check();
}

static void expect_slot(unsigned slot, enum zf_slot_state state, const char *version)
{
    char text[ZF_MANIFEST_VERSION_BYTES + 1] = "";

    ck_assert(!zf_space_read(rig_space(TARGET),
                             at + ZF_FIELD_BYTE(zf_slot_field(slot, ZF_IMAGE_Slot0Version)), text,
                             ZF_MANIFEST_VERSION_BYTES));
    ck_assert_uint_eq(rig_get(TARGET, at, zf_slot_field(slot, ZF_IMAGE_Slot0State)), state);
    ck_assert_str_eq(text, version);
}

/* Leaves version 1 running, the factory's as the previous, and version 2 in `image`. */
static void start_on_version_1(void)
{
    start();
    sign(&keyring.vendor, ZF_IMAGE_FOR_MEMORY, "1");
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_OK);
    ck_assert_uint_eq(command(ZF_IMAGE_ACTIVATE), ZF_IMAGE_OK);
    sign(&keyring.vendor, ZF_IMAGE_FOR_MEMORY, "2");
}

static void expect_version_1(void)
{
    ck_assert_uint_eq(rig_get(TARGET, at, ZF_IMAGE_Update), ZF_UPDATE_IDLE);
    ck_assert_uint_eq(command(ZF_IMAGE_ACTIVATE), ZF_IMAGE_NOTHING_STAGED);
    expect_slot(0, ZF_SLOT_PREVIOUS, "factory");
    expect_slot(1, ZF_SLOT_RUNNING, "1");
}

ZF_TEST(slots_take_turns_and_outlast_resets_and_power_cuts)
{
    start_on_version_1();
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_OK);
    expect_slot(0, ZF_SLOT_STAGED, "2");
    ck_assert_uint_eq(command(ZF_IMAGE_ROLL_BACK), ZF_IMAGE_NO_PREVIOUS);
    ck_assert_uint_eq(command(ZF_IMAGE_ACTIVATE), ZF_IMAGE_OK);
    rig_reset(TARGET);
    zf_space_set_power(rig_space(TARGET), false, rig.now);
    zf_space_set_power(rig_space(TARGET), true, rig.now);
    expect_slot(0, ZF_SLOT_RUNNING, "2");
    ck_assert_uint_eq(command(ZF_IMAGE_ROLL_BACK), ZF_IMAGE_OK);
    expect_slot(0, ZF_SLOT_STAGED, "2");
    expect_slot(1, ZF_SLOT_RUNNING, "1");
}

ZF_TEST(each_fault_has_its_result_and_touches_no_slot)
{
    start_on_version_1();
    ck_assert_uint_eq(upload(SIZE - 1), ZF_IMAGE_WRONG_LENGTH);
    image[SIZE - 1] ^= 1;
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_CORRUPT);
    image[offsetof(struct zf_manifest, format)]++;
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_NEWER_FORMAT);
    sign(&keyring.vendor, ZF_IMAGE_FOR_SWITCH, "2");
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_WRONG_KIND);
    sign(&keyring.authority, ZF_IMAGE_FOR_MEMORY, "2");
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_OTHER_VENDOR);
    memcpy(image + offsetof(struct zf_manifest, signer), &keyring.vendor.public_key,
           ZF_PUBLIC_KEY_BYTES);
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_BAD_SIGNATURE);
    ck_assert_uint_eq(begin(0), ZF_IMAGE_UNSIGNED);
    ck_assert_uint_eq(begin(ZF_IMAGE_MAX + 1), ZF_IMAGE_TOO_LARGE);
    ck_assert_uint_eq(command(ZF_IMAGE_VERIFY), ZF_IMAGE_NO_UPLOAD);
    ck_assert_uint_eq(command(99), ZF_IMAGE_BAD_COMMAND);
    expect_version_1();
}

ZF_TEST(no_byte_of_the_manifest_can_change)
{
    uint64_t random = 7;

    start_on_version_1();
    for (size_t i = 0; i < sizeof(struct zf_manifest); i++) {
        uint8_t bit = 1U << zf_random_below(&random, 8);

        image[i] ^= bit;
        begin(SIZE);
        put(0, sizeof(struct zf_manifest));
        ck_assert_uint_ne(command(ZF_IMAGE_VERIFY), ZF_IMAGE_OK);
        image[i] ^= bit;
    }
    expect_version_1();
}

ZF_TEST_LOOP(an_interrupted_update_leaves_both_slots, 4)
{
    start_on_version_1();
    begin(SIZE);
    put(0, _i == 0 ? SIZE - 256 : SIZE);
    if (_i != 1)
        command(ZF_IMAGE_VERIFY);
    rig_step(2);
    ck_assert_uint_ne(rig_get(TARGET, at, ZF_IMAGE_Update), ZF_UPDATE_IDLE);
    if (_i == 0)
        ck_assert_uint_eq(await_check(), ZF_IMAGE_CORRUPT);
    else if (_i == 3)
        command(ZF_IMAGE_ABORT);
    else
        rig_reset(TARGET);
    rig_settle();
    expect_version_1();
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_OK);
}

ZF_TEST(the_window_takes_nothing_past_the_length_or_during_the_check)
{
    start_on_version_1();
    put(0, SIZE);
    begin(SIZE - 100);
    put(0, SIZE);
    begin(SIZE);
    put(0, SIZE);
    command(ZF_IMAGE_VERIFY);
    image[SIZE - 1] ^= 1;
    put(SIZE - 1, 1);
    ck_assert_uint_eq(await_check(), ZF_IMAGE_OK);
}

ZF_TEST(apply_does_not_pass_over_a_vendor_key_that_was_replaced_in_its_file)
{
    start();
    ck_assert_ptr_null(rig_apply(keyring_equip(pair)));
    zf_key_pair_make(&keyring.vendor);
    ck_assert_mentions(rig_apply(keyring_equip(pair)), "another key than the 'vendor_key'");
}

ZF_TEST(a_router_takes_a_routers_image_and_no_memorys)
{
    rig_bring_up(keyring_equip("components:\n"
                               "  host0: {kind: bridge, manager: primary}\n"
                               "  near: {kind: router, far_side: far}\n"
                               "  far: {kind: router, subnet: 2}\n"
                               "links: [[host0.0, near.0], [near.1, far.1]]\n"));
    at = keyring_structure(TARGET, ZF_IMAGE_TYPE);
    sign(&keyring.vendor, ZF_IMAGE_FOR_MEMORY, "1");
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_WRONG_KIND);
    sign(&keyring.vendor, ZF_IMAGE_FOR_ROUTER, "1");
    ck_assert_uint_eq(upload(SIZE), ZF_IMAGE_OK);
    expect_slot(1, ZF_SLOT_STAGED, "1");
}
