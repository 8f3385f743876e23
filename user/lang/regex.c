#include "lang/regex.h"

#include "lang/ascii.h"
#include "lang/limits.h"
#include "lang/utf8.h"

struct scanner {
	struct arena *arena;
	struct str text;
	size_t at;
	struct regex result;
};

/* Part of a regex. Its pattern is NULL after an error. */
struct piece {
	const struct pattern *pattern;
	/* For `.` and a negated class: single bytes, to stand in under * and +, where malformed UTF-8 must
	 * match. */
	const struct pattern *bytewise;
	uint32_t repeats; /* the largest product of nested counts in it */
};

static bool fail(struct scanner *scanner, size_t at, const char *cause)
{
	scanner->result = (struct regex){ .error = cause, .error_at = at };
	return false;
}

static bool fail_limit(struct scanner *scanner, size_t at, const char *what, int limit)
{
	fail(scanner, at, arena_printf(scanner->arena, "more than %d %s", limit, what));
	scanner->result.past_limit = true;
	return false;
}

static struct str rest(const struct scanner *scanner)
{
	return str_slice(scanner->text, scanner->at, scanner->text.len);
}

static char peek(const struct scanner *scanner, size_t ahead)
{
	return (char)(scanner->at + ahead < scanner->text.len ? scanner->text.data[scanner->at + ahead]
							      : '\0');
}

static bool take(struct scanner *scanner, char byte)
{
	if (peek(scanner, 0) != byte)
		return false;
	scanner->at++;
	return true;
}

static struct pattern *new_pattern(struct scanner *scanner, enum pattern_kind kind)
{
	struct pattern *pattern = NEW(scanner->arena, struct pattern);

	pattern->kind = kind;
	return pattern;
}

static void add_part(struct scanner *scanner, struct pattern *whole, const struct pattern *part)
{
	VEC_PUSH(scanner->arena, &whole->parts, part);
}

static void add_range(struct byte_set *set, uint32_t low, uint32_t high)
{
	for (uint32_t byte = low; byte <= high; byte++)
		byte_set_add(set, (uint8_t)byte);
}

static struct pattern *new_range(struct scanner *scanner, uint32_t low, uint32_t high)
{
	struct pattern *pattern = new_pattern(scanner, PATTERN_BYTE);

	add_range(&pattern->set, low, high);
	return pattern;
}

static struct pattern *new_repeat(struct scanner *scanner, const struct pattern *part, uint32_t least,
				  uint32_t most)
{
	struct pattern *pattern = new_pattern(scanner, PATTERN_REPEAT);

	add_part(scanner, pattern, part);
	pattern->least = least;
	pattern->most = most;
	return pattern;
}

static const struct pattern *only_part(const struct pattern *whole)
{
	return whole->parts.count == 1 ? whole->parts.items[0] : whole;
}

/* The last code point from `low` on that one sequence of byte ranges can cover, up to `high`. */
static uint32_t run_end(uint32_t low, uint32_t high)
{
	static const uint32_t last_of_length[] = { 0, 0x7f, 0x7ff, 0xffff, LAST_CODE_POINT };
	const size_t len = utf8_length(low);
	uint32_t full = 0; /* the low bits that run through all their values */

	high = MIN(high, last_of_length[len]);
	for (size_t i = 1; i < len; i++) {
		const uint32_t wider = full << 6 | 0x3f;

		if (low & wider || (low | wider) > high) {
			high = MIN(high, low | wider);
			break;
		}
		full = wider;
	}
	return ((high + 1) & ~full) - 1;
}

/* Adds to a choice the UTF-8 forms of a range of code points. */
static void add_points(struct scanner *scanner, struct pattern *choice, uint32_t low, uint32_t high)
{
	while (low <= high) {
		const uint32_t end = run_end(low, high);
		struct pattern *sequence = new_pattern(scanner, PATTERN_SEQUENCE);
		uint8_t from[UTF8_LONGEST] = { 0 };
		uint8_t to[UTF8_LONGEST] = { 0 };
		const size_t len = utf8_encode(low, from);

		utf8_encode(end, to);
		for (size_t i = 0; i < len; i++)
			add_part(scanner, sequence, new_range(scanner, from[i], to[i]));
		add_part(scanner, choice, only_part(sequence));
		low = end + 1;
	}
}

/* Any character but those of an ASCII set. */
static struct piece all_but(struct scanner *scanner, const struct byte_set *excluded)
{
	struct pattern *ascii = new_pattern(scanner, PATTERN_BYTE);
	struct pattern *bytewise = new_range(scanner, 0x80, 0xff);
	struct pattern *wide = new_pattern(scanner, PATTERN_SEQUENCE);
	struct pattern *choice = new_pattern(scanner, PATTERN_CHOICE);

