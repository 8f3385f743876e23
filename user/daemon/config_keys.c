/* The keys of a configuration. A section's keys have their places in struct config, like those at the top. */
#include "daemon/config_reading.h"
#include "lang/profile.h"

#include <arpa/inet.h>
#include <math.h>

#define KEY(key, read, member) { key, read, offsetof(struct config, member), NULL }
#define WHOLE(key, read) { key, read, 0, NULL }
#define SECTION(key, settings) { key, read_section, 0, settings }
#define IGNORED(key) WHOLE(key, read_ignored)

enum {
	POLICY_MEMORY_LEAST = 1 << 20,
	POLICY_MEMORY_MOST = 1 << 30,
};

static bool is_on(struct config_reading *reading, const struct key_value *given)
{
	bool value = false;

	return expect_bool(&reading->reporter, given->node, given->name, &value) && value;
}

static void read_version(struct config_reading *reading, const struct key_value *given)
{
	if (!str_is(given->node->text, "1"))
		refuse_value(reading, given->node, "this picket reads only 'version: 1'");
}

void read_priority(struct config_reading *reading, const struct key_value *given)
{
	const char *names[PRIORITY_COUNT];
	enum priority *priority = given->place;

	for (enum priority each = 0; each < PRIORITY_COUNT; each++)
		names[each] = priority_name(each);
	*priority = str_is_folded(given->node->text, "info")
			    ? PRIORITY_INFORMATIONAL
			    : (enum priority)choice_of(reading, given, names, PRIORITY_COUNT);
}

static void read_log_level(struct config_reading *reading, const struct key_value *given)
{
	enum priority level;
	struct key_value as_priority = *given;

	as_priority.place = &level;
	read_priority(reading, &as_priority);
	reading->config->verbose = level == PRIORITY_DEBUG;
	if (level < PRIORITY_INFORMATIONAL)
		read_ignored(reading, given);
}

static void read_rule_matching(struct config_reading *reading, const struct key_value *given)
{
	static const char *const names[] = { "first", "all" };

	reading->config->matches_all = choice_of(reading, given, names, ARRAY_SIZE(names)) == 1;
}

static void read_backend(struct config_reading *reading, const struct key_value *given)
{
	const char *names[BACKEND_COUNT + 1] = { [BACKEND_COUNT] = "auto" };

	for (enum backend each = 0; each < BACKEND_COUNT; each++)
		names[each] = backend_name(each);

	const size_t choice = choice_of(reading, given, names, ARRAY_SIZE(names));

	reading->config->backend = choice < BACKEND_COUNT ? (enum backend)choice : BACKEND_COUNT;
}

static void read_max_sandboxes(struct config_reading *reading, const struct key_value *given)
{
	uint64_t count;

	if (number_of(reading, given, 1, CONFIG_SANDBOXES_MOST, &count))
		reading->config->max_sandboxes = (uint32_t)count;
}

static void read_policy_memory(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);
	uint64_t bytes = 0;

	reading->config->fixes_policy_memory = true;
	if (text && size_parse(text, &bytes) && bytes >= POLICY_MEMORY_LEAST && bytes <= POLICY_MEMORY_MOST)
		reading->config->policy_memory = (uint32_t)bytes;
	else if (text)
		refuse_value(reading, given->node,
			     "policy_memory has to be a size from 1M to 1G, such as 32M");
}

/* Only `enabled` counts in the section of an output that picket lacks, so a misspelling of it must not pass.
 */
static void read_absent_switch(struct config_reading *reading, const struct key_value *given)
{
	if (is_on(reading, given))
		refuse_value(reading, given->node,
			     "picket does not have %.*s; use http_output or an exporter",
			     (int)strcspn(given->name, "."), given->name);
}

static void read_old_rules_file(struct config_reading *reading, const struct key_value *given)
{
	refuse_value(reading, given->node, "the key 'rules_file' is now called 'rules_files'");
}

/* Falco has had this section, and an old file has it switched off. */
static void read_grpc(struct config_reading *reading, const struct key_value *given)
{
	const struct node *enabled =
		given->node->kind == NODE_MAPPING ? mapping_get(given->node, "enabled") : NULL;

	if (enabled)
		read_absent_switch(reading, &(struct key_value){ .name = given->name, .node = enabled });
	read_ignored(reading, given);
}

struct file_output {
	bool enabled, keep_alive;
	const char *filename;
};

void read_optional_path(struct config_reading *reading, const struct key_value *given)
{
	if (given->node->text.len || given->node->children.count)
		*(const char **)given->place = path_of(reading, given);
}

