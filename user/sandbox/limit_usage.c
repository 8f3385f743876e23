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

/* statm has the size, the resident pages, and those of them that are a file's. */
static void add_anonymous_pages(const char *path, void *pages)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (char *pids = cgroup_read(&arena, path, "cgroup.procs"); pids && *pids;) {
		char *sizes =
			cgroup_read(&arena, arena_printf(&arena, "/proc/%s", strsep(&pids, "\n")), "statm");
		char *at = sizes ? strchr(sizes, ' ') : NULL;
		const uint64_t resident = at ? strtoull(at, &at, 10) : 0;
		const uint64_t shared = at ? strtoull(at, NULL, 10) : 0;

		*(uint64_t *)pages += resident - MIN(resident, shared);
	}
}

uint64_t usage_by_statm(const char *path)
{
	uint64_t pages = 0;

	cgroup_each(path, add_anonymous_pages, &pages);
	return pages * (uint64_t)getpagesize();
}

uint64_t usage_anonymous_memory(const struct cgroup *cgroup)
{
	return cgroup_count(cgroup->path, "memory.stat", "anon") ?: usage_by_statm(cgroup->path);
}

uint64_t usage_cpu_microseconds(const struct cgroup *cgroup)
{
	return cgroup_count(cgroup->path, "cpu.stat", "usage_usec");
}
