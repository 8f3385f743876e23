/*
 * Calls at a desk as `picket why` never would.
 *
 *	visitor ask PATH       asks, and prints the answer
 *	visitor say PATH TEXT  sends the text in place of a question, and prints the answer
 *	visitor crowd PATH     opens connections that never ask, prints "crowded", and holds them until stdin
 *ends visitor linger PATH    sends along a socket that would take a minute to close, and prints the answer
 */
#include "why/protocol.h"

#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
	CROWD = 200,
	LINGER_SECONDS = 60,
};

static const struct desk_question question = { .version = DESK_VERSION, .verb = DESK_WHY };

static int call_at(const char *path)
{
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		err(1, "connect");
	return fd;
}

static int print_answer(int fd)
{
	static char answer[DESK_ANSWER_MOST];
	ssize_t size = recv(fd, answer, sizeof(answer), 0);

	if (size < 0)
		size = recv(fd, answer, sizeof(answer), 0);
	return size <= 0 || write(STDOUT_FILENO, answer, (size_t)size) != size;
}

/* A connection to this process itself, with data that is never read. */
static int stuck_socket(void)
{
	static const char block[1 << 16];
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	const int listener = socket(AF_INET, SOCK_STREAM, 0);
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (listener < 0 || fd < 0 || bind(listener, (const struct sockaddr *)&address, size) < 0 ||
	    listen(listener, 1) < 0 || getsockname(listener, (struct sockaddr *)&address, &size) < 0 ||
	    connect(fd, (const struct sockaddr *)&address, size) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, LINGER_SECONDS },
		       sizeof(struct linger)) < 0)
		err(1, "loopback");
	while (send(fd, block, sizeof(block), MSG_DONTWAIT) > 0)
		continue;
	return fd;
}

/* The desk has to hold the last reference, so it is told to go on only once this one is closed. */
static int linger(const char *path)
{
	union {
		char room[CMSG_SPACE(sizeof(int))];
		struct cmsghdr head;
	} control = { .head = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr message = { .msg_iov = &(struct iovec){ (void *)&question, sizeof(question) },
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = sizeof(control) };
	const int stuck = stuck_socket();
	const int fd = call_at(path);

	memcpy(CMSG_DATA(&control.head), &stuck, sizeof(stuck));
	if (sendmsg(fd, &message, 0) < 0)
		err(1, "sendmsg");
	close(stuck);
	dprintf(STDOUT_FILENO, "sent\n");
	return print_answer(fd);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "see the source");
	if (strcmp(argv[1], "linger") == 0)
		return linger(argv[2]);
	if (strcmp(argv[1], "crowd") == 0) {
		for (int i = 0; i < CROWD; i++)
			call_at(argv[2]);
		dprintf(STDOUT_FILENO, "crowded\n");
		return getchar() != EOF;
	}

	const int fd = call_at(argv[2]);

	(void)send(fd, argc > 3 ? argv[3] : (const void *)&question,
		   argc > 3 ? strlen(argv[3]) : sizeof(question), MSG_NOSIGNAL);
	return print_answer(fd);
}
