/* The entries of `exporters`. */
#include "daemon/config_reading.h"
#include "exporters/sink.h"
#include "lang/profile.h"

#include <syslog.h>

#define KEY(key, read, member) { key, read, offsetof(struct exporter_settings, member), NULL }
#define WHOLE(key, read) { key, read, 0, NULL }
#define SINK(name) (1U << SINK_##name)
#define SINKS_HTTP (SINK(HTTP) | SINK(SPLUNK) | SINK(ELASTICSEARCH) | SINK(OPENSEARCH) | SINK(OTLP))
#define SINKS_REMOTE (SINKS_HTTP | SINK(SYSLOG) | SINK(KAFKA))

enum {
	NAME_BYTES_MOST = 64,
	LIST_MOST = 256,
	KEEP_MOST = 1000,
	TIMEOUT_MOST_MS = 600000,
	FILE_BYTES_LEAST = 1024,
};

struct exporter_settings exporter_defaults(enum sink_kind kind)
{
	return (struct exporter_settings){ .kind = kind,
					   .format = sink_type_of(kind)->format,
					   .batch = sink_type_of(kind)->batch,
					   .timeout_ms = 10000,
					   .max_size = 100 << 20,
					   .keep = 5,
					   .facility = LOG_FAC(LOG_LOCAL0) };
}

static void read_type(struct config_reading *reading, const struct key_value *given)
{
	const char *names[SINK_KINDS];

	for (enum sink_kind kind = 0; kind < SINK_KINDS; kind++)
		names[kind] = sink_name(kind);

	const size_t kind = choice_of(reading, given, names, SINK_KINDS);

	if (kind < SINK_KINDS)
		*(struct exporter_settings *)given->place = exporter_defaults((enum sink_kind)kind);
}

/* It names files in the spool. */
static void read_name(struct config_reading *reading, const struct key_value *given)
{
	const char *name = text_of(reading, given);
	bool is_good = name && strlen(name) <= NAME_BYTES_MOST;

	for (const char *at = name; is_good && *at; at++)
		is_good = is_letter(*at) || is_digit(*at) || is_one_of(*at, "-_");
	if (is_good)
		*(const char **)given->place = name;
	else if (name)
		refuse_value(reading, given->node, "%s has at most %d letters, digits, '-' and '_'",
			     given->name, NAME_BYTES_MOST);
}

static void read_format(struct config_reading *reading, const struct key_value *given)
{
	struct exporter_settings *exporter = given->place;
	const uint32_t carried = sink_type_of(exporter->kind)->formats;
	AUTO(buf_free) struct buf others = { 0 };
	const char *names[FORMAT_COUNT];

	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		names[format] = format_name(format);
		if (carried & FORMAT_BIT(format))
			buf_printf(&others, "%s%s", others.len ? ", " : "", names[format]);
	}

	const size_t format = choice_of(reading, given, names, FORMAT_COUNT);

	if (format < FORMAT_COUNT && carried & FORMAT_BIT(format))
		exporter->format = (enum format)format;
	else if (format < FORMAT_COUNT)
		refuse_value(reading, given->node, "the type %s cannot carry the format %s; it takes %s",
			     sink_name(exporter->kind), names[format], others.data);
}

static void read_least_priority(struct config_reading *reading, const struct key_value *given)
{
	struct key_value as_priority = *given;
	enum priority priority;

	as_priority.place = &priority;
	read_priority(reading, &as_priority);
	*(uint32_t *)given->place = UINT32_MAX << (priority + 1);
}

/* An empty list would quietly mean all, or nothing. */
void read_some(struct config_reading *reading, const struct key_value *given, setting_reader *read)
{
	if (given->node->kind != NODE_SCALAR && !given->node->children.count)
		refuse_value(reading, given->node, "%s is empty; name some, or leave the key out",
			     given->name);
	else if (given->node->children.count > LIST_MOST)
		refuse_value(reading, given->node, "%s has at most %d items", given->name, LIST_MOST);
	else
		read_each(reading, given, read);
}

