/* What can only be decided about an entry once all the writable places are known. */
#include "compile/path_entries.h"
#include "lang/limits.h"
#include "lang/profile_reading.h"

#define ANYWHERE "/**/"

struct places {
	struct path_list claimed; /* all of files.write, wherever its links lead */
	struct path_list sound;	  /* less the entries with a link that the command could have made */
	const char *workspace;	  /* NULL unless the profile uses it */
};

void add_entry(struct reading *reading, enum path_list_kind kind, struct path_entry entry)
{
	struct profile *profile = reading->profile;
	AUTO(buf_free) struct buf key = { 0 };

	/* A permit that opens one entry must not take away its twin. */
	buf_printf(&key, "%s%s%s%s", file_permit_name(entry.opener), entry.is_glob ? "*" : "",
		   entry.is_file ? "=" : "", entry.path);

	void **slot = table_slot(&reading->arena, &reading->listed[kind], buf_str(&key));

	if (*slot)
		return;
	*slot = arena_copy(&reading->arena, &entry.origin, sizeof(entry.origin));
	entry.path = lasting(reading, entry.path);
	VEC_PUSH(&profile->arena, &profile->paths[kind].entries, entry);
}

static bool is_in_workspace(const struct places *places, const char *path)
{
	return places->workspace && is_below(path, places->workspace);
}

/* The first link that could have been planted to lead where the draft does, or NULL. */
static const char *find_loose_link(const struct places *places, const struct draft *draft)
{
	VEC_EACH(link, &draft->links)
		if (draft->is_real || path_list_find(&places->claimed, *link) ||
		    (is_in_workspace(places, *link) && !is_in_workspace(places, draft->target)))
			return *link;
	return NULL;
}

static struct places find_places(struct reading *reading)
{
	struct places places = { .workspace = reading->has_checked_workspace ? reading->context->workspace
									     : NULL };

	VEC_EACH(draft, &reading->drafts)
		if (draft->kind == PATHS_WRITE)
			VEC_PUSH(&reading->arena, &places.claimed.entries, draft->entry);
	VEC_EACH(draft, &reading->drafts)
		if (draft->kind == PATHS_WRITE && !find_loose_link(&places, draft))
			VEC_PUSH(&reading->arena, &places.sound.entries, draft->entry);
	return places;
}

static bool grants(const struct profile *profile, enum path_list_kind kind)
{
	if (kind == PATHS_READ_ONLY)
		return profile->paths[PATHS_READ].confines;
	return kind != PATHS_PROTECTED && kind != PATHS_DENY && kind != PATHS_EXEC_DENY;
}

static bool may_warn(struct reading *reading)
{
	return ++reading->reporter.warnings <= LIMIT_WARNINGS;
}

static void withhold(struct reading *reading, const struct draft *draft, const char *link)
{
	const struct entry_origin *origin = &draft->entry.origin;

	if (may_warn(reading))
		diagnose(
			reading->reporter.out, CODE_WEAK_RULE, &origin->where,
			"'%s' grants nothing: the link %s could have been planted, and leads out to %s; list that path if it is meant",
			origin->text, link, draft->target);
	/* Where writes are confined, they are refused there already. */
	if (draft->kind == PATHS_READ_ONLY && !reading->profile->paths[PATHS_WRITE].confines)
		add_entry(reading, PATHS_PROTECTED, draft->entry);
}

static bool freezes_workspace(const struct places *places, const struct draft *draft)
{
	const struct path_entry *entry = &draft->entry;

	return draft->kind == PATHS_PROTECTED && entry->origin.is_builtin && entry->is_glob &&
	       !entry->is_file && str_starts(str_of(entry->path), str_of(ANYWHERE)) && places->workspace &&
	       path_list_find(&places->sound, places->workspace) &&
	       path_entry_covers(entry, places->workspace);
}

static void protect_in(struct reading *reading, const struct path_entry *place, struct path_entry floating)
{
	AUTO(buf_free) struct buf glob = { 0 };

	if (place->is_glob)
		buf_add_text(&glob, place->path);
	else
		add_quoted(&glob, str_of(place->path));
	buf_add_text(&glob, floating.path);
	floating.path = buf_str(&glob).data;
	add_entry(reading, PATHS_PROTECTED, floating);
}

/* No pattern says "in this place, but not on the way to the workspace", so there the entry stays as it is. */
static void anchor(struct reading *reading, const struct places *places, const struct path_entry *floating)
{
	VEC_EACH(place, &places->sound.entries) {
		if (is_below(place->path, places->workspace) || !path_entry_covers(place, places->workspace))
			continue;
		if (!profile_permits(reading->profile, PERMIT_CONFIGURATION) && may_warn(reading))
			diagnose(
				reading->reporter.out, CODE_WEAK_RULE, &place->origin.where,
				"the workspace is read-only: it lies in the protected '%s', and '%s' opens a folder above it",
				floating->origin.text, place->origin.text);
		add_entry(reading, PATHS_PROTECTED, *floating);
		return;
	}
	protect_in(reading, &(struct path_entry){ .path = places->workspace }, *floating);
	VEC_EACH(place, &places->sound.entries) {
		if (is_below(place->path, places->workspace))
			continue;
		if (path_entry_covers(floating, place->path))
			add_entry(reading, PATHS_PROTECTED,
				  (struct path_entry){ .origin = floating->origin,
						       .path = place->path,
						       .is_glob = place->is_glob,
						       .opener = floating->opener });
		else
			protect_in(reading, place, *floating);
	}
}

