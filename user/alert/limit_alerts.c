#include "alert/limit_alerts.h"

/* The amount goes between `before` and `after`. */
static const struct words {
	const char *before, *after;
	const char *effect; /* where it does not end the sandbox */
	bool only_slows;
} words[LIMIT_KINDS] = {
	[LIMIT_MEMORY] = { "needs more than", " of memory", "gets no more", false },
	[LIMIT_CPUS] = { "wants more than", " of the CPUs", "is slowed down", true },
	[LIMIT_PIDS] = { "wants more than", " processes and threads", "gets no more", false },
	[LIMIT_DISK_READ] = { "reads at its limit of", " a second", "is slowed down", true },
	[LIMIT_DISK_WRITE] = { "writes at its limit of", " a second", "is slowed down", true },
	[LIMIT_FILE_SIZE] = { "writes a file past", "", "the write fails", false },
	[LIMIT_OUTPUT] = { "has printed more than", "", "the rest is dropped", false },
	[LIMIT_TIME] = { "has taken more than", "", "the output that nobody read is dropped", false },
	[LIMIT_TMP] = { "has used up the bytes or files of its private folder of", "", "can add no more",
			false },
};

static enum outcome outcome_of(const struct limits *limits, enum limit_kind kind)
{
	if (!limits->enforced)
		return OUTCOME_WOULD_DENY;
	if (limits->fatal & LIMIT_BIT(kind))
		return OUTCOME_KILLED;
	return words[kind].only_slows ? OUTCOME_ALLOWED : OUTCOME_DENIED;
}

static const char *cause_of(enum limit_kind kind, const char *amount, enum outcome outcome,
			    struct arena *arena)
{
	const char *effect = outcome == OUTCOME_KILLED ? "is ended" : words[kind].effect;

	return arena_printf(arena, "The sandbox %s %s%s%s", words[kind].before, amount, words[kind].after,
			    outcome == OUTCOME_WOULD_DENY ? "" : arena_printf(arena, ", and %s", effect));
}

static const char *entry_of(const char *key, const char *amount, const struct location *where,
			    struct arena *arena)
{
	return arena_printf(arena, "%s: %s (%s%s)", key, amount, where->file ?: "the command line",
			    where->line ? arena_printf(arena, ":%u", where->line) : "");
}

static void raise_one(struct alerter *alerter, const struct limits *limits, enum limit_kind kind,
		      const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct profile_limit *limit = &limits->profile->limits[kind];
	const enum outcome outcome = outcome_of(limits, kind);
	const char *key = limit_key(kind);
	const char *amount = limit_text(kind, limit->amount, &arena);
	const struct advice advice = {
		.rule = arena_printf(&arena, "Limit: %s", key),
		.cause = cause_of(kind, amount, outcome, &arena),
		.target = key,
		.entry = entry_of(key, amount, &limit->origin.where, &arena),
		.hint = arena_printf(&arena, "limits: {%s: %s}", key,
				     limit_text(kind, 2 * limit->amount, &arena)),
	};
	struct alert alert = profile_alert(&alerter->own, event, &advice, &arena);
	struct rule rule = *alert.rule;

	if (words[kind].only_slows)
		rule.priority = PRIORITY_NOTICE;
	alert.rule = &rule;
	alert.outcome = outcome;
	alerter_send(alerter, alert);
}

void raise_limit_alerts(struct alerter *alerter, const struct limits *limits, uint32_t kinds,
			const struct event *event)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		if (kinds & LIMIT_BIT(kind))
			raise_one(alerter, limits, kind, event);
}
