#include "control/cli/cells.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

unsigned zf_cells_put(FILE *out, const char *text, unsigned room)
{
    unsigned used = 0;

    for (size_t left = strlen(text); left;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
        int cells = length > left ? -1 : wcwidth(character);

        length = length > left ? 1 : length;
        if (used + abs(cells) > room)
            break;
        if (out)
            fwrite(cells < 0 ? "?" : text, 1, cells < 0 ? 1 : length, out);
        used += abs(cells);
        text += length;
        left -= length;
    }
    return used;
}

unsigned zf_cells_of(const char *text)
{
    return zf_cells_put(NULL, text, UINT_MAX);
}

void zf_cells_put_name(FILE *out, const char *name, unsigned width)
{
    if (zf_cells_of(name) <= width) {
        fprintf(out, "%*s", (int)(width - zf_cells_put(out, name, width)), "");
        return;
    }

    unsigned room = width - zf_cells_put(out, name, (width - 1) / 2) - 1;
    while (zf_cells_of(name) > room || (*name & 0xc0) == 0x80)
        name++;
    fputc('~', out);
    fprintf(out, "%*s", (int)(room - zf_cells_put(out, name, room)), "");
}
