#include "compile/language.h"

#include "base/memo.h"

#include <fnmatch.h>

static struct pattern *make(struct languages *languages, enum pattern_kind kind)
{
	struct pattern *pattern = NEW(languages->arena, struct pattern);

	pattern->kind = kind;
	return pattern;
}

static struct pattern *add(struct languages *languages, struct pattern *whole, const struct pattern *part)
{
	VEC_PUSH(languages->arena, &whole->parts, part);
	return whole;
}

/* For that many parts, and the few that usually follow. */
static void make_room(struct languages *languages, struct pattern *whole, size_t more)
{
	const size_t count = whole->parts.count;

	if (whole->parts.room - count >= more)
		return;
	whole->parts.room = MAX(count * 2, count + more + 2);

	const struct pattern **parts = NEW_ARRAY(languages->arena, const struct pattern *, whole->parts.room);

	if (count)
		memcpy((void *)parts, (const void *)whole->parts.items, count * sizeof(*parts));
	whole->parts.items = parts;
}

/* The bytes from `first` to `last`, but for `except`, which may be -1. */
static const struct pattern *span(struct languages *languages, int first, int last, int except)
{
	struct pattern *pattern = make(languages, PATTERN_BYTE);

	if (first == 0 && last == UINT8_MAX)
		memset(&pattern->set, UINT8_MAX, sizeof(pattern->set));
	else
		for (int byte = first; byte <= last; byte++)
			byte_set_add(&pattern->set, (uint8_t)byte);
	if (except >= 0)
		pattern->set.words[except / 64] &= ~(UINT64_C(1) << except % 64);
	return pattern;
}

static const struct pattern *repeat(struct languages *languages, const struct pattern *part, uint32_t least)
{
	struct pattern *pattern = add(languages, make(languages, PATTERN_REPEAT), part);

	pattern->least = least;
	pattern->most = PATTERN_UNBOUNDED;
	return pattern;
}

static const struct pattern *anything(struct languages *languages)
{
	if (!languages->anything)
		languages->anything = repeat(languages, span(languages, 0, UINT8_MAX, -1), 0);
	return languages->anything;
}

static const struct pattern *make_byte(struct pattern *pattern, uint8_t value, bool any_case)
{
	pattern->kind = PATTERN_BYTE;
	byte_set_add(&pattern->set, value);
	if (any_case && (value | 0x20) >= 'a' && (value | 0x20) <= 'z')
		byte_set_add(&pattern->set, value ^ 0x20);
	return pattern;
}

static const struct pattern *one_byte(char byte, bool any_case)
{
	static struct pattern patterns[2][256];
	static MEMO(const struct pattern *) made[2][256];
	const uint8_t value = (uint8_t)byte;

	return MEMO_GET(&made[any_case][value], make_byte(&patterns[any_case][value], value, any_case));
}

static struct pattern *add_text(struct languages *languages, struct pattern *sequence, struct str text,
				bool any_case)
{
	make_room(languages, sequence, text.len);
	for (size_t i = 0; i < text.len; i++)
		sequence->parts.items[sequence->parts.count++] = one_byte(text.data[i], any_case);
	return sequence;
}

static struct pattern *literal(struct languages *languages, struct str text)
{
	return add_text(languages, make(languages, PATTERN_SEQUENCE), text, false);
}

/* The length of the bracket expression that starts `glob`, or 0 if it is not closed. */
static size_t bracket_len(struct str glob)
{
	size_t at = 1;

	if (at < glob.len && (glob.data[at] == '!' || glob.data[at] == '^'))
		at++;
	for (const size_t first = at; at < glob.len; at++) {
		if (glob.data[at] == ']' && at > first)
			return at + 1;
		if (glob.data[at] == '\\') {
			at++;
		} else if (glob.data[at] == '[' && at + 2 < glob.len && strchr(":.=", glob.data[at + 1])) {
			const char close[] = { glob.data[at + 1], ']' };
			const char *end = memmem(glob.data + at + 2, glob.len - at - 2, close, sizeof(close));

			if (end)
				at = (size_t)(end - glob.data) + 1;
		}
	}
	return 0;
}

struct glob_style {
	bool any_case;
	int barrier; /* a byte that wildcards do not match, or -1 */
};

