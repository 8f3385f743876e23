#include "unit/compile_support.h"

#include "support/generate_event.h"

static void release(void *argument)
{
	struct compiled *compiled = argument;

	stage_free(&compiled->stage);
	identity_free(&compiled->identity);
	policy_free(&compiled->policy);
}

struct compiled *compile_loaded(struct loaded *loaded)
{
	struct compiled *compiled = NEW(test_arena(), struct compiled);

	cr_assert_eq(loaded->err, 0, "%s", findings(loaded));
	compiled->loaded = loaded;
	compiled->stage = stage_new();
	generate_identity(&compiled->identity);
	at_test_end(release, compiled);
	compiled->err = policy_compile(&compiled->policy, &loaded->set, &loaded->diagnostics);
	loaded->err = compiled->err;
	stage_policy(compiled->stage, &compiled->policy, &compiled->identity);
	return compiled;
}

struct compiled *compile_rule(const char *condition, const char *action)
{
	return compile_loaded(LOAD(textf(
		"- rule: R\n  desc: d\n  output: o\n  priority: info\n  action: %s\n  condition: |\n    %s\n",
		action, condition)));
}

void set_text(struct value *value, const char *text)
{
	*value = (struct value){ .presence = VALUE_PRESENT, .text = str_of(text) };
}

void set_number(struct event *event, enum fact fact, uint64_t number)
{
	event->facts.held[fact] = HELD_PRESENT;
	event->facts.number[fact] = number;
}

struct event *plain_event(const struct compiled *compiled, enum event_kind kind)
{
	struct event *event = NEW(test_arena(), struct event);

	*event = (struct event){
		.kind = kind, .identity = &compiled->identity, .hostname = "node", .lineage_count = 2
	};
	for (size_t source = 0; source < TEXT_COUNT; source++) {
		event->texts[source % EVENT_TEXTS].presence = VALUE_UNKNOWN;
		event->lineage[0].texts[source].presence = event->lineage[1].texts[source].presence =
			VALUE_UNKNOWN;
	}
	set_text(&event->lineage[0].texts[TEXT_NAME], "cat");
	set_text(&event->lineage[1].texts[TEXT_NAME], "sh");
	return event;
}

struct event *open_event(const struct compiled *compiled, const char *path)
{
	struct event *event = plain_event(compiled, EVENT_OPEN);
	const char *slash = strrchr(path, '/');

	set_text(&event->texts[TEXT_FD_NAME], path);
	set_text(&event->texts[TEXT_TYPED_PATH], path);
	set_text(&event->texts[TEXT_DIRECTORY], textf("%.*s", (int)MAX(slash - path, 1), path));
	set_text(&event->texts[TEXT_FILENAME], slash + 1);
	set_number(event, FACT_FD_TYPE, FD_FILE);
	set_number(event, FACT_OPEN_READ, true);
	set_number(event, FACT_OPEN_WRITE, false);
	return event;
}

struct event *exec_event(const struct compiled *compiled, struct str args)
{
	struct event *event = plain_event(compiled, EVENT_EXEC);

	event->lineage[0].texts[TEXT_ARGS] = (struct value){ .presence = VALUE_PRESENT, .text = args };
	return event;
}

enum truth evaluated(const struct compiled *compiled, const struct event *event)
{
	cr_assert_eq(compiled->err, 0, "%s", findings(compiled->loaded));
	stage_event(compiled->stage, event, NULL);
	evaluate_on_host(compiled->stage);
	return staged_truth(compiled->stage, 0);
}

const char *gaps_of(const struct compiled *compiled)
{
	const char *lines = "";

	VEC_EACH(gap, &compiled->policy.plans.items[0].gaps)
		lines = textf("%s%s\n", lines, gap_text(gap, test_arena()));
	return lines;
}
