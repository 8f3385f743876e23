#include "policy/rules.h"

#include "policy/builtin.h"
#include "policy/exemptions.h"
#include "policy/links.h"

#include <errno.h>

/* The examples are a third of the text. The digest is that of the whole all the same. */
static int add_builtin(struct rules *rules, bool omits_examples)
{
	AUTO(buf_free) struct buf bare = { 0 };

	if (omits_examples)
		builtin_rules_without_examples(&bare);
	return ruleset_add_part(&rules->set, BUILTIN_NAME, builtin_rules_digest(),
				omits_examples ? buf_str(&bare) : builtin_rules(), &rules->diagnostics);
}

static int add_source(struct rules *rules, const struct rule_sources *sources, const char *file)
{
	if (strcmp(file, BUILTIN_NAME) == 0)
		return add_builtin(rules, sources->omits_examples);
	return ruleset_add_file(&rules->set, file, &rules->diagnostics);
}

int rules_read(struct rules *rules, const struct rule_sources *sources)
{
	if (!sources->files.count && add_source(rules, sources, BUILTIN_NAME) < 0)
		return -EINVAL;
	VEC_EACH(file, &sources->files)
		if (add_source(rules, sources, *file) < 0)
			return -EINVAL;
	if (sources->own_text.len &&
	    ruleset_add_text(&rules->set, sources->own_name, sources->own_text, &rules->diagnostics) < 0)
		return -EINVAL;
	if (ruleset_finish(&rules->set, &rules->diagnostics) < 0)
		return -EINVAL;
	VEC_EACH(selector, &sources->denied)
		if (ruleset_deny(&rules->set, *selector, &rules->diagnostics) < 0)
			return -EINVAL;
	VEC_EACH(choice, &sources->choices)
		if (ruleset_choose(&rules->set, choice, &rules->diagnostics) < 0)
			return -EINVAL;
	return 0;
}

int rules_compile(struct rules *rules)
{
	if (policy_compile(&rules->policy, &rules->set, &rules->diagnostics) < 0)
		return -EINVAL;
	warn_of_links(&rules->policy, &rules->diagnostics);
	warn_of_exemptions(&rules->policy, &rules->diagnostics);
	return 0;
}

int rules_load(struct rules *rules, const struct rule_sources *sources)
{
	if (profile_load(&rules->profile, &sources->profile, &rules->diagnostics) < 0 ||
	    call_filters_compile(&rules->filters, &rules->profile.privileges, &rules->diagnostics) < 0 ||
	    rules_read(rules, sources) < 0)
		return -EINVAL;
	return rules_compile(rules);
}

void rules_free(struct rules *rules)
{
	call_filters_free(&rules->filters);
	profile_free(&rules->profile);
	policy_free(&rules->policy);
	ruleset_free(&rules->set);
	diagnostics_free(&rules->diagnostics);
}

void rule_sources_free(struct rule_sources *sources)
{
	arena_free(&sources->arena);
}
