/*
 * Reads a member's Service UUID and Vendor-Defined structures. It looks at externals, and at those
 * of our own components to which the file gives any; what it shows is only what it has read.
 */
#include <stdlib.h>

#include "base/random.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"

#define SERVICES_MAX 64

/* The UUIDs of our own Vendor-Defined structures, which are no news, start alike. */
static const uint8_t own_prefix[] = {0x7a, 0x66, 0xab};

uint64_t zf_service_digest(enum zf_rule_kind kind, const struct zf_rule *rule)
{
    uint64_t digest = zf_mix64((uint64_t)kind << 32 | rule->class << 1 | rule->has_uuid);

    digest = zf_mix64(digest + rule->data);
    digest = zf_mix64(digest + zf_load64(rule->uuid));
    return zf_mix64(digest + zf_load64(rule->uuid + sizeof(uint64_t)));
}

static enum zf_outcome begin(struct zf_member *member)
{
    const struct zf_sharing *known = member->sharing;

    if (!member->managed ||
        !(member->external || (known && (known->plan.declared || known->found))))
        return zf_job_end(member);

    struct zf_sharing *sharing = zf_sharing_of(member);

    /*
     * These structures come and go with the file, so what others have fetched may be out of date.
     */
    zf_optionals_free(sharing->optionals);
    sharing->optionals = NULL;
    sharing->service_count = 0;
    return ZF_NEXT;
}

static enum zf_outcome fetch(struct zf_member *member)
{
    static const enum zf_layout_id wanted[] = {ZF_LAYOUT_SERVICES, ZF_LAYOUT_VENDOR,
                                               ZF_LAYOUT_BARE_VENDOR};

    for (size_t i = 0; i < ZF_COUNT(wanted); i++)
        if (zf_optionals_fetch(member, &member->sharing->optionals, wanted[i]) == ZF_AGAIN)
            return ZF_AGAIN;
    return ZF_NEXT;
}

static const struct zf_structure *service_structure(const struct zf_member *member)
{
    return zf_optionals_get(member->sharing->optionals, ZF_LAYOUT_SERVICES, 0);
}

static size_t listed_count(const struct zf_member *member)
{
    const struct zf_structure *services = service_structure(member);

    if (!services || !zf_pointer_get(services->bytes, ZF_SERVICES_SUUIDPTR))
        return 0;
    return ZF_MIN(zf_field_get(services->bytes, ZF_SERVICES_SUUIDTableSz), (uint64_t)SERVICES_MAX);
}

/* The member's `buffer` gets the classes, and after them the UUIDs. */
static enum zf_outcome read_classes(struct zf_member *member)
{
    const struct zf_structure *services = service_structure(member);
    size_t count = listed_count(member);

    zf_member_buffer(member, count * (ZF_SERVICE_CLASS_BYTES + ZF_UUID_BYTES));
    if (count)
        zf_batch_read(&member->manager->channel, &member->work, services->pointer,
                      services->address + ZF_SERVICES_BYTES, member->buffer,
                      count * ZF_SERVICE_CLASS_BYTES);
    return ZF_NEXT;
}

static uint64_t class_get(const struct zf_member *member, size_t index, zf_control_field field)
{
    return zf_field_get(member->buffer + index * ZF_SERVICE_CLASS_BYTES, field);
}

static uint8_t *uuid_at(const struct zf_member *member, size_t index)
{
    return member->buffer + listed_count(member) * ZF_SERVICE_CLASS_BYTES + index * ZF_UUID_BYTES;
}

static enum zf_outcome read_uuids(struct zf_member *member)
{
    const struct zf_structure *services = service_structure(member);
    uint64_t offset = 0;

    for (size_t i = 0; i < listed_count(member); i++) {
        zf_batch_read(&member->manager->channel, &member->work,
                      zf_pointer_label(services, ZF_SERVICES_SUUIDPTR),
                      zf_pointer_get(services->bytes, ZF_SERVICES_SUUIDPTR) + offset,
                      uuid_at(member, i), ZF_UUID_BYTES);
        offset += ZF_UUID_BYTES +
                  class_get(member, i, ZF_SERVICE_CLASS_MaxSI) * ZF_SERVICE_INSTANCE_BYTES;
    }
    return ZF_NEXT;
}

static struct zf_found_service *add(struct zf_sharing *sharing, enum zf_rule_kind kind,
                                    const struct zf_structure *structure, const uint8_t *uuid)
{
    struct zf_found_service *found = ZF_APPEND(sharing->services, sharing->service_count);

    *found = (struct zf_found_service){kind, {.has_uuid = uuid}, structure->address};
    if (uuid)
        memcpy(found->says.uuid, uuid, ZF_UUID_BYTES);
    return found;
}

static void add_vendors(struct zf_sharing *sharing, enum zf_layout_id layout)
{
    const struct zf_structure *vendor;

    for (unsigned i = 0; (vendor = zf_optionals_get(sharing->optionals, layout, i)); i++) {
        const uint8_t *uuid = vendor->bytes + ZF_FIELD_BYTE(ZF_VENDOR_VDUUID);
        bool has_uuid = layout == ZF_LAYOUT_VENDOR;
        uint64_t data = zf_field_get(vendor->bytes, ZF_VENDOR_VdefData1);

        if (!has_uuid || memcmp(uuid, own_prefix, sizeof(own_prefix)) != 0)
            add(sharing, ZF_RULE_VENDOR, vendor, has_uuid ? uuid : NULL)->says.data = data;
    }
}

static enum zf_outcome record(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    for (size_t i = 0; i < listed_count(member); i++) {
        struct zf_found_service *found =
            add(sharing, ZF_RULE_SERVICE, service_structure(member), uuid_at(member, i));

        found->says.class = class_get(member, i, ZF_SERVICE_CLASS_Class);
        found->instances = class_get(member, i, ZF_SERVICE_CLASS_MaxSI);
    }
    add_vendors(sharing, ZF_LAYOUT_VENDOR);
    add_vendors(sharing, ZF_LAYOUT_BARE_VENDOR);
    sharing->found = 0;
    for (size_t i = 0; i < sharing->service_count; i++)
        sharing->found += zf_service_digest(sharing->services[i].kind, &sharing->services[i].says);
    zf_optionals_free(sharing->optionals);
    sharing->optionals = NULL;
    zf_member_buffer(member, 0);
    return ZF_NEXT;
}

zf_step *const zf_describe_steps[] = {begin, fetch, read_classes, read_uuids, record, NULL};

void zf_services_review(struct zf_member *member)
{
    const struct zf_sharing *sharing = member->sharing;

    if (sharing && !member->external && sharing->found != sharing->plan.declared)
        zf_member_schedule(member, ZF_JOB_DESCRIBE);
}

const struct zf_found_service *zf_manager_services(const struct zf_manager *manager,
                                                   uint32_t component, size_t *count)
{
    const struct zf_member *member = manager->members.items[component];

    *count = member->sharing && member->phase == ZF_UP ? member->sharing->service_count : 0;
    return *count ? member->sharing->services : NULL;
}
