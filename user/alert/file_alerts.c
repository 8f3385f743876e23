#include "alert/file_alerts.h"

#include "base/mountinfo.h"
#include "compile/git_paths.h"
#include "compile/path_entries.h"
#include "event/hook_table.h"
#include "lang/permits.h"
#include "sandbox/fence_planted.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>

struct refusal {
	enum path_list_kind list;
	enum deed deed;
	const char *path; /* NULL if it is unknown */
	const char *held; /* what lies in a folder that the fence keeps from moving, or NULL */
	bool by_git;
};

static const char *text_of(const struct value *value, struct arena *arena)
{
	return value->presence == VALUE_PRESENT ? arena_str(arena, value->text).data : NULL;
}

static bool is_set(const struct event *event, enum fact fact)
{
	return event->facts.held[fact] == HELD_PRESENT && event->facts.number[fact];
}

static enum deed deed_of(const struct event *event)
{
	const uint64_t in_place = HOOK_BIT(HOOK_CHMOD) | HOOK_BIT(HOOK_CHOWN) | HOOK_BIT(HOOK_TRUNCATE);
	const bool is_open =
		EVENT_BIT(event->kind) & EVENTS_OPEN || call_shape_of(event->kind).flags & CALL_OPENS;
	const bool is_move = event->route == ROUTE_LINK || event->route == ROUTE_RENAME;

	if (is_move && event->texts[TEXT_SECOND_PATH].presence == VALUE_PRESENT)
		return DEED_EXPOSE;
	if (event->kind == EVENT_EXEC || (!is_open && is_failure_kind(event->kind)))
		return DEED_RUN;
	if (is_open && !is_set(event, FACT_OPEN_WRITE))
		return DEED_READ;
	if (is_open)
		return is_move || event->route == ROUTE_SYMLINK ? DEED_NAME : DEED_WRITE;
	return hooks_of(event->kind) & in_place ? DEED_WRITE : DEED_NAME;
}

static const char *path_of(const struct event *event, struct arena *arena)
{
	if (event->kind == EVENT_EXEC)
		return text_of(&event->lineage[0].texts[TEXT_EXEPATH], arena);
	if (event->kind >= EVENT_CALL && event->texts[TEXT_PATH].presence == VALUE_PRESENT)
		return text_of(&event->texts[TEXT_PATH], arena);
	return text_of(&event->texts[TEXT_FD_NAME], arena);
}

static bool refuses(const struct profile *profile, struct refusal refusal)
{
	return list_refuses(profile, refusal.list, refusal.deed, refusal.path);
}

/* An entry that names something in the folder, which therefore keeps its place. */
static const struct path_entry *entry_below(const struct path_list *list, const char *folder,
					    struct arena *arena)
{
	VEC_EACH(entry, &list->entries) {
		const char *leaf = strrchr(entry->path, '/');

		if (str_starts(str_of(entry->path), str_of(arena_printf(arena, "%s/", folder))) ||
		    (entry->is_glob && path_entry_covers(entry, arena_printf(arena, "%s%s", folder, leaf))))
			return entry;
	}
	return NULL;
}

/* A call that has failed is only known by what the caller typed. Links in that are followed as they are now.
 */
static const char *resolved(const char *typed, enum deed deed, struct arena *arena)
{
	const char *leaf = strrchr(typed, '/');
	AUTO(free_text) char *whole = deed == DEED_NAME ? NULL : realpath(typed, NULL);
	AUTO(free_text)
	char *folder = realpath(arena_printf(arena, "%.*s/", (int)(leaf - typed), typed), NULL);

	if (whole)
		return arena_str(arena, str_of(whole)).data;
	return folder ? arena_printf(arena, "%s%s", folder[1] ? folder : "", leaf) : typed;
}

static bool is_fences_error(const struct event *event)
{
	const uint64_t error =
		event->facts.held[FACT_ERRNO] == HELD_PRESENT ? event->facts.number[FACT_ERRNO] : 0;

	return error == EACCES || error == EPERM || error == EROFS || error == EBUSY || error == EXDEV;
}

