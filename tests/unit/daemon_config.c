#include "cli/daemon_options.h"
#include "support/child.h"
#include "unit/compile_support.h"
#include "unit/daemon_support.h"

#include <getopt.h>
#include <sys/stat.h>

static bool is_watched(const struct config *config, const char *name)
{
	return table_get(&config->watched.known, str_of(test_path(name)));
}

Test(config, an_empty_file_gives_the_defaults)
{
	const struct config *config = CONFIG_OF("# nothing\n");

	cr_assert_eq(config->rules_files.count, 1);
	cr_assert_str_eq(config->rules_files.items[0], "builtin");
	cr_assert(config->mode == MODE_ENFORCE && config->backend == BACKEND_COUNT && !config->scope);
	cr_assert(config->max_sandboxes == 4096 && config->policy_memory == 32 << 20);
	cr_assert(config->outputs.to_stdout && !config->outputs.to_syslog && !config->outputs.logs_to_syslog);
	cr_assert_str_eq(config->http.address, "127.0.0.1");
	cr_assert(config->http.port == 8765 && !config->http.port_is_given && config->http.has_metrics);
	cr_assert(config->watches_files && !config->notice);
	assert_warning(CONFIGURE("")->loaded, "the file is empty");
}

Test(config, falcos_keys_are_read_and_those_of_its_design_are_named)
{
	const struct config *config = CONFIG_OF(
		"engine: {kind: kmod, anything: '${UNSET}'}\nplugins: []\nwatch_config_files: no\n"
		"priority: WARNING\nrule_matching: all\njson_output: true\ntime_format_iso_8601: true\n"
		"json_include_tags_property: false\njson_include_message_property: true\n"
		"stdout_output: {enabled: false}\nsyslog_output: {enabled: true}\n"
		"file_output: {enabled: true, keep_alive: true, filename: ./events.txt}\n"
		"http_output: {enabled: false, url: ''}\nprogram_output: {enabled: false, program: cat}\n"
		"webserver: {listen_address: '::', listen_port: 0, threadiness: 0, ssl_enabled: false}\n"
		"metrics: {enabled: false, interval: 1h}\nlog_syslog: true\nlog_level: debug\n"
		"syscall_event_drops: {threshold: .5, actions: [exit], max_burst: 3}\n");
	const struct output_settings *outputs = &config->outputs;

	cr_assert(!config->watches_files && config->priority == PRIORITY_WARNING && config->matches_all);
	cr_assert(outputs->json && outputs->style.iso_time && outputs->style.omits_tags &&
		  outputs->style.adds_message);
	cr_assert(!outputs->to_stdout && outputs->to_syslog && outputs->keeps_file_open &&
		  outputs->logs_to_syslog);
	cr_assert_str_eq(outputs->file, test_path("./events.txt"));
	cr_assert(config->http.port == 0 && config->http.port_is_given && !config->http.has_metrics);
	cr_assert(config->drops.exits && !config->drops.logs && config->drops.threshold == 0.5 &&
		  config->verbose);
	assert_has(config->notice, ": webserver.threadiness, metrics.interval, engine, plugins");
}

Test(config, selectors_keep_their_text_and_their_place)
{
	write_file("own.yaml", "extends: agent\n");
	make_folder("rules");

	const struct config *config = CONFIG_OF("sandboxes:\n"
						"  - match: {cgroup: 'agents/**/job-*/'}\n"
						"  - match:\n"
						"      unit: agent@*.service\n"
						"    profile: own.yaml\n"
						"    workspace: work\n"
						"    home: /home/a\n"
						"    mode: audit\n"
						"    labels: {team: a=b, empty: ''}\n"
						"    rules_files: [builtin, rules]\n");
	const struct selector *plain = &config->selectors.items[0];
	const struct selector *full = &config->selectors.items[1];

	cr_assert_str_eq(plain->pattern, "agents/**/job-*/");
	cr_assert_str_eq(plain->profile, "agent");
	cr_assert(plain->kind == SELECTOR_CGROUP && plain->mode == MODE_ENFORCE && !plain->rules_files.count);
	cr_assert(full->kind == SELECTOR_UNIT && full->mode == MODE_AUDIT);
	cr_assert(full->where.line == 4 && full->where.column == 13);
	cr_assert_str_eq(full->profile, test_path("own.yaml"));
	cr_assert_str_eq(full->workspace, test_path("work"));
	cr_assert_str_eq(full->labels.items[0], "team=a=b");
	cr_assert_str_eq(full->rules_files.items[1], test_path("rules"));
	cr_assert(is_watched(config, "picket.yaml") && is_watched(config, "own.yaml") &&
		  is_watched(config, "rules"));
}

