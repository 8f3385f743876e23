/* From a key to a question, and from its answer to an order. */
#include "lang/ascii.h"
#include "lang/level.h"
#include "top/gauges.h"
#include "top/top.h"

const char *measure_name(enum measure measure)
{
	static const char *const names[] = {
		[MEASURE_FREEZE] = "freeze", [MEASURE_RELEASE] = "release", [MEASURE_APPROVE] = "approve"
	};

	return names[measure];
}

/* The first that waits, from this place on and round. */
static size_t waiting_from(const json_t *row, size_t place)
{
	const json_t *requests = json_object_get(row, "requests");
	const size_t count = json_array_size(requests);

	for (size_t i = 0; i < count; i++)
		if (request_is_waiting(json_array_get(requests, (place + i) % count)))
			return (place + i) % count;
	return 0;
}

/* NULL if there is none. */
static const char *objection_to(enum measure measure, const struct board_entry *entry)
{
	if (measure == MEASURE_APPROVE)
		return row_waiting_requests(entry->row) ? NULL : "has no request waiting";
	if (measure == MEASURE_RELEASE)
		return entry->level == LEVEL_NORMAL ? "is normal already" : NULL;
	if (entry->level < LEVEL_FROZEN)
		return NULL;
	return entry->level == LEVEL_FROZEN ? "is frozen already" : "is killed already";
}

void proposal_make(struct top *top, enum measure measure, const struct board_entry *entry)
{
	struct proposal *proposal = &top->proposal;
	const char *objection = objection_to(measure, entry);

	if (objection) {
		top_notify(top, STYLE_WARNING, "%s %s", entry->name, objection);
		return;
	}
	*proposal = (struct proposal){ .measure = measure,
				       .row = json_incref(entry->row),
				       .id = entry->id,
				       .level = entry->level,
				       .request = waiting_from(entry->row, 0),
				       .from = top->page };
	proposal->name = arena_printf(&proposal->arena, "%s", entry->name);
	top->page = PAGE_CONFIRM;
	top->scroll = 0;
}

void proposal_next_request(struct top *top)
{
	struct proposal *proposal = &top->proposal;

	proposal->request = waiting_from(proposal->row, proposal->request + 1);
	proposal->is_read = false;
	top->scroll = 0;
}

void proposal_drop(struct top *top)
{
	top->page = top->proposal.from;
	top->scroll = 0;
	json_decref(top->proposal.row);
	arena_free(&top->proposal.arena);
	top->proposal = (struct proposal){ 0 };
}

/* An order that was sent is obeyed even if nobody waits for the answer. */
void order_give(struct top *top, const char *warden, Control__Request request)
{
	exchange_start(&top->order_given, warden, request);
	top_notify(top, STYLE_PLAIN, "Waiting for the %s",
		   strcmp(warden, CONTROL_DAEMON) == 0 ? "daemon" : "run");
}

static Control__Request request_for(const struct proposal *proposal, uint64_t grant_ms)
{
	static const Control__Command commands[] = { [MEASURE_FREEZE] = CONTROL__COMMAND__RAISE,
						     [MEASURE_RELEASE] = CONTROL__COMMAND__RELEASE,
						     [MEASURE_APPROVE] = CONTROL__COMMAND__APPROVE };
	Control__Request request = control_request(commands[proposal->measure]);
	const json_t *asked = json_array_get(json_object_get(proposal->row, "requests"), proposal->request);
	const char *mark = strstr(json_text_at(asked, "id"), "-r");

	request.sandbox = (char *)proposal->id;
	if (proposal->measure == MEASURE_FREEZE)
		request.level = (char *)level_name(LEVEL_FROZEN);
	if (proposal->measure != MEASURE_APPROVE)
		return request;
	request.has_request = mark && read_decimal(str_of(mark + strlen("-r")), UINT32_MAX, &request.request);
	request.has_milliseconds = true;
	request.milliseconds = grant_ms;
	return request;
}

void proposal_accept(struct top *top)
{
	const struct proposal *proposal = &top->proposal;
	const struct board_entry *entry = board_find(&top->board, proposal->id);

	if (!entry)
		top_notify(top, STYLE_ALARM, "Nothing was done: %s is no longer listed", proposal->name);
	else if (proposal->measure == MEASURE_RELEASE && entry->level > proposal->level)
		top_notify(top, STYLE_ALARM, "Nothing was done: %s has risen to %s meanwhile", proposal->name,
			   level_name(entry->level));
	else
		order_give(top, entry->warden, request_for(proposal, top->grant_ms));
	proposal_drop(top);
}
