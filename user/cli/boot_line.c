#include "cli/boot_line.h"

#include "base/buf.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <zlib.h>

enum {
	TEXT_MOST = 4 << 20,
	CHUNK = 4096,
};

/* Unpacks the file if it is compressed. NULL if it is unreadable or empty. */
static const char *read_text(int at, const char *path, struct arena *arena)
{
	AUTO(close_fd) int fd = openat(at, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO(buf_free) struct buf text = { 0 };
	gzFile file = fd < 0 ? NULL : gzdopen(fd, "r");
	char chunk[CHUNK];

	if (!file)
		return NULL;
	move_fd(&fd);
	for (int size; text.len < TEXT_MOST && (size = gzread(file, chunk, sizeof(chunk))) > 0;)
		buf_add(&text, chunk, (size_t)size);
	gzclose(file);
	return text.len ? arena_str(arena, buf_str(&text)).data : NULL;
}

/* The mount is attached nowhere, and ends with its descriptor. */
static const char *read_unmounted_list(struct arena *arena)
{
	AUTO(close_fd) int context = (int)syscall(SYS_fsopen, "securityfs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return NULL;

	AUTO(close_fd) int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return mount < 0 ? NULL : read_text(mount, "lsm", arena);
}

struct lsm_evidence lsm_evidence_gather(struct arena *arena)
{
	struct utsname host = { 0 };
	struct lsm_evidence evidence = {
		.active = read_text(AT_FDCWD, "/sys/kernel/security/lsm", arena),
		.command_line = read_text(AT_FDCWD, "/proc/cmdline", arena),
		.config = read_text(AT_FDCWD, "/proc/config.gz", arena),
	};

	uname(&host);
	if (!evidence.active)
		evidence.active = read_unmounted_list(arena);
	if (!evidence.config)
		evidence.config =
			read_text(AT_FDCWD, arena_printf(arena, "/boot/config-%s", host.release), arena);
	return evidence;
}

/* The value of the last `key`, without quotes, or NULL. What follows "--" is for init. */
static const char *setting(const char *text, const char *separators, const char *key, struct arena *arena)
{
	const char *value = NULL;

	for (char *rest = text ? arena_printf(arena, "%s", text) : NULL; rest;) {
		char *word = strsep(&rest, separators);

		if (strcmp(word, "--") == 0)
			break;
		if (!str_starts(str_of(word), str_of(key)))
			continue;
		word += strlen(key);
		word += *word == '"';
		value = strsep(&word, "\"");
	}
	return value;
}

static bool lists(const char *list, const char *name, struct arena *arena)
{
	return strstr(arena_printf(arena, ",%s,", list), arena_printf(arena, ",%s,", name));
}

/* In the kernel's order of precedence. NULL if nothing tells. */
static const char *modules_of(const struct lsm_evidence *evidence, struct arena *arena)
{
	const char *asked = setting(evidence->command_line, " \t\n", "lsm=", arena);
	const char *major = setting(evidence->command_line, " \t\n", "security=", arena);
	const char *built = setting(evidence->config, "\n", "CONFIG_LSM=", arena);

	if (evidence->active)
		return arena_printf(arena, "%.*s", (int)strcspn(evidence->active, "\n"), evidence->active);
	/* Without the command line, the config may have been overridden. */
	if (asked || !built || !evidence->command_line)
		return asked;
	/* lsm= supersedes security=, and of the modules that exclude each other the first one wins. */
	return major && *major ? arena_printf(arena, "%s,%s", major, built) : built;
}

struct boot_line boot_line_of(const struct lsm_evidence *evidence, struct arena *arena)
{
	const char *modules = modules_of(evidence, arena);
	const bool is_listed = modules && lists(modules, "bpf", arena);

	if (evidence->config && !(is_listed && evidence->active) &&
	    !setting(evidence->config, "\n", "CONFIG_BPF_LSM=", arena))
		return (struct boot_line){ .state = BPF_LSM_NOT_BUILT };
	if (!modules || is_listed)
		return (struct boot_line){ .state = is_listed ? BPF_LSM_ACTIVE : BPF_LSM_UNKNOWN };
	return (struct boot_line){ BPF_LSM_INACTIVE,
				   arena_printf(arena, "lsm=%s%sbpf", modules, *modules ? "," : "") };
}
