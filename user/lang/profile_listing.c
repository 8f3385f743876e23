#include "lang/profile_listing.h"

enum {
	MOST_PROTECTED_NAMES = 4096,
};

static struct resolved resolve(struct listing *listing, const char *path)
{
	return resolve_entry(listing->reading, &listing->scratch, path);
}

struct draft *add_draft(struct reading *reading, enum path_list_kind kind, struct path_entry entry)
{
	entry.path = arena_str(&reading->arena, str_of(entry.path)).data;
	VEC_PUSH(&reading->arena, &reading->drafts, { .entry = entry, .kind = kind });
	return &reading->drafts.items[reading->drafts.count - 1];
}

static struct draft *add_joined(struct listing *listing, const char *fixed, const char *wild)
{
	AUTO(buf_free) struct buf glob = { 0 };

	if (*wild && fixed[1])
		add_quoted(&glob, str_of(fixed));
	buf_add_text(&glob, wild);
	return add_draft(listing->reading, listing->kind,
			 (struct path_entry){ .origin = listing->origin,
					      .path = *wild ? glob.data : fixed,
					      .is_glob = *wild,
					      .opener = listing->opener });
}

/* To refuse what such a link leads to would stop nearly every program. */
static bool is_switched_off(const struct resolved *resolved)
{
	return resolved->aliases.count && strcmp(resolved->path, "/dev/null") == 0;
}

static void add_followed(struct listing *listing, const struct resolved *resolved, const char *wild)
{
	struct arena *arena = &listing->reading->arena;
	struct draft *draft = add_joined(listing, resolved->path, wild);

	draft->is_real = listing->item->is_real;
	if (resolved->links.count)
		draft->target = arena_str(arena, str_of(resolved->path)).data;
	VEC_EACH(link, &resolved->links)
		VEC_PUSH(arena, &draft->links, arena_str(arena, str_of(*link)).data);
}

/* With the links between, which could be pointed elsewhere. To refuse the whole workspace is never meant. */
static void add_link_target(struct listing *listing, const struct resolved *resolved)
{
	const char *workspace = listing->reading->context->workspace;

	if (!resolved->aliases.count || resolved->is_per_process || is_switched_off(resolved) ||
	    (workspace && is_below(workspace, resolved->path)))
		return;
	add_followed(listing, resolved, "");
	for (size_t i = 1; i < resolved->aliases.count; i++)
		add_joined(listing, resolved->aliases.items[i], "");
}

/* A hook is often a link to a script among the sources. */
static void protect_links_in(struct listing *listing, const char *folder)
{
	struct reading *reading = listing->reading;
	const char *workspace = reading->context->workspace;
	DIR *list = listing->kind == PATHS_PROTECTED && workspace && !is_below(workspace, folder)
			    ? view_list(reading->context->container_files, folder)
			    : NULL;

	if (!list)
		return;
	for (const struct dirent *item; (item = readdir(list));) {
		if (++reading->protected_names > MOST_PROTECTED_NAMES) {
			complain(
				reading, listing->item, CODE_WEAK_RULE,
				"may not protect what the links in %s lead to: protected folders hold more than %d names",
				folder, MOST_PROTECTED_NAMES);
			break;
		}
		if (item->d_type != DT_LNK && item->d_type != DT_UNKNOWN)
			continue;

		const struct resolved resolved =
			resolve(listing, arena_printf(&listing->scratch, "%s/%s", folder, item->d_name));

		add_link_target(listing, &resolved);
	}
	closedir(list);
}

void add_resolved(struct listing *listing, const char *fixed, const char *wild)
{
	const struct resolved resolved = resolve(listing, fixed);
	const char *workspace = listing->reading->context->workspace;

	if (resolved.is_per_process) {
		if (!listing->origin.is_builtin)
			complain(
				listing->reading, listing->item,
				refuses(listing->kind) ? CODE_ERR_ENFORCE : CODE_WEAK_RULE,
				"has no effect: it leads through /proc/self, which differs for each process; write /proc/*/... for those files, and nothing for the standard streams");
		return;
	}
	if (!refuses(listing->kind) || !is_switched_off(&resolved))
		add_followed(listing, &resolved, wild);
	if (refuses(listing->kind))
		VEC_EACH(alias, &resolved.aliases)
			add_joined(listing, *alias, wild);
	if (!*wild && workspace && is_below(fixed, workspace))
		protect_links_in(listing, resolved.path);
}

/* The user's own settings are nobody's tracked ones. */
static void add_in_home(struct listing *listing, const char *path)
{
	const struct reading *reading = listing->reading;
	const struct resolved resolved = resolve(listing, path);
	const enum file_permit opener = listing->opener;
	const char *workspace = reading->context->workspace;

	if (opener == PERMIT_TRACKED_SETTINGS) {
		listing->opener = PERMIT_CONFIGURATION;
		if (profile_permits(reading->profile, opener) && !(workspace && is_below(workspace, path)))
			add_joined(listing, path, "");
	}
	add_link_target(listing, &resolved);
	listing->opener = opener;
}

void add_link_targets(struct listing *listing, const char *name)
{
	const char *const folders[] = { listing->reading->context->workspace,
					listing->reading->repository.top };

	if (listing->reading->home)
		add_in_home(listing,
			    arena_printf(&listing->scratch, "%s/%s",
					 listing->reading->home[1] ? listing->reading->home : "", name));
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (!folders[i])
			continue;

		const struct resolved resolved =
			resolve(listing, arena_printf(&listing->scratch, "%s/%s", folders[i], name));

		add_link_target(listing, &resolved);
		if (!resolved.is_per_process)
			protect_links_in(listing, resolved.path);
	}
}
