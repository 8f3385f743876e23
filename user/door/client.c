#include "door/client.h"

#include "sandbox/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

enum {
	PATIENCE_SECONDS = 30,
	RETRY_MS = 50,
};

struct visit {
	struct arena *arena;
	struct door_request request;
	struct str rest;
	int socket, brought;
	char *text; /* of the last answer */
};

static void visit_close(struct visit *visit)
{
	close_fd(&visit->socket);
	close_fd(&visit->brought);
}

static int set_patience(int socket, time_t seconds)
{
	const struct timeval patience = { .tv_sec = seconds };

	return setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
			       setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0
		       ? -errno
		       : 0;
}

static int knock(struct visit *visit)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", door_path(visit->arena));
	/* On tracepoint a connection that fails is reported as if the fence had refused it. */
	if (access(address.sun_path, F_OK) < 0)
		return -errno;
	visit->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (visit->socket < 0 || set_patience(visit->socket, PATIENCE_SECONDS) < 0 ||
	    TEMP_FAILURE_RETRY(connect(visit->socket, (const struct sockaddr *)&address, sizeof(address))) <
		    0)
		return errno == ECONNREFUSED ? -ENOENT : errno == EAGAIN ? -ETIMEDOUT : -errno;
	return 0;
}

static int expect(struct visit *visit, enum door_status wanted)
{
	struct door_answer answer;
	const size_t room = sizeof(answer) + DOOR_TEXT_MOST;
	char *packet = arena_alloc(visit->arena, 1, room + 1);

	close_fd(&visit->brought);

	ssize_t size = door_receive(visit->socket, packet, room, &visit->brought, 1);

	/* If the door has left a request unread, the reset comes ahead of its refusal. */
	if (size == -ECONNRESET)
		size = door_receive(visit->socket, packet, room, &visit->brought, 1);
	if (size <= 0)
		return size == -EAGAIN ? -ETIMEDOUT : (int)size ?: -ECONNRESET;
	memcpy(&answer, packet, sizeof(answer));
	if ((size_t)size < sizeof(answer) || answer.version != DOOR_VERSION)
		return -EPROTO;
	visit->text = packet + sizeof(answer);
	visit->request.challenge = answer.challenge;
	if (answer.status == wanted)
		return 0;
	if (answer.status == DOOR_KNOWS_NO_RUN)
		return -ESRCH;
	return answer.status == DOOR_IS_BUSY ? -EBUSY : answer.status == DOOR_REFUSES ? -EACCES : -EPROTO;
}

static int try_once(struct visit *visit)
{
	visit_close(visit);
	visit->text = NULL;

	const int err = knock(visit) ?: expect(visit, DOOR_GREETS);

	if (err < 0)
		return err;
	/* If this fails the door has hung up, and may have said why. */
	(void)door_send(visit->socket, (struct str){ (const char *)&visit->request, sizeof(visit->request) },
			visit->rest, NULL, 0);
	return expect(visit, DOOR_OPENS);
}

static int pay(struct visit *visit, enum door_verb verb, const char **why)
{
	const int64_t deadline = monotonic_ms() + (PATIENCE_SECONDS * INT64_C(1000));
	int err;

	visit->socket = visit->brought = -1;
	visit->request.version = DOOR_VERSION;
	visit->request.verb = (uint8_t)verb;
	while ((err = try_once(visit)) == -EBUSY && ms_until(deadline))
		poll(NULL, 0, RETRY_MS);
	if (err < 0 && visit->text && *visit->text)
		*why = visit->text;
	else if (err == -ENOENT)
		*why = "no daemon is running";
	else if (err == -EPROTO)
		*why = "the daemon is of another version of picket";
	else if (err < 0)
		*why = arena_printf(visit->arena, "the daemon does not answer at %s: %s",
				    door_path(visit->arena), strerror(-err));
	return err;
}

int door_connect(struct arena *arena, const char **why)
{
	AUTO(visit_close) struct visit visit = { .arena = arena };
	const int err = pay(&visit, DOOR_RUN, why);

	if (err < 0)
		return err;
	set_patience(visit.socket, 0);
	return move_fd(&visit.socket);
}

static int fetch(enum door_verb verb, struct arena *arena, char **text, const char **why)
{
	AUTO(visit_close) struct visit visit = { .arena = arena };
	const int err = pay(&visit, verb, why);

	if (!err)
		*text = visit.text;
	return err;
}

int door_list(struct arena *arena, char **ids, const char **why)
{
	return fetch(DOOR_LIST, arena, ids, why);
}

int door_describe(struct arena *arena, char **json, const char **why)
{
	return fetch(DOOR_DESCRIBE, arena, json, why);
}

int door_ask(const char *run, struct str request, struct arena *arena, const char **why)
{
	AUTO(visit_close) struct visit visit = { .arena = arena, .rest = request };

	(void)snprintf(visit.request.run, sizeof(visit.request.run), "%s", run);

	const int err = pay(&visit, DOOR_ASK, why);

	if (err < 0 || visit.brought >= 0)
		return err ?: move_fd(&visit.brought);
	*why = "there are too many open files";
	return -EMFILE;
}
