/*
 * Files that zfab wrote and reads again: media, audit logs, firmware images and keys. The first
 * byte says which. Checksums and signatures are made good, so that what lies behind them is read.
 */
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/audit/reader.h"
#include "control/keys/manifest.h"
#include "control/layout/directory.h"
#include "control/space/media.h"
#include "control/space/space.h"
#include "dataplane/media/file.h"
#include "dataplane/wire/header.h"
#include "tests/fuzz/host/rig.h"
#include "tests/fuzz/host/words.h"

#define MEDIA_SIZE ZF_MIB

enum {
    HEADER_FIELDS_AT = 16, /* as docs/persistence.md has them */
    HEADER_FIELDS_SIZE = 40,
    CHECKSUM_SIZE = 16,
    CATALOG_LENGTH_AT = 24,
};

enum kind {
    MEDIA = 'm',
    MEDIA_TO_CUT = 'd', /* with --discard */
    IMAGE = 'i',
    KEY = 'k',
    /* Any other starts an audit log. */
};

static const char fabric[] = "components:\n"
                             "  host0: {kind: bridge, manager: primary}\n"
                             "  mem0: {kind: memory, size: 1MiB, file: media}\n"
                             "links: [[host0.0, mem0.0]]\n"
                             "regions:\n"
                             "  one: {memory: mem0, size: 64KiB, read-write: [host0]}\n"
                             "  two: {memory: mem0, size: 5000, read-write: [host0]}\n"
                             "  lent: {memory: mem0, size: 8KiB, lease: [host0]}\n";

static char *media_path, *key_path;
static struct zf_key_pair vendor;

typeof(fdatasync) __wrap_fdatasync;

int __wrap_fdatasync(int fd ZF_UNUSED)
{
    return 0;
}

static void write_at(int fd, const void *bytes, size_t size, uint64_t at)
{
    ck_assert_int_eq(pwrite(fd, bytes, size, (off_t)at), size);
}

/* The input has the header's fields, and then the catalog after its checksum. */
static void write_media(struct zf_fuzz_input input)
{
    struct zf_media_header usual = zf_media_header_new(MEDIA_SIZE);
    uint8_t header[ZF_MEDIA_HEADER_BYTES];
    int fd = open(media_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    zf_media_header_encode(&usual, header);
    zf_fuzz_fill(&input, header + HEADER_FIELDS_AT, HEADER_FIELDS_SIZE);
    crypto_generichash(header + sizeof(header) - CHECKSUM_SIZE, CHECKSUM_SIZE, header,
                       sizeof(header) - CHECKSUM_SIZE, NULL, 0);
    write_at(fd, header, sizeof(header), 0);

    size_t size = ZF_MAX(CHECKSUM_SIZE + input.size, (size_t)ZF_CATALOG_HEAD_BYTES);
    uint8_t *catalog = zf_alloc(size, 1);
    zf_fuzz_fill(&input, catalog + CHECKSUM_SIZE, size - CHECKSUM_SIZE);
    zf_store32(catalog + CATALOG_LENGTH_AT, size);
    crypto_generichash(catalog, CHECKSUM_SIZE, catalog + CHECKSUM_SIZE, size - CHECKSUM_SIZE, NULL,
                       0);
    write_at(fd, catalog, size, usual.catalog_at);
    ck_assert_int_eq(ftruncate(fd, (off_t)(usual.data_at + MEDIA_SIZE)), 0);
    ck_assert_int_eq(futimens(fd, (struct timespec[2]){0}), 0);
    free(catalog);
    close(fd);
}

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return !zf_space_read(space, address, bytes, size) || zf_fail(error, "refused");
}

/* What the file lists, which is nothing if it cannot be read. */
struct listing {
    struct zf_directory_entry *entries;
    size_t count;
};

static struct listing read_listing(void)
{
    struct listing listing = {0};
    struct zf_media_file file;
    struct zf_error error;

    if (zf_media_file_open(&file, media_path, MEDIA_SIZE, false, &error)) {
        zf_stored_regions_decode(zf_catalog_find(&file.catalog, ZF_CATALOG_REGIONS),
                                 &listing.entries, &listing.count, &error);
        zf_media_file_close(&file);
    }
    return listing;
}

static bool has_moved(const struct zf_directory_entry *entry, struct listing before)
{
    bool was_listed = false;

    for (size_t i = 0; i < before.count; i++) {
        if (!before.entries[i].size || strcmp(before.entries[i].name, entry->name) != 0)
            continue;
        if (before.entries[i].media_offset == entry->media_offset)
            return false;
        was_listed = true;
    }
    return was_listed;
}

