#include "base/printable.h"

#include <stdint.h>
#include <string.h>

/* Of the character at `text`; 0 if that is a control character, or is not UTF-8. */
static size_t printable_size(const uint8_t *text)
{
    /* The least that each size may encode. With two bytes, that leaves out the C1 controls. */
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};

    if (*text < 0x80)
        return *text >= ' ' && *text != 0x7f;
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;

    size_t size = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t character = *text & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        character = character << 6 | (text[i] & 0x3f);
    }
    if (character < least[size] || character > 0x10ffff)
        return 0;
    return character >= 0xd800 && character <= 0xdfff ? 0 : size;
}

void zf_make_printable(char *text, const char *kept)
{
    while (*text) {
        size_t size = printable_size((const uint8_t *)text);

        if (!size && !strchr(kept, *text))
            *text = '?';
        text += size ? size : 1;
    }
}
