#include "compile/moves.h"

#include "compile/walk.h"
#include "event/hook_table.h"

#define MOVE_BIT(move) (1U << (move))
#define KIND_HOOKS(a, b, c) (HOOK_BIT(HOOK_##a) | HOOK_BIT(HOOK_##b) | HOOK_BIT(HOOK_##c))

enum access {
	ACCESS_ANY,
	ACCESS_READ,  /* an open that only reads */
	ACCESS_WRITE, /* one that writes, and may read */
	ACCESS_WRITE_ONLY,
};

enum direction {
	LEAVING, /* the rule holds less for the new name */
	ENTERING,
};

/* What a rule on some events protects, and from which moves. */
static const struct concern {
	uint64_t events, hooks;
	enum text_source path;
	enum access access;
	enum direction direction;
	bool spares_exempt; /* a caller whom the rule exempts may move the file */
	uint32_t moves;
} concerns[] = {
	/* clang-format off */
	{ EVENTS_OPEN, 0, TEXT_FD_NAME, ACCESS_READ, LEAVING, false,
	  MOVE_BIT(MOVE_LINK) | MOVE_BIT(MOVE_USE) | MOVE_BIT(MOVE_BELOW) },
	{ EVENT_BIT(EVENT_EXEC), 0, TEXT_EXEPATH, ACCESS_ANY, LEAVING, false,
	  MOVE_BIT(MOVE_LINK) | MOVE_BIT(MOVE_USE) | MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_MMAP) | HOOK_BIT(HOOK_MODULE), TEXT_FD_NAME, ACCESS_ANY, LEAVING, false,
	  MOVE_BIT(MOVE_LINK) | MOVE_BIT(MOVE_USE) | MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_UNIX_CONNECT), TEXT_FD_NAME, ACCESS_ANY, LEAVING, false,
	  MOVE_BIT(MOVE_SPECIAL) | MOVE_BIT(MOVE_BELOW) },

	{ EVENTS_OPEN, 0, TEXT_FD_NAME, ACCESS_WRITE, LEAVING, false, MOVE_BIT(MOVE_LINK) },
	{ EVENTS_OPEN, 0, TEXT_FD_NAME, ACCESS_WRITE, LEAVING, true, MOVE_BIT(MOVE_CHANGE) | MOVE_BIT(MOVE_BELOW) },
	{ EVENTS_OPEN, 0, TEXT_FD_NAME, ACCESS_WRITE_ONLY, ENTERING, true, MOVE_BIT(MOVE_BELOW) },
	{ 0, KIND_HOOKS(CHMOD, CHOWN, TRUNCATE), TEXT_PATH, ACCESS_ANY, LEAVING, false, MOVE_BIT(MOVE_LINK) },
	{ 0, KIND_HOOKS(CHMOD, CHOWN, TRUNCATE) | HOOK_BIT(HOOK_UNLINK) | HOOK_BIT(HOOK_RMDIR), TEXT_PATH, ACCESS_ANY,
	  LEAVING, true, MOVE_BIT(MOVE_CHANGE) | MOVE_BIT(MOVE_BELOW) },
	{ 0, KIND_HOOKS(MKDIR, MKNOD, SYMLINK), TEXT_PATH, ACCESS_ANY, ENTERING, true,
	  MOVE_BIT(MOVE_SPECIAL) | MOVE_BIT(MOVE_BELOW) },

	{ 0, HOOK_BIT(HOOK_BIND), TEXT_FD_NAME, ACCESS_ANY, ENTERING, true,
	  MOVE_BIT(MOVE_SPECIAL) | MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_CHROOT) | HOOK_BIT(HOOK_UNMOUNT), TEXT_PATH, ACCESS_ANY, LEAVING, true,
	  MOVE_BIT(MOVE_SPECIAL) | MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_MOUNT), TEXT_SECOND_PATH, ACCESS_ANY, LEAVING, true,
	  MOVE_BIT(MOVE_CHANGE) | MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_MOUNT), TEXT_SECOND_PATH, ACCESS_ANY, ENTERING, true, MOVE_BIT(MOVE_BELOW) },

	{ 0, HOOK_BIT(HOOK_RENAME), TEXT_PATH, ACCESS_ANY, LEAVING, true, MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_RENAME), TEXT_SECOND_PATH, ACCESS_ANY, ENTERING, true, MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_LINK), TEXT_SECOND_PATH, ACCESS_ANY, LEAVING, true,
	  MOVE_BIT(MOVE_CHANGE) | MOVE_BIT(MOVE_BELOW) },
	{ 0, HOOK_BIT(HOOK_LINK), TEXT_PATH, ACCESS_ANY, ENTERING, true, MOVE_BIT(MOVE_BELOW) },
	/* clang-format on */
};

