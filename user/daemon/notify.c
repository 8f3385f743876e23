#include "daemon/notify.h"

#include "base/escape.h"
#include "base/log.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>

enum {
	SEND_SECONDS = 5,
};

static uint64_t number_in(const char *variable)
{
	return strtoull(getenv(variable) ?: "", NULL, 10);
}

static int open_socket(struct notifier *notifier, const char *name)
{
	const struct timeval patience = { .tv_sec = SEND_SECONDS };
	const size_t len = strlen(name);

	if ((*name != '/' && *name != '@') || len >= sizeof(notifier->address.sun_path))
		return -EINVAL;

	AUTO(close_fd) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
		return -errno;
	*notifier =
		(struct notifier){ .address.sun_family = AF_UNIX,
				   .address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len),
				   .fd = move_fd(&fd) };
	memcpy(notifier->address.sun_path, name, len);
	if (*name == '@')
		notifier->address.sun_path[0] = '\0';
	if (!getenv("WATCHDOG_PID") || number_in("WATCHDOG_PID") == (uint64_t)getpid())
		notifier->watchdog_us = number_in("WATCHDOG_USEC");
	return 0;
}

int notify_open(struct notifier *notifier)
{
	const char *name = getenv("NOTIFY_SOCKET");
	const int err = name && *name ? open_socket(notifier, name) : 0;

	if (err < 0)
		return log_errno(err, "cannot use NOTIFY_SOCKET=%s", name);
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
	return 0;
}

void notify_close(struct notifier *notifier)
{
	if (notifier->address_size)
		close(notifier->fd);
	*notifier = (struct notifier){ 0 };
}

/* The socket is not connected, since systemd binds a new one when it executes itself again. */
static void tell(const struct notifier *notifier, const struct buf *message)
{
	if (notifier->address_size && message->len)
		TEMP_FAILURE_RETRY(sendto(notifier->fd, message->data, message->len, MSG_NOSIGNAL,
					  (const struct sockaddr *)&notifier->address,
					  notifier->address_size));
}

/* A newline would start another assignment, and systemd drops a status that is cut within a character. */
static void add_status(struct notifier *notifier, const char *status, struct buf *message)
{
	AUTO(buf_free) struct buf line = { 0 };

	buf_add_printable(&line, str_of(status));

	const char *text = buf_str(&line).data;
	size_t len = MIN(line.len, sizeof(notifier->status) - 1);

	while (((unsigned char)text[len] & 0xc0) == 0x80)
		len--;
	if (str_is((struct str){ text, len }, notifier->status))
		return;
	memcpy(notifier->status, text, len);
	notifier->status[len] = '\0';
	buf_printf(message, "STATUS=%s\n", notifier->status);
}

/* This also starts the watchdog's time anew. */
static void add_patience(const struct notifier *notifier, uint64_t least_us, struct buf *message)
{
	if (notifier->watchdog_us)
		buf_printf(message, "WATCHDOG_USEC=%" PRIu64 "\n", MAX(notifier->watchdog_us, least_us));
}

void notify_ready(struct notifier *notifier, const char *status)
{
	AUTO(buf_free) struct buf message = { 0 };

	buf_add_text(&message, "READY=1\n");
	add_patience(notifier, 0, &message);
	add_status(notifier, status, &message);
	tell(notifier, &message);
}

void notify_reloading(struct notifier *notifier)
{
	AUTO(buf_free) struct buf message = { 0 };

	buf_printf(&message, "RELOADING=1\nMONOTONIC_USEC=%" PRId64 "\n", monotonic_us());
	add_patience(notifier, NOTIFY_RELOAD_SECONDS * UINT64_C(1000000), &message);
	add_status(notifier, "Reloading; the last good policy is in force", &message);
	tell(notifier, &message);
}

void notify_alive(struct notifier *notifier, const char *status)
{
	AUTO(buf_free) struct buf message = { 0 };

	if (notifier->watchdog_us)
		buf_add_text(&message, "WATCHDOG=1\n");
	add_status(notifier, status, &message);
	tell(notifier, &message);
}

void notify_stopping(struct notifier *notifier)
{
	AUTO(buf_free) struct buf message = { 0 };

	buf_add_text(&message, "STOPPING=1\n");
	add_status(notifier, "Stopped; the policy stays in force until 'picket disarm'", &message);
	tell(notifier, &message);
}
