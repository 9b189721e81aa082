#include "control/manager/optional.h"

#include <stdlib.h>

#include "control/layout/extension.h"
#include "control/manager/registers.h"

/* A chain that is longer is taken to loop, and followed no further. */
#define CHAIN_MAX 8

struct sighting {
    struct zf_label pointer;
    uint64_t address;
    uint8_t header[ZF_HEADER_BYTES];
};

struct zf_optionals {
    struct zf_structure extension; /* the last that was asked for; its address is 0 after that */
    uint8_t extension_bytes[ZF_EXTENSION_BYTES];
    unsigned chain_length;
    struct sighting sightings[ZF_CORE_FREE_POINTERS + CHAIN_MAX * (ZF_EXTENSION_FREE_POINTERS + 3)];
    size_t sighting_count;
    bool fetched[ZF_LAYOUT_COUNT];
    struct zf_structure **copies;
    size_t copy_count;
};

/* NULL if the pointer is not set, or leads to what was seen before. */
static struct sighting *sight(struct zf_optionals *optionals, const struct zf_structure *owner,
                              zf_control_field pointer)
{
    struct sighting *sighting = &optionals->sightings[optionals->sighting_count];

    if (!zf_pointer_get(owner->bytes, pointer))
        return NULL;
    for (size_t i = 0; i < optionals->sighting_count; i++)
        if (optionals->sightings[i].address == zf_pointer_get(owner->bytes, pointer))
            return NULL;
    optionals->sighting_count++;
    sighting->pointer = zf_pointer_label(owner, pointer);
    sighting->address = zf_pointer_get(owner->bytes, pointer);
    return sighting;
}

static void read_extension(struct zf_member *member, struct zf_optionals *optionals,
                           const struct zf_structure *owner, zf_control_field pointer)
{
    struct zf_label label = zf_pointer_label(owner, pointer);
    uint64_t address =
        optionals->chain_length++ < CHAIN_MAX ? zf_pointer_get(owner->bytes, pointer) : 0;

    optionals->extension =
        (struct zf_structure){address, optionals->extension_bytes, ZF_LAYOUT_EXTENSION, label};
    if (address)
        zf_batch_read(&member->manager->channel, &member->work, label, address,
                      optionals->extension_bytes, ZF_EXTENSION_BYTES);
}

/* The headers behind Core's free pointers are known already. */
static void begin(struct zf_member *member, struct zf_optionals *optionals)
{
    const struct zf_structure *core = member->parts[ZF_PART_CORE];

    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++) {
        struct sighting *sighting = sight(optionals, core, zf_core_free_pointers[i]);

        if (sighting)
            memcpy(sighting->header, member->headers[i], ZF_HEADER_BYTES);
    }
    read_extension(member, optionals, core, ZF_CORE_CompExtPTR);
}

static void follow_extension(struct zf_member *member, struct zf_optionals *optionals)
{
    const struct zf_layout *layout = &zf_layouts[ZF_LAYOUT_EXTENSION];
    struct zf_structure *extension = &optionals->extension;
    uint64_t size = zf_pointer_get(extension->bytes, ZF_HEADER_Size);

    if (zf_field_get(extension->bytes, ZF_HEADER_Type) != ZF_EXTENSION_TYPE)
        size = 0;
    if (size < ZF_EXTENSION_BYTES)
        memset(extension->bytes + size, 0, ZF_EXTENSION_BYTES - size);
    for (const struct zf_layout_row *row = layout->rows; row < layout->rows + layout->row_count;
         row++) {
        bool leads_on = row->kind == ZF_ROW_POINTER && row->target != ZF_LAYOUT_EXTENSION;
        struct sighting *found = leads_on ? sight(optionals, extension, row->field) : NULL;

        if (found && row->target == ZF_LAYOUT_ANY)
            zf_batch_read(&member->manager->channel, &member->work, found->pointer, found->address,
                          found->header, ZF_HEADER_BYTES);
        else if (found)
            zf_field_set(found->header, ZF_HEADER_Type, zf_layouts[row->target].type);
    }
    read_extension(member, optionals, extension, ZF_EXTENSION_NextCompExtPTR);
}

static void read_copy(struct zf_member *member, struct zf_optionals *optionals,
                      const struct sighting *sighting, enum zf_layout_id layout)
{
    struct zf_structure *copy = zf_alloc(1, sizeof(*copy));

    *copy = (struct zf_structure){sighting->address, zf_alloc(1, zf_layouts[layout].bytes), layout,
                                  sighting->pointer};
    *ZF_APPEND(optionals->copies, optionals->copy_count) = copy;
    zf_batch_read(&member->manager->channel, &member->work, copy->pointer, copy->address,
                  copy->bytes, zf_layouts[layout].bytes);
}

enum zf_outcome zf_optionals_fetch(struct zf_member *member, struct zf_optionals **kept,
                                   enum zf_layout_id layout)
{
    struct zf_optionals *optionals = *kept;

    if (!optionals) {
        *kept = zf_alloc(1, sizeof(**kept));
        begin(member, *kept);
        return ZF_AGAIN;
    }
    if (optionals->extension.address) {
        follow_extension(member, optionals);
        return ZF_AGAIN;
    }
    if (optionals->fetched[layout])
        return ZF_NEXT;
    optionals->fetched[layout] = true;
    for (size_t i = 0; i < optionals->sighting_count; i++)
        if (zf_field_get(optionals->sightings[i].header, ZF_HEADER_Type) == zf_layouts[layout].type)
            read_copy(member, optionals, &optionals->sightings[i], layout);
    return ZF_AGAIN;
}

struct zf_structure *zf_optionals_get(const struct zf_optionals *optionals,
                                      enum zf_layout_id layout, unsigned index)
{
    for (size_t i = 0; optionals && i < optionals->copy_count; i++)
        if (optionals->copies[i]->layout == layout && index-- == 0)
            return optionals->copies[i];
    return NULL;
}

struct zf_structure *zf_optional_find(const struct zf_member *member, enum zf_layout_id layout,
                                      bool (*matches)(const uint8_t *bytes))
{
    struct zf_structure *structure;

    for (unsigned i = 0; (structure = zf_optional(member, layout, i)); i++)
        if (matches(structure->bytes))
            break;
    return structure;
}

void zf_optionals_free(struct zf_optionals *optionals)
{
    if (!optionals)
        return;
    for (size_t i = 0; i < optionals->copy_count; i++) {
        free(optionals->copies[i]->bytes);
        free(optionals->copies[i]);
    }
    free(optionals->copies);
    free(optionals);
}
