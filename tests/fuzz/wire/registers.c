/* Control Writes to any field of any component, and components that lie about what they hold. */
#include "control/layout/survey.h"
#include "control/space/map.h"
#include "dataplane/wire/control.h"
#include "tests/fuzz/wire/lab.h"
#include "tests/fuzz/wire/wrap.h"

enum {
    COMPONENTS = 12,
    AREAS = 128,
};

struct component {
    struct zf_space *space;
    uint64_t areas[AREAS]; /* their addresses */
    unsigned area_count;
    /* How its manager last wrote to it. */
    struct zf_control_request precedent;
    unsigned iface;
};

/* One field, in the structure or entry at `address`. */
struct place {
    struct component *component;
    uint64_t address;
    zf_control_field field;
};

struct registers {
    struct component components[COMPONENTS];
    unsigned count;
    struct lie {
        struct place place;
        struct change change;
    } lies[16];
    unsigned lie_count;
};

static void add_area(struct component *component, uint64_t address)
{
    struct zf_area area;

    if (!zf_area_find(component->space, address, &area))
        return;
    for (unsigned i = 0; i < component->area_count; i++) {
        if (component->areas[i] == area.address)
            return;
    }
    ck_assert_uint_lt(component->area_count, AREAS);
    component->areas[component->area_count++] = area.address;
}

static void find_areas(struct component *component)
{
    struct zf_control_reader reader = lab_reader(component->space);
    struct zf_survey survey;
    struct zf_error error;

    ck_assert_msg(zf_survey_take(&survey, &reader, &error), "%s", error.text);
    for (size_t i = 0; i < survey.count; i++) {
        const struct zf_surveyed *found = survey.structures[i];

        add_area(component, found->address);
        for (size_t row = 0; found->layout && row < found->layout->row_count; row++) {
            if (found->layout->rows[row].kind == ZF_ROW_POINTER)
                add_area(component, zf_pointer_get(found->bytes, found->layout->rows[row].field));
        }
    }
    zf_survey_release(&survey);
}

void registers_start(void)
{
    lab->registers = zf_alloc(1, sizeof(*lab->registers));
    for (uint32_t i = 0; i < lab->topology->component_count; i++) {
        if (!lab_hosted(i))
            continue;
        ck_assert_uint_lt(lab->registers->count, COMPONENTS);

        struct component *component = &lab->registers->components[lab->registers->count++];
        component->space = lab_hosted(i)->space;
        component->iface = ZF_SPACE_LOCAL;
        find_areas(component);
    }
}

/* Of a table, mostly the first entries: those of the CIDs and pages that are in use. */
static struct place find_entry(struct spot spot, struct zf_area *area)
{
    struct component *component =
        &lab->registers->components[spot.component % lab->registers->count];

    ck_assert(
        zf_area_find(component->space, component->areas[spot.area % component->area_count], area));

    uint64_t entries = area->size / area->entry_bytes;
    uint64_t entry = spot.entry < 0x8000   ? spot.entry % 8
                     : spot.entry < 0xe000 ? spot.entry % 64
                     : spot.entry < 0xf800 ? zf_mix64(spot.entry)
                                           : entries - 1;
    return (struct place){component, area->address + entry % entries * area->entry_bytes};
}

static zf_control_field choose_row(const struct zf_layout *layout, unsigned first, bool writable)
{
    const struct zf_layout_row *row = layout->rows;

    for (size_t i = 0; i < layout->row_count; i++) {
        row = &layout->rows[(first + i) % layout->row_count];
        if (row->kind != ZF_ROW_REGISTER && (!writable || row->access != ZF_ROW_RO))
            break;
    }
    return row->field;
}

static struct place find_field(const struct register_step *step, bool writable)
{
    struct zf_area area;
    struct place place = find_entry(step->spot, &area);

    if (area.type->layout >= ZF_LAYOUT_COUNT) {
        unsigned bytes = ZF_MIN(area.entry_bytes, step->row % 2 ? 8 : 2);

        place.address += step->row / 2 % (area.entry_bytes / bytes) * bytes;
        place.field = ZF_CONTROL_FIELD(0, 8 * bytes);
        return place;
    }

    zf_control_field field = choose_row(&zf_layouts[area.type->layout], step->row, writable);
    unsigned offset = ZF_FIELD_OFFSET(field), width = ZF_FIELD_WIDTH(field);
    if (width > 64) {
        offset += (step->row >> 8) % (width / 64) * 64;
        width = 64;
    }
    place.address += offset / 8;
    place.field = ZF_CONTROL_FIELD(offset % 8, width);
    return place;
}

