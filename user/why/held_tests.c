#include "why/held_tests.h"

#include "event/calls.h"
#include "event/supply.h"
#include "lang/example.h"

/* A rule matches an event under any name of its kind, as `open` does an openat. */
struct renamed {
	const struct event *event;
	const char *name; /* NULL for its own */
};

static struct value get_renamed(const void *pointer, const struct field_ref *field, struct arena *arena)
{
	const struct renamed *renamed = pointer;

	if (renamed->name && supply_of(field, renamed->event->kind).kind == SUPPLY_EVENT_NAME)
		return event_name_value(field, renamed->name);
	return event_view(renamed->event).get(renamed->event, field, arena);
}

struct search {
	struct arena *arena;
	const struct masker *masker;
	struct event_view view, masked;
	held_test_list found;
};

static struct test with_constant(const struct test *test, struct constant *constant)
{
	struct test copy = { .left = test->left, .op = test->op, .constants = { constant, 1, 1 } };

	return test->constants.count ? copy : *test;
}

static struct test narrowed(const struct search *search, const struct test *test)
{
	if (test->modifier == MODIFIER_ALLOF)
		return *test;
	VEC_EACH(constant, &test->constants) {
		AUTO(arena_free) struct arena scratch = { 0 };
		const struct test one = with_constant(test, constant);

		if (interpret_test(&one, &search->view, &scratch) == TRUTH_TRUE)
			return one;
	}
	return *test;
}

/* `stand_in` takes the place of the constants, unless it is NULL. */
static const char *spell(const struct search *search, struct test test, const char *stand_in, bool negated,
			 enum truth truth)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct constant constant = { .value = value_of_text(stand_in ?: "") };

	if (stand_in)
		test = with_constant(&test, &constant);
	buf_add_text(&text, negated ? "not " : "");
	spell_test(&test, &text);
	buf_add_text(&text, truth == TRUTH_UNKNOWN ? " (unknown, so it may hold)" : "");
	return mask_string(search->masker, arena_str(search->arena, buf_str(&text)).data, search->arena);
}

static void add_test(struct search *search, const struct test *whole, bool negated, enum truth truth)
{
	const bool excepts = negated != (whole->op == OP_NE);
	const struct test test = excepts || negated ? *whole : narrowed(search, whole);
	/* A constant that only matches inside a secret is a part of that secret. */
	const bool is_secret = !excepts && truth != TRUTH_UNKNOWN &&
			       interpret_test(&test, &search->masked, search->arena) != truth;
	const char *text = spell(search, test, is_secret ? MASK_MARK : NULL, negated, truth);

	VEC_EACH(earlier, &search->found)
		if (strcmp(earlier->text, text) == 0)
			return;
	VEC_PUSH(search->arena, &search->found,
		 { text,
		   excepts || truth == TRUTH_UNKNOWN ? spell(search, test, "...", negated, truth) : text });
}

/* NOLINTNEXTLINE(misc-no-recursion): the loader bounds the depth. */
static void collect(struct search *search, const struct expr *expr, bool negated)
{
	AUTO(arena_free) struct arena scratch = { 0 };

	if (search->found.count >= HELD_TESTS_MOST)
		return;

	const enum truth truth = interpret(expr, &search->view, &scratch);

	if (truth == (negated ? TRUTH_TRUE : TRUTH_FALSE))
		return;
	if (expr->kind == EXPR_TEST) {
		add_test(search, &expr->test, negated, truth);
		return;
	}

	const bool needs_one = expr->kind == (negated ? EXPR_AND : EXPR_OR);

	VEC_EACH(child, &expr->children) {
		if (needs_one && interpret(*child, &search->view, &scratch) != truth)
			continue;
		collect(search, *child, negated != (expr->kind == EXPR_NOT));
		if (needs_one)
			return;
	}
}

held_test_list held_tests(const struct expr *condition, const struct event *event,
			  const struct masker *masker, struct arena *arena)
{
	struct event masked;

	event_mask(masker, event, &masked, arena);
	masked.identity = identity_mask(masker, event->identity, arena);

	const struct event_names names = event_names(event->kind);
	struct renamed plain = { .event = event }, veiled = { .event = &masked };
	struct search search = { arena, masker, { get_renamed, &plain }, { get_renamed, &veiled }, { 0 } };

	collect(&search, condition, false);
	for (const char *const *name = names.of; *name && !search.found.count; name++) {
		plain.name = veiled.name = *name;
		collect(&search, condition, false);
	}
	return search.found;
}
