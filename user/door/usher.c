#include "door/usher.h"

#include "base/json.h"
#include "base/log.h"
#include "control/client.h"
#include "control/member_rights.h"
#include "control/outsider.h"
#include "door/admission.h"
#include "door/protocol.h"
#include "door/quotas.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/random.h>

enum {
	RUN_PATIENCE_MS = 3000,
};

struct errand {
	struct arena arena;
	struct ticket ticket;
	struct admission admission;
	struct door_request request;
	struct str rest;  /* what follows the request */
	const char *who;  /* for the log */
	const char *news; /* likewise; NULL if nothing has changed */
};

static void errand_free(struct errand *errand)
{
	admission_close(&errand->admission);
	arena_free(&errand->arena);
}

const char *membership_objection(const struct door_settings *settings, const struct caller *caller,
				 struct arena *arena)
{
	if (caller->uid == 0)
		return "root needs no door, outside a sandbox";
	if (!settings->has_members)
		return "the daemon serves only root: 'members.enabled' is off";
	if (!settings->has_group)
		return arena_printf(arena,
				    "there was no group '%s' when the daemon last loaded its configuration",
				    settings->group_name);
	return caller_is_in_group(caller, settings->group)
		       ? NULL
		       : arena_printf(
				 arena,
				 "uid %u is not in the group '%s', or has not logged in since joining it",
				 caller->uid, settings->group_name);
}

static int tell_senders(int connection, bool tells)
{
	return setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){ tells }, sizeof(int));
}

