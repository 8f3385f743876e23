#include "compile/specialise.h"

#include "base/memo.h"
#include "compile/walk.h"
#include "event/event.h"
#include "event/hook_table.h"

static const struct expr always = { .kind = EXPR_AND };
static const struct expr never = { .kind = EXPR_OR };

/* One way in which an event of some kind may look to Falco. */
struct world {
	enum event_kind kind;
	const char *name;
	int64_t number; /* stands for a descriptor, pid or serial number while a test is tried on it */
};

struct folding {
	struct specialiser *specialiser;
	struct world world;
	enum doubt doubt;
	bool is_sure; /* so far; see struct specialised */
};

struct census {
	enum event_kind kind;
	uint32_t supplies;
};

static void count_supply(const struct field_ref *field, void *context)
{
	struct census *census = context;

	census->supplies |= SUPPLY_BIT(supply_of(field, census->kind).kind);
}

uint32_t supplies_of(const struct test *test, enum event_kind kind)
{
	struct census census = { .kind = kind };

	each_field_of_test(test, count_supply, &census);
	return census.supplies;
}

static struct value fixed_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const struct world *world = context;
	const struct supply supply = supply_of(field, world->kind);
	struct value value = { .presence = VALUE_PRESENT, .text = str_of(""), .number = world->number };

	(void)arena;
	if (supply.kind == SUPPLY_EVENT_NAME)
		return event_name_value(field, world->name);
	if (supply.kind == SUPPLY_CONSTANT) {
		value.text = str_of(supply.text);
		value.number = supply.number;
	} else if (field->id == FIELD_EVT_RES) {
		value.text = str_of("SUCCESS");
	} else if (field->id == FIELD_EVT_FAILED ||
		   (field->id == FIELD_EVT_RAWRES &&
		    (world->kind == EVENT_EXEC || world->kind == EVENT_CONNECT))) {
		value.number = 0;
	}
	return value;
}

static enum truth truth_in(const struct test *test, struct world world, int64_t number)
{
	AUTO(arena_free) struct arena arena = { 0 };

	world.number = number;
	return interpret_test(test, &(struct event_view){ fixed_value, &world }, &arena);
}

/* Unknown unless the test gives one result for every number from `least` up. It can only change at a
 * constant. */
static enum truth truth_from(const struct test *test, struct world world, int64_t least)
{
	const enum truth truth = truth_in(test, world, least);
	bool steady = !test->right && truth == truth_in(test, world, INT32_MAX);

	VEC_EACH(constant, &test->constants) {
		const int64_t number = constant->value.number;

		if (steady && number > least && number < INT32_MAX)
			steady = truth == truth_in(test, world, number) &&
				 truth == truth_in(test, world, number + 1);
	}
	return steady ? truth : TRUTH_UNKNOWN;
}

bool tests_for_failure(const struct test *test, enum event_kind kind)
{
	return supplies_of(test, kind) == SUPPLY_BIT(SUPPLY_RESULT) &&
	       truth_from(test, (struct world){ .kind = kind }, 0) != TRUTH_UNKNOWN;
}

struct hindsight {
	enum event_kind kind;
	const char *result; /* a field that the call's result decides */
	bool is_numbered;   /* one that is a descriptor's number */
	const char *unknown;
	bool has_others;
};

static void note_hindsight(const struct field_ref *field, void *context)
{
	struct hindsight *hindsight = context;
	const struct supply supply = supply_of(field, hindsight->kind);
	const bool is_fact = supply.kind == SUPPLY_NUMBER || supply.kind == SUPPLY_WORD;

	if (!hook_supplies(&supply, hindsight->kind))
		hindsight->unknown = field->text;
	else if (is_fact && (supply.source == FACT_RESULT ||
			     (supply.source >= FACT_FD_NUMBER && supply.source <= FACT_FAILED)))
		hindsight->result = field->text;
	else
		hindsight->has_others = true;
	hindsight->is_numbered |=
		is_fact && (supply.source == FACT_FD_NUMBER ||
			    (supply.source == FACT_RESULT && !hook_foresees_result(hindsight->kind)));
}

/* What a hook can say of a test on the result of a call that it takes to succeed. */
static enum truth truth_of_success(const struct test *test, const struct hindsight *hindsight)
{
	const struct world world = { .kind = hindsight->kind };

	if (hindsight->has_others)
		return TRUTH_UNKNOWN;
	return hindsight->is_numbered ? truth_from(test, world, 0) : truth_in(test, world, 0);
}

const char *hook_obstacle(const struct test *test, enum event_kind kind)
{
	struct hindsight hindsight = { .kind = kind };

	each_field_of_test(test, note_hindsight, &hindsight);
	if (hindsight.unknown || !hindsight.result)
		return hindsight.unknown;
	return truth_of_success(test, &hindsight) == TRUTH_UNKNOWN ? hindsight.result : NULL;
}

