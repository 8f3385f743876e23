/* The keys of the feed as a whole, and those of Falco's outputs that are exporters here. */
#include "daemon/config_reading.h"
#include "lang/profile.h"

#define KEY(key, read, member) { key, read, offsetof(struct config, member), NULL }
#define WHOLE(key, read) { key, read, 0, NULL }
#define OUTPUT(key, read, member) { key, read, offsetof(struct falco_output, member), NULL }

#define SPOOL_BYTES_MOST (UINT64_C(16) << 30)

enum {
	DAY_MS = 86400000,
	FOLD_AFTER_MOST = 1000000,
};

bool duration_of(struct config_reading *reading, const struct key_value *given, uint64_t most,
		 uint64_t *milliseconds)
{
	const char *text = text_of(reading, given);

	if (text && duration_parse(text, milliseconds) && *milliseconds <= most)
		return true;
	return text && refuse_value(reading, given->node, "%s has to be a time of at most %s, such as 10s",
				    given->name, limit_text(LIMIT_TIME, most, reading->arena));
}

static void read_spool_folder(struct config_reading *reading, const struct key_value *given)
{
	*(const char **)given->place = path_of(reading, given);
}

static void read_spool_size(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);
	uint64_t bytes = 0;

	if (text && size_parse(text, &bytes) && bytes >= SPOOL_BYTES_LEAST && bytes <= SPOOL_BYTES_MOST)
		*(uint64_t *)given->place = bytes;
	else if (text)
		refuse_value(reading, given->node, "%s has to be a size from 1M to 16G, such as 256M",
			     given->name);
}

const struct setting spool_settings[] = {
	KEY("dir", read_spool_folder, feed.spool_folder),
	KEY("max", read_spool_size, feed.spool_bytes),
	{ 0 },
};

static void read_period(struct config_reading *reading, const struct key_value *given)
{
	duration_of(reading, given, DAY_MS, given->place);
}

static void read_fold_after(struct config_reading *reading, const struct key_value *given)
{
	uint64_t count;

	if (number_of(reading, given, 1, FOLD_AFTER_MOST, &count))
		*(uint32_t *)given->place = (uint32_t)count;
}

const struct setting fold_settings[] = {
	KEY("enabled", read_flag, feed.fold.enabled),
	KEY("after", read_fold_after, feed.fold.after),
	KEY("per", read_period, feed.fold.per_ms),
	{ 0 },
};

void read_heartbeat(struct config_reading *reading, const struct key_value *given)
{
	const struct str text = given->node->text;

	if (str_is(text, "0") || str_is_folded(text, "off") || str_is_folded(text, "false"))
		*(uint64_t *)given->place = 0;
	else
		read_period(reading, given);
}

static void read_trail_part(struct config_reading *reading, const struct key_value *given)
{
	const char *names[TRAIL_PARTS];

	for (enum trail_part part = 0; part < TRAIL_PARTS; part++)
		names[part] = trail_part_name(part);
	*(uint32_t *)given->place |= 1U << choice_of(reading, given, names, TRAIL_PARTS) & TRAIL_ALL;
}

void read_trail(struct config_reading *reading, const struct key_value *given)
{
	bool is_part = false;
	bool is_on = false;

	for (enum trail_part part = 0; part < TRAIL_PARTS; part++)
		is_part |= str_is_folded(given->node->text, trail_part_name(part));
	*(uint32_t *)given->place = 0;
	if (is_part || given->node->kind == NODE_SEQUENCE)
		read_each(reading, given, read_trail_part);
	else if (expect_bool(&reading->reporter, given->node, given->name, &is_on) && is_on)
		*(uint32_t *)given->place = TRAIL_ALL;
	if (*(uint32_t *)given->place && !reading->config->feed.exporters.count)
		refuse_value(reading, given->node,
			     "the audit trail goes only to exporters, and there is none");
}

