#include "door/door.h"

#include "base/log.h"
#include "door/protocol.h"
#include "door/spawn.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	USHER_PATIENCE_MS = 30000, /* It keeps its own time, unless a caller holds it in the kernel. */
	BATCH = 32,
	BATCH_US = 5000,
	/* Starting ushers takes at most half of the porch's time, so that it keeps up with those it turns
	 * away. */
	USHERS_TIME_SHARE = 10,
	CREDIT_US = 500000,
	DEBT_MOST_US = 5000000,
	LOGGED_A_SECOND = 5,
};

int door_open(struct door *door, doorkeeper *keeper, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };

	door->keeper = keeper;
	door->context = context;
	return porch_open(&door->porch, door_path(&arena));
}

int door_fd(const struct door *door)
{
	return porch_fd(&door->porch);
}

static void turn_log(struct door *door)
{
	const int64_t second = monotonic_ms() / 1000;

	if (second == door->log_second)
		return;
	if (door->unlogged)
		log_line("the door refused %u more", door->unlogged);
	door->log_second = second;
	door->logged = door->unlogged = 0;
}

static void log_refusal(struct door *door, const char *line)
{
	if (door->logged++ < LOGGED_A_SECOND)
		log_line("%s", line);
	else
		door->unlogged++;
}

/* Only once it has exited. */
static void reap(struct door *door, size_t place)
{
	struct usher *usher = &door->ushers[place];
	char line[USHER_LINE_MOST] = { 0 };
	int status = 0;

	waitpid(usher->pid, &status, 0);

	const bool has_line = recv(usher->line, line, sizeof(line) - 1, MSG_DONTWAIT) > 0;

	if (has_line && status)
		log_refusal(door, line);
	else if (has_line)
		log_line("%s", line);
	porch_await(&door->porch, EPOLL_CTL_DEL, usher->pidfd, 0);
	close_fd(&usher->pidfd);
	close_fd(&usher->line);
	memmove(usher, usher + 1, (--door->count - place) * sizeof(*usher));
}

static bool is_same_party(struct party a, struct party b)
{
	return a.sandbox == b.sandbox && a.uid == b.uid;
}

static size_t size_of_party(const struct door *door, struct party party)
{
	size_t size = 0;

	for (size_t i = 0; i < door->count; i++)
		size += is_same_party(door->ushers[i].party, party);
	return size;
}

/* A new party takes the place of the one that owes least. */
static struct debt *debt_of(struct door *door, struct party party)
{
	struct debt *least = door->debts;

	for (struct debt *debt = door->debts; debt < door->debts + ARRAY_SIZE(door->debts); debt++) {
		if (is_same_party(debt->party, party))
			return debt;
		least = debt->paid_at < least->paid_at ? debt : least;
	}
	*least = (struct debt){ .party = party };
	return least;
}

/* The share is split among all who are in debt. */
static void charge(const struct door *door, struct debt *debt, int64_t start)
{
	const int64_t now = monotonic_us();
	int64_t parties = 1;

	for (size_t i = 0; i < ARRAY_SIZE(door->debts); i++)
		parties += &door->debts[i] != debt && door->debts[i].paid_at > now;
	debt->paid_at = MIN(MAX(debt->paid_at, start) + (USHERS_TIME_SHARE * parties * (now - start)),
			    now + DEBT_MOST_US);
}

/* The last places are kept for parties that have none yet, and the very last are freed for them. */
static bool has_room(const struct door *door, struct party party)
{
	const size_t own = size_of_party(door, party);

	if (own)
		return own < DOOR_USHERS_A_PARTY && door->count < DOOR_USHERS / 2;
	if (door->count == DOOR_USHERS)
		kill(door->ushers[0].pid, SIGKILL);
	return door->count < DOOR_USHERS;
}

static int send_usher(struct door *door, int connection, const struct ticket *ticket, struct party party)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int line = ends[0];
	AUTO(close_fd) int far_end = ends[1];

	if (send(line, ticket, sizeof(*ticket), MSG_DONTWAIT) < 0)
		return -errno;

	const pid_t pid = spawn_command(USHER_COMMAND, connection, far_end);

	if (pid < 0)
		return pid;

	AUTO(close_fd) int pidfd = pidfd_open(pid, 0);
	const int err = pidfd < 0 ? -errno : porch_await(&door->porch, EPOLL_CTL_ADD, pidfd, EPOLLIN);

	if (err < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return err;
	}
	door->ushers[door->count++] = (struct usher){ pid, move_fd(&pidfd), move_fd(&line), party,
						      monotonic_ms() + USHER_PATIENCE_MS };
	return 0;
}

/* NULL, or why the caller has to be refused. */
static const char *let_in(struct door *door, int connection, const struct ticket *ticket, struct party party,
			  struct arena *arena)
{
	const int64_t start = monotonic_us();
	struct debt *debt = debt_of(door, party);

	if (debt->paid_at > start + CREDIT_US || !has_room(door, party)) {
		door_answer(connection, DOOR_IS_BUSY,
			    "this user or sandbox calls too often at the daemon's door", -1);
		return NULL;
	}

	const int err = send_usher(door, connection, ticket, party);

	charge(door, debt, start);
	return err < 0 ? arena_printf(arena, "the daemon cannot start a process: %s", strerror(-err)) : NULL;
}

static void admit(struct door *door, int connection)
{
	AUTO(caller_free) struct caller caller = CALLER_NONE;
	struct ticket ticket = { 0 };
	struct party party = { 0 };
	const char *why = caller_read_ids(&caller, connection) < 0
				  ? "the caller's user cannot be found"
				  : door->keeper(door->context, connection, &caller, &ticket, &party);

	why = why ?: let_in(door, connection, &ticket, party, &caller.arena);
	if (!why)
		return;
	door_answer(connection, DOOR_REFUSES, why, -1);
	log_refusal(door, arena_printf(&caller.arena, "the door refused uid %u (pid %d): %s", caller.uid,
				       caller.pid, why));
}

void door_poll(struct door *door)
{
	struct epoll_event events[DOOR_USHERS + 2];
	const int count = door->porch.path ? epoll_wait(door->porch.epoll, events, ARRAY_SIZE(events), 0) : 0;
	const int64_t start = monotonic_us();
	bool has_callers = false;

	turn_log(door);
	for (int i = 0; i < count; i++) {
		has_callers |= porch_has_callers(&door->porch, events[i].data.fd);
		for (size_t place = door->count; place-- > 0;)
			if (door->ushers[place].pidfd == events[i].data.fd)
				reap(door, place);
	}
	for (size_t place = 0; place < door->count && !ms_until(door->ushers[place].deadline); place++)
		kill(door->ushers[place].pid, SIGKILL);
	for (int i = 0; has_callers && i < BATCH && monotonic_us() - start < BATCH_US; i++) {
		int connection = porch_accept(&door->porch);

		if (connection < 0)
			break;
		admit(door, connection);
		porch_hang_up(&connection);
	}
	if (count > 0)
		porch_rest(&door->porch, start);
}

/* Ushers that are at work finish by themselves. */
void door_close(struct door *door)
{
	for (; door->count; door->count--) {
		close_fd(&door->ushers[door->count - 1].pidfd);
		close_fd(&door->ushers[door->count - 1].line);
	}
	porch_close(&door->porch);
}
