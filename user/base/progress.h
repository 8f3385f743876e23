/* One line on stderr that says how far the reading of a file has come. Only a terminal ever sees it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct shows nothing. */
struct progress {
	const char *what;
	int fd;
	uint64_t size; /* 0 for a pipe */
	uint64_t steps;
	int64_t due_ms;
	bool wanted, shown;
};

/* Borrows both. `what` is such as "reading run.rec", and need not be printable. */
struct progress progress_start(const char *what, int fd);
/* Cheap enough for each event. Work that ends within a third of a second shows nothing. */
void progress_step(struct progress *progress);
/* Wipes the line: before any other output, and at the end, as by AUTO(). A later step draws it again. */
void progress_clear(struct progress *progress);
