/* Gives each line to a shell command. The command may hold a secret, so no message quotes it. */
#include "base/digest.h"
#include "base/session_leader.h"
#include "exporters/sink_wait.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sysexits.h>

enum {
	STATUS_CANNOT_RUN = 126, /* the shell's */
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 256, /* plus the signal */

	GRACE_MS = 50,	    /* for a kept program to fail at the last line of a batch */
	FAREWELL_MS = 1000, /* for it to end after its input has */

	/* When a record that fails is taken to be at fault. See is_to_blame(). */
	WITNESSES_ENOUGH = 3,
	TRIES_WITH_WITNESS = 6,
	TRIES_ALONE = 20,
	MOST_DOUBLINGS = 16,
};

/* The record at which the program fails. */
struct suspect {
	uint64_t id; /* its digest */
	uint32_t tries;
	uint32_t witnesses; /* later records that have passed since */
};

struct program_state {
	struct sink sink;
	pid_t pid; /* 0 while none runs; it leads a process group */
	int pid_fd, input;
	struct suspect suspect;
	uint32_t blamed; /* records that were set aside since one last passed */
};

/* An `outcome` below is 0, a negative errno, an exit status, or STATUS_SIGNALLED and a signal. */

static int spawn(const char *command, int input, pid_t *pid)
{
	const char *const argv[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);

	int err = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);

	if (!err)
		err = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

	const pid_t child =
		err ? -err : spawn_session_leader("/bin/sh", &files, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&files);
	if (child < 0)
		return child;
	*pid = child;
	return 0;
}

