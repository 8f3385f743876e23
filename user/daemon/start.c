/* Brings the daemon's first policy into force, and each one after it. */
#include "base/log.h"
#include "base/mountinfo.h"
#include "daemon/commit.h"
#include "daemon/daemon.h"
#include "kernel/ancestry.h"
#include "kernel/baseline.h"
#include "kernel/programs.h"
#include "kernel/proof.h"
#include "kernel/sandboxes.h"
#include "kernel/slim.h"
#include "kernel/store.h"
#include "policy/notices.h"
#include "policy/profile_options.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

enum {
	FLUSH_MS = 2000,
};

static struct charter *new_charter(void)
{
	struct charter *charter = must_realloc(NULL, 1, sizeof(*charter));

	*charter = (struct charter){ 0 };
	return charter;
}

static int find_grounds(struct grounds *grounds, const char *scope)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(free_text) char *top = NULL;
	int err = cgroup_top_path(&top);

	err = err ?: cgroup_open(top, &grounds->top);
	err = err ?: cgroup_own_path(&grounds->own);
	if (err < 0)
		return log_errno(err, "cannot find the cgroup v2 tree");

	const char *path =
		scope && path_within(scope, top) ? scope : arena_printf(&arena, "%s/%s", top, scope ?: "");
	AUTO(free_text) char *real = realpath(path, NULL);

	err = !real ? -errno : path_within(real, top) ? cgroup_open(real, &grounds->scope) : -ENOTDIR;
	return err < 0 ? log_errno(err, "cannot use the scope %s, as %s", scope, path) : 0;
}

int daemon_prepare(struct daemon *daemon)
{
	struct charter *charter = new_charter();
	int err = charter_read(charter, daemon->request);

	daemon->charter = charter;
	err = err ?: find_grounds(&daemon->grounds, charter->config.scope);
	err = err ?: charter_load(charter, &daemon->grounds);
	tell_diagnostics(&charter->diagnostics);
	diagnostics_free(&charter->diagnostics);
	return err;
}

static int claim(struct daemon *daemon)
{
	struct pinned *pinned = &daemon->pinned;
	const int claim = pinned_claim(pinned);
	const int err = claim < 0 ? claim : pinned_lock(pinned, LOCK_PATIENCE_MS);

	if (claim == -EBUSY)
		log_line("a daemon is running already, as pid %d", pinned_daemon(pinned));
	else if (claim == -EPROTO)
		log_line(
			"%s holds the state of another release, which stays in force; run that release, or 'picket disarm'",
			pinned->root);
	else if (claim == -EXDEV)
		log_line(
			"the pins would end with this pod: mount a bpffs at the node's /sys/fs/bpf, or set the chart's 'privileged'");
	else if (err < 0)
		log_errno(err, "cannot keep the daemon's state in %s", state_folder());
	return err;
}

/* What a run without options needs, so that it finds its programs loaded. */
static void add_usual_needs(struct guard_needs *needs, enum backend backend)
{
	AUTO(rule_sources_free)
	struct rule_sources sources = { .omits_examples = true,
					.profile.context = { .workspace = "/srv/work",
							     .workspace_is_named = true } };
	AUTO(rules_free) struct rules rules = { 0 };
	AUTO(profile_rules_free) struct profile_rules listed = { 0 };

	VEC_PUSH(&sources.arena, &sources.profile.names, PROFILE_AGENT);
	profile_context_finish(&sources.profile.context, &sources.arena, "none");
	if (rules_load(&rules, &sources) == 0)
		profile_rules_compile(&listed, &rules.profile,
				      backend_uses_hooks(backend) ? PROFILE_BY_HOOKS : PROFILE_BY_FENCE,
				      &rules.diagnostics);
	guard_needs_add(needs, &rules.policy);
	guard_needs_add(needs, &listed.policy);
	needs->baseline = BASELINE_ALL;
}

