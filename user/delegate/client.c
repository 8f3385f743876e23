#include "delegate/client.h"

#include "base/file_tap.h"
#include "base/log.h"
#include "base/mountinfo.h"
#include "cli/session.h"
#include "delegate/request.h"
#include "door/client.h"
#include "kernel/requirements.h"
#include "sandbox/fence_planted.h"
#include "sandbox/fence_sockets.h"
#include "sandbox/fence_unprivileged.h"
#include "sandbox/tmp.h"
#include "why/ask.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	MESSAGES_A_TURN = 64,
	HELD_BYTES_MOST = 4096,
};

struct delegation {
	struct session session;
	struct line line;
	enum backend backend;
	uint32_t heard;	      /* a bit for each kind of message that has come */
	uint32_t limits_told; /* LIMIT_BITs */
	uint32_t failed_outlets;
	struct buf held; /* its own lines, while the command owns the terminal */
	size_t lines_dropped;
	bool has_ended; /* the supervisor has gone */
	bool has_own_tmp;
};

static void delegation_free(struct delegation *run)
{
	if (run->has_own_tmp)
		tmp_remove_plain(run->session.rules.profile.tmp);
	close_fd(&run->line.fd);
	line_free(&run->line);
	session_free(&run->session);
}

/* Root goes alone where it can. Under a baseline, or in a run that was delegated, a try would raise alerts.
 */
bool client_is_wanted(const struct run_options *options)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (!requirement_met(REQUIREMENT_ROOT))
		return true;
	if (options->record || access(door_path(&arena), F_OK) < 0)
		return false;

	json_t *answer = why_ask((struct desk_question){ .verb = DESK_WHY }, &arena).answer;
	const bool is_confined = json_is_true(json_object_get(answer, "baseline")) ||
				 (answer && prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1);

	json_decref(answer);
	return is_confined;
}

static void pass_on(struct delegation *run, enum outlet outlet, struct str bytes)
{
	static const char *const names[OUTLETS] = {
		[OUTLET_ALERTS] = "alerts", [OUTLET_RECORD] = "the recording", [OUTLET_STATS] = "the counts"
	};
	const struct session *session = &run->session;
	const int fds[OUTLETS] = { [OUTLET_STDERR] = STDERR_FILENO,
				   [OUTLET_ALERTS] = session->monitor.alerter.file.fd,
				   [OUTLET_RECORD] = session->monitor.recorder.fd,
				   [OUTLET_STATS] = session->stats_fd };
	const bool has_failed = run->failed_outlets & 1U << outlet;

	/* A recording with a hole could not be read past it. */
	if (has_failed && outlet == OUTLET_RECORD)
		return;

	const int err = write_all(fds[outlet], bytes);

	if (err < 0 && names[outlet] && !has_failed)
		log_errno(err, "cannot write %s", names[outlet]);
	run->failed_outlets |= (uint32_t)(err < 0) << outlet;
}

static void take_variable(struct profile *profile, struct str text)
{
	const size_t equals = strcspn(text.data, "=");
	const char *name = arena_str(&profile->arena, str_slice(text, 0, equals)).data;
	const char *value =
		arena_str(&profile->arena, str_slice(text, MIN(equals + 1, text.len), text.len)).data;

	VEC_EACH(entry, &profile->privileges.set) {
		if (strcmp(entry->name, name) == 0) {
			entry->value = value;
			return;
		}
	}
	VEC_PUSH(&profile->arena, &profile->privileges.set, { .name = name, .value = value });
}

static bool hear(struct delegation *run, int timeout_ms)
{
	const int err = run->has_ended ? -EPIPE : line_receive(&run->line, SIZE_MAX, timeout_ms);
	const enum message_kind kind = run->line.kind;
	const struct str body = buf_str(&run->line.body);

	run->has_ended = err < 0 && err != -EAGAIN;
	if (err < 0)
		return false;
	run->heard |= 1U << kind;
	if (kind == MESSAGE_OUTPUT && body.len)
		pass_on(run, (uint8_t)body.data[0] % OUTLETS, str_slice(body, 1, body.len));
	else if (kind == MESSAGE_VARIABLE)
		take_variable(&run->session.rules.profile, body);
	else if (kind == MESSAGE_READY)
		run->backend = (uint8_t)body.data[0] % BACKEND_COUNT;
	/* An enclosing sandbox that protects the name too would kill this process for removing it. */
	else if (kind == MESSAGE_TAKE_BACK && !run->session.is_nested && body.len &&
		 run->session.fence.files.refused.profile)
		fence_take_back(&run->session.fence.files, body.data + 1, body.data[0]);
	return true;
}

static bool has_heard(const struct delegation *run, enum message_kind kind)
{
	return run->heard & 1U << kind;
}

/* A supervisor that gives up says why, last of all. */
static int await(struct delegation *run, enum message_kind kind)
{
	while (!has_heard(run, kind) && hear(run, -1))
		continue;
	if (has_heard(run, kind))
		return 0;
	if (run->line.kind != MESSAGE_OUTPUT)
		log_line("the run's supervisor has gone");
	return -EPIPE;
}

