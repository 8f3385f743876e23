#include "base/mountinfo.h"

#include "base/buf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	MOUNTINFO_MOST = 64 << 20,
};

static bool is_octal(char digit)
{
	return digit >= '0' && digit <= '7';
}

/* The kernel writes spaces, tabs, newlines and backslashes as \ooo. */
static const char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		if (from[0] == '\\' && is_octal(from[1]) && is_octal(from[2]) && is_octal(from[3])) {
			*to = (char)(((from[1] - '0') * 64) + ((from[2] - '0') * 8) + (from[3] - '0'));
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return text;
}

/* "ID PARENT DEVICE ROOT POINT OPTIONS [TAG]... - TYPE SOURCE OPTIONS" */
static bool parse_line(char *line, struct mount_entry *mount)
{
	enum {
		ID,
		PARENT,
		DEVICE,
		ROOT,
		POINT,
		OPTIONS,
		WORDS
	};
	char *words[WORDS];

	for (size_t i = 0; i < WORDS; i++)
		words[i] = strsep(&line, " ");
	while (line && strcmp(strsep(&line, " "), "-") != 0)
		continue;
	if (!line)
		return false;
	*mount = (struct mount_entry){
		.id = (uint32_t)strtoul(words[ID], NULL, 10),
		.device = words[DEVICE],
		.root = unescape(words[ROOT]),
		.point = unescape(words[POINT]),
		.type = unescape(strsep(&line, " ")),
	};
	(void)strsep(&line, " ");
	mount->options = line ? line : "";
	return true;
}

mount_list mountinfo_parse(struct arena *arena, struct str text)
{
	mount_list mounts = { 0 };
	struct mount_entry mount;

	for (char *lines = arena_copy(arena, text.data, text.len); lines;)
		if (parse_line(strsep(&lines, "\n"), &mount))
			VEC_PUSH(arena, &mounts, mount);
	return mounts;
}

static int read_list(struct arena *arena, const char *path, mount_list *mounts)
{
	AUTO(buf_free) struct buf text = { 0 };
	const int err = buf_add_file(&text, path, MOUNTINFO_MOST);

	if (err < 0)
		return err;
	*mounts = mountinfo_parse(arena, buf_str(&text));
	return 0;
}

int mountinfo_read(struct arena *arena, mount_list *mounts)
{
	return read_list(arena, "/proc/self/mountinfo", mounts);
}

int mountinfo_read_below(struct arena *arena, int root, mount_list *mounts)
{
	struct statx status;
	const int err = statx(root, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0
				? -errno
				: mountinfo_read(arena, mounts);

	if (err < 0)
		return err;
	VEC_EACH(mount, mounts)
		if (mount->id == status.stx_mnt_id)
			return 0;
	return read_list(arena, arena_printf(arena, "/proc/self/fd/%d/proc/1/mountinfo", root), mounts);
}

bool mount_has_server(const struct mount_entry *mount)
{
	static const char *const starts[] = { "afs", "ceph", "cifs", "fuse", "lustre", "nfs", "smb" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (str_starts(str_of(mount->type), str_of(starts[i])))
			return true;
	return false;
}

bool path_within(const char *path, const char *folder)
{
	const size_t len = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

	return strncmp(path, folder, len) == 0 && (!path[len] || path[len] == '/');
}