static int try_backend(struct daemon *daemon, enum backend backend, struct buf *reasons)
{
	struct charter *charter = daemon->charter;
	struct guard_needs needs = { .pinned = &daemon->pinned, .scope = &daemon->grounds.scope };

	if (charter_needs(charter, backend, &needs) < 0) {
		tell_diagnostics(&charter->diagnostics);
		return -EINVAL;
	}

	const size_t policy_bytes = needs.arena_bytes;

	add_usual_needs(&needs, backend);
	needs.arena_bytes = room_at_first(&charter->config, policy_bytes, needs.arena_bytes - policy_bytes);
	needs.arena_bytes_most = charter->config.policy_memory;
	if (guard_open_proved(&daemon->guard, backend, &needs) == 0) {
		guard_slim(&daemon->guard);
		return 0;
	}
	buf_printf(reasons, "%s%s: %s", reasons->len ? "; " : "", backend_name(backend),
		   daemon->guard.failure);
	guard_close(&daemon->guard);
	return -ENOTSUP;
}

/* The backend in force goes first, so that a restart loads nothing. */
static int open_guard(struct daemon *daemon)
{
	AUTO(buf_free) struct buf reasons = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	const struct guard_state *earlier = pinned_state(&daemon->pinned, &arena);
	const enum backend asked = daemon->charter->config.backend;
	const enum backend first =
		asked == BACKEND_COUNT && earlier && earlier->backend ? earlier->backend - 1 : asked;
	int err = first < BACKEND_COUNT ? try_backend(daemon, first, &reasons) : -ENOTSUP;

	for (enum backend backend = 0; err == -ENOTSUP && asked == BACKEND_COUNT && backend < BACKEND_COUNT;
	     backend++)
		err = backend == first ? err : try_backend(daemon, backend, &reasons);
	if (err == -ENOTSUP)
		log_line("no backend works here: %s; see 'picket doctor'", reasons.data);
	if (!err)
		daemon->guard.failure =
			reasons.len ? arena_str(&daemon->guard.arena, buf_str(&reasons)).data : NULL;
	return err;
}

static bool has_joined_runs(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const sandbox_list boxes = sandboxes_list(guard, &arena);

	VEC_EACH(box, &boxes)
		if (box->kind == SANDBOX_JOINED && !box->ended)
			return true;
	return false;
}

static bool changes_grounds(const struct daemon *daemon)
{
	const struct guard_state *state = daemon->guard.state;

	return state->backend &&
	       (state->scope != daemon->grounds.scope.id || state->backend != daemon->guard.backend + 1U);
}

static void let_store_grow(struct daemon *daemon)
{
	daemon->guard.store->make_room = room_make;
	daemon->guard.store->context = daemon;
}

/* A run's own rules may need programs that the new ones lack. */
static int take_over(struct daemon *daemon)
{
	struct guard *guard = &daemon->guard;
	struct guard_state *state = guard->state;
	uint32_t depth = 0;

	if (has_joined_runs(guard) && changes_grounds(daemon)) {
		return guard_fail(
			guard, 0,
			"runs are using the last daemon's scope and backend; let them end before changing either");
	}

	struct guard_needs wanted = guard->needs;

	guard_needs_recall(guard, &wanted);

	int err = has_joined_runs(guard) && state->proved_set != guard->program_set
			  ? guard_extend(guard, &wanted)
			  : 0;

	err = err ?: guard_find_depth(guard, &daemon->grounds.scope, &depth);
	if (err < 0)
		return err;

	const uint64_t old_scope = state->scope;
	const uint32_t old_depth = state->scope_depth;

	guard_needs_note(guard, false);
	if (!changes_grounds(daemon))
		let_store_grow(daemon);
	/* Once the host has an entry its execs are followed, so no record that is made below goes stale. */
	sandboxes_add(guard, &(struct sandbox){ .id = HOST_ID, .kind = SANDBOX_HOST });
	state->daemon_pid = guard->self.pid;
	state->scope_depth = depth;
	state->scope = daemon->grounds.scope.id;
	if (ancestry_record_scope(guard, old_scope == state->scope) < 0)
		log_line("%s", guard->failure);
	err = charter_commit(daemon->charter, guard, &daemon->grounds, &daemon->tenants);
	if (err < 0) {
		state->scope = old_scope;
		state->scope_depth = old_depth;
		return err;
	}
	state->backend = guard->backend + 1U;
	state->proved_set = guard->program_set;
	pinned_drop_others(guard);
	programs_list(guard);
	guard_needs_note(guard, !has_joined_runs(guard));
	let_store_grow(daemon);
	return 0;
}

