#include "support/footprint.h"

#include "sandbox/folder.h"
#include "sandbox/pins.h"
#include "support/support.h"

#include <bpf/bpf.h>
#include <fcntl.h>

static const struct {
	const char *key; /* in fdinfo */
	int (*next_id)(__u32 after, __u32 *next);
} kinds[BPF_OBJECT_KIND_COUNT] = {
	[BPF_OBJECT_PROGRAM] = { "prog_id", bpf_prog_get_next_id },
	[BPF_OBJECT_MAP] = { "map_id", bpf_map_get_next_id },
	[BPF_OBJECT_LINK] = { "link_id", bpf_link_get_next_id },
};

int number_in(const char *text)
{
	char *end;
	const long number = strtol(text, &end, 10);

	cr_assert(end != text, "expected a number, not \"%s\"", text);
	return (int)number;
}

/* The rest of the line that starts with "KEY:"; "" without one. */
static const char *value_in(const char *path, const char *key)
{
	const char *text = try_read_file(path);
	const char *start = textf("\n%s:", key);
	const char *value = text ? strstr(textf("\n%s", text), start) : NULL;

	if (!value)
		return "";
	value += strlen(start);
	value += strspn(value, " \t");
	return textf("%.*s", (int)strcspn(value, "\n"), value);
}

const char *process_status(pid_t pid, const char *key)
{
	return value_in(textf("/proc/%d/status", pid), key);
}

bool process_is_alive(pid_t pid)
{
	const char state = process_status(pid, "State")[0];

	return state && state != 'Z' && state != 'X';
}

bool process_is_stopped(pid_t pid)
{
	return process_status(pid, "State")[0] == 'T';
}

static pid_t find_child_named(pid_t parent, const char *name)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, "/proc");

	for (const char *entry; (entry = folder_next(list, DT_DIR));) {
		const pid_t pid = (pid_t)strtol(entry, NULL, 10);

		if (pid && strtol(process_status(pid, "PPid"), NULL, 10) == parent &&
		    strcmp(process_status(pid, "Name"), name) == 0 && process_is_alive(pid))
			return pid;
	}
	return 0;
}

pid_t await_child_named(pid_t parent, const char *name)
{
	pid_t pid;

	EVENTUALLY(pid = find_child_named(parent, name), "a child of %d named %s", parent, name);
	return pid;
}

bool footprint_has(const struct footprint *footprint, enum bpf_object_kind kind, uint32_t id)
{
	VEC_EACH(known, &footprint->ids[kind])
		if (*known == id)
			return true;
	return false;
}

static void note_descriptor(struct footprint *footprint, const char *fdinfo)
{
	for (enum bpf_object_kind kind = 0; kind < BPF_OBJECT_KIND_COUNT; kind++) {
		const char *id = value_in(fdinfo, kinds[kind].key);

		if (*id && !footprint_has(footprint, kind, (uint32_t)number_in(id)))
			VEC_PUSH(test_arena(), &footprint->ids[kind], (uint32_t)number_in(id));
	}
}

static void note_descriptors(struct footprint *footprint, pid_t pid)
{
	const char *folder = textf("/proc/%d/fdinfo", pid);
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, folder);

	for (const char *fd; (fd = folder_next(list, DT_REG));)
		note_descriptor(footprint, textf("%s/%s", folder, fd));
}

static void note_pins(struct footprint *footprint, const char *folder)
{
	AUTO(folder_close) DIR *pins = folder_list(AT_FDCWD, folder);
	AUTO(folder_close) DIR *folders = folder_list(AT_FDCWD, folder);

	for (const char *name; (name = folder_next(pins, DT_REG));) {
		AUTO(close_fd) int fd = bpf_obj_get(textf("%s/%s", folder, name));

		note_descriptor(footprint, textf("/proc/self/fdinfo/%d", fd));
	}
	for (const char *name; (name = folder_next(folders, DT_DIR));)
		note_pins(footprint, textf("%s/%s", folder, name));
}

