/* The walker against hand-made Control Spaces, most of them broken. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "control/layout/directory.h"
#include "control/layout/dump.h"
#include "tests/support/unit.h"

static uint8_t image[0x4000];
static size_t bytes_read;

static bool read_image(ZF_UNUSED void *context, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    if (size > ZF_READER_MAX_BYTES)
        ck_abort_msg("a read of %zu bytes", size);
    if (address + size > sizeof(image))
        return zf_fail(error, "no answer");
    memcpy(bytes, image + address, size);
    bytes_read += size;
    return true;
}

static const struct zf_control_reader reader = {read_image, NULL};

static uint8_t *place(unsigned address, enum zf_layout_id id)
{
    zf_field_set(image + address, ZF_HEADER_Type, zf_layouts[id].type);
    zf_field_set(image + address, ZF_HEADER_Size, zf_layouts[id].bytes / ZF_POINTER_UNIT);
    return image + address;
}

/* A Core whose first free pointer leads to a structure at 0x200. */
static uint8_t *core_with(enum zf_layout_id id)
{
    memset(image, 0, sizeof(image));
    memcpy(place(0, ZF_LAYOUT_CORE) + ZF_FIELD_BYTE(ZF_CORE_ZUUID), zf_genz_uuid, ZF_UUID_BYTES);
    zf_field_set(image, ZF_CORE_StructPTR0, 0x20);
    return place(0x200, id);
}

static void expect_in_dump(const char *wanted)
{
    struct zf_error error;
    json_t *dump = zf_control_dump(&reader, &error);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    ck_assert_ptr_nonnull(dump);
    zf_control_dump_print(out, dump);
    fclose(out);
    ck_assert_msg(strstr(text, wanted), "the dump lacks '%s', and ends in:\n%s", wanted,
                  text + size - ZF_MIN(size, 400));
    free(text);
    json_decref(dump);
}

ZF_TEST(values_are_shown_by_name)
{
    core_with(ZF_LAYOUT_SWITCH);
    zf_field_set(image, ZF_CORE_CStatus_CState, ZF_CSTATE_UP);
    expect_in_dump("  CStatus                    CState=C-Up ThermStatus=Nominal\n");
    expect_in_dump("4813ea5f-074e-4be2-a355-a354145c9927");
    expect_in_dump("ComponentSwitch at 0x200, 112 bytes");
}

ZF_TEST(a_pointer_loop_is_reported)
{
    zf_field_set(core_with(ZF_LAYOUT_IFACE), ZF_IFACE_NextInterfacePTR, 0x20);
    expect_in_dump("Problem: Interface.NextInterfacePTR at 0x200 loops back to 0x200");
}

ZF_TEST(wrong_sizes_and_types_are_reported)
{
    zf_field_set(core_with(ZF_LAYOUT_DEST), ZF_HEADER_Size, 1);
    expect_in_dump("has Size 16 bytes, less than its 64");
    zf_field_set(image, ZF_CORE_Interface0PTR, 0x30);
    place(0x300, ZF_LAYOUT_PA);
    expect_in_dump("Core.Interface0PTR leads to 0x300, where there is no Interface structure");
    zf_field_set(image, ZF_CORE_CompErrSigPTR, 0x1000);
    expect_in_dump("cannot read 4 bytes at 0x10000: no answer");
}

ZF_TEST(a_huge_table_is_not_read)
{
    uint8_t *dest = core_with(ZF_LAYOUT_DEST);

    zf_field_set(dest, ZF_DEST_MaxRoutes, 4095);
    zf_field_set(dest, ZF_DEST_MSDTPTR, 0x100);
    expect_in_dump("the MSDT table at 0x1000 is too large to read");
}

