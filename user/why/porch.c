#include "why/porch.h"

#include "sandbox/clock.h"
#include "sandbox/fence_places.h"
#include "why/alarm.h"
#include "why/protocol.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>

enum {
	BACKLOG = 128,
	TIME_SHARE = 5, /* its callers get at most one part in so many of the loop's time */
	BURST_US = 200000,
	REST_MOST_US = 2000000,
};

/* Every user must get through it, whatever the umask was. */
static int make_passable(const char *folder, mode_t mode)
{
	struct stat status;

	if ((mkdir(folder, mode) < 0 && errno != EEXIST) || stat(folder, &status) < 0)
		return -errno;
	return (status.st_mode & 0111) == 0111 || chmod(folder, (status.st_mode & 07777) | 0111) == 0
		       ? 0
		       : -errno;
}

static int listen_at(int listener, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	unlink(path);
	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) < 0 || chmod(path, 0666) < 0 ||
	    listen(listener, BACKLOG) < 0)
		return -errno;
	return 0;
}

int porch_await(const struct porch *porch, int operation, int fd, uint32_t events)
{
	return epoll_ctl(porch->epoll, operation, fd,
			 &(struct epoll_event){ .events = events, .data.fd = fd }) < 0
		       ? -errno
		       : 0;
}

int porch_open(struct porch *porch, const char *path)
{
	int err = make_passable(PICKET_RUN_FOLDER, 0755) ?: make_passable(DESK_FOLDER, 0711);

	if (err < 0)
		return err;

	char *copy = strdup(path);

	if (!copy)
		return -ENOMEM;
	*porch = (struct porch){
		.path = copy,
		.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
	};
	err = porch->listener < 0 || porch->epoll < 0 || porch->timer < 0 ? -errno
									  : listen_at(porch->listener, path);
	err = err ?: porch_await(porch, EPOLL_CTL_ADD, porch->listener, EPOLLIN);
	err = err ?: porch_await(porch, EPOLL_CTL_ADD, porch->timer, EPOLLIN);
	if (err < 0)
		porch_close(porch);
	return err;
}

int porch_fd(const struct porch *porch)
{
	return porch->path ? porch->epoll : -1;
}

bool porch_has_callers(const struct porch *porch, int fd)
{
	uint64_t expiries;

	if (fd == porch->timer && read(fd, &expiries, sizeof(expiries)) > 0)
		porch_await(porch, EPOLL_CTL_MOD, porch->listener, EPOLLIN);
	return fd == porch->listener;
}

int porch_accept(const struct porch *porch)
{
	return accept4(porch->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

void porch_hang_up(int *fd)
{
	AUTO(alarm_clear) struct alarm alarm = alarm_set();

	close_fd(fd);
}

void porch_rest(struct porch *porch, int64_t start)
{
	const int64_t now = monotonic_us();

	porch->rested_at = MIN(MAX(porch->rested_at, start - BURST_US) + (TIME_SHARE * (now - start)),
			       now + REST_MOST_US);

	const struct itimerspec end = { .it_value = { porch->rested_at / 1000000,
						      porch->rested_at % 1000000 * 1000 } };

	if (porch->rested_at > now && timerfd_settime(porch->timer, TFD_TIMER_ABSTIME, &end, NULL) == 0)
		porch_await(porch, EPOLL_CTL_MOD, porch->listener, 0);
}

void porch_close(struct porch *porch)
{
	if (!porch->path)
		return;
	unlink(porch->path);
	free_text(&porch->path);
	porch_hang_up(&porch->listener);
	close_fd(&porch->epoll);
	close_fd(&porch->timer);
}
