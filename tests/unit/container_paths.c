/* A profile in a container that has not started. The test's folder stands for the host's root. */
#include "container/paths.h"
#include "support/child.h"
#include "tests/unit/lang_profile_support.h"

#include <fcntl.h>
#include <sys/stat.h>

#define PASSWD \
	"root:x:0:0::/root:/bin/sh\nweb:x:101:101::/var/www:/bin/sh\nbot:x:1000:1000::/home/bot:/bin/sh\n"
#define STAMP "..2026_01_02_03_04_05.678"
#define NEXT_STAMP "..2027_06_07_08_09_10.111"

struct wish {
	const char *workspace, *home;
	struct profile_texts *texts;
};

static struct container *image(const char *root)
{
	struct container *container = NEW(test_arena(), struct container);

	make_folder(root + 1);
	*container =
		(struct container){ .root = root, .folder = "/app", .uid = 1000, .passwd = str_of(PASSWD) };
	return container;
}

static void add_mount(struct container *container, const char *destination, const char *source)
{
	VEC_PUSH(test_arena(), &container->mounts,
		 (struct container_mount){ .source = source, .destination = destination });
}

static void forget(void *profile)
{
	profile_free(profile);
}

static const struct read *load_named(const struct container *container, const char *name, struct wish wish)
{
	AUTO(close_fd) int root = open(test_folder(), O_PATH | O_CLOEXEC);
	struct read *read = NEW(test_arena(), struct read);

	at_test_end(forget, &read->profile);
	read->loaded = new_loaded();
	read->loaded->err = container_profile_load(&read->profile, name, wish.texts, container, root,
						   wish.workspace, wish.home, &read->loaded->diagnostics);
	return read;
}

static const struct read *load_in(const struct container *container, const char *text)
{
	return load_named(container, write_file("p.yaml", text), (struct wish){ 0 });
}

static const struct profile *quiet_in(const struct container *container, const char *text)
{
	const struct read *read = load_in(container, text);

	assert_quiet(read->loaded);
	return &read->profile;
}

static const char *denied_in(const struct container *container, const char *entries)
{
	return paths_of(quiet_in(container, textf("{extends: none, files: {deny: [%s]}}", entries)),
			PATHS_DENY);
}

static void assert_warns(const struct read *read, const char *part)
{
	cr_assert_eq(read->loaded->err, 0);
	cr_assert_eq(read->loaded->diagnostics.list.count, 1);
	assert_has(read->loaded->diagnostics.list.items[0].message, part);
}

Test(container_paths, links_are_followed_in_the_image_and_never_leave_it)
{
	const struct container *container = image("/fs");

	make_symlink("fs/var/run", "/run");
	make_symlink("fs/up", "../../../../outside");
	make_symlink("outside", "/the-hosts");
	make_symlink("run", "/the-hosts");
	make_symlink("fs/loop", "loop");
	cr_assert_eq(mkfifo(test_path("fs/fifo"), 0600), 0);
	cr_assert_str_eq(denied_in(container, "/var/run/key"), "/run/key /var/run/key");
	cr_assert_str_eq(denied_in(container, "/up/key"), "/outside/key /up/key");
	cr_assert_str_eq(denied_in(container, "/bin/sh, /loop/key, /fifo/key"),
			 "/bin/sh /loop/key /fifo/key");
}

Test(container_paths, mounts_cover_the_image)
{
	struct container *container = image("/fs-of-host/fs");

	container->root = "/var/run/fs";
	make_symlink("var/run", "/fs-of-host");
	make_symlink("fs-of-host/fs/data", "/srv/data");
	make_symlink("fs-of-host/fs/srv/data/key", "/covered");
	make_symlink("fs-of-host/fs/scratch/key", "/covered");
	make_symlink("fs-of-host/fs/etc/resolv.conf", "../run/resolv.conf");
	make_symlink("volume/key", "../keys/first");
	write_file("resolv.conf", "");
	add_mount(container, "/data", "/volume");
	add_mount(container, "/scratch", NULL);
	add_mount(container, "/etc/resolv.conf", "/resolv.conf");
	cr_assert_str_eq(denied_in(container, "/data/key"), "/srv/keys/first /data/key /srv/data/key");
	cr_assert_str_eq(denied_in(container, "/scratch/key"), "/scratch/key");
	cr_assert_str_eq(paths_of(quiet_in(container, "{extends: none, network: {}}"), PATHS_READ_ONLY),
			 "/run/resolv.conf");
	cr_assert_str_eq(paths_of(quiet_in(container, "extends: baseline"), PATHS_READ_ONLY), "");
}