static void read_tag(struct config_reading *reading, const struct key_value *given)
{
	const char *tag = text_of(reading, given);

	if (tag && strpbrk(tag, ","))
		refuse_value(reading, given->node, "several tags are a sequence, such as [network, secrets]");
	else if (tag)
		VEC_PUSH(reading->arena, (text_list *)given->place, tag);
}

static void read_tags(struct config_reading *reading, const struct key_value *given)
{
	read_some(reading, given, read_tag);
}

static void read_outcome(struct config_reading *reading, const struct key_value *given)
{
	const char *names[OUTCOME_COUNT];

	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		names[outcome] = outcome_name(outcome);

	const size_t outcome = choice_of(reading, given, names, OUTCOME_COUNT);

	if (outcome < OUTCOME_COUNT)
		VEC_PUSH(reading->arena, (text_list *)given->place, names[outcome]);
}

static void read_outcomes(struct config_reading *reading, const struct key_value *given)
{
	read_some(reading, given, read_outcome);
}

static void read_kind(struct config_reading *reading, const struct key_value *given)
{
	const char *names[FEED__KIND__TEST];

	for (Feed__Kind kind = 0; kind < FEED__KIND__TEST; kind++)
		names[kind] = record_kind_name(kind);
	*(uint32_t *)given->place &= ~(1U << choice_of(reading, given, names, ARRAY_SIZE(names)));
}

static void read_kinds(struct config_reading *reading, const struct key_value *given)
{
	*(uint32_t *)given->place = (1U << FEED__KIND__TEST) - 1;
	read_some(reading, given, read_kind);
}

static void read_count(struct config_reading *reading, const struct key_value *given, uint32_t most)
{
	uint64_t count;

	if (number_of(reading, given, 1, most, &count))
		*(uint32_t *)given->place = (uint32_t)count;
}

static void read_batch(struct config_reading *reading, const struct key_value *given)
{
	read_count(reading, given, BATCH_MOST);
}

static void read_keep(struct config_reading *reading, const struct key_value *given)
{
	read_count(reading, given, KEEP_MOST);
}

static void read_timeout(struct config_reading *reading, const struct key_value *given)
{
	uint64_t milliseconds;

	if (duration_of(reading, given, TIMEOUT_MOST_MS, &milliseconds))
		*(uint32_t *)given->place = (uint32_t)milliseconds;
}

static void read_max_size(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);
	uint64_t bytes = 0;

	if (text && (strcmp(text, "0") == 0 || (size_parse(text, &bytes) && bytes >= FILE_BYTES_LEAST)))
		*(uint64_t *)given->place = bytes;
	else if (text)
		refuse_value(reading, given->node,
			     "%s has to be a size of 1K or more, such as 100M, or 0 never to rotate",
			     given->name);
}

static void read_max_message(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);
	uint64_t bytes = 0;

	if (text && size_parse(text, &bytes) && bytes)
		*(uint64_t *)given->place = bytes;
	else if (text)
		refuse_value(reading, given->node, "%s has to be a size, such as 64K", given->name);
}

static void read_facility(struct config_reading *reading, const struct key_value *given)
{
	static const char *const names[] = {
		"kern",	  "user",   "mail",	"daemon", "auth",   "syslog", "lpr",	"news",
		"uucp",	  "cron",   "authpriv", "ftp",	  "ntp",    "audit",  "alert",	"clock",
		"local0", "local1", "local2",	"local3", "local4", "local5", "local6", "local7",
	};

	*(uint8_t *)given->place = (uint8_t)choice_of(reading, given, names, ARRAY_SIZE(names));
}

static bool has_control(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((uint8_t)text.data[i] < ' ' || text.data[i] == '\x7f')
			return true;
	return false;
}

/* It may end up in a header. */
void read_line(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);

	if (text && has_control(given->node->text))
		refuse_value(reading, given->node, "%s has a line break or a control character", given->name);
	else
		*(const char **)given->place = text;
}