/* A search of PATH gets EACCES from a folder that the user cannot enter, whether or not the file is there. */
static bool is_vain_search(struct refusal refusal)
{
	return (refusal.list == PATHS_READ || refusal.list == PATHS_EXEC_ALLOW) &&
	       faccessat(AT_FDCWD, refusal.path, F_OK, AT_EACCESS) < 0 &&
	       (errno == ENOENT || errno == EACCES);
}

/* As git tries with .git. The profile does not refuse it, but the folder is a mount point. */
static bool is_vain_rmdir(const struct profile *profile, const struct event *event, struct refusal refusal)
{
	const struct path_entry *entry = path_list_find(&profile->paths[refusal.list], refusal.path);

	return entry && entry->is_file && hooks_of(event->kind) == HOOK_BIT(HOOK_RMDIR);
}

/* The fence lets git have its lock, and refuses the rename onto the configuration. */
static bool is_git_lock(const struct profile *profile, struct refusal refusal)
{
	const struct path_entry *entry = path_list_find(&profile->paths[refusal.list], refusal.path);

	return entry && is_git_lock_entry(entry);
}

static bool explain_pin(const struct fence_files *fenced, struct refusal *refusal)
{
	for (size_t i = 0; fenced && i < fenced->places.count; i++) {
		const struct finding *place = &fenced->places.items[i];

		if (place->list != PATHS_UNPROTECTED && path_within(place->path, refusal->path)) {
			*refusal = (struct refusal){ place->list, DEED_EXPOSE, refusal->path, place->path,
						     false };
			return true;
		}
	}
	return false;
}

/* Finds the list, if any, for which the fence has refused a call. */
static bool explain_failure(const struct profile *profile, const struct fence_files *fenced,
			    const struct event *event, struct refusal *refusal, struct arena *arena)
{
	const bool renames = hooks_of(event->kind) & HOOK_BIT(HOOK_RENAME);
	const char *typed[] = { refusal->path,
				renames ? text_of(&event->texts[TEXT_SECOND_PATH], arena) : NULL };

	/* Under /proc, a link means something else to picket, and the baseline has refusals of its own. */
	for (size_t i = 0; i < ARRAY_SIZE(typed) && typed[i] && *typed[i] == '/'; i++) {
		if (str_starts(str_of(typed[i]), str_of("/proc/")) ||
		    str_starts(str_of(typed[i]), str_of("/dev/std")) ||
		    str_starts(str_of(typed[i]), str_of("/dev/fd/")))
			refusal->path = typed[i];
		else
			refusal->path = resolved(typed[i], refusal->deed, arena);
		for (size_t at = 0; at < JUDGING_LISTS; at++) {
			refusal->list = judging_lists[at];
			if (refuses(profile, *refusal) && !(renames && is_git_lock(profile, *refusal)))
				return !is_vain_search(*refusal) && !is_vain_rmdir(profile, event, *refusal);
		}
		if (renames && event->facts.number[FACT_ERRNO] == EBUSY && explain_pin(fenced, refusal))
			return true;
	}
	return false;
}

