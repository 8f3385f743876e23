#include "compile/binding.h"

#include "compile/blob.h"
#include "lang/interpret.h"

static struct value sandbox_value(const void *identity, const struct field_ref *field, struct arena *arena)
{
	return identity_value(identity, field, arena);
}

/* Whatever a sandbox is called, it is not the host. */
static bool only_asks_for_host(const struct test *test)
{
	VEC_EACH(constant, &test->constants)
		if (!str_is(constant->value.text, "host"))
			return false;
	return test->constants.count && test->left->kind == OPERAND_FIELD &&
	       (test->op == OP_EQ || test->op == OP_NE || test->op == OP_IN);
}

static uint32_t add_answers(struct blob *blob, const struct binding_needs *needs,
			    const struct identity *identity)
{
	static const enum answer answer_for[] = {
		[TRUTH_FALSE] = ANSWER_NO,
		[TRUTH_UNKNOWN] = ANSWER_UNKNOWN,
		[TRUTH_TRUE] = ANSWER_YES,
	};
	struct identity named = *identity;
	uint8_t *answers = NEW_ARRAY(blob->arena, uint8_t, needs->tests.count);

	if (named.kind == IDENTITY_UNNAMED)
		named.kind = IDENTITY_SANDBOX;
	for (size_t i = 0; i < needs->tests.count; i++) {
		const struct test *test = needs->tests.items[i];
		const struct event_view view = { sandbox_value,
						 only_asks_for_host(test) ? &named : identity };

		answers[i] = answer_for[interpret_test(test, &view, blob->arena)];
	}
	return blob_append(blob, answers, needs->tests.count);
}

static struct word text_word(struct blob *blob, const char *text)
{
	return blob_word(blob, &(struct value){ .presence = VALUE_PRESENT, .text = str_of(text) });
}

static uint32_t add_accounts(struct blob *blob, const struct identity *identity, enum account_part part)
{
	const size_t count = identity->accounts[part].count;
	struct word *words = NEW_ARRAY(blob->arena, struct word, count + 1);
	int64_t *ids = NEW_ARRAY(blob->arena, int64_t, count);

	for (size_t i = 0; i < count; i++) {
		ids[i] = identity->accounts[part].items[i].id;
		words[i] = text_word(blob, identity->accounts[part].items[i].text);
	}
	words[count] = text_word(blob, NO_ACCOUNT);
	return blob_add_dictionary(blob, ids, words, count);
}

/* A field of the sandbox is a dictionary that has one word for every number. */
static uint32_t add_dictionary(struct blob *blob, const struct wanted_dictionary *wanted,
			       const struct identity *identity)
{
	if (wanted->supply.kind == SUPPLY_ACCOUNT)
		return add_accounts(blob, identity, (enum account_part)wanted->supply.number);

	const struct value value = identity_value(identity, wanted->field, blob->arena);
	const struct word word = blob_word(blob, &value);

	return blob_add_dictionary(blob, NULL, &word, 0);
}

void binding_build(const struct binding_needs *needs, const struct identity *identity, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(blob_free) struct blob blob = blob_new(&arena, sizeof(struct binding));
	const size_t count = needs->dictionaries.count;
	uint32_t *dictionaries = NEW_ARRAY(&arena, uint32_t, count);

	for (size_t i = 0; i < count; i++)
		dictionaries[i] = add_dictionary(&blob, &needs->dictionaries.items[i], identity);

	const struct binding binding = {
		.answers = add_answers(&blob, needs, identity),
		.dictionaries = blob_append(&blob, dictionaries, count * sizeof(*dictionaries)),
	};

	memcpy(blob.bytes.data, &binding, sizeof(binding));
	buf_add_str(out, buf_str(&blob.bytes));
}