struct study {
	struct lowering *lowering;
	struct moves *moves;
	const struct concern *concern;
	enum event_kind kind;
	bool is_below;
};

/* What a test depends on. */
enum dependence {
	ON_PATH = 1 << 0,
	ON_LAST_NAME = 1 << 1, /* which nothing in a folder loses when that moves */
	ON_CALLER = 1 << 2,
	ON_CALL = 1 << 3,
};

struct census {
	const struct study *study;
	uint32_t dependences;
};

static bool is_of_process(const struct supply *supply)
{
	if (supply->kind == SUPPLY_TEXT)
		return supply->source >= TEXT_NAME || supply->source == TEXT_CWD ||
		       supply->source == TEXT_SESSION;
	return supply->kind == SUPPLY_PID || supply->source >= FACT_PID;
}

static void count_field(const struct field_ref *field, void *context)
{
	struct census *census = context;
	const struct study *study = census->study;
	const struct supply supply = supply_of(field, study->kind);
	const bool is_text = supply.kind == SUPPLY_TEXT && !supply.depth;
	const bool is_descriptors = is_text && supply.source <= TEXT_FILENAME &&
				    (study->kind < EVENT_CALL || hook_supplies(&supply, study->kind));

	if (supply.kind == SUPPLY_SANDBOX || supply.kind == SUPPLY_NO_RUNTIME ||
	    supply.kind == SUPPLY_CONSTANT)
		return;
	if (is_descriptors && supply.source == TEXT_FILENAME && study->is_below)
		census->dependences |= ON_LAST_NAME;
	else if (is_descriptors ||
		 (is_text && supply.source > TEXT_FILENAME && supply.source == study->concern->path))
		census->dependences |= ON_PATH;
	else
		census->dependences |= is_of_process(&supply) ? ON_CALLER : ON_CALL;
}

static uint32_t dependences_of(const struct study *study, const struct test *test)
{
	struct census census = { .study = study };

	each_field_of_test(test, count_field, &census);
	if (study->is_below && census.dependences == ON_PATH && test->left->kind == OPERAND_BASENAME &&
	    !test->right)
		return ON_LAST_NAME;
	return census.dependences;
}

static struct value access_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const enum access access = *(const enum access *)context;
	const struct value yes = { .presence = VALUE_PRESENT, .number = true };
	const struct value no = { .presence = VALUE_PRESENT };

	(void)arena;
	if (access != ACCESS_ANY && field->id == FIELD_EVT_IS_OPEN_WRITE)
		return access == ACCESS_READ ? no : yes;
	if ((access == ACCESS_READ || access == ACCESS_WRITE_ONLY) && field->id == FIELD_EVT_IS_OPEN_READ)
		return access == ACCESS_READ ? yes : no;
	if (access == ACCESS_READ && field->id == FIELD_EVT_IS_OPEN_CREATE)
		return no;
	return (struct value){ .presence = VALUE_UNKNOWN };
}

/* Of a part of a condition. None of them is ever unknown. */
struct comparison {
	const struct formula *may_match_before, *must_match_after, *unsafe;
};

static struct comparison comparison_of(const struct study *study, const struct formula *before,
				       const struct formula *after, const struct formula *may_differ)
{
	struct formulas *formulas = &study->lowering->formulas;
	const struct formula *const key[] = { before, after, may_differ };
	void **slot = table_slot(formulas->arena, &study->moves->comparisons, KEY_OF(key));

	if (*slot)
		return *(const struct comparison *)*slot;

	struct comparison comparison = {
		.may_match_before = formula_decided(formulas, before, TRUTH_TRUE),
		.must_match_after = formula_decided(formulas, after, TRUTH_FALSE),
	};
	const struct formula *parts[] = { may_differ, comparison.may_match_before,
					  formula_not(formulas, comparison.must_match_after) };

	comparison.unsafe = formula_group(formulas, FORMULA_AND, parts, ARRAY_SIZE(parts));
	*slot = arena_copy(formulas->arena, &comparison, sizeof(comparison));
	return comparison;
}

