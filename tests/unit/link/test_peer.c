/* Two ends of the link protocol, on a wire that the test owns. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "control/link/peer.h"
#include "control/link/setting.h"
#include "dataplane/wire/frame.h"
#include "tests/support/unit.h"

struct side {
    struct zf_self self;
    struct zf_peer peer;
    uint64_t due;
    size_t sent;
};

static struct side sides[2];
static uint64_t now = ZF_SECOND;

static struct {
    uint64_t seed;
    unsigned loss; /* percent; as many again are repeated */
    unsigned mtu;
    struct in_transit {
        uint64_t due;
        struct side *to;
        uint16_t link_id;
        struct zf_message message;
    } * messages;
    size_t count;
} wire = {.mtu = 9000};

static void send_message(void *context, uint16_t link_id, const struct zf_message *message,
                         unsigned mtu)
{
    struct side *from = context;
    int copies = (zf_random_below(&wire.seed, 100) >= wire.loss) +
                 (zf_random_below(&wire.seed, 100) < wire.loss);

    ck_assert(!mtu || (mtu >= ZF_MTU_MIN && mtu <= from->peer.config.mtu));
    from->sent++;
    for (; copies > 0 && mtu <= wire.mtu; copies--) {
        uint64_t delay = wire.loss ? zf_random_below(&wire.seed, 30 * ZF_MILLISECOND) : 0;

        *ZF_APPEND(wire.messages, wire.count) =
            (struct in_transit){now + delay, &sides[from == &sides[0]], link_id, *message};
    }
}

static void start(unsigned index, uint64_t incarnation, unsigned links)
{
    struct side *side = &sides[index];

    zf_peer_release(&side->peer);
    side->self.node = index ? "b" : "a";
    side->self.incarnation = incarnation;
    side->self.keepalive = 100 * ZF_MILLISECOND;
    side->due = 0;
    zf_peer_init(&side->peer, &(struct zf_peer_config){&side->self, "p", index ? "a" : "b", "p",
                                                       1 + index, 1500, send_message, side});
    for (unsigned i = 0; i < links; i++)
        zf_peer_add_link(&side->peer, i,
                         &(struct zf_message_link){1 + index, 2 - index, i, i, 10 * i + 1 + index});
}

static void deliver(const struct in_transit *item)
{
    struct zf_message_reader reader = {item->message.bytes, item->message.size};
    struct zf_message_record record;

    if (item->link_id)
        zf_peer_take_message(&item->to->peer, &reader);
    else if (zf_message_next(&reader, &record))
        zf_peer_take_hello(&item->to->peer, &record.hello, now);
    ck_assert(!reader.malformed);
    item->to->due = 0;
}

static void run_for(uint64_t duration)
{
    for (uint64_t end = now + duration; now < end; now += ZF_MILLISECOND) {
        for (size_t i = wire.count; i-- > 0;) {
            struct in_transit item = wire.messages[i];

            if (item.due <= now) {
                wire.messages[i] = wire.messages[--wire.count];
                deliver(&item);
            }
        }
        for (struct side *side = sides; side < sides + 2; side++) {
            if (side->due <= now)
                side->due = zf_peer_run(&side->peer, now);
        }
    }
}

static void expect_agreement(unsigned links)
{
    for (unsigned index = 0; index < 2; index++) {
        const struct zf_peer *peer = &sides[index].peer;

        ck_assert(zf_peer_is_usable(peer));
        for (unsigned i = 0; i < links; i++) {
            const struct zf_message_link *truth = &sides[!index].peer.links[i].ours;

            ck_assert(peer->links[i].heard && peer->links[i].acknowledged);
            ck_assert_uint_eq(peer->links[i].theirs.link_id, truth->link_id);
            ck_assert_uint_eq(peer->links[i].theirs.cid, truth->cid);
        }
    }
}

static void start_both(unsigned links)
{
    start(0, 1000, links);
    start(1, 2000, links);
}

static void apply_file(struct side *side, const uint32_t *successor, uint64_t digest)
{
    zf_peer_renumber_links(&side->peer, successor);
    side->self.file_version++;
    side->self.file_digest = digest;
    zf_peer_announce_file(&side->peer);
    side->due = 0;
}

ZF_TEST_LOOP(only_a_link_that_one_file_has_lost_goes_down_and_it_can_come_back, 10)
{
    const struct zf_peer *other = &sides[1].peer;

    wire.seed = _i;
    wire.loss = 20;
    start_both(3);
    run_for(2 * ZF_SECOND);

    uint64_t session = other->hello.session;
    sides[0].peer.links[2].ours.resets = 1;
    zf_peer_announce(&sides[0].peer, &sides[0].peer.links[2]);
    run_for(2 * ZF_SECOND);
    sides[1].peer.links[2].reset_is_wanted = false;
    apply_file(&sides[0], (const uint32_t[]){1, 0, ZF_NONE}, 7);
    if (_i % 2) {
        run_for(2 * ZF_SECOND);
        ck_assert(other->links[0].heard && other->links[1].heard && !other->links[2].heard);
        ck_assert(other->links[2].acknowledged);
        ck_assert_uint_eq(other->file.digest, 7);
    }
    apply_file(&sides[0], (const uint32_t[]){0, 1}, 0);
    zf_peer_add_link(&sides[0].peer, 2, &(struct zf_message_link){1, 2, 2, 2, 99});
    run_for(2 * ZF_SECOND);
    expect_agreement(3);
    ck_assert(!other->links[2].reset_is_wanted && !other->comparison.running);
    ck_assert_uint_eq(other->file.digest, 0);
    ck_assert_uint_eq(other->hello.session, session);
}

