/* From the files, --deny names and profile on a command line to a policy. */
#pragma once

#include "compile/policy.h"
#include "lang/choice.h"
#include "lang/profile.h"
#include "sandbox/seccomp_filters.h"

struct rule_sources {
	struct arena arena;
	VEC(const char *) files; /* none stands for the built-in rules */
	const char *own_name;	 /* of more rules, which picket has made; they come last */
	struct str own_text;
	VEC(const char *) denied;
	rule_choices choices;
	bool omits_examples;		/* of the built-in rules */
	struct profile_request profile; /* a zeroed one stands for `none` */
};

struct rules {
	struct diagnostics diagnostics;
	struct ruleset set;
	struct policy policy;
	struct profile profile;
	struct call_filters filters;
};

/* Returns -EINVAL when the diagnostics hold an error. */
int rules_load(struct rules *rules, const struct rule_sources *sources);
/* The same in two steps, and without the profile. */
int rules_read(struct rules *rules, const struct rule_sources *sources);
int rules_compile(struct rules *rules);
void rules_free(struct rules *rules);
void rule_sources_free(struct rule_sources *sources);
