/* Containers that a real runtime starts: no window, pods, and what happens when nobody answers. */
#include "kernel/container_stage.h"

#include <signal.h>
#include <sys/stat.h>

#define SELECTORS                                                                            \
	"sandboxes:\n"                                                                       \
	"- {match: {cgroup: machines/*}, profile: none}\n"                                   \
	"- {match: {namespace: agents, container: sidecar}, profile: baseline}\n"            \
	"- {match: {namespace: [agents, kube-system], labels: {app: bot}}, profile: none}\n" \
	"- {match: {namespace: strict}, profile: own.yaml}\n"
#define KEYS "exempt_namespaces: [kube-system], profiles: [none, baseline, {name: own, file: own.yaml}]"
#define WAITING SHELL("echo up; while read -r line; do eval \"$line\"; echo done; done")

enum {
	ONE_SHOTS = 50,
};

static const char *stage_rules(void)
{
	return JOIN(
		rule_with("Decoy", "evt.type in (open, openat) and fd.name endswith /decoy", "action: deny"),
		rule_with("No act", "evt.type = execve and proc.exepath = /act", "action: deny"),
		rule_with("Taint", "evt.type in (open, openat) and fd.name = /taint", "escalate: isolated"),
		rule_with("Worker", "evt.type in (open, openat) and fd.name = /twin and user.name = worker",
			  "action: deny"));
}

static struct container_stage *staged(const char *more)
{
	struct container_stage *stage = container_stage_new();

	write_file("own.yaml", "extends: baseline\nfiles: {deny: [/var/run/key]}\nlimits: {pids: 1}\n");
	write_file("image/run/key", SECRET "\n");
	make_symlink("image/var/run", "/run");
	write_file("image/taint", "");
	copy_program("image/picket", helper_path("act"));
	daemon_write_rules(stage_rules());
	daemon_write_config(stage->daemon, container_config(stage, KEYS, textf("%s" SELECTORS, more)));
	daemon_up(stage->daemon);
	return stage;
}

static void assert_refused(const struct child *child)
{
	cr_assert_neq(child->status, 0, "%s", child_report(child));
	assert_lacks(child->out, SECRET);
}

static void assert_read(const struct child *child)
{
	assert_status(child, 0);
	assert_has(child->out, SECRET);
}

/* The last one of that rule in that pod. */
static const json_t *find_alert(const struct container_stage *stage, const char *rule, const char *pod)
{
	const json_t *alerts = daemon_alerts(stage->daemon, rule, 0);

	for (size_t i = json_array_size(alerts); i-- > 0;)
		if (strcmp(alert_field(json_array_get(alerts, i), "k8s.pod.name"), pod) == 0)
			return json_array_get(alerts, i);
	return NULL;
}

static const json_t *alert_in_pod(const struct container_stage *stage, const char *rule, const char *pod)
{
	EVENTUALLY(find_alert(stage, rule, pod), "no alert '%s' names the pod %s", rule, pod);
	return find_alert(stage, rule, pod);
}

static void each_one_shot_is_refused_with_its_image(struct container_stage *stage)
{
	static const char *const names[] = { "cri-containerd-%s.scope", "%s", "docker-%s.scope", "crio-%s",
					     "pod.slice:cri-containerd:%s" };
	const size_t count = in_guest() ? MAX(counted(ONE_SHOTS), ARRAY_SIZE(names)) : ONE_SHOTS;

	for (size_t i = 0; i < count; i++)
		assert_refused(CONTAINER_RUN(stage, .argv = ARGS("cat", "/decoy"), .label = "bot",
					     .image = textf("example.org/shot-%zu:1", i),
					     .pod = textf("shot-%zu", i), .runtime = i % 2 ? "crun" : "runc",
					     .cgroup = names[i % ARRAY_SIZE(names)]));
	for (size_t i = 0; i < count; i++) {
		const json_t *alert = alert_in_pod(stage, "Decoy", textf("shot-%zu", i));

		cr_assert_str_eq(alert_field(alert, "container.image.repository"),
				 textf("example.org/shot-%zu", i));
		cr_assert_str_eq(alert_field(alert, "k8s.ns.name"), "agents");
		cr_assert_str_eq(alert_field(alert, "picket.outcome"),
				 backend_has_hooks() ? "denied" : "killed");
	}
	assert_read(CONTAINER_RUN(stage, .argv = ARGS("cat", "/twin"), .label = "bot"));
	assert_read(
		CONTAINER_RUN(stage, .argv = ARGS("cat", "/decoy"), .label = "other", .pod = "unlabelled"));
	cr_assert_str_eq(alert_field(alert_in_pod(stage, "Decoy", "unlabelled"), "picket.outcome"),
			 "allowed");
	assert_read(
		CONTAINER_RUN(stage, .argv = ARGS("cat", "/decoy"), .label = "bot", .space = "kube-system"));
}