/* Ends its input, and waits for its end. When patience runs out, its whole group is killed. */
static int finish(struct program_state *program, struct patience patience)
{
	const pid_t pid = program->pid;
	int status = 0;

	if (!pid)
		return 0;
	close_fd(&program->input);

	const int got = patience_wait(patience, program->pid_fd, POLLIN);

	close_fd(&program->pid_fd);
	program->pid = 0;
	if (got < 0) {
		killpg(pid, SIGKILL);
		/* As a container's first process, picket inherits the shell's children. */
		while (TEMP_FAILURE_RETRY(waitpid(-pid, NULL, 0)) > 0)
			continue;
		return got;
	}
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -errno;
	return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static void kill_now(struct program_state *program)
{
	finish(program, patience_for(-1, 0));
}

static int start(struct program_state *program)
{
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO(close_fd) int reader = ends[0];
	AUTO(close_fd) int writer = ends[1];
	int err = fcntl(writer, F_SETFL, O_NONBLOCK) < 0
			  ? -errno
			  : spawn(program->sink.settings->command, reader, &pid);

	if (err < 0)
		return err;
	program->pid = pid;
	program->input = move_fd(&writer);
	program->pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (program->pid_fd < 0) {
		err = -errno;
		kill_now(program);
	}
	return err;
}

static int write_line(const struct program_state *program, struct str text, struct patience patience)
{
	AUTO(buf_free) struct buf line = { 0 };

	buf_add_str(&line, text);
	buf_add_char(&line, '\n');
	for (size_t sent = 0; sent < line.len;) {
		const int got = patience_wait(patience, program->input, POLLOUT);

		if (got < 0)
			return got;

		const ssize_t done = write(program->input, line.data + sent, line.len - sent);

		if (done < 0 && errno != EAGAIN)
			return -errno;
		sent += (size_t)MAX(done, 0);
	}
	return 0;
}

/* One process for each. These two set `*outcome`, and give the number of parcels that they have delivered. */
static size_t run_each(struct program_state *program, struct parcel *parcels, size_t count, int *outcome)
{
	for (size_t i = 0; i < count; i++) {
		const struct patience patience = patience_of(&program->sink);

		*outcome = patience_left(patience) ?: start(program);
		if (*outcome)
			return i;

		/* It need not read, but must not take the start of a line for all of it. */
		*outcome = write_line(program, parcels[i].text, patience);
		if (*outcome && *outcome != -EPIPE)
			kill_now(program);
		else
			*outcome = finish(program, patience);
		if (*outcome)
			return i;
		parcels[i].fate = PARCEL_DELIVERED;
	}
	return count;
}

/* Gives -EPIPE if the program ends before it has read the line. */
static int hand_over(const struct program_state *program, struct str text)
{
	const struct patience patience = patience_of(&program->sink);
	int got = write_line(program, text, patience);
	unsigned rounds = 0;
	int unread = 0;

	while (got >= 0) {
		if (ioctl(program->input, FIONREAD, &unread) < 0)
			return -errno;
		if (!unread || got)
			return unread ? -EPIPE : 0;
		got = patience_pause(patience, program->pid_fd, POLLIN, &rounds);
	}
	return got;
}

static bool ends_within(const struct program_state *program, uint32_t ms)
{
	return patience_wait(patience_for(program->sink.stop, ms), program->pid_fd, POLLIN) > 0;
}

/* A kept program has dealt with a line once it reads the next, or lives on, or ends well. */
static size_t feed(struct program_state *program, struct parcel *parcels, size_t count, int *outcome)
{
	size_t delivered = 0;
	size_t taken = 0;

	for (*outcome = 0; !*outcome && delivered < count;) {
		const bool is_fresh = !program->pid;
		const size_t first = taken;
		int err = is_fresh ? start(program) : 0;

		while (!err && taken < count) {
			err = hand_over(program, parcels[taken].text);
			if (!err)
				delivered = taken++;
		}
		if (err == -EPIPE || (!err && ends_within(program, GRACE_MS))) {
			err = finish(program, patience_of(&program->sink));
			if (taken == first && !is_fresh && err >= 0)
				continue; /* it had ended before this batch */
			if (taken == first && !err)
				err = -EPIPE;
		} else if (err == -ECANCELED) {
			close_fd(
				&program->input); /* it may still hold earlier lines, and gets its farewell */
		} else if (err) {
			kill_now(program);
		}
		*outcome = err;
		if (!err)
			delivered = taken;
	}
	for (size_t i = 0; i < delivered; i++)
		parcels[i].fate = PARCEL_DELIVERED;
	return delivered;
}

static size_t run(struct program_state *program, struct parcel *parcels, size_t count, int *outcome)
{
	if (program->input < 0 && patience_left(patience_of(&program->sink)) != -ECANCELED)
		kill_now(program);

	const size_t delivered =
		(program->sink.settings->keeps_alive ? feed : run_each)(program, parcels, count, outcome);

	if (delivered)
		program->blamed = 0;
	return delivered;
}

static bool may_be_records_fault(int outcome)
{
	return outcome == -ETIMEDOUT || (outcome > 0 && outcome != EX_TEMPFAIL &&
					 outcome != STATUS_CANNOT_RUN && outcome != STATUS_NOT_FOUND);
}

/*
 * A status does not tell a bad record from an outage, so a later record is tried as a witness. With no
 * witness to pass, patience doubles for each record that is set aside, so that a long outage takes only a
 * few.
 */
static bool is_to_blame(struct program_state *program, struct parcel *parcels, size_t count)
{
	const uint64_t id = digest_of(str_of(parcels->record->id), DIGEST_START);
	struct suspect *suspect = &program->suspect;
	int outcome = 0;

	if (suspect->id != id)
		*suspect = (struct suspect){ .id = id };
	if (count > 1 && run(program, &parcels[1 + (suspect->tries % (count - 1))], 1, &outcome))
		suspect->witnesses++;
	suspect->tries++;
	if (suspect->witnesses)
		return suspect->witnesses >= WITNESSES_ENOUGH || suspect->tries >= TRIES_WITH_WITNESS;
	if (suspect->tries < (uint32_t)TRIES_ALONE << MIN(program->blamed, (uint32_t)MOST_DOUBLINGS))
		return false;
	program->blamed++;
	return true;
}

static void explain(int outcome, const struct exporter_settings *settings, struct buf *why)
{
	if (outcome == -ETIMEDOUT)
		buf_printf(why,
			   "the program was killed after %u ms; check what it waits for, or raise timeout",
			   settings->timeout_ms);
	else if (outcome == -EPIPE)
		buf_add_text(why,
			     "the program ended without reading; with keep_alive it has to read its stdin");
	else if (outcome < 0)
		buf_printf(why, "cannot run the program: %s", strerror(-outcome));
	else if (outcome > STATUS_SIGNALLED)
		buf_printf(why, "the program was ended by signal %d", outcome - STATUS_SIGNALLED);
	else if (outcome == STATUS_NOT_FOUND || outcome == STATUS_CANNOT_RUN)
		buf_printf(why, "the program ended with status %d; check that it exists and may be run",
			   outcome);
	else
		buf_printf(why, "the program ended with status %d; see what it wrote to picket's stderr",
			   outcome);
}

static void send_to_program(struct sink *sink, struct delivery *delivery)
{
	struct program_state *program = (struct program_state *)sink;
	int outcome = 0;
	const size_t failed = run(program, delivery->parcels, delivery->count, &outcome);

	if (failed == delivery->count)
		return;
	explain(outcome, sink->settings, &delivery->why);
	if (outcome == EX_DATAERR ||
	    (may_be_records_fault(outcome) &&
	     is_to_blame(program, delivery->parcels + failed, delivery->count - failed)))
		delivery->parcels[failed].fate = PARCEL_REJECTED;
}

static int open_program(struct sink *sink, struct buf *why)
{
	struct program_state *program = (struct program_state *)sink;

	program->pid_fd = program->input = -1;
	if (sink->settings->command && *sink->settings->command)
		return 0;
	buf_add_text(why, "a program needs a command");
	return -EINVAL;
}

static void close_program(struct sink *sink)
{
	finish((struct program_state *)sink,
	       patience_for(-1, MIN(sink->settings->timeout_ms, (uint32_t)FAREWELL_MS)));
}

const struct sink_type program_sink = {
	.size = sizeof(struct program_state),
	.formats = FORMATS_LINES,
	.format = FORMAT_FALCO,
	.batch = 64,
	.open = open_program,
	.send = send_to_program,
	.close = close_program,
};