static void assert_regions_are_in_place(struct listing before)
{
    struct zf_control_reader memory = {read_space, zf_node_hosted(rig.node, 1)->space};
    struct zf_directory_entry *entries;
    struct zf_error error;
    size_t count;

    ck_assert_msg(zf_directory_read(&memory, &entries, &count, &error), "%s", error.text);
    for (const struct zf_directory_entry *one = entries; one < entries + count; one++) {
        ck_assert_msg(!has_moved(one, before), "%s has moved", one->name);
        ck_assert_msg(one->size <= MEDIA_SIZE && one->media_offset <= MEDIA_SIZE - one->size,
                      "%s lies outside the media", one->name);
        for (const struct zf_directory_entry *other = entries; other < one; other++)
            ck_assert_msg(strcmp(one->name, other->name) == 0 ||
                              one->media_offset + one->size <= other->media_offset ||
                              other->media_offset + other->size <= one->media_offset,
                          "%s overlaps %s", one->name, other->name);
    }
    free(entries);
}

static void try_media(struct zf_fuzz_input input, const char *discard)
{
    struct zf_error error;
    struct stat status;

    write_media(input);

    struct listing before = discard ? (struct listing){0} : read_listing();
    if (!rig_start(rig_parse(fabric), discard, &error)) {
        rig_assert_printable(error.text, strlen(error.text));
        ck_assert_msg(stat(media_path, &status) == 0 && !status.st_mtime,
                      "a file was changed, and refused: %s", error.text);
        free(before.entries);
        return;
    }
    rig.has_disks = true;
    if (rig_wait())
        assert_regions_are_in_place(before);
    free(before.entries);
    json_decref(rig_call("{\"version\": 1, \"call\": \"show\", \"topic\": \"leases\"}"));
    json_decref(rig_call("{\"version\": 1, \"call\": \"show\", \"topic\": \"media\"}"));
    json_decref(rig_call("{\"version\": 1, \"call\": \"show\", \"topic\": \"regions\"}"));
    rig_stop();
}

static void take_entry(void *context ZF_UNUSED, const json_t *entry)
{
    static const struct zf_audit_filter all = {"red",  "grant", "region", "mem0",
                                               "reds", NULL,    "2026"};

    ck_assert(zf_audit_filter_matches(&(struct zf_audit_filter){0}, entry));
    if (zf_audit_filter_matches(&all, entry))
        ck_assert_str_eq(json_string_value(json_object_get(entry, "region")), "reds");
}

static void take_warning(void *context ZF_UNUSED, const char *text)
{
    rig_assert_printable(text, strlen(text));
}

static void try_audit_log(struct zf_fuzz_input input)
{
    struct zf_audit_reader reader = {take_entry, take_warning};
    FILE *file = fmemopen((void *)input.bytes, input.size, "r");
    struct zf_error error;

    if (!zf_audit_read(&reader, file, "log", &error))
        rig_assert_printable(error.text, strlen(error.text));
    json_decref(reader.runs);
    fclose(file);
}

/* It is judged as it is, and once more with the vendor's signature. */
static void try_image(struct zf_fuzz_input input)
{
    const size_t signed_size = offsetof(struct zf_manifest, signature);
    uint8_t *image = zf_copy(input.bytes, input.size);
    struct zf_manifest manifest;
    enum zf_image_result before = zf_manifest_read(image, input.size, NULL, &manifest);

    if (input.size >= sizeof(manifest))
        crypto_sign_detached(image + signed_size, NULL, image, signed_size, (uint8_t *)&vendor);
    if (zf_manifest_read(image, input.size, &vendor.public_key, &manifest) == ZF_IMAGE_OK) {
        ck_assert((before == ZF_IMAGE_OK) == (memcmp(image, input.bytes, input.size) == 0));
        zf_manifest_describes(&manifest, image + sizeof(manifest));
        ck_assert_ptr_nonnull(zf_image_kind_name(manifest.kind));
    }
    free(image);
}

