#include "sandbox/unit_scope.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

Test(unit_scope, only_a_scope_right_below_slices_may_be_left)
{
	static const char *const others[] = {
		"",
		"/",
		"/user.slice",
		"/system.slice/agent.service",
		"/user.slice/user-1000.slice/user@1000.service/app.slice/terminal.scope",
		"/system.slice/docker-1.scope/init.scope",
		"/user.slice/session-3.scope/picket-callers",
		"/agents/a.scope",
		"/_cpu.scope",
	};

	cr_assert(unit_scope_is_plain("/user.slice/user-1000.slice/session-3.scope"));
	cr_assert(unit_scope_is_plain("/a.scope"));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		cr_assert_not(unit_scope_is_plain(others[i]), "%s", others[i]);
}

Test(unit_scope, any_limit_or_weight_confines)
{
	static const struct {
		const char *file, *unset, *set;
	} files[] = {
		{ "memory.max", "max\n", "4096\n" },   { "memory.high", "max\n", "4096\n" },
		{ "memory.swap.max", "max\n", "0\n" }, { "cpu.max", "max 100000\n", "50000 100000\n" },
		{ "cpu.weight", "100\n", "1000\n" },   { "io.max", "", "8:0 rbps=1 wbps=max\n" },
		{ "cpuset.cpus", "\n", "0\n" },	       { "cgroup.max.depth", "max\n", "2\n" },
	};

	write_file("pids.max", "4915\n");
	write_file("memory.current", "4096\n");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		write_file(files[i].file, files[i].set);
		cr_assert(unit_scope_has_limits(test_folder()), "%s", files[i].file);
		write_file(files[i].file, files[i].unset);
		cr_assert_not(unit_scope_has_limits(test_folder()), "%s", files[i].file);
	}
	cr_assert(unit_scope_has_limits(test_path("absent")));
}