	for (size_t i = 0; i < 2; i++)
		ascii->set.words[i] = bytewise->set.words[i] = ~excluded->words[i];
	add_part(scanner, wide, new_range(scanner, 0xc0, 0xff));
	add_part(scanner, wide, new_repeat(scanner, new_range(scanner, 0x80, 0xbf), 0, PATTERN_UNBOUNDED));
	add_part(scanner, choice, ascii);
	add_part(scanner, choice, wide);
	return (struct piece){ choice, bytewise, 1 };
}

static bool read_hex(struct scanner *scanner, uint32_t *point)
{
	const bool braced = take(scanner, '{');
	size_t digits = 0;

	for (*point = 0; hex_value(peek(scanner, 0)) >= 0 && (braced || digits < 2);
	     digits++, scanner->at++) {
		*point = *point << 4 | (uint32_t)hex_value(peek(scanner, 0));
		if (*point > LAST_CODE_POINT)
			return false;
	}
	return braced ? digits && take(scanner, '}') : digits == 2;
}

static bool is_octal(char byte)
{
	return byte >= '0' && byte <= '7';
}

static bool read_escape(struct scanner *scanner, uint32_t *point)
{
	static const char letters[] = "afnrtv";
	const size_t start = scanner->at - 1;
	const char byte = peek(scanner, 0);

	if (!byte)
		return fail(scanner, start, "it ends in a backslash");
	/* One digit other than 0 would be a back reference. */
	if (byte == '0' || (is_octal(byte) && is_octal(peek(scanner, 1)))) {
		for (*point = 0; scanner->at < start + 4 && is_octal(peek(scanner, 0)); scanner->at++)
			*point = *point << 3 | (uint32_t)(peek(scanner, 0) - '0');
		return true;
	}
	scanner->at++;
	if (byte == 'x')
		return read_hex(scanner, point) ||
		       fail(scanner, start, "\\x needs two hex digits, or {digits}");
	if (is_one_of(byte, letters))
		*point = (uint8_t)"\a\f\n\r\t\v"[strchr(letters, byte) - letters];
	else if (!is_letter(byte) && !is_digit(byte) && (uint8_t)byte < 0x80)
		*point = (uint8_t)byte;
	else
		return fail(scanner, start,
			    "POSIX syntax has no such escape; write a class such as [0-9] or [[:space:]]");
	return true;
}

static bool read_point(struct scanner *scanner, uint32_t *point)
{
	if (take(scanner, '\\'))
		return read_escape(scanner, point);

	const size_t len = utf8_decode(rest(scanner), point);

	scanner->at += len;
	return len || fail(scanner, scanner->at, "it is not UTF-8");
}

/* [:alpha:] or [:^alpha:]. The second holds every character beyond ASCII, and so sets `beyond`. */
static bool read_named_class(struct scanner *scanner, const char *end, struct byte_set *set, bool *beyond)
{
	/* Pairs of first and last byte; NUL is added apart. */
	static const struct {
		const char *name, *ranges;
	} classes[] = {
		{ "alnum", "09AZaz" },
		{ "alpha", "AZaz" },
		{ "ascii", "\x01\x7f" },
		{ "blank", "\t\t  " },
		{ "cntrl", "\x01\x1f\x7f\x7f" },
		{ "digit", "09" },
		{ "graph", "!~" },
		{ "lower", "az" },
		{ "print", " ~" },
		{ "punct", "!/:@[`{~" },
		{ "space", "\t\r  " },
		{ "upper", "AZ" },
		{ "word", "09AZaz__" },
		{ "xdigit", "09AFaf" },
	};
	const bool negated = peek(scanner, 2) == '^';
	const struct str name =
		str_slice(scanner->text, scanner->at + 2 + negated, (size_t)(end - scanner->text.data));

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		struct byte_set members = { 0 };

		if (!str_is(name, classes[i].name))
			continue;
		for (const char *pair = classes[i].ranges; *pair; pair += 2)
			add_range(&members, pair[0] == 1 ? 0 : (uint8_t)pair[0], (uint8_t)pair[1]);
		for (size_t word = 0; word < 2; word++)
			set->words[word] |= negated ? ~members.words[word] : members.words[word];
		*beyond |= negated;
		scanner->at = (size_t)(end + 2 - scanner->text.data);
		return true;
	}
	return fail(scanner, scanner->at, "no character class has this name");
}

struct point_range {
	uint32_t low, high;
};

struct class
{
	struct pattern *ascii;	      /* one byte */
	VEC(struct point_range) wide; /* the members beyond ASCII */
	bool beyond;		      /* it holds every character beyond ASCII */
};

