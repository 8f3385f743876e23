#include "base/log.h"
#include "cli/commands.h"
#include "cli/join.h"
#include "cli/monitor.h"
#include "cli/options.h"
#include "cli/run_options.h"
#include "control/outsider.h"
#include "kernel/baseline.h"
#include "kernel/fence_watch.h"
#include "kernel/listed_sockets.h"
#include "kernel/network.h"
#include "kernel/programs.h"
#include "kernel/proof.h"
#include "kernel/requirements.h"
#include "kernel/store.h"
#include "kernel/tallies.h"
#include "policy/held_output.h"
#include "policy/named_files.h"
#include "policy/notices.h"
#include "policy/placing.h"
#include "policy/profile_options.h"
#include "sandbox/fence_bare.h"
#include "sandbox/fence_planted.h"
#include "sandbox/fence_sockets.h"
#include "sandbox/launch.h"
#include "sandbox/privileges.h"
#include "sandbox/tmp.h"
#include "sandbox/unit_scope.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/utsname.h>
#include <time.h>

struct session {
	struct rules rules;
	struct profile_rules by_hooks, by_traces;
	struct buf listed_sockets;
	struct identity identity;
	struct join join;
	struct guard guard;
	struct homes homes;
	struct fence fence;
	struct cgroup cgroup;
	struct ledger ledger;
	struct limits limits;
	struct redaction redaction;
	struct monitor monitor;
	struct habits recorded;
	struct utsname host;
	VEC(const char *) own_paths; /* picket's files, which the baseline protects */
	int stats_fd;
	bool gives_receipt;
};

static void session_free(struct session *session)
{
	cgroup_destroy(&session->cgroup);
	ledger_settle(&session->ledger);
	limits_free(&session->limits);
	terminal_close(&session->redaction.terminal);
	guard_close(&session->guard);
	homes_close(&session->homes);
	fence_free(&session->fence);
	monitor_close(&session->monitor);
	habits_free(&session->recorded);
	join_close(&session->join);
	close_fd(&session->stats_fd);
	identity_free(&session->identity);
	buf_free(&session->listed_sockets);
	profile_rules_free(&session->by_hooks);
	profile_rules_free(&session->by_traces);
	rules_free(&session->rules);
}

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

