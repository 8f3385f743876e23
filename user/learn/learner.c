#include "learn/learner.h"

#include "base/machine.h"
#include "base/mountinfo.h"
#include "compile/path_entries.h"
#include "event/calls.h"
#include "lang/profile_builtin.h"
#include "learn/bystanders.h"
#include "learn/spelling.h"

#include <inttypes.h>

#define SECRET "a secret"
#define CONFIGURATION "configuration that runs later, outside the sandbox"

enum {
	TEMPORARIES_MOST = 65536,
};

int learner_begin(struct learner *learner, const struct recording_header *header, const struct event *first)
{
	int err = judge_open(&learner->judge, &learner->options, header, first);

	if (!err)
		err = caution_open(&learner->caution, &learner->judge);
	learner->is_open = !err;
	learner->tree.caution = &learner->caution;
	learner->tree.source++;
	learner->lacks_tmp = header && !learner->judge.setting.tmp && learner->judge.profile.has_private_tmp;
	return err;
}

void learner_end(struct learner *learner)
{
	if (learner->is_open)
		look_for_bystanders(&learner->tree, &learner->lesson);
	learner->is_open = false;
	endpoints_settle(&learner->endpoints);
	caution_close(&learner->caution);
	judge_close(&learner->judge);
}

static void withhold(struct learner *learner, const struct act *act, struct lesson_entry entry)
{
	usage_add(&entry.usage, act);
	entry.usage.count = !act->is_echo;
	lesson_add(&learner->lesson, entry);
}

static void withhold_path(struct learner *learner, const struct act *act, enum lesson_key key,
			  const char *warning)
{
	AUTO(arena_free) struct arena arena = { 0 };

	withhold(learner, act,
		 (struct lesson_entry){ .key = key,
					.value = *act->path == '@'
							 ? act->path
							 : entry_for_path(&learner->judge, act->path, &arena),
					.verb = key == LESSON_SOCKETS ? "reached"
						: key == LESSON_READ  ? "read"
								      : "written",
					.warning = warning });
}

static bool refuses(const struct learner *learner, enum path_list_kind list, const struct act *act)
{
	return list_refuses_act(&learner->judge.profile, list, act);
}

static bool is_against(const struct learner *learner, enum path_list_kind list, const struct act *act)
{
	return (act->is_reported && act->reporter == list) || refuses(learner, list, act);
}

static bool changes(const struct act *act)
{
	return act->deed == DEED_WRITE || act->deed == DEED_NAME;
}

/* Lists only add up, so nothing that is added lifts an entry that refuses. */
static void warn_of_entry(struct learner *learner, enum path_list_kind list, const struct act *act)
{
	const struct path_entry *entry = path_list_find(&learner->judge.profile.paths[list], act->path);

	if (entry)
		lesson_warn(&learner->lesson,
			    "the work went against '%s' of %s (%s:%u), and stays refused there",
			    entry->origin.text, path_list_key(list), entry->origin.where.file,
			    entry->origin.where.line);
	else
		lesson_warn(&learner->lesson, "the work went against %s at %s, and stays refused there",
			    path_list_key(list), act->path);
}

/* One entry for a folder of secrets does for all that is in it. */
static void keep_shut(struct learner *learner, const struct act *act)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *path = arena_printf(&arena, "%s", act->path);
	struct act outermost = *act;

	outermost.path = path;
	for (char *slash; (slash = strrchr(path, '/')) != path;) {
		*slash = '\0';
		if (!caution_refuses(&learner->caution, PATHS_DENY, &outermost)) {
			*slash = '/';
			break;
		}
	}
	path_tree_add(&learner->tree, &outermost, NEED_DENY);
}

static void take_secret(struct learner *learner, const struct act *act)
{
	const struct path_entry *entry = path_list_find(&learner->judge.profile.paths[PATHS_DENY], act->path);

	if (entry && (!entry->origin.is_builtin || entry->is_lasting)) {
		warn_of_entry(learner, PATHS_DENY, act);
		return;
	}
	withhold_path(learner, act, changes(act) ? LESSON_WRITE : LESSON_READ, SECRET);
	if (is_against(learner, PATHS_DENY, act))
		withhold(learner, act,
			 (struct lesson_entry){ .key = LESSON_PERMIT,
						.value = "secrets",
						.verb = "needed",
						.warning = "drops every built-in entry of files.deny" });
	if (!entry)
		keep_shut(learner, act);
}

static void take_configuration(struct learner *learner, const struct act *act)
{
	if (refuses(learner, PATHS_WRITE, act))
		withhold_path(learner, act, LESSON_WRITE, CONFIGURATION);
	if (is_against(learner, PATHS_PROTECTED, act))
		withhold_path(learner, act, LESSON_UNPROTECTED, CONFIGURATION);
	if (!refuses(learner, PATHS_PROTECTED, act))
		path_tree_add(&learner->tree, act, NEED_PROTECT);
}

/* Without $TMPDIR a program makes its temporary files in /tmp, and with it they go elsewhere. */
static bool follows_tmpdir(struct learner *learner, const struct act *act)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (!learner->lacks_tmp || !path_within(act->path, "/tmp"))
		return false;

	const char *rest = act->path + strlen("/tmp");
	const struct str name = { rest + !!*rest, strcspn(rest + !!*rest, "/") };
	const bool is_new = act->is_made && !name.data[name.len];

	if (!name.len)
		return act->is_exclusive;
	if (!is_new || !(act->is_exclusive || temporary_pattern(name, &arena)))
		return table_get(&learner->temporaries, name);
	if (learner->temporaries.count < TEMPORARIES_MOST)
		*table_slot(&learner->lesson.arena, &learner->temporaries, name) = learner;
	return true;
}