static struct footprint *with_every_kind(struct footprint *footprint)
{
	for (size_t kind = 0; kind < BPF_OBJECT_KIND_COUNT; kind++)
		cr_assert_gt(footprint->ids[kind].count, 0, "picket holds no %s", kinds[kind].key);
	return footprint;
}

struct footprint *footprint_of_descriptors(pid_t pid)
{
	struct footprint *footprint = NEW(test_arena(), struct footprint);

	note_descriptors(footprint, pid);
	return footprint;
}

struct footprint *footprint_of_pins(const char *folder)
{
	struct footprint *footprint = NEW(test_arena(), struct footprint);

	note_pins(footprint, folder);
	return with_every_kind(footprint);
}

struct footprint *footprint_of(pid_t command)
{
	struct footprint *footprint = NEW(test_arena(), struct footprint);
	/* The line of the v2 tree starts with "0::". */
	const char *cgroup = value_in(textf("/proc/%d/cgroup", command), "0:");
	const char *below_test = strstr(cgroup, textf("%s/picket-", strrchr(test_cgroup(), '/')));

	cr_assert(below_test, "the command is in %s, not in a sandbox below %s", cgroup, test_cgroup());
	footprint->command = command;
	footprint->picket = number_in(process_status(command, "PPid"));
	footprint->guardian = await_child_named(footprint->picket, "picket-guardian");
	footprint->witness = await_child_named(footprint->picket, "picket-witness");
	footprint->cgroup = textf("%s%s", test_cgroup(), strchr(below_test + 1, '/'));
	footprint->pins = textf(PINS_ROOT "%s", strrchr(cgroup, '/'));
	cr_assert(file_exists(footprint->cgroup), "%s is absent", footprint->cgroup);
	note_descriptors(footprint, footprint->picket);
	return with_every_kind(footprint);
}

/* Asking by id would take a reference, and so keep the object alive. */
static bool bpf_object_exists(size_t kind, uint32_t id)
{
	__u32 next;

	return kinds[kind].next_id(id - 1, &next) == 0 && next == id;
}

bool links_are_attached(const struct footprint *footprint)
{
	for (size_t i = 0; i < footprint->ids[BPF_OBJECT_LINK].count; i++) {
		if (!bpf_object_exists(BPF_OBJECT_LINK, footprint->ids[BPF_OBJECT_LINK].items[i]))
			return false;
	}
	return true;
}

void assert_gone(const struct footprint *footprint)
{
	const pid_t pids[] = { footprint->command, footprint->picket, footprint->witness,
			       footprint->guardian };

	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		EVENTUALLY(!process_is_alive(pids[i]), "the end of %s", process_status(pids[i], "Name"));
	/* Another run that is sweeping may have seized the pins first. */
	EVENTUALLY(!file_exists(footprint->pins), "the removal of %s", footprint->pins);
	cr_assert(!file_exists(footprint->cgroup), "%s is left", footprint->cgroup);
	assert_lacks(read_file("/proc/thread-self/mountinfo"), footprint->pins);
	assert_bpf_objects_gone(footprint);
}

void assert_bpf_objects_gone(const struct footprint *footprint)
{
	for (size_t kind = 0; kind < BPF_OBJECT_KIND_COUNT; kind++) {
		for (size_t i = 0; i < footprint->ids[kind].count; i++) {
			const uint32_t id = footprint->ids[kind].items[i];

			EVENTUALLY(!bpf_object_exists(kind, id), "the release of %s %u", kinds[kind].key, id);
		}
	}
}

void assert_test_cgroup_empty(void)
{
	const char *events = textf("%s/cgroup.events", test_cgroup());

	EVENTUALLY(strstr(read_file(events), "populated 0"), "the end of all in %s", test_cgroup());

	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, test_cgroup());
	const char *left = folder_next(list, DT_DIR);

	cr_assert(!left, "%s/%s is left", test_cgroup(), left);
}