static void read_pairs(struct config_reading *reading, const struct key_value *given)
{
	const struct node *pairs = given->node;
	pair_list *list = given->place;

	if ((pairs->kind != NODE_NULL && pairs->kind != NODE_MAPPING) ||
	    pairs->children.count / 2 > LIST_MOST) {
		refuse_value(reading, pairs, "%s has to be a mapping of at most %d names to texts",
			     given->name, LIST_MOST);
		return;
	}
	for (size_t i = 0; i < pairs->children.count; i += 2) {
		struct setting_pair pair = { 0 };

		read_line(reading, &(struct key_value){ NULL, given->name, pairs->children.items[i],
							(void *)&pair.key });
		read_line(reading, &(struct key_value){ NULL, given->name, pairs->children.items[i + 1],
							(void *)&pair.value });
		if (!pair.key || !pair.value)
			continue;
		VEC_EACH(earlier, list)
			if (strcasecmp(earlier->key, pair.key) == 0)
				refuse_value(reading, pairs->children.items[i], "'%s' is given twice",
					     pair.key);
		VEC_PUSH(reading->arena, list, pair);
	}
}

static void read_brokers(struct config_reading *reading, const struct key_value *given)
{
	AUTO(buf_free) struct buf joined = { 0 };
	const char *broker = NULL;

	if (given->node->kind != NODE_SEQUENCE) {
		read_line(reading, given);
		return;
	}
	VEC_EACH(item, &given->node->children) {
		read_line(reading, &(struct key_value){ NULL, given->name, *item, (void *)&broker });
		buf_printf(&joined, "%s%s", joined.len ? "," : "", broker ?: "");
	}
	*(const char **)given->place = joined.len ? arena_str(reading->arena, buf_str(&joined)).data : NULL;
}

static void read_file_name(struct config_reading *reading, const struct key_value *given)
{
	*(const char **)given->place = path_of(reading, given);
}

static const struct setting tls_keys[] = {
	KEY("ca_file", read_file_name, tls.ca_file),	 KEY("ca_folder", read_file_name, tls.ca_folder),
	KEY("cert_file", read_file_name, tls.cert_file), KEY("key_file", read_file_name, tls.key_file),
	KEY("insecure", read_flag, tls.is_insecure),	 { 0 },
};

static const struct setting exporter_keys[] = {
	WHOLE("type", read_nothing),
	KEY("name", read_name, name),
	WHOLE("format", read_format),
	KEY("priority", read_least_priority, filter.left_priorities),
	KEY("tags", read_tags, filter.tags),
	KEY("exclude_tags", read_tags, filter.left_tags),
	KEY("outcomes", read_outcomes, filter.outcomes),
	KEY("kinds", read_kinds, filter.left_kinds),
	KEY("batch", read_batch, batch),
	KEY("timeout", read_timeout, timeout_ms),
	KEY("path", read_file_name, path),
	KEY("max_size", read_max_size, max_size),
	KEY("keep", read_keep, keep),
	KEY("command", read_text, command),
	KEY("keep_alive", read_flag, keeps_alive),
	KEY("url", read_line, url),
	KEY("proxy", read_line, proxy),
	{ "tls", read_section, 0, tls_keys },
	KEY("token_file", read_file_name, token_file),
	KEY("username", read_line, username),
	KEY("password_file", read_file_name, password_file),
	KEY("headers", read_pairs, headers),
	KEY("user_agent", read_line, user_agent),
	KEY("gzip", read_flag, compresses),
	KEY("facility", read_facility, facility),
	KEY("max_message", read_max_message, max_message),
	KEY("index", read_line, index),
	KEY("source_type", read_line, source_type),
	KEY("brokers", read_brokers, brokers),
	KEY("topic", read_line, topic),
	KEY("properties", read_pairs, properties),
	{ 0 },
};