static const struct setting file_settings[] = {
	{ "enabled", read_flag, offsetof(struct file_output, enabled), NULL },
	{ "keep_alive", read_flag, offsetof(struct file_output, keep_alive), NULL },
	{ "filename", read_optional_path, offsetof(struct file_output, filename), NULL },
	{ 0 },
};

static void read_file_output(struct config_reading *reading, const struct key_value *given)
{
	struct output_settings *outputs = &reading->config->outputs;
	struct file_output file = { 0 };

	if (!read_mapping(reading,
			  &(struct key_value){ .name = given->name, .node = given->node, .place = &file },
			  file_settings))
		return;
	if (file.enabled && !file.filename)
		refuse_value(reading, given->node, "file_output is enabled, and needs the key 'filename'");
	if (file.filename && !mapping_get(given->node, "enabled"))
		report(&reading->reporter, CODE_WEAK_RULE, origin_of(given->node),
		       "file_output writes nothing without 'enabled: true'");
	outputs->file = file.enabled ? file.filename : NULL;
	outputs->keeps_file_open = file.keep_alive;
}

static void read_address(struct config_reading *reading, const struct key_value *given)
{
	const char *text = text_of(reading, given);
	struct in6_addr address;

	if (text && (inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1))
		reading->config->http.address = text;
	else if (text)
		refuse_value(reading, given->node,
			     "%s has to be an address in numbers, such as 127.0.0.1 or ::1, with no port",
			     given->name);
}

static void read_port(struct config_reading *reading, const struct key_value *given)
{
	uint64_t port;

	if (number_of(reading, given, 0, UINT16_MAX, &port))
		reading->config->http.port = (uint16_t)port;
	reading->config->http.port_is_given = true;
}

static void read_health_path(struct config_reading *reading, const struct key_value *given)
{
	const char *path = text_of(reading, given);

	if (path && (*path != '/' || strcmp(path, "/metrics") == 0 || strcmp(path, "/versions") == 0))
		refuse_value(reading, given->node,
			     "%s has to start with '/', and be neither /metrics nor /versions", given->name);
	else if (path)
		reading->config->http.health_path = path;
}

static void read_metrics_switch(struct config_reading *reading, const struct key_value *given)
{
	if (!is_on(reading, given))
		reading->config->http.has_metrics = false;
}

static void read_ssl(struct config_reading *reading, const struct key_value *given)
{
	if (is_on(reading, given) && reading->config->http.enabled)
		refuse_value(reading, given->node,
			     "picket serves only plain HTTP; keep it on loopback, behind a proxy for TLS");
}

static void read_amount(struct config_reading *reading, const struct key_value *given, double most,
			const char *wanted)
{
	const struct str text = given->node->text;
	char *end;
	const double amount = strtod(text.data, &end);

	if (text.len && end == text.data + text.len && isfinite(amount) && amount >= 0 && amount <= most)
		*(double *)given->place = amount;
	else
		refuse_value(reading, given->node, "%s has to be a number %s, such as 0.5", given->name,
			     wanted);
}

static void read_share(struct config_reading *reading, const struct key_value *given)
{
	read_amount(reading, given, 1, "from 0 to 1");
}

static void read_rate(struct config_reading *reading, const struct key_value *given)
{
	read_amount(reading, given, HUGE_VAL, "that is not negative");
}

static void read_drop_action(struct config_reading *reading, const struct key_value *given)
{
	static const char *const names[] = { "log", "alert", "exit", "ignore" };
	struct drop_settings *drops = &reading->config->drops;
	bool *const flags[] = { &drops->logs, &drops->alerts, &drops->exits };
	const size_t action = choice_of(reading, given, names, ARRAY_SIZE(names));

	if (action < ARRAY_SIZE(flags))
		*flags[action] = true;
}

static void read_drop_actions(struct config_reading *reading, const struct key_value *given)
{
	reading->config->drops.logs = false;
	reading->config->drops.alerts = false;
	read_each(reading, given, read_drop_action);
}

static const struct setting stdout_settings[] = { KEY("enabled", read_flag, outputs.to_stdout), { 0 } };
static const struct setting syslog_settings[] = { KEY("enabled", read_flag, outputs.to_syslog), { 0 } };

static const struct setting webserver_settings[] = {
	KEY("enabled", read_flag, http.enabled),
	WHOLE("listen_address", read_address),
	WHOLE("listen_port", read_port),
	WHOLE("k8s_healthz_endpoint", read_health_path),
	WHOLE("prometheus_metrics_enabled", read_metrics_switch),
	WHOLE("ssl_enabled", read_ssl),
	IGNORED("ssl_certificate"),
	IGNORED("threadiness"),
	{ 0 },
};

