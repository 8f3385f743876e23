/*
 * Usage: invent events COUNT >RECORDING, for so many varied events, most of them on a path of their own.
 *        invent names NAME... >RECORDING, for a short run with each name in every place that can hold one.
 */
#include "support/story.h"

#include <errno.h>
#include <inttypes.h>

static void refuse(struct story *story, const char *path, const char *rule, const char *message)
{
	story_open(story, path, false)->outcome = OUTCOME_DENIED;
	story_add(story);
	story_alert(story, rule, "denied", message);
}

static void add_varied(struct story *story, uint64_t serial, uint64_t dice)
{
	static const char *const programs[] = { "/usr/bin/gcc", "/usr/bin/git", "/usr/bin/node",
						"/usr/bin/grep" };
	AUTO(arena_free) struct arena arena = { 0 };
	const uint64_t percent = dice % 100;
	const uint32_t other = (uint32_t)(dice >> 16);
	const char *path = arena_printf(&arena, "/home/ada/shop/packages/p%u/src/m%u/file-%" PRIu64 ".js",
					other % 500, other / 500 % 40, serial);

	if (percent < 3) {
		story_run(story, programs[other % ARRAY_SIZE(programs)], path);
		return;
	}
	if (percent < 4) {
		path = arena_printf(&arena, "/home/ada/.ssh/key-%" PRIu64, serial);
		refuse(story, path, arena_printf(&arena, "Rule %u", other % 20), path);
		return;
	}
	if (percent < 7)
		story_connect(story, arena_printf(&arena, "h%u.example.com", other % 20000),
			      0xc6120000 | (other % 20000), 443);
	else if (percent < 12)
		story_call(story, "unlinkat", path, 0);
	else if (percent < 20)
		story_call(story, "openat", path, ENOENT);
	else if (percent < 35)
		story_open(story, arena_printf(&arena, "/usr/include/d%u/h%u.h", other % 50, other / 50 % 60),
			   false);
	else
		story_open(story, path, percent < 55);
	story_add(story);
}

static void add_events(struct story *story, uint64_t count)
{
	uint64_t dice = 1;

	for (uint64_t serial = 1; serial < count; serial++) {
		dice = dice * UINT64_C(6364136223846793005) + 1;
		add_varied(story, serial, dice >> 16);
	}
}

static void add_names(struct story *story, char *const *names)
{
	AUTO(arena_free) struct arena arena = { 0 };

	story_open(story, "/usr/lib/quiet/libc.so", false);
	story_add(story);
	story_open(story, "/usr/lib/libm.so", false);
	story_add(story);
	for (; *names; names++) {
		story_run(story, "/usr/bin/touch", *names);
		story_open(story, arena_printf(&arena, "/work/%s", *names), true);
		story_add(story);
		story_connect(story, *names, 0xc0000207, 443);
		story_add(story);
		refuse(story, arena_printf(&arena, "/keys/%s", *names), *names, *names);
		story_level(story, story->recorded.event.level ? LEVEL_NORMAL : LEVEL_RESTRICTED, *names);
	}
	recording_add_losses(story->writer, &(struct recorded_losses){ .lost = 7 });
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return EXIT_FAILURE;

	const bool has_names = strcmp(argv[1], "names") == 0;
	struct story *story = story_start(STDOUT_FILENO, has_names ? argv[2] : "varied", true);

	if (has_names)
		add_names(story, argv + 2);
	else
		add_events(story, strtoull(argv[2], NULL, 10));
	return story_finish(story) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
