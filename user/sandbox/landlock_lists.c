#include "sandbox/landlock_lists.h"

#include "base/log.h"
#include "base/machine.h"
#include "sandbox/fence_domain.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/landlock.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum {
	ABI_TRUNCATE = 3,
	ACCESS_TRUNCATE = 1 << 14, /* newer than the headers of Debian 12 */

	RIGHTS_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	RIGHTS_WRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
		       LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
		       LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
		       LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
		       LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_TRUNCATE,
	RIGHTS_OF_FILES = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
			  LANDLOCK_ACCESS_FS_EXECUTE | ACCESS_TRUNCATE,
};

static const uint64_t rights_of[PATH_LISTS] = {
	[PATHS_READ] = RIGHTS_READ,
	[PATHS_READ_ONLY] = RIGHTS_READ,
	[PATHS_WRITE] = RIGHTS_READ | RIGHTS_WRITE,
	[PATHS_EXEC_ALLOW] = LANDLOCK_ACCESS_FS_EXECUTE,
};

/* To Landlock the kernel runs a program's loader too. These serve the programs in an allowed folder. */
static const char *const usual_loaders[] = { ARCH_LOADERS };

struct maker {
	struct landlock_lists *lists;
	struct arena *arena;
	uint64_t handled;
};

static uint64_t handled_for(const struct profile *profile)
{
	const uint64_t rights = (profile->paths[PATHS_READ].confines ? RIGHTS_READ : 0) |
				(profile->paths[PATHS_WRITE].confines ? RIGHTS_WRITE : 0) |
				(profile->paths[PATHS_EXEC_ALLOW].confines ? LANDLOCK_ACCESS_FS_EXECUTE : 0);

	return (landlock_abi() < ABI_TRUNCATE ? rights & ~(uint64_t)ACCESS_TRUNCATE : rights) |
	       LANDLOCK_ACCESS_FS_REFER;
}

/* Lists hold real paths, so a link on the way was put there since. */
static int open_real(const char *path, uint64_t flags)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

static int grant(struct maker *maker, const char *path, uint64_t rights)
{
	AUTO(close_fd) int file = open_real(path, O_PATH);
	struct statfs filesystem;
	struct stat status;

	if (file < 0 && (errno == ENOENT || errno == ELOOP))
		return 0;
	if (file < 0 || fstat(file, &status) < 0)
		return log_errno(-errno, "cannot allow %s", path);

	const struct landlock_path_beneath_attr rule = {
		.allowed_access =
			rights & maker->handled & (S_ISDIR(status.st_mode) ? UINT64_MAX : RIGHTS_OF_FILES),
		.parent_fd = file,
	};

	/* EBADFD is for a file of the kernel's own, which Landlock never refuses. */
	if (rule.allowed_access &&
	    syscall(SYS_landlock_add_rule, maker->lists->ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 &&
	    errno != EBADFD)
		return log_errno(-errno, "cannot allow %s", path);
	/* /proc makes a new inode for a name that has left the cache. */
	if (fstatfs(file, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC)
		VEC_PUSH(maker->arena, &maker->lists->held, move_fd(&file));
	return 0;
}

static int grant_loader(struct maker *maker, const char *path)
{
	AUTO(free_text) char *real = realpath(path, NULL);
	struct stat status;

	return real && stat(real, &status) == 0 && S_ISREG(status.st_mode)
		       ? grant(maker, real, LANDLOCK_ACCESS_FS_EXECUTE)
		       : 0;
}

static int grant_loader_of(struct maker *maker, const char *program)
{
	AUTO(close_fd) int file = open_real(program, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	char loader[PATH_MAX] = "";
	Elf64_Ehdr header;
	Elf64_Phdr part;

	if (file < 0 || pread(file, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (pread(file, &part, sizeof(part), (off_t)(header.e_phoff + i * sizeof(part))) !=
		    sizeof(part))
			break;
		if (part.p_type == PT_INTERP &&
		    pread(file, loader, MIN(part.p_filesz, sizeof(loader) - 1), (off_t)part.p_offset) > 0)
			return grant_loader(maker, loader);
	}
	return 0;
}

int landlock_lists_make(struct landlock_lists *lists, const struct search *allowed)
{
	struct maker maker = { lists, allowed->arena, handled_for(allowed->profile) };
	const struct landlock_ruleset_attr handled = { .handled_access_fs = maker.handled };
	const bool lists_programs = maker.handled & LANDLOCK_ACCESS_FS_EXECUTE;

	lists->ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (lists->ruleset < 0)
		return log_errno(-errno, "cannot make a Landlock ruleset");
	lists->is_made = true;
	lists->handled = maker.handled;

	/* A move still needs the rights to remove and to make, and may gain the file no right. */
	int err = grant(&maker, "/", LANDLOCK_ACCESS_FS_REFER);

	for (size_t i = 0; !err && lists_programs && i < ARRAY_SIZE(usual_loaders); i++)
		err = grant_loader(&maker, usual_loaders[i]);
	VEC_EACH(found, &allowed->found) {
		if (!err)
			err = grant(&maker, found->path, rights_of[found->list]);
		if (!err && lists_programs && found->list == PATHS_EXEC_ALLOW && found->type == DT_REG)
			err = grant_loader_of(&maker, found->path);
	}
	return err;
}

int landlock_lists_add_writable(const struct landlock_lists *lists, const char *folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct landlock_lists same = { .ruleset = lists->ruleset };

	return lists->is_made ? grant(&(struct maker){ &same, &arena, lists->handled }, folder,
				      rights_of[PATHS_WRITE])
			      : 0;
}

int landlock_lists_enter(const struct landlock_lists *lists)
{
	return lists->is_made && syscall(SYS_landlock_restrict_self, lists->ruleset, 0) < 0
		       ? log_errno(-errno, "cannot give the profile's lists to Landlock")
		       : 0;
}

void landlock_lists_close(struct landlock_lists *lists)
{
	if (lists->is_made)
		close(lists->ruleset);
	VEC_EACH(fd, &lists->held)
		close(*fd);
	*lists = (struct landlock_lists){ 0 };
}