/* As one word of a shell. */
static const char *quoted(const char *path, struct arena *arena)
{
	AUTO(buf_free) struct buf word = { 0 };

	if (!path[strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+@,:=")])
		return path;
	buf_add_char(&word, '\'');
	for (; *path; path++)
		buf_printf(&word, *path == '\'' ? "'\\'%c" : strchr("*?[\\$", *path) ? "\\%c" : "%c", *path);
	buf_add_char(&word, '\'');
	return arena_str(arena, buf_str(&word)).data;
}

static const char *origin_text(const struct entry_origin *origin, struct arena *arena)
{
	if (!origin->where.line)
		return arena_printf(arena, "%s (%s)", origin->text, origin->where.file ?: "the command line");
	return arena_printf(arena, "%s (%s:%u)", origin->text, origin->where.file, origin->where.line);
}

/* The narrowest permit, and the exception that opens just this path to every program. */
static const char *protection_hint(struct refusal refusal, const struct path_entry *entry,
				   struct arena *arena)
{
	const enum file_permit permit = entry ? entry->opener : PERMIT_CONFIGURATION;
	const char *exception = arena_printf(arena, "files: {unprotected: [%s]}", refusal.path);

	if (!permit)
		return refusal.deed == DEED_EXPOSE ? NULL : exception;
	if (refusal.deed == DEED_EXPOSE)
		return "permit: [configuration]";
	if (refusal.by_git && permit != PERMIT_CONFIGURATION)
		return arena_printf(arena, "permit: [%s]", file_permit_name(permit));
	return arena_printf(arena, "%s or permit: [configuration]", exception);
}

static const char *list_hint(struct refusal refusal, const struct path_entry *entry, struct arena *arena)
{
	char *path = arena_copy(arena, refusal.path, strlen(refusal.path) + 1);

	if (refusal.list == PATHS_READ)
		return arena_printf(arena, "--allow-read %s", quoted(path, arena));
	if (refusal.list == PATHS_WRITE)
		return arena_printf(
			arena, "--allow-write %s",
			quoted(refusal.deed == DEED_NAME || faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) < 0
				       ? dirname(path)
				       : path,
			       arena));
	if (refusal.list == PATHS_EXEC_ALLOW)
		return arena_printf(arena, "exec: {allow: [%s]}", path);
	if (refusal.list == PATHS_PROTECTED)
		return protection_hint(refusal, entry, arena);
	return refusal.list == PATHS_DENY && entry && entry->origin.is_builtin && !entry->is_lasting
		       ? "permit: [secrets]"
		       : NULL;
}

/* Dropping an entry that denies does not open its path. */
static const char *hint_for(const struct profile *profile, struct refusal refusal,
			    const struct path_entry *entry, struct arena *arena)
{
	const char *hint = list_hint(refusal, entry, arena);

	if (!hint || refusal.list != PATHS_DENY)
		return hint;
	refusal.list = refusal.deed == DEED_WRITE || refusal.deed == DEED_NAME ? PATHS_WRITE : PATHS_READ;
	return refuses(profile, refusal)
		       ? arena_printf(arena, "%s and %s", hint, list_hint(refusal, NULL, arena))
		       : hint;
}

static struct alert alert_for(struct alerter *alerter, const struct profile *profile,
			      const struct event *event, struct refusal refusal, struct arena *arena)
{
	static const char *const deeds[] = {
		[DEED_READ] = "Reading",
		[DEED_WRITE] = "Writing",
		[DEED_RUN] = "Running",
		[DEED_NAME] = "Making or removing",
		[DEED_EXPOSE] = "Moving or linking",
	};
	const char *key = path_list_key(refusal.list);
	const bool is_known = refusal.path && *refusal.path == '/';
	const bool allows = path_list_allows(refusal.list);
	const struct path_list *list = &profile->paths[refusal.list];
	const struct path_entry *entry = NULL;

	refusal.by_git = is_system_git(text_of(&event->lineage[0].texts[TEXT_EXEPATH], arena));
	if (is_known && refusal.list == PATHS_PROTECTED)
		entry = protection_of(profile, refusal.held ?: refusal.path)
				?: path_list_find(&profile->opened, refusal.path);
	if (is_known && !allows && !entry)
		entry = path_list_find(list, refusal.held ?: refusal.path)
				?: entry_below(list, refusal.path, arena);

	struct advice advice = {
		.rule = arena_printf(arena, "Profile: %s", key),
		.target = refusal.path ?: "a file whose path is unknown",
		.entry = entry ? origin_text(&entry->origin, arena) : NULL,
		.hint = is_known ? hint_for(profile, refusal, entry, arena) : NULL,
	};

	if (event->route == ROUTE_MEMFD)
		advice.target = "a program in memory";
	advice.cause = arena_printf(arena, "%s %s %s %s", deeds[refusal.deed], advice.target,
				    !is_known			  ? "may be against"
				    : refusal.deed == DEED_EXPOSE ? "would get round"
				    : allows			  ? "is outside"
								  : "is against",
				    key);

	struct alert alert = profile_alert(&alerter->own, event, &advice, arena);

	if (is_known && event->kind != EVENT_EXEC)
		VEC_PUSH(arena, &alert.extras, (struct alert_extra){ "fd.name", refusal.path, 0 });
	return alert;
}

/* A rename that was seen as it returned may have matched by either of its paths. */
static const char *matching_path(const struct profile *profile, const struct event *event,
				 struct refusal refusal, struct arena *arena)
{
	const char *second = text_of(&event->texts[TEXT_SECOND_PATH], arena);

	if (!refusal.path || !second || !(hooks_of(event->kind) & HOOK_BIT(HOOK_RENAME)) ||
	    refuses(profile, refusal) ||
	    (refusal.list == PATHS_PROTECTED && is_left_to_git(profile, refusal.deed, refusal.path) &&
	     !is_left_to_git(profile, refusal.deed, second)))
		return refusal.path;
	return second;
}

static bool makes_name(const struct event *event)
{
	const uint64_t making = HOOK_BIT(HOOK_MKDIR) | HOOK_BIT(HOOK_MKNOD) | HOOK_BIT(HOOK_SYMLINK) |
				HOOK_BIT(HOOK_LINK) | HOOK_BIT(HOOK_RENAME);

	return event->kind >= EVENT_CALL ? hooks_of(event->kind) & making : is_set(event, FACT_OPEN_WRITE);
}

static bool may_be_fenced(const struct profile_rules *rules, const struct event *event, enum outcome outcome)
{
	return rules->means == PROFILE_BY_FENCE && outcome == OUTCOME_ALLOWED && is_fences_error(event) &&
	       rules->policy.watches[event->kind];
}

bool is_fenced_failure(const struct profile *profile, const struct profile_rules *rules,
		       const struct event *event, enum outcome outcome)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return may_be_fenced(rules, event, outcome) &&
	       explain_failure(profile, NULL, event,
			       &(struct refusal){ .deed = deed_of(event), .path = path_of(event, &arena) },
			       &arena);
}

