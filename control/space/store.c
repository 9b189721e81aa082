#include "control/space/store.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"

struct zf_store_page {
    uint64_t number;
    uint8_t bytes[ZF_STORE_PAGE];
};

/* The slot that holds the page, or the empty one where it belongs. */
static struct zf_store_page **slot_of(const struct zf_store *store, uint64_t number)
{
    size_t index = zf_mix64(number) & (store->slot_count - 1);

    while (store->slots[index] && store->slots[index]->number != number)
        index = (index + 1) & (store->slot_count - 1);
    return &store->slots[index];
}

static struct zf_store_page *find_page(const struct zf_store *store, uint64_t address)
{
    return store->slots ? *slot_of(store, address / ZF_STORE_PAGE) : NULL;
}

bool zf_store_holds(const struct zf_store *store, uint64_t address)
{
    return find_page(store, address) != NULL;
}

static void grow(struct zf_store *store)
{
    struct zf_store old = *store;

    store->slot_count = ZF_MAX(16, 2 * old.slot_count);
    store->slots = zf_alloc(store->slot_count, sizeof(struct zf_store_page *));
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i])
            *slot_of(store, old.slots[i]->number) = old.slots[i];
    free(old.slots);
}

static void fill(uint8_t *bytes, uint64_t address, size_t size, uint32_t blank)
{
    size_t done = 0;

    if (!blank) {
        memset(bytes, 0, size);
        return;
    }
    for (; done < ZF_MIN(size, sizeof(blank)); done++)
        bytes[done] = (uint8_t)(blank >> (8 * ((address + done) % sizeof(blank))));
    for (; done < size; done *= 2)
        memcpy(bytes + done, bytes, ZF_MIN(done, size - done));
}

static struct zf_store_page *add_page(struct zf_store *store, uint64_t address, uint32_t blank)
{
    struct zf_store_page *page = zf_alloc(1, sizeof(*page));

    if (2 * ++store->page_count > store->slot_count)
        grow(store);
    page->number = address / ZF_STORE_PAGE;
    fill(page->bytes, 0, ZF_STORE_PAGE, blank);
    return *slot_of(store, page->number) = page;
}

static size_t within_page(uint64_t address, size_t size)
{
    return ZF_MIN(size, ZF_STORE_PAGE - address % ZF_STORE_PAGE);
}

void zf_store_read(const struct zf_store *store, uint64_t address, void *bytes, size_t size,
                   uint32_t blank)
{
    for (size_t done = 0, part; done < size; done += part, address += part) {
        const struct zf_store_page *page = find_page(store, address);

        part = within_page(address, size - done);
        if (page)
            memcpy((uint8_t *)bytes + done, page->bytes + address % ZF_STORE_PAGE, part);
        else
            fill((uint8_t *)bytes + done, address, part, blank);
    }
}

static bool is_blank(const uint8_t *bytes, uint64_t address, size_t size, uint32_t blank)
{
    uint8_t expected[ZF_STORE_PAGE];

    fill(expected, address, size, blank);
    return memcmp(bytes, expected, size) == 0;
}

void zf_store_write(struct zf_store *store, uint64_t address, const void *bytes, size_t size,
                    uint32_t blank)
{
    for (size_t done = 0, part; done < size; done += part, address += part) {
        const uint8_t *from = (const uint8_t *)bytes + done;
        struct zf_store_page *page = find_page(store, address);

        part = within_page(address, size - done);
        if (!page && is_blank(from, address, part, blank))
            continue;
        if (!page)
            page = add_page(store, address, blank);
        memcpy(page->bytes + address % ZF_STORE_PAGE, from, part);
    }
}

void zf_store_clear(struct zf_store *store)
{
    for (size_t i = 0; i < store->slot_count; i++)
        free(store->slots[i]);
    free(store->slots);
    *store = (struct zf_store){0};
}