ZF_TEST(only_the_ptes_of_grids_in_use_are_read)
{
    uint8_t *grid = core_with(ZF_LAYOUT_PAGE_GRID);

    zf_field_set(grid, ZF_PAGE_GRID_PGTableSz, 2);
    zf_field_set(grid, ZF_PAGE_GRID_PTESz, 128);
    zf_field_set(grid, ZF_PAGE_GRID_PTETableSz, 1000000);
    zf_field_set(grid, ZF_PAGE_GRID_PGBasePTR, 0x40);
    zf_field_set(grid, ZF_PAGE_GRID_PTEBasePTR, 0x100);
    zf_field_set(image + 0x410, ZF_GRID_ENTRY_PageCount, 2);
    zf_field_set(image + 0x410, ZF_GRID_ENTRY_BasePTEIdx, 100);
    image[0x1000 + 101 * 16] = 0x81;
    bytes_read = 0;
    expect_in_dump("16000000 bytes\n  [101] V=1 DATTR=0 WriteMode=0 LclDest=1 ADDR=0\n");
    ck_assert_uint_lt(bytes_read, 1024);
}

static uint8_t *directory_of(const char *name)
{
    uint8_t *directory = core_with(ZF_LAYOUT_DIRECTORY);
    struct zf_directory_entry entry = {.memory = "mem0", .address = 0x1000, .writable = true};

    memcpy(directory + ZF_FIELD_BYTE(ZF_DIRECTORY_VDUUID), zf_directory_uuid, ZF_UUID_BYTES);
    zf_field_set(directory, ZF_DIRECTORY_Capacity, 64);
    zf_field_set(directory, ZF_DIRECTORY_EntrySize, ZF_REGION_ENTRY_BYTES);
    zf_field_set(directory, ZF_DIRECTORY_TablePTR, 0x100);
    zf_field_set(directory, ZF_DIRECTORY_Count, 40);
    snprintf(entry.name, sizeof(entry.name), "%s", name);
    zf_directory_entry_encode(&entry, image + 0x1000 + 39 * ZF_REGION_ENTRY_BYTES);
    return directory;
}

ZF_TEST(names_stay_text)
{
    directory_of("größe\x1b[2J");
    expect_in_dump("[39] Name=größe?[2J Memory=mem0 Address=0x1000");
    directory_of("a\xff");
    expect_in_dump("Name=a? ");
}

ZF_TEST(a_client_reads_the_named_entries_of_the_directory)
{
    uint8_t *directory = directory_of("scratch");
    struct zf_directory_entry *entries;
    struct zf_error error;
    size_t count;

    ck_assert(zf_directory_read(&reader, &entries, &count, &error));
    ck_assert_uint_eq(count, 1);
    ck_assert_str_eq(entries[0].name, "scratch");
    ck_assert(entries[0].writable);
    free(entries);

    zf_field_set(directory, ZF_DIRECTORY_Count, 65);
    ck_assert(!zf_directory_read(&reader, &entries, &count, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "claims 65 entries"));
    core_with(ZF_LAYOUT_VENDOR);
    ck_assert(!zf_directory_read(&reader, &entries, &count, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "no directory"));
}

/* Random structures whose pointers all stay inside the image, so that they are followed. */
static void scramble(uint64_t *seed)
{
    const unsigned stride = ZF_ROUND_UP(ZF_LAYOUT_MAX_BYTES, 0x40), slots = sizeof(image) / stride;

    zf_random_fill(seed, image, sizeof(image));
    for (unsigned address = 0; address < slots * stride; address += stride) {
        enum zf_layout_id id = address ? zf_random_below(seed, ZF_LAYOUT_COUNT) : ZF_LAYOUT_CORE;
        uint8_t *bytes = place(address, id);

        if (zf_random_below(seed, 4) == 0)
            zf_field_set(bytes, ZF_HEADER_Size, zf_random_below(seed, 40));
        for (size_t i = 0; i < zf_layouts[id].row_count; i++)
            if (zf_layouts[id].rows[i].kind == ZF_ROW_POINTER)
                zf_field_set(bytes, zf_layouts[id].rows[i].field,
                             stride / ZF_POINTER_UNIT * zf_random_below(seed, slots));
    }
}

ZF_TEST(nonsense_is_survived)
{
    uint64_t seed = 7;

    for (int round = 0; round < 20; round++) {
        scramble(&seed);
        expect_in_dump("Problem: Core.ZUUID is not Gen-Z's");
    }
}