struct falco_output {
	bool enabled, mtls;
	const char *ca_bundle;
	struct exporter_settings exporter;
};

/* Falco's stock file has empty texts. */
static void read_optional_line(struct config_reading *reading, const struct key_value *given)
{
	if (given->node->text.len || given->node->children.count)
		read_line(reading, given);
}

static void read_program(struct config_reading *reading, const struct key_value *given)
{
	if (given->node->text.len || given->node->children.count)
		read_text(reading, given);
}

const struct setting http_output_settings[] = {
	OUTPUT("enabled", read_flag, enabled),
	OUTPUT("url", read_optional_line, exporter.url),
	OUTPUT("user_agent", read_optional_line, exporter.user_agent),
	OUTPUT("insecure", read_flag, exporter.tls.is_insecure),
	OUTPUT("ca_cert", read_optional_path, exporter.tls.ca_file),
	OUTPUT("ca_bundle", read_optional_path, ca_bundle),
	OUTPUT("ca_path", read_optional_path, exporter.tls.ca_folder),
	OUTPUT("mtls", read_flag, mtls),
	OUTPUT("client_cert", read_optional_path, exporter.tls.cert_file),
	OUTPUT("client_key", read_optional_path, exporter.tls.key_file),
	OUTPUT("compress_uploads", read_flag, exporter.compresses),
	WHOLE("echo", read_nothing),
	WHOLE("keep_alive", read_nothing),
	WHOLE("max_consecutive_timeouts", read_nothing),
	{ 0 },
};

const struct setting program_output_settings[] = {
	OUTPUT("enabled", read_flag, enabled),
	OUTPUT("keep_alive", read_flag, exporter.keeps_alive),
	OUTPUT("program", read_program, exporter.command),
	{ 0 },
};

/* Tells whether it is on. Falco's consumers would show each heartbeat as an alert, so these get none. */
static bool read_falco_output(struct config_reading *reading, const struct key_value *given,
			      enum sink_kind kind, const char *needed, struct falco_output *output)
{
	const struct output_settings *outputs = &reading->config->outputs;
	struct exporter_settings *exporter = &output->exporter;

	*output = (struct falco_output){ .exporter = exporter_defaults(kind) };
	if (!read_mapping(reading,
			  &(struct key_value){ .name = given->name, .node = given->node, .place = output },
			  given->setting->within))
		return false;

	const bool has_destination = exporter->url || exporter->command;

	if (has_destination && !mapping_get(given->node, "enabled"))
		report(&reading->reporter, CODE_WEAK_RULE, origin_of(given->node),
		       "%s sends nothing without 'enabled: true'", given->name);
	if (output->enabled && !has_destination)
		return refuse_value(reading, given->node, "%s is enabled, and needs the key '%s'",
				    given->name, needed);
	exporter->name = given->name;
	exporter->format = outputs->json ? FORMAT_FALCO : FORMAT_TEXT;
	exporter->style = outputs->style;
	exporter->filter.left_kinds = 1U << FEED__KIND__HEARTBEAT;
	return output->enabled;
}

void read_http_output(struct config_reading *reading, const struct key_value *given)
{
	struct falco_output output;
	struct tls_settings *tls = &output.exporter.tls;

	if (!read_falco_output(reading, given, SINK_HTTP, "url", &output))
		return;
	/* As in Falco, the first of the three that is set counts. */
	tls->ca_file = tls->ca_file ?: output.ca_bundle;
	if (tls->ca_file || strncasecmp(output.exporter.url, "https:", strlen("https:")) != 0)
		tls->ca_folder = NULL;
	if (!output.mtls)
		tls->cert_file = tls->key_file = NULL;
	add_exporter(reading, given->node, output.exporter);
}

void read_program_output(struct config_reading *reading, const struct key_value *given)
{
	struct falco_output output;

	if (read_falco_output(reading, given, SINK_PROGRAM, "program", &output))
		add_exporter(reading, given->node, output.exporter);
}
