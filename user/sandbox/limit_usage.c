#include "sandbox/limit_usage.h"

uint64_t usage_tasks(const struct cgroup *cgroup)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uint64_t count = 0;

	for (const char *at = cgroup_read(&arena, cgroup->path, "cgroup.threads"); at && *at; at++)
		count += *at == '\n';
	return count;
}

/* Shared pages count in part for each process that has them. */
static uint64_t memory_of(const char *pid)
{
	static const char *const keys[] = { "\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:" };
	AUTO(arena_free) struct arena arena = { 0 };
	const char *sums = cgroup_read(&arena, arena_printf(&arena, "/proc/%s", pid), "smaps_rollup");
	uint64_t kilobytes = 0;

	for (size_t i = 0; sums && i < ARRAY_SIZE(keys); i++) {
		const char *line = strstr(sums, keys[i]);

		kilobytes += line ? strtoull(line + strlen(keys[i]), NULL, 10) : 0;
	}
	return kilobytes << 10;
}

uint64_t usage_memory(const struct cgroup *cgroup)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uint64_t bytes = 0;

	for (char *pids = cgroup_read(&arena, cgroup->path, "cgroup.procs"); pids && *pids;)
		bytes += memory_of(strsep(&pids, "\n"));
	return bytes;
}

uint64_t usage_cpu_microseconds(const struct cgroup *cgroup)
{
	return cgroup_count(cgroup->path, "cpu.stat", "usage_usec");
}