ZF_TEST(two_nodes_agree_at_once_and_then_say_little)
{
    start_both(1000);
    run_for(19 * ZF_MILLISECOND);
    expect_agreement(1000);
    ck_assert_uint_eq(sides[0].peer.probing.mtu, 1500);
    run_for(ZF_SECOND / 2);
    size_t before = sides[0].sent;
    run_for(10 * ZF_SECOND);
    ck_assert_uint_le(sides[0].sent - before, 20); /* a probe and an answer each second */
}

ZF_TEST_LOOP(they_agree_again_after_any_change_loss_or_restart, 10)
{
    wire.seed = _i;
    wire.loss = 25;
    start_both(12);
    for (unsigned round = 0; round < 60; round++) {
        unsigned index = zf_random_below(&wire.seed, 2);
        struct zf_peer *peer = &sides[index].peer;
        struct zf_peer_link *link = &peer->links[round % 12];

        link->ours.cid = round;
        zf_peer_announce(peer, link);
        if (round % 3 == 1) {
            zf_peer_lose(peer);
        } else if (round % 3 == 2) {
            start(index, 3000 + 100 * round, 12);
            run_for(sides[0].self.keepalive);
            zf_peer_lose(&sides[!index].peer); /* its worker has noticed the silence */
        }
        sides[0].due = sides[1].due = 0;
        run_for(3 * ZF_SECOND);
        expect_agreement(12);
    }
}

ZF_TEST(a_reset_is_asked_for_once_and_not_again_after_a_break)
{
    struct zf_peer *asker = &sides[0].peer;

    start_both(1);
    run_for(ZF_SECOND);
    asker->links[0].ours.resets++;
    zf_peer_announce(asker, &asker->links[0]);
    sides[0].due = 0;
    run_for(ZF_SECOND);
    ck_assert(sides[1].peer.links[0].reset_is_wanted);
    sides[1].peer.links[0].reset_is_wanted = false;
    zf_peer_lose(asker);
    sides[0].due = 0;
    run_for(ZF_SECOND);
    expect_agreement(1);
    ck_assert(!sides[1].peer.links[0].reset_is_wanted);
}

ZF_TEST(a_second_process_is_an_impostor_while_the_first_lives)
{
    start_both(1);
    run_for(ZF_SECOND);
    struct zf_message_hello hello = sides[0].peer.hello;
    hello.incarnation = hello.session = 9000;
    ck_assert_int_eq(zf_peer_take_hello(&sides[0].peer, &hello, now), ZF_GREETING_IGNORED);
    run_for(ZF_SECOND);
    ck_assert_int_eq(zf_peer_take_hello(&sides[0].peer, &hello, now), ZF_GREETING_IMPOSTOR);
    expect_agreement(1);
}

ZF_TEST_LOOP(a_narrow_hop_is_measured_exactly, 4)
{
    struct zf_error problem;
    char expected[32];

    wire.mtu = (const unsigned[]){1499, 1280, 576, 575}[_i];
    start_both(1);
    run_for(ZF_SECOND);
    ck_assert_int_eq(zf_peer_is_usable(&sides[0].peer), wire.mtu >= 576);
    ck_assert(zf_peer_mtu_problem(&sides[0].peer, &problem));
    snprintf(expected, sizeof(expected), wire.mtu >= 576 ? "MTU of %u," : "MTU below 576",
             wire.mtu);
    ck_assert_msg(strstr(problem.text, expected), "%s", problem.text);
    wire.mtu = 1500;
    run_for(3 * ZF_SECOND);
    ck_assert(!zf_peer_mtu_problem(&sides[0].peer, &problem));
    ck_assert_uint_eq(sides[0].peer.probing.mtu, 1500);
}

ZF_TEST_LOOP(a_hop_that_narrows_later_is_measured_too, 3)
{
    struct zf_error problem;

    start_both(1);
    run_for(ZF_SECOND);
    wire.mtu = (const unsigned[]){1499, 576, 575}[_i];
    for (unsigned tick = 0; tick < 3000; tick++) {
        run_for(ZF_MILLISECOND);
        ck_assert(zf_peer_is_usable(&sides[0].peer) || wire.mtu < 576);
    }
    ck_assert_uint_eq(sides[0].peer.probing.mtu, wire.mtu < 576 ? 0 : wire.mtu);
    ck_assert(zf_peer_mtu_problem(&sides[0].peer, &problem));
}

