/* Mappings by their tables, and the kinds of value that several keys share. */
#include "base/suggest.h"
#include "daemon/config_reading.h"
#include "lang/limits.h"
#include "policy/builtin.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

bool refuse_value(struct config_reading *reading, const struct node *node, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	va_list args;

	va_start(args, format);
	const char *message = arena_vprintf(&arena, format, args);
	va_end(args);
	return report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin_of(node), "%s", message);
}

static const struct setting *find_setting(const struct setting *setting, struct str key)
{
	while (setting->key && !str_is(key, setting->key))
		setting++;
	return setting->key ? setting : NULL;
}

static const char *advice_on(struct arena *arena, const struct key_value *given,
			     const struct setting *settings, struct str key)
{
	const size_t dot = strcspn(key.data, ".");
	struct suggestion near = { .word = key };

	if (str_is(key, "<<"))
		return "; merge keys are not understood";
	if (dot < key.len && find_setting(settings, str_slice(key, 0, dot)))
		return "; in a file, each name goes on a line of its own, indented below the one before";
	for (const struct setting *setting = settings; setting->key; setting++)
		if (setting->within && find_setting(setting->within, key))
			return "; it belongs below another key, so indent it further";
	if (*given->name && find_setting(top_settings, key))
		return "; it belongs at the top, without indentation";
	for (const struct setting *setting = settings; setting->key; setting++)
		suggest_offer(&near, setting->key);
	return suggest_phrase(arena, &near);
}

static const struct node *earlier_key(const struct node *mapping, size_t at)
{
	for (size_t i = 0; i < at; i += 2)
		if (str_equal(mapping->children.items[i]->text, mapping->children.items[at]->text))
			return mapping->children.items[i];
	return NULL;
}

/* Without a space after its colon, a key takes in its value. */
static const char *shown_key(const struct config_reading *reading, struct str key)
{
	const char *colon = reading->may_hold_credentials ? memchr(key.data, ':', key.len) : NULL;
	const struct str shown = colon ? str_slice(key, 0, (size_t)(colon - key.data)) : key;

	return arena_printf(reading->arena, "%.*s%s", SHOW(shown), colon ? ":..." : "");
}

bool check_keys(struct config_reading *reading, const struct key_value *given, const struct setting *settings)
{
	const struct node *mapping = given->node;
	bool good = true;

	for (size_t i = 0; i < mapping->children.count; i += 2) {
		const struct node *key = mapping->children.items[i];
		const bool is_known = find_setting(settings, key->text);
		const struct node *earlier = is_known ? earlier_key(mapping, i) : NULL;

		if (!is_known)
			good = refuse_value(reading, key, "unknown key '%s'%s%s%s",
					    shown_key(reading, key->text), *given->name ? " in " : "",
					    given->name,
					    advice_on(reading->arena, given, settings, key->text));
		else if (earlier)
			good = refuse_value(reading, key, "the key '%s' is already on line %u",
					    key->text.data,
					    source_line(earlier->source, earlier->start.line));
		if (report_is_full(&reading->reporter))
			return false;
	}
	return good;
}

static bool takes_variables(const struct setting *setting)
{
	return setting->read != read_ignored && setting->read != read_nothing;
}

bool read_mapping(struct config_reading *reading, const struct key_value *given,
		  const struct setting *settings)
{
	const size_t errors = reading->reporter.errors;
	const bool is_top = !*given->name;

	if (given->node->kind == NODE_NULL)
		return true;
	if (given->node->kind == NODE_SCALAR && find_setting(settings, str_of("enabled")))
		return refuse_value(reading, given->node, "%s has to be a mapping, such as {enabled: true}",
				    given->name);
	if (!expect_kind(&reading->reporter, given->node, NODE_MAPPING, given->name) ||
	    !check_keys(reading, given, settings))
		return false;
	for (const struct setting *setting = settings; setting->key; setting++) {
		const struct node *value = mapping_get(given->node, setting->key);

		if (value && is_top && takes_variables(setting))
			value = with_variables(reading, value);
		if (value)
			setting->read(reading,
				      &(struct key_value){ setting,
							   is_top ? setting->key
								  : arena_printf(reading->arena, "%s.%s",
										 given->name, setting->key),
							   value, (char *)given->place + setting->offset });
	}
	return reading->reporter.errors == errors;
}

