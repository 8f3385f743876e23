#include "why/desk.h"

#include "sandbox/clock.h"
#include "why/alarm.h"
#include "why/answer.h"

#include <sys/epoll.h>
#include <sys/stat.h>

int desk_open(struct desk *desk, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return porch_open(&desk->porch, desk_path(name, &arena));
}

int desk_fd(const struct desk *desk)
{
	return porch_fd(&desk->porch);
}

static void dismiss(struct desk *desk, size_t place)
{
	porch_await(&desk->porch, EPOLL_CTL_DEL, desk->visitors[place].fd, 0);
	porch_hang_up(&desk->visitors[place].fd);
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
	int fd = porch_accept(&desk->porch);

	if (fd < 0)
		return;

	const struct ward *ward = ward_of_caller(warden, fd);

	if (!ward)
		reply(fd, error_of(DESK_STRANGER));
	if (!ward || porch_await(&desk->porch, EPOLL_CTL_ADD, fd, EPOLLIN) < 0) {
		porch_hang_up(&fd);
		return;
	}
	make_room(desk, ward->id);
	desk->visitors[desk->count++] = (struct visitor){ fd, ward->id };
}

void desk_poll(struct desk *desk, struct warden *warden)
{
	struct epoll_event events[DESK_VISITORS + 2];
	const int count = desk->porch.path ? epoll_wait(desk->porch.epoll, events, ARRAY_SIZE(events), 0) : 0;
	bool has_callers = false;

	if (count <= 0)
		return;
	/* Whatever was refused before these callers came is in the ring by now. */
	if (warden->host.catch_up)
		warden->host.catch_up(warden->host.context);

	const int64_t start = monotonic_us();

	for (int i = 0; i < count; i++) {
		const int fd = events[i].data.fd;

		has_callers |= porch_has_callers(&desk->porch, fd);
		for (size_t place = desk->count; place-- > 0;)
			if (desk->visitors[place].fd == fd)
				serve(desk, warden, place);
	}
	if (has_callers)
		admit(desk, warden);
	porch_rest(&desk->porch, start);
}

void desk_close(struct desk *desk)
{
	while (desk->count)
		dismiss(desk, 0);
	porch_close(&desk->porch);
}