static bool read_member(struct scanner *scanner, struct class *class, bool first)
{
	const size_t start = scanner->at;
	const struct str left = rest(scanner);
	const char *name_end =
		str_starts(left, str_of("[:")) ? memmem(left.data + 2, left.len - 2, ":]", 2) : NULL;
	uint32_t low = 0;

	if (name_end)
		return read_named_class(scanner, name_end, &class->ascii->set, &class->beyond);
	if (peek(scanner, 0) == '-' && !first && peek(scanner, 1) != ']')
		return fail(scanner, start, "a '-' that makes no range has to come first or last");
	if (!read_point(scanner, &low))
		return false;

	uint32_t high = low;

	if (peek(scanner, 1) && peek(scanner, 1) != ']' && take(scanner, '-') && !read_point(scanner, &high))
		return false;
	if (high < low)
		return fail(scanner, start, "this range runs backwards");
	add_range(&class->ascii->set, low, MIN(high, 0x7fU));
	if (high >= 0x80)
		VEC_PUSH(scanner->arena, &class->wide, (struct point_range){ MAX(low, 0x80U), high });
	return true;
}

static int compare_ranges(const void *a, const void *b)
{
	return (int)((const struct point_range *)a)->low - (int)((const struct point_range *)b)->low;
}

/* Every well-formed character that a class with members beyond ASCII lacks. */
static struct piece complement(struct scanner *scanner, struct class *class)
{
	struct pattern *choice = new_pattern(scanner, PATTERN_CHOICE);
	uint32_t next = 0x80;

	qsort(class->wide.items, class->wide.count, sizeof(*class->wide.items), compare_ranges);
	VEC_EACH(range, &class->wide) {
		add_points(scanner, choice, next, range->low - 1);
		next = MAX(next, range->high + 1);
	}
	add_points(scanner, choice, next, LAST_CODE_POINT);
	for (size_t i = 0; i < 2; i++)
		class->ascii->set.words[i] = ~class->ascii->set.words[i];
	add_part(scanner, choice, class->ascii);
	return (struct piece){ only_part(choice), NULL, 1 };
}

static struct piece read_class(struct scanner *scanner)
{
	const size_t start = scanner->at - 1;
	const bool negated = take(scanner, '^');
	struct class class = { .ascii = new_pattern(scanner, PATTERN_BYTE) };

	for (bool first = true; first || !take(scanner, ']'); first = false)
		if (!(rest(scanner).len ? read_member(scanner, &class, first)
					: fail(scanner, start, "this '[' is never closed")))
			return (struct piece){ 0 };
	if (class.beyond) {
		for (size_t i = 0; i < 2; i++)
			class.ascii->set.words[i] = ~class.ascii->set.words[i];
		return negated ? (struct piece){ class.ascii, NULL, 1 } : all_but(scanner, &class.ascii->set);
	}
	if (negated)
		return class.wide.count ? complement(scanner, &class) : all_but(scanner, &class.ascii->set);

	struct pattern *choice = new_pattern(scanner, PATTERN_CHOICE);

	VEC_EACH(range, &class.wide)
		add_points(scanner, choice, range->low, range->high);
	add_part(scanner, choice, class.ascii);
	return (struct piece){ only_part(choice), NULL, 1 };
}

static bool read_count(struct scanner *scanner, uint32_t *count)
{
	if (!is_digit(peek(scanner, 0)) || (peek(scanner, 0) == '0' && is_digit(peek(scanner, 1))))
		return false;
	for (*count = 0; is_digit(peek(scanner, 0)); scanner->at++)
		*count = MIN((*count * 10) + (uint32_t)(peek(scanner, 0) - '0'), LIMIT_REGEX_REPEAT + 1U);
	return true;
}

/* A '{' that starts no count is an ordinary character. */
static bool take_repeat(struct scanner *scanner, uint32_t *least, uint32_t *most)
{
	const size_t start = scanner->at;
	const char byte = peek(scanner, 0);

	if (is_one_of(byte, "*+?")) {
		scanner->at++;
		*least = byte == '+';
		*most = byte == '?' ? 1 : PATTERN_UNBOUNDED;
		return true;
	}
	if (take(scanner, '{') && read_count(scanner, least)) {
		*most = *least;
		if (take(scanner, ',') && !read_count(scanner, most))
			*most = PATTERN_UNBOUNDED;
		if (take(scanner, '}'))
			return true;
	}
	scanner->at = start;
	return false;
}

static struct piece read_choice(struct scanner *scanner);

static struct piece read_atom(struct scanner *scanner)
{
	const size_t start = scanner->at;
	uint32_t point = 0;
	uint32_t most = 0;

