#include "record/digest.h"

#include "base/digest.h"
#include "base/table.h"

/* FNV-1a. Lengths and counts go in first, so that two trees never give the same bytes. */
static void add_byte(uint64_t *digest, uint8_t byte)
{
	*digest = (*digest ^ byte) * 0x100000001b3;
}

static void add_number(uint64_t *digest, uint64_t number)
{
	for (unsigned int shift = 0; shift < 64; shift += 8)
		add_byte(digest, (uint8_t)(number >> shift));
}

static void add_str(uint64_t *digest, struct str text)
{
	add_number(digest, text.len);
	for (size_t i = 0; i < text.len; i++)
		add_byte(digest, (uint8_t)text.data[i]);
}

/* Words stand for enums, whose numbers may change. -Wswitch asks for a word for each new one. */
#define WORD(name) \
	case name: \
		return str_of(#name)

static struct str operand_word(enum operand_kind kind)
{
	switch (kind) {
		WORD(OPERAND_FIELD);
		WORD(OPERAND_TEXT);
		WORD(OPERAND_LIST);
		WORD(OPERAND_TOLOWER);
		WORD(OPERAND_TOUPPER);
		WORD(OPERAND_B64);
		WORD(OPERAND_BASENAME);
		WORD(OPERAND_LEN);
		WORD(OPERAND_CONCAT);
		WORD(OPERAND_JOIN);
		WORD(OPERAND_GETOPT);
	}
	return str_of("");
}

static struct str op_word(enum op op)
{
	switch (op) {
		WORD(OP_EXISTS);
		WORD(OP_EQ);
		WORD(OP_NE);
		WORD(OP_LT);
		WORD(OP_LE);
		WORD(OP_GT);
		WORD(OP_GE);
		WORD(OP_CONTAINS);
		WORD(OP_ICONTAINS);
		WORD(OP_STARTSWITH);
		WORD(OP_ENDSWITH);
		WORD(OP_GLOB);
		WORD(OP_IGLOB);
		WORD(OP_REGEX);
		WORD(OP_IN);
		WORD(OP_INTERSECTS);
		WORD(OP_PMATCH);
	}
	return str_of("");
}

static struct str modifier_word(enum modifier modifier)
{
	switch (modifier) {
		WORD(MODIFIER_ANYOF);
		WORD(MODIFIER_ALLOF);
		WORD(MODIFIER_ONEOF);
	}
	return str_of("");
}

static struct str expr_word(enum expr_kind kind)
{
	switch (kind) {
		WORD(EXPR_AND);
		WORD(EXPR_OR);
		WORD(EXPR_NOT);
		WORD(EXPR_TEST);
	}
	return str_of("");
}

static void add_operand(uint64_t *digest, const struct operand *operand)
{
	const struct field_ref *field = &operand->field;

	add_str(digest, operand_word(operand->kind));
	if (operand->kind == OPERAND_FIELD) {
		add_str(digest, str_of(field_name(field->id)));
		add_number(digest, field->argument == ARGUMENT_INDEX ? field->index + UINT64_C(1) : 0);
		add_str(digest, str_of(field->argument == ARGUMENT_KEY ? field->key : ""));
	}
	add_str(digest, operand->text);
	add_byte(digest, (uint8_t)operand->option);
	add_number(digest, operand->args.count);
	VEC_EACH(argument, &operand->args)
		add_operand(digest, *argument);
}

static void add_test(uint64_t *digest, const struct test *test)
{
	add_operand(digest, test->left);
	add_str(digest, op_word(test->op));
	add_str(digest, modifier_word(test->modifier));
	add_number(digest, test->constants.count);
	VEC_EACH(constant, &test->constants) {
		const struct value *value = &constant->value;

		add_str(digest, value->text);
		add_number(digest, (uint64_t)value->number);
		add_str(digest,
			(struct str){ (const char *)value->address.bytes, sizeof(value->address.bytes) });
		add_byte(digest, value->prefix);
	}
	add_byte(digest, test->right != NULL);
	if (test->right)
		add_operand(digest, test->right);
}

static void add_expr(uint64_t *digest, const struct expr *expr)
{
	add_str(digest, expr_word(expr->kind));
	if (expr->kind == EXPR_TEST)
		add_test(digest, &expr->test);
	add_number(digest, expr->children.count);
	VEC_EACH(child, &expr->children)
		add_expr(digest, *child);
}

uint64_t condition_digest(const struct expr *condition)
{
	uint64_t digest = 0xcbf29ce484222325;

	add_expr(&digest, condition);
	return digest;
}

uint64_t rule_digest(const struct rule *rule)
{
	const struct response *response = &rule->response;
	const uint64_t keys[] = { response->after, response->per, response->from, response->until,
				  response->action == ACTION_ASK };
	char bytes[sizeof(keys)];
	const uint64_t digest = condition_digest(rule->condition);

	if (!response->after && response->from == response->until && response->action != ACTION_ASK)
		return digest;
	memcpy(bytes, keys, sizeof(keys));
	return digest_of(KEY_OF(bytes), digest);
}