static const struct setting metrics_settings[] = {
	WHOLE("enabled", read_metrics_switch),
	IGNORED("interval"),
	IGNORED("output_rule"),
	IGNORED("output_file"),
	IGNORED("rules_counters_enabled"),
	IGNORED("resource_utilization_enabled"),
	IGNORED("state_counters_enabled"),
	IGNORED("kernel_event_counters_enabled"),
	IGNORED("kernel_event_counters_per_cpu_enabled"),
	IGNORED("kernel_iter_event_counters_enabled"),
	IGNORED("libbpf_stats_enabled"),
	IGNORED("plugins_metrics_enabled"),
	IGNORED("jemalloc_stats_enabled"),
	IGNORED("convert_memory_to_mb"),
	IGNORED("include_empty_values"),
	{ 0 },
};

static const struct setting drop_settings[] = {
	KEY("threshold", read_share, drops.threshold),
	WHOLE("actions", read_drop_actions),
	KEY("rate", read_rate, drops.rate),
	KEY("max_burst", read_rate, drops.max_burst),
	IGNORED("simulate_drops"),
	{ 0 },
};

static const struct setting anomaly_keys[] = {
	KEY("report", read_flag, anomalies.reports_all),
	KEY("count_syscalls", read_flag, anomalies.counts_calls),
	{ 0 },
};

const struct setting top_settings[] = {
	WHOLE("version", read_version),
	WHOLE("config_files", read_nothing),
	KEY("watch_config_files", read_flag, watches_files),
	KEY("rules_files", read_rules_files, rules_files),
	KEY("rules", read_rules, rules),
	KEY("priority", read_priority, priority),
	WHOLE("rule_matching", read_rule_matching),
	WHOLE("append_output", read_append_output),

	KEY("mode", read_mode, mode),
	KEY("scope", read_text, scope),
	WHOLE("backend", read_backend),
	WHOLE("max_sandboxes", read_max_sandboxes),
	WHOLE("policy_memory", read_policy_memory),
	SECTION("mask", mask_settings),

	KEY("json_output", read_flag, outputs.json),
	KEY("json_include_output_property", read_opposite, outputs.style.omits_output),
	KEY("json_include_output_fields_property", read_opposite, outputs.style.omits_fields),
	KEY("json_include_tags_property", read_opposite, outputs.style.omits_tags),
	KEY("json_include_message_property", read_flag, outputs.style.adds_message),
	KEY("time_format_iso_8601", read_flag, outputs.style.iso_time),
	SECTION("stdout_output", stdout_settings),
	SECTION("syslog_output", syslog_settings),
	{ "file_output", read_file_output, 0, file_settings },
	SECTION("webserver", webserver_settings),
	SECTION("metrics", metrics_settings),
	KEY("log_stderr", read_flag, outputs.logs_to_stderr),
	KEY("log_syslog", read_flag, outputs.logs_to_syslog),
	WHOLE("log_level", read_log_level),
	SECTION("syscall_event_drops", drop_settings),

	/* After the keys of the style, which Falco's outputs take over. */
	WHOLE("exporters", read_exporters),
	{ "http_output", read_http_output, 0, http_output_settings },
	{ "program_output", read_program_output, 0, program_output_settings },
	SECTION("spool", spool_settings),
	SECTION("fold", fold_settings),
	KEY("heartbeat", read_heartbeat, heartbeat_ms),
	KEY("cluster", read_line, cluster),
	KEY("audit_trail", read_trail, trail),
	SECTION("history", history_keys),
	SECTION("anomalies", anomaly_keys),
	SECTION("containers", container_keys),
	SECTION("members", member_keys),
	SECTION("nested", nested_keys),
	WHOLE("sandboxes", read_sandboxes), /* after the keys that the selectors take over */

	WHOLE("grpc", read_grpc),
	WHOLE("grpc_output", read_grpc),
	WHOLE("rules_file", read_old_rules_file),

	IGNORED("engine"),
	IGNORED("capture"),
	IGNORED("plugins"),
	IGNORED("load_plugins"),
	IGNORED("plugins_hostinfo"),
	IGNORED("container_engines"),
	IGNORED("static_fields"),
	IGNORED("base_syscalls"),
	IGNORED("falco_libs"),
	IGNORED("libs_logger"),
	IGNORED("syscall_event_timeouts"),
	IGNORED("buffer_format_base64"),
	IGNORED("buffered_outputs"),
	IGNORED("outputs_queue"),
	IGNORED("output_timeout"),
	{ 0 },
};