void read_each(struct config_reading *reading, const struct key_value *given, setting_reader *read)
{
	struct key_value item = *given;

	if (given->node->kind == NODE_SCALAR) {
		read(reading, given);
	} else if (given->node->kind == NODE_MAPPING) {
		refuse_value(reading, given->node, "%s has to be a sequence; start each entry with '- '",
			     given->name);
	} else {
		VEC_EACH(child, &given->node->children) {
			item.node = *child;
			if (!report_is_full(&reading->reporter))
				read(reading, &item);
		}
	}
}

/* Falco takes an unset variable for an empty one, by which a pattern or a path would silently name another.
 */
static bool add_variable(struct config_reading *reading, const struct node *node, size_t *at, struct buf *out)
{
	const struct origin origin = { node, *at };
	const size_t from = *at + strlen("${");
	const size_t end = from + strcspn(node->text.data + from, "}");
	const struct str name = arena_str(reading->arena, str_slice(node->text, from, end));
	const char *value = getenv(name.data);

	if (node->text.data[end] != '}')
		return report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin,
			      "this '${' has no '}'; write '$${' for the text itself");
	if (!value)
		return report(&reading->reporter, CODE_ERR_YAML_VALIDATE, origin,
			      "the variable '%.*s' is not set in the daemon's environment", SHOW(name));
	reading->yaml_bytes += strlen(value);
	if (reading->yaml_bytes > LIMIT_YAML_BYTES)
		return report(&reading->reporter, CODE_ERR_LIMIT, origin,
			      "the files come to more than %d MiB, with each variable written out",
			      LIMIT_YAML_BYTES >> 20);
	buf_add_text(out, value);
	*at = end + 1;
	return true;
}

static const struct node *scalar_with_variables(struct config_reading *reading, const struct node *node)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (!strstr(node->text.data, "${"))
		return node;
	for (size_t at = 0; at < node->text.len;) {
		const struct str rest = str_slice(node->text, at, node->text.len);

		if (str_starts(rest, str_of("$${"))) {
			buf_add_text(&text, "${");
			at += strlen("$${");
		} else if (!str_starts(rest, str_of("${"))) {
			buf_add_char(&text, node->text.data[at++]);
		} else if (!add_variable(reading, node, &at, &text)) {
			return NULL;
		}
	}

	struct node *copy = node_copy(reading->arena, node);

	copy->text = arena_str(reading->arena, buf_str(&text));
	return copy;
}

const struct node *with_variables(struct config_reading *reading, const struct node *node)
{
	struct node *copy = NULL;

	if (!node->children.count)
		return scalar_with_variables(reading, node);
	for (size_t i = 0; i < node->children.count; i++) {
		const struct node *child = with_variables(reading, node->children.items[i]);

		if (!child)
			return NULL;
		if (child != node->children.items[i] && !copy)
			copy = node_copy(reading->arena, node);
		if (copy)
			copy->children.items[i] = child;
	}
	return copy ? copy : node;
}

const char *text_of(struct config_reading *reading, const struct key_value *given)
{
	return expect_text(&reading->reporter, given->node, given->name) ? given->node->text.data : NULL;
}

const char *path_of(struct config_reading *reading, const struct key_value *given)
{
	const char *path = text_of(reading, given);
	const char *beside = given->node->source->name;
	const char *slash = strrchr(beside, '/');

	if (path && is_one_of(*path, "~$")) {
		refuse_value(reading, given->node, "%s is no shell word; write the path out, or use ${NAME}",
			     given->name);
		return NULL;
	}
	if (!path || *path == '/' || !slash)
		return path;
	return arena_printf(reading->arena, "%.*s%s", (int)(slash + 1 - beside), beside, path);
}

