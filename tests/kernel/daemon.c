/* What holds while the daemon is dead, and through its reloads and restarts. */
#include "kernel/daemon_stage.h"
#include "sandbox/clock.h"

#include <poll.h>
#include <signal.h>

enum {
	BUDGET = 50,
	FILES = 80,
	THREADS = 4,
	RELOADS = 100,
	RESTARTS = 20,
	LEAST_OF_EACH = 3,
	SENDERS = 6,
};

struct stage {
	struct test_daemon *daemon;
	const char *rules;
	struct listener *listed, *unlisted;
	int cut[SENDERS]; /* the far ends of connections from sandboxes that have read a secret */
	size_t overspent; /* deletions that were stopped */
};

static void close_connection(void *fd)
{
	close_fd(fd);
}

static struct stage *stage_start(void)
{
	struct stage *stage = NEW(test_arena(), struct stage);
	const char *deletion =
		textf("evt.type in (unlink, unlinkat) and fs.path.name startswith %s/", make_folder("files"));

	stage->listed = listener_open(AF_INET, SOCK_STREAM);
	stage->unlisted = listener_open(AF_INET, SOCK_STREAM);
	stage->rules = JOIN(stage_decoy(), rule_on_file("Taint", "work/secret", "escalate: isolated"),
			    rule_on_file("Mild taint", "work/private", "escalate: restricted"),
			    rule_on_file("Ration", "rationed", "action: deny, after: 3"),
			    rule_with("Deletions", deletion, textf("action: deny, after: %d", BUDGET)));
	write_file("work/notes", PLAIN);
	write_file("work/denied", SECRET);
	write_file("unlisted", SECRET);
	write_file("task.yaml",
		   textf("extends: agent\nfiles: {read: [%s, %s, %s, %s], deny: [$WORKSPACE/denied]}\n"
			 "network: {allow: ['127.0.0.1:%u']}\n",
			 helper_path("act"), helper_path("tenant"), test_path(DECOY), test_path(TWIN),
			 stage->listed->port));
	stage->daemon =
		DAEMON_START(.rules = stage->rules,
			     .config = "sandboxes:\n"
				       "- {match: {cgroup: boxes/*}, profile: none}\n"
				       "- {match: {cgroup: tasks/*}, profile: task.yaml, workspace: work}\n");
	return stage;
}

static void a_new_cgroup_is_guarded(const struct stage *stage)
{
	const struct test_daemon *daemon = stage->daemon;

	assert_guarded(daemon, "boxes/late");
	assert_guarded(daemon, "boxes/late/nested");
	assert_guarded(daemon, "tasks/task");
	cr_assert(can_read(daemon, "unselected", DECOY));

	cr_assert(can_read(daemon, "tasks/task", "work/notes"));
	cr_assert(!can_read(daemon, "tasks/task", "work/denied"));
	cr_assert(!can_read(daemon, "tasks/task", "unlisted"));
	cr_assert(can_read(daemon, "boxes/late", "unlisted"));

	assert_status(ACT_IN(daemon, "tasks/task", "tcp", "127.0.0.1", stage->listed->port_text), 0);
	cr_assert_eq(listener_arrivals(stage->listed), 1);
	assert_has(ACT_IN(daemon, "tasks/task", "tcp", "127.0.0.1", stage->unlisted->port_text)->out,
		   "Operation not permitted");
	cr_assert_eq(listener_arrivals(stage->unlisted), 0);
	assert_status(ACT_IN(daemon, "boxes/late", "tcp", "127.0.0.1", stage->unlisted->port_text), 0);
	cr_assert_eq(listener_arrivals(stage->unlisted), 1);
}

/* Without hooks, a deletion past the budget happens, and its process is killed before it learns so. */
static void a_budget_is_exact(struct stage *stage, const char *cgroup, int threads)
{
	size_t gone = 0;

	for (int file = 0; file < FILES; file++)
		write_file(textf("files/%d", file), "");

	const struct child *tenant =
		DAEMON_RUN_IN(stage->daemon, cgroup,
			      .argv = ARGS(helper_path("tenant"), "delete", test_path("files"),
					   textf("%d", FILES), textf("%d", threads)));

	for (int file = 0; file < FILES; file++)
		gone += !file_exists(textf("files/%d", file));
	if (backend_has_hooks()) {
		cr_assert_str_eq(tenant->out, textf("passed=%d refused=%d\n", BUDGET, FILES - BUDGET));
		cr_assert_eq(gone, BUDGET, "%zu files have gone", gone);
	} else {
		assert_status(tenant, 128 + SIGKILL);
		cr_assert(gone > BUDGET && gone <= (size_t)(BUDGET + threads), "%zu files have gone", gone);
	}
	stage->overspent += (backend_has_hooks() ? FILES : gone) - BUDGET;
}

