#include "cli/receipt.h"

#include "base/log.h"

#include <inttypes.h>

enum {
	REFUSERS_NAMED_MOST = 3,
};

/* A rule, or a part of the profile. */
struct refuser {
	const char *name;
	uint64_t count;
};

void receipt_update(struct receipt *receipt, const struct guard *guard, uint64_t sandbox, bool with_calls)
{
	const struct activity now = activity_read(guard, sandbox);
	struct call_counts calls;

	for (enum act act = 0; act < ACT_KINDS; act++)
		receipt->activity.acts[act] = MAX(receipt->activity.acts[act], now.acts[act]);
	if (with_calls && activity_read_calls(guard, sandbox, &calls))
		receipt->calls = call_counts_sum(&calls);
}

void receipt_begin_report(struct receipt *receipt, enum outcome outcome)
{
	receipt->in_report = true;
	receipt->is_counted = outcome != OUTCOME_ALLOWED;
}

void receipt_end_report(struct receipt *receipt)
{
	receipt->in_report = receipt->is_counted = false;
}

void receipt_note_alert(struct receipt *receipt, const struct alert *alert)
{
	if (alert->outcome == OUTCOME_ALLOWED)
		return;
	receipt->uncounted[alert->outcome] += !receipt->is_counted;
	receipt->is_counted = receipt->in_report;

	const struct str name = str_of(alert->rule->name);
	struct refuser *refuser = table_get(&receipt->by_name, name);

	if (!refuser) {
		refuser = NEW(&receipt->arena, struct refuser);
		refuser->name = arena_str(&receipt->arena, name).data;
		*table_slot(&receipt->arena, &receipt->by_name, name) = refuser;
		VEC_PUSH(&receipt->arena, &receipt->refusers, refuser);
	}
	refuser->count++;
}

static void add_count(struct buf *line, const char *before, uint64_t count, const char *noun)
{
	buf_printf(line, "%s%" PRIu64 " %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void tell_acts(const struct receipt *receipt)
{
	AUTO(buf_free) struct buf line = { 0 };
	const __u64 *acts = receipt->activity.acts;

	add_count(&line, "wrote ", acts[ACT_WRITE], "file");
	buf_printf(&line, ", deleted %llu", acts[ACT_DELETION]);
	add_count(&line, ", ran ", acts[ACT_PROGRAM], "program");
	add_count(&line, ", made ", acts[ACT_CONNECTION], "connection");
	if (acts[ACT_DATAGRAM])
		add_count(&line, ", sent ", acts[ACT_DATAGRAM], "datagram");
	if (receipt->calls)
		add_count(&line, ", in ", receipt->calls, "system call");
	log_line("receipt: %s", line.data);
}

static int most_first(const void *first, const void *second)
{
	const struct refuser *a = *(struct refuser *const *)first;
	const struct refuser *b = *(struct refuser *const *)second;

	return a->count == b->count ? strcmp(a->name, b->name) : a->count < b->count ? 1 : -1;
}

static void tell_refusals(struct receipt *receipt, const struct counters *counters)
{
	AUTO(buf_free) struct buf line = { 0 };
	const size_t count = receipt->refusers.count;
	uint64_t acts[OUTCOME_COUNT];

	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		acts[outcome] = counters->outcomes[outcome] + receipt->uncounted[outcome];
	if (acts[OUTCOME_DENIED] + acts[OUTCOME_KILLED])
		add_count(&line, "refused ", acts[OUTCOME_DENIED] + acts[OUTCOME_KILLED], "act");
	else
		buf_add_text(&line, "refused nothing");
	if (acts[OUTCOME_WOULD_DENY])
		add_count(&line, ", would have refused ", acts[OUTCOME_WOULD_DENY], "act");
	if (count)
		qsort((void *)receipt->refusers.items, count, sizeof(struct refuser *), most_first);
	for (size_t i = 0; i < count && i < REFUSERS_NAMED_MOST; i++)
		buf_printf(&line, "%s%" PRIu64 " by \"%s\"", i ? ", " : ": ",
			   receipt->refusers.items[i]->count, receipt->refusers.items[i]->name);
	if (count > REFUSERS_NAMED_MOST)
		add_count(&line, ", and some by ", count - REFUSERS_NAMED_MOST, "other rule");
	log_line("receipt: %s", line.data);
}

void receipt_give(struct receipt *receipt, const struct counters *counters, uint64_t lost)
{
	tell_acts(receipt);
	tell_refusals(receipt, counters);
	changes_tell(&receipt->protected_files);
	if (lost)
		log_line("receipt: lost %" PRIu64 " event%s, so alerts may be missing", lost,
			 lost == 1 ? "" : "s");
	else
		log_line("receipt: lost no event");
}

void receipt_free(struct receipt *receipt)
{
	changes_free(&receipt->protected_files);
	arena_free(&receipt->arena);
	*receipt = (struct receipt){ 0 };
}
