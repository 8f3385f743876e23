/* Judges an example, and says which tests decided it. */
#include "lang/example.h"

#include "lang/ascii.h"
#include "lang/template.h"

enum {
	SHOWN_CONSTANTS = 4,
	SHOWN_TESTS = 6,
};

struct reason {
	const struct test *test; /* NULL for a part that is constant */
	bool holds;
};

/* The tests that give an expression its result. */
struct account {
	bool holds;
	size_t progress; /* how many tests went the way that a match needs */
	size_t count;
	struct reason reasons[SHOWN_TESTS];
};

/*
 * `wanted` is the result that helps the rule to match. Of alternatives that all fail, the one that came
 * nearest is taken for the one that the author meant.
 */
static void explain(const struct expr *expr, bool wanted, const struct event_view *view, struct arena *arena,
		    struct account *account)
{
	if (expr->kind == EXPR_TEST) {
		const bool holds = interpret_test(&expr->test, view, arena) == TRUTH_TRUE;

		*account = (struct account){ holds, holds == wanted, 1, { { &expr->test, holds } } };
		return;
	}
	if (expr->kind == EXPR_NOT) {
		explain(expr->children.items[0], !wanted, view, arena, account);
		account->holds = !account->holds;
		return;
	}

	const bool deciding = expr->kind == EXPR_OR;
	const bool needs_all = deciding != wanted;

	*account = (struct account){ !deciding, 0, !expr->children.count, { { NULL, !deciding } } };
	for (size_t i = 0; i < expr->children.count; i++) {
		struct account next;

		explain(expr->children.items[i], wanted, view, arena, &next);
		next.progress += needs_all ? account->progress : 0;
		if (next.holds == deciding || (!needs_all && (!i || next.progress > account->progress))) {
			*account = next;
			if (next.holds == deciding)
				return;
		} else if (needs_all) {
			account->progress = next.progress;
			for (size_t k = 0; k < next.count && account->count < SHOWN_TESTS; k++)
				if (next.reasons[k].test && next.reasons[k].holds)
					account->reasons[account->count++] = next.reasons[k];
		}
	}
}

static void spell_operand(const struct operand *operand, struct buf *out)
{
	static const char *const calls[] = {
		[OPERAND_LIST] = "",	     [OPERAND_TOLOWER] = "tolower",   [OPERAND_TOUPPER] = "toupper",
		[OPERAND_B64] = "b64",	     [OPERAND_BASENAME] = "basename", [OPERAND_LEN] = "len",
		[OPERAND_CONCAT] = "concat", [OPERAND_JOIN] = "join",	      [OPERAND_GETOPT] = "getopt",
	};

	if (operand->kind == OPERAND_FIELD) {
		buf_add_text(out, operand->field.text);
		return;
	}
	if (operand->kind == OPERAND_TEXT) {
		buf_printf(out, "\"%.*s\"", SHOW(operand->text));
		return;
	}
	buf_printf(out, "%s(", calls[operand->kind]);
	for (size_t i = 0; i < operand->args.count; i++) {
		buf_add_text(out, i ? ", " : "");
		spell_operand(operand->args.items[i], out);
	}
	buf_add_char(out, ')');
	if (operand->option)
		buf_printf(out, "[%c]", operand->option);
}