static int make_identity(struct identity *identity, const struct run_options *options)
{
	const int err = identity_init(identity, options->name);

	if (err < 0)
		return log_errno(err, "cannot make up an id for the sandbox");
	VEC_EACH(label, &options->labels) {
		const struct str text = str_of(*label);
		const size_t equals = strcspn(text.data, "=");

		identity_add_label(identity, str_slice(text, 0, equals),
				   str_slice(text, equals + 1, text.len));
	}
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

/* Under --redact the command must not open the files behind its output by name. */
static void note_streams(const struct session *session, struct rule_sources *sources)
{
	const struct terminal *terminal = &session->redaction.terminal;
	const char **streams = sources->profile.context.streams;

	profile_context_add_streams(&sources->profile.context, &sources->arena);
	for (int fd = STDIN_FILENO; session->limits.redaction && fd <= STDERR_FILENO; fd++) {
		if (terminal_stands_for(terminal, fd))
			streams[fd] = terminal->path;
		else if (fd != STDIN_FILENO)
			streams[fd] = NULL;
	}
}

/* The profile's private folder is named after the sandbox. */
static int load_rules(struct session *session, struct rule_sources *sources, enum mode mode)
{
	profile_context_finish(&sources->profile.context, &sources->arena, session->identity.id);
	note_streams(session, sources);

	const int err = rules_load(&session->rules, sources);
	struct fingerprint print = session->rules.set.print;

	fingerprint_add(&print, KEY_OF(session->rules.profile.print));
	fingerprint_add_text(&print, mode == MODE_AUDIT ? "audit" : "enforce");
	session->identity.policy =
		arena_str(&session->identity.arena, str_of(fingerprint_text(print).digits)).data;
	session->identity.has_launcher = true;
	session->identity.launcher = launching_user();
	return err;
}

/* Which backend will work is not known yet, so the profile is compiled for each that may be tried. */
static int compile_profile(struct session *session, const struct run_options *options)
{
	const struct profile *profile = &session->rules.profile;
	struct diagnostics *diagnostics = &session->rules.diagnostics;
	const bool is_fenced = options->mode == MODE_ENFORCE && fence_holds_lists(profile);

	session->by_hooks.holds_levels = session->by_traces.holds_levels = session->rules.policy.escalates;

	int err =
		listed_sockets_compile(&profile->paths[PATHS_SOCKETS], &session->listed_sockets, diagnostics);

	if (!err && options->backend != BACKEND_TRACEPOINT)
		err = profile_rules_compile(&session->by_hooks, profile, PROFILE_BY_HOOKS, diagnostics);
	if (!err && (options->backend == BACKEND_TRACEPOINT || options->backend == BACKEND_STRONGEST))
		err = profile_rules_compile(&session->by_traces, profile,
					    is_fenced ? PROFILE_BY_FENCE : PROFILE_BY_TRACES, diagnostics);
	return err;
}

static const struct profile_rules *profile_rules_for(const struct session *session, enum backend backend)
{
	return backend_uses_hooks(backend) ? &session->by_hooks : &session->by_traces;
}

static const struct profile_rules *profile_rules_of(const struct session *session)
{
	return profile_rules_for(session, session->guard.backend);
}

static struct guard_needs needs_for(const struct session *session, enum backend backend)
{
	const struct profile *profile = &session->rules.profile;
	AUTO(buf_free) struct buf binding = { 0 };
	struct guard_needs needs = { .baseline = profile->refused,
				     .file_size = profile->limits[LIMIT_FILE_SIZE].amount != 0,
				     .counts = session->gives_receipt ||
					       session->rules.policy.finds_anomalies ||
					       session->rules.policy.records };

	binding_build(&session->rules.policy.needs, &session->identity, &binding);
	needs.arena_bytes = store_size_of(binding.len) + store_size_of(session->listed_sockets.len);
	guard_needs_add(&needs, &session->rules.policy);
	guard_needs_add(&needs, &profile_rules_for(session, backend)->policy);
	return needs;
}

static bool join_daemon(struct session *session, const struct run_options *options)
{
	struct join *join = &session->join;

	if (!join_begin(join, options, &session->rules.profile))
		return false;

	struct guard_needs needs = needs_for(session, join->backend);

	needs.pinned = &join->pinned;
	needs.scope = &join->scope;
	needs.joins = true;
	if (guard_open(&session->guard, join->backend, &needs) == 0)
		return true;
	join_abandon(join, session->guard.failure);
	guard_close(&session->guard);
	return false;
}

static int open_guard(struct session *session, const struct run_options *options)
{
	struct guard *guard = &session->guard;
	const bool chosen = options->backend != BACKEND_STRONGEST;

	if (join_daemon(session, options))
		return 0;

	const struct guard_needs first = needs_for(session, chosen ? options->backend : BACKEND_LSM);
	const struct guard_needs last = needs_for(session, BACKEND_TRACEPOINT);
	const int err = chosen ? guard_open_proved(guard, options->backend, &first)
			       : guard_open_strongest(guard, &first, &last);

	if (err < 0)
		log_line("%s backend works here: %s; see 'picket doctor'",
			 chosen ? arena_printf(&guard->arena, "no %s", backend_name(options->backend)) : "no",
			 guard->failure);
	return err;
}

static int prepare_raise(void *context)
{
	struct session *session = context;

	if (session->monitor.warden.count && !session->guard.holds_levels &&
	    (!backend_uses_hooks(session->guard.backend) || !session->guard.needs.levels))
		log_line(
			"this level will not cut sockets that were handed in, or Unix connections that are open");
	return network_hold_levels(&session->guard, &session->cgroup);
}

static void catch_up(void *context)
{
	struct session *session = context;

	monitor_catch_up(&session->monitor);
}

static bool is_own_file(void *context, const char *path)
{
	const struct session *session = context;

	return paths_cover(session->own_paths.items, session->own_paths.count, path);
}

static const char *profile_name(const struct run_options *options)
{
	return options->sources.profile.names.items[options->sources.profile.names.count - 1];
}

static int guard_sandbox(struct session *session, const struct run_options *options)
{
	const struct policy *policy = &session->rules.policy;
	struct guard *guard = &session->guard;
	struct sandbox model = { .kind = SANDBOX_LONE, .terms[0].mode = options->mode };
	struct terms *terms = &model.terms[0];
	int err = open_guard(session, options);

	if (err < 0)
		return err;
	err = cgroup_create(arena_printf(&guard->arena, "picket-%s", session->identity.id), &session->cgroup);
	if (err < 0)
		return log_errno(err, "cannot make the sandbox's cgroup");
	if (policy->has_hours && !guard->needs.joins)
		tallies_set_zone(guard);
	err = place_rules(guard, policy, &session->identity, terms);
	if (!err)
		err = place_profile(guard, &session->rules.profile, profile_rules_of(session),
				    buf_str(&session->listed_sockets), terms);
	if (!err)
		err = baseline_protect(guard, session->own_paths.items, session->own_paths.count);
	if (!err && guard->needs.joins)
		err = join_add(guard, &session->cgroup, &session->identity, profile_name(options), &model);
	if (!err)
		err = guard_add_sandbox(guard, &session->cgroup, model);
	if (!err && terms->network && !guard->needs.joins)
		err = network_attach(guard, &session->cgroup);
	if (!err && policy->escalates && options->mode == MODE_ENFORCE)
		err = prepare_raise(session);
	if (!err && !guard->needs.joins)
		err = programs_attach_counters(guard, &session->cgroup);
	if (err < 0)
		log_line("%s", guard->failure);
	session->monitor.ward.image = terms->images[IMAGE_RULES].image;
	return err;
}

static int make_private_folder(struct session *session, enum mode mode)
{
	const struct profile *profile = &session->rules.profile;
	const struct run_user *user = &profile->privileges.user;
	const uint64_t bytes = mode == MODE_ENFORCE ? profile->limits[LIMIT_TMP].amount : 0;

	if (!profile->has_private_tmp)
		return 0;

	int err = launch_open_ledger(&session->cgroup, &session->ledger);

	if (err < 0)
		return err;
	err = tmp_create(&session->ledger, profile->tmp, bytes, user->uid, user->gid);
	return err < 0 ? log_errno(err, "cannot make the private folder %s", profile->tmp) : 0;
}

static int set_limits(struct session *session, enum mode mode)
{
	const struct profile *profile = &session->rules.profile;
	const bool enforced = mode == MODE_ENFORCE;
	const int err = limits_need_ledger(profile, enforced)
				? launch_open_ledger(&session->cgroup, &session->ledger)
				: 0;

	return err < 0 ? err
		       : limits_set(&session->limits, profile, enforced, &session->cgroup, &session->ledger);
}

/* Hooks hold the baseline by themselves. */
static int prepare_fence(struct session *session)
{
	const uint32_t refused = fence_items_of(&session->rules.profile);

	if (!refused || backend_uses_hooks(session->guard.backend))
		return 0;

	int err = fence_prepare(&session->fence, refused, session->own_paths.items, session->own_paths.count);

	if (err < 0)
		return err;
	fence_spare_sockets(&session->fence.places, &session->rules.profile);
	err = fence_watch(&session->guard, &session->fence);
	if (err < 0)
		log_line("%s", session->guard.failure);
	return err;
}

static void write_stats(const struct session *session)
{
	AUTO(buf_free) struct buf line = { 0 };

	monitor_stats(&session->monitor, &line);

	const int err = session->stats_fd < 0 ? 0 : write_all(session->stats_fd, buf_str(&line));

	if (err < 0)
		log_errno(err, "cannot write the counts");
}

static int supervise(struct session *session, char **command, const struct fence *fence, enum mode mode)
{
	struct monitor *monitor = &session->monitor;

	uname(&session->host);
	tzset();
	monitor->hostname = getenv("FALCO_HOSTNAME") ? getenv("FALCO_HOSTNAME") : session->host.nodename;
	monitor->limits = &session->limits;
	monitor->ward.id = session->cgroup.id;
	monitor->ward.fenced_files = fence ? &fence->files : NULL;
	monitor->ward.mode = mode;
	monitor->ward.profile_rules = profile_rules_of(session);
	monitor->warden.host = (struct warden_host){ .context = session,
						     .catch_up = catch_up,
						     .prepare_raise = prepare_raise,
						     .is_own_file = is_own_file };

	const int err = monitor_start(monitor);

	if (err < 0)
		return err;
	recorder_start(&monitor->recorder, &session->rules.policy, &session->identity, monitor->hostname,
		       session->guard.backend);
	if (session->rules.profile.privileges.user.differs)
		terminal_give_to(&session->redaction.terminal, session->rules.profile.privileges.user.uid);
	malloc_trim(0); /* Compiling and loading leave much behind, and the command may run for days. */

	const bool was_bare = workspace_looks_bare(&session->rules.profile);
	const int status = launch_run(&(struct launch){
		.argv = command,
		.cgroup = &session->cgroup,
		.ledger = &session->ledger,
		.limits = &session->limits,
		.links = session->guard.links.items,
		.link_count = session->guard.links.count,
		.process_map = guard_process_map(&session->guard),
		.fence = fence,
		.privileges = &session->rules.profile.privileges,
		.filters = mode == MODE_ENFORCE ? &session->rules.filters : NULL,
		.events_fd = monitor->events,
		.on_events = monitor_poll,
		.context = monitor,
	});

	monitor_finish(monitor);
	if (fence)
		fence_tell_planted(&fence->files);
	tell_if_made_bare(&session->rules.profile, was_bare);
	write_stats(session);
	if (status >= 0 && session->gives_receipt)
		monitor_give_receipt(monitor);
	return status;
}

/* The command's wait status, or a negative errno if it never started. */
static int run(struct run_options *options)
{
	AUTO(session_free) struct session session = {
		.rules = { .policy = {
			.records = options->record != NULL,
			.redacts = options->redacts,
			.counts_calls = options->counts_calls,
			.finds_anomalies = options->reports_anomalies || options->compare,
		} },
		.join = JOIN_NONE,
		.cgroup = CGROUP_NONE,
		.ledger = LEDGER_NONE,
		.limits = LIMITS_NONE,
		.stats_fd = -1,
		.gives_receipt = !options->omits_receipt,
		.monitor = {
			.guard = &session.guard,
			.ward = { .identity = &session.identity, .profile_name = profile_name(options), .policy = &session.rules.policy,
 .profile = &session.rules.profile, .is_launched = true },
			.events = -1,
			.alerter = {
				.policy = &session.rules.policy,
				.origin.masker = &options->masker,
				.folds = true,
				.terminal = { .fd = STDERR_FILENO },
				.file = { .fd = -1, .is_json = true },
			},
			.recorder = { .fd = -1, .masker = &options->masker, .keeps_alerts = true },
		},
	};
	launch_interruptible(true); /* A file may be a FIFO that never answers. */

	int err = make_identity(&session.identity, options);

	if (!err && options->redacts)
		err = prepare_redaction(&session, &options->masker);
	if (!err)
		err = load_rules(&session, &options->sources, options->mode);
	if (!err)
		err = compile_profile(&session, options);
	tell_diagnostics(&session.rules.diagnostics);
	if (!err)
		err = prepare_lookout(&session, options);
	if (!err)
		err = requirements_check();
	if (!err)
		err = open_outputs(&session, options);
	launch_interruptible(false);
	list_own_paths(&session, options);
	if (!err)
		err = guard_sandbox(&session, options);
	if (!err)
		err = make_private_folder(&session, options->mode);
	if (!err)
		err = set_limits(&session, options->mode);
	if (!err)
		err = prepare_fence(&session);

	const bool fenced = !backend_uses_hooks(session.guard.backend) && options->mode == MODE_ENFORCE;

	if (!err && fenced)
		err = fence_add_files(&session.fence, &session.rules.profile);
	if (err < 0)
		return err;
	follow_named_files(
		&session.homes, &session.guard,
		(const struct policy *const[]){ &session.rules.policy, &profile_rules_of(&session)->policy },
		2);
	join_finish(&session.join);
	tell_backend(&session.guard);
	tell_rules(arena_printf(&session.guard.arena, "sandbox %s%s", session.identity.name,
				session.guard.needs.joins ? " of the daemon" : ""),
		   &session.rules.policy, &session.guard, &session.identity, options->mode);
	if (session.rules.policy.escalates && options->mode == MODE_ENFORCE)
		tell_handed_sockets(session.guard.backend);
	if (fenced) {
		fence_tell(&session.fence);
		fence_files_tell(&session.fence.files, &session.rules.profile);
	}
	limits_tell(&session.limits);
	privileges_tell(&session.rules.profile);
	recorder_note_profile(&session.monitor.recorder, &session.rules.profile, profile_rules_of(&session),
			      &options->sources.profile.context);
	return supervise(&session, options->command, fenced ? &session.fence : NULL, options->mode);
}

/* It comes before the helpers are forked, so that they are in the scope too. */
static void take_own_scope(void)
{
	AUTO(cgroup_close) struct cgroup top = CGROUP_NONE;
	AUTO(cgroup_close) struct cgroup own = CGROUP_NONE;

	if (unit_scope_find(&top, &own) && !is_in_sandbox(&top, own.path, getpid(), -1) &&
	    !join_is_daemons_scope(&own))
		unit_scope_take(&top, &own);
}

int command_run(int argc, char **argv)
{
	AUTO(run_options_free) struct run_options options = { 0 };

	if (run_options_parse(&options, argc, argv) < 0)
		return EXIT_OWN_FAILURE;
	if (options.help)
		return finish_with(str_of(run_usage), EXIT_SUCCESS);
	if (options.version)
		return finish_with_version();
	take_own_scope();
	launch_prepare();

	const int status = run(&options);

	if (status < 0)
		return EXIT_OWN_FAILURE;
	launch_exit(status);
}
