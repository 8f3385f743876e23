#include "daemon/config_reading.h"
#include "policy/builtin.h"

#include <errno.h>

static const struct config defaults = {
	.watches_files = true,
	.priority = PRIORITY_DEBUG,
	.backend = BACKEND_COUNT,
	.max_sandboxes = CONFIG_SANDBOXES_DEFAULT,
	.policy_memory = CONFIG_POLICY_MEMORY_DEFAULT,
	.outputs = { .to_stdout = true, .logs_to_stderr = true, .syslog_socket = SYSLOG_SOCKET },
	.feed = { .spool_bytes = SPOOL_DEFAULT_BYTES,
		  .fold = { .enabled = true, .after = 10, .per_ms = 10000 } },
	.containers = { .enabled = true, .holds = true, .finder.host_root = "/" },
	.heartbeat_ms = 60000,
	.http = { .enabled = true,
		  .address = HTTP_DEFAULT_ADDRESS,
		  .port = HTTP_DEFAULT_PORT,
		  .health_path = "/healthz",
		  .has_metrics = true },
	.drops = { .logs = true, .alerts = true, .threshold = 0.1, .rate = 1.0 / 30, .max_burst = 1 },
};

static const char *const usual_profiles[] = { "none", "baseline", "container", "agent", "offline" };

static const char *lasting(struct config *config, const char *text)
{
	return arena_str(&config->arena, str_of(text)).data;
}

static void take_request(struct config *config, const struct config_request *request)
{
	VEC_EACH(file, &request->rules_files) {
		VEC_PUSH(&config->arena, &config->rules_files, lasting(config, *file));
		if (strcmp(*file, BUILTIN_NAME) != 0)
			watch_list_add(&config->watched, *file);
	}
	if (!config->rules_files.count)
		VEC_PUSH(&config->arena, &config->rules_files, BUILTIN_NAME);
	config->feed.is_spool_named = config->feed.spool_folder;
	/* A daemon with a state folder of its own is not the machine's only one. */
	if (!config->feed.spool_folder)
		config->feed.spool_folder =
			getenv("PICKET_STATE_DIR")
				? arena_printf(&config->arena, "%s/spool", getenv("PICKET_STATE_DIR"))
				: SPOOL_DEFAULT_FOLDER;
	if (request->alerts)
		config->outputs.alerts = lasting(config, request->alerts);
	if (request->scope)
		config->scope = lasting(config, request->scope);
}

static void reading_free(struct config_reading *reading)
{
	buf_free(&reading->ignored);
}

static int load(struct config *config, const struct config_request *request, const struct str *text,
		struct diagnostics *diagnostics)
{
	AUTO(reading_free)
	struct config_reading reading = { .config = config,
					  .arena = &config->arena,
					  .reporter.out = diagnostics };

	*config = defaults;
	config->history = history_defaults;
	config->door = door_defaults();
	for (size_t i = 0; i < ARRAY_SIZE(usual_profiles); i++)
		VEC_PUSH(&config->arena, &config->containers.profiles,
			 { usual_profiles[i], usual_profiles[i] });

	const struct node *root = config_tree(&reading, request, text);

	if (!reading.reporter.errors)
		read_mapping(&reading, &(struct key_value){ .name = "", .node = root, .place = config },
			     top_settings);
	finish_history(&reading, root);
	take_request(config, request);
	/* A message is logged, and the line that it is about may hold a password. */
	for (size_t i = 0; reading.may_hold_credentials && i < diagnostics->list.count; i++)
		diagnostics->list.items[i].where.snippet.len = 0;
	if (reading.ignored.len)
		config->notice =
			arena_printf(&config->arena, "these settings of Falco's have no effect in picket: %s",
				     reading.ignored.data);
	return reading.reporter.errors ? -EINVAL : 0;
}

int config_load(struct config *config, const struct config_request *request, struct diagnostics *diagnostics)
{
	return load(config, request, NULL, diagnostics);
}

int config_load_text(struct config *config, const struct config_request *request, struct str text,
		     struct diagnostics *diagnostics)
{
	return load(config, request, &text, diagnostics);
}

void config_free(struct config *config)
{
	masker_free(&config->masker);
	watch_list_free(&config->watched);
	arena_free(&config->arena);
	*config = (struct config){ 0 };
}
