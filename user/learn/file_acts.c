/* The acts of opens, execs and the calls that change files. */
#include "base/digest.h"
#include "learn/act_draft.h"
#include "learn/spelling.h"

#include <fcntl.h>

enum {
	PRIVATE_MODE = 0700,
};

/* Calls name their files in few folders at a time. */
static const char *real_folder(struct act_draft *draft, struct str typed)
{
	struct real_folder *known = &draft->reader->folders[digest_of(typed, DIGEST_START) % FOLDER_SLOTS];

	if (!known->real.len || !str_equal(buf_str(&known->typed), typed)) {
		const struct resolved real =
			resolve_links(NULL, &draft->arena, arena_str(&draft->arena, typed).data);

		buf_cut(&known->typed, 0);
		buf_cut(&known->real, 0);
		buf_add_str(&known->typed, typed);
		buf_add_text(&known->real, real.path);
	}
	return buf_str(&known->real).data;
}

/* A call is known by what its caller typed. NULL for a path that only that process could follow. */
static const char *real_path_of(struct act_draft *draft, const char *typed, enum deed deed)
{
	const char *leaf = strrchr(typed, '/');
	const struct str text = str_of(typed);

	if (str_starts(text, str_of("/dev/fd/")) || str_starts(text, str_of("/dev/std")) ||
	    (str_starts(text, str_of("/proc/")) && (strstr(typed, "self/") || strstr(typed, "/fd/"))))
		return NULL;
	if (!draft->reader->judge->is_local || str_starts(text, str_of("/proc/")))
		return typed;
	if (deed != DEED_NAME)
		return resolve_links(NULL, &draft->arena, typed).path;

	const char *folder = real_folder(draft, (struct str){ typed, (size_t)(leaf - typed) });

	return arena_printf(&draft->arena, "%s%s", folder[1] ? folder : "", leaf);
}

/* A pipe or a memfd has a name that is no path, and no list could hold it. */
void give_file(struct act_draft *draft, const struct value *value, enum deed deed, bool is_typed)
{
	struct act act = draft->act;
	const char *path = draft_text(draft, value);

	act.kind = ACT_FILE;
	act.deed = deed;
	act.is_masked = value->masked;
	if (value->presence == VALUE_MISSING || (path && *path != '/'))
		return;
	if (!path || !is_tidy_path(path)) {
		act.kind = ACT_UNKNOWN;
		draft_give(draft, act);
		return;
	}
	act.path = is_typed ? real_path_of(draft, path, deed) : path;
	if (act.path)
		draft_give(draft, act);
}

/* A file without a name is made in a folder, under one that the kernel makes up. */
static void take_nameless(struct act_draft *draft, struct value name)
{
	const char *slash = name.text.len ? memrchr(name.text.data, '/', name.text.len) : NULL;

	if (slash)
		name.text.len = MAX((size_t)(slash - name.text.data), (size_t)1);
	draft->act.is_folder = draft->act.is_exclusive = true;
	give_file(draft, &name, DEED_WRITE, false);
}

void take_open(struct act_draft *draft, bool has_failed)
{
	const struct value *name = &draft->event->texts[has_failed ? TEXT_PATH : TEXT_FD_NAME];
	const uint64_t flags = event_number(draft->event, FACT_OPEN_FLAGS);
	const enum route route = draft->event->route;
	struct act *act = &draft->act;

	if (flags & O_PATH)
		return;
	if ((flags & O_TMPFILE) == O_TMPFILE && !has_failed) {
		take_nameless(draft, *name);
		return;
	}
	if ((route == ROUTE_LINK || route == ROUTE_RENAME) &&
	    draft->event->texts[TEXT_SECOND_PATH].presence == VALUE_PRESENT) {
		give_file(draft, name, route == ROUTE_LINK ? DEED_WRITE : DEED_NAME, false);
		act->is_made = true;
		give_file(draft, &draft->event->texts[TEXT_SECOND_PATH], DEED_NAME, false);
		return;
	}
	act->is_folder = event_number(draft->event, FACT_FD_TYPE) == FD_DIRECTORY;
	act->is_link = route == ROUTE_SYMLINK;
	act->is_made = event_number(draft->event, FACT_OPEN_CREATED) ||
		       (has_failed && flags & O_CREAT &&
			(!draft->reader->judge->is_local || access(draft_text(draft, name) ?: "", F_OK) < 0));
	act->is_exclusive = act->is_made && flags & O_EXCL;
	if (act->is_made)
		give_file(draft, name, DEED_NAME, has_failed);
	else
		give_file(draft, name, event_number(draft->event, FACT_OPEN_WRITE) ? DEED_WRITE : DEED_READ,
			  has_failed);
}

/* A script is run too, and only its typed path names it. */
void take_exec(struct act_draft *draft)
{
	const struct value *program = &draft->event->lineage[0].texts[TEXT_EXEPATH];
	const struct value *typed = &draft->event->texts[TEXT_PATH];
	const char *path = draft_text(draft, typed);

	give_file(draft, program, DEED_RUN, false);
	if (draft->reader->judge->is_local && path && is_tidy_path(path) &&
	    !str_is(program->text, real_path_of(draft, path, DEED_RUN) ?: "") && access(path, F_OK) == 0)
		give_file(draft, typed, DEED_RUN, true);
}

void take_change(struct act_draft *draft, uint64_t hooks)
{
	const uint64_t making =
		HOOK_BIT(HOOK_MKDIR) | HOOK_BIT(HOOK_MKNOD) | HOOK_BIT(HOOK_SYMLINK) | HOOK_BIT(HOOK_LINK);
	const uint64_t in_place = HOOK_BIT(HOOK_CHMOD) | HOOK_BIT(HOOK_CHOWN) | HOOK_BIT(HOOK_TRUNCATE);
	const struct value *texts = draft->event->texts;
	const bool is_typed = !draft->event->only_enforced;
	struct act *act = &draft->act;

	if (hooks & in_place && texts[TEXT_PATH].presence == VALUE_MISSING) {
		give_file(draft, &texts[TEXT_FD_NAME], DEED_WRITE, false);
		return;
	}
	/* A link may not give a file more rights than it has. */
	if (hooks & HOOK_BIT(HOOK_LINK))
		give_file(draft, &texts[TEXT_SECOND_PATH], DEED_WRITE, is_typed);
	act->is_made = hooks & making;
	act->is_link = hooks & HOOK_BIT(HOOK_SYMLINK);
	act->is_folder = hooks & HOOK_BIT(HOOK_MKDIR) || hooks == HOOK_BIT(HOOK_RMDIR);
	act->is_exclusive =
		hooks & HOOK_BIT(HOOK_MKDIR) &&
		event_number(draft->event, draft_is_call(draft, "mkdir") ? FACT_ARG1 : FACT_ARG2) ==
			PRIVATE_MODE;
	give_file(draft, &texts[TEXT_PATH],
		  hooks & in_place && !draft_is_call(draft, "lchown") ? DEED_WRITE : DEED_NAME, is_typed);
	if (hooks & HOOK_BIT(HOOK_RENAME)) {
		act->is_made = true;
		give_file(draft, &texts[TEXT_SECOND_PATH], DEED_NAME, is_typed);
	}
}