/* Whether a list that grants reaches into the folder. */
static bool opens(const struct profile *profile, const char *folder)
{
	static const enum path_list_kind granting[] = { PATHS_READ, PATHS_WRITE, PATHS_READ_ONLY };

	for (size_t i = 0; i < ARRAY_SIZE(granting); i++)
		VEC_EACH(entry, &profile->paths[granting[i]].entries)
			if (path_entry_covers(entry, folder) || is_below(entry->path, folder))
				return true;
	return false;
}

static void deny_private_folders(struct reading *reading)
{
	VEC_EACH(folder, &reading->context->private_folders)
		if (opens(reading->profile, *folder))
			add_entry(reading, PATHS_DENY,
				  (struct path_entry){ .origin = own_origin(lasting(reading, *folder)),
						       .path = *folder });
}

void settle_drafts(struct reading *reading)
{
	const struct places places = find_places(reading);

	VEC_EACH(draft, &reading->drafts) {
		const char *link =
			grants(reading->profile, draft->kind) ? find_loose_link(&places, draft) : NULL;

		if (link && (draft->is_real || !path_list_find(&places.sound, draft->target)))
			withhold(reading, draft, link);
		else if (freezes_workspace(&places, draft))
			anchor(reading, &places, &draft->entry);
		else
			add_entry(reading, draft->kind, draft->entry);
	}
	deny_private_folders(reading);
}

static void add_own(struct reading *reading, enum path_list_kind kind, const char *path, const char *text)
{
	if (path)
		add_entry(reading, kind, (struct path_entry){ .origin = own_origin(text), .path = path });
}

/* The origin of a plain entry of that list which covers the path, or NULL. */
static const struct entry_origin *find_above(const struct reading *reading, enum path_list_kind kind,
					     const char *path)
{
	const struct entry_origin *found = NULL;

	for (size_t len = 1; !found && path[len - 1]; len++)
		if (len == 1 || !path[len] || path[len] == '/')
			found = table_get(&reading->listed[kind], (struct str){ path, len });
	return found;
}

static void warn_of_defeated(struct reading *reading, enum path_list_kind kind, enum path_list_kind winner)
{
	VEC_EACH(entry, &reading->profile->paths[kind].entries) {
		const struct entry_origin *by =
			entry->origin.is_builtin ? NULL : find_above(reading, winner, entry->path);

		if (by && !path_list_find(&reading->profile->paths[winner], entry->path))
			continue; /* it lies in a hole */
		if (by && ++reading->reporter.warnings <= LIMIT_WARNINGS)
			diagnose(reading->reporter.out, CODE_WEAK_RULE, &entry->origin.where,
				 "'%s' stays refused, since '%s' of %s in %s wins%s", entry->origin.text,
				 by->text, path_list_key(winner), by->where.file,
				 by->is_builtin && by->where.line && winner == PATHS_DENY
					 ? "; 'permit: [secrets]' drops the built-in entries"
					 : "");
	}
}

void finish_paths(struct reading *reading)
{
	static const char *const devices[] = { "/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
					       "/dev/urandom", "/dev/tty",  "/dev/ptmx" };
	const struct profile *profile = reading->profile;
	const char *const *streams = reading->context->streams;

	if (profile->network.confines && !profile_permits(profile, PERMIT_CONFIGURATION))
		VEC_EACH(file, &reading->context->resolver_files)
			add_own(reading, PATHS_READ_ONLY, *file, lasting(reading, *file));
	open_repository(reading);
	draft_lasting_folders(reading);
	settle_drafts(reading);
	open_holes(reading);
	set_opened_apart(reading->profile);
	warn_of_defeated(reading, PATHS_READ, PATHS_DENY);
	warn_of_defeated(reading, PATHS_WRITE, PATHS_DENY);
	warn_of_defeated(reading, PATHS_WRITE, PATHS_READ_ONLY);
	if (!profile->paths[PATHS_READ].confines && !profile->paths[PATHS_WRITE].confines)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		add_own(reading, PATHS_WRITE, devices[i], devices[i]);
	VEC_EACH(output, &reading->context->outputs)
		add_own(reading, PATHS_WRITE, *output, lasting(reading, *output));
	if (profile->has_private_terminals)
		add_own(reading, PATHS_WRITE, "/dev/pts", "terminals: private");
	if (profile->has_private_tmp)
		add_own(reading, PATHS_WRITE, profile->tmp, "$TMPDIR");
	add_own(reading, PATHS_READ, streams[STDIN_FILENO], "/dev/stdin");
	add_own(reading, PATHS_WRITE, streams[STDOUT_FILENO], "/dev/stdout");
	add_own(reading, PATHS_WRITE, streams[STDERR_FILENO], "/dev/stderr");
}
