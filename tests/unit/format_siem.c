/* The JSON formats against an index's mapping, and against the files in deploy/siem. */
#include "exporters/format_parts.h"
#include "unit/format_support.h"

#include <arpa/inet.h>
#include <glob.h>
#include <time.h>

enum {
	RECORDS = 200,
	MAPPED_MOST = 200, /* of the 1,000 that an index allows */
};

static const char *const templates[] = { "elasticsearch-template.json", "opensearch-template.json" };
static const enum format json_formats[] = { FORMAT_ECS, FORMAT_OCSF, FORMAT_FALCO };

static const char *type_of_text(const char *text)
{
	struct in6_addr address;
	struct tm parts;
	const char *rest = strptime(text, "%Y-%m-%dT%T", &parts);

	if (rest && strlen(rest) == strlen(".123456789Z"))
		return "date";
	return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1 ? "ip"
												   : "text";
}

static const char *type_of(const json_t *value)
{
	if (json_is_string(value))
		return type_of_text(json_string_value(value));
	if (json_is_object(value))
		return "object";
	return json_is_integer(value) ? "long" : "boolean";
}

/* Notes under each dotted path, as an index does, the types that were seen there. */
static void learn(json_t *seen, const char *path, json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		learn(seen, path, json_array_get(value, i));
	if (json_is_array(value) || json_is_null(value))
		return;
	if (*path && !json_object_get(seen, path))
		json_object_set_new(seen, path, json_object());
	json_object_set_new(json_object_get(seen, path), type_of(value), json_true());
	for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
		const char *key = json_object_iter_key(at);

		cr_assert(key[strspn(key, " ")] && !strchr(key, '.'), "the key '%s' under %s", key, path);
		learn(seen, textf("%s%s%s", path, *path ? "." : "", key), json_object_iter_value(at));
	}
}

/* A record with each of picket's own fields. */
static Feed__Record *record_of_own_fields(struct dice *dice)
{
	Feed__Record *record = random_record(dice);

	record->n_fields = own_field_count;
	record->fields = NEW_ARRAY(test_arena(), Feed__Field *, own_field_count);
	for (size_t i = 0; i < own_field_count; i++) {
		Feed__Field *field = record->fields[i] = NEW(test_arena(), Feed__Field);

		feed__field__init(field);
		field->key = arena_printf(test_arena(), "picket.%s", own_fields[i].name);
		field->value_case = own_fields[i].type;
		if (field->value_case == FEED__FIELD__VALUE_TEXT)
			field->text = "text";
	}
	return record;
}

static json_t *paths_of(enum format format, bool flattens_keys)
{
	const struct framing framing = { { .flattens_keys = flattens_keys }, 7, SOME_CHAIN };
	struct dice dice = seeded_dice(4);
	json_t *seen = kept(json_object());

	learn(seen, "", read_back(format, record_of_own_fields(&dice), &framing));
	for (size_t i = 0; i < RECORDS; i++)
		learn(seen, "", read_back(format, random_record(&dice), &framing));
	return seen;
}

static bool has_only(json_t *types, const char *allowed)
{
	for (void *at = json_object_iter(types); at; at = json_object_iter_next(types, at))
		if (!strstr(allowed, json_object_iter_key(at)))
			return false;
	return true;
}

Test(format_siem, ecs_and_ocsf_have_fixed_keys_of_one_type)
{
	for (enum format format = FORMAT_OCSF; format <= FORMAT_ECS; format++) {
		json_t *seen = paths_of(format, false);

		cr_assert_leq(json_object_size(seen), MAPPED_MOST);
		for (void *at = json_object_iter(seen); at; at = json_object_iter_next(seen, at)) {
			const char *path = json_object_iter_key(at);
			json_t *types = json_object_iter_value(at);

			cr_assert(!path[strspn(path, "abcdefghijklmnopqrstuvwxyz_.@")], "%s", path);
			cr_assert(json_object_size(types) == 1 || has_only(types, "text ip"), "%s is %s",
				  path, shown(types));
		}
	}
}

Test(format_siem, flattened_keys_lose_no_field)
{
	struct dice dice = seeded_dice(5);

	for (size_t i = 0; i < RECORDS; i++) {
		const Feed__Record *record = random_record(&dice);
		const json_t *dotted = read_back(FORMAT_FALCO, record, &(struct framing){ 0 });
		const json_t *flat =
			read_back(FORMAT_FALCO, record, &(struct framing){ .style.flattens_keys = true });

		cr_assert_eq(json_object_size(value_at(flat, "output_fields")),
			     json_object_size(value_at(dotted, "output_fields")), "%s", shown(dotted));
		end_round();
	}
}

static const char *shipped(const char *name)
{
	const char *path = real_path(textf("deploy/siem/%s", name));

	cr_assert(path, "no deploy/siem/%s; run this from the top of the checkout", name);
	return read_file(path);
}

static json_t *shipped_json(const char *name)
{
	json_error_t error;
	json_t *value = json_loads(shipped(name), JSON_REJECT_DUPLICATES, &error);

	cr_assert(value, "%s:%d: %s", name, error.line, error.text);
	return kept(value);
}