static void forward(const struct alert *alert, const Feed__Record *record, void *context)
{
	struct daemon *daemon = context;

	feed_add(&daemon->feed, record);
	if (record->kind == FEED__KIND__TRAIL || record->kind == FEED__KIND__HEARTBEAT)
		return;
	history_take_alert(daemon, alert->event->identity, record);
	if (status_admit_alert(daemon, alert))
		outputs_send(daemon->outputs, record);
	server_broadcast(&daemon->warden.server, record);
}

static void refresh(void *context)
{
	members_look(context);
	containers_settle(context);
	members_bind(context);
}

static void catch_up(void *context)
{
	members_drain_reports(context);
}

static bool is_own_file(void *context, const char *path)
{
	const struct charter *charter = ((const struct daemon *)context)->charter;

	return paths_cover(charter->own_paths.items, charter->own_paths.count, path);
}

static int open_warden(struct daemon *daemon)
{
	struct utsname host;
	char token[SANDBOX_ID_DIGITS + 1];
	int err = identity_new_id(token);

	if (err < 0)
		return log_errno(err, "cannot make up an id");
	uname(&host);
	daemon->alerter = (struct alerter){ .terminal.fd = -1,
					    .file.fd = -1,
					    .serial = &daemon->guard.state->last_alert,
					    .host_id = arena_printf(&daemon->lasting, "host-%s", token),
					    .forward = forward,
					    .context = daemon };
	daemon->warden = (struct warden){
		.guard = &daemon->guard,
		.alerter = &daemon->alerter,
		.hostname = arena_printf(&daemon->lasting, "%s", getenv("FALCO_HOSTNAME") ?: host.nodename),
		.on_news = history_take_news,
		.news_context = daemon,
		.host = { .context = daemon,
			  .refresh = refresh,
			  .catch_up = catch_up,
			  .after_order = pods_after_order,
			  .save_on_rise = history_save_on_rise,
			  .save = history_save_on_request,
			  .reload = daemon_reload,
			  .make_room = room_make_for_run,
			  .is_own_file = is_own_file },
	};
	err = warden_open(&daemon->warden, CONTROL_DAEMON);
	return err < 0 ? log_errno(err, "cannot listen in %s", state_folder()) : 0;
}

/* Every member points into the charter, so this comes before the last one is freed. */
static void settle_in(struct daemon *daemon)
{
	charter_condense(daemon->charter);
	daemon->alerter.matches_all = daemon->charter->config.matches_all;
	daemon->alerter.origin.cluster = daemon->charter->config.cluster;
	daemon->alerter.origin.masker = &daemon->charter->config.masker;
	daemon->alerter.origin.policy = daemon->charter->hash.digits;
	history_saves_restart(daemon);
	daemon->has_litter = true;
	members_look(daemon);
	daemon->awaits_starts = true;
	containers_settle(daemon);
	members_bind(daemon);
	members_sweep(daemon);
	if (daemon->tenants.finder)
		finder_sweep(daemon->tenants.finder);
	charter_tell(daemon->charter, &daemon->guard);
}