/* Whether each scan in a formula on the old name would go on alike from the new one. */
static const struct formula *alike(struct formulas *formulas, const struct formula *old)
{
	static const struct meaning only_yes = { { [ANSWER_YES] = TRUTH_TRUE } };
	struct question question = old->question;
	formula_list parts = { 0 };

	if (old->kind <= FORMULA_OR) {
		VEC_EACH(part, &old->parts)
			VEC_PUSH(formulas->arena, &parts, alike(formulas, *part));
		return formula_group(formulas, FORMULA_AND, parts.items, parts.count);
	}
	if (!question.test || question.recipe.steps.count != 1 ||
	    question.recipe.steps.items[0].source > TEXT_DIRECTORY)
		return formula_constant(formulas, TRUTH_FALSE);

	const struct step first = question.recipe.steps.items[0];

	question.recipe = (struct recipe){ .has_two_texts = true };
	question.cost *= 2;
	VEC_PUSH(formulas->arena, &question.recipe.steps, first);
	VEC_PUSH(formulas->arena, &question.recipe.steps,
		 (struct step){ .op = STEP_TEXT, .source = new_name_source(first.source) });
	return formula_literal(formulas, &question, only_yes);
}

struct path_test {
	const struct formula *old, *new;
	const struct formula *unlike; /* NULL until a folder's move needs it */
};

static struct path_test *lower_on_both(const struct study *study, const struct test *test)
{
	struct arena *arena = study->lowering->formulas.arena;
	const enum text_source path = study->concern->path;
	const uintptr_t key[] = { (uintptr_t)test, study->kind, path };
	void **slot = table_slot(arena, &study->moves->paths, KEY_OF(key));

	if (!*slot) {
		struct path_test *both = NEW(arena, struct path_test);

		both->old = lower_test(study->lowering, test, study->kind, (struct side){ SIDE_OLD, path });
		both->new = lower_test(study->lowering, test, study->kind, (struct side){ SIDE_NEW, path });
		*slot = both;
	}
	return *slot;
}

static struct comparison compare_path(const struct study *study, const struct test *test, bool wanted)
{
	struct formulas *formulas = &study->lowering->formulas;
	struct path_test *both = lower_on_both(study, test);
	const struct formula *old = both->old;
	const struct formula *new = both->new;

	if (study->is_below && !both->unlike)
		both->unlike = formula_not(formulas, alike(formulas, old));

	const struct formula *may_differ =
		study->is_below ? both->unlike : formula_constant(formulas, TRUTH_TRUE);

	if (!wanted) {
		old = formula_not(formulas, old);
		new = formula_not(formulas, new);
	}
	return study->concern->direction == LEAVING ? comparison_of(study, old, new, may_differ)
						    : comparison_of(study, new, old, may_differ);
}

static struct comparison compare_test(const struct study *study, const struct expr *expr, bool wanted)
{
	struct formulas *formulas = &study->lowering->formulas;
	const uint32_t dependences = dependences_of(study, &expr->test);
	const struct event_view access = { access_value, &study->concern->access };
	const struct formula *truth;

	if (dependences & ON_PATH && !(dependences & (ON_LAST_NAME | ON_CALL)))
		return compare_path(study, &expr->test, wanted);
	if (!dependences || (dependences == ON_CALLER && study->concern->spares_exempt))
		truth = lower(study->lowering, expr, study->kind);
	else
		truth = formula_constant(formulas, interpret_test(&expr->test, &access, formulas->arena));
	if (!wanted)
		truth = formula_not(formulas, truth);
	return comparison_of(study, truth, truth,
			     formula_constant(formulas, dependences & ON_PATH ? TRUTH_TRUE : TRUTH_FALSE));
}

