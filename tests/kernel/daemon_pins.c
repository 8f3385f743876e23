/* What a daemon leaves in the kernel: who may take it over, how it is checked, and how it goes. */
#include "bpf/sandbox_abi.h"
#include "kernel/daemon_stage.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"
#include "support/puppet.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

enum {
	HALFWAY_KILLS = 20,
};

static void a_second_daemon_is_refused(const struct test_daemon *daemon)
{
	const struct child *second = child_finish(daemon_spawn(daemon));

	assert_status(second, 1);
	assert_has(second->err, textf("running already, as pid %d", daemon->child->pid));
	daemon_reload_now(daemon);
	assert_guarded(daemon, "boxes/a");
}

static void assert_health(const struct test_daemon *daemon, int status, const char *part)
{
	EVENTUALLY(daemon_get(daemon, "/healthz").status == status &&
			   strstr(daemon_get(daemon, "/healthz").body, part),
		   "%d with \"%s\", not %s", status, part, daemon_get(daemon, "/healthz").body);
	cr_assert_eq(daemon_metric(daemon, "picket_healthy", ""), status == 200);
}

static void health_fails_without(const struct test_daemon *daemon, const char *link, const char *reason)
{
	assert_health(daemon, 200, "ok");
	cr_assert_eq(unlink(textf("%s/%s", pinned_set(daemon), link)), 0);
	assert_health(daemon, 503, reason);
	daemon_reload_now(daemon);
	assert_health(daemon, 200, "ok");
	assert_guarded(daemon, textf("boxes/after-%s", link));
}

/* No refusal that the daemon tries would miss the second. */
static void health_follows_the_links(const struct test_daemon *daemon)
{
	health_fails_without(daemon, backend_has_hooks() ? "lsm_open" : "trace_open",
			     "a denied open went through");
	health_fails_without(daemon, "adopt_cgroup", "adopt_cgroup");
	cr_assert_str_eq(
		alert_key(json_array_get(daemon_alerts(daemon, "Health check failed", 2), 0), "priority"),
		"Critical");
}

static void pins_of_an_unknown_version_stay(struct test_daemon *daemon)
{
	const char *known = textf("%s/v%d", daemon->pins, PINS_VERSION);
	const char *unknown = textf("%s/v999", daemon->pins);

	kill(daemon->child->pid, SIGTERM);
	assert_status(child_finish(daemon->child), 0);
	assert_guarded(daemon, "boxes/after-a-stop");
	cr_assert_eq(rename(known, unknown), 0);

	const struct child *refused = child_finish(daemon_spawn(daemon));

	assert_status(refused, 1);
	assert_has(refused->err, "another release");
	assert_guarded(daemon, "boxes/under-another-release");
	cr_assert_eq(rename(unknown, known), 0);
	daemon_up(daemon);
}

static void disarm_stops_the_daemon_and_thaws(struct test_daemon *daemon)
{
	struct child *puppet = DAEMON_START_IN(daemon, "boxes/frozen", .argv = ARGS(helper_path("puppet")));

	child_await_line(puppet, "ready ");
	assert_status(OPERATE(daemon, "freeze", "frozen"), 0);
	EVENTUALLY(is_frozen(daemon, "boxes/frozen"), "the freeze");
	assert_status(DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS(picket_path(), "disarm")), 1);
	assert_guarded(daemon, "boxes/a");

	cr_assert_str_eq(alert_key(assert_disarms(daemon), "thawed"), "1");
	assert_status(child_finish(daemon->child), 0);
	cr_assert_str_eq(puppet_read(puppet, test_path(DECOY)), "allowed");
	cr_assert(can_read(daemon, "boxes/after-disarming", DECOY));
	assert_has(OPERATE(daemon, "disarm")->out, "Nothing was armed");
}

Test(daemon_pins, they_are_kept_from_others_checked_and_removed)
{
	struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy());

	a_second_daemon_is_refused(daemon);
	health_follows_the_links(daemon);
	pins_of_an_unknown_version_stay(daemon);
	disarm_stops_the_daemon_and_thaws(daemon);
}

/* A copy of picket whose BPF objects differ in the padding of their ELF headers. */
static const char *another_build(void)
{
	const char *path = copy_program("another-picket", picket_path());
	struct stat status;
	size_t changed = 0;

	cr_assert_eq(stat(path, &status), 0);

	const char *bytes = read_file(path);
	const char *end = bytes + status.st_size - sizeof(Elf64_Ehdr);
	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CLOEXEC);

	for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), ELFMAG, SELFMAG)); at++) {
		Elf64_Ehdr header;

		memcpy(&header, at, sizeof(header));
		if (header.e_machine == EM_BPF)
			changed += pwrite(fd, "\1", 1, at - bytes + EI_PAD) == 1;
	}
	cr_assert_gt(changed, 0);
	return path;
}