static void change_field(uint8_t *bytes, zf_control_field field, struct change change)
{
    zf_field_set(bytes, field,
                 change_number(zf_field_get(bytes, field), ZF_FIELD_WIDTH(field), change));
}

static void tell_lies(const struct component *component, uint64_t address,
                      struct zf_space_response *response)
{
    uint8_t original[ZF_PACKET_MAX], payload[ZF_PAYLOAD_MAX];
    struct zf_response answer;

    memcpy(original, response->packet, response->size);
    if (!zf_parse_response(original, response->size, &answer) || !answer.size)
        return;
    answer.payload = memcpy(payload, answer.payload, answer.size);
    for (unsigned i = 0; i < lab->registers->lie_count; i++) {
        const struct lie *lie = &lab->registers->lies[i];
        uint64_t offset = lie->place.address - address;

        if (lie->place.component == component && offset < answer.size &&
            offset + ZF_FIELD_SPAN(lie->place.field) <= answer.size)
            change_field(payload + offset, lie->place.field, lie->change);
    }
    response->size = zf_build_response(response->packet, &answer);
}

WRAP(enum zf_drop, zf_space_execute, struct zf_space *space, unsigned iface, const uint8_t *packet,
     size_t size, uint64_t now, struct zf_space_response *response)
{
    enum zf_drop drop = __real_zf_space_execute(space, iface, packet, size, now, response);
    struct component *component = lab->registers->components;
    struct zf_control_request request;

    if (drop || !zf_control_parse_request(packet, size, &request))
        return drop;
    while (component->space != space)
        component++;
    if (request.header.opcode != ZF_OP_READ) {
        lab->rewired = true;
        component->precedent = request;
        component->iface = iface;
    } else if (lab->registers->lie_count && response->size) {
        tell_lies(component, request.address, response);
    }
    return drop;
}

/* A write of `payload`, or a read if that is NULL. */
static void access_in_band(const struct component *component, uint64_t address,
                           const uint8_t *payload, size_t size)
{
    struct zf_control_request request = component->precedent;
    struct zf_space_response response;
    uint8_t packet[ZF_PACKET_MAX];

    request.header.ocl = request.header.ocl ? request.header.ocl : ZF_OCL_CONTROL;
    request.header.opcode = payload ? ZF_OP_WRITE : ZF_OP_READ;
    request.address = address & ((UINT64_C(1) << ZF_CONTROL_ADDRESS_BITS) - 1);
    request.payload = payload;
    request.size = size;
    request.next_header = NULL;
    __real_zf_space_execute(component->space, component->iface, packet,
                            zf_control_build_request(packet, &request), lab->now, &response);
    if (response.size)
        check_packet(response.packet, response.size);
}

static void write_bytes(const struct component *component, uint64_t address, const uint8_t *bytes,
                        size_t size, uint8_t out_of_band)
{
    lab->rewired = true;
    if (out_of_band % 2)
        zf_space_write(component->space, address, bytes, size, lab->now);
    else
        access_in_band(component, address, bytes, ZF_MIN(size, ZF_PAYLOAD_MAX));
}

void registers_change(const struct register_step *step)
{
    struct place place = find_field(step, true);
    uint8_t bytes[2 * sizeof(uint64_t)] = {0};

    zf_space_read(place.component->space, place.address, bytes, ZF_FIELD_SPAN(place.field));
    change_field(bytes, place.field, step->change);
    write_bytes(place.component, place.address, bytes, ZF_FIELD_SPAN(place.field),
                step->out_of_band);
}

void registers_access(const struct access_step *step, struct zf_fuzz_input bytes)
{
    struct zf_area area;
    struct place place = find_entry(step->spot, &area);
    uint64_t address = place.address + step->offset % 512;
    uint8_t read[ZF_PAYLOAD_MAX];

    if (bytes.size)
        write_bytes(place.component, address, bytes.bytes, bytes.size, step->out_of_band);
    else if (step->out_of_band % 2)
        zf_space_read(place.component->space, address, read + UINT8_MAX - step->size,
                      step->size + 1);
    else
        access_in_band(place.component, address, NULL, step->size + 1);
}

void registers_lie(const struct register_step *step)
{
    struct registers *registers = lab->registers;

    if (registers->lie_count < ZF_COUNT(registers->lies))
        registers->lies[registers->lie_count++] =
            (struct lie){find_field(step, false), step->change};
}

void registers_stop_lying(void)
{
    lab->registers->lie_count = 0;
}
