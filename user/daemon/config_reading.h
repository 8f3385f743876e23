/* What the files that load a configuration share. The files and -o are merged into one tree, which is then
 * read. */
#pragma once

#include "daemon/config.h"
#include "lang/ascii.h"
#include "lang/keys.h"

struct config_reading {
	struct config *config;
	struct arena *arena; /* the configuration's, which holds the nodes too */
	struct reporter reporter;
	size_t yaml_bytes;
	size_t files;
	bool may_hold_credentials;
	struct buf ignored; /* the keys for the notice */
};

struct extra_field {
	const char *key; /* NULL if `text` is the name of a field */
	const struct node *text;
};

/* An entry of append_output. Its texts are read again for each rule set, which then owns the result. */
struct appended_output {
	const char *rule; /* NULL for any */
	VEC(const char *) tags;
	const struct node *output; /* NULL for none */
	VEC(struct extra_field) fields;
};

struct setting;

/* A value, and where it goes. */
struct key_value {
	const struct setting *setting;
	const char *name; /* "webserver.listen_port" */
	const struct node *node;
	void *place;
};

typedef void setting_reader(struct config_reading *reading, const struct key_value *given);

/* A key of a mapping. Tables of these end with a zeroed one. */
struct setting {
	const char *key;
	setting_reader *read;
	size_t offset;		      /* of its place, from that of the mapping */
	const struct setting *within; /* for read_section */
};

/* config_tree.c: the root mapping, with all files and -o merged in. `text` is NULL to read the request's
 * file. */
const struct node *config_tree(struct config_reading *reading, const struct config_request *request,
			       const struct str *text);
/* Makes a file's mapping, or a value of -o. NULL after an error, and a NODE_NULL for a text without YAML. */
const struct node *parse_document(struct config_reading *reading, const struct source *source);
/* For each file and option, before it is parsed. */
void look_for_credentials(struct config_reading *reading, struct str text);
/* A copy that can be changed. */
struct node *node_copy(struct arena *arena, const struct node *node);
/* The place of a key's value, or NULL. */
const struct node **value_slot(struct node *mapping, struct str key);

/* config_options.c: `root` with one KEY=VALUE of -o set in it. */
const struct node *apply_option(struct config_reading *reading, const struct node *root, const char *option);

/* config_keys.c */
extern const struct setting top_settings[];
setting_reader read_priority;
/* An empty one is none. */
setting_reader read_optional_path;

/* config_exporters.c */
struct exporter_settings exporter_defaults(enum sink_kind kind);
/* Names it, unless it has a name. */
void add_exporter(struct config_reading *reading, const struct node *entry,
		  struct exporter_settings exporter);
/* As read_each, for a list that must not be empty. */
void read_some(struct config_reading *reading, const struct key_value *given, setting_reader *read);
setting_reader read_exporters, read_line;

/* config_feed.c */
extern const struct setting spool_settings[], fold_settings[], http_output_settings[],
	program_output_settings[];
bool duration_of(struct config_reading *reading, const struct key_value *given, uint64_t most,
		 uint64_t *milliseconds);
setting_reader read_http_output, read_program_output, read_heartbeat, read_trail;

/* config_values.c. The checks return false after an error. */
bool refuse_value(struct config_reading *reading, const struct node *node, const char *format, ...)
	PRINTF(3, 4);
/* Refuses keys that are unknown or repeated. */
bool check_keys(struct config_reading *reading, const struct key_value *given,
		const struct setting *settings);
/* Reads the keys in the order of the table. A null stands for an empty mapping. */
bool read_mapping(struct config_reading *reading, const struct key_value *given,
		  const struct setting *settings);
/* Calls `read` for each item. A null stands for no items, and a text for one. */
void read_each(struct config_reading *reading, const struct key_value *given, setting_reader *read);
/* The value with each ${NAME} replaced, at any depth; NULL after an error. */
const struct node *with_variables(struct config_reading *reading, const struct node *node);
/* These give NULL after an error. A path counts from the file that has it. */
const char *text_of(struct config_reading *reading, const struct key_value *given);
const char *path_of(struct config_reading *reading, const struct key_value *given);
/* The word's place among the choices, in any case; `count` after an error. */
size_t choice_of(struct config_reading *reading, const struct key_value *given, const char *const *choices,
		 size_t count);
bool number_of(struct config_reading *reading, const struct key_value *given, uint64_t least, uint64_t most,
	       uint64_t *number);
/* Watches the path. One that is missing is an error, unless Falco's stock file names it as a place to add to.
 */
bool expect_present(struct config_reading *reading, const struct key_value *given, const char *path);

setting_reader read_section, read_flag, read_opposite, read_text, read_mode, read_rules_files, read_rules;
/* Whatever it holds, the notice names it. */
setting_reader read_ignored;
/* For a key that another reader has dealt with. */
setting_reader read_nothing;

/* config_sandboxes.c */
setting_reader read_sandboxes, read_profile;
/* It makes the path absolute. */
setting_reader read_folder;
/* config_history.c */
extern const struct history_settings history_defaults;
extern const struct setting history_keys[];
/* After all keys were read. */
void finish_history(struct config_reading *reading, const struct node *root);
/* config_containers.c */
extern const struct setting container_keys[];
const char *engine_word(enum container_engine engine);
setting_reader read_globs, read_engines, read_wanted_labels;
/* config_door.c */
struct door_settings door_defaults(void);
extern const struct setting member_keys[], nested_keys[];
/* config_mask.c */
extern const struct setting mask_settings[];
/* config_shape.c */
setting_reader read_append_output;