Test(container_paths, variables_and_programs_are_its_own)
{
	struct container *container = image("/fs");

	write_file("fs/usr/bin/busybox", "");
	make_symlink("fs/usr/bin/wget", "busybox");
	make_symlink("fs/bin", "usr/bin");
	make_symlink("fs/app", "/srv/app");
	cr_assert_str_eq(denied_in(container, "~/key, $WORKSPACE/key, $TMPDIR/key, other"),
			 "/home/bot/key /srv/app/key /tmp/key /srv/app/other");
	cr_assert_str_eq(
		paths_of(quiet_in(container, "{extends: none, exec: {allow: [wget]}}"), PATHS_EXEC_ALLOW),
		"/usr/bin/busybox");
	assert_warns(load_in(container, "{extends: none, exec: {allow: [sh]}}"), "it is not in PATH");
	write_file("fs/opt/venv/bin/wget", "");
	container->search_path = "/opt/venv/bin";
	cr_assert_str_eq(
		paths_of(quiet_in(container, "{extends: none, exec: {allow: [wget]}}"), PATHS_EXEC_ALLOW),
		"/opt/venv/bin/wget");

	const struct read *told =
		load_named(container, write_file("p.yaml", "{extends: none, files: {deny: [~/a, b]}}"),
			   (struct wish){ .workspace = "/root", .home = "/house" });

	cr_assert_str_eq(paths_of(&told->profile, PATHS_DENY), "/house/a /root/b");
	container->uid = 4242;
	cr_assert_str_eq(denied_in(container, "~/.ssh"), "/.ssh");
	assert_warns(load_in(container, "files: {write: [\"~\"]}"), "the container's user has no home");
}

Test(container_paths, a_wide_folder_is_no_workspace)
{
	struct container *container = image("/fs");

	make_symlink("fs/top", "/");
	make_symlink("fs/tmp", "/");
	for (const char *const *folder = ARGS("/", "/root", "/home", "/home/bot", "/top"); *folder;
	     folder++) {
		container->folder = *folder;

		const struct profile *profile =
			&load_named(container, "container", (struct wish){ 0 })->profile;

		cr_assert(covers(profile, PATHS_READ, "/srv/file") &&
			  covers(profile, PATHS_WRITE, "/dev/shm/file"));
		cr_assert(!covers(profile, PATHS_WRITE, textf("%s/file", *folder)), "%s", *folder);
		cr_assert(!covers(profile, PATHS_WRITE, "/file"), "%s", *folder);
		assert_warns(load_in(container, "{extends: none, files: {deny: [.env]}}"),
			     "has no workspace");
	}
	cr_assert(
		!load_named(container, "container", (struct wish){ .workspace = "/top" })->profile.workspace);
	container->folder = "/var/www";
	cr_assert(covers(&load_in(container, "extends: container")->profile, PATHS_WRITE, "/var/www/file"));
}

static void project(struct container *container, const char *source, const char *stamp)
{
	write_file(textf("%s/%s/token", source + 1, stamp), "");
	make_symlink(textf("%s/..data", source + 1), stamp);
	make_symlink(textf("%s/token", source + 1), "..data/token");
	add_mount(container, "/etc/keys", source);
}