static void a_start_waits_for_its_labels_and_is_then_judged(struct container_stage *stage)
{
	struct test_container *late[] = {
		CONTAINER_START(stage, .argv = ARGS("/act", "open", "/twin"), .label = "bot",
				.is_untold = true),
		CONTAINER_START(stage, .argv = ARGS("cat", "/decoy"), .label = "bot", .is_untold = true,
				.runtime = "crun"),
		CONTAINER_START(stage, .argv = ARGS("cat", "/decoy"), .label = "other", .is_untold = true),
	};

	for (size_t i = 0; i < ARRAY_SIZE(late); i++)
		await_held(late[i]);
	cr_assert_str_eq(alert_key(container_row(stage, late[0]), "standing"), "unknown");
	assert_read(
		CONTAINER_RUN(stage, .argv = ARGS("cat", "/decoy"), .space = "elsewhere", .is_untold = true));
	for (size_t i = 0; i < ARRAY_SIZE(late); i++)
		container_tell(stage, late[i]);
	assert_refused(child_finish(late[0]->child));
	alert_in_pod(stage, "No act", late[0]->plan.pod);
	assert_refused(child_finish(late[1]->child));
	assert_read(child_finish(late[2]->child));
}

static void paths_and_users_are_its_own_and_exec_works(struct container_stage *stage)
{
	const struct test_container *box =
		CONTAINER_START(stage, .argv = WAITING, .space = "strict", .is_run_outside = true);

	child_await_line(box->child, "up");
	child_await_error_line(stage->daemon->child, "own.yaml: its limits are not applied to containers");
	assert_read(container_command(stage, box, ARGS("exec", "ID", "cat", "/twin")));
	assert_refused(container_command(stage, box, ARGS("exec", "ID", "cat", "/decoy")));
	assert_refused(container_command(stage, box, ARGS("exec", "ID", "cat", "/var/run/key")));
	assert_refused(container_command(stage, box, ARGS("exec", "--user", "1000", "ID", "cat", "/twin")));
	cr_assert_str_eq(alert_key(container_row(stage, box), "standing"), "guarded");
	assert_status(child_finish(box->child), 0);
	cr_assert_null(find_alert(stage, "Baseline: mounts", box->plan.pod));

	/* A runtime that a container starts is no runtime. */
	copy_program("image/bin/runc", helper_path("act"));
	assert_refused(CONTAINER_RUN(stage, .argv = SHELL("runc open /decoy"), .label = "bot"));
}

static void a_virtual_machine_that_is_moved_in_is_not_let_off(const struct container_stage *stage)
{
	const char *script = textf("echo $$ >%s/cgroup.procs; read -r line <%s && echo $line",
				   daemon_cgroup(stage->daemon, "machines/a"), test_path("image/decoy"));

	assert_refused(DAEMON_RUN_IN(stage->daemon, "outside",
				     .argv = ARGS(copy_program("firecracker", "/bin/dash"), "-c", script)));
}

static void a_pod_may_only_ask_for_more(struct container_stage *stage)
{
	const char *const *read_key = ARGS("cat", "/run/key");

	assert_read(CONTAINER_RUN(stage, .argv = read_key, .label = "bot", .asked_profile = "baseline"));
	assert_refused(CONTAINER_RUN(stage, .argv = read_key, .label = "bot", .asked_profile = "own"));
	assert_refused(CONTAINER_RUN(stage, .argv = read_key, .space = "strict", .asked_profile = "none",
				     .pod = "weak"));
	assert_has(alert_key(alert_in_pod(stage, "Profile not granted", "weak"), "output"), "is weaker than");
	assert_refused(CONTAINER_RUN(stage, .argv = read_key, .label = "bot", .asked_profile = "../x\n",
				     .pod = "odd"));
	assert_has(alert_key(alert_in_pod(stage, "Profile not granted", "odd"), "output"),
		   "the strictest, own");
}

static void assert_at(const struct container_stage *stage, const struct test_container *box,
		      const char *level)
{
	cr_assert_str_eq(alert_key(container_row(stage, box), "level"), level);
}

static struct test_container *waiting_in(struct container_stage *stage, const char *pod, const char *name)
{
	struct test_container *box =
		CONTAINER_START(stage, .argv = WAITING, .label = "bot", .pod = pod, .name = name);

	child_await_line(box->child, "up");
	return box;
}

