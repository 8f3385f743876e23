/* The alerts of a report. Each rule's first ones are kept, and the rest are counted. */
#pragma once

#include "base/table.h"
#include "exporters/record.h"
#include "report/family.h"

struct forebear {
	uint32_t pid;
	const char *command;
};

struct alerting_rule {
	const char *name;
	uint64_t count;
	uint32_t kept;
	size_t place;
};

/* Stands for its exact repeats too. */
struct kept_alert {
	const struct alerting_rule *rule;
	const char *id, *outcome, *message;
	const char *target, *hint; /* or NULL */
	uint32_t priority;
	int64_t first, last;
	uint64_t count;
	uint32_t turn; /* how many of its rule were kept before it */
	size_t place, bytes;
	VEC(struct forebear) chain; /* the process, and then its ancestors */
};

typedef VEC(struct kept_alert *) kept_alert_list;

/* A zeroed struct is empty. */
struct alert_log {
	struct arena arena;
	struct table rules_by_name, by_content;
	VEC(struct alerting_rule *) rules;
	kept_alert_list kept;
	uint64_t count; /* also of those whose rule found no room */
};

/* The family ends the chain at the sandbox, and gives the ancestors that the record lacks. */
void alert_log_add(struct alert_log *log, const Feed__Record *record, const struct process_family *family);
/* Those that fit both limits, in their order. The rules take turns, so a noisy one hides no other. */
kept_alert_list alert_log_choose(const struct alert_log *log, size_t count_most, size_t bytes_most,
				 struct arena *arena);
void alert_log_free(struct alert_log *log);