static struct comparison compare_group(const struct study *study, enum formula_kind kind,
				       const struct comparison *parts, size_t count)
{
	struct formulas *formulas = &study->lowering->formulas;
	const struct str key = { count ? (const char *)parts : "", count * sizeof(*parts) };
	void **slot = table_slot(formulas->arena, &study->moves->groups[kind == FORMULA_AND], key);
	formula_list before = { 0 };
	formula_list after = { 0 };
	formula_list unsafe = { 0 };

	if (*slot)
		return *(const struct comparison *)*slot;
	for (size_t i = 0; i < count; i++) {
		VEC_PUSH(formulas->arena, &before, parts[i].may_match_before);
		VEC_PUSH(formulas->arena, &after, parts[i].must_match_after);
		VEC_PUSH(formulas->arena, &unsafe, parts[i].unsafe);
	}

	const struct comparison comparison =
		comparison_of(study, formula_group(formulas, kind, before.items, before.count),
			      formula_group(formulas, kind, after.items, after.count),
			      formula_group(formulas, FORMULA_OR, unsafe.items, unsafe.count));

	*slot = arena_copy(formulas->arena, &comparison, sizeof(comparison));
	return comparison;
}

static struct comparison compare(const struct study *study, const struct expr *expr, bool wanted)
{
	VEC(struct comparison) parts = { 0 };

	if (expr->kind == EXPR_TEST)
		return compare_test(study, expr, wanted);
	if (expr->kind == EXPR_NOT)
		return compare(study, expr->children.items[0], !wanted);
	VEC_EACH(child, &expr->children)
		VEC_PUSH(study->lowering->formulas.arena, &parts, compare(study, *child, wanted));
	return compare_group(study, (expr->kind == EXPR_AND) == wanted ? FORMULA_AND : FORMULA_OR,
			     parts.items, parts.count);
}

static void add_objection(struct moves *moves, enum move move, struct move_objection objection)
{
	if (objection.unsafe == formula_constant(&moves->lowering.formulas, TRUTH_FALSE))
		return;
	for (size_t i = moves->objections[move].count;
	     i > 0 && moves->objections[move].items[i - 1].rule == objection.rule; i--)
		if (moves->objections[move].items[i - 1].unsafe == objection.unsafe)
			return;
	VEC_PUSH(moves->lowering.formulas.arena, &moves->objections[move], objection);
}

static void add_concern(struct moves *moves, struct study study, const struct expr *condition, uint32_t rule)
{
	const struct formula *unsafe[2] = { 0 }; /* by is_below */

	for (enum move move = 0; move < MOVE_COUNT; move++) {
		if (!(study.concern->moves & MOVE_BIT(move)))
			continue;
		study.is_below = move == MOVE_BELOW;
		if (!unsafe[study.is_below])
			unsafe[study.is_below] = compare(&study, condition, true).unsafe;
		add_objection(moves, move,
			      (struct move_objection){ unsafe[study.is_below], rule, study.kind });
	}
}

void moves_add(struct moves *moves, const struct plan *plan, uint32_t rule)
{
	for (size_t i = 0; i < plan->kinds.count; i++) {
		const enum event_kind kind = plan->kinds.items[i];

		if (!plan_enforces(plan, kind))
			continue;

		const struct foresight *foresight = plan_foresight(plan, kind);
		const struct expr *condition = kind < EVENT_CALL ? plan->conditions[kind]
					       : foresight	 ? foresight->kin
								 : NULL;

		for (const struct concern *concern = concerns;
		     condition && concern < concerns + ARRAY_SIZE(concerns); concern++)
			if (concern->events & EVENT_BIT(kind) || concern->hooks & hooks_of(kind))
				add_concern(moves,
					    (struct study){ &moves->lowering, moves, concern, kind, false },
					    condition, rule);
	}
}

void moves_write(struct moves *moves, struct branch_writer *writer, uint32_t first_nodes[static MOVE_COUNT])
{
	for (enum move move = 0; move < MOVE_COUNT; move++) {
		for (size_t i = moves->objections[move].count; i-- > 0;) {
			const struct move_objection *objection = &moves->objections[move].items[i];

			first_nodes[move] = branches_for_objection(writer, objection->unsafe, objection->rule,
								   objection->kind, first_nodes[move]);
		}
	}
}

bool plan_guards_writes(const struct plan *plan)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = { access_value, &(enum access){ ACCESS_WRITE_ONLY } };

	for (enum event_kind kind = EVENT_OPEN; kind <= EVENT_CREATE; kind++)
		if (plan_enforces(plan, kind) &&
		    interpret(plan->conditions[kind], &view, &arena) != TRUTH_FALSE)
			return true;
	return false;
}
