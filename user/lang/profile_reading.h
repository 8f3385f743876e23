/*
 * What the files that load a profile share. All layers are found first, since a later one can change what an
 * earlier one means: whose home `~` is, and which built-in entries are dropped.
 */
#pragma once

#include "base/table.h"
#include "git/repository.h"
#include "lang/permits.h"
#include "lang/profile.h"
#include "lang/report.h"

/* A file or a built-in profile. */
struct layer {
	const struct node *root; /* a mapping */
	bool is_builtin;
};

/* An entry as it was read. Whether it holds depends on the writable places, which are known last. */
struct draft {
	struct path_entry entry;
	enum path_list_kind kind;
	const char *target;	 /* where the part before any wildcard leads, if there are links */
	VEC(const char *) links; /* that were followed to there */
	bool is_real;		 /* it is of a struct profile_addition */
};

/* This process's files, asked once about each path that is no link. Most entries share their folders. */
struct own_files {
	struct file_view view;
	struct arena *arena;
	struct table errors; /* of readlink(), by path */
};

struct reading {
	struct profile *profile;
	const struct profile_context *context;
	struct profile_texts *texts;
	struct arena arena;
	struct reporter reporter;
	struct own_files own_files;

	VEC(struct layer) layers; /* each after those that it extends */
	struct table visits;	  /* by a built-in's name or a file's identity */
	size_t yaml_bytes;
	bool is_minimal; /* it starts from nothing */

	const struct layer *layer;	  /* the one at hand; NULL for flags */
	struct git_repository repository; /* the parts of it that a permit opens */
	const char *home;		  /* without links */
	bool has_checked_workspace, has_used_home;
	const char *state; /* the last name that a layer gave, up to the one at hand */
	VEC(const char *) exceptions;
	size_t items;
	VEC(struct draft) drafts;
	size_t protected_names;		 /* read from protected folders */
	struct table listed[PATH_LISTS]; /* the origin of each path */
};

/* One value: a scalar of a file, or a flag's argument. Its text is not empty, unless it is a variable's. */
struct item {
	const char *text;
	const struct node *node;
	const char *flag;
	uint32_t line; /* these two are set for a struct profile_addition */
	bool is_real;
};

/* profile.c */
bool complain(struct reading *reading, const struct item *item, enum code code, const char *format, ...)
	PRINTF(4, 5);
struct entry_origin origin_of_item(struct reading *reading, const struct item *item);
/* For an entry that picket adds by itself. */
struct entry_origin own_origin(const char *text);
/* A copy that lives as long as the profile. */
const char *lasting(struct reading *reading, const char *text);

/* profile_keys.c */
/* Counts one more item. False if it is not to be read. */
bool take_room(struct reading *reading, const struct node *node);
/* Whether the mapping's key at `at` is a text that has not come before. */
bool is_new_key(struct reading *reading, const struct node *mapping, size_t at);
bool is_top_key(struct str key);
/* `node` is NULL for a flag. */
void permit_name(struct reading *reading, struct str name, const struct node *node);
void read_permit(struct reading *reading, const struct node *value);
/* All its keys but `extends` and `permit`. */
void read_layer(struct reading *reading, const struct node *root);
/* The last two are as in struct item. */
void read_given_flag(struct reading *reading, const struct profile_flag *flag, uint32_t line, bool is_real);

/* profile_layers.c. `asker` is the value of the `extends` that names it, or NULL on the command line. */
void add_named_layer(struct reading *reading, const char *name, const struct node *asker);
/* False if it holds no YAML but null. */
bool add_text_layer(struct reading *reading, const char *path, struct str bytes, bool is_builtin);
/* A path that a file gives, as seen from that file's folder. */
const char *path_beside(struct reading *reading, const struct node *asker, const char *path);

/* profile_variables.c. With `is_pattern`, `\` stays in the text, and quotes what a variable brings. */
bool expand_variables(struct reading *reading, const struct item *item, bool is_pattern, struct buf *out);
bool add_workspace(struct reading *reading, const struct item *item, struct buf *pattern);
void add_quoted(struct buf *pattern, struct str text);

/* profile_lasting.c. A folder's path is NULL if it has none, which was reported. */
void read_state(struct reading *reading, const struct node *value);
const char *state_of(struct reading *reading, const struct item *item);
const char *cache_of(struct reading *reading, const struct item *item, const char *workspace);
void draft_lasting_folders(struct reading *reading);

/* profile_holes.c */
void read_exception(struct reading *reading, const struct item *item, int which);
/* Once the drafts are settled. */
void open_holes(struct reading *reading);

/* profile_git.c, in the order of their calls: before the layers, round settle_drafts(), and last of all. */
void find_repository(struct reading *reading);
void open_repository(struct reading *reading);
void set_opened_apart(struct profile *profile);
void finish_git(struct reading *reading);

/* profile_links.c */
bool is_below(const char *path, const char *folder); /* or is that folder */
/* resolve_links() among the files that the profile is for. */
struct resolved resolve_entry(struct reading *reading, struct arena *arena, const char *path);

/* profile_drafts.c */
void add_entry(struct reading *reading, enum path_list_kind kind, struct path_entry entry);
/* Enters the drafts in the profile's lists. */
void settle_drafts(struct reading *reading);
/* Adds the devices and the standard streams, and warns of entries that others defeat. */
void finish_paths(struct reading *reading);

/* The readers of items. `which` tells apart the keys that share one. */
void read_path(struct reading *reading, const struct item *item, int which);
void read_listed_folder(struct reading *reading, const struct item *item, int which);
void read_protected_name(struct reading *reading, const struct item *item, int which);
void read_program(struct reading *reading, const struct item *item, int which);
void read_socket(struct reading *reading, const struct item *item, int which);

enum endpoint_list {
	ENDPOINTS_ALLOW,
	ENDPOINTS_RESTRICTED,
	ENDPOINTS_LISTEN,
};
void read_endpoint(struct reading *reading, const struct item *item, int which);
void read_proxy(struct reading *reading, const struct item *item, int which);
/* Before the paths and the variables are finished, since it adds to both. */
void finish_proxy(struct reading *reading);
void read_limit(struct reading *reading, const struct item *item, int which);

void read_denied_call(struct reading *reading, const struct item *item, int which);
void read_seccomp_file(struct reading *reading, const struct item *item, int which);
void read_kept_variable(struct reading *reading, const struct item *item, int which);
/* NAME=VALUE */
void read_assignment(struct reading *reading, const struct item *item, int which);
void read_variables(struct reading *reading, const struct node *mapping);
struct named_entry *find_named(const named_entries *list, const char *name);
bool is_passed_on(const struct privileges *privileges, const char *name);
void set_own_variable(struct reading *reading, const char *name, const char *value);
/* Does nothing for a NULL value. */
void set_unless_set(struct reading *reading, const char *name, const char *value);
void finish_variables(struct reading *reading);
