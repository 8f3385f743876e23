/* The command line of `picket run`. */
#pragma once

#include "mask/mask.h"
#include "policy/rules.h"

struct run_options {
	struct rule_sources sources; /* its arena holds the rest too */
	VEC(const char *) labels;
	const char *name, *alerts, *record, *stats, *compare;
	enum backend backend;
	enum mode mode;
	struct masker masker;
	bool redacts, omits_receipt, reports_anomalies, counts_calls, shows_alerts, omits_saved;
	bool knows_user; /* set beforehand: the name of --user is not looked up */
	bool help, version;
	char **command;
};

extern const char run_usage[];

/* Logs what is wrong, and returns -EINVAL. */
int run_options_parse(struct run_options *options, int argc, char **argv);
void run_options_free(struct run_options *options);
