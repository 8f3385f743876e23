/* The keys of a profile, and the reader that each one's items go to. */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/limits.h"
#include "lang/profile_reading.h"

#define FORMAT_VERSION "1"

enum shape {
	SHAPE_LIST, /* or one item by itself */
	SHAPE_ONE,
	SHAPE_VARIABLES,
};

struct setting {
	const char *key; /* SECTION.NAME */
	enum shape shape;
	int which;
	void (*read)(struct reading *reading, const struct item *item, int which);
};

/* The lists of paths come first and then the limits, each in the order of its enum. */
static const struct setting settings[] = {
	{ "files.read", SHAPE_LIST, PATHS_READ, read_path },
	{ "files.write", SHAPE_LIST, PATHS_WRITE, read_path },
	{ "files.read_only", SHAPE_LIST, PATHS_READ_ONLY, read_path },
	{ "files.protected", SHAPE_LIST, PATHS_PROTECTED, read_path },
	{ "files.unprotected", SHAPE_LIST, PATHS_UNPROTECTED, read_path },
	{ "files.deny", SHAPE_LIST, PATHS_DENY, read_path },
	{ "exec.allow", SHAPE_LIST, PATHS_EXEC_ALLOW, read_program },
	{ "exec.deny", SHAPE_LIST, PATHS_EXEC_DENY, read_program },
	{ "network.sockets", SHAPE_LIST, PATHS_SOCKETS, read_socket },
	{ "limits.memory", SHAPE_ONE, LIMIT_MEMORY, read_limit },
	{ "limits.cpus", SHAPE_ONE, LIMIT_CPUS, read_limit },
	{ "limits.pids", SHAPE_ONE, LIMIT_PIDS, read_limit },
	{ "limits.disk_read", SHAPE_ONE, LIMIT_DISK_READ, read_limit },
	{ "limits.disk_write", SHAPE_ONE, LIMIT_DISK_WRITE, read_limit },
	{ "limits.file_size", SHAPE_ONE, LIMIT_FILE_SIZE, read_limit },
	{ "limits.output", SHAPE_ONE, LIMIT_OUTPUT, read_limit },
	{ "limits.time", SHAPE_ONE, LIMIT_TIME, read_limit },
	{ "limits.tmp", SHAPE_ONE, LIMIT_TMP, read_limit },
	{ "files.protected_names", SHAPE_LIST, PATHS_PROTECTED, read_protected_name },
	{ "files.except", SHAPE_LIST, PATHS_READ_ONLY, read_exception },
	{ "files.list", SHAPE_LIST, PATHS_READ, read_listed_folder },
	{ "network.allow", SHAPE_LIST, ENDPOINTS_ALLOW, read_endpoint },
	{ "network.restricted", SHAPE_LIST, ENDPOINTS_RESTRICTED, read_endpoint },
	{ "network.listen", SHAPE_LIST, ENDPOINTS_LISTEN, read_endpoint },
	{ "network.proxy", SHAPE_ONE, 0, read_proxy },
	{ "syscalls.deny", SHAPE_LIST, 0, read_denied_call },
	{ "syscalls.profile", SHAPE_LIST, 0, read_seccomp_file },
	{ "env.keep", SHAPE_LIST, 0, read_kept_variable },
	{ "env.set", SHAPE_VARIABLES, 0, read_assignment },
};

static const char *const top_keys[] = { "extends", "permit",   "files", "exec",	 "network",
					"limits",  "syscalls", "env",	"state", "terminals" };

static const char *short_key(const struct setting *setting)
{
	return strchr(setting->key, '.') + 1;
}

static bool is_in_section(const struct setting *setting, struct str section)
{
	return str_equal(section, (struct str){ setting->key, strcspn(setting->key, ".") });
}

const char *path_list_key(enum path_list_kind kind)
{
	return settings[kind].key;
}

const char *limit_key(enum limit_kind kind)
{
	return short_key(&settings[(size_t)PATH_LISTS + kind]);
}

bool is_top_key(struct str key)
{
	return index_of(key, top_keys, ARRAY_SIZE(top_keys)) < ARRAY_SIZE(top_keys);
}

void permit_name(struct reading *reading, struct str name, const struct node *node)
{
	struct profile *profile = reading->profile;
	struct suggestion near = { .word = name };
	AUTO(buf_free) struct buf all = { 0 };
	enum file_permit permit = file_permit_find(name);
	enum baseline_item item;

	if (permit) {
		profile->file_permits |= PERMIT_BIT(permit);
		return;
	}
	if (baseline_find(name, &item)) {
		profile->permitted |= profile->refused & BASELINE_BIT(item);
		profile->refused &= ~BASELINE_BIT(item);
		return;
	}
	for (item = 0; item < BASELINE_ITEMS; item++) {
		suggest_offer(&near, baseline_words(item)->name);
		buf_printf(&all, "%s%s", item ? ", " : "; the items are ", baseline_words(item)->name);
	}
	for (permit = PERMIT_NONE + 1; permit < FILE_PERMITS; permit++) {
		suggest_offer(&near, file_permit_name(permit));
		buf_printf(&all, "%s%s", permit + 1 < FILE_PERMITS ? ", " : " and ",
			   file_permit_name(permit));
	}

	const char *several = node ? "; write several as [one, another]" : "; give the flag once for each";

	report(&reading->reporter, CODE_ERR_VALIDATE, origin_of(node), "%s has no item '%.*s'%s",
	       node ? "the baseline" : "--permit", SHOW(name),
	       near.best		  ? suggest_phrase(&reading->arena, &near)
	       : strpbrk(name.data, ", ") ? several
					  : all.data);
}

