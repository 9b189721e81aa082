/* Each time domain has a grandmaster of its own, and members that the manager can set up. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "control/topology/private.h"

#define refuse_domain(reader, index, key, ...) \
    zf_refuse(reader, zf_item_place((reader)->time_domains, index, key), __VA_ARGS__)

enum zf_clock_source zf_clock_source(const struct zf_clock_spec *clock)
{
    if (!clock->source || strcasecmp(clock->source, "realtime") == 0)
        return ZF_CLOCK_REALTIME;
    return strcasecmp(clock->source, "oscillator") == 0 ? ZF_CLOCK_OSCILLATOR : ZF_CLOCK_DEVICE;
}

/* So that files which differ only in the letter case of these words match. */
static void lower_keyword(const struct zf_clock_spec *clock)
{
    char *source = (char *)clock->source;

    if (!source || (zf_clock_source(clock) == ZF_CLOCK_DEVICE &&
                    strncasecmp(source, "nic:", strlen("nic:")) != 0))
        return;
    for (; *source && *source != ':'; source++)
        *source = (char)tolower((unsigned char)*source);
}

static bool check_source(struct zf_reader *reader, uint32_t index)
{
    const struct zf_clock_spec *clock = &reader->topology->components[index].clock;

    lower_keyword(clock);
    if (zf_clock_source(clock) != ZF_CLOCK_DEVICE || clock->source[0] == '/' ||
        strncmp(clock->source, "nic:", strlen("nic:")) == 0)
        return true;
    return zf_refuse(reader,
                     zf_yaml_get(zf_item_place(reader->components, index, "clock"), "source"),
                     "source: '%.80s' is no source of time; use 'realtime', 'oscillator', or a "
                     "PTP hardware clock such as /dev/ptp0 or nic:eth0",
                     clock->source);
}

static bool leads(const struct zf_time_domain_spec *domain, uint32_t component)
{
    return domain->grandmaster == component || domain->alternate == component;
}

/* Packets name a domain by its grandmaster, or failing that by its alternate. */
static bool check_overlap(struct zf_reader *reader, uint32_t index, uint32_t member,
                          const char *key)
{
    const struct zf_time_domain_spec *domains = reader->topology->time_domains;
    const struct zf_component_spec *spec = &reader->topology->components[member];

    for (uint32_t i = 0; leads(&domains[index], member) && i < index; i++)
        if (leads(&domains[i], member))
            return refuse_domain(reader, index, key,
                                 "'%s' is a grandmaster or alternate in both '%s' and '%s', but "
                                 "has only one time to give; choose another for one of them",
                                 spec->name, domains[i].name, domains[index].name);
    return __builtin_popcount(spec->time_domains) <= ZF_TOPOLOGY_MAX_MEMBERSHIPS ||
           refuse_domain(reader, index, key,
                         "'%s' passes the limit of %d time domains for one component; take it out "
                         "of one",
                         spec->name, ZF_TOPOLOGY_MAX_MEMBERSHIPS);
}

static bool enrol(struct zf_reader *reader, uint32_t index, uint32_t member, const char *key)
{
    struct zf_component_spec *spec = &reader->store->components[member];

    if (spec->direct)
        return refuse_domain(reader, index, key,
                             "'%s' is on a p2p64 link, where no manager reaches it; leave it out",
                             spec->name);
    if (!spec->managed)
        return refuse_domain(reader, index, key,
                             "'%s' is an external that is not 'managed', so the manager cannot set "
                             "up its time; add 'managed: true', or leave it out",
                             spec->name);
    if (spec->hidden)
        return refuse_domain(reader, index, key,
                             "'%s' is hidden from the fabric's manager, which sets time up; make "
                             "it 'visible', or leave it out",
                             spec->name);
    spec->time_domains |= 1U << index;
    return check_overlap(reader, index, member, key);
}

static bool check_domain(struct zf_reader *reader, uint32_t index)
{
    const struct zf_time_domain_spec *domain = &reader->topology->time_domains[index];
    const struct zf_component_spec *components = reader->topology->components;

    if (domain->alternate == domain->grandmaster)
        return refuse_domain(reader, index, "alternate",
                             "'%s' is the grandmaster of '%s' already; name another component as "
                             "the alternate, or remove the key",
                             components[domain->grandmaster].name, domain->name);
    for (uint32_t i = 0; i < domain->members.count; i++) {
        uint32_t member = domain->members.items[i];

        if (components[member].time_domains >> index & 1)
            return refuse_domain(reader, index, "members",
                                 "'%s' is listed twice in time domain '%s'; keep one",
                                 components[member].name, domain->name);
        if (!enrol(reader, index, member, "members"))
            return false;
    }
    return enrol(reader, index, domain->grandmaster, "grandmaster") &&
           (domain->alternate == ZF_NONE || enrol(reader, index, domain->alternate, "alternate"));
}

/* The domain without `members` takes everyone who is left. */
static bool enrol_the_rest(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    uint32_t open = ZF_NONE;

    for (uint32_t i = 0; i < topology->time_domain_count; i++) {
        if (topology->time_domains[i].has_members)
            continue;
        if (open != ZF_NONE)
            return refuse_domain(reader, i, NULL,
                                 "neither '%s' nor '%s' has 'members', and only one time domain "
                                 "can take everyone else; list the members of one",
                                 topology->time_domains[open].name, topology->time_domains[i].name);
        open = i;
    }
    for (uint32_t i = 0; open != ZF_NONE && i < topology->component_count; i++) {
        struct zf_component_spec *spec = &reader->store->components[i];

        if (!spec->time_domains && spec->managed && !spec->hidden)
            spec->time_domains = 1U << open;
    }
    return true;
}

bool zf_check_time(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;

    for (uint32_t i = 0; i < topology->component_count; i++)
        if (!check_source(reader, i))
            return false;
    if (topology->time_domain_count && topology->primary == ZF_NONE)
        return refuse_domain(reader, 0, NULL,
                             "time domains need a manager to set them up, and the file has none; "
                             "add 'manager: primary' to a bridge, or remove 'time'");
    if (topology->time_domain_count > ZF_TOPOLOGY_MAX_TIME_DOMAINS)
        return refuse_domain(reader, ZF_TOPOLOGY_MAX_TIME_DOMAINS, NULL,
                             "the file passes the limit of %d time domains",
                             ZF_TOPOLOGY_MAX_TIME_DOMAINS);
    for (uint32_t i = 0; i < topology->time_domain_count; i++)
        if (!check_domain(reader, i))
            return false;
    return enrol_the_rest(reader);
}