/* The kernel opens a program's loader by itself, and the loader then opens its cache. */
static void add_loader(struct learner *learner, const struct act *act)
{
	static const char *const loaders[] = { ARCH_LOADERS };
	AUTO(arena_free) struct arena arena = { 0 };
	struct act read = { .kind = ACT_FILE, .deed = DEED_READ, .program = act->program };

	read.path = resolve_links(NULL, &arena, loaders[0]).path;
	if (learner->judge.is_local && refuses(learner, PATHS_READ, &read))
		path_tree_add(&learner->tree, &read, NEED_READ);
}

static void take_file(struct learner *learner, const struct act *act)
{
	const bool is_unlisted = refuses(learner, changes(act) ? PATHS_WRITE : PATHS_READ, act);

	if (act->is_masked && strstr(path_after_root(&learner->judge, act->path), MASK_MARK)) {
		learner->masked++;
	} else if (follows_tmpdir(learner, act)) {
		usage_add(&learner->in_shared_tmp, act);
	} else if (is_against(learner, PATHS_DENY, act) ||
		   (is_unlisted && caution_refuses(&learner->caution, PATHS_DENY, act))) {
		take_secret(learner, act);
	} else if (is_against(learner, PATHS_PROTECTED, act) ||
		   (is_unlisted && caution_refuses(&learner->caution, PATHS_PROTECTED, act))) {
		take_configuration(learner, act);
	} else if (is_against(learner, PATHS_READ_ONLY, act)) {
		warn_of_entry(learner, PATHS_READ_ONLY, act);
	} else if (is_against(learner, PATHS_EXEC_DENY, act)) {
		warn_of_entry(learner, PATHS_EXEC_DENY, act);
	} else {
		if (is_unlisted)
			path_tree_add(&learner->tree, act, changes(act) ? NEED_WRITE : NEED_READ);
		if (refuses(learner, PATHS_EXEC_ALLOW, act))
			path_tree_add(&learner->tree, act, NEED_RUN);
		if (strcmp(act->path, "/etc/ld.so.cache") == 0)
			add_loader(learner, act);
	}
}

static void take_exception(struct learner *learner, const struct act *act)
{
	const struct baseline_words *words = baseline_words(act->item);

	if (act->kind == ACT_BASELINE)
		withhold(learner, act,
			 (struct lesson_entry){ .key = LESSON_PERMIT,
						.value = words->name,
						.verb = "needed",
						.warning = words->cost });
	else if (act->is_masked && strstr(act->path, MASK_MARK))
		learner->masked++;
	else
		withhold_path(learner, act, LESSON_SOCKETS, "its service acts outside the sandbox");
}

/* The lists that an alert names may hang on a home or a workspace that it does not. */
static bool is_reported_exception(const struct act *act)
{
	return act->kind == ACT_FILE && act->is_reported && !path_list_allows(act->reporter);
}

void learner_take(const struct act *act, void *context)
{
	struct learner *learner = context;
	enum path_list_kind list;

	learner->unknown += act->kind == ACT_UNKNOWN;
	if (act->kind != ACT_UNANSWERED && act->kind != ACT_SERVE && !is_reported_exception(act) &&
	    !judge_refuses(&learner->judge, act, &list))
		return;
	switch (act->kind) {
	case ACT_FILE:
		take_file(learner, act);
		break;
	case ACT_SOCKET:
	case ACT_BASELINE:
		take_exception(learner, act);
		break;
	case ACT_PACKET:
		lesson_warn(
			&learner->lesson,
			"the work sent traffic that no entry allows: not plain TCP or UDP, or an odd question to a resolver");
		break;
	case ACT_CALL:
		lesson_warn(&learner->lesson, "the work called %s, which stays refused by syscalls.deny",
			    event_names(act->call).of[0]);
		break;
	default:
		endpoints_add(&learner->endpoints, &learner->judge, act, &learner->lesson);
	}
}

/* The result may be saved anywhere, and `extends` finds a file from there. */
static const char *lasting_name(const char *name, struct arena *arena)
{
	AUTO(free_text) char *real = builtin_profile_find(name) ? NULL : realpath(name, NULL);

	return real ? arena_str(arena, str_of(real)).data : name;
}

const struct lesson *learner_finish(struct learner *learner)
{
	struct lesson *lesson = &learner->lesson;

	VEC_EACH(name, &learner->options.profiles)
		VEC_PUSH(&lesson->arena, &lesson->extends, lasting_name(*name, &lesson->arena));
	if (learner->masked)
		lesson_warn_always(lesson,
				   "%" PRIu64
				   " act%s on a path with a masked secret in it: no entry stands for that",
				   learner->masked, learner->masked == 1 ? " was" : "s were");
	if (learner->unknown)
		lesson_warn_always(lesson,
				   "%" PRIu64
				   " act%s on a path that was not kept whole: no entry stands for that",
				   learner->unknown, learner->unknown == 1 ? " was" : "s were");
	if (learner->in_shared_tmp.count)
		lesson_add(lesson,
			   (struct lesson_entry){
				   .key = LESSON_WRITE,
				   .value = "/tmp",
				   .verb = "used",
				   .warning = "a wide folder, only needed if a program ignores $TMPDIR",
				   .usage = learner->in_shared_tmp });
	path_tree_teach(&learner->tree, lesson);
	endpoints_teach(&learner->endpoints, lesson);
	lesson_finish(lesson);
	return lesson;
}

void learner_free(struct learner *learner)
{
	learner_end(learner);
	path_tree_free(&learner->tree);
	endpoints_free(&learner->endpoints);
	lesson_free(&learner->lesson);
}
