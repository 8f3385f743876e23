#include "daemon/metrics.h"

#include "base/escape.h"
#include "base/table.h"
#include "lang/ascii.h"

#include <inttypes.h>

static const struct counter_metric {
	size_t offset;
	const char *name, *help;
} counter_metrics[] = {
	{ offsetof(struct counters, reports), "picket_sandbox_events_total",
	  "Events that the kernel reported." },
	{ offsetof(struct counters, lost), "picket_sandbox_events_lost_total",
	  "Events that were not reported, because the ring was full. Their verdicts held." },
	{ offsetof(struct counters, unjudged), "picket_sandbox_events_unjudged_total",
	  "Events that the kernel had no memory or program to judge." },
	{ offsetof(struct counters, untracked), "picket_sandbox_untracked_total",
	  "Processes and programs that the kernel had no room to remember." },
	{ offsetof(struct counters, oversized), "picket_sandbox_oversized_writes_total",
	  "Writes past the limit on the size of a file." },
	{ offsetof(struct counters, unheard), "picket_sandbox_events_unheard_total",
	  "Events that did not reach the run which made the sandbox, because its own ring was full." },
};
_Static_assert(ARRAY_SIZE(counter_metrics) * sizeof(__u64) == offsetof(struct counters, outcomes),
	       "a counter has no metric");

/* Prometheus knows only the escapes of quotes, backslashes and newlines, so ours are escaped once more. */
static void add_label(struct buf *labels, const char *name, const char *value)
{
	AUTO(buf_free) struct buf printable = { 0 };

	buf_add_printable(&printable, str_of(value));
	buf_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
	buf_add_escaped(labels, buf_str(&printable));
	buf_add_char(labels, '"');
}

static const char *with_label(struct arena *arena, const char *others, const char *name, const char *value)
{
	AUTO(buf_free) struct buf labels = { 0 };

	buf_add_text(&labels, others);
	add_label(&labels, name, value);
	return arena_str(arena, buf_str(&labels)).data;
}

static void add_family(struct buf *out, const char *name, const char *help)
{
	const char *ending = strrchr(name, '_');

	buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		   ending && strcmp(ending, "_total") == 0 ? "counter" : "gauge");
}

static void add_sample(struct buf *out, const char *name, const char *labels, uint64_t value)
{
	buf_printf(out, "%s{%s} %" PRIu64 "\n", name, labels, value);
}

static void add_single(struct buf *out, const char *name, const char *help, uint64_t value)
{
	add_family(out, name, help);
	buf_printf(out, "%s %" PRIu64 "\n", name, value);
}

static void add_daemon(const struct metrics_snapshot *snapshot, struct arena *arena, struct buf *out)
{
	const char *backend = with_label(arena, "", "backend", backend_name(snapshot->backend));

	add_family(out, "picket_build_info", "The daemon's backend and version.");
	add_sample(out, "picket_build_info", with_label(arena, backend, "version", snapshot->version), 1);
	add_single(out, "picket_healthy", "1 while /healthz answers 200.", !snapshot->ailment);
	add_single(out, "picket_reloads_total", "Reloads, those that failed too.", snapshot->reloads);
	add_single(out, "picket_reload_failures_total", "Reloads that left the last good policy in force.",
		   snapshot->reload_failures);
	add_single(out, "picket_last_reload_failed", "1 while the policy in force is older than the files.",
		   snapshot->last_reload_failed);
	add_single(out, "picket_sandboxes_turned_away_total", "Sandboxes that were refused for lack of room.",
		   snapshot->turned_away);
	add_single(out, "picket_policy_memory_used_bytes", "Kernel memory that compiled policies take.",
		   snapshot->policy_memory);
	add_single(out, "picket_policy_memory_limit_bytes", "Kernel memory that compiled policies may take.",
		   snapshot->policy_memory_limit);
	add_family(out, "picket_output_lines_lost_total",
		   "Alerts and messages that an output could not take.");
	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
		add_sample(out, "picket_output_lines_lost_total",
			   with_label(arena, "", "output", output_name(kind)), snapshot->output_losses[kind]);
}

static void add_exporters(const struct metrics_snapshot *snapshot, struct arena *arena, struct buf *out)
{
	static const struct {
		const char *name, *help;
	} families[] = {
		{ "picket_exporter_up", "1 unless its last delivery left records waiting." },
		{ "picket_exporter_backlog", "Records in the spool that it has yet to settle." },
		{ "picket_exporter_delivered_total", "Records that its receiver has taken." },
		{ "picket_exporter_rejected_total", "Records that its receiver has refused for good." },
		{ "picket_exporter_lost_total", "Records that it lost to a full or damaged spool." },
		{ "picket_exporter_failures_total", "Deliveries that left records waiting." },
	};

	if (!snapshot->exporters.count)
		return;
	add_single(out, "picket_spool_used_bytes", "What the spool's records take.", snapshot->spool_bytes);
	add_single(out, "picket_spool_limit_bytes", "What they may take.", snapshot->spool_bytes_limit);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		add_family(out, families[i].name, families[i].help);
		VEC_EACH(state, &snapshot->exporters) {
			const uint64_t values[ARRAY_SIZE(families)] = {
				!state->failure,	state->counts.backlog, state->counts.delivered,
				state->counts.rejected, state->counts.lost,    state->failures
			};

			add_sample(out, families[i].name, with_label(arena, "", "exporter", state->name),
				   values[i]);
		}
	}
}

