/* Whatever a precedent lets pass, the evaluator would have: on random rules, and runs of opens by one thread.
 */
#include "support/evaluator_stage.h"
#include "support/generate_condition.h"
#include "support/lane.h"

#include <criterion/criterion.h>

enum {
	RULES_MOST = 4,
	OPENS_A_SET = 80,
};

struct trial {
	struct dice dice;
	struct identity identity;
	struct stage *stage;
	struct buf source;
	size_t opens, matches, passes[PRECEDENCE_REPEATED + 1];
};

static const char *name_of(struct dice *dice, struct arena *arena)
{
	static const char *const names[] = { "a", "b", "c", "ab", "ba", "cc", "a.b", "abc", "cab" };

	if (one_in(dice, 30)) /* around the longest leaf that is taken quickly */
		return arena_printf(arena, "%.*s%s", (int)(28 + roll(dice, 5)),
				    "cccccccccccccccccccccccccccccccc", PICK(dice, names));
	return PICK(dice, names);
}

/* With a slash at its end. */
static const char *folder_of(struct dice *dice, struct arena *arena)
{
	const char *folder = "/";

	for (size_t left = roll(dice, one_in(dice, 20) ? 100 : 4); left; left--)
		folder = arena_printf(arena, "%s%s/", folder, name_of(dice, arena));
	return folder;
}

static void add_path_test(struct trial *trial, struct arena *arena)
{
	static const char *const fields[] = { "fd.name", "fd.name", "fd.directory", "fd.filename" };
	static const char *const operators[] = { "=", "!=", "startswith", "endswith", "contains", "glob" };
	static const char *const texts[] = { "/",   "/a",    "/a/", "/a/b", "/ab/a", "a",   "ab",
					     "b/a", "/*/ab", ".b",  "/b/*", "/c/c",  "cab", "*a" };
	struct dice *dice = &trial->dice;

	buf_printf(&trial->source, "%s%s %s \"%s\"", one_in(dice, 6) ? "not " : "", PICK(dice, fields),
		   PICK(dice, operators), one_in(dice, 8) ? name_of(dice, arena) : PICK(dice, texts));
}

static void write_rules(struct trial *trial, const struct event *event, struct arena *arena)
{
	buf_cut(&trial->source, 0);
	for (size_t count = 1 + roll(&trial->dice, RULES_MOST), i = 0; i < count; i++) {
		buf_printf(&trial->source,
			   "- rule: R%zu\n  action: %s\n  desc: d\n  output: o\n  priority: info\n"
			   "  condition: |\n    evt.type = open and ",
			   i, one_in(&trial->dice, 2) ? "alert" : "deny");
		add_path_test(trial, arena);
		buf_add_text(&trial->source, " and ");
		if (one_in(&trial->dice, 2))
			add_path_test(trial, arena);
		else
			generate_condition(&trial->dice, event, &trial->source);
		buf_add_char(&trial->source, '\n');
	}
}

/* Another open of the same occasion: all that the hook only gathers on demand is new. */
static void stage_open(struct trial *trial, const struct event *first, const char *folder, const char *leaf,
		       struct arena *arena)
{
	struct event *event = generate_event(&trial->dice, EVENT_OPEN, &trial->identity, arena);
	struct scratch *s = &trial->stage->scratch;
	const struct str path = str_of(arena_printf(arena, "%s%s", folder, leaf));
	const size_t before_leaf = strlen(folder);

	memcpy(event->facts.held, first->facts.held, FACT_CALL);
	memcpy(event->facts.number, first->facts.number, FACT_CALL * sizeof(*event->facts.number));
	memcpy(event->lineage, first->lineage, sizeof(event->lineage));
	event->lineage_count = first->lineage_count;
	event->lineage_cut = first->lineage_cut;
	event->texts[TEXT_FD_NAME] = (struct value){ .presence = VALUE_PRESENT, .text = path };
	event->texts[TEXT_DIRECTORY] = event->texts[TEXT_FILENAME] = event->texts[TEXT_FD_NAME];
	if (first->texts[TEXT_FILENAME].presence == VALUE_MISSING) {
		event->texts[TEXT_FILENAME].presence = VALUE_MISSING;
	} else {
		event->texts[TEXT_DIRECTORY].text.len = MAX(before_leaf - 1, (size_t)1);
		event->texts[TEXT_FILENAME].text = str_of(leaf);
	}
	stage_event(trial->stage, event, NULL);
	s->grounds = (struct grounds){ 0 };
	s->subject = (struct subject_text){ .leaf = (uint32_t)before_leaf, .end = (uint32_t)path.len };
}

static void check_opens(struct trial *trial, const struct event *first, struct arena *arena)
{
	const struct scratch *s = &trial->stage->scratch;
	const char *folder = "/", *earlier = folder;

	for (size_t i = 0; i < OPENS_A_SET; i++) {
		if (one_in(&trial->dice, 3)) {
			const char *next = one_in(&trial->dice, 3) ? earlier : folder_of(&trial->dice, arena);

			earlier = folder;
			folder = next;
		}

		const char *leaf = !folder[1] && one_in(&trial->dice, 8) ? "" : name_of(&trial->dice, arena);

		stage_open(trial, first, folder, leaf, arena);

		const enum precedence precedence = precedence_on_host(trial->stage);

		evaluate_on_host(trial->stage);
		cr_assert(!precedence || (!s->forward && !s->match_count),
			  "open %zu, of %s%s, passes under\n%s", trial->opens, folder, leaf,
			  trial->source.data);
		if (!precedence)
			note_precedent_on_host(trial->stage);
		trial->passes[precedence]++;
		trial->matches += s->forward;
		trial->opens++;
	}
}

static void check_rule_set(struct trial *trial)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(ruleset_free) struct ruleset set = { 0 };
	AUTO(policy_free) struct policy policy = { 0 };
	const struct event *first = generate_event(&trial->dice, EVENT_OPEN, &trial->identity, &arena);

	write_rules(trial, first, &arena);
	cr_assert(ruleset_add_text(&set, "random", buf_str(&trial->source), &diagnostics) == 0 &&
			  ruleset_finish(&set, &diagnostics) == 0,
		  "%s", trial->source.data);
	/* An enforced rule that can never match is an error, but its image is built. */
	policy_compile(&policy, &set, &diagnostics);
	stage_policy(trial->stage, &policy, &trial->identity);
	trial->stage->scratch.occasion.epoch++;
	check_opens(trial, first, &arena);
}

Test(precedent, lets_nothing_pass_that_a_rule_may_match)
{
	const char *seed = getenv("PICKET_TEST_SEED");
	AUTO(stage_free) struct stage *stage = stage_new();
	struct trial trial = { .stage = stage, .dice.state = seed ? strtoull(seed, NULL, 10) : 3 };

	generate_identity(&trial.identity);
	while (trial.opens < counted(1000000))
		check_rule_set(&trial);
	identity_free(&trial.identity);
	buf_free(&trial.source);
	cr_log_info("%zu opens: %zu match, %zu pass in the quick way and %zu in the other", trial.opens,
		    trial.matches, trial.passes[PRECEDENCE_REPEATED], trial.passes[PRECEDENCE_FOUND]);
	cr_assert_geq(trial.matches, trial.opens / 20);
	cr_assert_geq(trial.passes[PRECEDENCE_REPEATED], trial.opens / 20);
	cr_assert_geq(trial.passes[PRECEDENCE_FOUND], trial.opens / 20);
}