/* fnmatch() itself says which bytes a bracket takes, so that classes and ranges mean what they do in Falco.
 */
static const struct pattern *bracket(struct languages *languages, struct str text, struct glob_style style)
{
	const char *glob = arena_str(languages->arena, text).data;
	struct pattern *pattern = make(languages, PATTERN_BYTE);

	for (int byte = 1; byte <= UINT8_MAX; byte++)
		if (byte != style.barrier &&
		    fnmatch(glob, (const char[]){ (char)byte, 0 }, style.any_case ? FNM_CASEFOLD : 0) == 0)
			byte_set_add(&pattern->set, (uint8_t)byte);
	return pattern;
}

static struct pattern *add_glob(struct languages *languages, struct pattern *sequence, struct str glob,
				struct glob_style style)
{
	const struct pattern *any = span(languages, 0, UINT8_MAX, style.barrier);

	for (size_t at = 0; at < glob.len; at++) {
		const char byte = glob.data[at];
		const size_t len = byte == '[' ? bracket_len(str_slice(glob, at, glob.len)) : 0;

		if (len) {
			add(languages, sequence, bracket(languages, str_slice(glob, at, at + len), style));
			at += len - 1;
		} else if (byte == '*' || byte == '?') {
			add(languages, sequence, byte == '*' ? repeat(languages, any, 0) : any);
		} else if (byte == '\\' && at + 1 == glob.len) {
			add(languages, sequence, make(languages, PATTERN_CHOICE));
		} else {
			at += byte == '\\';
			add(languages, sequence, one_byte(glob.data[at], style.any_case));
		}
	}
	return sequence;
}

/* The leading names of a path, with any number of slashes before and between them. */
static struct pattern *leading_names(struct languages *languages, struct str path)
{
	const struct pattern *slash = one_byte('/', false);
	struct pattern *sequence = make(languages, PATTERN_SEQUENCE);

	for (size_t at = 0; at < path.len; at++) {
		const struct str name = str_slice(path, at, at + strcspn(path.data + at, "/"));

		if (!name.len)
			continue;
		add(languages, sequence, repeat(languages, slash, sequence->parts.count ? 1 : 0));
		if (strspn(name.data, "*") == name.len) /* A name is never empty. */
			add(languages, sequence, span(languages, 0, UINT8_MAX, '/'));
		add_glob(languages, sequence, name, (struct glob_style){ .barrier = '/' });
		at += name.len;
	}
	return sequence;
}

static void add_path_prefix(struct languages *languages, struct pattern *choice, struct str path)
{
	struct pattern *below = leading_names(languages, path);

	if (below->parts.count) {
		add(languages, choice, leading_names(languages, path));
		add(languages, below, one_byte('/', false));
	}
	add(languages, choice, add(languages, below, anything(languages)));
}

/* A text sorts before or after `limit` by the first byte at which they differ. */
static const struct pattern *ordered(struct languages *languages, enum op op, struct str limit)
{
	const bool less = op == OP_LT || op == OP_LE;
	struct pattern *rest = make(languages, PATTERN_CHOICE);

	if (op == OP_LE || op == OP_GE)
		add(languages, rest, make(languages, PATTERN_SEQUENCE));
	if (!less)
		add(languages, rest, repeat(languages, span(languages, 0, UINT8_MAX, -1), 1));
	for (size_t at = limit.len; at-- > 0;) {
		const int byte = (uint8_t)limit.data[at];
		struct pattern *same = literal(languages, str_slice(limit, at, at + 1));
		struct pattern *differs = make(languages, PATTERN_SEQUENCE);

		add(languages, same, rest);
		add(languages, differs,
		    less ? span(languages, 0, byte - 1, -1) : span(languages, byte + 1, UINT8_MAX, -1));
		add(languages, differs, anything(languages));
		rest = add(languages, add(languages, make(languages, PATTERN_CHOICE), same), differs);
		if (less)
			add(languages, rest, make(languages, PATTERN_SEQUENCE));
	}
	return rest;
}

