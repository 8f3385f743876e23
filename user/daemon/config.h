/* The daemon's settings: Falco's keys and ours, from the files and the command line. */
#pragma once

#include "container/finder.h"
#include "daemon/http.h"
#include "daemon/trail.h"
#include "daemon/watch.h"
#include "door/settings.h"
#include "exporters/feed.h"
#include "lang/choice.h"
#include "lang/folder.h"
#include "mask/mask.h"

#define CONFIG_DEFAULT_FILE "/etc/picket/picket.yaml"

enum {
	CONFIG_SELECTORS_MOST = 256,
	CONFIG_SANDBOXES_DEFAULT = 4096,
	CONFIG_SANDBOXES_MOST = 32768,
	CONFIG_POLICY_MEMORY_DEFAULT = 32 << 20,
};

/* The command line, which wins over the files. NULL for what was not given. */
struct config_request {
	const char *file; /* without it, CONFIG_DEFAULT_FILE if that exists */
	path_names rules_files;
	VEC(const char *) settings; /* KEY=VALUE */
	const char *alerts, *scope, *backend;
};

enum selector_kind {
	SELECTOR_CGROUP,
	SELECTOR_UNIT,
	SELECTOR_CONTAINER,
};

/* Each part that is not empty has to fit. The texts are globs. */
struct container_match {
	text_list namespaces, images, names;
	label_list labels;
	uint32_t engines; /* a bit for each enum container_engine */
};

struct named_profile {
	const char *name;
	const char *source; /* a built-in name or a path */
};

struct container_settings {
	bool enabled, holds, refuses_opaque;
	text_list exempt_namespaces;
	VEC(struct named_profile) profiles; /* that a pod may ask for, weakest first */
	struct finder_settings finder;
};

/* An entry of `sandboxes`. */
struct selector {
	struct location where; /* of its pattern */
	enum selector_kind kind;
	const char *pattern; /* as it was given; for containers, in words */
	struct container_match match;
	const char *profile;	      /* a built-in name or a path */
	const char *compare;	      /* a recording of what is usual, or NULL */
	const char *workspace, *home; /* absolute, or NULL */
	enum mode mode;		      /* audit too if everything is in audit */
	VEC(const char *) labels;     /* KEY=VALUE */
	path_names rules_files;	      /* empty if it names none */
	rule_choices rules;
	uint32_t trail;	    /* a bit for each enum trail_part; the configuration's unless it has its own */
	bool keeps_history; /* likewise */
};

struct history_settings {
	bool enabled; /* for runs, and for the selectors that do not say */
	uint64_t each_bytes, memory_bytes, disk_bytes;
	const char *folder;
};

struct anomaly_settings {
	bool reports_all, counts_calls;
};

/* What follows when the kernel's events are lost. */
struct drop_settings {
	bool logs, alerts, exits;
	double threshold;	/* the share of a second's events that has to be lost, from 0 to 1 */
	double rate, max_burst; /* a token bucket for the messages and alerts; the rate is for each second */
};

/* A zeroed struct is empty. It owns everything in it. A relative path counts from the working folder. */
struct config {
	struct arena arena;
	/* Every file and folder that was read or looked for, and the rule files and profiles that are named.
	 */
	struct watch_list watched;
	bool watches_files;
	bool verbose;	    /* log_level: debug */
	const char *notice; /* the keys that have no effect, as a line for the log; NULL if there are none */

	path_names rules_files; /* never empty; BUILTIN_NAME stands for the built-in rules */
	rule_choices rules;
	enum priority priority;
	bool matches_all; /* rule_matching: every rule that matches alerts, not only the first */
	VEC(struct appended_output) appended;

	const char *scope; /* as it was given; NULL for the host */
	enum mode mode;
	enum backend backend; /* BACKEND_COUNT for the strongest */
	uint32_t max_sandboxes;
	uint32_t policy_memory;	  /* in bytes */
	bool fixes_policy_memory; /* it is given, so the kernel gets all of it at once */
	VEC(struct selector) selectors;
	struct container_settings containers;
	struct anomaly_settings anomalies;
	struct door_settings door;

	struct masker masker;
	struct output_settings outputs;
	struct feed_settings feed;
	const char *cluster;   /* or NULL */
	uint64_t heartbeat_ms; /* 0 for none */
	uint32_t trail;
	struct history_settings history;
	struct http_settings http;
	struct drop_settings drops;
};

/* Returns -EINVAL after adding an error. Then only `watched` may be used, and the whole freed. */
int config_load(struct config *config, const struct config_request *request, struct diagnostics *diagnostics);
/* The text stands for the request's file. */
int config_load_text(struct config *config, const struct config_request *request, struct str text,
		     struct diagnostics *diagnostics);
/*
 * Applies `priority` and append_output to a finished set, once, after ruleset_choose and before
 * policy_compile. The set keeps nothing of the configuration. Returns -EINVAL after adding an error.
 */
int config_shape_rules(const struct config *config, struct ruleset *set, struct diagnostics *diagnostics);
/* Of any sandbox. */
bool config_keeps_history(const struct config *config);
void config_free(struct config *config);
