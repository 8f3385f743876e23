#include "kernel/report.h"

#include <errno.h>

static struct value value_of(const struct piece *piece, const char *text)
{
	if (piece->extent.held != HELD_PRESENT)
		return (struct value){ .presence = piece->extent.held == HELD_MISSING ? VALUE_MISSING
										      : VALUE_UNKNOWN };
	return (struct value){ .presence = VALUE_PRESENT,
			       .cut = piece->extent.cut,
			       .text = { text, piece->extent.len } };
}

static void start_event(const struct report *report, struct event *event)
{
	const struct value unknown = { .presence = VALUE_UNKNOWN };

	event->kind = report->kind;
	event->facts = report->facts;
	event->route = report->route;
	event->only_enforced = report->only_enforced;
	event->level = report->level;
	event->request = report->request;
	event->lineage_count = report->lineage_count;
	event->lineage_cut = report->lineage_cut;
	for (size_t source = 0; source < EVENT_TEXTS; source++)
		event->texts[source] = unknown;
	for (size_t depth = 0; depth < event->lineage_count; depth++) {
		event->lineage[depth].pid = report->pids[depth];
		for (size_t source = 0; source < TEXT_COUNT; source++)
			event->lineage[depth].texts[source] = unknown;
	}
}

bool is_of_baseline(const struct report *report)
{
	return report->match_count && report->matches[0].image == IMAGE_BASELINE;
}

bool is_of_network(const struct report *report)
{
	return report->match_count && report->matches[0].image == IMAGE_NETWORK;
}

enum outcome fate_outcome(enum fate fate, enum outcome of_report)
{
	if (fate == FATE_REFUSES)
		return of_report;
	return fate == FATE_AUDITED ? OUTCOME_WOULD_DENY : OUTCOME_ALLOWED;
}

int report_decode(struct str record, int64_t boot_time, struct report *report, struct event *event)
{
	struct piece piece;

	if (record.len < sizeof(*report))
		return -EBADMSG;
	memcpy(report, record.data, sizeof(*report));
	if (report->kind >= EVENT_KINDS || report->outcome >= OUTCOME_COUNT || report->route >= ROUTE_COUNT ||
	    report->match_count > MATCH_ROOM || report->level >= LEVEL_COUNT || !report->lineage_count ||
	    report->lineage_count > LINEAGE_ROOM ||
	    (is_of_baseline(report) && report->matches[0].rule >= BASELINE_ITEMS) ||
	    (is_of_network(report) && report->matches[0].rule >= NET_REFUSALS))
		return -EBADMSG;
	start_event(report, event);
	event->time = boot_time + (int64_t)report->time;

	for (size_t at = sizeof(*report); at < record.len; at += piece.extent.len) {
		if (record.len - at < sizeof(piece))
			return -EBADMSG;
		memcpy(&piece, record.data + at, sizeof(piece));
		at += sizeof(piece);
		if (piece.extent.len > record.len - at || piece.source >= TEXT_COUNT ||
		    piece.depth >= LINEAGE_ROOM)
			return -EBADMSG;

		struct value *texts =
			piece.source < EVENT_TEXTS ? event->texts : event->lineage[piece.depth].texts;

		texts[piece.source] = value_of(&piece, record.data + at);
	}
	return 0;
}
