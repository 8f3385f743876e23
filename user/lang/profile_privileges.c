/* The sections `syscalls` and `env`. */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/profile_reading.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>

enum {
	MOST_CALLS = 1024,
};

struct named_entry *find_named(const named_entries *list, const char *name)
{
	VEC_EACH(entry, list)
		if (strcmp(entry->name, name) == 0)
			return entry;
	return NULL;
}

/* A later entry takes the place of an earlier one of its name. */
static void put(struct reading *reading, named_entries *list, struct entry_origin origin, const char *name,
		const char *value)
{
	const struct named_entry entry = { origin, lasting(reading, name), lasting(reading, value) };
	struct named_entry *earlier = find_named(list, name);

	if (earlier)
		*earlier = entry;
	else
		VEC_PUSH(&reading->profile->arena, list, entry);
}

void read_denied_call(struct reading *reading, const struct item *item, int which)
{
	struct suggestion near = { .word = str_of(item->text) };

	(void)which;
	if (seccomp_syscall_resolve_name(item->text) != __NR_SCMP_ERROR) {
		put(reading, &reading->profile->privileges.denied_calls, origin_of_item(reading, item),
		    item->text, NULL);
		return;
	}
	for (int number = 0; number < MOST_CALLS; number++) {
		AUTO(free_text) char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

		if (name)
			suggest_offer(&near, arena_str(&reading->arena, str_of(name)).data);
	}
	complain(reading, item, CODE_ERR_VALIDATE, "is no system call that libseccomp knows%s",
		 strchr(item->text, ',') ? "; write several as [one, another]"
					 : suggest_phrase(&reading->arena, &near));
}

void read_seccomp_file(struct reading *reading, const struct item *item, int which)
{
	struct profile *profile = reading->profile;
	AUTO(buf_free) struct buf expanded = { 0 };

	(void)which;
	if (!expand_variables(reading, item, false, &expanded))
		return;

	const char *path = path_beside(reading, item->node, buf_str(&expanded).data);

	/* A container has its runtime's filter, and this file is not read for it. */
	if (!reading->context->container_files && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0) {
		complain(reading, item, CODE_ERR_FILE_READ, "cannot be read as %s: %s", path,
			 strerror(errno));
		return;
	}
	put(reading, &profile->privileges.seccomp_files, origin_of_item(reading, item), path, NULL);
	VEC_PUSH(&profile->arena, &profile->files, lasting(reading, path));
}

static bool is_variable_name(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!is_name_byte(name.data[i]) && !is_one_of(name.data[i], ".-"))
			return false;
	return name.len;
}

void read_kept_variable(struct reading *reading, const struct item *item, int which)
{
	struct privileges *privileges = &reading->profile->privileges;
	struct str name = str_of(item->text);
	struct named_entry *set = find_named(&privileges->set, item->text);

	(void)which;
	name.len -= name.data[name.len - 1] == '*';
	if (name.len && !is_variable_name(name)) {
		complain(reading, item, CODE_ERR_VALIDATE, "is no variable's name%s",
			 str_has(name, '=')   ? "; a value goes under env.set"
			 : str_has(name, '$') ? "; leave out the $"
			 : str_has(name, '*') ? "; a * may only come last"
					      : "; write several as [one, another]");
		return;
	}
	put(reading, &privileges->kept, origin_of_item(reading, item), item->text, NULL);
	/* Whoever asks for the caller's value does not want the one that a built-in profile sets. */
	if (set && (set->origin.is_builtin || item->flag))
		*set = privileges->set.items[--privileges->set.count];
}

static void set_variable(struct reading *reading, const struct item *item, struct str name, const char *value)
{
	struct item named = *item;

	/* The value may be a secret, and origins are shown. */
	named.text = arena_str(&reading->arena, name).data;
	if (is_variable_name(name))
		put(reading, &reading->profile->privileges.set, origin_of_item(reading, &named), named.text,
		    value);
	else
		complain(reading, &named, CODE_ERR_VALIDATE, "is no variable's name");
}

void read_assignment(struct reading *reading, const struct item *item, int which)
{
	const size_t equals = strcspn(item->text, "=");

	(void)which;
	set_variable(reading, item, (struct str){ item->text, equals },
		     item->text + equals + (item->text[equals] == '='));
}

static void read_variable(struct reading *reading, const struct node *name, const struct node *value)
{
	struct reporter *reporter = &reading->reporter;
	AUTO(buf_free) struct buf expanded = { 0 };

	if (!expect_text(reporter, name, "a variable's name"))
		return;
	if (value->kind == NODE_NULL)
		report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(name),
		       "the value of %.*s is YAML's null; put it in quotes, as in \"\" or \"~\"",
		       SHOW(name->text));
	else if (((value->kind == NODE_SCALAR && !value->text.len) ||
		  expect_text(reporter, value, "a variable's value")) &&
		 expand_variables(reading, &(struct item){ .text = value->text.data, .node = value }, false,
				  &expanded))
		set_variable(reading, &(struct item){ .node = name }, name->text, buf_str(&expanded).data);
}

void read_variables(struct reading *reading, const struct node *mapping)
{
	if (mapping->kind != NODE_MAPPING) {
		report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(mapping),
		       "'env.set' has to be a mapping, such as {NAME: value}");
		return;
	}
	for (size_t i = 0; i < mapping->children.count && take_room(reading, mapping->children.items[i]);
	     i += 2)
		read_variable(reading, mapping->children.items[i], mapping->children.items[i + 1]);
}

bool is_passed_on(const struct privileges *privileges, const char *name)
{
	VEC_EACH(kept, &privileges->kept) {
		const size_t len = strcspn(kept->name, "*");

		if (strncmp(name, kept->name, len) == 0 && (kept->name[len] || !name[len]))
			return true;
	}
	return !privileges->filters_env;
}

void set_own_variable(struct reading *reading, const char *name, const char *value)
{
	put(reading, &reading->profile->privileges.set, own_origin(name), name, value);
}

void set_unless_set(struct reading *reading, const char *name, const char *value)
{
	if (value && !find_named(&reading->profile->privileges.set, name))
		set_own_variable(reading, name, value);
}

void finish_variables(struct reading *reading)
{
	const struct profile *profile = reading->profile;
	const struct run_user *user = &profile->privileges.user;
	const char *name = user->name ? user->name : arena_printf(&reading->arena, "%u", user->uid);
	const char *const of_user[][2] = { { "HOME", user->home ? user->home : "/nonexistent" },
					   { "USER", name },
					   { "LOGNAME", name } };

	for (size_t i = 0; user->differs && i < ARRAY_SIZE(of_user); i++)
		if (is_passed_on(&profile->privileges, of_user[i][0]))
			set_unless_set(reading, of_user[i][0], of_user[i][1]);
	if (profile->has_private_tmp)
		set_unless_set(reading, "TMPDIR", profile->tmp);
}