static const char *rule_labels(const struct rule *rule, struct arena *arena)
{
	AUTO(buf_free) struct buf labels = { 0 };
	struct table names = { 0 };

	buf_printf(&labels, "priority=\"%d\"", (int)rule->priority);
	add_label(&labels, "rule_name", rule->name);
	add_label(&labels, "source", "syscall");
	VEC_EACH(tag, &rule->tags) {
		char *name = arena_printf(arena, "tag_%s", *tag);

		for (char *at = name; *at; at++)
			if (!is_name_byte(*at))
				*at = '_';

		/* Tags such as a-b and a.b come to one name, and a repeated label spoils the whole answer. */
		void **seen = table_slot(arena, &names, str_of(name));

		if (!*seen)
			add_label(&labels, name, "true");
		*seen = name;
	}
	return arena_str(arena, buf_str(&labels)).data;
}

static void add_rules(const struct metrics_snapshot *snapshot, struct arena *arena, struct buf *out)
{
	static const char name[] = "falcosecurity_falco_rules_matches_total";
	struct table sums = { 0 };
	VEC(const char *) series = { 0 };

	VEC_EACH(entry, &snapshot->rules) {
		const char *labels = rule_labels(entry->rule, arena);
		void **sum = table_slot(arena, &sums, str_of(labels));

		if (!*sum) {
			*sum = NEW(arena, uint64_t);
			VEC_PUSH(arena, &series, labels);
		}
		*(uint64_t *)*sum += entry->matches;
	}
	add_family(out, name, "Matches of each rule.");
	VEC_EACH(labels, &series)
		add_sample(out, name, *labels, *(const uint64_t *)table_get(&sums, str_of(*labels)));
}

static void add_sandboxes(const struct metrics_snapshot *snapshot, struct arena *arena, struct buf *out)
{
	const struct sandbox_metrics *boxes = snapshot->sandboxes.items;
	const size_t count = snapshot->sandboxes.count;
	const char **labels = NEW_ARRAY(arena, const char *, count);

	for (size_t i = 0; i < count; i++)
		labels[i] =
			with_label(arena, with_label(arena, "", "id", boxes[i].id), "sandbox", boxes[i].name);

	add_family(out, "picket_sandbox_info", "Each sandbox, with its level and mode.");
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "picket_sandbox_info{%s,level=\"%s\",mode=\"%s\"} 1\n", labels[i],
			   level_name(boxes[i].level), boxes[i].mode == MODE_AUDIT ? "audit" : "enforce");
	add_family(out, "picket_sandbox_level", "0 normal, 1 restricted, 2 isolated, 3 frozen, 4 killed.");
	for (size_t i = 0; i < count; i++)
		add_sample(out, "picket_sandbox_level", labels[i], boxes[i].level);
	add_family(out, "picket_sandbox_alerts_total", "Alerts, by what became of the act.");
	for (size_t i = 0; i < count; i++)
		for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			buf_printf(out, "picket_sandbox_alerts_total{%s,outcome=\"%s\"} %" PRIu64 "\n",
				   labels[i], outcome_name(outcome), boxes[i].alerts[outcome]);
	add_family(out, "picket_sandbox_verdicts_total",
		   "Acts that the kernel stopped or would have, reported or not.");
	for (size_t i = 0; i < count; i++)
		for (enum outcome outcome = OUTCOME_DENIED; outcome < OUTCOME_COUNT; outcome++)
			buf_printf(out, "picket_sandbox_verdicts_total{%s,outcome=\"%s\"} %llu\n", labels[i],
				   outcome_name(outcome), boxes[i].counters.outcomes[outcome]);
	for (size_t which = 0; which < ARRAY_SIZE(counter_metrics); which++) {
		const struct counter_metric *metric = &counter_metrics[which];

		add_family(out, metric->name, metric->help);
		for (size_t i = 0; i < count; i++) {
			uint64_t value;

			memcpy(&value, (const char *)&boxes[i].counters + metric->offset, sizeof(value));
			add_sample(out, metric->name, labels[i], value);
		}
	}
}

void metrics_format(const struct metrics_snapshot *snapshot, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };

	add_daemon(snapshot, &arena, out);
	add_exporters(snapshot, &arena, out);
	add_rules(snapshot, &arena, out);
	add_sandboxes(snapshot, &arena, out);
}
