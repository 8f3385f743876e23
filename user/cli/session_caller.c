#include "base/log.h"
#include "cli/session.h"
#include "compile/path_entries.h"
#include "git/preflight.h"
#include "kernel/requirements.h"
#include "policy/held_output.h"
#include "policy/notices.h"
#include "policy/saved_extras.h"
#include "sandbox/fence_bare.h"
#include "sandbox/fence_planted.h"
#include "sandbox/lasting.h"
#include "sandbox/privileges.h"

#include <errno.h>
#include <fcntl.h>

static int open_outputs(struct session *session, const struct run_options *options)
{
	const struct profile *profile = &session->rules.profile;
	AUTO(output_release) struct held_output alerts = { .fd = -1 };
	AUTO(output_release) struct held_output record = { .fd = -1 };
	AUTO(output_release) struct held_output stats = { .fd = -1 };
	int err = output_hold(&alerts, profile, options->alerts, 0600);

	if (!err && options->alerts)
		err = alert_file_open(&session->monitor.alerter.file, alerts.path);
	if (err < 0)
		return output_complain(&alerts, err, options->alerts, "alerts");
	err = output_hold(&record, profile, options->record, 0600);
	if (!err && options->record)
		err = recorder_open(&session->monitor.recorder, record.path);
	if (err < 0)
		return output_complain(&record, err, options->record, "the recording");
	session->monitor.recorder.path = options->record;
	err = output_hold(&stats, profile, options->stats, 0644);
	if (!err && options->stats) {
		session->stats_fd =
			open(stats.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0644);
		err = session->stats_fd < 0 ? -errno : 0;
	}
	return err < 0 ? output_complain(&stats, err, options->stats, "the counts") : 0;
}

static void list_own_paths(struct session *session, const struct run_options *options)
{
	const char *const named[] = { "/proc/self/exe", options->alerts, options->record, options->stats,
				      options->compare };
	struct arena *arena = &session->rules.profile.arena;

	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i])
			VEC_PUSH(arena, &session->own_paths, named[i]);
	VEC_EACH(path, &session->rules.set.paths)
		VEC_PUSH(arena, &session->own_paths, *path);
	VEC_EACH(path, &session->rules.profile.files)
		VEC_PUSH(arena, &session->own_paths, *path);

	/* A profile that confines files denies this folder. */
	const struct profile *profile = &session->rules.profile;
	const struct path_list *lists = profile->paths;
	const struct run_user *user = &options->sources.profile.context.user;

	/* One that confines only the network would else let the command make it, and list hosts for its next
	 * run. */
	if (profile->network.confines && !lists[PATHS_READ].confines && !lists[PATHS_WRITE].confines &&
	    profile_guards_saved(profile) && !session->is_nested)
		saved_extras_make_folder(user);

	const char *saved = saved_extras_folder(user, arena);

	if (saved && !path_list_find(&lists[PATHS_DENY], saved))
		VEC_PUSH(arena, &session->own_paths, saved);
}

/* Before the outputs are opened: the new recording may replace the old. */
static int prepare_lookout(struct session *session, const struct run_options *options)
{
	struct lookout *lookout = &session->monitor.lookout;
	const char *remark;

	lookout->workspace = options->sources.profile.context.workspace;
	lookout->reports_all = options->reports_anomalies;
	if (!options->compare)
		return 0;
	if (!habits_read(&session->recorded, options->compare, &remark)) {
		log_line("cannot compare with %s: it %s", options->compare, remark);
		return -EINVAL;
	}
	if (remark)
		log_line("%s %s", options->compare, remark);
	lookout->recorded = &session->recorded;
	return 0;
}

static int prepare_redaction(struct session *session, const struct masker *masker)
{
	session->redaction = (struct redaction){ .masker = masker,
						 .on_secret = monitor_take_secret,
						 .context = &session->monitor };
	session->limits.redaction = &session->redaction;

	const int err = terminal_open(&session->redaction.terminal);

	return err < 0 ? log_errno(err, "cannot redact the output: cannot make a terminal for the command")
		       : 0;
}

int session_prepare(struct session *session, struct run_options *options)
{
	launch_interruptible(true); /* A file may be a FIFO that never answers. */

	int err = options->redacts ? prepare_redaction(session, &options->masker) : 0;

	session_describe(session, options);
	file_tap_set(session->tap, session->tap_context);
	if (!err)
		err = session_load(session, options);
	file_tap_set(NULL, NULL);
	tell_diagnostics(&session->rules.diagnostics);
	if (!err)
		err = prepare_lookout(session, options);
	if (!err && !session->is_client)
		err = requirements_check();
	if (!err)
		err = open_outputs(session, options);
	launch_interruptible(false);
	list_own_paths(session, options);
	return err;
}

int session_prepare_command(struct session *session, const struct run_options *options, enum backend backend)
{
	int err = lasting_prepare(&session->rules.profile);

	preflight_install(&session->rules.profile, &session->rules.policy);
	if (!err && session_is_fenced(backend, options->mode))
		err = fence_add_files(&session->fence, &session->rules.profile);
	return err;
}

/* What holds less than it seems to, of all that the command's process does to itself. */
static void tell_command(const struct session *session, enum backend backend, enum mode mode)
{
	if (session->rules.policy.escalates && mode == MODE_ENFORCE)
		tell_handed_sockets(backend);
	if (session_is_fenced(backend, mode) && session->fence.without_mounts) {
		fence_tell_without_mounts(&session->fence, &session->rules.profile);
	} else if (session_is_fenced(backend, mode)) {
		fence_tell(&session->fence);
		fence_files_tell(&session->fence.files, &session->rules.profile);
	}
	limits_tell(&session->limits);
	privileges_tell(&session->rules.profile);
}

int session_run_command(struct session *session, const struct run_options *options, enum backend backend,
			struct launch launch)
{
	const struct profile *profile = &session->rules.profile;
	const bool was_bare = workspace_looks_bare(profile);

	tell_command(session, backend, options->mode);
	launch.argv = options->command;
	launch.fence = session_is_fenced(backend, options->mode) ? &session->fence : NULL;
	launch.privileges = &profile->privileges;
	launch.has_private_terminals = profile->has_private_terminals;
	launch.filters = options->mode == MODE_ENFORCE ? &session->rules.filters : NULL;
	if (profile->privileges.user.differs)
		terminal_give_to(&session->redaction.terminal, profile->privileges.user.uid);

	const int status = launch_run(&launch);

	if (!launch.delegate)
		monitor_finish(&session->monitor);
	if (launch.fence)
		fence_tell_planted(&launch.fence->files);
	tell_if_made_bare(profile, was_bare);
	return status;
}
