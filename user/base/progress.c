#include "base/progress.h"

#include "base/escape.h"
#include "base/log.h"
#include "sandbox/clock.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
	FIRST_MS = 333,
	EVERY_MS = 100,
	STEPS_A_LOOK = 256,
};

#define WIPE "\r\033[K"
/* A line that wrapped could not be wiped. */
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

struct progress progress_start(const char *what, int fd)
{
	const char *terminal = getenv("TERM");
	struct stat status;

	return (struct progress){
		.what = what,
		.fd = fd,
		.size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0,
		.due_ms = monotonic_ms() + FIRST_MS,
		.wanted = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
	};
}

static void draw(const struct progress *progress)
{
	AUTO(buf_free) struct buf line = { 0 };
	const off_t place = progress->size ? lseek(progress->fd, 0, SEEK_CUR) : -1;

	buf_add_text(&line, WIPE NO_WRAP LOG_PREFIX);
	if (place >= 0)
		buf_printf(&line, "%3" PRIu64 "%%, ",
			   MIN((uint64_t)place, progress->size) * 100 / progress->size);
	buf_printf(&line, "%" PRIu64 " events, ", progress->steps);
	buf_add_printable(&line, str_of(progress->what));
	buf_add_text(&line, WRAP);
	write_all(STDERR_FILENO, buf_str(&line));
}

void progress_step(struct progress *progress)
{
	if (!progress->wanted || ++progress->steps % STEPS_A_LOOK || monotonic_ms() < progress->due_ms)
		return;
	draw(progress);
	progress->shown = true;
	progress->due_ms = monotonic_ms() + EVERY_MS;
}

void progress_clear(struct progress *progress)
{
	if (progress->shown)
		write_all(STDERR_FILENO, str_of(WIPE));
	progress->shown = false;
}
