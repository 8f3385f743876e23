/* Small helpers, and scope-bound ownership. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Calls release(&variable) when the variable leaves its scope. */
#define AUTO(release) __attribute__((cleanup(release)))

static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Takes a descriptor away from the variable that owns it. */
static inline int move_fd(int *fd)
{
	const int moved = *fd;

	*fd = -1;
	return moved;
}

static inline void free_text(char **text)
{
	free(*text);
	*text = NULL;
}
