#include "top/exchange.h"

#include "sandbox/clock.h"

#include <errno.h>

void exchange_start(struct exchange *exchange, const char *warden, Control__Request request)
{
	const int fd = control_send(warden, request);

	exchange_close(exchange);
	*exchange =
		(struct exchange){ .fd = MAX(fd, -1), .status = MIN(fd, 0), .started_ms = monotonic_ms() };
}

bool exchange_read(struct exchange *exchange)
{
	while (!exchange->status) {
		const int status = control_receive(exchange->fd, &exchange->lines, 0);

		if (status == -ETIMEDOUT || status == -EAGAIN || status == -EINTR)
			return false;
		exchange->status = status;
	}
	close_fd(&exchange->fd);
	return true;
}

json_t *exchange_rows(const struct exchange *exchange)
{
	json_t *rows = json_object();

	for (const char *line = buf_str(&exchange->lines).data; *line; line += *line == '\n') {
		const size_t len = strcspn(line, "\n");
		json_t *row = json_loadb(line, len, 0, NULL);
		const char *id = json_string_value(json_object_get(row, "id"));

		if (id)
			json_object_set(rows, id, row);
		json_decref(row);
		line += len;
	}
	return rows;
}

const char *exchange_message(const struct exchange *exchange, struct arena *arena)
{
	const char *lines = buf_str(&exchange->lines).data;

	if (exchange->status == -ENOENT || exchange->status == -EPIPE)
		return "its daemon or run has ended";
	if (exchange->status < 0)
		return strerror(-exchange->status);
	if (exchange->status == CONTROL__STATUS__NOTHING)
		return "it has gone";
	return arena_printf(arena, "%.*s", (int)strcspn(lines, "\n"), lines);
}

void exchange_close(struct exchange *exchange)
{
	close_fd(&exchange->fd);
	buf_free(&exchange->lines);
	*exchange = EXCHANGE_NONE;
}
