#include "base/escape.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/check_profile.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "compile/profile_rules.h"
#include "kernel/proof.h"
#include "kernel/requirements.h"
#include "lang/profile_builtin.h"
#include "policy/builtin.h"
#include "policy/notices.h"
#include "policy/profile_options.h"
#include "policy/rules.h"
#include "policy/saved_extras.h"

#include <errno.h>

static const char usage[] =
	"Usage: picket check [OPTION]... FILE...\n"
	"  or:  picket check [OPTION]... --profile NAME|FILE [FILE]...\n"
	"Load rule files in order, and say for each rule how strongly it holds, and why.\n"
	"A FILE may be a folder, 'builtin', or a profile. Needs no privileges.\n"
	"\n"
	"      --deny RULE      as for 'picket run'\n"
	"      --profile NAME|FILE\n"
	"                       load this profile too, and say how strongly each entry holds; repeatable\n"
	"      --allow-read, --allow-write, --allow-net, --allow-listen, --proxy, --env, --permit,\n"
	"      --user, --workspace\n"
	"                       as for 'picket run'\n"
	"      --no-saved       leave out the entries that 'picket allow --save' has kept\n"
	"      --backend NAME   give the strengths for lsm, fmod_ret or tracepoint. Without it: for the\n"
	"                       backend that 'run' would use here, or for lsm where that cannot be tried\n"
	"      --json           print one JSON object\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits with 0 when the files load, warnings or not, and with 1 when they do not.\n";

enum option_id {
	OPTION_DENY = 256,
	OPTION_BACKEND,
	OPTION_JSON,
	OPTION_NO_SAVED,
};

static const struct option known[] = {
	{ "rules", required_argument, NULL, 'r' },
	{ "deny", required_argument, NULL, OPTION_DENY },
	PROFILE_OPTIONS,
	{ "backend", required_argument, NULL, OPTION_BACKEND },
	{ "no-saved", no_argument, NULL, OPTION_NO_SAVED },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

struct assumption {
	enum backend backend;
	const char *basis;
};

static struct assumption find_backend(enum backend asked)
{
	const struct assumption untried = { BACKEND_LSM, "assumed" };
	AUTO(guard_close) struct guard guard = { 0 };

	if (asked != BACKEND_STRONGEST)
		return (struct assumption){ asked, "as asked" };
	for (enum requirement requirement = 0; requirement < REQUIREMENT_COUNT; requirement++)
		if (!requirement_met(requirement))
			return untried;
	if (guard_open_strongest(&guard, &(struct guard_needs){ 0 }, &(struct guard_needs){ 0 }) < 0)
		return untried;
	return (struct assumption){ guard.backend, "proved here" };
}

struct finding {
	enum strength strength;
	VEC(const char *) reasons;
};

static struct finding finding_of(const struct plan *plan, enum backend backend, struct arena *arena)
{
	const char *why;
	struct finding finding = { .strength = plan_strength(plan, backend, arena, &why) };

	if (*response_text(&plan->rule->response, arena))
		VEC_PUSH(arena, &finding.reasons, response_text(&plan->rule->response, arena));
	if (why)
		VEC_PUSH(arena, &finding.reasons, why);
	if (plan_caveat(plan, backend))
		VEC_PUSH(arena, &finding.reasons, plan_caveat(plan, backend));
	VEC_EACH(gap, &plan->gaps) {
		const char *text = gap_text(gap, arena);

		if (!why || strcmp(text, why) != 0)
			VEC_PUSH(arena, &finding.reasons, text);
	}
	return finding;
}

/* --deny without a file names a built-in rule, as for `run`. */
static bool names_rules(const struct rule_sources *sources)
{
	return sources->files.count || sources->denied.count;
}

static void print_rules(const struct policy *policy, enum backend backend, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t enabled = 0;

	buf_printf(out, "%-6s  %-19s  %s\n", "ACTION", "IF ENFORCED", "RULE");
	VEC_EACH(plan, &policy->plans) {
		const struct finding finding = finding_of(plan, backend, &arena);

		enabled += plan->rule->enabled;
		buf_printf(out, "%-6s  %-19s  ",
			   plan->rule->enabled ? action_name(plan->rule->response.action) : "off",
			   strength_name(finding.strength));
		buf_add_printable(out, str_of(plan->rule->name));
		buf_add_char(out, '\n');
		VEC_EACH(reason, &finding.reasons) {
			buf_printf(out, "%31s- ", "");
			buf_add_printable(out, str_of(*reason));
			buf_add_char(out, '\n');
		}
	}
	buf_printf(out, "Loaded %zu rule%s, %zu enabled. ", policy->plans.count,
		   policy->plans.count == 1 ? "" : "s", enabled);
}

static void print_text(const struct rules *rules, const struct rule_sources *sources,
		       struct assumption assumption, struct buf *out)
{
	if (sources->profile.names.count)
		print_profile(&rules->profile, assumption.backend, out);
	if (sources->profile.names.count && names_rules(sources))
		buf_add_char(out, '\n');
	if (names_rules(sources))
		print_rules(&rules->policy, assumption.backend, out);
	buf_printf(out, "Strengths are for the %s backend (%s).\n", backend_name(assumption.backend),
		   assumption.basis);
	if (backend_caveat(assumption.backend))
		buf_printf(out, "That backend is %s.\n", backend_caveat(assumption.backend));
}

static json_t *json_of_plan(const struct plan *plan, enum backend backend)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct finding finding = finding_of(plan, backend, &arena);
	const struct rule *rule = plan->rule;
	json_t *reasons = json_array();

	VEC_EACH(reason, &finding.reasons)
		json_array_append_new(reasons, json_of_text(*reason));
	return json_pack("{so so sI sb ss ss so}", "rule", json_of_text(rule->name), "file",
			 json_of_text(rule->where.file), "line", (json_int_t)rule->where.line, "enabled",
			 rule->enabled, "action", action_name(rule->response.action), "strength",
			 strength_name(finding.strength), "reasons", reasons);
}