/* NULL for a test that the hook makes like any other. */
static const struct expr *fold_for_hook(const struct folding *folding, const struct test *test,
					uint32_t supplies, bool wanted)
{
	const struct expr *no_match = wanted ? &never : &always;
	struct hindsight hindsight = { .kind = folding->world.kind };

	if (supplies & SUPPLY_BIT(SUPPLY_MISSING))
		return folding->doubt == DOUBT_KIN ? no_match : &never;
	if (hook_obstacle(test, hindsight.kind))
		return no_match;
	each_field_of_test(test, note_hindsight, &hindsight);
	if (!hindsight.result)
		return NULL;
	return truth_of_success(test, &hindsight) == TRUTH_TRUE ? &always : &never;
}

/* Falco sees paths as typed and hooks see them resolved. On most systems these folders are links. */
static const char *real_form(struct str path, bool *whole, struct arena *arena)
{
	static const struct {
		const char *link, *target;
	} links[] = {
		{ "/bin", "/usr/bin" },	    { "/sbin", "/usr/sbin" },	  { "/lib", "/usr/lib" },
		{ "/lib32", "/usr/lib32" }, { "/lib64", "/usr/lib64" },	  { "/libx32", "/usr/libx32" },
		{ "/var/run", "/run" },	    { "/var/lock", "/run/lock" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		const struct str link = str_of(links[i].link);

		*whole = path.len == link.len;
		if (str_starts(path, link) && (*whole || path.data[link.len] == '/'))
			return arena_printf(arena, "%s%s", links[i].target, path.data + link.len);
	}
	return NULL;
}

static bool takes_aliases(const struct test *test, enum event_kind kind)
{
	if (test->left->kind != OPERAND_FIELD)
		return false;

	const struct supply supply = supply_of(&test->left->field, kind);

	if (!supplies_real_path(&supply, kind))
		return false;
	if (test->op == OP_NE)
		return test->constants.count == 1 || test->modifier == MODIFIER_ALLOF;
	return test->modifier == MODIFIER_ANYOF &&
	       (test->op == OP_EQ || test->op == OP_IN || test->op == OP_INTERSECTS ||
		test->op == OP_STARTSWITH || test->op == OP_PMATCH || test->op == OP_GLOB ||
		test->op == OP_IGLOB);
}

static void add_constant(struct arena *arena, struct expr *expr, const char *text)
{
	VEC_PUSH(arena, &expr->test.constants,
		 (struct constant){ .value = { .presence = VALUE_PRESENT, .text = str_of(text) } });
}

static const struct expr *with_aliases(struct specialiser *specialiser, const struct expr *expr)
{
	struct arena *arena = specialiser->arena;
	void **slot = table_slot(arena, &specialiser->aliased, KEY_OF(expr));

	if (*slot)
		return *slot;

	struct expr *copy = arena_copy(arena, expr, sizeof(*expr));
	struct expr folders = { .kind = EXPR_TEST, .test = { .left = expr->test.left, .op = OP_IN } };

	copy->test.constants.room = 0; /* the first push then moves the items */
	VEC_EACH(constant, &expr->test.constants) {
		bool whole;
		const char *real = real_form(constant->value.text, &whole, arena);

		/* What starts with /var/run is /run or lies in it; /runner does not. */
		if (real && whole && expr->test.op == OP_STARTSWITH) {
			add_constant(arena, &folders, real);
			real = arena_printf(arena, "%s/", real);
		}
		if (real)
			add_constant(arena, copy, real);
	}
	if (copy->test.op == OP_NE)
		copy->test.modifier = MODIFIER_ALLOF;
	*slot = copy;
	if (folders.test.constants.count) {
		struct expr either = { .kind = EXPR_OR };

		VEC_PUSH(arena, &either.children, copy);
		VEC_PUSH(arena, &either.children, arena_copy(arena, &folders, sizeof(folders)));
		*slot = arena_copy(arena, &either, sizeof(either));
	}
	return *slot;
}

static const struct expr *keep_in_doubt(struct folding *folding, const struct expr *expr)
{
	folding->is_sure = false;
	return folding->doubt == DOUBT_KEEP ? expr : &never;
}

/* Whether fold_for_hook() may make something else of the test. */
static bool troubles_hook(const struct test *test, enum event_kind kind, uint32_t supplies)
{
	struct hindsight hindsight = { .kind = kind };

	if (supplies == SUPPLY_BIT(SUPPLY_EVENT_NAME) || !hooks_of(kind))
		return false;
	each_field_of_test(test, note_hindsight, &hindsight);
	return supplies & SUPPLY_BIT(SUPPLY_MISSING) || hindsight.unknown || hindsight.result;
}

static const struct expr *fold_test(struct folding *folding, const struct expr *expr, bool wanted)
{
	const uint32_t fixed = SUPPLY_BIT(SUPPLY_CONSTANT) | SUPPLY_BIT(SUPPLY_EVENT_NAME);
	const uint32_t assumed = SUPPLY_BIT(SUPPLY_RESULT) | SUPPLY_BIT(SUPPLY_SERIAL);
	const uint32_t gaps = SUPPLY_BIT(SUPPLY_GAP);
	const struct test *test = &expr->test;
	const uint32_t supplies = supplies_of(test, folding->world.kind);
	const struct expr *foreseen =
		folding->doubt >= DOUBT_BEFORE ? fold_for_hook(folding, test, supplies, wanted) : NULL;

	if (foreseen)
		return foreseen;
	folding->is_sure = folding->is_sure && !troubles_hook(test, folding->world.kind, supplies);
	if (supplies & SUPPLY_BIT(SUPPLY_MISSING) ||
	    (test->op != OP_EXISTS && !test->right && !test->constants.count))
		return &never;
	if (!(supplies & ~fixed))
		return truth_in(test, folding->world, 0) == TRUTH_TRUE ? &always : &never;
	if (!(supplies & ~assumed)) {
		const bool serial = supplies & SUPPLY_BIT(SUPPLY_SERIAL);
		const enum truth truth = truth_from(test, folding->world, serial);

		if (truth == TRUTH_UNKNOWN)
			return keep_in_doubt(folding, expr);
		if (!serial && folding->doubt == DOUBT_KEEP && (truth == TRUTH_TRUE) != wanted)
			return keep_in_doubt(folding, expr);
		return truth == TRUTH_TRUE ? &always : &never;
	}
	if (supplies & (gaps | assumed | SUPPLY_BIT(SUPPLY_EVENT_NAME)))
		return keep_in_doubt(folding, expr);
	return takes_aliases(test, folding->world.kind) ? with_aliases(folding->specialiser, expr) : expr;
}

static bool is_constant(const struct expr *expr)
{
	return expr == &always || expr == &never;
}

static const struct expr *finish_group(struct arena *arena, const struct expr *group)
{
	if (group->children.count == 0)
		return group->kind == EXPR_AND ? &always : &never;
	if (group->children.count == 1 && group->kind != EXPR_NOT)
		return group->children.items[0];
	return arena_copy(arena, group, sizeof(*group));
}

static const struct expr *fold(struct folding *folding, const struct expr *expr, bool wanted)
{
	struct arena *arena = folding->specialiser->arena;
	struct expr group = { .kind = expr->kind };

	if (expr->kind == EXPR_TEST)
		return fold_test(folding, expr, wanted);
	VEC_EACH(child, &expr->children) {
		const struct expr *folded = fold(folding, *child, wanted != (expr->kind == EXPR_NOT));

		if (!is_constant(folded))
			VEC_PUSH(arena, &group.children, folded);
		else if (expr->kind == EXPR_NOT)
			return folded == &always ? &never : &always;
		else if ((folded == &always) == (expr->kind == EXPR_OR))
			return folded;
	}
	return finish_group(arena, &group);
}

static bool same(const struct expr *a, const struct expr *b)
{
	if (a == b || a->kind == EXPR_TEST || a->kind != b->kind || a->children.count != b->children.count)
		return a == b;
	for (size_t i = 0; i < a->children.count; i++)
		if (!same(a->children.items[i], b->children.items[i]))
			return false;
	return true;
}

static void add_world(struct folding *folding, const struct rule *rule, struct expr *any)
{
	const struct expr *folded = fold(folding, rule->condition, true);

	VEC_EACH(earlier, &any->children)
		if (same(*earlier, folded))
			return;
	if (folded != &never)
		VEC_PUSH(folding->specialiser->arena, &any->children, folded);
}

struct named_types {
	uint16_t count, of[ARRAY_SIZE((struct event_names){ 0 }.of)];
};

static struct named_types types_of(enum event_kind kind)
{
	const struct event_names names = event_names(kind);
	struct named_types types = { 0 };
	size_t type;

	for (const char *const *name = names.of; *name; name++)
		if (event_type_find(str_of(*name), &type))
			types.of[types.count++] = (uint16_t)type;
	return types;
}

struct specialised specialise(struct specialiser *specialiser, const struct rule *rule, enum event_kind kind,
			      enum doubt doubt)
{
	struct folding folding = { specialiser, { .kind = kind }, doubt, doubt == DOUBT_KEEP };
	struct expr any = { .kind = EXPR_OR };
	static MEMO(struct named_types) known[EVENT_KINDS];
	const struct named_types types = MEMO_GET(&known[kind], types_of(kind));

	for (size_t i = 0; i < types.count; i++) {
		if (!event_types_has(&rule->types, types.of[i]))
			continue;
		folding.world = (struct world){ .kind = kind, .name = event_type_name(types.of[i]) };
		add_world(&folding, rule, &any);
	}
	return (struct specialised){ any.children.count ? finish_group(specialiser->arena, &any) : NULL,
				     folding.is_sure };
}
