/*
 * A hash table that lives in a region, and is used through an ordinary pointer. Any number of hosts
 * may read it, and one at a time may change it. A region of zeros is an empty table.
 *
 *     cc hash_table.c -o hash_table $(pkg-config --cflags --libs zfab)
 *     ./hash_table host0 scratch put colour green
 *     ./hash_table host1 scratch get colour
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zfab.h>

enum state {
    EMPTY,
    USED,
    DELETED
};

/* No pointers: each process has the table at another address. */
struct slot {
    uint8_t state;
    char key[63];
    char value[192];
};

struct table {
    struct slot *slots;
    size_t count;
};

_Noreturn static void die(const char *cause)
{
    fprintf(stderr, "hash_table: %s\n", cause);
    exit(1);
}

static void check(int code)
{
    if (code < 0)
        die(zf_last_error());
}

/* FNV-1a */
static uint64_t hash(const char *key)
{
    uint64_t sum = 0xcbf29ce484222325;

    for (; *key; key++)
        sum = (sum ^ (uint8_t)*key) * 0x100000001b3;
    return sum;
}

/* The key's slot, or else the first that could take it, or else NULL. */
static struct slot *probe(struct table table, const char *key)
{
    size_t home = hash(key) % table.count;
    struct slot *vacant = NULL;

    for (size_t step = 0; step < table.count; step++) {
        struct slot *slot = &table.slots[(home + step) % table.count];

        if (slot->state == USED && strncmp(slot->key, key, sizeof(slot->key)) == 0)
            return slot;
        if (slot->state != USED && !vacant)
            vacant = slot;
        if (slot->state == EMPTY)
            break;
    }
    return vacant;
}

static struct slot *find(struct table table, const char *key)
{
    struct slot *slot = probe(table, key);

    if (!slot || slot->state != USED)
        die("no such key");
    return slot;
}

static void put(struct table table, char **words)
{
    struct slot *slot = probe(table, words[0]);

    if (!slot)
        die("the table is full");
    if (strlen(words[0]) >= sizeof(slot->key) || strlen(words[1]) >= sizeof(slot->value))
        die("a key may have 62 bytes, and a value 191");
    snprintf(slot->key, sizeof(slot->key), "%s", words[0]);
    snprintf(slot->value, sizeof(slot->value), "%s", words[1]);
    /* Only a flush orders stores. With this one, a crash cannot leave half of a new entry. */
    check(zf_flush(slot, sizeof(*slot)));
    slot->state = USED;
    check(zf_flush(slot, sizeof(*slot)));
}

static void get(struct table table, char **words)
{
    struct slot copy = *find(table, words[0]);

    printf("%.*s\n", (int)sizeof(copy.value), copy.value);
}

static void delete_key(struct table table, char **words)
{
    find(table, words[0])->state = DELETED;
}

static void list(struct table table, char **words)
{
    (void)words;
    for (size_t i = 0; i < table.count; i++) {
        if (table.slots[i].state != USED)
            continue;

        struct slot copy = table.slots[i];
        printf("%.*s %.*s\n", (int)sizeof(copy.key), copy.key, (int)sizeof(copy.value), copy.value);
    }
}

/* Puts each line of the input: a key, a space, and a value. */
static void load(struct table table, char **words)
{
    char line[2 * sizeof(struct slot)];

    (void)words;
    while (fgets(line, sizeof(line), stdin)) {
        line[strcspn(line, "\n")] = '\0';

        char *space = strchr(line, ' ');
        if (!space)
            die("a line must have a key, a space and a value");
        *space = '\0';
        put(table, (char *[]){line, space + 1});
    }
}

static const struct command {
    const char *name;
    void (*run)(struct table table, char **words);
    int words;
    unsigned flags;
} commands[] = {
    {"put", put, 2, 0},           {"get", get, 1, ZF_MAP_READ_ONLY},
    {"delete", delete_key, 1, 0}, {"list", list, 0, ZF_MAP_READ_ONLY},
    {"load", load, 0, 0},
};

static const struct command *choose_command(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++)
        if (argc == 4 + commands[i].words && strcmp(argv[3], commands[i].name) == 0)
            return &commands[i];
    fputs("usage: hash_table BRIDGE REGION put KEY VALUE | get KEY | delete KEY | list | load\n",
          stderr);
    exit(2);
}

int main(int argc, char **argv)
{
    const struct command *command = choose_command(argc, argv);
    struct zf_host *host;
    struct zf_region *region;
    void *memory;

    check(zf_connect(NULL, argv[1], &host));
    check(zf_region_open(host, argv[2], 0, &region));
    check(zf_map(region, 0, zf_region_size(region), command->flags | ZF_MAP_PRINT_FATAL, &memory));

    struct table table = {memory, zf_region_size(region) / sizeof(struct slot)};
    if (!table.count)
        die("the region is too small");
    command->run(table, argv + 4);

    check(zf_unmap(memory));
    zf_region_close(region);
    zf_disconnect(host);
    return 0;
}