/* Above `normal` no program that is newer than the sandbox runs. */
static bool is_raised(const struct test_container *box)
{
	copy_program(textf("image/new-%s/true", box->id), "/bin/busybox");
	child_send(box->child, "/new-%s/true; echo status=$?\n", box->id);
	return strcmp(child_await_line(box->child, "status="), "0") != 0;
}

static void a_pod_shares_a_level_that_outlasts_its_containers(struct container_stage *stage)
{
	struct test_container *first = waiting_in(stage, "pair", "main");
	struct test_container *sidecar = waiting_in(stage, "pair", "sidecar");
	struct test_container *stranger = waiting_in(stage, "apart", "main");

	cr_assert_str_eq(alert_key(container_row(stage, sidecar), "profile"), "baseline");
	daemon_kill(stage->daemon);
	child_send(first->child, "cat /taint\n");
	child_await_line(first->child, "done");
	cr_assert(is_raised(sidecar) && !is_raised(stranger));
	daemon_up(stage->daemon);
	child_finish(first->child);
	child_finish(sidecar->child);

	first = waiting_in(stage, "pair", "main");
	sidecar = waiting_in(stage, "pair", "sidecar");
	assert_at(stage, first, "isolated");
	assert_status(OPERATE(stage->daemon, "release", "agents/pair/sidecar"), 0);
	assert_at(stage, first, "normal");
	assert_status(OPERATE(stage->daemon, "freeze", "agents/pair"), 0);
	assert_at(stage, first, "frozen");
	assert_at(stage, sidecar, "frozen");
	assert_at(stage, stranger, "normal");
	assert_refused(CONTAINER_RUN(stage, .argv = ARGS("cat", "/twin"), .label = "bot", .pod = "pair",
				     .name = "new"));
	assert_status(container_command(stage, first, ARGS("kill", "ID", "KILL")), 0);
	assert_status(child_wait(first->child), 128 + SIGKILL);
	child_finish(stranger->child);
}

static void an_opaque_runtime_is_never_shown_as_guarded(struct container_stage *stage)
{
	const struct container_plan plan = {
		.argv = WAITING, .space = "strict", .pod = "opaque", .shim = "io.containerd.runsc.v1"
	};
	const struct test_container *box = container_start(stage, plan);

	child_await_line(box->child, "up");
	assert_has(alert_key(alert_in_pod(stage, "Container not guarded", "opaque"), "output"), "gVisor");
	cr_assert_str_eq(alert_key(container_row(stage, box), "standing"), "not guarded");
	assert_read(container_command(stage, box, ARGS("exec", "ID", "cat", "/run/key")));
	put_in_force(stage->daemon, stage_rules(),
		     container_config(stage, KEYS ", opaque_runtimes: refuse", SELECTORS));
	assert_status(child_wait(box->child), 128 + SIGKILL);
}

static void with_the_daemon_dead_only_its_successor_starts(struct container_stage *stage)
{
	const struct test_container *running = waiting_in(stage, "running", "main");

	copy_program("image/pause", helper_path("act"));
	daemon_kill(stage->daemon);

	const struct test_container *waiting =
		CONTAINER_START(stage, .argv = ARGS("cat", "/decoy"), .label = "bot");
	const struct test_container *pretender =
		CONTAINER_START(stage, .argv = ARGS("/picket", "open", "/decoy"), .label = "bot");

	await_held(waiting);
	await_held(pretender);
	assert_status(
		CONTAINER_RUN(stage, .argv = ARGS("/picket", "open", "/decoy"), .has_hosts_powers = true), 0);
	assert_status(CONTAINER_RUN(stage, .argv = ARGS("/pause"), .has_hosts_powers = true), 0);
	assert_refused(
		CONTAINER_RUN(stage, .argv = ARGS("/pause", "open", "/twin"), .has_hosts_powers = true));
	assert_refused(container_command(stage, running, ARGS("exec", "ID", "cat", "/decoy")));
	daemon_up(stage->daemon);
	assert_refused(child_finish(waiting->child));
	assert_refused(child_finish(pretender->child));

	daemon_kill(stage->daemon);
	waiting = CONTAINER_START(stage, .argv = ARGS("cat", "/decoy"), .label = "bot");
	await_held(waiting);
	assert_disarms(stage->daemon);
	assert_read(child_finish(waiting->child));
}