size_t choice_of(struct config_reading *reading, const struct key_value *given, const char *const *choices,
		 size_t count)
{
	AUTO(buf_free) struct buf all = { 0 };
	const struct str word = given->node->text;

	if (!text_of(reading, given))
		return count;
	for (size_t i = 0; i < count; i++) {
		if (str_is_folded(word, choices[i]))
			return i;
		buf_printf(&all, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", choices[i]);
	}
	refuse_value(reading, given->node, "%s is %s, not '%.*s'%s", given->name, all.data, SHOW(word),
		     suggest_among(reading->arena, word, choices, count));
	return count;
}

bool number_of(struct config_reading *reading, const struct key_value *given, uint64_t least, uint64_t most,
	       uint64_t *number)
{
	return (read_decimal(given->node->text, most, number) && *number >= least) ||
	       refuse_value(reading, given->node,
			    "%s has to be a whole number from %" PRIu64 " to %" PRIu64 ", in plain digits",
			    given->name, least, most);
}

bool expect_present(struct config_reading *reading, const struct key_value *given, const char *path)
{
	static const char *const optional[] = { "/etc/falco/config.d", "/etc/falco/rules.d",
						"/etc/falco/falco_rules.local.yaml" };
	struct stat status;

	watch_list_add(&reading->config->watched, path);
	if (stat(path, &status) == 0)
		return true;
	if (errno == ENOENT && index_of(str_of(path), optional, ARRAY_SIZE(optional)) < ARRAY_SIZE(optional))
		return report(&reading->reporter, CODE_WEAK_RULE, origin_of(given->node),
			      "%s does not exist, and is skipped", path);
	return report(&reading->reporter, CODE_ERR_FILE_READ, origin_of(given->node), "cannot read %s: %s",
		      path, strerror(errno));
}

void read_section(struct config_reading *reading, const struct key_value *given)
{
	read_mapping(reading, given, given->setting->within);
}

void read_flag(struct config_reading *reading, const struct key_value *given)
{
	expect_bool(&reading->reporter, given->node, given->name, given->place);
}

void read_opposite(struct config_reading *reading, const struct key_value *given)
{
	bool value;

	if (expect_bool(&reading->reporter, given->node, given->name, &value))
		*(bool *)given->place = !value;
}

void read_text(struct config_reading *reading, const struct key_value *given)
{
	*(const char **)given->place = text_of(reading, given);
}

void read_mode(struct config_reading *reading, const struct key_value *given)
{
	static const char *const names[] = { [MODE_ENFORCE] = "enforce", [MODE_AUDIT] = "audit" };

	*(enum mode *)given->place =
		choice_of(reading, given, names, ARRAY_SIZE(names)) == MODE_AUDIT ? MODE_AUDIT : MODE_ENFORCE;
}

static void read_rules_file(struct config_reading *reading, const struct key_value *given)
{
	const bool is_builtin = str_is(given->node->text, BUILTIN_NAME);
	const char *path = is_builtin ? BUILTIN_NAME : path_of(reading, given);

	if (is_builtin || (path && expect_present(reading, given, path)))
		VEC_PUSH(reading->arena, (path_names *)given->place, path);
}

void read_rules_files(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_rules_file);
}

void read_rules(struct config_reading *reading, const struct key_value *given)
{
	read_rule_choices(&reading->reporter, reading->arena, given->node, given->place);
}

void read_ignored(struct config_reading *reading, const struct key_value *given)
{
	buf_printf(&reading->ignored, "%s%s", reading->ignored.len ? ", " : "", given->name);
}

void read_nothing(struct config_reading *reading, const struct key_value *given)
{
	(void)reading;
	(void)given;
}