	if (take_repeat(scanner, &point, &most)) {
		fail(scanner, start, "there is nothing to repeat; POSIX syntax has no (?...) either");
		return (struct piece){ 0 };
	}
	if (take(scanner, '(')) {
		const struct piece inner = read_choice(scanner);

		if (inner.pattern && (take(scanner, ')') || fail(scanner, start, "this '(' is never closed")))
			return inner;
		return (struct piece){ 0 };
	}
	if (take(scanner, '['))
		return read_class(scanner);
	if (take(scanner, '.'))
		return all_but(scanner, &(struct byte_set){ 0 });
	if (take(scanner, '^'))
		return (struct piece){ new_pattern(scanner, PATTERN_BEGIN), NULL, 1 };
	if (take(scanner, '$'))
		return (struct piece){ new_pattern(scanner, PATTERN_END), NULL, 1 };
	if (!read_point(scanner, &point))
		return (struct piece){ 0 };

	struct pattern *choice = new_pattern(scanner, PATTERN_CHOICE);

	add_points(scanner, choice, point, point);
	return (struct piece){ only_part(choice), NULL, 1 };
}

static uint32_t copies(uint32_t least, uint32_t most)
{
	return MAX(most == PATTERN_UNBOUNDED ? least : most, 1U);
}

static struct piece read_repeated(struct scanner *scanner)
{
	struct piece piece = read_atom(scanner);
	uint32_t least = 0;
	uint32_t most = 0;

	for (size_t start = scanner->at; piece.pattern && take_repeat(scanner, &least, &most);
	     start = scanner->at) {
		const bool bytewise = piece.bytewise && least <= 1 && most == PATTERN_UNBOUNDED;

		piece = (struct piece){
			.pattern =
				new_repeat(scanner, bytewise ? piece.bytewise : piece.pattern, least, most),
			.repeats = piece.repeats * copies(least, most),
		};
		if (piece.repeats > LIMIT_REGEX_REPEAT)
			fail_limit(scanner, start, "repeats, with nested counts multiplied",
				   LIMIT_REGEX_REPEAT);
		else if (most < least)
			fail(scanner, start, "this count runs backwards");
		if (scanner->result.error)
			return (struct piece){ 0 };
	}
	return piece;
}

/* Adds a piece to a sequence or a choice, and gives the whole so far. */
static struct piece extend(struct scanner *scanner, struct pattern *whole, uint32_t repeats,
			   struct piece piece)
{
	if (!piece.pattern)
		return piece;
	add_part(scanner, whole, piece.pattern);
	if (whole->parts.count == 1)
		return piece;
	return (struct piece){ whole, NULL, MAX(repeats, piece.repeats) };
}

static struct piece read_sequence(struct scanner *scanner)
{
	struct pattern *sequence = new_pattern(scanner, PATTERN_SEQUENCE);
	struct piece piece = { sequence, NULL, 1 };

	while (piece.pattern && rest(scanner).len && !is_one_of(peek(scanner, 0), "|)"))
		piece = extend(scanner, sequence, piece.repeats, read_repeated(scanner));
	return piece;
}

static struct piece read_choice(struct scanner *scanner)
{
	struct pattern *choice = new_pattern(scanner, PATTERN_CHOICE);
	struct piece piece = { 0 };

	do
		piece = extend(scanner, choice, piece.repeats, read_sequence(scanner));
	while (piece.pattern && take(scanner, '|'));
	return piece;
}

static size_t count_terms(const struct pattern *pattern)
{
	size_t terms = 0;

	for (size_t i = 0; i < pattern->parts.count; i++)
		terms += count_terms(pattern->parts.items[i]);
	return 1 + (pattern->kind == PATTERN_REPEAT ? terms * copies(pattern->least, pattern->most) : terms);
}

struct regex regex_parse(struct arena *arena, struct str text)
{
	struct scanner scanner = { .arena = arena, .text = text };

	/* This also bounds the depth of the recursion. */
	if (text.len > LIMIT_CONSTANT_BYTES) {
		fail_limit(&scanner, 0, "bytes", LIMIT_CONSTANT_BYTES);
		return scanner.result;
	}

	const struct pattern *pattern = read_choice(&scanner).pattern;
	const size_t terms = pattern ? count_terms(pattern) : 0;

	if (pattern && scanner.at < text.len)
		fail(&scanner, scanner.at, "this ')' closes nothing");
	else if (terms > LIMIT_REGEX_TERMS)
		fail_limit(&scanner, 0, "terms, with its repeats written out", LIMIT_REGEX_TERMS);
	return scanner.result.error ? scanner.result : (struct regex){ .pattern = pattern, .terms = terms };
}
