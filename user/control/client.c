#include "control/client.h"

#include "door/client.h"
#include "kernel/pinned.h"
#include "sandbox/folder.h"
#include "why/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/un.h>

Control__Request control_request(Control__Command command)
{
	Control__Request request = CONTROL__REQUEST__INIT;

	request.version = CONTROL_VERSION;
	request.command = command;
	return request;
}

/* Why the door last failed. */
static char door_failure[256];

static bool takes_door(void)
{
	return getuid() != 0 && geteuid() != 0;
}

static int note_failure(int err, const char *why)
{
	(void)snprintf(door_failure, sizeof(door_failure), "%s", why);
	return err;
}

const char *control_failure(int err)
{
	return *door_failure ? door_failure : strerror(-err);
}

static int list_own_runs(struct arena *arena, warden_names *names)
{
	const char *why = "";
	char *ids = NULL;
	const int err = door_list(arena, &ids, &why);

	while (ids && *ids)
		VEC_PUSH(arena, names, strsep(&ids, "\n"));
	return note_failure(err, why);
}

static int send_through_door(const char *name, struct str request)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *why = "";

	if (strcmp(name, CONTROL_DAEMON) == 0)
		return note_failure(-EACCES, "only root may ask the daemon for that");

	const int fd = door_ask(name, request, &arena, &why);

	return fd == -ESRCH ? note_failure(-ENOENT, "") : note_failure(fd, why);
}

int control_list(struct arena *arena, warden_names *names)
{
	if (takes_door())
		return list_own_runs(arena, names);

	AUTO(folder_close)
	DIR *list = folder_list(AT_FDCWD, arena_printf(arena, "%s/" CONTROL_FOLDER, state_folder()));
	bool has_daemon = false;

	if (!list)
		return errno == ENOENT ? 0 : -errno;
	for (const char *name; (name = folder_next(list, DT_SOCK));) {
		if (strcmp(name, CONTROL_DAEMON) == 0)
			has_daemon = true;
		else if (!strchr(name, '.'))
			VEC_PUSH(arena, names, arena_printf(arena, "%s", name));
	}
	if (has_daemon)
		VEC_PUSH(arena, names, CONTROL_DAEMON);
	return 0;
}

int control_send(const char *name, Control__Request request)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	uint8_t packet[CONTROL_REQUEST_MOST];

	if (control__request__get_packed_size(&request) > sizeof(packet))
		return -E2BIG;

	const size_t size = control__request__pack(&request, packet);

	if (takes_door())
		return send_through_door(name, (struct str){ (const char *)packet, size });

	AUTO(close_fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s/" CONTROL_FOLDER "/%s", state_folder(),
		       name);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0) {
		if (errno != ECONNREFUSED)
			return -errno;
		/* A run that was killed. The daemon's name is used again. */
		if (strcmp(name, CONTROL_DAEMON) != 0) {
			AUTO(arena_free) struct arena arena = { 0 };

			unlink(address.sun_path);
			unlink(desk_path(name, &arena));
		}
		return -ENOENT;
	}
	return send(fd, packet, size, MSG_NOSIGNAL) < 0 ? -errno : move_fd(&fd);
}

int control_receive(int fd, struct buf *lines, int timeout_ms)
{
	static uint8_t packet[CONTROL_REPLY_MOST];

	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 0)
		return -ETIMEDOUT;

	const ssize_t size = recv(fd, packet, sizeof(packet), 0);

	if (size <= 0)
		return size < 0 && errno != ECONNRESET ? -errno : -EPIPE;

	Control__Reply *reply = control__reply__unpack(NULL, (size_t)size, packet);

	if (!reply)
		return -EBADMSG;

	const int status = reply->has_status ? (int)reply->status : 0;

	if (reply->line.len)
		buf_add(lines, reply->line.data, reply->line.len);
	control__reply__free_unpacked(reply, NULL);
	return status;
}

int control_ask(const char *name, Control__Request request, struct buf *lines, int timeout_ms)
{
	AUTO(close_fd) int fd = control_send(name, request);
	int status = MIN(fd, 0);

	while (!status)
		status = control_receive(fd, lines, timeout_ms);
	return status;
}

/* It has to load all its programs again. */
void control_ask_for_room(void)
{
	AUTO(buf_free) struct buf lines = { 0 };

	control_ask(CONTROL_DAEMON, control_request(CONTROL__COMMAND__MAKE_ROOM), &lines,
		    4 * CONTROL_TIMEOUT_MS);
}
