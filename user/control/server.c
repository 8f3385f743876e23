#include "control/server.h"

#include "base/escape.h"
#include "kernel/pinned.h"
#include "sandbox/clock.h"
#include "why/porch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/un.h>

enum {
	PATIENCE_MS = 5000,
	FOLLOWER_QUEUE_MOST = 1 << 20,
	FOLLOWERS_MOST = CONTROL_CLIENTS_MOST / 2,
};

/* It gets its name once it listens, so that a socket which refuses is known to be stale. */
static int listen_at(struct server *server, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s.new", path) >=
	    sizeof(address.sun_path))
		return -ENAMETOOLONG;
	unlink(address.sun_path);
	if (bind(server->listener, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(server->listener, SOMAXCONN) < 0 || rename(address.sun_path, path) < 0)
		return -errno;
	return 0;
}

int server_open(struct server *server, const char *name, request_handler *handler, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *folder = state_make_folder(&arena, CONTROL_FOLDER);

	if (!folder)
		return -errno;
	*server = (struct server){
		.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.path = strdup(arena_printf(&arena, "%s/%s", folder, name)),
		.handler = handler,
		.context = context,
	};
	for (size_t i = 0; i < CONTROL_CLIENTS_MOST; i++)
		server->clients[i].fd = -1;

	int err = server->path && server->listener >= 0 && server->epoll >= 0
			  ? listen_at(server, server->path)
			  : -errno;

	if (!err && epoll_ctl(server->epoll, EPOLL_CTL_ADD, server->listener,
			      &(struct epoll_event){ .events = EPOLLIN }) < 0)
		err = -errno;
	if (err < 0)
		server_close(server);
	return err;
}

/* A fork may hold the descriptor too, so closing it would not take it off the list. */
static void dismiss(struct server *server, struct client *client)
{
	epoll_ctl(server->epoll, EPOLL_CTL_DEL, client->fd, NULL);
	shutdown(client->fd, SHUT_RDWR);
	porch_hang_up(&client->fd);
	buf_free(&client->queue);
	free_text(&client->filter);
}

static void enqueue(struct client *client, const Control__Reply *reply)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const size_t size = control__reply__get_packed_size(reply);
	uint8_t *packet = arena_alloc(&arena, 1, size);

	control__reply__pack(reply, packet);
	buf_add(&client->queue, &size, sizeof(size));
	buf_add(&client->queue, packet, size);
}

/* A longer line goes in parts, of which only the last ends in a newline. */
void client_reply(struct client *client, struct str line)
{
	for (size_t at = 0; at < line.len; at += CONTROL_REPLY_MOST / 2) {
		Control__Reply reply = CONTROL__REPLY__INIT;

		reply.has_line = true;
		reply.line = (ProtobufCBinaryData){ MIN(line.len - at, (size_t)CONTROL_REPLY_MOST / 2),
						    (uint8_t *)line.data + at };
		enqueue(client, &reply);
	}
}

void client_say(struct client *client, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf line = { 0 };
	va_list args;

	va_start(args, format);
	buf_add_printable(&line, str_of(arena_vprintf(&arena, format, args)));
	va_end(args);
	buf_add_char(&line, '\n');
	client_reply(client, buf_str(&line));
}

void client_follow(struct client *client, const char *sandbox_id, bool wants_json)
{
	client->deadline = 0;
	client->wants_json = wants_json;
	client->filter = sandbox_id ? strdup(sandbox_id) : NULL;
}

static void flush(struct server *server, struct client *client)
{
	while (client->sent < client->queue.len) {
		size_t size;

		memcpy(&size, client->queue.data + client->sent, sizeof(size));
		if (send(client->fd, client->queue.data + client->sent + sizeof(size), size, MSG_NOSIGNAL) <
		    0) {
			if (errno != EAGAIN)
				dismiss(server, client);
			return;
		}
		client->sent += sizeof(size) + size;
	}
	buf_free(&client->queue);
	client->sent = 0;
	if (client->has_asked && client->deadline && !client->ticket)
		dismiss(server, client);
}

static void enqueue_status(struct client *client, Control__Status status)
{
	Control__Reply last = CONTROL__REPLY__INIT;

	last.has_status = true;
	last.status = status;
	enqueue(client, &last);
}

void client_defer(struct client *client, uint64_t ticket)
{
	client->ticket = ticket;
}

void server_conclude(struct server *server, uint64_t ticket, Control__Status status, const char *message)
{
	for (size_t i = 0; server->path && i < CONTROL_CLIENTS_MOST; i++) {
		struct client *client = &server->clients[i];

		if (client->fd < 0 || client->ticket != ticket)
			continue;
		client->ticket = 0;
		client_say(client, "%s", message);
		enqueue_status(client, status);
		flush(server, client);
	}
}

static size_t count_followers(const struct server *server)
{
	size_t count = 0;

	for (size_t i = 0; i < CONTROL_CLIENTS_MOST; i++)
		count += server->clients[i].fd >= 0 && !server->clients[i].deadline;
	return count;
}