Test(container_paths, entries_outlast_an_update_of_a_secret)
{
	struct container *container = image("/fs");

	project(container, "/secret", STAMP);
	for (const char *const *entry = ARGS("/etc/keys/token", "/etc/keys/..data/token", "/etc/keys/t*",
					     "/etc/*/token", "/**/keys/token", "/**/token");
	     *entry; entry++) {
		const struct profile *profile =
			quiet_in(container, textf("{extends: none, files: {deny: [%s]}}", *entry));

		cr_assert(covers(profile, PATHS_DENY, "/etc/keys/" STAMP "/token"), "%s", *entry);
		cr_assert(covers(profile, PATHS_DENY, "/etc/keys/" NEXT_STAMP "/token"), "%s", *entry);
		cr_assert(!covers(profile, PATHS_DENY, "/etc/keys/" NEXT_STAMP "/ca.crt"), "%s", *entry);
	}

	const struct profile *later = quiet_in(container, "files: {read: [/etc/keys/later/one]}");

	cr_assert(covers(later, PATHS_READ, "/etc/keys/" NEXT_STAMP "/later/one"));
	cr_assert(!covers(later, PATHS_READ, "/etc/keys/" NEXT_STAMP "/token"));
}

Test(container_paths, its_terminals_and_its_last_message_are_writable)
{
	struct container *container = image("/fs");

	container->pod_uid = "7";
	write_file("kubelet/pods/7/containers/main/1", "");
	make_folder("dev");
	add_mount(container, "/dev", NULL);
	add_mount(container, "/last-words", "/kubelet/pods/7/containers/main/1");

	const struct profile *profile = quiet_in(container, "extends: container");

	for (const char *const *path =
		     ARGS("/dev/pts/ptmx", "/dev/pts/0", "/dev/termination-log", "/last-words");
	     *path; path++)
		cr_assert(covers(profile, PATHS_WRITE, *path), "%s", *path);
	add_mount(container, "/dev", "/dev");
	cr_assert(!covers(quiet_in(container, "extends: container"), PATHS_WRITE, "/dev/pts/0"));
}

Test(container_paths, sockets_become_the_hosts)
{
	struct container *container = image("/fs");

	make_folder("run/db");
	write_file("run/log", "");
	make_symlink("var/run", "../run");
	add_mount(container, "/db", "/var/run/db");
	add_mount(container, "/dev/log", "/run/log");

	const struct profile *profile = quiet_in(
		container, "network: {sockets: [/db/main, /db/*.sock, /dev/log, /run/other, '@bus']}");

	cr_assert_str_eq(paths_of(profile, PATHS_SOCKETS), "/run/db/main glob:/run/db/*.sock /run/log @bus");
}

Test(container_paths, what_cannot_be_followed_is_told)
{
	struct container *container = image("/fs");
	char target[4000] = { 0 };

	add_mount(container, "/data", "/absent");
	assert_warns(load_in(container, "{extends: none, files: {deny: [/data/key]}}"),
		     "/data are not followed");
	cr_assert_str_eq(denied_in(container, "/key"), "/key");
	for (size_t at = 0; at + 2 < sizeof(target); at++)
		target[at] = at % 2 ? '/' : '.';
	make_symlink("fs/home", textf("%shome", target));
	assert_error(load_in(container, "extends: container")->loaded, "too many links");
}

static struct fingerprint shape_in(const struct container *container, struct profile_texts *texts)
{
	const struct read *read = load_named(container, test_path("p.yaml"), (struct wish){ .texts = texts });

	assert_quiet(read->loaded);
	return profile_shape(&read->profile);
}

Test(container_paths, like_containers_have_one_shape)
{
	struct container *first = image("/one");
	struct container *second = image("/two");
	struct profile_texts texts = { 0 };

	write_file("base.yaml", "{extends: container, files: {deny: [/etc/keys/token, /opt/key]}}");
	write_file("p.yaml", "extends: base.yaml");
	project(first, "/old", STAMP);
	project(second, "/new", NEXT_STAMP);

	const struct fingerprint shape = shape_in(first, &texts);

	cr_assert(fingerprint_equal(shape, shape_in(second, NULL)));
	write_file("base.yaml",
		   "{extends: container, files: {deny: [/etc/keys/token, /opt/key]}, permit: [bpf]}");
	cr_assert(!fingerprint_equal(shape, shape_in(second, NULL)));
	cr_assert_eq(unlink(test_path("base.yaml")), 0);
	cr_assert(fingerprint_equal(shape, shape_in(second, &texts)));
	make_symlink("two/opt", "/srv");
	cr_assert(!fingerprint_equal(shape, shape_in(second, &texts)));
	arena_free(&texts.arena);
}
