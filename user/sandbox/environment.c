#include "sandbox/environment.h"

typedef VEC(char *) variables;

static struct str name_of(const char *variable)
{
	return (struct str){ variable, strcspn(variable, "=") };
}

static bool is_kept(const struct privileges *privileges, struct str name)
{
	VEC_EACH(entry, &privileges->kept) {
		const struct str kept = str_of(entry->name);
		const bool is_prefix = kept.len && kept.data[kept.len - 1] == '*';

		if (is_prefix ? str_starts(name, str_slice(kept, 0, kept.len - 1)) : str_equal(name, kept))
			return true;
	}
	return !privileges->filters_env;
}

static bool is_set(const struct privileges *privileges, struct str name)
{
	VEC_EACH(entry, &privileges->set) {
		if (str_is(name, entry->name))
			return true;
	}
	return false;
}

static void add_if_absent(struct arena *arena, variables *list, const char *name, const char *value)
{
	VEC_EACH(variable, list) {
		if (str_is(name_of(*variable), name))
			return;
	}
	if (value)
		VEC_PUSH(arena, list, arena_printf(arena, "%s=%s", name, value));
}

char **environment_for(const struct privileges *privileges, char *const *callers, struct arena *arena)
{
	variables list = { 0 };

	for (; callers && *callers; callers++) {
		if (is_kept(privileges, name_of(*callers)) && !is_set(privileges, name_of(*callers)))
			VEC_PUSH(arena, &list, *callers);
	}
	VEC_EACH(entry, &privileges->set)
		add_if_absent(arena, &list, entry->name, entry->value);
	if (privileges->filters_env) {
		add_if_absent(arena, &list, "HOME", privileges->user.home);
		add_if_absent(arena, &list, "USER", privileges->user.name);
		add_if_absent(arena, &list, "LOGNAME", privileges->user.name);
	}
	VEC_PUSH(arena, &list, NULL);
	return list.items;
}

bool environment_lacks_program(const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *folders = getenv("PATH");

	if (!folders || strchr(name, '/'))
		return false;
	for (char *rest = arena_printf(&arena, "%s", folders); rest;) {
		const char *folder = strsep(&rest, ":");

		if (access(arena_printf(&arena, "%s/%s", *folder ? folder : ".", name), F_OK) == 0)
			return false;
	}
	return true;
}
