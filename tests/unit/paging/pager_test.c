#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/unit.h"
#include "tests/unit/paging/rig.h"

#define NOBODY 65534

ZF_TEST(stores_wait_for_a_flush_and_loads_for_a_refresh)
{
    struct rig writer = rig_open((struct zf_pager_setup){0});
    struct rig reader = rig_open((struct zf_pager_setup){0});

    ck_assert_uint_eq(reader.bytes[5], rig_pattern(5));
    writer.bytes[5] = writer.bytes[9 * PAGE] = 0;
    ck_assert_uint_eq(media.bytes[5], rig_pattern(5));
    ck_assert_int_eq(rig_flush(writer, (struct zf_pages){0, 1}), 0);
    ck_assert_uint_eq(media.bytes[5], 0);
    ck_assert_uint_eq(media.bytes[9 * PAGE], rig_pattern(9 * PAGE));
    ck_assert_uint_eq(reader.bytes[5], rig_pattern(5));
    ck_assert_int_eq(rig_refresh(reader, ALL_PAGES), 0);
    ck_assert_uint_eq(reader.bytes[5], 0);

    rig_discard(writer, ALL_PAGES);
    ck_assert_uint_eq(writer.bytes[9 * PAGE], rig_pattern(9 * PAGE));
    rig_close(writer);
    rig_close(reader);
}

ZF_TEST(two_mappings_share_a_page_byte_by_byte)
{
    const struct zf_pager_setup setup = {.length = PAGE};
    struct rig rigs[] = {rig_open(setup), rig_open(setup)};

    for (size_t i = 0; i < PAGE; i++)
        rigs[i % 2].bytes[i] = 0;
    for (size_t i = 0; i < 2; i++) {
        ck_assert_int_eq(rig_flush(rigs[i], ALL_PAGES), 0);
        ck_assert_uint_eq(rig_pager(rigs[i])->counts.bytes_written, PAGE / 2);
        rig_close(rigs[i]);
    }
    ck_assert(memcmp(media.bytes, (uint8_t[ZF_PAGE_BYTES]){0}, PAGE) == 0);
}

ZF_TEST(a_sole_writer_sends_a_page_in_one_write)
{
    struct rig rig = rig_open((struct zf_pager_setup){.sole_writer = true});

    rig.bytes[10] = rig.bytes[500] = rig.bytes[1009] = 0;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(rig_pager(rig)->counts.writes, 1);
    ck_assert_uint_eq(rig_pager(rig)->counts.bytes_written, 1000);
    ck_assert(memcmp(media.bytes, (const void *)rig.bytes, PAGE) == 0);
    rig_close(rig);
}

ZF_TEST(bytes_beside_an_unaligned_mapping_are_neither_read_nor_written)
{
    struct rig rig = rig_open((struct zf_pager_setup){.offset = PAGE + 100, .length = PAGE});

    ck_assert_uint_eq(rig.bytes[99] | rig.bytes[PAGE + 100], 0);
    ck_assert_uint_eq(rig.bytes[100], rig_pattern(PAGE + 100));
    memset((void *)rig.bytes, 0xff, 2 * PAGE);
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(rig_pager(rig)->counts.bytes_written, PAGE);
    ck_assert_ptr_eq(memchr(media.bytes, 0xff, 4 * PAGE), media.bytes + PAGE + 100);
    ck_assert_ptr_eq(memrchr(media.bytes, 0xff, 4 * PAGE), media.bytes + 2 * PAGE + 99);
    rig_close(rig);
}

ZF_TEST(only_a_scan_reads_ahead)
{
    struct rig rig = rig_open((struct zf_pager_setup){0});

    for (size_t page = 0; page < 100; page += 10)
        (void)rig.bytes[page * PAGE];
    ck_assert_uint_eq(rig_pager(rig)->counts.pages_read, 10);
    ck_assert(memcmp((const void *)(rig.bytes + 200 * PAGE), media.bytes + 200 * PAGE,
                     (RIG_PAGES - 200) * PAGE) == 0);
    ck_assert_uint_lt(media.reads, 10 + 20);
    rig_close(rig);
}

ZF_TEST(a_flush_persists_what_eviction_wrote)
{
    struct rig rig = rig_open((struct zf_pager_setup){.resident_pages = 16});

    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    rig.bytes[0] = 0;
    for (size_t page = 1; page < 40; page++)
        (void)rig.bytes[page * PAGE];
    ck_assert_uint_eq(media.bytes[0], 0);
    ck_assert_uint_eq(media.persists, 0);

    media.persist_fails = true;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), ZF_ERR_MEDIA);
    media.persist_fails = false;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(media.persists, 2);
    rig_close(rig);
}

