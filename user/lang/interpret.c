#include "lang/interpret.h"

#include "lang/ascii.h"
#include "lang/masked.h"

#include <fnmatch.h>

static enum truth truth_of(bool holds)
{
	return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static enum truth both(enum truth a, enum truth b)
{
	if (a < b)
		return a;
	return b;
}

static enum truth either(enum truth a, enum truth b)
{
	if (a > b)
		return a;
	return b;
}

/* What every test makes of a value that is not present. */
static enum truth absent(enum presence presence)
{
	return presence == VALUE_UNKNOWN ? TRUTH_UNKNOWN : TRUTH_FALSE;
}

static bool is_inside(const struct address *address, const struct address *network, unsigned prefix)
{
	if (address_is_ipv4(address) && prefix < IPV4_PREFIX)
		return false;
	for (unsigned bit = 0; bit < prefix; bit++)
		if ((address->bytes[bit / 8] ^ network->bytes[bit / 8]) & (0x80 >> (bit % 8)))
			return false;
	return true;
}

static int order(enum type type, const struct value *a, const struct value *b)
{
	if (type == TYPE_NUMBER || type == TYPE_PORT || type == TYPE_BOOL)
		return (a->number > b->number) - (a->number < b->number);

	const size_t common = MIN(a->text.len, b->text.len);
	const int first = common ? memcmp(a->text.data, b->text.data, common) : 0;

	return first ? first : (a->text.len > b->text.len) - (a->text.len < b->text.len);
}

static bool equals(enum type type, const struct value *value, const struct value *other)
{
	if (type == TYPE_ADDRESS || type == TYPE_NETWORK)
		return is_inside(&value->address, &other->address, other->prefix);
	return order(type, value, other) == 0;
}

static bool contains(struct str text, struct str part)
{
	return !part.len || (text.len && memmem(text.data, text.len, part.data, part.len));
}

static struct str lowered(struct str text, struct arena *arena)
{
	char *copy = arena_copy(arena, text.data, text.len);

	for (size_t i = 0; i < text.len; i++)
		copy[i] = to_lower(copy[i]);
	return (struct str){ copy, text.len };
}

/* Bytewise as long as the program stays in the C locale. */
static bool globs(struct str text, struct str glob, int flags, struct arena *arena)
{
	return fnmatch(arena_str(arena, glob).data, arena_str(arena, text).data, flags) == 0;
}

static bool has_path_prefix(struct str path, struct str prefix, struct arena *arena)
{
	char *path_rest = arena_copy(arena, path.data, path.len);
	char *prefix_rest = arena_copy(arena, prefix.data, prefix.len);

	for (const char *glob; (glob = strtok_r(prefix_rest, "/", &prefix_rest));) {
		const char *component = strtok_r(path_rest, "/", &path_rest);

		if (!component || fnmatch(glob, component, 0) != 0)
			return false;
	}
	return true;
}

/* Both sides are present, and neither is a list. */
static bool holds(const struct test *test, const struct value *value, const struct constant *constant)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const enum type type = test->left->type;
	const struct value *other = &constant->value;
	const struct str text = value->text;

	switch (test->op) {
	case OP_EXISTS:
		return true;
	case OP_EQ:
	case OP_IN:
	case OP_INTERSECTS:
		return equals(type, value, other);
	case OP_NE:
		return !equals(type, value, other);
	case OP_LT:
		return order(type, value, other) < 0;
	case OP_LE:
		return order(type, value, other) <= 0;
	case OP_GT:
		return order(type, value, other) > 0;
	case OP_GE:
		return order(type, value, other) >= 0;
	case OP_CONTAINS:
		return contains(text, other->text);
	case OP_ICONTAINS:
		return contains(lowered(text, &arena), lowered(other->text, &arena));
	case OP_STARTSWITH:
		return str_starts(text, other->text);
	case OP_ENDSWITH:
		return !other->text.len ||
		       (text.len >= other->text.len &&
			str_equal(str_slice(text, text.len - other->text.len, text.len), other->text));
	case OP_GLOB:
		return globs(text, other->text, 0, &arena);
	case OP_IGLOB:
		return globs(text, other->text, FNM_CASEFOLD, &arena);
	case OP_REGEX:
		return pattern_matches(constant->regex, text);
	case OP_PMATCH:
		return has_path_prefix(text, other->text, &arena);
	}
	return false;
}

static enum truth test_masked(const struct test *test, struct str text)
{
	size_t sure = 0, open = 0;

