#include "sandbox/companion.h"

#include "sandbox/clock.h"
#include "sandbox/inherit.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	ANSWER_TIMEOUT_MS = 10000,
	CHECK_STOPPED_MS = 50,
};

union fd_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int companion_start(struct companion *companion, const char *name, void (*serve)(int socket))
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int own_end = ends[0];
	AUTO(close_fd) int other_end = ends[1];
	const pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (pid == 0) {
		prctl(PR_SET_NAME, name);
		close_fd(&own_end);
		keep_only_fd(other_end);
		if (chdir("/") == 0)
			serve(other_end);
		_exit(EXIT_SUCCESS);
	}
	*companion = (struct companion){ .pid = pid, .socket = move_fd(&own_end) };
	return 0;
}

int companion_send(int socket, const struct request *request, int fd)
{
	union fd_control control = { .bytes = { 0 } };
	struct iovec data = { (void *)request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int await_answer(const struct companion *companion)
{
	const int64_t deadline = monotonic_ms() + ANSWER_TIMEOUT_MS;
	int answer;

	while (poll(&(struct pollfd){ .fd = companion->socket, .events = POLLIN }, 1, CHECK_STOPPED_MS) <=
	       0) {
		siginfo_t stop = { 0 };

		if (waitid(P_PID, (id_t)companion->pid, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
			kill(companion->pid, SIGCONT);
		else if (!ms_until(deadline))
			return -ETIMEDOUT;
	}
	return recv(companion->socket, &answer, sizeof(answer), 0) == sizeof(answer) ? answer : -EPIPE;
}

int companion_ask(const struct companion *companion, const struct request *request, int fd)
{
	if (!companion->pid)
		return -ESRCH;

	int answer = companion_send(companion->socket, request, fd);

	if (answer == 0)
		answer = await_answer(companion);
	/* A late answer would be taken for that of the next request. */
	if (answer < 0)
		kill(companion->pid, SIGKILL);
	return answer;
}

void companion_stop(struct companion *companion)
{
	if (companion->pid) {
		kill(companion->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(companion->pid, NULL, 0));
	}
	companion_forget(companion);
}

void companion_forget(struct companion *companion)
{
	if (companion->pid)
		close(companion->socket);
	*companion = (struct companion){ 0 };
}

bool companion_receive(int socket, struct request *request, int *fd)
{
	union fd_control control = { .bytes = { 0 } };
	struct iovec data = { request, sizeof(*request) };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	*fd = -1;
	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != sizeof(*request))
		return false;
	if (message.msg_controllen && control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return true;
}

void companion_answer(int socket, int answer)
{
	send(socket, &answer, sizeof(answer), MSG_NOSIGNAL);
}

bool companion_take_signal(const struct request *request)
{
	sigset_t wanted;
	siginfo_t taken;

	sigemptyset(&wanted);
	sigaddset(&wanted, request->signal);
	return sigtimedwait(&wanted, &taken, &(struct timespec){ 0 }) > 0 && taken.si_pid == request->pid;
}
