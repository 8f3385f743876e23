#include "support/scratch.h"

#include "base/buf.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
	MAX_FILE_SIZE = 1 << 30,
};

struct undo {
	void (*call)(void *);
	void *argument;
};

static struct {
	pid_t owner;
	struct arena arena;
	VEC(struct undo) undos;
	const char *folder;
} scratch;

static void release_all(void)
{
	while (scratch.undos.count) {
		const struct undo undo = scratch.undos.items[--scratch.undos.count];

		undo.call(undo.argument);
	}
	arena_free(&scratch.arena);
	memset(&scratch.undos, 0, sizeof(scratch.undos));
}

static void end_test(void)
{
	if (getpid() == scratch.owner)
		release_all();
}

struct arena *test_arena(void)
{
	if (!scratch.owner) {
		scratch.owner = getpid();
		cr_assert_eq(atexit(end_test), 0);
	}
	return &scratch.arena;
}

void at_test_end(void (*undo)(void *), void *argument)
{
	VEC_PUSH(test_arena(), &scratch.undos, (struct undo){ undo, argument });
}

void end_round(void)
{
	cr_assert_null(scratch.folder, "a test that has a folder cannot have rounds");
	release_all();
}

const char *textf(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = arena_vprintf(test_arena(), format, args);

	va_end(args);
	return text;
}

size_t count_in(const char *text, const char *part)
{
	size_t count = 0;

	for (; *part && (text = strstr(text, part)); text += strlen(part))
		count++;
	return count;
}

void assert_has(const char *text, const char *part)
{
	cr_assert(strstr(text, part), "expected \"%s\" in:\n%s", part, text);
}

void assert_lacks(const char *text, const char *part)
{
	cr_assert(!strstr(text, part), "did not expect \"%s\" in:\n%s", part, text);
}

const char *real_path(const char *path)
{
	AUTO(free_text) char *real = realpath(path, NULL);

	return real ? textf("%s", real) : NULL;
}

/* rm copes with trees deeper than PATH_MAX, which tests of long paths make; nftw() does not. */
static void remove_tree(void *path)
{
	char *const argv[] = { "rm", "-rf", "--one-file-system", "--", path, NULL };
	pid_t pid;

	if (rmdir(path) < 0 && posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) == 0)
		waitpid(pid, NULL, 0);
}

const char *test_folder(void)
{
	if (!scratch.folder) {
		const char *parent = getenv("TMPDIR");
		char *made = arena_printf(test_arena(), "%s/picket-test-XXXXXX",
					  parent && *parent ? parent : "/tmp");

		cr_assert(mkdtemp(made), "cannot make %s: %s", made, strerror(errno));
		scratch.folder = real_path(made);
		at_test_end(remove_tree, (void *)scratch.folder);
		cr_assert_eq(chmod(made, 0755), 0);
	}
	return scratch.folder;
}

const char *test_path(const char *name)
{
	return name[0] == '/' ? name : textf("%s/%s", test_folder(), name);
}

static const char *with_parents(const char *name)
{
	const char *path = test_path(name);

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(textf("%.*s", (int)(slash - path), path), 0755);
	return path;
}

const char *make_folder(const char *name)
{
	const char *path = with_parents(name);

	cr_assert(mkdir(path, 0755) == 0 || errno == EEXIST, "cannot make %s: %s", path, strerror(errno));
	return path;
}

static const char *write_bytes(const char *name, struct str bytes, mode_t mode)
{
	const char *path = with_parents(name);
	AUTO(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
	const int err = fd < 0 ? -errno : write_all(fd, bytes);

	cr_assert_eq(err, 0, "cannot write %s: %s", path, strerror(-err));
	return path;
}

const char *write_file(const char *name, const char *text)
{
	return write_bytes(name, str_of(text), 0644);
}

const char *write_script(const char *name, const char *text)
{
	return write_bytes(name, str_of(text), 0755);
}

const char *copy_program(const char *name, const char *from)
{
	AUTO(buf_free) struct buf bytes = { 0 };

	cr_assert_eq(buf_add_file(&bytes, from, MAX_FILE_SIZE), 0, "cannot read %s", from);
	return write_bytes(name, buf_str(&bytes), 0755);
}

const char *make_symlink(const char *name, const char *target)
{
	const char *path = with_parents(name);

	cr_assert_eq(symlink(target, path), 0, "cannot make %s: %s", path, strerror(errno));
	return path;
}

const char *try_read_file(const char *name)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (buf_add_file(&text, test_path(name), MAX_FILE_SIZE) < 0)
		return NULL;
	return arena_str(test_arena(), buf_str(&text)).data;
}

const char *read_file(const char *name)
{
	const char *text = try_read_file(name);

	cr_assert(text, "cannot read %s", test_path(name));
	return text;
}

bool file_exists(const char *name)
{
	struct stat status;

	return lstat(test_path(name), &status) == 0;
}