static const char *receive(int connection)
{
	char text[64] = { 0 };

	cr_assert_eq(poll(&(struct pollfd){ connection, POLLIN, 0 }, 1, ms_until(test_deadline())), 1);
	cr_assert_geq(recv(connection, text, sizeof(text) - 1, 0), 0);
	return textf("%s", text);
}

/* Gives the far end of a connection that worked before the file was read. */
static int send_from(const struct stage *stage, const char *cgroup, const char *call, const char *file)
{
	struct child *tenant = DAEMON_START_IN(
		stage->daemon, cgroup,
		.argv = ARGS(helper_path("tenant"), "send", call, stage->listed->port_text, file));
	int *connection = NEW(test_arena(), int);

	cr_assert_eq(poll(&(struct pollfd){ stage->listed->fd, POLLIN, 0 }, 1, ms_until(test_deadline())), 1,
		     "no connection from %s", child_report(child_finish(tenant)));
	*connection = accept4(stage->listed->fd, NULL, NULL, SOCK_CLOEXEC);
	at_test_end(close_connection, connection);
	cr_assert_str_eq(receive(*connection), "hello");
	child_send(tenant, "\n");
	assert_has(child_finish(tenant)->out, textf("has read %s", read_file(file)));
	return *connection;
}

/* A socket keeps trying after its process and its cgroup have gone, so this is asked again and again. */
static void nothing_has_left(const struct stage *stage)
{
	for (size_t i = 0; i < SENDERS; i++) {
		char byte;

		cr_assert_leq(recv(stage->cut[i], &byte, 1, MSG_DONTWAIT), 0, "sender %zu got a byte out", i);
	}
}

static void a_secret_cannot_leave(struct stage *stage)
{
	static const struct {
		const char *cgroup, *call, *file;
		bool is_removed;
	} senders[SENDERS] = {
		{ "boxes/tainted", "write", "work/secret", false },
		{ "boxes/gone", "sendfile", "work/secret", true },
		{ "boxes/mild", "write", "work/private", true },
		{ "tasks/tainted-task", "sendfile", "work/secret", false },
		{ "tasks/gone", "write", "work/secret", true },
		{ "tasks/mild", "sendfile", "work/private", true },
	};

	for (size_t i = 0; i < SENDERS; i++) {
		stage->cut[i] = send_from(stage, senders[i].cgroup, senders[i].call, senders[i].file);
		if (senders[i].is_removed)
			daemon_remove_cgroup(stage->daemon, senders[i].cgroup);
	}
	cr_assert_str_eq(receive(send_from(stage, "boxes/clean", "write", "work/notes")), PLAIN);
	cr_assert_str_eq(receive(send_from(stage, "tasks/clean-task", "sendfile", "work/notes")), PLAIN);
	nothing_has_left(stage);
}

static void the_next_daemon_tells_all(const struct stage *stage)
{
	const struct test_daemon *daemon = stage->daemon;

	/* Reports keep their order, and this was the last. */
	assert_field(daemon_alert_in(daemon, "Mild taint", "mild"), "picket.escalated", "restricted");
	assert_field(daemon_alert_in(daemon, "Taint", "gone"), "picket.escalated", "isolated");
	assert_field(daemon_alert_in(daemon, "Decoy", "late"), "picket.outcome", denial_outcome());
	assert_field(daemon_alert_in(daemon, "Profile: files.deny", "task"), "fd.name",
		     test_path("work/denied"));
	assert_field(daemon_alert_in(daemon, "Profile: files.read", "task"), "fd.name",
		     test_path("unlisted"));
	assert_field(daemon_alert_in(daemon, "Profile: network.allow", "task"), "picket.outcome", "denied");
	cr_assert_eq(json_array_size(daemon_alerts(daemon, "Decoy", 4)), 4);
	cr_assert_eq(json_array_size(daemon_alerts(daemon, "Deletions", 1)), stage->overspent);
	assert_level(daemon, "tainted", "isolated");
	assert_level(daemon, "clean", "normal");
}

static void its_metrics_pass_promtool(const struct stage *stage)
{
	const struct test_daemon *daemon = stage->daemon;

	/* A workload may choose the name of a cgroup. */
	assert_guarded(daemon, "boxes/a\"}\\ \x1b[2J\xff");

	const char *metrics = write_file("metrics", daemon_get(daemon, "/metrics").body);

	assert_lacks(read_file(metrics), "\x1b");
	assert_status(RUN(.argv = SHELL(textf("promtool check metrics <'%s'", metrics))), 0);
	cr_assert_eq(daemon_metric(daemon, "picket_sandbox_level", "sandbox=\"tainted\""), 2);
	cr_assert_eq(daemon_metric(daemon, "falcosecurity_falco_rules_matches_total", "\"Deletions\""),
		     (int64_t)stage->overspent);
	cr_assert_eq(daemon_get(daemon, "/healthz").status, 200);
	assert_has(daemon_get(daemon, "/versions").body, test_backend());
}

