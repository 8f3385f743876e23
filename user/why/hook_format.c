#include "why/hook_format.h"

#include "base/json.h"
#include "why/text.h"

#include <stdio.h>

static const struct {
	const char *name;
	enum desk_verb verb;
} events[] = {
	{ "PreToolUse", DESK_CALL_BEGINS },
	{ "PostToolUse", DESK_CALL_ENDS },
	{ "PostToolUseFailure", DESK_CALL_ENDS },
	{ "UserPromptSubmit", DESK_TURN_ENDS },
	{ "Stop", DESK_TURN_ENDS },
};

/* A tool's output may hold a NUL or half a surrogate pair, which jansson refuses. What is read is ASCII. */
static void make_ascii(struct buf *input)
{
	static const char question_mark[] = { '0', '0', '3', 'f' };

	for (size_t at = 0; at < input->len; at++) {
		if ((unsigned char)input->data[at] >= 0x80)
			input->data[at] = '?';
		if (input->data[at] != '\\')
			continue;
		at++;
		if (at + sizeof(question_mark) < input->len && input->data[at] == 'u')
			memcpy(input->data + at + 1, question_mark, sizeof(question_mark));
	}
}

struct hook_event hook_event_read(struct buf *input)
{
	struct hook_event event = { 0 };
	struct claim *claim = &event.question.claim;

	make_ascii(input);

	json_t *object = json_loadb(buf_str(input).data, input->len, JSON_DECODE_INT_AS_REAL, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (strcmp(json_text_at(object, "hook_event_name"), events[i].name) == 0) {
			event.name = events[i].name;
			event.question.verb = events[i].verb;
		}
	}
	(void)snprintf(claim->call, sizeof(claim->call), "%s", json_text_at(object, "tool_use_id"));
	(void)snprintf(claim->tool, sizeof(claim->tool), "%s", json_text_at(object, "tool_name"));
	json_decref(object);
	return event;
}

void hook_output_write(const struct hook_event *event, json_t *answer, struct buf *out)
{
	AUTO(buf_free) struct buf text = { 0 };
	json_t *refusals = json_object_get(answer, "refusals");
	const size_t count = json_array_size(refusals);

	if (event->question.verb != DESK_CALL_ENDS || !count)
		return;
	do {
		buf_cut(&text, 0);
		why_text(answer, WHY_AFTER_CALL, &text);
	} while (text.len > HOOK_TEXT_MOST && json_array_size(refusals) > 1 &&
		 json_array_remove(refusals, 0) == 0);
	buf_cut(&text, MIN(text.len, (size_t)HOOK_TEXT_MOST));
	if (json_array_size(refusals) < count)
		buf_add_text(&text, "'picket why' lists more.\n");
	buf_add_json_line(out, json_pack("{s{ss so}}", "hookSpecificOutput", "hookEventName", event->name,
					 "additionalContext", json_of_str(buf_str(&text))));
}
