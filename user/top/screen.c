#include "top/screen.h"

#include "exporters/library.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>

#define FUNCTIONS(each)                                                                                \
	each(newterm) each(endwin) each(delscreen) each(tigetstr) each(cbreak) each(noecho) each(nonl) \
		each(keypad) each(nodelay) each(set_escdelay) each(curs_set) each(has_colors)          \
			each(start_color) each(use_default_colors) each(init_pair) each(getmaxx)       \
				each(getmaxy) each(werase) each(wmove) each(wattr_set) each(waddwstr)  \
					each(wrefresh) each(clearok) each(wgetch) each(flushinp)       \
						each(stdscr)

enum {
	ESCAPE_MS = 50, /* for which Esc may yet be the start of another key */
	ESCAPE = 0x1b,
	REDRAW = 'L' & 0x1f,
};

static struct {
	FUNCTIONS(LIBRARY_MEMBER)
} curses;

static SCREEN *screen;

static const struct {
	attr_t attributes;
	short colour; /* -1 for the terminal's own */
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { A_NORMAL, -1 },
	[STYLE_STRONG] = { A_BOLD, -1 },
	[STYLE_HEADING] = { A_BOLD | A_UNDERLINE, -1 },
	[STYLE_CURSOR] = { A_REVERSE, -1 },
	[STYLE_WARNING] = { A_BOLD, COLOR_MAGENTA },
	[STYLE_ALARM] = { A_BOLD, COLOR_RED },
};

static bool has_colours;

static void choose_colours(void)
{
	const char *refusal = getenv("NO_COLOR");

	has_colours = !(refusal && *refusal) && curses.has_colors() && curses.start_color() == OK &&
		      curses.use_default_colors() == OK;
	for (enum style style = STYLE_PLAIN + 1; has_colours && style < STYLE_COUNT; style++)
		curses.init_pair((short)style, looks[style].colour, -1);
}

int screen_open(struct buf *why)
{
	static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
	const int err = library_load("libncursesw.so.6", "libncursesw6", names, &curses, why);

	if (err < 0)
		return err;
	screen = curses.newterm(NULL, stdout, stdin);
	if (!screen || !curses.tigetstr("cup")) {
		buf_printf(why, "the terminal '%s' %s; try TERM=xterm, or --once", getenv("TERM") ?: "",
			   screen ? "cannot move its cursor" : "is unknown here");
		screen_close();
		return -ENOTTY;
	}
	curses.cbreak();
	curses.noecho();
	curses.nonl();
	curses.keypad(*curses.stdscr, true);
	curses.nodelay(*curses.stdscr, true);
	curses.set_escdelay(ESCAPE_MS);
	curses.curs_set(0);
	choose_colours();
	return 0;
}

void screen_close(void)
{
	if (!screen)
		return;
	curses.endwin();
	curses.delscreen(screen);
	screen = NULL;
}

struct canvas screen_canvas(void)
{
	return (struct canvas){ .width = curses.getmaxx(*curses.stdscr),
				.height = curses.getmaxy(*curses.stdscr) };
}

void screen_show(const struct canvas *canvas)
{
	WINDOW *window = *curses.stdscr;

	curses.werase(window);
	VEC_EACH(stroke, &canvas->strokes) {
		const enum style style = stroke->place.style;

		curses.wattr_set(window, looks[style].attributes, (short)(has_colours ? style : 0), NULL);
		if (curses.wmove(window, stroke->place.y, stroke->place.x) == OK)
			curses.waddwstr(window, stroke->text);
	}
	curses.wrefresh(window);
}

int screen_key(void)
{
	int key;

	while ((key = curses.wgetch(*curses.stdscr)) == KEY_RESIZE || key == REDRAW)
		curses.clearok(*curses.stdscr, true);
	switch (key) {
	case ERR:
		return PRESS_NONE;
	case '\r':
	case '\n':
	case KEY_ENTER:
		return PRESS_ENTER;
	case ESCAPE:
		return PRESS_ESCAPE;
	case KEY_UP:
		return PRESS_UP;
	case KEY_DOWN:
		return PRESS_DOWN;
	case KEY_PPAGE:
		return PRESS_PAGE_UP;
	case KEY_NPAGE:
		return PRESS_PAGE_DOWN;
	case KEY_HOME:
		return PRESS_HOME;
	case KEY_END:
		return PRESS_END;
	default:
		return key < KEY_MIN ? key : PRESS_OTHER;
	}
}

void screen_drop_keys(void)
{
	curses.flushinp();
}