	VEC_EACH(constant, &test->constants) {
		const enum truth truth = masked_holds(test->op, text, constant->value.text);

		sure += truth == TRUTH_TRUE;
		open += truth == TRUTH_UNKNOWN;
	}
	if (test->modifier == MODIFIER_ALLOF)
		return sure + open < test->constants.count ? TRUTH_FALSE : open ? TRUTH_UNKNOWN : TRUTH_TRUE;
	if (sure > (test->modifier == MODIFIER_ONEOF))
		return truth_of(test->modifier != MODIFIER_ONEOF);
	return open ? TRUTH_UNKNOWN : truth_of(sure);
}

/* The test has no `right`, here and in the next three. */
static enum truth test_one(const struct test *test, const struct value *value)
{
	size_t matches = 0;

	if (value->presence != VALUE_PRESENT)
		return absent(value->presence);
	if (test->op == OP_EXISTS)
		return TRUTH_TRUE;
	if (value->masked)
		return test_masked(test, value->text);
	for (size_t i = 0; i < test->constants.count; i++)
		matches += holds(test, value, &test->constants.items[i]);
	if (test->modifier == MODIFIER_ALLOF)
		return truth_of(matches == test->constants.count);
	return truth_of(test->modifier == MODIFIER_ONEOF ? matches == 1 : matches > 0);
}

static enum truth test_any(const struct test *test, const struct value *value)
{
	enum truth result = TRUTH_FALSE;

	for (size_t i = 0; i < value->count; i++)
		result = either(result, test_one(test, &value->items[i]));
	return result;
}

/* Missing items do not count; `if_none` is the result when no others are left. */
static enum truth test_all(const struct test *test, const struct value *value, enum truth if_none)
{
	enum truth result = TRUTH_TRUE;
	bool any = false;

	for (size_t i = 0; i < value->count; i++) {
		if (value->items[i].presence == VALUE_MISSING)
			continue;
		result = both(result, test_one(test, &value->items[i]));
		any = true;
	}
	return any ? result : if_none;
}

static enum truth test_value(const struct test *test, const struct value *value)
{
	const enum spread spread =
		test->left->kind == OPERAND_FIELD ? field_spread(&test->left->field) : SPREAD_NONE;

	if (value->presence != VALUE_PRESENT)
		return absent(value->presence);
	if ((spread == SPREAD_ENDS || spread == SPREAD_NAMES) && test->op == OP_NE)
		return test_all(test, value, TRUTH_FALSE);
	if (test->left->type == TYPE_LIST && test->op == OP_IN)
		return test_all(test, value, TRUTH_TRUE);
	if (spread != SPREAD_NONE || (test->left->type == TYPE_LIST && test->op == OP_INTERSECTS))
		return test_any(test, value);
	return test_one(test, value);
}

/* The value on the right, or each element of it, becomes a constant. */
static enum truth test_fields(const struct test *test, const struct value *left, struct value right,
			      struct arena *arena)
{
	struct test fixed = { .left = test->left, .op = test->op };
	const bool is_list = test->right->type == TYPE_LIST && right.presence == VALUE_PRESENT;
	enum presence presence = MIN(left->presence, right.presence);

	for (size_t i = 0; i < (is_list ? right.count : 1); i++) {
		struct constant constant = { .value = is_list ? right.items[i] : right };

		constant.value.prefix = ADDRESS_BITS;
		presence = MIN(presence, constant.value.masked ? VALUE_UNKNOWN : constant.value.presence);
		VEC_PUSH(arena, &fixed.constants, constant);
	}
	return presence == VALUE_PRESENT ? test_value(&fixed, left) : absent(presence);
}

enum truth interpret_test(const struct test *test, const struct event_view *view, struct arena *arena)
{
	if (test->op != OP_EXISTS && !test->right && !test->constants.count)
		return TRUTH_FALSE;

	const struct value left = interpret_operand(test->left, view, arena);

	if (test->right)
		return test_fields(test, &left, interpret_operand(test->right, view, arena), arena);
	return test_value(test, &left);
}

enum truth interpret(const struct expr *expr, const struct event_view *view, struct arena *arena)
{
	if (expr->kind == EXPR_TEST)
		return interpret_test(&expr->test, view, arena);
	if (expr->kind == EXPR_NOT)
		return TRUTH_TRUE - interpret(expr->children.items[0], view, arena);

	const enum truth deciding = truth_of(expr->kind == EXPR_OR);
	enum truth result = TRUTH_TRUE - deciding;

	for (size_t i = 0; i < expr->children.count; i++) {
		const struct expr *child = expr->children.items[i];
		const enum truth next = interpret(child, view, arena);

		if (next == deciding)
			return next;
		if (next == TRUTH_UNKNOWN)
			result = next;
	}
	return result;
}
