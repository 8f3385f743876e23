#include "base/log.h"

#include "base/arena.h"
#include "base/escape.h"

#include <stdarg.h>

static struct {
	log_taker *take;
	void *context;
} diversion;

void log_divert(log_taker *take, void *context)
{
	diversion.take = take;
	diversion.context = context;
}

static PRINTF(2, 0) void write_line(int err, const char *format, va_list args)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf line = { 0 };

	buf_add_text(&line, LOG_PREFIX);
	buf_add_printable(&line, str_of(arena_vprintf(&arena, format, args)));
	if (err)
		buf_printf(&line, ": %s", strerror(-err));
	if (diversion.take) {
		diversion.take(str_slice(buf_str(&line), strlen(LOG_PREFIX), line.len), diversion.context);
		return;
	}
	buf_add_char(&line, '\n');
	write_all(STDERR_FILENO, buf_str(&line));
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(0, format, args);
	va_end(args);
}

int log_errno(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(err, format, args);
	va_end(args);
	return err;
}
