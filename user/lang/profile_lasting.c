/* The key `state`, the values of $STATE and $CACHE, and the entries that keep others out of them. */
#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/profile_reading.h"

enum {
	MOST_NAME_BYTES = 64,
	MOST_WORKSPACE_BYTES = 24,
	MOST_FOLDERS = 16,
	MOST_SEEDS = 16,
	MOST_SEED_PATH_BYTES = 200,
	MOST_SEED_BYTES = 64 << 10,
};

const char *lasting_path(const char *home, const char *below, struct arena *arena)
{
	return arena_printf(arena, "%s/" LASTING_LAYOUT "/%s", home[1] ? home : "", below);
}

static bool is_plain(char byte)
{
	return is_name_byte(byte) || byte == '-';
}

const char *lasting_name_of(const char *workspace, struct arena *arena)
{
	char *name = arena_printf(arena, "%.*s", MOST_WORKSPACE_BYTES, strrchr(workspace, '/') + 1);
	struct fingerprint print = { 0 };

	for (char *at = name; *at; at++)
		if (!is_plain(*at))
			*at = '_';
	fingerprint_add_text(&print, workspace);
	return arena_printf(arena, "%s-%s", *name ? name : "root", fingerprint_text(print).digits);
}

static const char *base_of(struct reading *reading, const struct item *item)
{
	struct profile *profile = reading->profile;

	if (reading->context->lasting == LASTING_IN_HOME && reading->home)
		return lasting(reading, reading->home);
	if (reading->context->lasting == LASTING_IN_HOME)
		complain(reading, item, CODE_WEAK_RULE,
			 "will not outlast the run: the user %u has no home folder",
			 profile->privileges.user.uid);
	profile->has_private_tmp = true;
	return profile->tmp;
}

/* NULL where they are not applied, or after an error. The result lasts until the next call. */
static struct lasting_folder *folder_at(struct reading *reading, const struct item *item,
					const char *variable, const char *below)
{
	struct profile *profile = reading->profile;
	struct lasting_folders *folders = &profile->lasting;

	VEC_EACH(folder, &folders->list)
		if (strcmp(folder->below, below) == 0)
			return folder;
	if (folders->list.count == MOST_FOLDERS) {
		complain(reading, item, CODE_ERR_LIMIT, "makes more than %d lasting folders", MOST_FOLDERS);
		return NULL;
	}
	if (!folders->base && reading->context->lasting != LASTING_NOWHERE)
		folders->base = base_of(reading, item);
	if (!folders->base) {
		if (!folders->are_unapplied)
			complain(reading, item, CODE_WEAK_RULE,
				 "is not applied: only 'picket run' gives a command $STATE and $CACHE");
		folders->are_unapplied = true;
		return NULL;
	}
	VEC_PUSH(&profile->arena, &folders->list,
		 { .variable = variable,
		   .below = lasting(reading, below),
		   .path = lasting_path(folders->base, below, &profile->arena) });
	return &folders->list.items[folders->list.count - 1];
}

static struct lasting_folder *state_folder(struct reading *reading, const struct item *item)
{
	return folder_at(reading, item, "$STATE", arena_printf(&reading->arena, "state/%s", reading->state));
}

const char *state_of(struct reading *reading, const struct item *item)
{
	if (!reading->state) {
		complain(
			reading, item, CODE_ERR_VALIDATE,
			"needs a name for $STATE; write 'state: NAME', or extend a profile that has one, such as codex");
		return NULL;
	}

	const struct lasting_folder *folder = state_folder(reading, item);

	return folder ? folder->path : NULL;
}

const char *cache_of(struct reading *reading, const struct item *item, const char *workspace)
{
	const struct lasting_folder *folder = folder_at(
		reading, item, "$CACHE",
		arena_printf(&reading->arena, "cache/%s", lasting_name_of(workspace, &reading->arena)));

	return folder ? folder->path : NULL;
}

static bool is_state_name(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!is_plain(name.data[i]) && (!i || name.data[i] != '.'))
			return false;
	return name.len <= MOST_NAME_BYTES;
}

static bool stays_inside(const char *path)
{
	for (;; path++) {
		const struct str name = { path, strcspn(path, "/") };

		if (!name.len || str_is(name, ".") || str_is(name, ".."))
			return false;
		path += name.len;
		if (!*path)
			return true;
	}
}

