#include "why/desk.h"

#include "sandbox/clock.h"
#include "sandbox/fence_places.h"
#include "why/alarm.h"
#include "why/answer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>

enum {
	BACKLOG = 128,
	TIME_SHARE = 5, /* the desk takes at most one part in so many of the warden's time */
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

static int await(const struct desk *desk, int operation, int fd, uint32_t events)
{
	return epoll_ctl(desk->epoll, operation, fd,
			 &(struct epoll_event){ .events = events, .data.fd = fd }) < 0
		       ? -errno
		       : 0;
}

int desk_open(struct desk *desk, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	int err = make_passable(PICKET_RUN_FOLDER, 0755) ?: make_passable(DESK_FOLDER, 0711);

	if (err < 0)
		return err;

	char *path = strdup(desk_path(name, &arena));

	if (!path)
		return -ENOMEM;
	*desk = (struct desk){
		.path = path,
		.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
	};
	err = desk->listener < 0 || desk->epoll < 0 || desk->timer < 0 ? -errno
								       : listen_at(desk->listener, path);
	err = err ?: await(desk, EPOLL_CTL_ADD, desk->listener, EPOLLIN);
	err = err ?: await(desk, EPOLL_CTL_ADD, desk->timer, EPOLLIN);
	if (err < 0)
		desk_close(desk);
	return err;
}

int desk_fd(const struct desk *desk)
{
	return desk->path ? desk->epoll : -1;
}

static void hang_up(int *fd)
{
	AUTO(alarm_clear) struct alarm alarm = alarm_set();

	close_fd(fd);
}

static void dismiss(struct desk *desk, size_t place)
{
	await(desk, EPOLL_CTL_DEL, desk->visitors[place].fd, 0);
	hang_up(&desk->visitors[place].fd);
	memmove(desk->visitors + place, desk->visitors + place + 1,
		(--desk->count - place) * sizeof(*desk->visitors));
}

/* One packet always finds room on a new connection. The oldest refusals make way. Releases the answer. */
static void reply(int fd, json_t *answer)
{
	AUTO(buf_free) struct buf line = { 0 };
	json_t *refusals = json_object_get(answer, "refusals");

	do {
		buf_cut(&line, 0);
		buf_add_json_line(&line, json_incref(answer));
	} while (line.len > DESK_ANSWER_MOST && json_array_remove(refusals, 0) == 0);
	json_decref(answer);
	(void)send(fd, line.data, line.len, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static json_t *error_of(const char *text)
{
	return json_pack("{ss}", "error", text);
}

static json_t *answer_to(struct warden *warden, const struct ward *ward, const struct desk_question *question)
{
	struct dossier *dossier = dossiers_get(&warden->dossiers, ward->identity);

	switch (question->verb) {
	case DESK_WHY:
		return why_answer(warden, ward, WHY_FOR_SANDBOX, 0);
	case DESK_CALL_BEGINS:
		dossier_begin_call(dossier, question->claim);
		return why_answer(warden, ward, WHY_AFTER_CALL, dossier->total);
	case DESK_CALL_ENDS:
		return why_answer(warden, ward, WHY_AFTER_CALL, dossier_end_call(dossier, question->claim));
	case DESK_TURN_ENDS:
		dossier->call_count = 0;
		return why_answer(warden, ward, WHY_AFTER_CALL, dossier->total);
	default:
		return error_of("this picket does not know the question");
	}
}

static ssize_t receive(int fd, struct desk_question *question)
{
	AUTO(alarm_clear) struct alarm alarm = alarm_set();

	return recv(fd, question, sizeof(*question), MSG_TRUNC | MSG_DONTWAIT);
}

static void serve(struct desk *desk, struct warden *warden, size_t place)
{
	const struct visitor *visitor = &desk->visitors[place];
	const struct ward *ward = warden_find(warden, visitor->sandbox);
	struct desk_question question = { 0 };
	const ssize_t size = receive(visitor->fd, &question);

	if (size > 0 && (size != sizeof(question) || question.version != DESK_VERSION))
		reply(visitor->fd, error_of("the question is malformed, or of another version of picket"));
	else if (size > 0)
		reply(visitor->fd, ward ? answer_to(warden, ward, &question) : error_of(DESK_STRANGER));
	dismiss(desk, place);
}

/* The sandbox whose cgroup is the caller's or lies above it, or NULL. */
static const struct ward *ward_of_caller(const struct warden *warden, int fd)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	struct file_query query;
	struct stat status;

	if (guard_identify(warden->guard, fd, &query) < 0)
		return NULL;

	const struct ward *ward = warden_find(warden, query.peer_cgroup);

	if (!ward && warden->top.path && cgroup_open_id(&warden->top, query.peer_cgroup, &cgroup) == 0)
		for (char *path = cgroup.path; !ward && strlen(path) > strlen(warden->top.path);
		     *strrchr(path, '/') = 0)
			ward = stat(path, &status) == 0 ? warden_find(warden, status.st_ino) : NULL;
	return ward && ward->id < HOST_ID ? ward : NULL;
}

/* A sandbox that crowds the desk pushes out its own callers. */
static void make_room(struct desk *desk, uint64_t sandbox)
{
	size_t own = 0, earliest = 0;

	for (size_t place = desk->count; place-- > 0;) {
		if (desk->visitors[place].sandbox == sandbox) {
			own++;
			earliest = place;
		}
	}
	if (own == DESK_VISITORS_A_SANDBOX || desk->count == DESK_VISITORS)
		dismiss(desk, earliest);
}

static void admit(struct desk *desk, const struct warden *warden)
{
	int fd = accept4(desk->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;

	const struct ward *ward = ward_of_caller(warden, fd);

	if (!ward)
		reply(fd, error_of(DESK_STRANGER));
	if (!ward || await(desk, EPOLL_CTL_ADD, fd, EPOLLIN) < 0) {
		hang_up(&fd);
		return;
	}
	make_room(desk, ward->id);
	desk->visitors[desk->count++] = (struct visitor){ fd, ward->id };
}

/* Admits nobody until the time since `start` is made up for. */
static void rest(struct desk *desk, int64_t start)
{
	const int64_t now = monotonic_us();

	desk->rested_at = MIN(MAX(desk->rested_at, start - BURST_US) + (TIME_SHARE * (now - start)),
			      now + REST_MOST_US);

	const struct itimerspec end = { .it_value = { desk->rested_at / 1000000,
						      desk->rested_at % 1000000 * 1000 } };

	if (desk->rested_at > now && timerfd_settime(desk->timer, TFD_TIMER_ABSTIME, &end, NULL) == 0)
		await(desk, EPOLL_CTL_MOD, desk->listener, 0);
}

void desk_poll(struct desk *desk, struct warden *warden)
{
	struct epoll_event events[DESK_VISITORS + 2];
	const int count = desk->path ? epoll_wait(desk->epoll, events, ARRAY_SIZE(events), 0) : 0;
	bool has_callers = false;
	uint64_t expiries;

	if (count <= 0)
		return;
	/* Whatever was refused before these callers came is in the ring by now. */
	if (warden->host.catch_up)
		warden->host.catch_up(warden->host.context);

	const int64_t start = monotonic_us();

	for (int i = 0; i < count; i++) {
		const int fd = events[i].data.fd;

		has_callers |= fd == desk->listener;
		if (fd == desk->timer && read(fd, &expiries, sizeof(expiries)) > 0)
			await(desk, EPOLL_CTL_MOD, desk->listener, EPOLLIN);
		for (size_t place = desk->count; place-- > 0;)
			if (desk->visitors[place].fd == fd)
				serve(desk, warden, place);
	}
	if (has_callers)
		admit(desk, warden);
	rest(desk, start);
}

void desk_close(struct desk *desk)
{
	if (!desk->path)
		return;
	while (desk->count)
		dismiss(desk, 0);
	unlink(desk->path);
	free_text(&desk->path);
	hang_up(&desk->listener);
	close_fd(&desk->epoll);
	close_fd(&desk->timer);
}
