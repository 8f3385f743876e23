#include "top/exchange.h"

#include "base/json.h"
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
	return json_lines_by(buf_str(&exchange->lines), "id");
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