static void it_takes_over(struct test_daemon *daemon, const char *program, const char *backend)
{
	const char *old_set = pinned_set(daemon);
	struct footprint *old = footprint_of_pins(old_set);

	daemon_kill(daemon);
	cr_assert(can_read(daemon, "boxes/rationed", "rationed") && can_read(daemon, "boxes/older", "taint"));

	struct readers readers = readers_start(daemon);

	daemon->program = program;
	daemon->backend = backend;
	daemon_up(daemon);
	cr_assert_str_neq(pinned_set(daemon), old_set);
	assert_bpf_objects_gone(old);
	readers_finish(&readers);

	assert_field(daemon_alert_in(daemon, "Taint", "older"), "picket.escalated", "isolated");
	assert_level(daemon, "older", "isolated");
	cr_assert(can_read(daemon, "boxes/rationed", "rationed"));
	cr_assert(!can_read(daemon, "boxes/rationed", "rationed"));
	assert_guarded(daemon, "boxes/newer");
	cr_assert_eq(daemon_get(daemon, "/healthz").status, 200);
}

static struct test_daemon *start_with_state(bool is_host_wide)
{
	return DAEMON_START(.is_host_wide = is_host_wide,
			    .rules = JOIN(stage_decoy(), rule_on_file("Taint", "taint", "escalate: isolated"),
					  rule_on_file("Ration", "rationed", "action: deny, after: 2")));
}

Test(daemon_upgrade, another_build_takes_over)
{
	struct test_daemon *daemon = start_with_state(false);

	it_takes_over(daemon, another_build(), test_backend());

	/* Disarming is the way out, so it asks for no version. */
	daemon_kill(daemon);
	cr_assert_eq(rename(textf("%s/v%d", daemon->pins, PINS_VERSION), textf("%s/v999", daemon->pins)), 0);
	assert_disarms(daemon);
	cr_assert(can_read(daemon, "boxes/older", DECOY));
}

static size_t count_sets(const struct test_daemon *daemon)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, textf("%s/v%d", daemon->pins, PINS_VERSION));
	size_t count = 0;

	while (folder_next(list, DT_DIR))
		count++;
	return count;
}

/* Pinning and attaching follow within milliseconds of the folder, so each round stops at another step. */
static void kill_while_pinning(struct test_daemon *daemon, size_t round)
{
	const size_t before = count_sets(daemon);
	const int64_t deadline = test_deadline();

	daemon->child = daemon_spawn(daemon);
	while (count_sets(daemon) == before) {
		cr_assert(ms_until(deadline), "nothing was pinned");
		usleep(200);
	}
	usleep((useconds_t)(round * round * 200));
	daemon_kill(daemon);
}

Test(daemon_cut_short, a_first_start_or_a_takeover_can_be_killed_halfway)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ .rules = stage_decoy() });
	const char *const builds[] = { picket_path(), another_build() };

	for (size_t round = 0; round < counted(HALFWAY_KILLS); round++) {
		daemon->program = builds[0];
		kill_while_pinning(daemon, round);
		daemon_kill(daemon_up(daemon));

		struct readers readers = readers_start(daemon);

		daemon->program = builds[1];
		kill_while_pinning(daemon, round);
		readers_check(&readers, "half a takeover");
		daemon->program = builds[round % 2];
		daemon_up(daemon);
		readers_finish(&readers);
		cr_assert_eq(count_sets(daemon), 1);
		assert_guarded(daemon, textf("boxes/round-%zu", round));
		assert_disarms(daemon);
	}
}

Test(daemon_host, it_guards_a_whole_host_and_changes_its_backend)
{
	struct test_daemon *daemon = start_with_state(true);

	assert_guarded(daemon, "boxes/a");
	cr_assert(can_read(daemon, NULL, DECOY));
	assert_field(daemon_alert_in(daemon, "Decoy", "host"), "container.id", "host");
	it_takes_over(daemon, picket_path(), backend_has_hooks() ? "tracepoint" : "lsm");
	assert_has(daemon_get(daemon, "/versions").body, daemon->backend);
	assert_disarms(daemon);
	cr_assert(can_read(daemon, "boxes/a", DECOY));
}
