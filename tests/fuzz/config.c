/* The input is a configuration file. Lines at its start that begin with "-o " are options. */
#include "daemon/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char rule[] = "- {rule: R, desc: d, output: '%proc.name', priority: notice, tags: [a],\n"
			   "   condition: evt.type = execve}\n";

static bool has(struct str text, const char *part)
{
	return text.len && memmem(text.data, text.len, part, strlen(part));
}

/* config_files, or an escape or another encoding that spells it, would read this machine's files. */
static bool may_read_files(struct str text)
{
	return has(text, "config_files") || (has(text, "\\") && has(text, "\"")) ||
	       (text.len && memchr(text.data, '\0', text.len));
}

static struct str take_options(struct str text, struct config_request *request, struct arena *arena)
{
	for (const char *end; str_starts(text, str_of("-o ")) && (end = memchr(text.data, '\n', text.len));) {
		const size_t len = (size_t)(end - text.data);

		VEC_PUSH(arena, &request->settings,
			 arena_str(arena, str_slice(text, strlen("-o "), len)).data);
		text = str_slice(text, len + 1, text.len);
	}
	return text;
}

static bool is_sound(const struct config *config)
{
	VEC_EACH(selector, &config->selectors)
		if (!*selector->pattern || !*selector->profile || !selector->where.line ||
		    (selector->workspace && *selector->workspace != '/') ||
		    (config->mode == MODE_AUDIT && selector->mode != MODE_AUDIT))
			return false;
	return config->rules_files.count && config->priority < PRIORITY_COUNT && config->max_sandboxes &&
	       config->max_sandboxes <= CONFIG_SANDBOXES_MOST &&
	       config->selectors.count <= CONFIG_SELECTORS_MOST && *config->http.address &&
	       *config->http.health_path == '/';
}

static void shape(const struct config *config, struct diagnostics *diagnostics)
{
	AUTO(ruleset_free) struct ruleset set = { 0 };

	if (ruleset_add_text(&set, "rules", str_of(rule), diagnostics) < 0 ||
	    ruleset_finish(&set, diagnostics) < 0)
		abort();
	VEC_EACH(choice, &config->rules)
		if (ruleset_choose(&set, choice, diagnostics) < 0)
			return;
	config_shape_rules(config, &set, diagnostics);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct str input = { size ? (const char *)data : "", size };
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(config_free) struct config config = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf shown = { 0 };
	struct config_request request = { .file = "/dev/null/picket.yaml" };

	if (may_read_files(input))
		return -1;

	const struct str text = take_options(input, &request, &arena);
	const int err = config_load_text(&config, &request, text, &diagnostics);

	if ((err < 0) != (diagnostics.errors > 0) || (!err && !is_sound(&config)))
		abort();
	if (!err)
		shape(&config, &diagnostics);
	VEC_EACH(diagnostic, &diagnostics.list)
		diagnostic_format(diagnostic, &shown);
	return 0;
}