static void print_json(const struct rules *rules, const char *profile, bool loaded,
		       struct assumption assumption, struct buf *out)
{
	json_t *diagnostics = json_array();
	json_t *plans = json_array();

	VEC_EACH(diagnostic, &rules->diagnostics.list)
		json_array_append_new(diagnostics, json_of_diagnostic(diagnostic));
	for (size_t i = 0; loaded && i < rules->policy.plans.count; i++)
		json_array_append_new(plans, json_of_plan(&rules->policy.plans.items[i], assumption.backend));
	buf_add_json_line(out, json_pack("{sb so so ss? so so so}", "ok", loaded, "backend",
					 json_of_text(loaded ? backend_name(assumption.backend) : NULL),
					 "backend_basis", json_of_text(assumption.basis), "backend_caveat",
					 backend_caveat(assumption.backend), "diagnostics", diagnostics,
					 "rules", plans, "profile",
					 loaded && profile ? json_of_profile(profile, &rules->profile,
									     assumption.backend)
							   : json_null()));
}

/* NULL if there is no profile. */
static const char *profile_name(const struct rule_sources *sources, struct arena *arena)
{
	const char *all = NULL;

	VEC_EACH(name, &sources->profile.names)
		all = all ? arena_printf(arena, "%s, %s", all, *name) : *name;
	return all;
}

static int load(struct rules *rules, const struct rule_sources *sources)
{
	if (names_rules(sources))
		return rules_load(rules, sources);
	if (profile_load(&rules->profile, &sources->profile, &rules->diagnostics) < 0)
		return -EINVAL;
	return call_filters_compile(&rules->filters, &rules->profile.privileges, &rules->diagnostics);
}

/* Only to learn whether its paths fit in an image. */
static int compile_profile(struct rules *rules)
{
	AUTO(profile_rules_free) struct profile_rules compiled = { 0 };

	return profile_rules_compile(&compiled, &rules->profile, PROFILE_BY_HOOKS, &rules->diagnostics);
}

static int check(struct rule_sources *sources, enum backend backend, bool json, bool takes_saved)
{
	AUTO(rules_free) struct rules rules = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	const char *name = takes_saved ? saved_extras_name(&sources->profile, &sources->arena) : NULL;
	const char *saved = saved_extras_load(&sources->profile, name, &sources->arena, &rules.diagnostics);
	const bool loaded =
		!rules.diagnostics.errors && load(&rules, sources) == 0 && compile_profile(&rules) == 0;
	const struct assumption assumption = loaded ? find_backend(backend) : (struct assumption){ 0 };

	if (json) {
		print_json(&rules, profile_name(sources, &rules.profile.arena), loaded, assumption, &out);
	} else {
		VEC_EACH(diagnostic, &rules.diagnostics.list)
			diagnostic_format(diagnostic, &out);
		write_all(STDERR_FILENO, buf_str(&out));
		buf_cut(&out, 0);
		if (loaded)
			print_text(&rules, sources, assumption, &out);
		if (loaded && saved) {
			buf_add_text(&out, "The profile has the entries saved in ");
			buf_add_printable(&out, str_of(saved));
			buf_add_text(&out, "; --no-saved leaves them out.\n");
		}
	}
	return finish_with(buf_str(&out), loaded ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void add_file(struct rule_sources *sources, const char *file)
{
	if (strcmp(file, BUILTIN_NAME) == 0 || !is_profile_file(file))
		VEC_PUSH(&sources->arena, &sources->files, file);
	else
		VEC_PUSH(&sources->arena, &sources->profile.names,
			 builtin_profile_find(file) ? arena_printf(&sources->arena, "./%s", file) : file);
}

int command_check(int argc, char **argv)
{
	AUTO(rule_sources_free) struct rule_sources sources = { 0 };
	struct profile_context *context = &sources.profile.context;
	enum backend backend = BACKEND_STRONGEST;
	bool json = false;
	bool takes_saved = true;

	/* With the leading "-", a file comes as option 1, so that files keep their order among -r options. */
	for (int id; (id = getopt_long(argc, argv, "-:r:h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id == 1)
			add_file(&sources, optarg);
		else if (id == 'r')
			VEC_PUSH(&sources.arena, &sources.files, optarg);
		else if (id == OPTION_DENY)
			VEC_PUSH(&sources.arena, &sources.denied, optarg);
		else if (id == OPTION_JSON)
			json = true;
		else if (id == OPTION_NO_SAVED)
			takes_saved = false;
		else if ((is_profile_option(id)
				  ? profile_option_take(&sources.profile, &sources.arena, id, optarg)
			  : id == OPTION_BACKEND ? parse_backend(optarg, &backend)
						 : complain_of_option("check", id, argv, known)) < 0)
			return EXIT_USAGE;
	}
	while (optind < argc)
		add_file(&sources, argv[optind++]);
	if (!sources.profile.names.count &&
	    (sources.profile.flags.count || context->user_is_named || context->workspace_is_named))
		VEC_PUSH(&sources.arena, &sources.profile.names, PROFILE_AGENT);
	context->environment = environ;
	profile_context_finish(context, &sources.arena, "ID");
	if (sources.files.count || sources.profile.names.count)
		return check(&sources, backend, json, takes_saved && sources.profile.names.count);
	log_line("no file to check; see 'picket check --help'");
	return EXIT_USAGE;
}
