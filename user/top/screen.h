/* The terminal, through ncurses, which is loaded only now. A process has one. */
#pragma once

#include "top/canvas.h"

/* Past the characters, which stand for themselves. */
enum press {
	PRESS_NONE = 0x110000,
	PRESS_ENTER,
	PRESS_ESCAPE,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_OTHER,
};

/* On stdin and stdout. Gives a negative errno after appending the cause. */
int screen_open(struct buf *why);
/* Leaves the terminal as it was. */
void screen_close(void);
/* An empty canvas of the present size. */
struct canvas screen_canvas(void);
void screen_show(const struct canvas *canvas);
/* A character or an enum press. It does not wait, and takes note of a new size. */
int screen_key(void);
void screen_drop_keys(void);