void raise_supposed_file_alert(struct alerter *alerter, const struct profile *profile,
			       const struct event *event, enum path_list_kind list, enum deed deed,
			       const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct alert alert = alert_for(alerter, profile, event,
				       (struct refusal){ .list = list, .deed = deed, .path = path }, &arena);

	alert.outcome = OUTCOME_WOULD_DENY;
	alerter_send(alerter, alert);
}

bool raise_file_alert(struct alerter *alerter, const struct profile *profile,
		      const struct profile_rules *rules, const struct fence_files *fenced,
		      const struct event *event, const struct report *report)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct match *match = report->matches;
	const struct match *end = match + report->match_count;

	while (match < end && match->image != IMAGE_PROFILE)
		match++;
	if (match == end && !may_be_fenced(rules, event, report->outcome))
		return false;

	struct refusal refusal = { .deed = deed_of(event), .path = path_of(event, &arena) };

	if (match < end) {
		refusal.list = rules->lists[match->rule % ARRAY_SIZE(rules->lists)];
		refusal.path = matching_path(profile, event, refusal, &arena);
	} else if (!explain_failure(profile, fenced, event, &refusal, &arena)) {
		return false;
	}

	struct alert alert = alert_for(alerter, profile, event, refusal, &arena);

	alert.outcome = match < end ? report->outcome : OUTCOME_DENIED;
	alert.certain = match == end || match->certain;
	alerter_send(alerter, alert);
	if (fenced && alert.outcome == OUTCOME_KILLED && alert.certain && refusal.path && makes_name(event))
		fence_take_back(fenced, refusal.path, event->kind >= EVENT_CALL);
	return alert.outcome != OUTCOME_WOULD_DENY;
}
