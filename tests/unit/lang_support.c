#include "tests/unit/lang_support.h"

#include <arpa/inet.h>

static void free_loaded(void *argument)
{
	struct loaded *loaded = argument;

	ruleset_free(&loaded->set);
	diagnostics_free(&loaded->diagnostics);
}

struct loaded *new_loaded(void)
{
	struct loaded *loaded = NEW(test_arena(), struct loaded);

	at_test_end(free_loaded, loaded);
	return loaded;
}

struct loaded *load_texts(const char *const *texts)
{
	struct loaded *loaded = new_loaded();

	for (int i = 0; texts[i] && !loaded->err; i++)
		loaded->err = ruleset_add_text(&loaded->set, textf("%c.yaml", 'a' + i), str_of(texts[i]),
					       &loaded->diagnostics);
	if (!loaded->err)
		loaded->err = ruleset_finish(&loaded->set, &loaded->diagnostics);
	return loaded;
}

const struct rule *first_rule(const struct loaded *loaded)
{
	cr_assert_eq(loaded->err, 0, "%s", findings(loaded));
	cr_assert_gt(loaded->set.rules.count, 0);
	return &loaded->set.rules.items[0];
}

const char *rule_with(const char *condition)
{
	return textf("- rule: R\n  condition: |\n    %s\n  desc: d\n  output: o\n  priority: info\n"
		     "  warn_evttypes: false\n",
		     condition);
}

const char *findings(const struct loaded *loaded)
{
	AUTO(buf_free) struct buf lines = { 0 };

	for (size_t i = 0; i < loaded->diagnostics.list.count; i++) {
		const struct diagnostic *found = &loaded->diagnostics.list.items[i];

		buf_printf(&lines, "%s:%u:%u %s %s\n", found->where.file ? found->where.file : "",
			   found->where.line, found->where.column, code_name(found->code) + strlen("LOAD_"),
			   found->message);
	}
	return textf("%s", buf_str(&lines).data);
}

void assert_error(const struct loaded *loaded, const char *part)
{
	assert_has(findings(loaded), part);
	cr_assert(loaded->err < 0 && loaded->diagnostics.errors, "loaded, with %s", findings(loaded));
}

void assert_warning(const struct loaded *loaded, const char *part)
{
	assert_has(findings(loaded), part);
	cr_assert(!loaded->err && !loaded->diagnostics.errors, "%s", findings(loaded));
}

void assert_quiet(const struct loaded *loaded)
{
	cr_assert_str_empty(findings(loaded), "%s", findings(loaded));
	cr_assert_eq(loaded->err, 0);
}

const char *repeated(const char *text, size_t times)
{
	const size_t len = strlen(text);
	char *whole = arena_alloc(test_arena(), times + 1, len + 1);

	for (size_t i = 0; i < times; i++)
		memcpy(whole + (i * len), text, len + 1);
	return whole;
}

static struct value one_value(const char *text, struct arena *arena)
{
	const size_t len = strlen(text);
	struct value value = {
		.presence = strcmp(text, "?") == 0 ? VALUE_UNKNOWN : VALUE_PRESENT,
		/* Without a NUL after it, so that the sanitizer sees any read past its end. */
		.text = { memcpy(arena_alloc(arena, 1, len), text, len), len },
		.number = strcmp(text, "true") == 0 ? 1 : strtoll(text, NULL, 10),
	};

	inet_pton(AF_INET6, strchr(text, ':') ? text : textf("::ffff:%s", text), value.address.bytes);
	return value;
}

static struct value several_values(char *text, struct arena *arena)
{
	VEC(struct value) items = { 0 };

	for (const char *item; (item = strtok_r(text, "|", &text));)
		VEC_PUSH(arena, &items, one_value(item, arena));
	return (struct value){ .presence = VALUE_PRESENT, .items = items.items, .count = items.count };
}

static struct value get(const void *event, const struct field_ref *field, struct arena *arena)
{
	const struct str key = str_of(textf("%s=", field->text));
	char *rest = arena_printf(arena, "%s", (const char *)event);

	for (char *pair; (pair = strtok_r(rest, ";", &rest));) {
		if (!str_starts(str_of(pair), key))
			continue;
		if ((field_spread(field) || field_type(field) == TYPE_LIST) &&
		    strcmp(pair + key.len, "?") != 0)
			return several_values(pair + key.len, arena);
		return one_value(pair + key.len, arena);
	}
	return (struct value){ .presence = VALUE_MISSING };
}

struct event_view view_of(const char *event)
{
	return (struct event_view){ get, event };
}

enum truth judge(const struct rule *rule, const char *event)
{
	const struct event_view view = view_of(event);

	return interpret(rule->condition, &view, test_arena());
}