static void try_key(struct zf_fuzz_input input)
{
    static const struct zf_key_format *const formats[] = {&zf_vendor_public_format,
                                                          &zf_identity_format};
    int fd = open(key_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct zf_error error;

    write_at(fd, input.bytes, input.size, 0);
    close(fd);
    for (size_t i = 0; i < ZF_COUNT(formats); i++) {
        uint8_t *key = zf_alloc(formats[i]->size, 1);

        if (zf_key_file_read(key_path, formats[i], key, &error))
            ck_assert_uint_gt(input.size, 2 * formats[i]->size);
        else
            rig_assert_printable(error.text, strlen(error.text));
        free(key);
    }
}

static void run(struct zf_fuzz_input input)
{
    struct zf_fuzz_input whole = input;
    enum kind kind = zf_fuzz_u8(&input);

    if (kind == MEDIA || kind == MEDIA_TO_CUT)
        try_media(input, kind == MEDIA_TO_CUT ? "one,two,lent,onf" : NULL);
    else if (kind == IMAGE)
        try_image(input);
    else if (kind == KEY)
        try_key(input);
    else if (whole.size)
        try_audit_log(whole);
}

static void start(void)
{
    media_path = zf_format("%s/media", zf_fuzz_scratch());
    key_path = zf_format("%s/key", zf_fuzz_scratch());
    zf_crypto_start();
    crypto_sign_seed_keypair(vendor.public_key.bytes, (uint8_t *)&vendor, (uint8_t[32]){1});
}

/* From the file that a node leaves, with some poison added. */
static void seed_media(void)
{
    static const uint64_t poison[] = {4096, 128};
    uint8_t header[ZF_MEDIA_HEADER_BYTES];
    struct zf_media_file file;
    struct zf_error error;
    size_t size;

    ck_assert_msg(rig_start(rig_parse(fabric), NULL, &error), "%s", error.text);
    rig.has_disks = true;
    for (unsigned tries = 0; !rig_wait(); tries++)
        ck_assert_uint_lt(tries, 1000);
    rig_stop();
    ck_assert_msg(zf_media_file_open(&file, media_path, MEDIA_SIZE, false, &error), "%s",
                  error.text);
    zf_catalog_put(&file.catalog, ZF_CATALOG_POISON, zf_copy(poison, sizeof(poison)),
                   sizeof(poison));
    zf_media_header_encode(&file.header, header);

    uint8_t *catalog = zf_catalog_encode(&file.catalog, 1, &size);
    for (unsigned cut = 0; cut <= 1; cut++) {
        zf_fuzz_put_u8(cut ? MEDIA_TO_CUT : MEDIA);
        zf_fuzz_put(header + HEADER_FIELDS_AT, HEADER_FIELDS_SIZE);
        zf_fuzz_seed(catalog + CHECKSUM_SIZE, size - CHECKSUM_SIZE);
    }
    free(catalog);
    zf_media_file_close(&file);
}

static void seed_key(const struct zf_key_format *format)
{
    char *line = zf_format("%czfab-%s-1 %0*d\n", KEY, format->name, 2 * (int)format->size, 7);

    zf_fuzz_seed_text(line);
    free(line);
}

static void seed(void)
{
    static const uint8_t payload[] = "firmware";
    struct zf_manifest manifest =
        zf_manifest_sign(&vendor, ZF_IMAGE_FOR_MEMORY, "2.0", payload, sizeof(payload));

    seed_media();
    words_seed_paragraphs("tests/samples/audit-v1.jsonl");
    zf_fuzz_put_u8(IMAGE);
    zf_fuzz_put(&manifest, sizeof(manifest));
    zf_fuzz_seed(payload, sizeof(payload));
    seed_key(&zf_vendor_public_format);
    seed_key(&zf_identity_format);
}

/* A media file's fields are moved by nothing, and set one at a time. */
static size_t mutate(uint8_t *bytes, size_t size, size_t room, uint64_t *random)
{
    static const uint64_t edges[] = {0, 1, 4096, 65536, MEDIA_SIZE, 1ULL << 32, 1ULL << 63};

    if (size < 1 + sizeof(uint64_t) || (bytes[0] != MEDIA && bytes[0] != MEDIA_TO_CUT))
        return words_mutate(bytes, size, room, random);
    zf_store64(bytes + 1 +
                   zf_random_below(random, (size - 1) / sizeof(uint64_t)) * sizeof(uint64_t),
               edges[zf_random_below(random, ZF_COUNT(edges))] -
                   zf_random_below(random, 2) * edges[zf_random_below(random, 3)]);
    return size;
}

ZF_FUZZ_TARGET(stored, .max_size = 4096, .brief_runs = 100, .start = start, .seed = seed,
               .run = run, .mutate = mutate)