int daemon_start(struct daemon *daemon)
{
	struct config *config = &daemon->charter->config;
	AUTO(feed_change_drop) struct feed_change change = { 0 };
	int err = claim(daemon);

	/* malloc_trim() leaves the end of a thread's own heap, so each would stay as large as its largest
	 * batch. */
	mallopt(M_ARENA_MAX, 1);
	/* The kernel would fill the heap's gaps in the background, to make huge pages of it. */
	prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
	daemon->histories.started = boot_nanoseconds();
	if (!err) {
		err = history_prepare(config, &daemon->charter->diagnostics);
		err = err
			      ?: feed_prepare(&change, &daemon->feed, &config->feed,
					      &daemon->charter->diagnostics);
		tell_diagnostics(&daemon->charter->diagnostics);
		diagnostics_free(&daemon->charter->diagnostics);
	}
	err = err ?: outputs_open(&daemon->outputs, &config->outputs);
	err = err ?: http_open(&daemon->http, &config->http, status_snapshot, daemon);
	err = err ?: tenants_configure(&daemon->tenants, config, &daemon->grounds);
	err = err ?: open_guard(daemon);
	if (!err && changes_grounds(daemon) && !has_joined_runs(&daemon->guard) &&
	    room_make_beforehand(daemon)) {
		guard_close(&daemon->guard);
		err = open_guard(daemon);
	}
	if (err < 0)
		return err;
	tell_backend(&daemon->guard);
	if (store_limit(&daemon->guard) < config->policy_memory)
		log_line("policy_memory stays at %zu KiB until 'picket disarm'",
			 store_limit(&daemon->guard) >> 10);
	err = take_over(daemon);
	if (err < 0)
		pinned_drop_own(&daemon->guard);
	pinned_unlock(&daemon->pinned);
	if (err < 0) {
		log_line("%s", daemon->guard.failure);
		return err;
	}
	err = open_warden(daemon);
	if (err < 0)
		return err;
	feed_commit(&daemon->feed, &change);
	daemon->drop_tokens = config->drops.max_burst;
	watch_follow(&daemon->watch, &config->watched);
	settle_in(daemon);
	doorkeeper_open(daemon);
	feed_news_tell(daemon);
	room_trim(daemon);
	return 0;
}

static bool is_same_text(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}

/* A failure that is no fault of a file's is added to the diagnostics too. */
static int bring_in(struct daemon *daemon, struct charter *charter)
{
	const struct config *before = &daemon->charter->config;
	struct guard *guard = &daemon->guard;
	struct guard_needs needs = guard->needs;
	AUTO(feed_change_drop) struct feed_change change = { 0 };
	int err = charter_read(charter, daemon->request);

	err = err ?: charter_load(charter, &daemon->grounds);
	err = err ?: charter_needs(charter, guard->backend, &needs);
	err = err ?: history_prepare(&charter->config, &charter->diagnostics);
	err = err ?: feed_prepare(&change, &daemon->feed, &charter->config.feed, &charter->diagnostics);
	if (err < 0)
		return err;
	if (!is_same_text(before->scope, charter->config.scope) || before->backend != charter->config.backend)
		err = guard_fail(guard, 0, "only a restart can change the scope or the backend");
	else if (pinned_lock(&daemon->pinned, LOCK_PATIENCE_MS) < 0)
		err = guard_fail(guard, 0, "a run that is joining keeps the lock");
	/* A link that has gone comes back, even if it is a run's. */
	guard_needs_recall(guard, &needs);
	err = err ?: guard_extend(guard, &needs);
	if (!err)
		guard_needs_note(guard, false);
	daemon->next_growth_ms = 0;
	if (!err && (outputs_configure(daemon->outputs, &charter->config.outputs) < 0 ||
		     http_configure(daemon->http, &charter->config.http) < 0))
		err = guard_fail(guard, 0,
				 "an output or the web server cannot be opened; the daemon's log says which");
	if (!err && tenants_configure(&daemon->tenants, &charter->config, &daemon->grounds) < 0)
		err = guard_fail(guard, 0, "containers cannot be looked for; the daemon's log says why");
	err = err ?: charter_commit(charter, guard, &daemon->grounds, &daemon->tenants);
	if (err < 0) {
		outputs_configure(daemon->outputs, &before->outputs);
		http_configure(daemon->http, &before->http);
		tenants_configure(&daemon->tenants, before, &daemon->grounds);
	}
	pinned_unlock(&daemon->pinned);
	daemon->has_litter = true;
	if (!err)
		feed_commit(&daemon->feed, &change);
	else
		diagnose(&charter->diagnostics, CODE_ERR_LIMIT,
			 &(struct location){ .file = daemon->request->file }, "%s", guard->failure);
	return err;
}