Test(config, audit_at_the_top_wins_over_a_selector)
{
	const char *text = "sandboxes: [{match: {unit: a}, mode: enforce}]\n";

	cr_assert_eq(CONFIG_OF(text)->selectors.items[0].mode, MODE_ENFORCE);
	cr_assert_eq(CONFIG_OF(text, "mode=audit")->selectors.items[0].mode, MODE_AUDIT);
}

Test(config, a_fault_has_its_line_and_its_cause)
{
	static const char *const cases[][2] = {
		{ "version: 1\nsandbox: []",
		  ":2:1 ERR_YAML_VALIDATE unknown key 'sandbox'; did you mean 'sandboxes'?" },
		{ "webserver: {listen_prot: 1}",
		  "unknown key 'listen_prot' in webserver; did you mean 'listen_port'?" },
		{ "webserver.enabled: true", "each name goes on a line of its own" },
		{ "webserver:\n  json_output: true", "it belongs at the top" },
		{ "sandboxes:\n- match:\n  cgroup: a", "indent it further" },
		{ "http_output: {enable: true}", "did you mean 'enabled'?" },
		{ "mode: audit\nmode: enforce", "the key 'mode' is already on line 1" },
		{ "mode: adit", "mode is enforce or audit, not 'adit'; did you mean 'audit'?" },
		{ "mode:", "mode has to be a text" },
		{ "version: 2", "only 'version: 1'" },
		{ "json_output: maybe", "json_output has to be true or false" },
		{ "stdout_output: true", "such as {enabled: true}" },
		{ "max_sandboxes: 32769", "from 1 to 32768" },
		{ "policy_memory: 32", "from 1M to 1G" },
		{ "syscall_event_drops: {threshold: 10}", "from 0 to 1" },
		{ "webserver: {listen_address: localhost}", "an address in numbers" },
		{ "webserver: {ssl_enabled: true}", "only plain HTTP" },
		{ "file_output: {enabled: true}", "needs the key 'filename'" },
		{ "grpc_output: {enabled: true}", "does not have grpc_output" },
		{ "rules_files: [gone.yaml]", "gone.yaml: No such file" },
		{ "rules_files: [~/a.yaml]", "no shell word" },
		{ "config_files: [gone.d]", "gone.d: No such file" },
		{ "- rule: R", "a rule file goes after -r" },
		{ "mode: audit\n---\nmode: audit", "one YAML document" },
		{ "scope: ${PICKET_UNSET}/a", "'PICKET_UNSET' is not set" },
		{ "sandboxes: {match: {unit: a}}", "start each entry with '- '" },
		{ "sandboxes: [{profile: none}]", "needs 'match: {cgroup: PATTERN}'" },
		{ "sandboxes: [{match: {unit: a, cgroup: b}}]", "not both" },
		{ "sandboxes: [{match: {unit: a/b}}]", "with no '/'" },
		{ "sandboxes: [{match: {cgroup: a/../b}}]", "cannot have '.' or '..'" },
		{ "sandboxes:\n- match:\n    cgroup: |\n      a\n", "has a line break" },
		{ "sandboxes: [{match: {unit: a}}, {match: {unit: a}}]", "picket.yaml:1 has the same match" },
		{ "sandboxes: [{match: {unit: a}, profile: agnet}]", "did you mean 'agent'?" },
		{ "sandboxes: [{match: {unit: a}, labels: [a=b]}]", "such as {team: search}" },
		{ "append_output: [{extra_output: 'a %proc.nmae'}]", "proc.nmae" },
		{ "append_output: [{extra_fields: ['proc.name x']}]", "the name of one field" },
		{ "append_output: [{extra_fields: [{picket.outcome: allowed}]}]", "picket's own" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(CONFIGURE(cases[i][0])->loaded, cases[i][1]);
}

Test(config, there_are_at_most_256_selectors)
{
	const char *text = "max_sandboxes: 32768\nsandboxes:\n";

	for (int i = 0; i < 256; i++)
		text = textf("%s- match: {unit: u%d}\n", text, i);
	cr_assert_eq(CONFIG_OF(text)->selectors.count, 256);
	assert_error(CONFIGURE(text, "sandboxes[].match.unit=more")->loaded, "at most 256 entries");
}

Test(config, more_files_are_merged_by_their_strategy)
{
	write_file("more/2.yaml", "priority: error\nsandboxes:\n");
	write_file("more/1.yml", "priority: notice\nrules_files: r\nsandboxes: [{match: {unit: b}}]\n");
	write_file("more/3.yaml.bak", "not: read\n");
	write_file("more/r", "");

	const char *own = "priority: info\nrules_files: [builtin]\nsandboxes: [{match: {unit: a}}]\n";
	const struct config *both = CONFIG_OF(textf("%sconfig_files: [more]\n", own));
	const struct config *last =
		CONFIG_OF(textf("%sconfig_files: [{path: more/1.yml, strategy: override}]\n", own));
	const struct config *first =
		CONFIG_OF(textf("%sconfig_files: [{path: more, strategy: add-only}]\n", own));

	cr_assert(both->priority == PRIORITY_ERROR && both->selectors.count == 2);
	cr_assert_str_eq(both->rules_files.items[1], test_path("more/r"));
	cr_assert(is_watched(both, "more") && is_watched(both, "more/1.yml"));
	cr_assert(last->selectors.count == 1 && *last->selectors.items[0].pattern == 'b');
	cr_assert(first->priority == PRIORITY_INFORMATIONAL && first->selectors.count == 1);
	cr_assert_eq(
		CONFIG_OF(own, textf("config_files[]=%s", test_path("more")), "priority=alert")->priority,
		PRIORITY_ALERT);

	write_file("more/4.yaml", "\nconfig_files: [.]\n");

	const struct configured *nested = CONFIGURE("config_files: more\n");

	assert_error(nested->loaded, "more/4.yaml:2:1 ERR_YAML_VALIDATE only the main file");
	cr_assert(is_watched(&nested->config, "more/4.yaml"));
}

Test(config, options_set_keys_and_leave_aliases_alone)
{
	setenv("PICKET_TEAM", "search", 1);

	const struct config *config = CONFIG_OF(
		"sandboxes: [{match: {unit: a}, labels: &l {k: v}}, {match: {unit: b}, labels: *l}]\n",
		"sandboxes[0].labels.k=${PICKET_TEAM} $${x}", "sandboxes[]={match: {cgroup: /c}}",
		"sandboxes[-1].mode=audit", "scope=*a: b", "file_output.enabled=true",
		"file_output.filename=here");

	cr_assert_str_eq(config->selectors.items[0].labels.items[0], "k=search ${x}");
	cr_assert_str_eq(config->selectors.items[1].labels.items[0], "k=v");
	cr_assert_eq(config->selectors.items[2].mode, MODE_AUDIT);
	cr_assert_str_eq(config->scope, "*a: b");
	cr_assert_str_eq(config->outputs.file, "here");
	assert_error(CONFIGURE("", "json_output")->loaded, "-o:1:12 ERR_YAML_VALIDATE write KEY=VALUE");
	assert_error(CONFIGURE("", "json_ouput=true")->loaded, "did you mean 'json_output'?");
	assert_error(CONFIGURE("", "rules[1].a=b")->loaded, "there are 0");
	assert_error(CONFIGURE("mode: audit", "mode.a=b")->loaded, "not a mapping");
}

Test(config, entries_of_rules_are_kept_for_the_top_and_for_each_selector)
{
	const struct config *config = CONFIG_OF(
		"sandboxes: [{match: {unit: a}, rules: [{deny: {tag: x}}]}]\n", "rules[].disable.rule=*a: b");

	cr_assert_eq(config->rules.items[0].kind, CHOICE_DISABLE);
	cr_assert_str_eq(config->rules.items[0].rule, "*a: b");
	cr_assert_str_eq(config->selectors.items[0].rules.items[0].tag, "x");
	assert_error(CONFIGURE("rules: [{disabel: {tag: a}}]")->loaded, "did you mean 'disable'?");
}

Test(config, a_pipe_is_refused_without_waiting_for_it)
{
	cr_assert_eq(mkfifo(test_path("pipe"), 0600), 0);
	assert_error(configure_request(&(struct config_request){ .file = test_path("pipe") })->loaded,
		     "a regular file");
	assert_error(configure_request(&(struct config_request){ .file = test_path("gone") })->loaded,
		     "No such file");
	quiet_config(configure_request(&(struct config_request){ .file = "/dev/null" }));
}

static int parse(struct daemon_options *options, const char *const *argv)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	optind = 0;
	daemon_options_free(options);
	*options = (struct daemon_options){ 0 };
	return daemon_options_parse(options, argc, (char **)argv);
}

Test(config, the_command_line_wins_over_the_file)
{
	AUTO(daemon_options_free) struct daemon_options options = { 0 };
	const char *file = write_file("c.yaml", "rules_files: [gone]\nscope: /a\nbackend: lsm\n");

	cr_assert_eq(parse(&options,
			   ARGS("daemon", "-c", file, "-r", "builtin", "-r", test_path("r"), "--scope", "/b",
				"--backend", "tracepoint", "--alerts", "out", "-o", "json_output=true",
				"-UvL", "-M", "5", "-P", "pid", "-V", "a", "--validate", "b", "--dry-run")),
		     0);

	const struct config *config = quiet_config(configure_request(&options.request));

	cr_assert(config->rules_files.count == 2 && is_watched(config, "r") && config->outputs.json);
	cr_assert_str_eq(config->scope, "/b");
	cr_assert_str_eq(config->outputs.alerts, "out");
	cr_assert_eq(config->backend, BACKEND_TRACEPOINT);
	cr_assert(options.verbose && options.lists_rules && options.dry_run && options.seconds == 5);
	cr_assert_eq(options.validated.count, 2);

	catch_stderr();
	cr_assert_lt(parse(&options, ARGS("daemon", "-M", "5s")), 0);
	cr_assert_lt(parse(&options, ARGS("daemon", "-c", "a", "-c", "b")), 0);
	cr_assert_lt(parse(&options, ARGS("daemon", "-r", "a", "b")), 0);
	cr_assert_lt(parse(&options, ARGS("daemon", "--scope", "")), 0);
	assert_has(read_file("stderr"), "-c is given twice");
}

Test(config, priority_drops_only_rules_that_merely_alert)
{
	struct loaded *loaded =
		LOAD("- {rule: A, desc: d, output: o, condition: evt.type = open, priority: warning}\n"
		     "- {rule: B, desc: d, output: o, condition: evt.type = open, priority: notice}\n"
		     "- {rule: C, desc: d, output: o, condition: evt.type = open, priority: debug,\n"
		     "   action: deny}\n");
	const struct rule *rules = first_rule(loaded);

	cr_assert_eq(config_shape_rules(CONFIG_OF("priority: warning"), &loaded->set, &loaded->diagnostics),
		     0);
	cr_assert(rules[0].enabled && !rules[1].enabled && rules[2].enabled);
}

Test(config, appended_output_reaches_matching_rules_and_outlives_the_configuration)
{
	struct loaded *loaded = LOAD(
		"- {rule: A, desc: d, output: o, condition: evt.type = open, priority: info, tags: [x, y]}\n"
		"- {rule: B, desc: d, output: o, condition: evt.type = open, priority: info, tags: [x]}\n");
	struct configured *configured =
		CONFIGURE("append_output:\n"
			  "- match: {source: syscall, tags: [x, y]}\n"
			  "  extra_output: at %fd.name\n"
			  "  extra_fields: [proc.pname, {who: 'it is %proc.name'}]\n"
			  "- {match: {rule: B}, extra_output: only B}\n"
			  "- {match: {source: k8s_audit}, extra_output: '%ka.verb'}\n");
	AUTO(buf_free) struct buf a = { 0 };
	AUTO(buf_free) struct buf b = { 0 };

	assert_warning(configured->loaded, "only the source 'syscall'");
	cr_assert_eq(config_shape_rules(&configured->config, &loaded->set, &loaded->diagnostics), 0);
	config_free(&configured->config);

	const struct event *event = open_event(compile_loaded(loaded), "/a");

	for (size_t i = 0; i < 2; i++)
		format_falco(alert_record(&(struct alert){ .rule = &loaded->set.rules.items[i],
							   .event = event,
							   .id = "1" },
					  &(struct alert_origin){ 0 }, test_arena()),
			     &(struct framing){ 0 }, i ? &b : &a);
	assert_has(a.data, " at /a\",");
	assert_has(a.data, "\"fd.name\":\"/a\"");
	assert_has(a.data, "\"proc.pname\":\"sh\"");
	assert_has(a.data, "\"who\":\"it is cat\"");
	assert_lacks(a.data, "only B");
	assert_has(b.data, " only B\",");
	assert_lacks(b.data, "who");
}