ZF_TEST(loss_is_not_taken_for_a_narrow_hop)
{
    start_both(1);
    run_for(ZF_SECOND);
    wire.loss = 10;
    for (unsigned tick = 0; tick < 10000; tick++) {
        run_for(10 * ZF_MILLISECOND);
        ck_assert_uint_eq(sides[0].peer.probing.mtu, 1500);
    }
}

ZF_TEST(files_that_differ_are_told_apart_by_name)
{
    static struct zf_topology_digest items[2][300];
    struct zf_error problem;

    for (unsigned index = 0; index < 2; index++) {
        for (unsigned i = 0; i < 300; i++)
            snprintf(items[index][i].name, sizeof(items[index][i].name), "component c%03u", i);
        sides[index].self.items = items[index];
        sides[index].self.file_digest = index;
    }
    items[1][150].digest = 1;
    sides[0].self.item_count = 300;
    sides[1].self.item_count = 299;
    wire.loss = 10;
    start(0, 1000, 2);
    start(1, 2000, 1);
    run_for(20 * ZF_SECOND);
    for (unsigned index = 0; index < 2; index++) {
        ck_assert(zf_peer_file_problem(&sides[index].peer, &problem));
        ck_assert_msg(strstr(problem.text, "differ in component c150, component c299 (only on a);"),
                      "%s", problem.text);
    }
    expect_agreement(1);
    ck_assert(!sides[0].peer.links[1].heard);
}

/* Its keys would come back with it, and with them every frame that was sealed in it. */
ZF_TEST(old_hellos_do_not_bring_back_a_session)
{
    struct zf_peer *peer = &sides[0].peer;

    start(0, 1000, 1);
    start(1, 2000, 1);
    run_for(ZF_SECOND);

    struct zf_message_hello first = peer->hello, later = first, other_life = first;
    ck_assert_uint_eq(first.peer_session, peer->session);
    later.session++;
    later.peer_session = 0;
    other_life.incarnation = other_life.session = 500;
    other_life.peer_session = 0;
    ck_assert_int_eq(zf_peer_take_hello(peer, &later, now), ZF_GREETING_ACCEPTED);
    ck_assert_int_eq(zf_peer_take_hello(peer, &other_life, now), ZF_GREETING_ACCEPTED);
    zf_peer_take_hello(peer, &first, now);
    ck_assert(!peer->established);
    run_for(ZF_SECOND);
    expect_agreement(1);
}

ZF_TEST_LOOP(a_keepalive_that_no_file_could_have_is_not_taken, 2)
{
    const uint64_t unsound = _i ? 3601 * ZF_SECOND : ZF_MILLISECOND - 1;

    start_both(1);
    sides[1].self.keepalive = unsound;
    run_for(ZF_SECOND);
    ck_assert(!sides[0].peer.established);

    sides[1].self.keepalive = 3600 * ZF_SECOND;
    run_for(ZF_SECOND);
    expect_agreement(1);

    sides[1].self.keepalive = unsound;
    apply_file(&sides[1], (const uint32_t[]){0}, 1);
    run_for(ZF_SECOND);
    ck_assert_uint_eq(sides[0].peer.file.keepalive, 3600 * ZF_SECOND);
}

ZF_TEST_LOOP(an_mtu_that_no_probe_could_have_had_is_not_believed, 4)
{
    const uint16_t mtus[] = {1, ZF_MTU_MIN - 1, 1501, UINT16_MAX};
    const struct zf_peer *other = &sides[1].peer;
    struct in_transit forged = {.to = &sides[0], .link_id = 1};

    wire.mtu = 0; /* so that the search is still on */
    start_both(1);
    run_for(10 * ZF_MILLISECOND);
    ck_assert(sides[0].peer.established);
    zf_message_add(&forged.message,
                   &(struct zf_message_record){ZF_MESSAGE_SESSION,
                                               .session = {other->session, other->hello.session}});
    zf_message_add(&forged.message,
                   &(struct zf_message_record){ZF_MESSAGE_PROBE_ACK, .probe = {mtus[_i]}});
    deliver(&forged);
    run_for(100 * ZF_MILLISECOND);
    ck_assert_uint_eq(sides[0].peer.probing.mtu, 0);

    wire.mtu = 1500;
    run_for(ZF_SECOND);
    expect_agreement(1);
}

ZF_TEST_LOOP(a_users_change_wins_over_any_setting_that_was_heard, 7)
{
    const uint64_t today = 1800000000 * ZF_SECOND;
    const uint64_t stamps[] = {
        1, today, today + 1, INT64_MAX, today + INT64_MAX + 1, UINT64_MAX - 1, UINT64_MAX};
    uint64_t stamp = stamps[_i];

    for (unsigned change = 0; change < 3; change++) {
        uint64_t next = zf_setting_after(stamp, today);

        ck_assert_msg(zf_setting_is_later(stamp, 0), "a node that restarts would not learn it");
        ck_assert(!zf_setting_is_later(0, stamp) && !zf_setting_is_later(stamp, stamp));
        ck_assert(zf_setting_is_later(next, stamp) && !zf_setting_is_later(stamp, next));
        stamp = next;
    }
    ck_assert_uint_eq(zf_setting_after(today - ZF_SECOND, today), today);
}