static void add_constant(struct languages *languages, struct pattern *choice, enum op op, bool list,
			 const struct constant *constant)
{
	const struct str text = constant->value.text;
	struct pattern *sequence = make(languages, PATTERN_SEQUENCE);

	if (op == OP_REGEX) {
		add(languages, choice, constant->regex);
	} else if (op == OP_PMATCH) {
		add_path_prefix(languages, choice, text);
	} else if (op == OP_GLOB || op == OP_IGLOB) {
		add(languages, choice,
		    add_glob(languages, sequence, text,
			     (struct glob_style){ op == OP_IGLOB, list ? 0 : -1 }));
	} else if (op == OP_LT || op == OP_LE || op == OP_GT || op == OP_GE) {
		add(languages, choice, ordered(languages, op, text));
	} else {
		if (op == OP_CONTAINS || op == OP_ICONTAINS || op == OP_ENDSWITH)
			add(languages, sequence, anything(languages));
		add_text(languages, sequence, text, op == OP_ICONTAINS);
		if (op == OP_CONTAINS || op == OP_ICONTAINS || op == OP_STARTSWITH)
			add(languages, sequence, anything(languages));
		add(languages, choice, sequence);
	}
}

static const struct pattern *of_list(struct languages *languages, enum op op, const struct pattern *element)
{
	const struct pattern *end = one_byte(0, false);
	struct pattern *listed =
		add(languages, add(languages, make(languages, PATTERN_SEQUENCE), element), end);
	struct pattern *other = make(languages, PATTERN_SEQUENCE);
	struct pattern *some = make(languages, PATTERN_SEQUENCE);

	if (op == OP_IN)
		return repeat(languages, listed, 0);
	add(languages, add(languages, other, repeat(languages, span(languages, 1, UINT8_MAX, -1), 0)), end);
	add(languages, add(languages, some, repeat(languages, other, 0)), listed);
	return add(languages, some, anything(languages));
}

const struct pattern *language_of(struct languages *languages, enum op op, bool list,
				  const struct constant *constants, size_t count)
{
	struct pattern *choice = make(languages, PATTERN_CHOICE);

	if (op == OP_EXISTS)
		return anything(languages);
	for (size_t i = 0; i < count; i++)
		add_constant(languages, choice, op, list, &constants[i]);
	return list ? of_list(languages, op, choice) : choice;
}

static struct pattern *names_of(struct languages *languages, struct str path, bool is_glob)
{
	struct pattern *sequence = make(languages, PATTERN_SEQUENCE);

	make_room(languages, sequence, path.len);
	for (size_t at = 1, len; at < path.len; at += len + 1) {
		const char *end = memchr(path.data + at, '/', path.len - at);

		len = end ? (size_t)(end - path.data) - at : path.len - at;

		const struct str name = str_slice(path, at, at + len);

		if (!is_glob) {
			add_text(languages, sequence, str_slice(path, at - 1, at + len), false);
		} else if (!str_is(name, "**")) {
			add(languages, sequence, one_byte('/', false));
			add_glob(languages, sequence, name, (struct glob_style){ .barrier = '/' });
		} else if (at == 1 && end) {
			add(languages, sequence,
			    anything(languages)); /* which costs an automaton fewer states */
		} else {
			struct pattern *some =
				add(languages, literal(languages, str_of("/")), anything(languages));
			struct pattern *any = add(languages, make(languages, PATTERN_REPEAT), some);

			any->most = 1;
			add(languages, sequence, any);
		}
	}
	return sequence;
}

const struct pattern *language_of_tree(struct languages *languages, struct str path, bool is_glob)
{
	while (is_glob && path.len >= strlen("/**") &&
	       str_is(str_slice(path, path.len - strlen("/**"), path.len), "/**"))
		path.len -= strlen("/**");

	struct pattern *below = names_of(languages, path, is_glob);
	/* It has the first of the same parts, and gets no more. */
	const struct pattern *itself = arena_copy(languages->arena, below, sizeof(*below));

	add(languages, add(languages, below, one_byte('/', false)), anything(languages));
	return add(languages, add(languages, make(languages, PATTERN_CHOICE), itself), below);
}

const struct pattern *language_of_pathless(struct languages *languages)
{
	struct pattern *other =
		add(languages, make(languages, PATTERN_SEQUENCE), span(languages, 0, UINT8_MAX, '/'));
	struct pattern *choice =
		add(languages, make(languages, PATTERN_CHOICE), literal(languages, str_of("")));

	return add(languages, choice, add(languages, other, anything(languages)));
}