/* A later profile's text takes the place of an earlier one's. */
static void put_seed(struct reading *reading, struct lasting_folder *folder, const struct item *path,
		     const char *text)
{
	VEC_EACH(seed, &folder->seeds) {
		if (strcmp(seed->path, path->text) == 0) {
			seed->text = lasting(reading, text);
			return;
		}
	}
	if (folder->seeds.count == MOST_SEEDS)
		complain(reading, path, CODE_ERR_LIMIT, "makes more than %d files in $STATE", MOST_SEEDS);
	else
		VEC_PUSH(&reading->profile->arena, &folder->seeds,
			 { lasting(reading, path->text), lasting(reading, text) });
}

static void read_seed(struct reading *reading, struct lasting_folder *folder, const struct node *path,
		      const struct node *text)
{
	const struct item item = { .text = path->text.data, .node = path };

	if (!expect_text(&reading->reporter, path, "a file's path") ||
	    !expect_text(&reading->reporter, text, "a file's text"))
		return;
	if (!stays_inside(item.text) || is_one_of(*item.text, "~$") || path->text.len > MOST_SEED_PATH_BYTES)
		complain(reading, &item, CODE_ERR_VALIDATE,
			 "is no path within $STATE of up to %d bytes, such as config.toml",
			 MOST_SEED_PATH_BYTES);
	else if (text->text.len > MOST_SEED_BYTES)
		complain(reading, &item, CODE_ERR_LIMIT, "has a text of more than %d KiB",
			 MOST_SEED_BYTES >> 10);
	else if (folder)
		put_seed(reading, folder, &item, text->text.data);
}

static bool has_known_keys(struct reading *reading, const struct node *mapping)
{
	for (size_t i = 0; i < mapping->children.count; i += 2) {
		const struct node *key = mapping->children.items[i];

		if (!is_new_key(reading, mapping, i))
			return false;
		if (!str_is(key->text, "name") && !str_is(key->text, "files"))
			return report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(key),
				      "unknown key '%.*s' in 'state'; its keys are name, files",
				      SHOW(key->text));
	}
	return mapping_get(mapping, "name") || reading->state ||
	       report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(mapping),
		      "'state' has no 'name'");
}

void read_state(struct reading *reading, const struct node *value)
{
	const bool is_mapping = value && value->kind == NODE_MAPPING;

	if (!value || (is_mapping && !has_known_keys(reading, value)))
		return;

	const struct node *name = is_mapping ? mapping_get(value, "name") : value;
	const struct node *files = is_mapping ? mapping_get(value, "files") : NULL;

	if (name && !expect_text(&reading->reporter, name, "the name of 'state'"))
		return;

	const struct item item = { .text = name ? name->text.data : reading->state, .node = name ?: value };

	if (!is_state_name(str_of(item.text))) {
		complain(reading, &item, CODE_ERR_VALIDATE,
			 "is no name for $STATE, which has up to %d letters, digits, '-', '_' and inner dots",
			 MOST_NAME_BYTES);
		return;
	}
	reading->state = item.text;

	struct lasting_folder *folder = state_folder(reading, &item);

	if (!files || !expect_kind(&reading->reporter, files, NODE_MAPPING, "'state.files'"))
		return;
	for (size_t i = 0; i < files->children.count && take_room(reading, files->children.items[i]); i += 2)
		if (is_new_key(reading, files, i))
			read_seed(reading, folder, files->children.items[i], files->children.items[i + 1]);
}

static void add_own_draft(struct reading *reading, enum path_list_kind kind, struct path_entry entry)
{
	VEC_PUSH(&reading->arena, &reading->drafts, { .entry = entry, .kind = kind });
}

/* No link is followed to a folder of the run: the run does not start if there is one. */
void draft_lasting_folders(struct reading *reading)
{
	struct profile *profile = reading->profile;
	const bool confines = profile->paths[PATHS_READ].confines || profile->paths[PATHS_WRITE].confines;

	VEC_EACH(folder, &profile->lasting.list) {
		const struct path_entry entry = { .origin = own_origin(folder->variable),
						  .path = folder->path };

		add_own_draft(reading, PATHS_WRITE, entry);
		add_own_draft(reading, PATHS_UNPROTECTED, entry);
	}
	if (!reading->home || (!confines && !profile->lasting.list.count))
		return;

	struct path_entry root = {
		.origin = own_origin("~/" LASTING_ROOT),
		.path = arena_printf(&profile->arena, "%s/" LASTING_ROOT,
				     reading->home[1] ? reading->home : ""),
		.is_lasting = true,
	};

	VEC_EACH(folder, &profile->lasting.list)
		if (is_below(folder->path, root.path))
			VEC_PUSH(&profile->arena, &root.holes, folder->path);
	/* Last, so that a profile's own entry for this path, which has no holes, is the one that counts. */
	add_own_draft(reading, PATHS_DENY, root);
}
