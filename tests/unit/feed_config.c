#include "support/records.h"
#include "unit/daemon_support.h"

static void assert_refused(const char *text, const char *part)
{
	assert_error(CONFIGURE(text)->loaded, part);
}

Test(feed_config, a_mistake_is_located)
{
	static const char *const cases[][2] = {
		{ "exporters: [{type: htp}]", "picket.yaml:1:20" },
		{ "exporters: [{url: x}]", "a mapping with a type" },
		{ "exporters: [{type: http}]", "needs the key 'url'" },
		{ "exporters: [{type: http, ulr: x}]", "did you mean 'url'" },
		{ "exporters: [{type: stdout, url: x}]", "has no use for 'url'" },
		{ "exporters: [{type: stdout, format: otlp}]", "cannot carry the format otlp" },
		{ "exporters: [{type: stdout, name: ../a}]", "letters, digits" },
		{ "exporters: [{type: stdout}, {type: stdout, name: stdout}]",
		  "an earlier exporter has the name" },
		{ "exporters: [{type: file, path: a}, {type: file, path: a}]", "writes the same file" },
		{ "exporters: [{type: stdout, tags: []}]", "is empty" },
		{ "exporters: [{type: stdout, outcomes: [deny]}]", "denied" },
		{ "exporters: [{type: stdout, batch: 0}]", "exporters.batch" },
		{ "exporters: [{type: http, url: x, headers: {A: \"b\\r\\nC: d\"}}]", "control character" },
		{ "spool: {max: 10K}", "from 1M to 16G" },
		{ "heartbeat: often", "has to be a time" },
		{ "audit_trail: true", "only to exporters" },
		{ "http_output: {enabled: true, url: ''}", "needs the key 'url'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
	assert_refused(textf("exporters: [%s]", repeated("{type: stdout},", EXPORTERS_MOST + 1)),
		       "at most 32");
}

Test(feed_config, no_error_quotes_a_line_that_may_hold_a_credential)
{
	static const char *const texts[] = {
		"exporters: [{type: http, url: 'https://u:hunter2@h/', bach: 1}]",
		"exporters: [{type: http, url: h, headers: {X-Key: hunter2}, batch: 0}]",
		"exporters: [{type: http, url: h, headers: {X-Key: hunter2}",
		"exporters: [{type: http, url:https://u:hunter2@h/}]",
		"http_output: {url: 'https://h/hunter2'}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const struct loaded *loaded = CONFIGURE(texts[i])->loaded;
		AUTO(buf_free) struct buf shown = { 0 };

		VEC_EACH(one, &loaded->diagnostics.list)
			diagnostic_format(one, &shown);
		assert_has(buf_str(&shown).data, "picket.yaml:");
		assert_lacks(shown.data, "hunter2");
	}
}

Test(feed_config, falcos_outputs_are_exporters)
{
	const struct config *config = CONFIG_OF(
		"json_output: true\njson_include_tags_property: false\n"
		"http_output: {enabled: true, url: 'https://h/', ca_cert: '', ca_bundle: /b, ca_path: /p,\n"
		"  mtls: false, client_cert: /c, compress_uploads: true}\n"
		"program_output: {enabled: true, keep_alive: true, program: cat}\n");
	const struct exporter_settings *http = config->feed.exporters.items;

	cr_assert_eq(config->feed.exporters.count, 2);
	cr_assert(http->format == FORMAT_FALCO && http->style.omits_tags && http->compresses &&
		  http->batch == 1);
	cr_assert_str_eq(http->tls.ca_file, "/b");
	cr_assert(!http->tls.ca_folder && !http->tls.cert_file);
	cr_assert(http[1].kind == SINK_PROGRAM && http[1].keeps_alive);
	cr_assert_eq(
		CONFIG_OF("http_output: {enabled: true, url: 'http://h/'}")->feed.exporters.items->format,
		FORMAT_TEXT);
	cr_assert_eq(CONFIG_OF("http_output: {enabled: false, url: 'http://h/'}")->feed.exporters.count, 0);
}

Test(feed_config, a_filter_holds_back_alerts_and_no_sign_of_life)
{
	static const struct {
		const char *keys;
		bool alert, heartbeat;
	} cases[] = {
		{ "priority: warning", true, true },	   { "priority: error", false, true },
		{ "tags: [other, secrets]", true, true },  { "tags: other", false, true },
		{ "exclude_tags: [other]", true, true },   { "exclude_tags: [secrets]", false, true },
		{ "outcomes: [denied]", true, true },	   { "outcomes: [killed, would_deny]", false, true },
		{ "kinds: [alert, notice]", true, false }, { "kinds: heartbeat", false, true },
	};
	Feed__Record *heartbeat = sample_record("h", "/");

	heartbeat->kind = FEED__KIND__HEARTBEAT;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct record_filter *filter =
			&exporter_of(textf("{type: stdout, %s}", cases[i].keys))->filter;

		cr_assert_eq(record_filter_passes(filter, sample_record("a", "/")), cases[i].alert, "%s",
			     cases[i].keys);
		cr_assert_eq(record_filter_passes(filter, heartbeat), cases[i].heartbeat, "%s",
			     cases[i].keys);
	}
}