/* The keys that only some types take, and those of them that need it. */
static const struct {
	const char *key;
	uint32_t takers, needers;
} special_keys[] = {
	{ "path", SINK(FILE) | SINK(JOURNALD), SINK(FILE) },
	{ "max_size", SINK(FILE), 0 },
	{ "keep", SINK(FILE), 0 },
	{ "command", SINK(PROGRAM), SINK(PROGRAM) },
	{ "keep_alive", SINK(PROGRAM), 0 },
	{ "url", SINKS_HTTP | SINK(SYSLOG), SINKS_HTTP | SINK(SYSLOG) },
	{ "proxy", SINKS_REMOTE, 0 },
	{ "tls", SINKS_REMOTE, 0 },
	{ "token_file", SINKS_HTTP | SINK(KAFKA), 0 },
	{ "username", SINKS_HTTP | SINK(KAFKA), 0 },
	{ "password_file", SINKS_HTTP | SINK(KAFKA), 0 },
	{ "headers", SINKS_HTTP | SINK(KAFKA), 0 },
	{ "user_agent", SINKS_HTTP, 0 },
	{ "gzip", SINKS_HTTP | SINK(KAFKA), 0 },
	{ "facility", SINK(SYSLOG) | SINK(JOURNALD), 0 },
	{ "max_message", SINK(SYSLOG), 0 },
	{ "index", SINK(SPLUNK) | SINK(ELASTICSEARCH) | SINK(OPENSEARCH), 0 },
	{ "source_type", SINK(SPLUNK), 0 },
	{ "brokers", SINK(KAFKA), SINK(KAFKA) },
	{ "topic", SINK(KAFKA), SINK(KAFKA) },
	{ "properties", SINK(KAFKA), 0 },
};

static void check_special_keys(struct config_reading *reading, const struct node *entry, enum sink_kind kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++) {
		const struct node *value = mapping_get(entry, special_keys[i].key);

		if (value && !(special_keys[i].takers >> kind & 1))
			refuse_value(reading, value, "an exporter of the type %s has no use for '%s'",
				     sink_name(kind), special_keys[i].key);
		if (!value && special_keys[i].needers >> kind & 1)
			refuse_value(reading, entry, "an exporter of the type %s needs the key '%s'",
				     sink_name(kind), special_keys[i].key);
	}
}

static bool is_taken(const struct feed_settings *feed, const char *name)
{
	VEC_EACH(other, &feed->exporters)
		if (strcmp(other->name, name) == 0)
			return true;
	return false;
}

void add_exporter(struct config_reading *reading, const struct node *entry, struct exporter_settings exporter)
{
	struct config *config = reading->config;

	for (size_t count = 1; !exporter.name; count++) {
		const char *name =
			count > 1 ? arena_printf(reading->arena, "%s-%zu", sink_name(exporter.kind), count)
				  : sink_name(exporter.kind);

		exporter.name = is_taken(&config->feed, name) ? NULL : name;
	}
	if (is_taken(&config->feed, exporter.name))
		refuse_value(reading, entry, "an earlier exporter has the name '%s'", exporter.name);
	VEC_EACH(other, &config->feed.exporters)
		if (exporter.kind == SINK_FILE && other->kind == SINK_FILE &&
		    strcmp(other->path, exporter.path) == 0)
			refuse_value(reading, entry, "the exporter '%s' writes the same file", other->name);
	if (config->feed.exporters.count == EXPORTERS_MOST) {
		refuse_value(reading, entry, "there are at most %d exporters", EXPORTERS_MOST);
		return;
	}
	exporter.where = origin_locate(origin_of(entry));
	exporter.where.snippet = (struct str){ 0 };
	VEC_PUSH(reading->arena, &config->feed.exporters, exporter);
}

static void read_exporter(struct config_reading *reading, const struct key_value *given)
{
	const struct node *entry = given->node;
	const struct node *type = entry->kind == NODE_MAPPING ? mapping_get(entry, "type") : NULL;
	const size_t errors = reading->reporter.errors;
	struct exporter_settings exporter = { 0 };

	if (entry->kind == NODE_MAPPING && !check_keys(reading, given, exporter_keys))
		return;
	if (!type) {
		refuse_value(reading, entry,
			     "an exporter is a mapping with a type, such as {type: http, url: URL}");
		return;
	}
	read_type(reading, &(struct key_value){ NULL, "exporters.type", type, &exporter });
	if (reading->reporter.errors == errors)
		check_special_keys(reading, entry, exporter.kind);
	if (reading->reporter.errors != errors ||
	    !read_mapping(reading, &(struct key_value){ NULL, given->name, entry, &exporter }, exporter_keys))
		return;
	exporter.style.flattens_keys =
		exporter.kind == SINK_ELASTICSEARCH || exporter.kind == SINK_OPENSEARCH;
	add_exporter(reading, entry, exporter);
}

void read_exporters(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_exporter);
}
