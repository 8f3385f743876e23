#include "learn/lesson.h"

#include "base/log.h"
#include "lang/ascii.h"
#include "learn/spelling.h"

#include <inttypes.h>

enum {
	ALLOWING_MOST = 2000,
	WARNINGS_MOST = 100, /* of entries, and as many others */
};

static const struct {
	const char *section, *name;
} keys[LESSON_KEYS] = {
	[LESSON_READ] = { "files", "read" },
	[LESSON_WRITE] = { "files", "write" },
	[LESSON_DENY] = { "files", "deny" },
	[LESSON_PROTECTED] = { "files", "protected" },
	[LESSON_UNPROTECTED] = { "files", "unprotected" },
	[LESSON_EXEC] = { "exec", "allow" },
	[LESSON_ALLOW] = { "network", "allow" },
	[LESSON_LISTEN] = { "network", "listen" },
	[LESSON_SOCKETS] = { "network", "sockets" },
	[LESSON_PERMIT] = { "permit", NULL },
};

static void add_program(struct usage *usage, const char name[static NAME_ROOM])
{
	for (size_t i = 0; *name && i < PROGRAMS_NAMED; i++) {
		if (!*usage->programs[i])
			memcpy(usage->programs[i], name, NAME_ROOM);
		if (strcmp(usage->programs[i], name) == 0)
			return;
	}
	usage->has_more_programs |= *name != '\0';
}

/* A process picks its own name, and must not get to write the reason. */
void usage_add(struct usage *usage, const struct act *act)
{
	char name[NAME_ROOM] = "";

	for (size_t i = 0; act->program && act->program[i] && i < NAME_ROOM - 1; i++)
		name[i] = (char)(is_name_byte(act->program[i]) || is_one_of(act->program[i], ".+-")
					 ? act->program[i]
					 : '_');
	usage->count += !act->is_echo || !usage->count;
	usage->was_refused |= act->was_refused;
	add_program(usage, name);
}

void usage_merge(struct usage *sum, const struct usage *more)
{
	sum->count += more->count;
	sum->was_refused |= more->was_refused;
	sum->has_more_programs |= more->has_more_programs;
	for (size_t i = 0; i < PROGRAMS_NAMED; i++)
		add_program(sum, more->programs[i]);
}

static struct lesson_entry *keep(struct lesson *lesson, struct lesson_entry entry)
{
	entry.value = arena_str(&lesson->arena, str_of(entry.value)).data;
	VEC_PUSH(&lesson->arena, &lesson->entries, arena_copy(&lesson->arena, &entry, sizeof(entry)));
	return lesson->entries.items[lesson->entries.count - 1];
}

static void withhold(struct lesson *lesson, struct lesson_entry entry)
{
	AUTO(buf_free) struct buf key = { 0 };

	buf_printf(&key, "%d %s", entry.key, entry.value);

	struct lesson_entry *known = table_get(&lesson->withheld, buf_str(&key));

	/* A permit is the widest of them, and there are few. */
	if (known)
		usage_merge(&known->usage, &entry.usage);
	else if (lesson->withheld.count < WARNINGS_MOST || entry.key == LESSON_PERMIT)
		*table_slot(&lesson->arena, &lesson->withheld, buf_str(&key)) = keep(lesson, entry);
	else
		lesson->lacks_warnings = true;
}

void lesson_add(struct lesson *lesson, struct lesson_entry entry)
{
	if (!is_utf8(str_of(entry.value)))
		lesson_warn(lesson, "a profile cannot name %s, which is not UTF-8; it is left out",
			    entry.value);
	else if (entry.warning)
		withhold(lesson, entry);
	else if (entry.key == LESSON_DENY || entry.key == LESSON_PROTECTED ||
		 lesson->allowing++ < ALLOWING_MOST)
		keep(lesson, entry);
	else
		lesson->lacks_entries = true;
}

PRINTF(3, 0) static void add_warning(struct lesson *lesson, size_t most, const char *format, va_list args)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct str text = str_of(arena_vprintf(&arena, format, args));

	if (table_get(&lesson->warned, text))
		return;
	if (lesson->warned.count >= most) {
		lesson->lacks_warnings = true;
		return;
	}
	*table_slot(&lesson->arena, &lesson->warned, text) = lesson;
	VEC_PUSH(&lesson->arena, &lesson->warnings, arena_str(&lesson->arena, text).data);
}

void lesson_warn(struct lesson *lesson, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_warning(lesson, WARNINGS_MOST, format, args);
	va_end(args);
}

void lesson_warn_always(struct lesson *lesson, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_warning(lesson, SIZE_MAX, format, args);
	va_end(args);
}

static int compare_entries(const void *first, const void *second)
{
	const struct lesson_entry *a = *(const struct lesson_entry *const *)first;
	const struct lesson_entry *b = *(const struct lesson_entry *const *)second;

	if (a->key != b->key)
		return (int)a->key - (int)b->key;
	return !a->warning != !b->warning ? (a->warning ? 1 : -1) : strcmp(a->value, b->value);
}