static int greet(struct delegation *run)
{
	struct session *session = &run->session;
	struct hello hello;

	if (await(run, MESSAGE_HELLO) < 0)
		return -EPIPE;
	if (!line_take(&run->line, MESSAGE_HELLO, &hello, sizeof(hello)) ||
	    hello.version != DELEGATE_VERSION) {
		log_line("the daemon is another version of picket; use the program that it runs");
		return -EPROTO;
	}
	memcpy(session->identity.id, hello.id, SANDBOX_ID_DIGITS);
	session->is_client = true;
	session->is_nested = hello.is_nested;
	if (session->is_nested)
		session->nested_tmp = tmp_nested_path(session->identity.id, &session->identity.arena);
	return 0;
}

static int check_user(const struct profile_context *context)
{
	if (!context->user.differs || geteuid() == 0)
		return 0;
	log_line("cannot use --user: without sudo the command runs as you");
	return -EPERM;
}

/* The supervisor cannot follow a name that stands for one of this process's descriptors. */
static void queue_own_paths(struct delegation *run)
{
	VEC_EACH(path, &run->session.own_paths) {
		AUTO(free_text) char *real = realpath(*path, NULL);
		const bool is_indirect = path_within(*path, "/dev") || path_within(*path, "/proc");
		struct stat status;

		if (real && stat(real, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
			line_queue(&run->line, MESSAGE_OWN_PATH, str_of(is_indirect ? real : *path));
	}
}

static int queue_recording(struct line *line, const char *path)
{
	AUTO(buf_free) struct buf bytes = { 0 };
	const int err = buf_add_file(&bytes, path, (size_t)REQUEST_MIB_MOST << 20);

	if (err < 0)
		return log_errno(err, "cannot compare with %s, of which the daemon takes at most %d MiB",
				 path, REQUEST_MIB_MOST);
	line_queue(line, MESSAGE_RECORDING, buf_str(&bytes));
	return 0;
}

static int submit(struct delegation *run, struct run_options *options, char *const *arguments)
{
	const struct profile_context *context = &options->sources.profile.context;
	AUTO(free_text) char *folder = realpath(".", NULL);
	struct session *session = &run->session;
	struct line *line = &run->line;
	int err = check_user(context);

	/* Before the outputs are opened: the new recording may replace the old. */
	if (!err && options->compare)
		err = queue_recording(line, options->compare);
	session->tap = request_queue_file;
	session->tap_context = line;
	if (!err)
		err = session_prepare(session, options);
	if (err < 0)
		return err;
	for (; *arguments; arguments++)
		line_queue(line, MESSAGE_ARGUMENT, str_of(*arguments));
	for (char **variable = environ; variable && *variable; variable++)
		line_queue(line, MESSAGE_VARIABLE, str_of(*variable));
	request_queue_context(line, context, folder);
	queue_own_paths(run);

	const struct submission submission = { .shape = profile_shape(&session->rules.profile),
					       .uid = context->user.uid,
					       .gid = context->user.gid,
					       .user_is_named = context->user_is_named,
					       .is_on_terminal = session->is_on_terminal };

	line_queue(line, MESSAGE_SUBMIT, KEY_OF(submission));
	launch_interruptible(true);
	line_flush(line, -1);
	err = await(run, MESSAGE_READY);
	launch_interruptible(false);
	return err;
}

static int find_private_folder(struct delegation *run)
{
	const struct profile *profile = &run->session.rules.profile;

	if (!profile->has_private_tmp)
		return 0;
	if (!run->session.is_nested)
		return access(profile->tmp, W_OK) < 0
			       ? log_errno(-errno, "cannot use the private folder %s", profile->tmp)
			       : 0;

	const int err = tmp_create_plain(profile->tmp, &profile->privileges.user);

	if (err < 0)
		return log_errno(err, "cannot make the private folder %s; set TMPDIR to a writable folder",
				 profile->tmp);
	run->has_own_tmp = true;
	if (profile->limits[LIMIT_TMP].amount)
		log_line("limits: tmp: not held: the private folder shares the room of the enclosing one");
	return 0;
}

static int prepare_fence(struct delegation *run)
{
	struct session *session = &run->session;
	const uint32_t refused = fence_items_of(&session->rules.profile);

	session->fence.without_mounts =
		session->is_nested ? "a nested run can make no mounts" : fence_why_no_user_namespace();
	session->fence.in_user_namespace = !session->fence.without_mounts;
	if (!refused)
		return 0;

	const int err =
		fence_prepare(&session->fence, refused, session->own_paths.items, session->own_paths.count);

	if (!err)
		fence_spare_sockets(&session->fence.places, &session->rules.profile);
	return err;
}

static void tell_secret(const char *kind, const char *stream, void *context)
{
	struct line *line = context;

	line_queue_marked(line, MESSAGE_SECRET, strcmp(stream, "stdout") == 0 ? STDOUT_FILENO : STDERR_FILENO,
			  str_of(kind));
	line_flush(line, -1);
}

static int prepare_command(struct delegation *run, const struct run_options *options)
{
	struct session *session = &run->session;
	int err = find_private_folder(run);

	session->redaction.on_secret = tell_secret;
	session->redaction.context = &run->line;
	session->limits.elsewhere = LIMITS_OF_CGROUP | LIMIT_BIT(LIMIT_TMP);
	if (!err)
		err = limits_set(&session->limits, &session->rules.profile, options->mode == MODE_ENFORCE,
				 &session->cgroup, &session->ledger);
	if (!err && session_is_fenced(run->backend, options->mode))
		err = prepare_fence(run);
	return err < 0 ? err : session_prepare_command(session, options, run->backend);
}

static void tell_limits(struct delegation *run)
{
	const uint32_t reached = run->session.limits.reached;

	if (reached == run->limits_told)
		return;
	run->limits_told = reached;
	line_queue(&run->line, MESSAGE_LIMITS, KEY_OF(reached));
	line_flush(&run->line, -1);
}

static void attend(void *context)
{
	struct delegation *run = context;

	for (int i = 0; i < MESSAGES_A_TURN && hear(run, 0); i++)
		continue;
	tell_limits(run);
}

static int park(void *context)
{
	struct delegation *run = context;

	line_queue(&run->line, MESSAGE_PARKED, str_of(""));

	const int err = line_flush(&run->line, -1);

	return err < 0 ? log_errno(err, "cannot reach the run's supervisor") : 0;
}

static int await_go(void *run)
{
	return await(run, MESSAGE_GO);
}

static bool is_abandoned(void *context)
{
	const struct delegation *run = context;

	return run->has_ended;
}

static void tell_held_lines(struct delegation *run)
{
	log_divert(NULL, NULL);
	write_all(STDERR_FILENO, buf_str(&run->held));
	buf_free(&run->held);
	if (run->lines_dropped)
		log_line("and %zu more such lines", run->lines_dropped);
}

static void await_empty(void *context)
{
	struct delegation *run = context;

	while (has_heard(run, MESSAGE_GO) && !has_heard(run, MESSAGE_EMPTY) && hear(run, -1))
		continue;
	tell_held_lines(run);
	if (has_heard(run, MESSAGE_GO) && !has_heard(run, MESSAGE_EMPTY))
		log_line("the sandbox was ended, since its supervisor has gone");
}

static void hold_line(struct str message, void *context)
{
	struct delegation *run = context;

	if (run->held.len < HELD_BYTES_MOST)
		buf_printf(&run->held, LOG_PREFIX "%.*s\n", (int)message.len, message.data);
	else
		run->lines_dropped++;
}

static void hold_lines(void *run)
{
	log_divert(hold_line, run);
}

static int launch_command(struct delegation *run, const struct run_options *options)
{
	const struct launch_delegate delegate = {
		.park = park, .await_go = await_go, .is_abandoned = is_abandoned, .await_empty = await_empty
	};
	struct session *session = &run->session;
	const bool is_hushed = session->is_on_terminal && !options->shows_alerts;

	if (session->gives_receipt)
		changes_begin(&session->monitor.receipt.protected_files, &session->rules.profile);

	const int status = session_run_command(session, options, run->backend,
					       (struct launch){ .delegate = &delegate,
								.limits = &session->limits,
								.events_fd = run->line.fd,
								.on_events = attend,
								.on_start = is_hushed ? hold_lines : NULL,
								.context = run });

	tell_limits(run);
	return status;
}

static int knock(struct delegation *run)
{
	const char *why = NULL;
	const int fd = door_connect(&run->session.identity.arena, &why);

	if (fd >= 0) {
		run->line.fd = fd;
		return 0;
	}
	if (fd == -ENOENT)
		return -EALREADY;
	log_line("%s", why);
	return requirement_met(REQUIREMENT_ROOT) ? -EALREADY : fd;
}

int client_run(struct run_options *options, char *const *arguments)
{
	AUTO(delegation_free) struct delegation run = { .line.fd = -1 };

	session_init(&run.session, options);
	launch_interruptible(true);

	int result = knock(&run);

	if (!result)
		result = greet(&run);
	launch_interruptible(false);
	if (!result)
		result = submit(&run, options, arguments);
	if (!result)
		result = prepare_command(&run, options);
	if (!result)
		result = launch_command(&run, options);
	/* The receipt comes now, and by the end of the connection all is cleared away. */
	if (has_heard(&run, MESSAGE_READY) && shutdown(run.line.fd, SHUT_WR) == 0)
		while (hear(&run, -1))
			continue;
	if (has_heard(&run, MESSAGE_GO))
		changes_tell(&run.session.monitor.receipt.protected_files);
	return result;
}