static const char *first_error(const struct diagnostics *diagnostics, struct arena *arena)
{
	VEC_EACH(one, &diagnostics->list)
		if (one->severity == SEVERITY_ERROR)
			return one->where.file ? arena_printf(arena, "%s:%u: %s", one->where.file,
							      one->where.line, one->message)
					       : one->message;
	return "no cause is known";
}

bool daemon_reload(void *context, const char *who, struct buf *messages)
{
	struct daemon *daemon = context;
	AUTO(arena_free) struct arena arena = { 0 };
	struct charter *other = new_charter();

	notify_reloading(&daemon->notifier);
	members_drain_reports(daemon);
	feed_news_flush(daemon);

	const bool is_done = bring_in(daemon, other) == 0;
	const char *text = is_done ? arena_printf(&arena, "The policy was reloaded, by %s", who)
				   : arena_printf(&arena, "The last good policy stays: %s",
						  first_error(&other->diagnostics, &arena));

	format_diagnostics(&other->diagnostics, messages);
	for (char *lines = arena_printf(&arena, "%s", buf_str(messages).data); lines && *lines;)
		log_line("%s", strsep(&lines, "\n"));
	watch_follow(&daemon->watch, &other->config.watched);
	daemon->reloads++;
	daemon->reload_failures += !is_done;
	daemon->last_reload_failed = !is_done;
	if (is_done) {
		struct charter *old = daemon->charter;

		daemon->charter = other;
		other = old;
		settle_in(daemon);
		if (daemon->ailment)
			status_prove(daemon);
	}
	charter_free(&other);
	room_trim(daemon);
	log_line("%s, asked for by %s",
		 is_done ? "reloaded" : "the last good policy stays after a failed reload", who);
	status_announce(daemon, &(struct news){ .rule = is_done ? "Policy reloaded" : "Reload failed",
						.text = text,
						.priority = is_done ? PRIORITY_INFORMATIONAL : PRIORITY_ERROR,
						.extras = { { "picket.cause", who, 0 } } });
	notify_ready(&daemon->notifier, status_line(daemon, &arena));
	return is_done;
}

void daemon_free(struct daemon *daemon)
{
	door_close(&daemon->door);
	feed_tick(&daemon->feed);
	feed_drain(&daemon->feed, 0, FLUSH_MS);
	feed_close(&daemon->feed);
	members_free(daemon);
	tenants_close(&daemon->tenants);
	warden_close(&daemon->warden);
	own_alerts_free(&daemon->alerter.own);
	http_close(&daemon->http);
	if (daemon->outputs)
		outputs_flush(daemon->outputs, FLUSH_MS);
	outputs_close(&daemon->outputs);
	watch_free(&daemon->watch);
	notify_close(&daemon->notifier);
	charter_free(&daemon->charter);
	guard_close(&daemon->guard);
	pinned_close(&daemon->pinned);
	cgroup_close(&daemon->grounds.top);
	cgroup_close(&daemon->grounds.scope);
	free_text(&daemon->grounds.own);
	free_text(&daemon->ailment);
	free_text(&daemon->container_ailment);
	arena_free(&daemon->lasting);
}
