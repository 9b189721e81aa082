/*
 * An external holds the R-Key of another tenant's region, in a memory that they share. It tries
 * that key after every step, while the manager's packets are lost and the fabric changes around it.
 */
#include <stdlib.h>

#include "base/alloc.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/tenants.h"

#define COMPONENTS                                                                             \
    "fabric: permits\ncomponents:\n"                                                           \
    "  boss: {kind: bridge, manager: primary}\n  deputy: {kind: bridge, manager: secondary}\n" \
    "  sw0: {kind: switch}\n  red: {kind: bridge}\n  thief: {kind: bridge, cid: 99}\n"
#define LINKS "links: [[boss.0, sw0.0], [deputy.0, sw0.1], [red.0, sw0.2], [thief.0, sw0.3],\n"
#define PARTITIONS "partitions: {reds: [red, pool], blues: [thief, pool]"

static const char *const files[] = {
    COMPONENTS "  pool: {kind: memory, size: 1MiB}\n" LINKS "  [sw0.4, pool.0]]\n" PARTITIONS "}\n"
               "regions: {secret: {memory: pool, size: 4KiB, read-write: [red]},\n"
               "  own: {memory: pool, size: 4KiB, read-write: [thief]}}\n",

    COMPONENTS "  sw1: {kind: switch, subnet: 1}\n"
               "  pool: {kind: memory, subnet: 1, size: 1MiB}\n" LINKS
               "  [sw0.4, sw1.0], [sw1.1, pool.0]]\n" PARTITIONS "}\n"
               "regions: {secret: {memory: pool, size: 4KiB, read-write: [red]},\n"
               "  own: {memory: pool, size: 4KiB, read-write: [thief]}}\n",

    COMPONENTS "  pool: {kind: router, far_side: far}\n  far: {kind: router, subnet: 1}\n"
               "  mem: {kind: memory, subnet: 1, size: 1MiB}\n" LINKS
               "  [sw0.4, pool.0], [pool.1, far.1], [far.0, mem.0]]\n" PARTITIONS
               ", beyond: [far, mem]}\n"
               "regions: {a: {memory: mem, size: 4KiB, read-write: [far]},\n"
               "  b: {memory: mem, size: 4KiB, read-write: [far]},\n"
               "  secret: {memory: pool, size: 4KiB, presents: a, read-write: [red]},\n"
               "  own: {memory: pool, size: 4KiB, presents: b, read-write: [thief]}}\n",
};

static const uint64_t graffiti = 0x1122334455667788;
static bool is_managed;

/* The rig has no ports, so a bridge plays the external. */
static void make_external(struct zf_policy *policy)
{
    for (uint32_t i = 0; i < policy->component_count; i++) {
        struct zf_policy_component *thief = (struct zf_policy_component *)&policy->components[i];

        if (strcmp(thief->name, "thief") != 0)
            continue;
        thief->external = true;
        thief->managed = is_managed;
        thief->attached_serial = policy->components[rig_index("sw0")].serial;
        thief->attached_interface = 3;
    }
}

typeof(zf_manager_update) __real_zf_manager_update, __wrap_zf_manager_update;

void __wrap_zf_manager_update(struct zf_manager *manager, const struct zf_policy *next)
{
    struct zf_policy edited = *next;

    if (rig.edit_policy == make_external)
        make_external(&edited);
    __real_zf_manager_update(manager, &edited);
}

static struct zf_request write_of(const char *region)
{
    struct zf_request request = tenants_write_of("red", region, &graffiti);

    request.header.scid = 99;
    request.header.akey = tenants_akey("blues");
    request.header.dsid = rig.topology->components[rig_index("pool")].subnet;
    request.header.gc = request.header.dsid;
    return request;
}

static uint64_t first_word(const char *region)
{
    uint64_t word = 0;

    ck_assert_int_eq(
        rig_transfer(rig_index("red"), ZF_HOST_READ, region, 0, &word, sizeof(word)).status,
        ZF_HOST_OK);
    return word;
}

/* With the keys that the region had, and with those that it has now. */
static void steal_until_settled(const char *when, const struct zf_request *first)
{
    struct zf_request latest = *first;

    for (unsigned calm = 0; calm < 8;) {
        uint64_t writes = rig.writes;
        bool active = zf_manager_takes_orders(rig.manager);

        rig.loss = 15;
        rig_step(1);
        rig.loss = 0;
        if (active && rig_region("secret").mapped)
            latest = write_of("secret");
        tenants_inject("thief", &latest);
        rig.now += rig.writes == writes ? ZF_MILLISECOND : 0;
        calm = active && zf_manager_settled(rig.manager) ? calm + 1 : 0;
    }
    /* A component whose answers were lost is tried again. */
    rig_run_for(200 * ZF_MILLISECOND);
    rig_settle();
    ck_assert_msg(first_word("secret") != graffiti, "the thief wrote when %s", when);
}

static void check_own_region_works(void)
{
    struct zf_request own = write_of("own"), stolen = write_of("secret");
    uint64_t refused = tenants_drops("pool.0", ZF_DROP_NOT_GRANTED);

    ck_assert(tenants_inject("thief", &own));
    tenants_inject("thief", &stolen);
    ck_assert_uint_eq(tenants_drops("pool.0", ZF_DROP_NOT_GRANTED), refused + 1);
}

static void reset(const char *name)
{
    struct zf_request stolen = write_of("secret");

    rig_reset(rig_index(name));
    steal_until_settled(name, &stolen);
    check_own_region_works();
}

static void apply(const char *when, const char *file)
{
    struct zf_request stolen = write_of("secret");

    ck_assert_ptr_null(rig_apply(file));
    steal_until_settled(when, &stolen);
}

/* The memory hears of it only later, and has a route to it sooner than its permits. */
static void add_thief_while_pool_is_away(const char *file)
{
    struct zf_request stolen = write_of("secret");

    rig_set_link("pool.0", false);
    rig_settle();
    ck_assert_ptr_null(rig_apply(file));
    rig_run_for(ZF_SECOND);
    rig_set_link("pool.0", true);
    steal_until_settled("the memory came back", &stolen);
}

static void take_over(void)
{
    struct zf_request stolen = write_of("secret");

    pair_set_power(PRIMARY, false);
    rig.manager = pair_manager(SECONDARY);
    steal_until_settled("the standby took over", &stolen);
}

/* Each file, with a managed external and with another. */
ZF_TEST_LOOP(a_stolen_key_opens_nothing_at_any_moment, 6)
{
    const char *file = files[_i % ZF_COUNT(files)];
    char *ungranted = zf_strdup(pair_edit(file, "[thief]", "[red]"));
    char *apart = zf_strdup(pair_edit(ungranted, "[thief, pool]", "[thief]"));
    char *unlinked = zf_strdup(pair_edit(apart, " [thief.0, sw0.3],", ""));
    char *unlisted = zf_strdup(pair_edit(unlinked, "[thief]", "[deputy]"));

    is_managed = _i % 2;
    rig.random = _i;
    rig.edit_policy = make_external;
    rig_bring_up(pair_edit(unlisted, "  thief: {kind: bridge, cid: 99}\n", ""));
    /* The route to a whole subnet is there already, which makes the plain case the harder one. */
    if (file == files[1])
        apply("it was added", file);
    else
        add_thief_while_pool_is_away(file);
    check_own_region_works();

    apply("it left the partition", apart);
    apply("it joined the partition", file);
    check_own_region_works();
    reset("pool");
    take_over();
    check_own_region_works();
    free(ungranted);
    free(apart);
    free(unlinked);
    free(unlisted);
}