/* There is room for the sender alone, so descriptors that come along are dropped. */
static ssize_t receive(int connection, void *packet, size_t room, pid_t *sender)
{
	union {
		struct cmsghdr head;
		char room[CMSG_SPACE(sizeof(struct ucred))];
	} control = { .room = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ packet, room },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	const ssize_t size = recvmsg(connection, &message, MSG_TRUNC | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	struct ucred credentials = { 0 };

	if (size >= 0 && CMSG_FIRSTHDR(&message) && control.head.cmsg_type == SCM_CREDENTIALS)
		memcpy(&credentials, CMSG_DATA(&control.head), sizeof(credentials));
	*sender = credentials.pid;
	return size;
}

/*
 * Linux 6.1 gives only the number of the process that connected, which may be another's by now. So the caller
 * has to repeat a challenge that is sent after the pidfd was opened. If that comes from the same number, and
 * the pidfd's process still lives, that process holds the socket.
 */
static const char *hear(struct errand *errand)
{
	const int connection = errand->admission.connection;
	const size_t room = sizeof(errand->request) + CONTROL_REQUEST_MOST;
	char *packet = arena_alloc(&errand->arena, 1, room);
	struct door_answer greeting = { .version = DOOR_VERSION, .status = DOOR_GREETS };
	pid_t sender;

	if (getrandom(&greeting.challenge, sizeof(greeting.challenge), 0) < 0 ||
	    tell_senders(connection, true) < 0 ||
	    send(connection, &greeting, sizeof(greeting), MSG_NOSIGNAL) < 0)
		return "the caller has hung up";
	if (poll(&(struct pollfd){ connection, POLLIN, 0 }, 1, DOOR_PATIENCE_MS) <= 0)
		return arena_printf(&errand->arena, "no request came in %d seconds", DOOR_PATIENCE_MS / 1000);

	const ssize_t size = receive(connection, packet, room, &sender);

	if (size <= 0 || tell_senders(connection, false) < 0)
		return "the caller has hung up";
	if ((size_t)size > room)
		return arena_printf(&errand->arena, "a request has at most %zu bytes", room);
	memcpy(&errand->request, packet, sizeof(errand->request));
	if ((size_t)size < sizeof(errand->request) || errand->request.version != DOOR_VERSION ||
	    errand->request.challenge != greeting.challenge || errand->request.run[SANDBOX_ID_DIGITS] ||
	    ((size_t)size > sizeof(errand->request) && errand->request.verb != DOOR_ASK))
		return "the request is malformed, or of another version of picket";
	errand->rest =
		(struct str){ packet + sizeof(errand->request), (size_t)size - sizeof(errand->request) };
	return sender == errand->admission.caller.pid && caller_lives(&errand->admission.caller)
		       ? NULL
		       : "the request comes from another process than the one that connected";
}

/* Whoever is root in namespaces of their own can take any ids that those have, and any groups. */
static const char *objection_to_caller(struct errand *errand)
{
	const struct caller *caller = &errand->admission.caller;
	const bool looks_native = caller->shares_users && caller->shares_pids && caller->shares_root;

	if (!caller->sandboxes.count)
		return membership_objection(&errand->ticket.settings, caller, &errand->arena)
			       ?: looks_native && caller->shares_mounts
				  ? NULL
				  : "the caller has other namespaces, or another root, than the daemon";
	if (!errand->ticket.settings.has_nested)
		return "the daemon takes no nested runs: 'nested.enabled' is off";
	/* With `containers` off, a selector can pick one that the daemon does not know as such. */
	return caller->sandboxes.items[0].run || looks_native ? NULL : "no run can start in a container";
}

static const char *identify(struct errand *errand)
{
	struct admission *admission = &errand->admission;

	return caller_identify(&admission->caller, admission->connection, errand->ticket.cgroup,
			       admission->caller.pidfd)
		       ?: objection_to_caller(errand);
}

static const char *take_seat(struct errand *errand)
{
	AUTO(seats_close) struct seats seats = SEATS_NONE;
	const struct caller *caller = &errand->admission.caller;
	int err = seats_open(&seats);
	const struct seat_record wanted = seat_for(&seats, caller);
	const char *objection = err < 0 ? NULL
					: quota_objection(&errand->ticket.settings, &seats, &wanted,
							  caller->sandboxes.count, &errand->arena);

	if (objection)
		return objection;
	err = err ?: seats_take(&seats, wanted, &errand->admission.seat);
	return err < 0 ? arena_printf(&errand->arena, "the daemon cannot count the runs: %s", strerror(-err))
		       : NULL;
}

static const char *start_run(struct errand *errand)
{
	struct caller *caller = &errand->admission.caller;

	errand->news =
		caller->sandboxes.count
			? arena_printf(&errand->arena, "%s starts a run inside %s", errand->who,
				       basename(caller->sandboxes.items[caller->sandboxes.count - 1].path))
			: arena_printf(&errand->arena, "%s starts a run", errand->who);
	return caller_level_objection(caller)
		       ?: take_seat(errand)
		       ?: admission_hand_on(&errand->admission, errand->ticket.is_service, &errand->arena);
}

static const char *list_runs(struct errand *errand, bool with_nested, warden_names *runs)
{
	AUTO(seats_close) struct seats seats = SEATS_NONE;

	if (errand->admission.caller.sandboxes.count)
		return "nobody inside a sandbox may ask";
	if (seats_open(&seats) < 0)
		return "the daemon cannot list the runs";
	VEC_EACH(seat, &seats.taken)
		if (seat->owner == errand->admission.caller.uid && *seat->run &&
		    (with_nested || !seat->outermost))
			VEC_PUSH(&errand->arena, runs, arena_printf(&errand->arena, "%s", seat->run));
	return NULL;
}

static const char *tell_runs(struct errand *errand)
{
	AUTO(buf_free) struct buf lines = { 0 };
	warden_names runs = { 0 };
	const char *why = list_runs(errand, true, &runs);

	VEC_EACH(run, &runs)
		buf_printf(&lines, "%s\n", *run);
	if (!why)
		door_answer(errand->admission.connection, DOOR_OPENS, buf_str(&lines).data, -1);
	return why;
}

static const char *describe_service(struct errand *errand)
{
	const struct door_settings *settings = &errand->ticket.settings;
	AUTO(buf_free) struct buf line = { 0 };
	warden_names runs = { 0 };
	const char *why = list_runs(errand, false, &runs);

	if (why)
		return why;
	buf_add_json_line(&line,
			  json_pack("{ss sI sI sb}", "backend", backend_name(errand->ticket.backend), "runs",
				    (json_int_t)runs.count, "runs_most", (json_int_t)settings->runs_per_user,
				    "nested", settings->has_nested));
	door_answer(errand->admission.connection, DOOR_OPENS, buf_str(&line).data, -1);
	return NULL;
}

static void free_request(Control__Request **request)
{
	if (*request)
		control__request__free_unpacked(*request, NULL);
}

static const char *describe_change(struct errand *errand, const Control__Request *request)
{
	const ProtobufCEnumValue *command =
		protobuf_c_enum_descriptor_get_value(&control__command__descriptor, (int)request->command);

	if (!command || request->command == CONTROL__COMMAND__LIST ||
	    request->command == CONTROL__COMMAND__WHY || request->command == CONTROL__COMMAND__FOLLOW)
		return NULL;
	return arena_printf(&errand->arena, "%s sends %s to the run %s", errand->who, command->name,
			    errand->request.run);
}

/* A warden takes one request on a connection, so the member can be handed the rest of it. */
static const char *pass_on(struct errand *errand)
{
	AUTO(free_request)
	Control__Request *request =
		control__request__unpack(NULL, errand->rest.len, (const uint8_t *)errand->rest.data);
	warden_names runs = { 0 };
	const char *why = list_runs(errand, true, &runs);

	if (why)
		return why;
	if (!request || request->member)
		return "the request is malformed, or of another version of picket";
	why = objection_to_member(request);
	if (why)
		return why;

	Control__Request vouched = *request;
	AUTO(close_fd) int replies = -ENOENT;

	vouched.member = (char *)errand->who;
	vouched.base.n_unknown_fields = 0;
	VEC_EACH(run, &runs)
		if (replies < 0 && strcmp(*run, errand->request.run) == 0)
			replies = control_send(*run, vouched);
	if (replies < 0 && replies != -ENOENT)
		return arena_printf(&errand->arena, "the run cannot be asked: %s", strerror(-replies));
	if (replies >= 0) {
		errand->news = describe_change(errand, request);
		/* A warden takes no request from a process that has gone. */
		poll(&(struct pollfd){ replies, POLLIN, 0 }, 1, RUN_PATIENCE_MS);
	}
	door_answer(errand->admission.connection, replies < 0 ? DOOR_KNOWS_NO_RUN : DOOR_OPENS, "", replies);
	return NULL;
}

static const char *serve(struct errand *errand)
{
	struct caller *caller = &errand->admission.caller;

	if (caller_read_ids(caller, errand->admission.connection) < 0)
		return "the caller's user cannot be found";
	caller->pidfd = pidfd_open(caller->pid, 0);
	errand->who =
		describe_peer(&(struct ucred){ .pid = caller->pid, .uid = caller->uid }, &errand->arena);

	const char *why = caller->pidfd < 0 ? "the caller has gone" : hear(errand) ?: identify(errand);

	if (why)
		return why;
	switch (errand->request.verb) {
	case DOOR_RUN:
		return start_run(errand);
	case DOOR_LIST:
		return tell_runs(errand);
	case DOOR_DESCRIBE:
		return describe_service(errand);
	case DOOR_ASK:
		return pass_on(errand);
	default:
		return "this picket does not know the request";
	}
}

int usher_main(void)
{
	AUTO(errand_free) struct errand errand = { .admission = ADMISSION_NONE, .who = "a caller" };

	if (recv(STDOUT_FILENO, &errand.ticket, sizeof(errand.ticket), MSG_DONTWAIT) !=
	    sizeof(errand.ticket)) {
		log_line("only the daemon starts an usher");
		return EXIT_FAILURE;
	}
	prctl(PR_SET_NAME, "picket-usher");
	errand.admission.connection = STDIN_FILENO;

	const char *why = serve(&errand);
	const char *line =
		why ? arena_printf(&errand.arena, "the door refused %s: %s", errand.who, why) : errand.news;

	if (why)
		door_answer(STDIN_FILENO, DOOR_REFUSES, why, -1);
	if (line)
		(void)send(STDOUT_FILENO, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
	return why ? EXIT_FAILURE : EXIT_SUCCESS;
}
