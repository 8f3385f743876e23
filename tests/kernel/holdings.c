#include "kernel/holdings.h"

#include "kernel/pinned.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glob.h>

/* -1 for a map whose entries do not come and go, or cannot be listed. */
static long entries_of(const char *pin)
{
	AUTO(close_fd) int fd = bpf_obj_get(pin);
	struct bpf_map_info info = { 0 };
	uint32_t size = sizeof(info);
	long count = 0;

	cr_assert(fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &size) == 0, "cannot open %s", pin);
	switch (info.type) {
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
	case BPF_MAP_TYPE_PROG_ARRAY:
	case BPF_MAP_TYPE_RINGBUF:
	case BPF_MAP_TYPE_SK_STORAGE:
		return -1;
	default:
		break;
	}

	void *key = arena_alloc(test_arena(), 1, info.key_size);
	int err;

	while (!(err = bpf_map_get_next_key(fd, count ? key : NULL, key)))
		count++;
	cr_assert_eq(err, -ENOENT, "cannot list %s: %s", pin, strerror(-err));
	return count;
}

const char *holdings(const struct test_daemon *daemon)
{
	AUTO(pinned_close) struct pinned pinned = PINNED_NONE;
	AUTO(globfree) glob_t pins = { 0 };
	AUTO(globfree) glob_t descriptors = { 0 };
	const char *text = "\n";

	setenv("PICKET_STATE_DIR", daemon->state, 1);
	cr_assert_eq(pinned_find(&pinned), 0);
	cr_assert_eq(glob(textf("%s/{*,set-*/map-*}", pinned.folder), GLOB_BRACE | GLOB_MARK, NULL, &pins),
		     0);
	for (size_t i = 0; i < pins.gl_pathc; i++) {
		const char *name = strrchr(pins.gl_pathv[i], '/') + 1;
		const long count = *name ? entries_of(pins.gl_pathv[i]) : -1;

		if (count >= 0)
			text = textf("%s%s %ld\n", text, name, count);
	}
	cr_assert_eq(glob(textf("/proc/%d/fd/*", daemon->child->pid), 0, NULL, &descriptors), 0);
	return textf("%sdescriptors %zu\npolicy_memory %ld\n", text, descriptors.gl_pathc,
		     daemon_metric(daemon, "picket_policy_memory_used_bytes", ""));
}

long figure_in(const char *text, const char *name)
{
	const char *line = strstr(text, textf("\n%s", name));

	cr_assert(line, "no %s in:%s", name, text);
	return strtol(line + 1 + strlen(name), NULL, 10);
}

long memory_kib(const struct test_daemon *daemon, const char *kind)
{
	return figure_in(read_file(textf("/proc/%d/status", daemon->child->pid)), kind);
}