static void permit_item(struct reading *reading, const struct node *name)
{
	if (expect_text(&reading->reporter, name, "an item of 'permit'"))
		permit_name(reading, name->text, name);
}

void read_permit(struct reading *reading, const struct node *value)
{
	const struct profile *profile = reading->profile;

	if (!value || value->kind == NODE_NULL)
		return;
	if (!profile->refused && !profile->permitted && !reading->reporter.errors)
		report(&reading->reporter, CODE_WEAK_RULE, origin_of(value),
		       "'permit' has no effect: this profile extends 'none', which refuses nothing");
	if (value->kind == NODE_SCALAR)
		permit_item(reading, value);
	else if (expect_kind(&reading->reporter, value, NODE_SEQUENCE, "'permit'"))
		VEC_EACH(name, &value->children)
			permit_item(reading, *name);
}

static bool is_tilde(const struct node *node)
{
	return node->kind == NODE_NULL && str_is(node->text, "~");
}

bool take_room(struct reading *reading, const struct node *node)
{
	if (++reading->items == LIMIT_PROFILE_ITEMS + 1)
		report(&reading->reporter, CODE_ERR_LIMIT, origin_of(node),
		       "the profile has more than %d entries", LIMIT_PROFILE_ITEMS);
	return reading->items <= LIMIT_PROFILE_ITEMS && !report_is_full(&reading->reporter);
}

static void read_item(struct reading *reading, const struct setting *setting, const struct node *node)
{
	if (!take_room(reading, node))
		return;

	struct reporter *reporter = &reading->reporter;
	const char *what = arena_printf(&reading->arena, "%s'%s'",
					setting->shape == SHAPE_ONE ? "" : "an item of ", setting->key);

	if (node->kind == NODE_MAPPING && setting->read == read_endpoint)
		report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
		       "%s is a mapping; write \"HOST:PORT\", with no space after the colon", what);
	else if (is_tilde(node) || expect_text(reporter, node, what))
		setting->read(reading, &(struct item){ .text = node->text.data, .node = node },
			      setting->which);
}

/* To give a list of what is allowed, even an empty one, refuses the rest. */
static void confine(struct profile *profile, const struct setting *setting)
{
	const bool lists_paths = setting < settings + PATH_LISTS;

	if (lists_paths && (setting->which == PATHS_READ || setting->which == PATHS_WRITE ||
			    setting->which == PATHS_EXEC_ALLOW))
		profile->paths[setting->which].confines = true;
	if (setting->read == read_kept_variable)
		profile->privileges.filters_env = true;
}

static void read_setting(struct reading *reading, const struct setting *setting, const struct node *value)
{
	confine(reading->profile, setting);
	if (is_tilde(value) && setting < settings + PATH_LISTS)
		report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(value),
		       "a bare ~ is YAML's null; write [\"~\"] for the home folder, or [] for nothing");
	else if (value->kind == NODE_NULL && setting->shape != SHAPE_ONE)
		return;
	else if (setting->shape == SHAPE_VARIABLES)
		read_variables(reading, value);
	else if (setting->shape == SHAPE_LIST && value->kind == NODE_SEQUENCE)
		VEC_EACH(node, &value->children)
			read_item(reading, setting, *node);
	else
		read_item(reading, setting, value);
}

bool is_new_key(struct reading *reading, const struct node *mapping, size_t at)
{
	const struct node *key = mapping->children.items[at];

	if (report_is_full(&reading->reporter) || !expect_text(&reading->reporter, key, "a key"))
		return false;
	for (size_t i = 0; i < at; i += 2)
		if (str_equal(key->text, mapping->children.items[i]->text))
			return report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key),
				      "the key '%.*s' is already on line %u", SHOW(key->text),
				      source_line(key->source, mapping->children.items[i]->start.line));
	return true;
}

static void read_section_key(struct reading *reading, struct str section, const struct node *key,
			     const struct node *value)
{
	struct suggestion near = { .word = key->text };
	AUTO(buf_free) struct buf all = { 0 };

	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		if (!is_in_section(setting, section))
			continue;
		if (str_is(key->text, short_key(setting))) {
			read_setting(reading, setting, value);
			return;
		}
		suggest_offer(&near, short_key(setting));
		buf_printf(&all, "%s%s", all.len ? ", " : "; its keys are ", short_key(setting));
	}
	report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key), "unknown key '%.*s' in '%s'%s",
	       SHOW(key->text), section.data,
	       near.best	       ? suggest_phrase(&reading->arena, &near)
	       : is_top_key(key->text) ? "; it belongs at the top, not indented"
				       : all.data);
}