void spell_test(const struct test *test, struct buf *out)
{
	static const char *const operators[] = {
		[OP_EXISTS] = "exists",
		[OP_EQ] = "=",
		[OP_NE] = "!=",
		[OP_LT] = "<",
		[OP_LE] = "<=",
		[OP_GT] = ">",
		[OP_GE] = ">=",
		[OP_CONTAINS] = "contains",
		[OP_ICONTAINS] = "icontains",
		[OP_STARTSWITH] = "startswith",
		[OP_ENDSWITH] = "endswith",
		[OP_GLOB] = "glob",
		[OP_IGLOB] = "iglob",
		[OP_REGEX] = "regex",
		[OP_IN] = "in",
		[OP_INTERSECTS] = "intersects",
		[OP_PMATCH] = "pmatch",
	};
	static const char *const modifiers[] = {
		[MODIFIER_ANYOF] = "anyof", [MODIFIER_ALLOF] = "allof", [MODIFIER_ONEOF] = "oneof"
	};
	const size_t count = test->constants.count;
	const bool is_set = test->op >= OP_IN;

	spell_operand(test->left, out);
	buf_printf(out, " %s", operators[test->op]);
	if (test->op == OP_EXISTS)
		return;
	if (test->right) {
		buf_add_text(out, " val(");
		spell_operand(test->right, out);
		buf_add_char(out, ')');
		return;
	}
	if (!is_set && count != 1)
		buf_printf(out, " %s", modifiers[test->modifier]);
	buf_add_text(out, is_set || count != 1 ? " (" : " ");
	for (size_t i = 0; i < MIN(count, (size_t)SHOWN_CONSTANTS); i++) {
		const struct str text = test->constants.items[i].value.text;
		const char *quote = !text.len || strpbrk(text.data, " (),=") ? "\"" : "";

		buf_printf(out, "%s%s%.*s%s", i ? ", " : "", quote, SHOW(text), quote);
	}
	buf_printf(out, "%s%s", count > SHOWN_CONSTANTS ? ", ..." : "", is_set || count != 1 ? ")" : "");
}

static void spell_value(const struct operand *operand, const struct event_view *view, struct arena *arena,
			struct buf *out)
{
	struct template_part part = { .literal = str_of("'"), .operand = operand };

	spell_operand(operand, out);
	if (interpret_operand(operand, view, arena).presence != VALUE_PRESENT) {
		buf_add_text(out, " is missing from the example");
		return;
	}
	buf_add_text(out, " is ");
	template_render(&(struct template){ .parts = { &part, 1, 1 } }, view, arena, out);
	buf_add_char(out, '\'');
}

static void spell_miss(const struct account *account, const struct event_view *view, struct arena *arena,
		       struct buf *out)
{
	const struct reason *reason = &account->reasons[0];

	buf_add_text(out, "it should match, but ");
	if (!account->count || !reason->test) {
		buf_add_text(out, "a part of the condition is constant, such as a placeholder macro");
		return;
	}
	buf_add_char(out, '`');
	spell_test(reason->test, out);
	buf_add_text(out, reason->holds ? "` is true, which excludes it: " : "` is false: ");
	spell_value(reason->test->left, view, arena, out);
}

static void spell_match(const struct account *account, struct buf *out)
{
	const char *glue = ", by `";

	buf_add_text(out, "it should not match, but does");
	for (size_t i = 0; i < account->count; i++) {
		if (!account->reasons[i].test)
			continue;
		buf_printf(out, "%s%s", glue, account->reasons[i].holds ? "" : "not ");
		spell_test(account->reasons[i].test, out);
		buf_add_char(out, '`');
		glue = " and `";
	}
}

/* The kernel's hooks cannot tell the calls of one row apart. NULL for a call that stands alone. */
static const char *const *siblings_of(const char *type)
{
	static const char *const rows[][4] = { { "open", "openat", "openat2" }, { "execve", "execveat" } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		for (const char *const *name = rows[i]; *name; name++)
			if (strcmp(*name, type) == 0)
				return rows[i];
	return NULL;
}

const char *example_failure(const struct example *example, const struct expr *condition, struct arena *arena)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	struct example sibling = *example;
	const struct event_view view = example_view(&sibling);
	const char *best_type = example->type;
	struct account best;

	explain(condition, true, &view, &scratch, &best);
	for (const char *const *name = siblings_of(example->type); name && *name && !best.holds; name++) {
		struct account account;

		sibling.type = *name;
		explain(condition, true, &view, &scratch, &account);
		if (account.holds || account.progress > best.progress) {
			best = account;
			best_type = *name;
		}
	}
	sibling.type = best_type;
	if ((interpret(condition, &view, &scratch) == TRUTH_TRUE) == example->match)
		return NULL;
	if (example->match)
		spell_miss(&best, &view, &scratch, &out);
	else
		spell_match(&best, &out);
	if (strcmp(best_type, example->type) != 0 && !example->match)
		buf_printf(&out, "; %s counts as %s too", example->type, best_type);
	return arena_str(arena, buf_str(&out)).data;
}
