#include "container/paths.h"

#include "compile/path_entries.h"
#include "container/file_tree.h"
#include "lang/profile_reading.h"
#include "policy/profile_options.h"

#include <errno.h>
#include <fnmatch.h>
#include <pwd.h>
#include <stdio.h>

#define USUAL_SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define ANY_UPDATE "/..[0-9]*" /* kubelet names that folder by the time */
#define DATA_LINK "/..data"

enum {
	HOMES_MOST = 256,
};

typedef VEC(const char *) text_list;

/* The runtime gives the home "/" to a user who has none. */
static void read_accounts(struct profile_context *context, const struct container *container,
			  struct arena *arena)
{
	FILE *file = container->passwd.len
			     ? fmemopen((void *)container->passwd.data, container->passwd.len, "r")
			     : NULL;
	const char *own = NULL;

	for (const struct passwd *account; file && (account = fgetpwent(file));) {
		if (!account->pw_dir || *account->pw_dir != '/' || strlen(account->pw_dir) >= PATH_MAX)
			continue;
		if (!own && account->pw_uid == container->uid)
			own = arena_str(arena, str_of(account->pw_dir)).data;
		else if (is_person_or_root(account->pw_uid) && context->homes.count < HOMES_MOST)
			VEC_PUSH(arena, &context->homes, arena_str(arena, str_of(account->pw_dir)).data);
	}
	if (file)
		(void)fclose(file);
	context->caller = (struct run_user){ .uid = container->uid, .home = own ?: "/" };
}

/* Kubelet binds a file of its own at the pod's terminationMessagePath. */
static bool is_termination_log(const struct container *container, const struct tree_mount *mount,
			       struct arena *arena)
{
	return mount->source && container->pod_uid &&
	       strstr(mount->source, arena_printf(arena, "/pods/%s/containers/", container->pod_uid));
}

static void list_own_files(struct profile_context *context, const struct container *container,
			   const struct file_tree *tree, struct arena *arena)
{
	/* Bound from the host, they would be other people's terminals. */
	static const char *const terminals[] = { "/dev/pts", "/dev/console" };

	for (size_t i = 0; i < ARRAY_SIZE(terminals); i++) {
		const struct tree_mount *mount = file_tree_mount_of(tree, terminals[i]);

		if (!mount->source || mount == tree->mounts.items)
			VEC_PUSH(arena, &context->outputs, terminals[i]);
	}
	VEC_PUSH(arena, &context->outputs, "/dev/termination-log");
	VEC_EACH(mount, &tree->mounts)
		if (is_termination_log(container, mount, arena))
			VEC_PUSH(arena, &context->outputs, mount->point);
}

static void list_resolver_files(struct profile_context *context, struct file_tree *tree, struct arena *arena)
{
	static const char *const files[] = { "/etc/resolv.conf", "/etc/hosts" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *path = resolve_links(&tree->view, arena, files[i]).path;
		const struct tree_mount *mount = file_tree_mount_of(tree, path);

		if (mount != tree->mounts.items && mount->source && strcmp(mount->point, path) == 0)
			VEC_PUSH(arena, &context->resolver_files, path);
	}
}

static const char *glob_of(const char *path, struct arena *arena)
{
	AUTO(buf_free) struct buf glob = { 0 };

	add_quoted(&glob, str_of(path[1] ? path : ""));
	return arena_str(arena, buf_str(&glob)).data;
}

static text_list names_of(const char *path, struct arena *arena)
{
	text_list names = { 0 };

	for (char *rest = arena_printf(arena, "%s", path + 1); rest && *rest;)
		VEC_PUSH(arena, &names, strsep(&rest, "/"));
	return names;
}

static bool is_any_depth(const text_list *names, size_t at)
{
	return at < names->count && strcmp(names->items[at], "**") == 0;
}

/* For each count of a pattern's first names, whether that many can stand for the folder. */
static bool *match_folder(const text_list *pattern, const char *folder, struct arena *arena)
{
	const text_list names = names_of(folder, arena);
	bool *fits = NEW_ARRAY(arena, bool, pattern->count + 1);

	fits[0] = true;
	VEC_EACH(name, &names) {
		for (size_t at = 0; at < pattern->count; at++)
			fits[at + 1] |= fits[at] && is_any_depth(pattern, at);
		for (size_t at = pattern->count + 1; at--;)
			fits[at] = (fits[at] && is_any_depth(pattern, at)) ||
				   (at && fits[at - 1] && fnmatch(pattern->items[at - 1], *name, 0) == 0);
	}
	return fits;
}

/* The globs for what an entry names inside the folder. Each starts with a slash. */
static text_list parts_in(const struct path_entry *entry, const char *folder, struct arena *arena)
{
	const char *glob = entry->is_glob ? entry->path : glob_of(entry->path, arena);
	const text_list pattern = names_of(*glob ? glob : "/", arena);
	const bool *fits = match_folder(&pattern, folder, arena);
	text_list parts = { 0 };

	for (size_t at = 0; at < pattern.count; at++) {
		if (fits[at] && !(at && is_any_depth(&pattern, at - 1)))
			VEC_PUSH(arena, &parts, glob);
		glob += strlen(pattern.items[at]) + 1;
	}
	return parts;
}