static void read_section(struct reading *reading, struct str section, const struct node *mapping)
{
	reading->profile->network.confines |= str_is(section, "network");
	if (mapping->kind == NODE_NULL)
		return;
	if (mapping->kind != NODE_MAPPING) {
		const struct setting *first = settings;

		while (!is_in_section(first, section) || first->read == read_socket)
			first++;
		report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(mapping),
		       "'%s' has to be a mapping, such as '%s: {%s: ...}'", section.data, section.data,
		       short_key(first));
		return;
	}
	for (size_t i = 0; i < mapping->children.count; i += 2)
		if (is_new_key(reading, mapping, i))
			read_section_key(reading, section, mapping->children.items[i],
					 mapping->children.items[i + 1]);
}

static const char *advice_on_top_key(struct reading *reading, struct str key)
{
	const char *near = suggest_among(&reading->arena, key, top_keys, ARRAY_SIZE(top_keys));

	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		if (str_is(key, setting->key))
			return arena_printf(&reading->arena, "; write '%.*s: {%s: ...}'",
					    (int)strcspn(setting->key, "."), setting->key,
					    short_key(setting));
		if (str_is(key, short_key(setting)))
			return arena_printf(&reading->arena, "; indent it below its section, as for %s",
					    setting->key);
	}
	return *near ? near
		     : "; the keys are extends, files, exec, network, limits, syscalls, env, state, terminals and permit";
}

static void check_version(struct reading *reading, const struct node *value)
{
	if (expect_text(&reading->reporter, value, "'version'") && !str_is(value->text, FORMAT_VERSION))
		report(&reading->reporter, CODE_ERR_VALIDATE, origin_of(value),
		       "the profile has version '%.*s', and this picket reads version " FORMAT_VERSION,
		       SHOW(value->text));
}

/* Only root can mount them, and not from inside a sandbox. Without the mount, /dev/pts is not opened. */
static void read_terminals(struct reading *reading, const struct node *value)
{
	const struct profile_context *context = reading->context;
	const struct item item = { .text = value->text.data, .node = value };

	if (!expect_text(&reading->reporter, value, "'terminals'"))
		return;

	const bool is_wanted = str_is(value->text, "private");
	const bool can_mount = !context->caller.uid && context->lasting == LASTING_IN_HOME;

	if (!is_wanted && !str_is(value->text, "none"))
		complain(reading, &item, CODE_ERR_VALIDATE, "is neither 'private' nor 'none'");
	else if (is_wanted && !can_mount && !reading->layer->is_builtin)
		complain(reading, &item, CODE_WEAK_RULE,
			 "has no effect: only root's 'picket run' can give a sandbox terminals of its own");
	reading->profile->has_private_terminals = is_wanted && can_mount;
}

void read_layer(struct reading *reading, const struct node *root)
{
	read_state(reading, mapping_get(root, "state"));
	for (size_t i = 0; i < root->children.count; i += 2) {
		const struct node *key = root->children.items[i];

		if (!is_new_key(reading, root, i) || str_is(key->text, "extends") ||
		    str_is(key->text, "permit") || str_is(key->text, "state"))
			continue;
		if (str_is(key->text, "version"))
			check_version(reading, root->children.items[i + 1]);
		else if (str_is(key->text, "terminals"))
			read_terminals(reading, root->children.items[i + 1]);
		else if (is_top_key(key->text))
			read_section(reading, key->text, root->children.items[i + 1]);
		else
			report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key),
			       "unknown key '%.*s'%s", SHOW(key->text),
			       advice_on_top_key(reading, key->text));
	}
}

static bool is_needless(const struct profile *profile, const struct setting *setting)
{
	if (setting->read == read_path)
		return !profile->paths[setting->which].confines && !profile->paths[PATHS_READ].confines;
	return setting->read == read_endpoint && !profile->network.confines;
}

void read_given_flag(struct reading *reading, const struct profile_flag *flag, uint32_t line, bool is_real)
{
	const struct item item = { .text = flag->text, .flag = flag->flag, .line = line, .is_real = is_real };

	fingerprint_add_text(&reading->profile->print, flag->key);
	fingerprint_add_text(&reading->profile->print, flag->text);
	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		if (strcmp(setting->key, flag->key) != 0)
			continue;
		if (!*item.text) {
			complain(reading, &item, CODE_ERR_VALIDATE, "is empty");
			return;
		}
		if (is_needless(reading->profile, setting))
			complain(reading, &item, CODE_WEAK_RULE,
				 "has no effect: this profile has no %s, and so allows all", setting->key);
		setting->read(reading, &item, setting->which);
	}
}
