#include "why/text.h"

#include "base/escape.h"
#include "base/json.h"

#define INDENT "   "

struct page {
	struct arena arena;
	struct buf *out;
	bool is_inside;
	const char *id;
};

static json_int_t number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static PRINTF(2, 3) void say(struct page *page, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_add_printable(page->out, str_of(arena_vprintf(&page->arena, format, args)));
	va_end(args);
	buf_add_char(page->out, '\n');
}

static void say_if_given(struct page *page, const char *label, const char *text)
{
	if (*text)
		say(page, INDENT "%s: %s", label, text);
}

static enum retry retry_in(const json_t *refusal)
{
	for (enum retry retry = 0; retry < RETRY_KINDS; retry++)
		if (strcmp(json_text_at(refusal, "retry"), retry_name(retry)) == 0)
			return retry;
	return RETRY_NO;
}

static bool is_audited(const json_t *refusal)
{
	return strcmp(json_text_at(refusal, "outcome"), outcome_name(OUTCOME_WOULD_DENY)) == 0;
}

static void say_prospects(struct page *page, const json_t *refusal)
{
	static const struct {
		const char *fact, *advice;
	} words[RETRY_KINDS] = {
		[RETRY_NO] = { "Approval cannot be asked.", "Do not retry: it will be refused again." },
		[RETRY_YES] = { "The operator has since let it pass.", "You may try again." },
		[RETRY_IF_APPROVED] = { "Approval has been asked.", "Do not retry until it is given." },
		[RETRY_IF_RELEASED] = { "Approval cannot be asked.",
					"Do not retry until the sandbox is released." },
		[RETRY_LATER] = { "Approval cannot be asked.",
				  "Do not retry now: it is refused until the rule's period or hours are over." },
		[RETRY_WITH_LESS] = { "Approval cannot be asked.",
				      "Do not retry unless the work can do with less." },
	};
	const enum retry retry = retry_in(refusal);
	const char *label = page->is_inside ? "The operator can allow it with" : "To allow it";

	if (retry == RETRY_IF_APPROVED)
		say(page, INDENT "%s: picket approve %s", label, json_text_at(refusal, "request"));
	else if (retry == RETRY_IF_RELEASED)
		say(page, INDENT "%s: picket release %s", label, page->id);
	else
		say_if_given(page, label, json_text_at(refusal, "hint"));
	say_if_given(page, page->is_inside ? "Or from outside, without a restart" : "Or without a restart",
		     json_text_at(refusal, "live_hint"));
	if (is_audited(refusal))
		say(page, INDENT "It went through, since this is only audited.");
	else
		say(page, INDENT "%s%s%s", words[retry].fact, page->is_inside ? " " : "",
		    page->is_inside ? words[retry].advice : "");
}

static void say_refusal(struct page *page, const json_t *refusal, size_t number)
{
	struct arena *arena = &page->arena;
	const json_t *tests = json_object_get(refusal, "tests");
	const json_int_t count = number_of(refusal, "count");
	const char *process = json_text_at(refusal, "process");
	const char *description = json_text_at(refusal, "description");
	const bool is_killed = strcmp(json_text_at(refusal, "outcome"), outcome_name(OUTCOME_KILLED)) == 0;
	const char *fate = is_killed ? "Killed" : "Refused";

	buf_add_char(page->out, '\n');
	say(page, "%zu. %s.", number, json_text_at(refusal, "what"));
	say(page, INDENT "%s%s%s%s at %.19sZ", is_audited(refusal) ? "Would be refused" : fate,
	    *process ? ": " : "", process, count > 1 ? arena_printf(arena, ", %lld times, last", count) : "",
	    json_text_at(refusal, "time"));
	if (!strstr(json_text_at(refusal, "what"), json_text_at(refusal, "target")))
		say_if_given(page, "Target", json_text_at(refusal, "target"));
	say(page, INDENT "Rule: \"%s\"%s%s", json_text_at(refusal, "rule"), *description ? ": " : "",
	    description);
	for (size_t i = 0; i < json_array_size(tests); i++)
		say(page, INDENT "%s %s", i ? "    and" : "Because",
		    json_string_value(json_array_get(tests, i)) ?: "");
	say_if_given(page, "Terms", json_text_at(refusal, "terms"));
	say_if_given(page, "Entry", json_text_at(refusal, "entry"));
	if (!page->is_inside)
		say_if_given(page, "Tool call, by the sandbox's own claim",
			     json_text_at(refusal, "claimed_tool_use_id"));
	say_prospects(page, refusal);
}

static void say_heading(struct page *page, const json_t *answer, enum why_reader reader, size_t count)
{
	const char *level = json_text_at(answer, "level");
	const char *sandbox = arena_printf(&page->arena, "%s (%s)%s", json_text_at(answer, "name"), page->id,
					   strcmp(level, level_name(LEVEL_NORMAL)) == 0
						   ? ""
						   : arena_printf(&page->arena, ", which is %s", level));

	if (reader == WHY_AFTER_CALL)
		say(page, "During this tool call, picket refused the following in the sandbox %s.", sandbox);
	else if (count)
		say(page, "The latest refusals in the sandbox %s:", sandbox);
	else if (!number_of(answer, "total"))
		say(page, "picket has reported no refusal in the sandbox %s.", sandbox);
	else
		say(page, "picket has kept none of the refusals in the sandbox %s.", sandbox);
}

void why_text(const json_t *answer, enum why_reader reader, struct buf *out)
{
	struct page page = { .out = out,
			     .is_inside = reader != WHY_FOR_OPERATOR,
			     .id = json_text_at(answer, "id") };
	const json_t *refusals = json_object_get(answer, "refusals");
	json_int_t unlisted = number_of(answer, "total");
	bool some_stand = false;

	say_heading(&page, answer, reader, json_array_size(refusals));
	if (!page.is_inside && strcmp(json_text_at(answer, "level"), level_name(LEVEL_NORMAL)) != 0)
		say(&page, "'picket ps %s' says what has raised it, and 'picket release %s' lifts that.",
		    page.id, page.id);
	for (size_t i = 0; i < json_array_size(refusals); i++) {
		const json_t *refusal = json_array_get(refusals, i);

		say_refusal(&page, refusal, i + 1);
		unlisted -= number_of(refusal, "count");
		some_stand |= retry_in(refusal) != RETRY_YES;
	}
	if (reader != WHY_AFTER_CALL && unlisted > 0)
		buf_printf(out, "\nRefusals that are not listed: %lld.\n", unlisted);
	if (number_of(answer, "lost"))
		buf_printf(out, "\nReports that were lost, among which may be refusals: %lld.\n",
			   number_of(answer, "lost"));
	if (page.is_inside && some_stand)
		buf_add_text(
			out,
			"\nThis is the operator's policy, and no passing fault. Nothing inside the sandbox can change it,\n"
			"so do not look for a way round. Go on without it, or tell the user what you need.\n");
	arena_free(&page.arena);
}