/* Each puts the rules at other places, and the first three need programs that are not loaded. */
static void write_variant(const struct stage *stage, size_t round)
{
	static const char *const more[][2] = {
		{ "evt.type = fork and proc.name = nobody", "action: alert" },
		{ "evt.type = connect and fd.sport = 9 and proc.name = nobody", "action: kill" },
		{ "evt.type = listen and proc.name = nobody", "action: deny" },
	};
	const char *const *rule = more[round % ARRAY_SIZE(more)];
	const char *first = rule_with(textf("Variant %zu", round), rule[0], rule[1]);

	daemon_write_rules(round % 2 ? JOIN(first, stage->rules) : JOIN(stage->rules, first));
}

/* A moment within `span`, a different one in each round. */
static void kill_within(const struct test_daemon *daemon, int64_t span, size_t round)
{
	poll(NULL, 0, (int)(span * (int64_t)((50 + (round * 37)) % 100) / 100));
	daemon_kill(daemon);
}

/* The loops raise alerts by the thousand. */
static void check_round(const struct stage *stage, struct readers *readers, const char *after)
{
	readers_check(readers, after);
	cr_assert_eq(truncate(stage->daemon->alerts, 0), 0);
}

static void reloads_and_restarts_leave_no_gap(const struct stage *stage, int64_t start_ms)
{
	struct test_daemon *daemon = stage->daemon;
	const size_t reloads = MAX(counted(RELOADS), LEAST_OF_EACH);
	const size_t restarts = MAX(counted(RESTARTS), LEAST_OF_EACH);
	const size_t links = footprint_of_pins(daemon->pins)->ids[BPF_OBJECT_LINK].count;
	struct readers readers = readers_start(daemon);
	int64_t reload_ms = INT64_MAX;

	for (size_t round = 0; round < reloads; round++) {
		const int64_t began = monotonic_ms();

		write_variant(stage, round);
		daemon_reload_now(daemon);
		reload_ms = MIN(reload_ms, monotonic_ms() - began);
		check_round(stage, &readers, textf("reload %zu", round));
	}
	cr_assert_gt(footprint_of_pins(daemon->pins)->ids[BPF_OBJECT_LINK].count, links);
	for (size_t round = 0; round < restarts; round++) {
		write_variant(stage, round);
		if (round % 3 == 1)
			kill(daemon->child->pid, SIGHUP);
		kill_within(daemon, round % 3 == 1 ? reload_ms : 0, round);
		if (round % 3 == 2) {
			daemon->child = daemon_spawn(daemon);
			kill_within(daemon, start_ms, round);
		}
		check_round(stage, &readers, textf("kill %zu", round));
		daemon_up(daemon);
		check_round(stage, &readers, textf("restart %zu", round));
	}
	readers_finish(&readers);
	cr_log_info("%ld and %ld denied reads were stopped", readers.stopped[0], readers.stopped[1]);
}

Test(daemon, every_verdict_holds_while_it_is_dead_reloads_or_restarts)
{
	struct stage *stage = stage_start();
	struct test_daemon *daemon = stage->daemon;

	daemon_kill(daemon);
	a_new_cgroup_is_guarded(stage);
	a_budget_is_exact(stage, "boxes/one-thread", 1);
	a_budget_is_exact(stage, "boxes/four-threads", THREADS);
	cr_assert(can_read(daemon, "boxes/rationed", "rationed"));
	cr_assert(can_read(daemon, "boxes/rationed", "rationed"));
	a_secret_cannot_leave(stage);

	const int64_t began = monotonic_ms();

	daemon_up(daemon);

	const int64_t start_ms = monotonic_ms() - began;

	the_next_daemon_tells_all(stage);
	its_metrics_pass_promtool(stage);

	const char *id = alert_key(daemon_sandbox(daemon, "tainted"), "id");

	reloads_and_restarts_leave_no_gap(stage, start_ms);
	assert_level(daemon, id, "isolated");
	cr_assert(can_read(daemon, "boxes/rationed", "rationed"));
	cr_assert(!can_read(daemon, "boxes/rationed", "rationed"));
	cr_assert_eq(daemon_get(daemon, "/healthz").status, 200);
	nothing_has_left(stage);

	daemon_kill(daemon);
	assert_disarms(daemon);
	cr_assert(can_read(daemon, "boxes/late", DECOY));
}
