#include "git/arguments.h"

#include "lang/ascii.h"

struct item {
	const char *name; /* NULL if the table has none */
	bool needs_value, may_have_value;
};

/* A long name may be cut short. */
static struct item look_up(const char *table, struct str typed, bool is_long, struct arena *arena)
{
	struct item shortened = { 0 };

	for (char *items = arena_printf(arena, "%s", table); items;) {
		char *names = strsep(&items, " ");
		char *mark = names + strcspn(names, "=?");
		const struct item item = { names, *mark == '=', *mark };

		*mark = 0;
		while (names) {
			const struct str name = str_of(strsep(&names, "|"));

			if ((name.len > 1) == is_long && str_equal(name, typed))
				return item;
			if (is_long && typed.len > 1 && !shortened.name && str_starts(name, typed))
				shortened = item;
		}
	}
	return shortened;
}

/* These tell whether the option took the next word. */
static bool read_long(struct git_arguments *arguments, const char *table, const char *word, const char *next,
		      struct arena *arena)
{
	const bool is_negated = str_starts(str_of(word), str_of("no-"));

	word += is_negated ? strlen("no-") : 0;

	const size_t len = strcspn(word, "=");
	const struct item item = look_up(table, (struct str){ word, len }, true, arena);
	const bool takes_next = item.needs_value && !word[len] && !is_negated;

	if (item.name)
		VEC_PUSH(arena, &arguments->options,
			 { item.name,
			   takes_next  ? next
			   : word[len] ? word + len + 1
				       : NULL,
			   is_negated });
	return takes_next;
}

static bool read_short(struct git_arguments *arguments, const char *table, const char *letters,
		       const char *next, struct arena *arena)
{
	for (; *letters; letters++) {
		const struct item item = look_up(table, (struct str){ letters, 1 }, false, arena);
		const char *rest = item.may_have_value && letters[1] ? letters + 1 : NULL;

		if (item.name)
			VEC_PUSH(arena, &arguments->options,
				 { item.name,
				   rest
					   ?: item.needs_value ? next
							       : NULL,
				   false });
		if (item.may_have_value)
			return item.needs_value && !rest;
	}
	return false;
}

struct git_arguments git_arguments_read(const char *table, const char *const *words, size_t count,
					struct arena *arena)
{
	struct git_arguments arguments = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *word = words[i];
		const char *next = i + 1 < count ? words[i + 1] : NULL;

		if (arguments.has_dashes || word[0] != '-' || !word[1]) {
			VEC_PUSH(arena, &arguments.operands, word);
			arguments.before_dashes += !arguments.has_dashes;
		} else if (word[1] != '-') {
			i += read_short(&arguments, table, word + 1, next, arena);
		} else if (word[2]) {
			i += read_long(&arguments, table, word + 2, next, arena);
		} else {
			arguments.has_dashes = true;
		}
	}
	return arguments;
}

const struct git_option *git_option_find(const struct git_arguments *arguments, const char *name)
{
	for (size_t i = arguments->options.count; i-- > 0;)
		if (strcmp(arguments->options.items[i].name, name) == 0)
			return &arguments->options.items[i];
	return NULL;
}

bool git_option_is_on(const struct git_arguments *arguments, const char *name)
{
	const struct git_option *option = git_option_find(arguments, name);

	return option && !option->is_negated;
}

bool git_option_is_off(const struct git_arguments *arguments, const char *name)
{
	const struct git_option *option = git_option_find(arguments, name);

	return option && option->is_negated;
}

const char *git_option_value(const struct git_arguments *arguments, const char *name)
{
	const struct git_option *option = git_option_find(arguments, name);

	return option ? option->value : NULL;
}

const char *git_operand(const struct git_arguments *arguments, size_t number)
{
	return number < arguments->operands.count ? arguments->operands.items[number] : NULL;
}

git_words git_words_of(const char *text, struct arena *arena)
{
	git_words words = { 0 };
	char *out = NEW_ARRAY(arena, char, strlen(text) + 1);

	while (*(text += strspn(text, " \t\n"))) {
		VEC_PUSH(arena, &words, out);
		for (char quote = 0; *text && (quote || !is_one_of(*text, " \t\n")); text++) {
			if (quote ? *text == quote : is_one_of(*text, "'\"")) {
				quote = (char)(quote ? 0 : *text);
				continue;
			}
			text += *text == '\\' && quote != '\'' && text[1];
			*out++ = *text;
		}
		out++;
	}
	return words;
}

bool git_word_is_in(const char *word, const char *list)
{
	for (size_t len; word && *list; list += len + (list[len] == ' ')) {
		len = strcspn(list, " ");
		if (str_is((struct str){ list, len }, word))
			return true;
	}
	return false;
}
