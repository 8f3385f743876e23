#include "base/log.h"
#include "cli/commands.h"
#include "cli/monitor.h"
#include "cli/options.h"
#include "cli/run_options.h"
#include "kernel/baseline.h"
#include "kernel/fence_watch.h"
#include "kernel/listed_sockets.h"
#include "kernel/network.h"
#include "kernel/proof.h"
#include "kernel/requirements.h"
#include "policy/held_output.h"
#include "policy/named_files.h"
#include "policy/notices.h"
#include "policy/profile_options.h"
#include "sandbox/fence_bare.h"
#include "sandbox/fence_planted.h"
#include "sandbox/fence_sockets.h"
#include "sandbox/launch.h"
#include "sandbox/privileges.h"
#include "sandbox/tmp.h"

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
	struct guard guard;
	struct homes homes;
	struct fence fence;
	struct cgroup cgroup;
	struct ledger ledger;
	struct limits limits;
	struct monitor monitor;
	struct utsname host;
	VEC(const char *) own_paths; /* picket's files, which the baseline protects */
	int stats_fd;
};

static void session_free(struct session *session)
{
	cgroup_destroy(&session->cgroup);
	ledger_settle(&session->ledger);
	limits_free(&session->limits);
	guard_close(&session->guard);
	homes_close(&session->homes);
	fence_free(&session->fence);
	alerter_close(&session->monitor.alerter);
	recorder_close(&session->monitor.recorder);
	close_fd(&session->stats_fd);
	identity_free(&session->identity);
	buf_free(&session->listed_sockets);
	profile_rules_free(&session->by_hooks);
	profile_rules_free(&session->by_traces);
	rules_free(&session->rules);
}

static int check_machine(void)
{
	int err = 0;

	for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++) {
		if (!requirement_met(requirement)) {
			log_line("%s", requirement_advice(requirement));
			err = -ENOTSUP;
		}
	}
	return err;
}

static int open_outputs(struct session *session, const struct run_options *options)
{
	const struct profile *profile = &session->rules.profile;
	AUTO(output_release) struct held_output alerts = { .fd = -1 };
	AUTO(output_release) struct held_output record = { .fd = -1 };
	AUTO(output_release) struct held_output stats = { .fd = -1 };
	int err = output_hold(&alerts, profile, options->alerts, 0600);

	if (!err && options->alerts)
		err = file_sink_open(&session->monitor.alerter.file, alerts.path);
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
	const char *const named[] = { "/proc/self/exe", options->alerts, options->record, options->stats };
	struct arena *arena = &session->rules.profile.arena;

	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i])
			VEC_PUSH(arena, &session->own_paths, named[i]);
	VEC_EACH(path, &session->rules.set.paths)
		VEC_PUSH(arena, &session->own_paths, *path);
	VEC_EACH(path, &session->rules.profile.files)
		VEC_PUSH(arena, &session->own_paths, *path);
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

/* The profile's private folder is named after the sandbox. */
static int load_rules(struct session *session, struct rule_sources *sources)
{
	profile_context_finish(&sources->profile.context, &sources->arena, session->identity.id);
	profile_context_add_streams(&sources->profile.context, &sources->arena);
	return rules_load(&session->rules, sources);
}

/* Which backend will work is not known yet, so the profile is compiled for each that may be tried. */
static int compile_profile(struct session *session, const struct run_options *options)
{
	const struct profile *profile = &session->rules.profile;
	struct diagnostics *diagnostics = &session->rules.diagnostics;
	const bool is_fenced = options->mode == MODE_ENFORCE && fence_holds_lists(profile);
	int err =
		listed_sockets_compile(&profile->paths[PATHS_SOCKETS], &session->listed_sockets, diagnostics);

	if (!err && options->backend != BACKEND_TRACEPOINT)
		err = profile_rules_compile(&session->by_hooks, profile, PROFILE_BY_HOOKS, diagnostics);
	if (!err && (options->backend == BACKEND_TRACEPOINT || options->backend == BACKEND_STRONGEST))
		err = profile_rules_compile(&session->by_traces, profile,
					    is_fenced ? PROFILE_BY_FENCE : PROFILE_BY_TRACES, diagnostics);
	return err;
}

static int open_guard(struct session *session, enum backend backend, size_t binding_bytes)
{
	struct guard_needs with_hooks = { .baseline = session->rules.profile.refused,
					  .file_size =
						  session->rules.profile.limits[LIMIT_FILE_SIZE].amount != 0,
					  .sockets = buf_str(&session->listed_sockets),
					  .arena_bytes = binding_bytes };

	guard_needs_add(&with_hooks, &session->rules.policy);

	struct guard_needs without = with_hooks;

	guard_needs_add(&with_hooks, &session->by_hooks.policy);
	guard_needs_add(&without, &session->by_traces.policy);
	if (backend == BACKEND_STRONGEST)
		return guard_open_strongest(&session->guard, &with_hooks, &without);
	return guard_open_proved(&session->guard, backend,
				 backend_uses_hooks(backend) ? &with_hooks : &without);
}

