/*
 * Usage: knock DOOR MANNER [ARGUMENT]
 * Calls at a daemon's door as picket never would, and prints the answer as "STATUS: TEXT".
 *
 *   plain        a good request for the caller's runs, of which most others are a variation
 *   short, long, oversized, version, verb, challenge, name   one that is wrong in that
 *   run          one for a run, once it has printed "waiting" and stdin has ended
 *   silent       none
 *   handed       it is sent by a child
 *   moved CGROUP it is sent after moving there
 *   ask RUN      LIST for that run; garbage RUN and forged RUN send no request, and one that names a member
 *   crowd COUNT  so many connections that say nothing, held until stdin ends
 *   flood        connections without end
 */
#include "door/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum {
	OVERSIZED = 64 << 10,
	RETRY_US = 20000,
};

/* Requests of control.proto: version 1 and LIST, and then `member`. */
#define LIST "\x08\x01\x10\x01"
#define FORGED LIST "\xa2\x01\x04root"

static const char *const statuses[] = {
	[0] = "hung up",	 [DOOR_GREETS] = "greets",
	[DOOR_OPENS] = "opens",	 [DOOR_REFUSES] = "refuses",
	[DOOR_IS_BUSY] = "busy", [DOOR_KNOWS_NO_RUN] = "no run",
};

struct heard {
	struct door_answer head;
	char text[512];
};

static int call(const char *door, int flags)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | flags, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", door);
	if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		close_fd(&fd);
	return fd;
}

static struct heard hear(int fd)
{
	struct heard heard = { 0 };

	if (fd >= 0 && recv(fd, &heard, sizeof(heard) - 1, 0) < 0 && errno == ECONNRESET)
		recv(fd, &heard, sizeof(heard) - 1, 0);
	return heard;
}

static int tell(struct heard heard)
{
	printf("%s: %s\n", heard.head.status < ARRAY_SIZE(statuses) ? statuses[heard.head.status] : "?",
	       heard.text);
	return heard.head.status != DOOR_OPENS;
}

/* The door puts off a user who has called often. */
static struct heard be_greeted(const char *door, int *fd)
{
	for (;; usleep(RETRY_US)) {
		close_fd(fd);
		*fd = call(door, 0);

		const struct heard greeting = hear(*fd);

		if (greeting.head.status != DOOR_IS_BUSY)
			return greeting;
	}
}

static int crowd(const char *door, long count)
{
	long greeted = 0, busy = 0;

	for (long i = 0; i < count; i++) {
		int fd = -1;
		const uint8_t status = (i ? hear(call(door, 0)) : be_greeted(door, &fd)).head.status;

		greeted += status == DOOR_GREETS;
		busy += status == DOOR_IS_BUSY;
	}
	printf("greeted %ld, busy %ld\n", greeted, busy);
	fflush(stdout);
	return getchar() != EOF;
}

static _Noreturn void flood(const char *door)
{
	for (long turn = 0;; turn++) {
		int fd = call(door, SOCK_NONBLOCK);

		close_fd(&fd);
		if (turn == 1000) {
			puts("flooding");
			fflush(stdout);
		}
	}
}

static bool move_to(const char *cgroup)
{
	AUTO(close_fd) int folder = open(cgroup, O_PATH);
	AUTO(close_fd) int fd = folder < 0 ? -1 : openat(folder, "cgroup.procs", O_WRONLY);

	return fd >= 0 && write(fd, "0", 1) == 1;
}

static size_t write_request(const char *manner, const char *argument, uint64_t challenge, char *packet)
{
	const struct str how = str_of(manner);
	const struct str rest = str_is(how, "ask")	 ? (struct str){ LIST, sizeof(LIST) - 1 }
				: str_is(how, "forged")	 ? (struct str){ FORGED, sizeof(FORGED) - 1 }
				: str_is(how, "garbage") ? str_of("\xff\xff\xff")
							 : str_of("");
	struct door_request request = { .version = DOOR_VERSION + str_is(how, "version"),
					.verb = str_is(how, "verb")  ? UINT8_MAX
						: str_is(how, "run") ? DOOR_RUN
						: rest.len	     ? DOOR_ASK
								     : DOOR_LIST,
					.challenge = challenge + str_is(how, "challenge") };

	if (rest.len)
		snprintf(request.run, sizeof(request.run), "%s", argument);
	if (str_is(how, "name"))
		memset(request.run, 'a', sizeof(request.run));
	memcpy(packet, &request, sizeof(request));
	memcpy(packet + sizeof(request), rest.data, rest.len);
	return str_is(how, "oversized")
		       ? OVERSIZED
		       : sizeof(request) + rest.len + str_is(how, "long") - str_is(how, "short");
}

int main(int argc, char **argv)
{
	static char packet[OVERSIZED];

	if (argc < 3)
		return 2;

	const struct str manner = str_of(argv[2]);
	const char *argument = argv[3] ?: "";

	if (str_is(manner, "crowd"))
		return crowd(argv[1], strtol(argument, NULL, 10));
	if (str_is(manner, "flood"))
		flood(argv[1]);
	if (str_is(manner, "run") && (puts("waiting") < 0 || fflush(stdout) < 0 || getchar() != EOF))
		return 2;

	int fd = -1;
	const struct heard greeting = be_greeted(argv[1], &fd);

	if (greeting.head.status != DOOR_GREETS)
		return tell(greeting);
	if (str_is(manner, "moved") && !move_to(argument))
		return 2;
	if (str_is(manner, "handed") && fork() > 0) {
		wait(NULL);
		return tell(hear(fd));
	}
	if (!str_is(manner, "silent"))
		send(fd, packet, write_request(argv[2], argument, greeting.head.challenge, packet),
		     MSG_NOSIGNAL);
	return str_is(manner, "handed") ? 0 : tell(hear(fd));
}