/* The kernel sees a file of such a volume in the folder of the latest update. */
static void follow_updates(struct profile *profile, struct path_list *list, const char *volume)
{
	const size_t count = list->entries.count;

	for (size_t i = 0; i < count; i++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct path_entry entry = list->entries.items[i];
		const text_list parts = parts_in(&entry, volume, &arena);

		VEC_EACH(part, &parts) {
			const char *rest = *part + (path_within(*part, DATA_LINK) ? strlen(DATA_LINK) : 0);

			if (path_within(*part, "/**"))
				continue;
			entry.path = arena_printf(&profile->arena, "%s" ANY_UPDATE "%s",
						  glob_of(volume, &arena), rest);
			entry.is_glob = true;
			VEC_PUSH(&profile->arena, &list->entries, entry);
		}
	}
}

static void add_host_sockets(struct profile *profile, struct path_entry entry, struct file_tree *tree,
			     const struct tree_mount *mount)
{
	AUTO(arena_free) struct arena arena = { 0 };
	text_list parts = parts_in(&entry, mount->point, &arena);

	if (path_entry_covers(&entry, mount->point)) {
		parts.count = 0;
		VEC_PUSH(&arena, &parts, "");
	}
	VEC_EACH(part, &parts) {
		const char *source = file_tree_source(tree, mount);

		entry.is_glob = strpbrk(*part, "*?[\\") != NULL;
		entry.path = arena_printf(&profile->arena, "%s%s",
					  entry.is_glob		 ? glob_of(source, &arena)
					  : source[1] || !**part ? source
								 : "",
					  *part);
		VEC_PUSH(&profile->arena, &profile->paths[PATHS_SOCKETS].entries, entry);
	}
}

/* A socket is known by its server's path, and only a bind mount can show one that is outside. */
static void move_sockets_to_host(struct profile *profile, struct file_tree *tree)
{
	const struct path_list listed = profile->paths[PATHS_SOCKETS];

	profile->paths[PATHS_SOCKETS] = (struct path_list){ 0 };
	VEC_EACH(entry, &listed.entries) {
		if (*entry->path == '@') {
			VEC_PUSH(&profile->arena, &profile->paths[PATHS_SOCKETS].entries, *entry);
			continue;
		}
		VEC_EACH(mount, &tree->mounts)
			if (mount != tree->mounts.items && mount->source &&
			    (entry->is_glob || path_within(mount->point, entry->path) ||
			     mount == file_tree_mount_of(tree, entry->path)))
				add_host_sockets(profile, *entry, tree, mount);
	}
}

static bool lists_paths(const struct profile *profile)
{
	for (size_t kind = 0; kind < PATH_LISTS; kind++)
		if (profile->paths[kind].entries.count)
			return true;
	return false;
}

static int tell_of_tree(const struct file_tree *tree, const char *name, struct diagnostics *diagnostics)
{
	const struct location where = { .file = name };

	if (tree->is_exhausted || tree->host->is_exhausted) {
		diagnose(diagnostics, CODE_ERR_LIMIT, &where,
			 "the container has too many links or mounts on the way to the profile's paths");
		return -EINVAL;
	}
	if (tree->unseen)
		diagnose(
			diagnostics, CODE_WEAK_RULE, &where,
			"links in the container's %s are not followed, since it is out of reach or has a file server; an entry that leads through one does not hold",
			tree->unseen);
	return 0;
}

int container_profile_load(struct profile *profile, const char *name_or_file, struct profile_texts *texts,
			   const struct container *container, int host_root, const char *workspace,
			   const char *home, struct diagnostics *diagnostics)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(file_tree_close) struct file_tree tree;
	struct profile_request request = { .texts = texts,
					   .context = { .container_files = &tree.view,
							.workspace = workspace ?: container->folder,
							.workspace_is_named = workspace != NULL,
							.tmp = "/tmp",
							.search_path = container->search_path
									       ?: USUAL_SEARCH_PATH } };
	struct profile_context *context = &request.context;

	file_tree_open(&tree, container, host_root);
	read_accounts(context, container, &arena);
	context->caller.home = home ?: context->caller.home;
	context->user = context->caller;
	profile_context_settle_workspace(context, &arena);
	list_own_files(context, container, &tree, &arena);
	list_resolver_files(context, &tree, &arena);
	VEC_PUSH(&arena, &request.names, name_or_file);

	const int err = profile_load(profile, &request, diagnostics);

	if (err < 0 || !lists_paths(profile))
		return err;
	move_sockets_to_host(profile, &tree);
	VEC_EACH(mount, &tree.mounts) {
		if (mount == tree.mounts.items || !file_tree_is_projected(&tree, mount))
			continue;
		for (size_t kind = 0; kind < PATH_LISTS; kind++)
			if (kind != PATHS_SOCKETS)
				follow_updates(profile, &profile->paths[kind], mount->point);
	}
	return tell_of_tree(&tree, name_or_file, diagnostics);
}
