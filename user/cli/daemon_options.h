/* The command line of `picket daemon`. */
#pragma once

#include "daemon/config.h"

/* A zeroed struct is ready. Texts are borrowed from argv. */
struct daemon_options {
	struct arena arena;
	struct config_request request; /* -c, -r, -o, --alerts, --scope and --backend */
	path_names validated;	       /* -V: load only these rule files, in order, and exit */
	bool dry_run;
	bool lists_rules;	    /* -L */
	const char *described_rule; /* -l */
	uint32_t seconds;	    /* -M: stop after that long; 0 for never */
	const char *pid_file;	    /* -P */
	bool verbose;		    /* -v */
	bool help, version;
};

extern const char daemon_usage[];

/* Logs what is wrong, and returns -EINVAL. -U is taken and changes nothing: no output is buffered. */
int daemon_options_parse(struct daemon_options *options, int argc, char **argv);
void daemon_options_free(struct daemon_options *options);