/* NULL if the template leaves it to the first document. */
static const char *mapped_type(const json_t *template, const char *path, json_t *types)
{
	const json_t *mappings = value_at(template, "template/mappings"), *node = mappings;
	const json_t *dynamic = value_at(mappings, "dynamic_templates");

	for (const char *rest = path; node && *rest;) {
		const size_t len = strcspn(rest, ".");

		node = json_object_getn(value_at(node, "properties"), rest, len);
		if (strcmp(shown(value_at(node, "type")), "flattened") == 0)
			return "flattened";
		rest += len + (rest[len] == '.');
	}
	if (node)
		return json_string_value(value_at(node, "type")) ?: "object";
	for (size_t i = 0; i < json_array_size(dynamic); i++) {
		const json_t *rule = json_object_iter_value(json_object_iter(json_array_get(dynamic, i)));
		const char *pattern = json_string_value(value_at(rule, "path_match"));

		if (pattern ? strncmp(path, pattern, strcspn(pattern, "*")) == 0
			    : has_only(types, "text ip date"))
			return pattern ? "flattened" : shown(value_at(rule, "mapping/type"));
	}
	return NULL;
}

static bool fits(const char *mapped, const char *path, json_t *types)
{
	if (strstr("keyword wildcard match_only_text", mapped))
		return has_only(types, "text ip");
	/* OCSF's times are numbers. */
	if (strcmp(mapped, "date") == 0 && strstr(" time start_time end_time ", textf(" %s ", path)))
		return has_only(types, "date long");
	return strcmp(mapped, "flattened") == 0 || has_only(types, mapped);
}

Test(format_siem, the_templates_map_all_of_ecs_and_admit_the_others)
{
	for (size_t i = 0; i < ARRAY_SIZE(json_formats); i++) {
		json_t *seen = paths_of(json_formats[i], true);

		for (size_t j = 0; j < ARRAY_SIZE(templates); j++) {
			const json_t *template = shipped_json(templates[j]);

			cr_assert_str_eq(shown(value_at(template, "index_patterns")),
					 "[\"picket\",\"picket-*\"]");
			cr_assert(json_is_false(value_at(template, "template/mappings/date_detection")));
			for (void *at = json_object_iter(seen); at; at = json_object_iter_next(seen, at)) {
				const char *path = json_object_iter_key(at);
				json_t *types = json_object_iter_value(at);
				const char *mapped = mapped_type(template, path, types);

				if (!mapped)
					cr_assert(has_only(types, "object") ||
							  (json_formats[i] != FORMAT_ECS &&
							   json_object_size(types) == 1),
						  "%s does not map %s", templates[j], path);
				else
					cr_assert(fits(mapped, path, types), "%s maps %s as %s, but it is %s",
						  templates[j], path, mapped, shown(types));
			}
		}
	}
}

/* Gives how many names of fields it found. */
static size_t check_search(const json_t *seen, const char *key, json_t *value)
{
	size_t names = 0;

	if (json_is_string(value) && (strcmp(key, "field") == 0 || strcmp(key, "_source") == 0)) {
		cr_assert(json_object_get(seen, shown(value)) || strcmp(shown(value), "_index") == 0,
			  "no field %s", shown(value));
		return 1;
	}
	cr_assert(!strchr(key, '.') || json_object_get(seen, key), "no field %s", key);
	for (size_t i = 0; i < json_array_size(value); i++)
		names += check_search(seen, key, json_array_get(value, i));
	for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
		names += check_search(seen, json_object_iter_key(at), json_object_iter_value(at));
	return names;
}

Test(format_siem, the_searches_name_fields_of_ecs)
{
	const json_t *seen = paths_of(FORMAT_ECS, false);
	AUTO(globfree) glob_t found = { 0 };

	cr_assert_eq(glob("deploy/siem/searches/*.json", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		cr_assert_gt(check_search(seen, "", shipped_json(found.gl_pathv[i] + strlen("deploy/siem/"))),
			     0);
}

/* Falco's keys keep their dots for Splunk, which writes an array as NAME{}. */
static const char *path_of_alias(const char *alias)
{
	char *path = arena_printf(test_arena(), "%s", alias), *braces = strstr(path, "{}");

	if (braces)
		memmove(braces, braces + 2, strlen(braces + 2) + 1);
	if (str_starts(str_of(path), str_of("output_fields.picket.")))
		path[strlen("output_fields.picket")] = '_';
	return path;
}

Test(format_siem, splunks_aliases_name_fields_of_each_format)
{
	const char *props = shipped("splunk/props.conf");

	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		const char *line = strstr(props, textf("\n[picket:%s]\n", format_name(format)));
		size_t aliases = 0;

		cr_assert(line || format == FORMAT_OTLP, "no source type for %s", format_name(format));
		if (!line || !(FORMAT_BIT(format) & FORMATS_JSON))
			continue;

		const json_t *seen = paths_of(format, true);

		for (; line && line[1] != '\n'; line = strchr(line + 1, '\n')) {
			char alias[64];

			if (sscanf(line, "\nFIELDALIAS-%*s = \"%63[^\"]", alias) != 1)
				continue;
			cr_assert(json_object_get(seen, path_of_alias(alias)), "%s has no %s",
				  format_name(format), alias);
			aliases++;
		}
		cr_assert_gt(aliases, 10);
	}
}
