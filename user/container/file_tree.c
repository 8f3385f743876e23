#include "container/file_tree.h"

#include "lang/ascii.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define DATA_LINK "..data"

enum {
	EFFORT_MOST = 1 << 19, /* names that are looked up, and bytes of links */
};

/* In mounts that are empty until the runtime or the kernel fills them. */
static const char *const usual_links[][2] = {
	{ "/dev/fd", "/proc/self/fd" },	      { "/dev/stdin", "/proc/self/fd/0" },
	{ "/dev/stdout", "/proc/self/fd/1" }, { "/dev/stderr", "/proc/self/fd/2" },
	{ "/dev/ptmx", "pts/ptmx" },	      { "/proc/mounts", "self/mounts" },
	{ "/proc/net", "self/net" },
};

static bool spend(struct file_tree *tree, size_t effort)
{
	tree->effort += effort;
	tree->is_exhausted = tree->effort > EFFORT_MOST;
	return !tree->is_exhausted;
}

const struct tree_mount *file_tree_mount_of(const struct file_tree *tree, const char *path)
{
	const struct tree_mount *mount = tree->mounts.items + tree->mounts.count - 1;

	while (!path_within(path, mount->point))
		mount--;
	return mount;
}

const char *file_tree_source(struct file_tree *tree, const struct tree_mount *mount)
{
	return resolve_links(&tree->host->view, &tree->arena, mount->source).path;
}

static int root_of(struct file_tree *tree, const struct tree_mount *found)
{
	struct tree_mount *mount = tree->mounts.items + (found - tree->mounts.items);

	if (!mount->is_opened && mount->source)
		mount->fd = tree->host->view.open(&tree->host->view, file_tree_source(tree, mount));
	mount->is_opened = true;
	return mount->fd;
}

/* It goes by the list of mounts, since to ask the file system may be to wait for it. */
static bool is_served(struct file_tree *tree, int fd)
{
	struct file_tree *host = tree->host ?: tree;
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
		return true;
	if (status.stx_dev_major)
		return false;
	if (!host->host_mounts.count)
		(void)mountinfo_read_below(&host->arena, host->mounts.items[0].fd, &host->host_mounts);
	VEC_EACH(mount, &host->host_mounts)
		if (mount->id == status.stx_mnt_id)
			return mount_has_server(mount);
	return false;
}

static int open_name(struct file_tree *tree, int folder, struct str name)
{
	char text[NAME_MAX + 1] = { 0 };

	if (name.len > NAME_MAX || str_is(name, "..") || !spend(tree, 1))
		return -ENOENT;
	if (is_served(tree, folder))
		return -EREMOTE;
	memcpy(text, name.data, name.len);

	const int fd = openat(folder, text, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* `rest` is empty, or has a slash before each name. It starts at the last folder, if that is on its way. */
static int open_in_mount(struct file_tree *tree, const struct tree_mount *mount, const char *rest)
{
	const int root = root_of(tree, mount);

	if (root < 0)
		return mount->source ? -EREMOTE : -ENOENT;
	if (!*rest)
		return fcntl(root, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (tree->last_mount != mount || !str_starts(str_of(rest), buf_str(&tree->last_path)) ||
	    rest[tree->last_path.len] != '/') {
		close_fd(&tree->last_folder);
		buf_cut(&tree->last_path, 0);
		tree->last_mount = mount;
	}
	for (;;) {
		const char *slash = rest + tree->last_path.len;
		const struct str name = { slash + 1, strcspn(slash + 1, "/") };
		const int fd = open_name(tree, tree->last_path.len ? tree->last_folder : root, name);

		if (fd < 0 || !name.data[name.len])
			return fd;
		close_fd(&tree->last_folder);
		tree->last_folder = fd;
		buf_add(&tree->last_path, slash, name.len + 1);
	}
}

static int open_path(struct file_view *view, const char *path)
{
	struct file_tree *tree = (struct file_tree *)view;
	const struct tree_mount *mount = file_tree_mount_of(tree, path);
	const int fd = open_in_mount(tree, mount, path + (mount->point[1] ? strlen(mount->point) : !path[1]));

	if (fd < 0 && fd != -ENOENT && fd != -ENOTDIR && !tree->unseen)
		tree->unseen = mount->point;
	return fd;
}

static ssize_t link_behind(struct file_tree *tree, int fd, char target[static PATH_MAX])
{
	const ssize_t len = fd < 0 ? -1 : readlinkat(fd, "", target, PATH_MAX);

	return len > 0 && spend(tree, (size_t)len) ? len : -1;
}

bool file_tree_is_projected(struct file_tree *tree, const struct tree_mount *mount)
{
	AUTO(close_fd) int fd = open_in_mount(tree, mount, "/" DATA_LINK);
	char target[PATH_MAX];
	const ssize_t len = link_behind(tree, fd, target);

	return len > 2 && target[0] == '.' && target[1] == '.' && is_digit(target[2]) &&
	       !memchr(target, '/', (size_t)len);
}

static bool is_kubelets(struct file_tree *tree, const struct tree_mount *mount, const char *path,
			struct str target)
{
	const char *rest = path + strlen(mount->point);
	const struct str data = str_of(DATA_LINK);
	const bool leads_to_data =
		str_starts(target, data) && str_is(str_slice(target, data.len, target.len), rest);

	return (leads_to_data || strcmp(rest, "/" DATA_LINK) == 0) && file_tree_is_projected(tree, mount);
}

static ssize_t read_link(struct file_view *view, const char *path, char target[static PATH_MAX])
{
	struct file_tree *tree = (struct file_tree *)view;
	const struct tree_mount *mount = file_tree_mount_of(tree, path);

	for (size_t i = 0; !mount->source && i < ARRAY_SIZE(usual_links); i++)
		if (strcmp(path, usual_links[i][0]) == 0)
			return stpcpy(target, usual_links[i][1]) - target;

	AUTO(close_fd) int fd = open_path(view, path);
	const ssize_t len = link_behind(tree, fd, target);

	return len > 0 && !is_kubelets(tree, mount, path, (struct str){ target, (size_t)len }) ? len : -1;
}

static void start_tree(struct file_tree *tree, struct tree_mount root)
{
	*tree = (struct file_tree){ .view = { read_link, open_path }, .last_folder = -1 };
	VEC_PUSH(&tree->arena, &tree->mounts, root);
}

/* The runtime follows the links of each destination among the mounts that it has made so far. */
void file_tree_open(struct file_tree *tree, const struct container *container, int host_root)
{
	start_tree(tree, (struct tree_mount){ .point = "/", .source = container->root, .fd = -1 });
	tree->unseen = container->root ? NULL : "/";
	tree->host = NEW(&tree->arena, struct file_tree);
	start_tree(tree->host,
		   (struct tree_mount){ .point = "/",
					.source = "/",
					.fd = fcntl(host_root, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
					.is_opened = true });
	VEC_EACH(mount, &container->mounts) {
		if (!mount->destination || !spend(tree, tree->mounts.count))
			continue;

		const char *point = resolve_links(&tree->view, &tree->arena, mount->destination).path;

		VEC_PUSH(&tree->arena, &tree->mounts,
			 (struct tree_mount){ .point = point, .source = mount->source, .fd = -1 });
		tree->last_mount = NULL;
	}
}

void file_tree_close(struct file_tree *tree)
{
	if (tree->host)
		file_tree_close(tree->host);
	VEC_EACH(mount, &tree->mounts)
		close_fd(&mount->fd);
	close_fd(&tree->last_folder);
	buf_free(&tree->last_path);
	arena_free(&tree->arena);
}
