#include <pthread.h>

#include "dataplane/engine/refusals.h"
#include "dataplane/wire/header.h"
#include "tests/support/unit.h"

enum {
    ROUNDS = 100
};

static struct zf_refusal_table table;
static uint64_t by_source[ZF_CID_COUNT], untold;
static atomic_bool finished;

static void add_up(ZF_UNUSED void *context, const struct zf_refused *refused)
{
    if (refused->has_source && refused->iface == refused->scid % 7U)
        by_source[refused->scid] += refused->count;
    else if (refused->iface == ZF_REFUSAL_NO_IFACE)
        untold += refused->count;
}

static void *refuse_every_source(ZF_UNUSED void *context)
{
    uint8_t packet[16] = {0};

    for (unsigned i = 0; i < ROUNDS * ZF_CID_COUNT; i++) {
        unsigned scid = i % ZF_CID_COUNT;

        zf_store32(packet + 4, scid << 20);
        zf_refusals_count(&table, scid % 7, ZF_DROP_BAD_RKEY, packet, 1);
        zf_refusals_count(&table, scid % 7, ZF_DROP_LINK_DOWN, packet, 1);
    }
    finished = true;
    return NULL;
}

ZF_TEST(every_refusal_is_taken_once_and_none_is_blamed_on_another_sender)
{
    pthread_t worker;
    uint64_t told = 0;

    pthread_create(&worker, NULL, refuse_every_source, NULL);
    while (!finished)
        zf_refusals_take(&table, add_up, NULL);
    pthread_join(worker, NULL);
    zf_refusals_take(&table, add_up, NULL);
    for (unsigned scid = 0; scid < ZF_CID_COUNT; scid++) {
        ck_assert_uint_le(by_source[scid], ROUNDS);
        told += by_source[scid];
    }
    ck_assert_uint_gt(told, 0);
    ck_assert_uint_eq(told + untold, (uint64_t)ROUNDS * ZF_CID_COUNT);
}
