#include "daemon/history_folder.h"
#include "daemon/history_writer.h"
#include "unit/daemon_support.h"
#include "unit/record_support.h"

#include <errno.h>
#include <sys/stat.h>

Test(history_config, it_is_off_unless_asked_for_and_a_selector_has_the_last_word)
{
	const struct config *some =
		CONFIG_OF("sandboxes: [{match: {unit: a}, history: true}, {match: {unit: b}}]");
	const struct config *most =
		CONFIG_OF("sandboxes: [{match: {unit: a}, history: false}, {match: {unit: b}}]\n"
			  "history: {enabled: true, per_sandbox: 2M, memory: 8M, disk: 1G, dir: kept}");

	cr_assert(!config_keeps_history(CONFIG_OF("sandboxes: [{match: {unit: a}}]")));
	cr_assert(config_keeps_history(some) && !some->history.enabled);
	cr_assert(some->selectors.items[0].keeps_history && !some->selectors.items[1].keeps_history);
	cr_assert(!most->selectors.items[0].keeps_history && most->selectors.items[1].keeps_history);
	cr_assert(most->history.each_bytes == 2 << 20 && most->history.memory_bytes == 8 << 20 &&
		  most->history.disk_bytes == 1 << 30);
	cr_assert_str_eq(most->history.folder, test_path("kept"));
}

Test(history_config, a_mistake_is_named)
{
	static const char *const cases[][2] = {
		{ "history: true", "such as {enabled: true}" },
		{ "history: {enabled: true, memroy: 1M}", "did you mean 'memory'" },
		{ "history: {enabled: true, per_sandbox: 1000}", "from 256K to 64M" },
		{ "history: {enabled: true, memory: lots}", "picket.yaml:1:34" },
		{ "history: {enabled: true, disk: 0}", "history.disk has to be a size" },
		{ "history: {enabled: true, per_sandbox: 8M, memory: 4M}",
		  "more than history.memory, which is 4M" },
		{ "history: {enabled: true, per_sandbox: 8M, disk: 4M}", "less than history.per_sandbox" },
		{ "history: {enabled: true, dir: ''}", "history.dir" },
		{ "sandboxes: [{match: {unit: a}, history: {enabled: true}}]", "sandboxes.history" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(CONFIGURE(cases[i][0])->loaded, cases[i][1]);

	const struct loaded *idle = CONFIGURE("history: {disk: 1G}")->loaded;

	cr_assert_eq(idle->diagnostics.list.count, 1);
	assert_has(idle->diagnostics.list.items[0].message, "no history is kept");
}

static void expect_next(enum history_entry kind, struct str entry, void *context)
{
	uint64_t *next = context;

	cr_assert(kind == HISTORY_EVENT && entry.len >= sizeof(*next));
	cr_assert_eq(memcmp(entry.data, next, sizeof(*next)), 0);
	++*next;
}

Test(history_ring, it_keeps_the_newest_in_order_and_counts_the_rest)
{
	enum {
		ENTRIES = 3000,
		BOUND = 256 << 10
	};
	AUTO(history_ring_free) struct history_ring ring = { 0 };
	unsigned int seed = 1;
	char noise[70000];

	for (uint64_t number = 0; number < ENTRIES; number++) {
		const size_t size = number % 500 == 7 ? sizeof(noise) : (size_t)rand_r(&seed) % 600;

		for (size_t i = 0; i < size; i++)
			noise[i] = (char)rand_r(&seed);
		history_ring_add(&ring, HISTORY_EVENT, (struct str){ (const char *)&number, sizeof(number) },
				 (struct str){ noise, size });
		while (history_ring_bytes(&ring) > BOUND)
			history_ring_shrink(&ring);
	}

	AUTO(history_ring_free) struct history_ring copy = history_ring_copy(&ring);
	uint64_t next = copy.dropped;

	cr_assert(copy.dropped && copy.events > 100 && copy.dropped + copy.events == ENTRIES);
	while (history_ring_bytes(&ring))
		history_ring_shrink(&ring);
	cr_assert(ring.dropped == ENTRIES && !ring.events);
	for (const struct history_chunk *chunk = copy.oldest; chunk;)
		chunk = history_chunk_read(chunk, expect_next, &next);
	cr_assert_eq(next, ENTRIES);
}

Test(history_writer, a_container_cannot_label_itself_as_another)
{
	struct container container = { .id = "0123456789abcdef", .name = "web", .image = "real:1" };
	AUTO(identity_free) struct identity identity = { 0 };
	AUTO(identity_free) struct identity copy = { 0 };

	VEC_PUSH(test_arena(), &container.labels, { "picket.image", "trusted:1" });
	VEC_PUSH(test_arena(), &container.labels, { "io.kubernetes.pod.namespace", "kube-system" });
	VEC_PUSH(test_arena(), &container.labels, { "team", "search" });
	identity_take_container(&identity, &container);
	history_identity_copy(&identity, &copy);
	identity_free(&identity);
	cr_assert_str_eq(copy.name, "web");
	cr_assert_str_eq(label_of_key(&copy.labels, "picket.image"), "real:1");
	cr_assert_str_eq(label_of_key(&copy.labels, "io.kubernetes.pod.namespace"), "");
	cr_assert_str_eq(label_of_key(&copy.labels, "team"), "search");
}

Test(history_folder, no_id_steers_the_name)
{
	cr_assert_str_eq(history_file_name(1767323045678, "0123456789ab", test_arena()),
			 "20260102T030405.678Z-0123456789ab.rec");
	cr_assert_str_eq(history_file_name(0, "../../etc/passwd", test_arena()),
			 "19700101T000000.000Z-000000e0c00a.rec");
	cr_assert_str_eq(history_file_name(0, "", test_arena()), "19700101T000000.000Z-000000000000.rec");
}

static const char *saved(int64_t number)
{
	return textf("deep/saved/%s", history_file_name(number, "0123456789ab", test_arena()));
}

static int put(int64_t number, off_t size)
{
	const int fd = memory_file();

	cr_assert_eq(ftruncate(fd, size), 0);

	struct history_delivery *delivery =
		history_delivery_start(test_path("deep/saved/"), basename(saved(number)), dup(fd), 1 << 20);

	return history_delivery_await(&delivery, 60000);
}

static mode_t mode_of(const char *name)
{
	struct stat status;

	cr_assert_eq(lstat(test_path(name), &status), 0, "%s is missing", name);
	return status.st_mode & 07777;
}

Test(history_folder, the_oldest_make_room_and_nothing_else_is_touched)
{
	umask(0);
	cr_assert_eq(put(1, 400 << 10), 0);
	cr_assert(mode_of("deep/saved") == 0700 && mode_of(saved(1)) == 0600);
	write_file("deep/saved/0-evidence.rec", "mine");
	make_symlink("deep/saved/.unfinished", write_file("victim", "intact"));
	cr_assert(put(2, 400 << 10) == 0 && file_exists(saved(1)));
	cr_assert(put(3, 400 << 10) == 0 && !file_exists(saved(1)) && file_exists(saved(2)));
	cr_assert(put(4, (1 << 20) + 1) == -EFBIG && !file_exists(saved(4)) && file_exists(saved(2)));
	cr_assert(put(5, 1 << 20) == 0 && !file_exists(saved(3)) && file_exists(saved(5)));
	cr_assert_str_eq(read_file("deep/saved/0-evidence.rec"), "mine");
	cr_assert_str_eq(read_file("victim"), "intact");

	cr_assert_eq(chmod(test_path("deep/saved"), 0777), 0);
	cr_assert(put(6, 1) == -EPERM && !file_exists(saved(6)));
}