void lesson_finish(struct lesson *lesson)
{
	if (lesson->entries.count)
		qsort((void *)lesson->entries.items, lesson->entries.count, sizeof(*lesson->entries.items),
		      compare_entries);
	if (lesson->lacks_entries)
		VEC_PUSH(
			&lesson->arena, &lesson->warnings,
			"the work used too many places to list, and some are left out; list their folders or "
			"ranges in a profile, and learn again with --profile");
	if (lesson->lacks_warnings)
		VEC_PUSH(&lesson->arena, &lesson->warnings,
			 "there are more warnings than are shown; what they are about is not allowed either");
}

void lesson_free(struct lesson *lesson)
{
	arena_free(&lesson->arena);
}

static const char *key_text(enum lesson_key key, struct arena *arena)
{
	return keys[key].name ? arena_printf(arena, "%s.%s", keys[key].section, keys[key].name)
			      : keys[key].section;
}

static const char *reason_for(const struct lesson_entry *entry, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };
	const struct usage *usage = &entry->usage;

	buf_add_text(&text, entry->verb);
	if (usage->count > 1)
		buf_printf(&text, " %" PRIu64 " times", usage->count);
	for (size_t i = 0; i < PROGRAMS_NAMED && *usage->programs[i]; i++)
		buf_printf(&text, "%s%s",
			   !i			      ? " by "
			   : usage->has_more_programs ? ", "
						      : " and ",
			   usage->programs[i]);
	if (usage->has_more_programs)
		buf_add_text(&text, " and others");
	if (usage->was_refused)
		buf_add_text(&text, ", which was refused");
	if (entry->remark)
		buf_printf(&text, "; %s", entry->remark);
	return arena_str(arena, buf_str(&text)).data;
}

/* Even an empty list confines, so a heading is a comment unless an entry below it is in force. */
static const char *mark_of_heading(const struct lesson *lesson, enum lesson_key key, bool is_section)
{
	VEC_EACH(entry, &lesson->entries)
		if (!(*entry)->warning &&
		    (is_section ? strcmp(keys[(*entry)->key].section, keys[key].section) == 0
				: (*entry)->key == key))
			return "";
	return "# ";
}

static void add_headings(const struct lesson *lesson, const struct lesson_entry *last, enum lesson_key key,
			 struct buf *out)
{
	if (!last || strcmp(keys[last->key].section, keys[key].section) != 0)
		buf_printf(out, "%s%s:\n", mark_of_heading(lesson, key, true), keys[key].section);
	if (keys[key].name && (!last || last->key != key))
		buf_printf(out, "  %s%s:\n", mark_of_heading(lesson, key, false), keys[key].name);
}

static void add_comment_line(struct buf *out, const char *start, const char *text)
{
	buf_add_text(out, start);
	buf_add_comment(out, text);
	buf_add_char(out, '\n');
}

void lesson_format_yaml(const struct lesson *lesson, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct lesson_entry *last = NULL;

	add_comment_line(out, "# Learned from ", lesson->source);
	VEC_EACH(warning, &lesson->warnings)
		add_comment_line(out, "# WARNING: ", *warning);
	buf_add_text(out, "extends:");
	VEC_EACH(name, &lesson->extends) {
		buf_add_text(out, lesson->extends.count > 1 ? "\n  - " : " ");
		buf_add_yaml(out, *name);
	}
	buf_add_text(out,
		     lesson->entries.count || lesson->warnings.count ? "\n" : "  # the work needs no more\n");
	VEC_EACH(item, &lesson->entries) {
		const struct lesson_entry *entry = *item;

		add_headings(lesson, last, entry->key, out);
		buf_printf(out, "%s%s- ", keys[entry->key].name ? "    " : "  ", entry->warning ? "# " : "");
		buf_add_yaml(out, entry->value);
		add_comment_line(out, "  # ",
				 entry->warning ? arena_printf(&arena, "WARNING: %s (%s)", entry->warning,
							       reason_for(entry, &arena))
						: reason_for(entry, &arena));
		last = entry;
	}
}

void lesson_format_json(const struct lesson *lesson, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf yaml = { 0 };
	json_t *extends = json_array();
	json_t *entries = json_array();
	json_t *warnings = json_array();

	VEC_EACH(name, &lesson->extends)
		json_array_append_new(extends, json_of_text(*name));
	VEC_EACH(warning, &lesson->warnings)
		json_array_append_new(warnings, json_of_text(*warning));
	VEC_EACH(entry, &lesson->entries)
		json_array_append_new(
			entries,
			json_pack("{sssosIsosbso}", "key", key_text((*entry)->key, &arena), "value",
				  json_of_text((*entry)->value), "count", (json_int_t)(*entry)->usage.count,
				  "reason", json_of_text(reason_for(*entry, &arena)), "in_force",
				  !(*entry)->warning, "warning", json_of_text((*entry)->warning)));
	lesson_format_yaml(lesson, &yaml);
	buf_add_json_line(out, json_pack("{sosososo}", "extends", extends, "entries", entries, "warnings",
					 warnings, "profile", json_of_str(buf_str(&yaml))));
}

void lesson_tell(const struct lesson *lesson)
{
	AUTO(arena_free) struct arena arena = { 0 };

	VEC_EACH(warning, &lesson->warnings)
		log_line("warning: %s", *warning);
	VEC_EACH(entry, &lesson->entries)
		if ((*entry)->warning)
			log_line("warning: %s %s is only a comment: %s", key_text((*entry)->key, &arena),
				 (*entry)->value, (*entry)->warning);
}