ZF_TEST_LOOP(random_use_matches_plain_memory_within_the_resident_limit, 2)
{
    static uint8_t model[100 * PAGE];
    const struct zf_pager_setup setup = {
        .length = sizeof(model), .resident_pages = 24, .sole_writer = _i};
    struct rig rig = rig_open(setup);
    unsigned seed = _i;

    memcpy(model, media.bytes, sizeof(model));
    for (unsigned step = 0; step < 1000; step++) {
        size_t size = rand_r(&seed) % (1U << rand_r(&seed) % 15) + 1;
        size_t at = rand_r(&seed) % (sizeof(model) - size);
        struct zf_pages pages = {at / PAGE, (at + size - 1) / PAGE + 1};
        int choice = rand_r(&seed) % 8;

        if (choice < 3) {
            memset(model + at, (int)step, size);
            memset((void *)(rig.bytes + at), (int)step, size);
        } else if (choice < 5) {
            ck_assert_int_eq((choice == 3 ? rig_flush : rig_refresh)(rig, pages), 0);
            ck_assert(memcmp(media.bytes + at, model + at, size) == 0);
        } else if (choice == 5) {
            ck_assert_int_eq(rig_prefetch(rig, pages, step % 2), 0);
        } else {
            ck_assert(memcmp((const void *)(rig.bytes + at), model + at, size) == 0);
            ck_assert_uint_le(rig_resident_pages(rig), setup.resident_pages);
        }
    }
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert(memcmp(media.bytes, model, sizeof(model)) == 0);
    rig_close(rig);
}

enum {
    ADDERS = 3,
    COUNTERS = 20,
    PASSES = 40,
    BURST = 500
};

static _Atomic unsigned adders_done;

static void *add_to_every_counter(void *bytes)
{
    for (size_t i = 0; i < (size_t)PASSES * COUNTERS * BURST; i++)
        ++*(_Atomic uint32_t *)((uint8_t *)bytes + i / BURST % COUNTERS * PAGE);
    adders_done++;
    return NULL;
}

ZF_TEST(no_store_is_lost_to_a_flush_refresh_or_eviction_beside_it)
{
    struct rig rig = rig_open((struct zf_pager_setup){.resident_pages = 16});
    pthread_t threads[ADDERS];
    uint32_t total;

    memset(media.bytes, 0, COUNTERS * PAGE);
    for (size_t i = 0; i < ADDERS; i++)
        pthread_create(&threads[i], NULL, add_to_every_counter, (void *)rig.bytes);
    for (unsigned round = 0; adders_done < ADDERS; round++) {
        ck_assert_int_eq((round % 4 ? rig_flush : rig_refresh)(rig, ALL_PAGES), 0);
        usleep(100);
    }
    for (size_t i = 0; i < ADDERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    for (size_t i = 0; i < COUNTERS; i++) {
        memcpy(&total, media.bytes + i * PAGE, sizeof(total));
        ck_assert_uint_eq(total, (size_t)ADDERS * PASSES * BURST);
    }
    rig_close(rig);
}

enum {
    CLEARED_PAGES = 64,
    SPINS_BETWEEN_STORES = 100,
};

static _Atomic bool cleared;

static void *clear_slowly(void *bytes)
{
    for (size_t i = 0; i < CLEARED_PAGES * PAGE; i++) {
        ((volatile uint8_t *)bytes)[i] = 0;
        for (volatile unsigned spins = 0; spins < SPINS_BETWEEN_STORES; spins++)
            continue;
    }
    cleared = true;
    return NULL;
}

/* Each byte is stored once, so no later store can make up for one that a comparison missed. */
ZF_TEST(a_store_cannot_slip_past_the_comparison)
{
    static const uint8_t zeros[CLEARED_PAGES * PAGE];
    struct rig rig = rig_open((struct zf_pager_setup){0});
    pthread_t thread;

    pthread_create(&thread, NULL, clear_slowly, (void *)rig.bytes);
    while (!cleared) {
        ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
        usleep(100);
    }
    pthread_join(thread, NULL);
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert(memcmp(media.bytes, zeros, sizeof(zeros)) == 0);
    rig_close(rig);
}

ZF_TEST(an_ordinary_account_prefetches_for_system_calls)
{
    const struct zf_pages pages = {3, 5};
    bool root = geteuid() == 0;
    int ends[2];

    ck_assert(!root || seteuid(NOBODY) == 0);

    struct rig rig = rig_open((struct zf_pager_setup){.resident_pages = 16});
    ck_assert(!root || seteuid(0) == 0);
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(rig_prefetch(rig, pages, false), 0);
    ck_assert_int_eq(write(ends[1], (const void *)(rig.bytes + 3 * PAGE), PAGE), PAGE);
    ck_assert_int_eq(rig_prefetch(rig, pages, true), 0);
    ck_assert_int_eq(read(ends[0], (void *)(rig.bytes + 4 * PAGE), PAGE), PAGE);
    ck_assert_int_eq(rig_flush(rig, pages), 0);
    ck_assert(memcmp(media.bytes + 3 * PAGE, media.bytes + 4 * PAGE, PAGE) == 0);

    ck_assert_int_eq(rig_prefetch(rig, (struct zf_pages){0, 9}, false), ZF_ERR_INVALID);
    rig_close(rig);
}

ZF_TEST(pages_leave_even_if_the_program_locks_its_memory)
{
    struct rig rig = rig_open((struct zf_pager_setup){.length = 8 * PAGE});

    ck_assert_int_eq(syscall(SYS_mlock2, rig.bytes, 8 * PAGE, MLOCK_ONFAULT), 0);
    ck_assert_uint_eq(rig.bytes[0], rig_pattern(0));
    media.bytes[0] = 0;
    ck_assert_int_eq(rig_refresh(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(rig.bytes[0], 0);
    rig_close(rig);
}
