#include "policy/builtin.h"

static const char text[] = {
#pragma clang diagnostic ignored "-Wc23-extensions"
#embed "../../rules/builtin.yaml"
};

struct str builtin_rules(void)
{
	return (struct str){ text, sizeof(text) };
}

struct str builtin_rules_digest(void)
{
	return str_of(BUILTIN_DIGEST);
}

void builtin_rules_without_examples(struct buf *out)
{
	bool in_examples = false;

	for (const char *at = text, *end; (end = memchr(at, '\n', (size_t)(text + sizeof(text) - at)));
	     at = end + 1) {
		const struct str line = { at, (size_t)(end - at) };

		in_examples =
			str_is(line, "  examples:") || (in_examples && str_starts(line, str_of("    ")));
		if (!in_examples)
			buf_add_str(out, line);
		buf_add_char(out, '\n');
	}
}
