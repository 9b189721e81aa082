/* The terminal, through ncurses, which also restores it after SIGINT, SIGTERM and SIGTSTP. */
#include "control/cli/top.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_L = 12,
    ALARM_PAIR = 1,
    ESCAPE_DELAY_MS = 50,
};

struct zf_top_screen {
    SCREEN *terminal;
    struct zf_top_view *view;
    json_t *report;
    attr_t alarm;
    bool paused;
    bool typing; /* the filter */
};

struct zf_top_screen *zf_top_screen_open(struct zf_top_view *view)
{
    SCREEN *terminal = newterm(NULL, stdout, stdin);

    if (terminal && !tigetstr("cup")) {
        endwin();
        delscreen(terminal);
        return NULL;
    }
    if (!terminal)
        return NULL;

    struct zf_top_screen *screen = zf_alloc(1, sizeof(*screen));
    const char *no_colour = getenv("NO_COLOR");

    *screen = (struct zf_top_screen){terminal, view, .alarm = A_BOLD};
    if (has_colors() && !(no_colour && *no_colour)) {
        start_color();
        init_pair(ALARM_PAIR, COLOR_RED, use_default_colors() == OK ? -1 : COLOR_BLACK);
        screen->alarm |= COLOR_PAIR(ALARM_PAIR);
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    return screen;
}

void zf_top_screen_close(struct zf_top_screen *screen)
{
    endwin();
    delscreen(screen->terminal);
    json_decref(screen->report);
    free(screen);
}

static void draw_keys(const struct zf_top_screen *screen)
{
    const struct zf_top_view *view = screen->view;

    move(LINES - 1, 0);
    if (screen->typing) {
        printw("filter: %s_  (Enter keeps it, Esc clears it)", view->filter);
        return;
    }
    for (unsigned i = 0; i < ZF_TOP_PANES; i++) {
        attrset(i == view->pane ? A_REVERSE : A_NORMAL);
        printw("%u %s", i + 1, zf_top_pane_names[i]);
        attrset(A_NORMAL);
        addch(' ');
    }
    printw(" s sort  / filter  %s  q quit", screen->paused ? "p resume" : "p pause");
}

/* At the right of the title, where there is room. */
static void draw_settings(const struct zf_top_screen *screen, size_t title_length)
{
    const struct zf_top_view *view = screen->view;
    char *text =
        zf_format("%s%s%s%sby %s", screen->paused ? "PAUSED, " : "", view->filter[0] ? "only " : "",
                  view->filter, view->filter[0] ? ", " : "", zf_top_order_names[view->order]);

    if (title_length + strlen(text) < view->width)
        mvaddstr(0, (int)(view->width - strlen(text)), text);
    free(text);
}

static void draw(struct zf_top_screen *screen)
{
    const attr_t styles[] = {[ZF_TOP_PLAIN] = A_NORMAL,
                             [ZF_TOP_TITLE] = A_BOLD,
                             [ZF_TOP_HEADING] = A_REVERSE,
                             [ZF_TOP_IDLE] = A_DIM,
                             [ZF_TOP_ALARM] = screen->alarm};

    screen->view->width = COLS;
    screen->view->height = ZF_MAX(LINES - 1, 1);

    struct zf_top_page page = zf_top_page(screen->report, screen->view);
    erase();
    for (unsigned i = 0; i < page.count; i++) {
        attrset(styles[page.lines[i].style]);
        if (page.lines[i].style == ZF_TOP_HEADING)
            mvhline(i, 0, ' ' | A_REVERSE, COLS);
        mvaddstr(i, 0, page.lines[i].text);
    }
    attrset(A_NORMAL);
    draw_settings(screen, strlen(page.lines[0].text));
    if (LINES > 1)
        draw_keys(screen);
    refresh();
    zf_top_page_release(&page);
}

static void edit_filter(struct zf_top_screen *screen, int key)
{
    char *filter = screen->view->filter;
    size_t length = strlen(filter);

    if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == ESCAPE) {
        length = 0;
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(screen->view->filter)) {
        filter[length++] = (char)key;
    }
    filter[length] = '\0';
    screen->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
    screen->view->scroll = 0;
}

static void choose_pane(struct zf_top_view *view, unsigned pane)
{
    view->pane = pane % ZF_TOP_PANES;
    view->scroll = 0;
}

/* Only a single pane scrolls, and the longest is the likely one. */
static void scroll_by(struct zf_top_view *view, int64_t rows)
{
    if (view->pane == ZF_TOP_OVERVIEW && rows > 0)
        choose_pane(view, ZF_TOP_INTERFACES);
    else
        view->scroll = ZF_MIN(ZF_MAX(view->scroll + rows, 0), INT32_MAX);
}

/* False for the key that quits. */
static bool obey(struct zf_top_screen *screen, int key)
{
    struct zf_top_view *view = screen->view;
    int page = ZF_MAX(LINES - 8, 1);

    if (screen->typing || key == ESCAPE)
        edit_filter(screen, key);
    else if (key == 'q' || key == 'Q')
        return false;
    else if (key >= '1' && key < '1' + ZF_TOP_PANES)
        choose_pane(view, key - '1');
    else if (key == '\t' || key == KEY_RIGHT)
        choose_pane(view, view->pane + 1);
    else if (key == KEY_BTAB || key == KEY_LEFT)
        choose_pane(view, view->pane + ZF_TOP_PANES - 1);
    else if (key == KEY_DOWN || key == KEY_UP)
        scroll_by(view, key == KEY_DOWN ? 1 : -1);
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        scroll_by(view, key == KEY_NPAGE ? page : -page);
    else if (key == KEY_END || key == KEY_HOME)
        scroll_by(view, key == KEY_END ? INT32_MAX : -INT32_MAX);
    else if (key == 's')
        view->order = (view->order + 1) % ZF_TOP_ORDERS;
    else if (key == '/')
        screen->typing = true;
    else if (key == 'p' || key == ' ')
        screen->paused = !screen->paused;
    else if (key == CONTROL_L)
        clearok(stdscr, TRUE);
    return true;
}

bool zf_top_screen_show(struct zf_top_screen *screen, json_t *report, uint64_t deadline)
{
    if (!screen->paused || !screen->report) {
        json_decref(screen->report);
        screen->report = json_incref(report);
    }
    for (;;) {
        for (int key; (key = getch()) != ERR;)
            if (!obey(screen, key))
                return false;
        draw(screen);

        uint64_t now = zf_now();
        if (now >= deadline)
            return true;

        /* A change of size interrupts this. */
        struct pollfd keyboard = {.fd = STDIN_FILENO, .events = POLLIN};
        struct timespec timeout = zf_timespec(deadline - now);
        int ready = ppoll(&keyboard, 1, &timeout, NULL);
        if (ready == 0)
            return true;
        if (ready > 0 && keyboard.revents != POLLIN)
            return false;
    }
}
