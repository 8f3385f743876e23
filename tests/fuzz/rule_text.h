/* What the targets for rule text share: they load it, and then use all that came of it. */
#pragma once

#include "lang/ruleset.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives each field some value of its type, or none. `event` is the text to use. */
static inline struct value any_value(const void *event, const struct field_ref *field, struct arena *arena)
{
	const struct str *text = event;
	struct value value = { .presence =
				       (enum presence)MIN((field->id + text->len) % 8, (size_t)VALUE_PRESENT),
			       .text = *text,
			       .number = (int64_t)text->len };
	const struct value items[] = { value, value };

	value.items = arena_copy(arena, items, sizeof(items));
	value.count = ARRAY_SIZE(items);
	return value;
}

static inline void use_rule(const struct rule *rule, struct str input)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	const struct str text = str_slice(input, 0, MIN(input.len, (size_t)40));
	const struct event_view view = { any_value, &text };

	interpret(rule->condition, &view, &arena);
	template_render(rule->output, &view, &arena, &out);
	VEC_EACH(example, &rule->examples)
		example_failure(example, rule->condition, &arena);
}

/* Aborts on a verdict that the diagnostics do not bear out. */
static inline bool load_and_use(struct ruleset *set, struct str yaml, struct str input)
{
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	const bool loaded = ruleset_add_text(set, "fuzz.yaml", yaml, &diagnostics) == 0 &&
			    ruleset_finish(set, &diagnostics) == 0;

	if (loaded == (diagnostics.errors > 0))
		abort();
	VEC_EACH(diagnostic, &diagnostics.list)
		diagnostic_format(diagnostic, &out);
	for (size_t i = 0; loaded && i < set->rules.count; i++)
		use_rule(&set->rules.items[i], input);
	return loaded;
}

/* Loads a file that ends in a key, with the input as that key's value, quoted so that YAML hands it on. */
static inline void load_as_value(const char *start, struct str input)
{
	AUTO(ruleset_free) struct ruleset set = { 0 };
	AUTO(buf_free) struct buf yaml = { 0 };

	buf_printf(&yaml, "%s\"", start);
	for (size_t i = 0; i < input.len; i++) {
		const uint8_t byte = (uint8_t)input.data[i];

		if (byte < ' ' || byte == '"' || byte == '\\' || byte == 0x7f)
			buf_printf(&yaml, "\\x%02x", byte);
		else
			buf_add_char(&yaml, input.data[i]);
	}
	buf_add_text(&yaml, "\"\n");
	load_and_use(&set, buf_str(&yaml), input);
}
