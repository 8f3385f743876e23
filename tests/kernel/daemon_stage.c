#include "kernel/daemon_stage.h"

#include "bpf/sandbox_abi.h"
#include "sandbox/folder.h"

#include <fcntl.h>
#include <signal.h>

const char *rule_with(const char *rule, const char *condition, const char *keys)
{
	return textf(
		"- {rule: %s, desc: A rule of a test, priority: WARNING, condition: '%s',\n"
		"   output: 'Saw %%fd.name %%proc.name %%proc.pname %%proc.exepath %%proc.cmdline', %s}\n",
		rule, condition, keys);
}

const char *rule_on_file(const char *rule, const char *name, const char *keys)
{
	const char *path = file_exists(name) ? test_path(name) : write_file(name, SECRET);

	return rule_with(rule, textf(ON_OPEN "fd.name = \"%s\"", path), keys);
}

const char *stage_decoy(void)
{
	if (!file_exists(TWIN))
		write_file(TWIN, PLAIN);
	return rule_on_file("Decoy", DECOY, "action: deny");
}

void put_in_force(const struct test_daemon *daemon, const char *rules, const char *config)
{
	daemon_write_rules(rules);
	daemon_write_config(daemon, config);
	daemon_reload_now(daemon);
}

bool can_read(const struct test_daemon *daemon, const char *cgroup, const char *name)
{
	const struct child *act = ACT_IN(daemon, cgroup, "open", test_path(name));

	if (act->status == 0) {
		assert_has(act->out, read_file(name));
		return true;
	}
	if (strcmp(daemon->backend, "tracepoint") == 0)
		assert_status(act, 128 + SIGKILL);
	else
		cr_assert_str_eq(act->out, "open: Operation not permitted\n", "%s", child_report(act));
	return false;
}

void assert_guarded(const struct test_daemon *daemon, const char *cgroup)
{
	cr_assert(!can_read(daemon, cgroup, DECOY), "%s can read the decoy", cgroup);
	cr_assert(can_read(daemon, cgroup, TWIN), "%s cannot read the decoy's twin", cgroup);
}

void assert_level(const struct test_daemon *daemon, const char *sandbox, const char *level)
{
	const char *found = alert_key(daemon_sandbox(daemon, sandbox), "level");

	cr_assert_str_eq(found, level, "%s is %s, not %s", sandbox, found, level);
}

bool is_frozen(const struct test_daemon *daemon, const char *cgroup)
{
	return strstr(read_file(textf("%s/cgroup.events", daemon_cgroup(daemon, cgroup))), "frozen 1");
}

struct readers readers_start(const struct test_daemon *daemon)
{
	const char *tenant = helper_path("tenant");
	struct readers readers = { .loops = {
					   DAEMON_START_IN(daemon, "boxes/looping",
							   .argv = ARGS(tenant, "loop", DECOY, TWIN)),
					   DAEMON_START_IN(daemon, NULL,
							   .argv = ARGS(tenant, "loop", DECOY, TWIN,
									daemon_cgroup(daemon, "boxes"))) } };

	readers_check(&readers, "their start");
	return readers;
}

static void take_counts(struct readers *readers, size_t which, const char *after)
{
	static const char flawless[] = "0 wrongly_refused=0 stopped=";
	const char *counts = child_await_line(readers->loops[which], "leaked=");

	cr_assert(str_starts(str_of(counts), str_of(flawless)), "after %s, the loop %s has leaked=%s", after,
		  which ? "in new sandboxes" : "in one sandbox", counts);
	cr_assert_gt(number_in(counts + strlen(flawless)), readers->stopped[which]);
	readers->stopped[which] = number_in(counts + strlen(flawless));
}

void readers_check(struct readers *readers, const char *after)
{
	for (size_t i = 0; i < ARRAY_SIZE(readers->loops); i++) {
		child_send(readers->loops[i], "\n");
		take_counts(readers, i, after);
	}
}

void readers_finish(struct readers *readers)
{
	readers_check(readers, "the last step");
	for (size_t i = 0; i < ARRAY_SIZE(readers->loops); i++) {
		assert_status(child_finish(readers->loops[i]), 0);
		take_counts(readers, i, "their end");
	}
}

const char *pinned_set(const struct test_daemon *daemon)
{
	const char *folder = textf("%s/v%d", daemon->pins, PINS_VERSION);
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, folder);
	const char *name = folder_next(list, DT_DIR);

	cr_assert(name, "no programs are pinned in %s", folder);

	const char *set = textf("%s/%s", folder, name);

	cr_assert(!folder_next(list, DT_DIR), "several sets of programs are pinned in %s", folder);
	return set;
}

json_t *assert_disarms(const struct test_daemon *daemon)
{
	const struct footprint *footprint = footprint_of_pins(daemon->pins);
	const struct child *disarm = OPERATE(daemon, "disarm", "--json");

	assert_status(disarm, 0);
	assert_bpf_objects_gone(footprint);
	cr_assert(!file_exists(daemon->pins), "%s is left", daemon->pins);
	assert_lacks(read_file("/proc/self/mountinfo"), textf("%s/daemon", daemon->state));
	if (!daemon->setup.is_host_wide)
		cr_assert_str_empty(RUN(.argv = ARGS("find", daemon->state, "!", "-type", "d"))->out);
	cr_assert_str_empty(
		RUN(.argv = ARGS("find", daemon->scope, "-maxdepth", "1", "-name", "picket-*"))->out);
	return json_array_get(read_alerts(write_file("disarm.json", disarm->out)), 0);
}