static Control__Status answer(struct server *server, struct client *client, const uint8_t *packet,
			      size_t size)
{
	Control__Request *request =
		size <= CONTROL_REQUEST_MOST ? control__request__unpack(NULL, size, packet) : NULL;
	Control__Status status = CONTROL__STATUS__FAILED;

	if (size > CONTROL_REQUEST_MOST)
		client_say(client, "a request has at most %d bytes", CONTROL_REQUEST_MOST);
	else if (!request)
		client_say(client, "the request is malformed");
	else if (request->version != CONTROL_VERSION)
		client_say(client, "the request is of version %u, and this picket takes %d", request->version,
			   CONTROL_VERSION);
	else if (request->command == CONTROL__COMMAND__FOLLOW && count_followers(server) >= FOLLOWERS_MOST)
		client_say(client, "%d clients are following events already", FOLLOWERS_MOST);
	else if (request->command == CONTROL__COMMAND__FOLLOW && request->member &&
		 count_followers(server) >= FOLLOWERS_MOST / 2)
		client_say(client, "%d clients are following events already", FOLLOWERS_MOST / 2);
	else
		status = server->handler(client, request, server->context);
	if (request)
		control__request__free_unpacked(request, NULL);
	return status;
}

static void take_request(struct server *server, struct client *client)
{
	uint8_t packet[CONTROL_REQUEST_MOST];
	/* The connection may be a member's by now, and what is not read brings no descriptors along. */
	const ssize_t size = client->has_asked ? 0 : recv(client->fd, packet, sizeof(packet), MSG_TRUNC);

	if (size < 0 && errno == EAGAIN)
		return;
	if (size <= 0) {
		dismiss(server, client);
		return;
	}

	const Control__Status status = answer(server, client, packet, (size_t)size);

	if (!client->ticket)
		enqueue_status(client, status);
	client->has_asked = true;
	if (client->deadline)
		client->deadline = monotonic_ms() + (client->ticket ? CONTROL_DEFERRED_MS : PATIENCE_MS);
}

/* A free place, or else that of the client which has been slowest. */
static struct client *make_room(struct server *server)
{
	struct client *slowest = NULL;

	for (struct client *client = server->clients; client < server->clients + CONTROL_CLIENTS_MOST;
	     client++) {
		if (client->fd < 0)
			return client;
		if (client->deadline && (!slowest || client->deadline < slowest->deadline))
			slowest = client;
	}
	if (slowest)
		dismiss(server, slowest);
	return slowest;
}

static void admit(struct server *server)
{
	AUTO(close_fd) int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *client = fd < 0 ? NULL : make_room(server);
	struct epoll_event wait = { .events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = client };
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (client && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	    epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &wait) == 0)
		*client = (struct client){ .fd = move_fd(&fd),
					   .peer = peer,
					   .deadline = monotonic_ms() + PATIENCE_MS };
}

void server_poll(struct server *server)
{
	struct epoll_event events[CONTROL_CLIENTS_MOST + 1];
	const int count = server->path ? epoll_wait(server->epoll, events, ARRAY_SIZE(events), 0) : 0;
	bool has_callers = false;

	for (int i = 0; i < count; i++) {
		struct client *client = events[i].data.ptr;

		has_callers |= !client;
		if (client && client->fd >= 0 && events[i].events & ~EPOLLOUT)
			take_request(server, client);
		if (client && client->fd >= 0)
			flush(server, client);
	}
	for (size_t i = 0; server->path && i < CONTROL_CLIENTS_MOST; i++)
		if (server->clients[i].fd >= 0 && server->clients[i].deadline &&
		    !ms_until(server->clients[i].deadline))
			dismiss(server, &server->clients[i]);
	if (has_callers)
		admit(server);
}

void server_broadcast(struct server *server, const Feed__Record *record)
{
	for (size_t i = 0; server->path && i < CONTROL_CLIENTS_MOST; i++) {
		struct client *client = &server->clients[i];
		AUTO(buf_free) struct buf line = { 0 };

		if (client->fd < 0 || client->deadline || !client->has_asked ||
		    (client->filter && strcmp(client->filter, record->sandbox->id) != 0))
			continue;
		if (client->queue.len > FOLLOWER_QUEUE_MOST) {
			client->missed++;
			continue;
		}
		if (client->missed)
			buf_printf(&line,
				   client->wants_json ? "{\"missed\":%" PRIu64 "}\n"
						      : "(%" PRIu64 " events were not read in time)\n",
				   client->missed);
		client->missed = 0;
		(client->wants_json ? format_falco : format_text)(record, &(struct framing){ 0 }, &line);
		buf_add_char(&line, '\n');
		client_reply(client, buf_str(&line));
		flush(server, client);
	}
}

void server_close(struct server *server)
{
	if (!server->path)
		return;
	for (size_t i = 0; i < CONTROL_CLIENTS_MOST; i++)
		if (server->clients[i].fd >= 0)
			dismiss(server, &server->clients[i]);
	unlink(server->path);
	free_text(&server->path);
	close_fd(&server->listener);
	close_fd(&server->epoll);
}