static const struct profile_rules *profile_rules_of(const struct session *session)
{
	return backend_uses_hooks(session->guard.backend) ? &session->by_hooks : &session->by_traces;
}

static int guard_sandbox(struct session *session, const struct run_options *options)
{
	const struct policy *policy = &session->rules.policy;
	struct guard *guard = &session->guard;
	AUTO(buf_free) struct buf binding = { 0 };
	struct placed_policy images[SANDBOX_IMAGES] = { { .policy = policy } };

	binding_build(&policy->needs, &session->identity, &binding);

	const bool chosen = options->backend != BACKEND_STRONGEST;
	int err = open_guard(session, options->backend, binding.len);

	if (err < 0) {
		log_line("%s backend works here: %s; see 'picket doctor'",
			 chosen ? arena_printf(&guard->arena, "no %s", backend_name(options->backend)) : "no",
			 guard->failure);
		return err;
	}
	err = cgroup_create(arena_printf(&guard->arena, "picket-%s", session->identity.id), &session->cgroup);
	if (err < 0)
		return log_errno(err, "cannot make the sandbox's cgroup");
	err = guard_upload(guard, buf_str(&policy->image), &images[IMAGE_RULES].ref.image);
	if (!err)
		err = guard_upload(guard, buf_str(&binding), &images[IMAGE_RULES].ref.binding);

	/* A profile asks nothing of its sandbox, so it needs no binding. */
	const struct policy *listed = &profile_rules_of(session)->policy;

	if (!err && listed->image.len) {
		images[IMAGE_PROFILE].policy = listed;
		err = guard_upload(guard, buf_str(&listed->image), &images[IMAGE_PROFILE].ref.image);
	}
	if (!err)
		err = baseline_protect(guard, session->own_paths.items, session->own_paths.count);
	if (!err)
		err = guard_add_sandbox(guard, &session->cgroup, images, options->mode);
	if (!err)
		err = network_guard(guard, &session->cgroup, &session->rules.profile.network, options->mode);
	if (err < 0)
		log_line("%s", guard->failure);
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
	monitor->sandbox = session->cgroup.id;
	monitor->fenced_files = fence ? &fence->files : NULL;
	monitor->mode = mode;
	monitor->profile = &session->rules.profile;
	monitor->profile_rules = profile_rules_of(session);
	recorder_start(&monitor->recorder, &session->rules.policy, &session->identity, monitor->hostname,
		       session->guard.backend);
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
		.events_fd = guard_reports_fd(&session->guard),
		.on_events = monitor_poll,
		.context = monitor,
	});

	monitor_finish(monitor);
	if (fence)
		fence_tell_planted(&fence->files);
	tell_if_made_bare(&session->rules.profile, was_bare);
	write_stats(session);
	return status;
}

/* The command's wait status, or a negative errno if it never started. */
static int run(struct run_options *options)
{
	AUTO(session_free) struct session session = {
		.rules = { .policy = { .records = options->record != NULL } },
		.cgroup = CGROUP_NONE,
		.ledger = LEDGER_NONE,
		.limits = LIMITS_NONE,
		.stats_fd = -1,
		.monitor = {
			.guard = &session.guard,
			.identity = &session.identity,
			.alerter = {
				.policy = &session.rules.policy,
				.folds = true,
				.terminal = { .fd = STDERR_FILENO, .format = format_text },
				.file = { .fd = -1, .format = format_falco_json },
			},
			.recorder = { .fd = -1 },
		},
	};
	launch_interruptible(true); /* A file may be a FIFO that never answers. */

	int err = make_identity(&session.identity, options);

	if (!err)
		err = load_rules(&session, &options->sources);
	if (!err)
		err = compile_profile(&session, options);
	tell_diagnostics(&session.rules.diagnostics);
	if (!err)
		err = check_machine();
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
	follow_named_files(&session.homes, &session.guard, &session.rules.policy,
			   &profile_rules_of(&session)->policy);
	tell_start(&session.rules.policy, &session.guard, &session.identity, options->mode);
	if (fenced) {
		fence_tell(&session.fence);
		fence_files_tell(&session.fence.files, &session.rules.profile);
	}
	limits_tell(&session.limits);
	privileges_tell(&session.rules.profile);
	return supervise(&session, options->command, fenced ? &session.fence : NULL, options->mode);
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
	launch_prepare();

	const int status = run(&options);

	if (status < 0)
		return EXIT_OWN_FAILURE;
	launch_exit(status);
}