static void a_daemon_that_stops_lets_its_held_successor_go(struct container_stage *stage)
{
	const struct test_container *successor =
		CONTAINER_START(stage, .argv = ARGS("/picket", "open", "/decoy"), .has_hosts_powers = true,
				.is_untold = true);
	const struct test_container *other =
		CONTAINER_START(stage, .argv = ARGS("cat", "/decoy"), .label = "bot", .is_untold = true);

	await_held(successor);
	await_held(other);
	kill(stage->daemon->child->pid, SIGTERM);
	assert_status(child_wait(stage->daemon->child), 0);
	assert_status(child_finish(successor->child), 0);
	await_held(other);
	container_tell(stage, other);
	daemon_up(stage->daemon);
	assert_refused(child_finish(other->child));
}

Test(containers, each_is_under_its_policy_from_its_first_instruction)
{
	struct container_stage *stage = staged("");

	each_one_shot_is_refused_with_its_image(stage);
	a_start_waits_for_its_labels_and_is_then_judged(stage);
	paths_and_users_are_its_own_and_exec_works(stage);
	a_virtual_machine_that_is_moved_in_is_not_let_off(stage);
	a_pod_may_only_ask_for_more(stage);
	a_pod_shares_a_level_that_outlasts_its_containers(stage);
	an_opaque_runtime_is_never_shown_as_guarded(stage);
	a_daemon_that_stops_lets_its_held_successor_go(stage);
	with_the_daemon_dead_only_its_successor_starts(stage);
}

static void each_name_is_a_container_and_no_other(const struct container_stage *stage)
{
	static const struct {
		const char *before, *after;
		bool is_one;
	} names[] = {
		{ "", "", true },
		{ "kubepods-pod1.slice:cri-containerd:", "", true },
		{ "libpod-", ".scope/container", true },
		{ "kata_", "", true },
		{ "crio-conmon-", ".scope", false },
		{ "libpod-conmon-", ".scope", false },
		{ "a", "", false },
		{ "run-", ".mount", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *id = textf("%zu%063d", i + 1, 0);
		const char *decoy = write_file(textf("named-%zu", i), "");

		DAEMON_RUN_IN(stage->daemon, textf("names/%s%s%s", names[i].before, id, names[i].after),
			      .argv = ARGS("cat", decoy));
		cr_assert_str_eq(alert_field(json_array_get(daemon_alerts(stage->daemon, "Named", i + 1), i),
					     "container.id"),
				 names[i].is_one ? textf("%.12s", id) : "host", "%s", names[i].before);
	}
}

Test(containers_audit, nothing_waits_and_nothing_is_taken_for_the_host)
{
	struct container_stage *stage = staged("mode: audit\n");

	/* It has gone before its runtime answers. */
	assert_read(CONTAINER_RUN(stage, .argv = ARGS("cat", "/decoy"), .label = "bot", .pod = "brief",
				  .is_untold = true));

	const json_t *alert = alert_in_pod(stage, "Decoy", "brief");

	cr_assert_str_eq(alert_field(alert, "k8s.ns.name"), "agents");
	cr_assert_str_eq(alert_field(alert, "container.image.repository"), "example.org/bot");

	const struct test_container *box = waiting_in(stage, "audited", "main");

	EVENTUALLY(strcmp(alert_key(container_row(stage, box), "standing"), "guarded") == 0,
		   "it stays unknown");
	assert_read(container_command(stage, box, ARGS("exec", "ID", "cat", "/decoy")));
	cr_assert_str_eq(alert_field(alert_in_pod(stage, "Decoy", "audited"), "picket.outcome"),
			 "would_deny");
	daemon_kill(stage->daemon);
	assert_read(CONTAINER_RUN(stage, .argv = ARGS("cat", "/decoy"), .label = "bot"));

	/* With the socket gone, a new daemon still knows it, and can enforce. */
	stand_in_stop(stage->cri);
	daemon_write_config(stage->daemon, container_config(stage, KEYS, SELECTORS));
	daemon_up(stage->daemon);
	assert_refused(container_command(stage, box, ARGS("exec", "ID", "cat", "/decoy")));

	const struct test_container *late =
		CONTAINER_START(stage, .argv = ARGS("cat", "/decoy"), .label = "bot", .is_untold = true);

	EVENTUALLY(daemon_get(stage->daemon, "/healthz").status == 503, "health says nothing of the socket");
	stage->cri = stand_in_start(STAND_IN_CRI, "cri.sock");
	container_tell(stage, late);
	assert_refused(child_finish(late->child));
	EVENTUALLY(daemon_get(stage->daemon, "/healthz").status == 200, "health does not recover");

	put_in_force(stage->daemon,
		     rule_with("Named",
			       textf("evt.type = openat and fd.name startswith %s", test_path("named-")),
			       "action: alert"),
		     container_config(stage, "", ""));
	each_name_is_a_container_and_no_other(stage);
}
