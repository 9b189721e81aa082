#include "dataplane/engine/delay_line.h"

#include "base/clock.h"

static bool is_before(const struct zf_appointment *a, const struct zf_appointment *b)
{
    return a->due != b->due ? a->due < b->due : a->order < b->order;
}

struct zf_delayed *zf_delay_line_add(struct zf_delay_line *line, uint64_t due)
{
    struct zf_delayed *packet = line->free_slots;

    if (packet)
        line->free_slots = packet->next_free;
    else if (line->slots_used < ZF_DELAY_LINE_PACKETS)
        packet = &line->slots[line->slots_used++];
    else
        return NULL;

    struct zf_appointment added = {due, line->arrivals++, packet};
    uint32_t at = line->count++;
    for (; at > 0 && is_before(&added, &line->heap[(at - 1) / 2]); at = (at - 1) / 2)
        line->heap[at] = line->heap[(at - 1) / 2];
    line->heap[at] = added;
    return packet;
}

uint64_t zf_delay_line_due(const struct zf_delay_line *line)
{
    return line->count ? line->heap[0].due : ZF_NEVER;
}

struct zf_delayed *zf_delay_line_take(struct zf_delay_line *line)
{
    struct zf_delayed *first = line->heap[0].packet;
    struct zf_appointment last = line->heap[--line->count];
    uint32_t at = 0;

    for (uint32_t child = 1; child < line->count; at = child, child = 2 * at + 1) {
        if (child + 1 < line->count && is_before(&line->heap[child + 1], &line->heap[child]))
            child++;
        if (!is_before(&line->heap[child], &last))
            break;
        line->heap[at] = line->heap[child];
    }
    line->heap[at] = last;
    return first;
}

void zf_delay_line_free(struct zf_delay_line *line, struct zf_delayed *packet)
{
    packet->next_free = line->free_slots;
    line->free_slots = packet;
}
