#include "base/escape.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "policy/rules.h"

static const char usage[] =
	"Usage: picket test [OPTION]... FILE...\n"
	"Load rule files in order, and judge the examples written beside each rule.\n"
	"A FILE may be a folder, or 'builtin'. Needs no privileges.\n"
	"\n"
	"      --json           print one JSON object\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits with 0 when every example passes, and with 1 when one fails or the files do not load.\n";

enum option_id {
	OPTION_JSON = 256,
};

static const struct option known[] = {
	{ "rules", required_argument, NULL, 'r' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

struct failure {
	const struct rule *rule;
	const struct example *example;
	size_t number; /* among the rule's examples, from 1 */
	const char *message;
};

struct results {
	size_t passed;
	VEC(struct failure) failures;
	VEC(const char *) untested;
};

static struct results judge_examples(const struct ruleset *set, struct arena *arena)
{
	struct results results = { 0 };

	VEC_EACH(rule, &set->rules) {
		if (!rule->examples.count)
			VEC_PUSH(arena, &results.untested, rule->name);
		for (size_t i = 0; i < rule->examples.count; i++) {
			const struct example *example = &rule->examples.items[i];
			const char *message = example_failure(example, rule->condition, arena);

			if (message)
				VEC_PUSH(arena, &results.failures,
					 (struct failure){ rule, example, i + 1, message });
			else
				results.passed++;
		}
	}
	return results;
}

static void print_results(const struct results *results, size_t rules, struct buf *out)
{
	VEC_EACH(failure, &results->failures) {
		AUTO(buf_free) struct buf line = { 0 };
		const struct example *example = failure->example;

		buf_printf(&line, "%s:%u: FAIL: rule '%s', example %zu", example->where.file,
			   example->where.line, failure->rule->name, failure->number);
		if (example->name)
			buf_printf(&line, " (%s)", example->name);
		buf_printf(&line, ": %s", failure->message);
		buf_add_printable(out, buf_str(&line));
		buf_add_char(out, '\n');
	}
	buf_printf(out, "%zu example%s passed, %zu failed. %zu of %zu rule%s %s no examples.\n",
		   results->passed, results->passed == 1 ? "" : "s", results->failures.count,
		   results->untested.count, rules, rules == 1 ? "" : "s",
		   results->untested.count == 1 ? "has" : "have");
}

static json_t *json_of_failure(const struct failure *failure)
{
	const struct example *example = failure->example;

	return json_pack("{so sI so so sI sb so}", "rule", json_of_text(failure->rule->name), "example",
			 (json_int_t)failure->number, "name", json_of_text(example->name), "file",
			 json_of_text(example->where.file), "line", (json_int_t)example->where.line, "match",
			 example->match, "message", json_of_text(failure->message));
}

static void print_json(const struct results *results, const struct diagnostics *found, bool ok,
		       struct buf *out)
{
	json_t *diagnostics = json_array();
	json_t *failures = json_array();
	json_t *untested = json_array();

	VEC_EACH(diagnostic, &found->list)
		json_array_append_new(diagnostics, json_of_diagnostic(diagnostic));
	VEC_EACH(failure, &results->failures)
		json_array_append_new(failures, json_of_failure(failure));
	VEC_EACH(name, &results->untested)
		json_array_append_new(untested, json_of_text(*name));
	buf_add_json_line(out, json_pack("{sb sI so so so}", "ok", ok, "passed", (json_int_t)results->passed,
					 "failures", failures, "rules_without_examples", untested,
					 "diagnostics", diagnostics));
}

static int test(struct rule_sources *sources, bool json)
{
	AUTO(rules_free) struct rules rules = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	const bool loaded = rules_load(&rules, sources) == 0;
	const struct results results =
		loaded ? judge_examples(&rules.set, &sources->arena) : (struct results){ 0 };
	const bool ok = loaded && !results.failures.count;

	if (json) {
		print_json(&results, &rules.diagnostics, ok, &out);
	} else {
		VEC_EACH(diagnostic, &rules.diagnostics.list)
			diagnostic_format(diagnostic, &out);
		write_all(STDERR_FILENO, buf_str(&out));
		buf_cut(&out, 0);
		if (loaded)
			print_results(&results, rules.set.rules.count, &out);
	}
	return finish_with(buf_str(&out), ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

int command_test(int argc, char **argv)
{
	AUTO(rule_sources_free) struct rule_sources sources = { 0 };
	bool json = false;

	/* With the leading "-", a file comes as option 1, so that files keep their order among -r options. */
	for (int id; (id = getopt_long(argc, argv, "-:r:h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id == 1 || id == 'r')
			VEC_PUSH(&sources.arena, &sources.files, optarg);
		else if (id == OPTION_JSON)
			json = true;
		else if (complain_of_option("test", id, argv, known) < 0)
			return EXIT_USAGE;
	}
	while (optind < argc)
		VEC_PUSH(&sources.arena, &sources.files, argv[optind++]);
	if (sources.files.count)
		return test(&sources, json);
	log_line("no file to test; see 'picket test --help'");
	return EXIT_USAGE;
}
