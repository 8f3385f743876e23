#include "mask/values.h"

#include "mask/look.h"
#include "mask/mask.h"
#include "mask/names.h"
#include "mask/shapes.h"
#include "mask/tools.h"

enum {
	BLANKS_MOST = 32,
	VARIABLE_BYTES_MOST = 64,
};

/* The word that ends at scan->at. */
struct word {
	struct str text;
	size_t from;
	char before;
};

static struct word last_word(const struct scan *scan)
{
	size_t from = scan->at;

	while (scan->at - from < NAME_BYTES_MOST && is_word_byte(behind(scan, from)))
		from--;

	const bool follows_escape =
		behind(scan, from) == '\\' && from + 1 < scan->at && is_one_of(behind(scan, from + 1), "nrt");

	from += follows_escape;
	return (struct word){ str_slice(scan->window->text, from - scan->window->start,
					scan->at - scan->window->start),
			      from, (char)(follows_escape ? '\n' : behind(scan, from)) };
}

/* Nothing before `at` is this secret, so a stream need not hold it back, unless another may start there. */
static char pass_to(struct scan *scan, size_t at)
{
	if (!scan->starved && scan->at >= scan->key_until && !scan->pair_at)
		scan->clear = MAX(scan->clear, at);
	return ahead(scan, at);
}

static size_t skip_blanks(struct scan *scan, size_t at)
{
	const size_t end = at + BLANKS_MOST;

	while (at < end && is_one_of(pass_to(scan, at), " \t"))
		at++;
	return at;
}

/* The bytes of the quote at `at`: 1, or 2 with a backslash, or 0. */
static size_t quote_size(struct scan *scan, size_t at)
{
	if (ahead(scan, at) == '\\')
		return is_quote(ahead(scan, at + 1)) ? 2 : 0;
	return is_quote(ahead(scan, at));
}

static bool ends_plain_value(struct scan *scan, size_t at, enum reach reach)
{
	const char byte = ahead(scan, at);

	if (reach == REACH_ARGUMENT)
		return !byte;
	return is_gap(byte) || is_one_of(byte, "\"'\\,;}") || (byte == '&' && reach == REACH_QUERY);
}

/* A switch, a reference to a variable or a command, or what is masked already. */
static bool is_no_secret(struct scan *scan, const struct secret *secret)
{
	static const char *const plain[] = { "true", "false", "True", "False", "null",
					     "None", "yes",   "no",   "0",     "1" };
	size_t at = secret->from;

	if (comes(scan, at, MASK_MARK) || comes(scan, at, "***") || comes(scan, at, "<NA>"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		if (comes(scan, at, plain[i]) && ends_plain_value(scan, at + strlen(plain[i]), secret->reach))
			return true;
	if (secret->reach == REACH_ARGUMENT || ahead(scan, at++) != '$')
		return false;
	if (is_one_of(ahead(scan, at), "({"))
		return true;
	while (at < secret->from + VARIABLE_BYTES_MOST && is_name_byte(ahead(scan, at)) &&
	       to_upper(ahead(scan, at)) == ahead(scan, at))
		at++;
	return at > secret->from + 1 && ends_plain_value(scan, at, secret->reach);
}

static bool start_value(struct scan *scan, struct secret secret, unsigned traits)
{
	const size_t quote = secret.reach == REACH_ARGUMENT || secret.reach == REACH_QUOTE
				     ? 0
				     : quote_size(scan, secret.from);

	if (quote) {
		const char byte = pass_to(scan, secret.from + quote - 1);

		/* It closes the text around an empty value, as in grep "password=" FILE. */
		if (quote == 1 && is_open_quote(scan, byte) && secret.reach != REACH_ITEM &&
		    (is_gap(pass_to(scan, secret.from + 1)) ||
		     is_one_of(ahead(scan, secret.from + 1), ",;)")))
			return false;
		secret = (struct secret){ .reach = REACH_QUOTE,
					  .kind = secret.kind,
					  .from = secret.from + quote,
					  .quote = byte,
					  .is_escaped = quote == 2 };
	}

	const char first = pass_to(scan, secret.from);

	if (secret.reach != REACH_ARGUMENT &&
	    (secret.reach == REACH_QUOTE ? is_line_end(first) : is_gap(first)))
		return false;
	if (!first || is_no_secret(scan, &secret) || (secret.reach == REACH_ITEM && is_one_of(first, "{[")))
		return false;
	if (traits & NAME_MAY_BE_PATH &&
	    (first == '/' || comes(scan, secret.from, "./") || comes(scan, secret.from, "~/")))
		return false;
	/* The lines of a key have a reach of their own. */
	if (secret.reach != REACH_ARGUMENT && comes(scan, secret.from, "-----BEGIN "))
		return false;
	secret.kind = shape_kind_at(scan, secret.from) ?: secret.kind;
	scan->secret = secret;
	return true;
}

/* For a value in a word that starts at `word_at`: it ends with the argument or the quotes that hold just
 * that. */
static struct secret within_word(const struct scan *scan, size_t word_at, size_t from, const char *kind)
{
	struct secret secret = { .reach = REACH_WORD, .kind = kind, .from = from };
	const char before = behind(scan, word_at);

	if (is_literal(scan) && word_at == scan->line_at) {
		secret.reach = REACH_ARGUMENT;
	} else if (is_open_quote(scan, before) && !came(scan, word_at - 1, "c ")) {
		secret.reach = REACH_QUOTE;
		secret.quote = before;
		secret.is_escaped = behind(scan, word_at - 1) == '\\';
	}
	return secret;
}

/* The next word, unless it is an option. */
static bool start_operand(struct scan *scan, const char *kind, unsigned traits)
{
	const bool is_argument = !ahead(scan, scan->at);
	const size_t from = is_argument ? scan->at + 1 : skip_blanks(scan, scan->at);
	const char first = ahead(scan, from);

	if (first == '-' &&
	    (ahead(scan, from + 1) == '-' || is_gap(ahead(scan, from + 1)) || is_gap(ahead(scan, from + 2))))
		return false;
	if (!is_argument && is_one_of(first, "<>|&;"))
		return false;
	return start_value(scan,
			   (struct secret){ .reach = is_argument ? REACH_ARGUMENT : REACH_WORD,
					    .kind = kind,
					    .from = from },
			   traits);
}

/* The scheme of an Authorization header stays. */
static size_t skip_scheme(struct scan *scan, size_t at)
{
	static const char *const schemes[] = { "Bearer ", "bearer ", "Basic ",	"basic ",
					       "Token ",  "token ",  "ApiKey ", "Splunk " };

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++)
		if (comes(scan, at, schemes[i]))
			return skip_blanks(scan, at + strlen(schemes[i]));
	return at;
}

static bool is_option(const struct word *word)
{
	return word->text.data[0] == '-' && (is_gap(word->before) || is_quote(word->before));
}

static bool follows_equals(struct scan *scan, const struct word *word, const struct secret_name *name)
{
	const bool in_query = is_one_of(word->before, "?&") || came(scan, word->from, "&amp;");
	struct secret secret = within_word(scan, word->from, scan->at + 1, name->kind);

	if (name->traits & NAME_IN_QUERY && !in_query && !name_is_compound(word->text))
		return false;
	if (name->traits & NAME_IS_VAGUE && !in_query && word->before != ';' && !is_option(word) &&
	    !name_is_compound(word->text) && !name_is_capitals(word->text))
		return false;
	if (secret.reach != REACH_ARGUMENT && pass_to(scan, secret.from) == '=')
		return false;
	if (in_query)
		secret.reach = REACH_QUERY;
	return start_value(scan, secret, name->traits);
}

/* As in JSON: "name": "value". */
static bool follows_quoted_name(struct scan *scan, const struct secret_name *name, size_t at)
{
	at = skip_blanks(scan, at + (pass_to(scan, at) == ']'));
	if (!is_one_of(ahead(scan, at), ":="))
		return false;
	at++;
	at = skip_blanks(scan, at + (pass_to(scan, at) == '>'));
	if (ahead(scan, at) == '=')
		return false;

	const size_t quote = quote_size(scan, at);
	struct secret secret = { .reach = REACH_ITEM, .kind = name->kind, .from = at };

	if (quote && name->traits & NAME_IS_HEADER) {
		secret.reach = REACH_QUOTE;
		secret.quote = pass_to(scan, at + quote - 1);
		secret.is_escaped = quote == 2;
		pass_to(scan, at + quote);
		secret.from = skip_scheme(scan, at + quote);
	}
	return start_value(scan, secret, name->traits);
}

/* As in a header or YAML. In a sentence, "token: " comes before an error more often than before a token. */
static bool follows_colon(struct scan *scan, const struct word *word, const struct secret_name *name)
{
	const bool is_header = name->traits & NAME_IS_HEADER || str_starts(word->text, str_of("X-")) ||
			       str_starts(word->text, str_of("x-")) ||
			       str_is_folded(word->text, "private-token");
	const bool is_first = word->from == scan->text_at || word->before == '\n';
	const bool is_compound = name_is_compound(word->text);
	const size_t from = skip_blanks(scan, scan->at + 1);
	struct secret secret = within_word(scan, word->from, from, name->kind);

	if (str_is(word->text, "pass") && from == scan->at + 1)
		return scan->tool && str_is(str_of(scan->tool->name), "openssl") &&
		       start_value(scan, secret, 0);
	if (word->before == '/' || ahead(scan, from) == ':' || (from == scan->at + 1 && !is_header) ||
	    (name->traits & (NAME_IS_VAGUE | NAME_IN_QUERY) && !is_compound))
		return false;
	if (!is_header && !is_first && !is_compound && secret.reach == REACH_WORD &&
	    !is_one_of(word->before, "{,") && !quote_size(scan, from))
		return false;
	if (name->traits & NAME_IS_HEADER)
		secret.from = skip_scheme(scan, from);
	if (secret.reach == REACH_WORD && secret.from == from && (is_first || name->traits & NAME_IS_HEADER))
		secret.reach = REACH_LINE;
	return start_value(scan, secret, name->traits);
}

/* NAME = VALUE is a setting at the start of a line, and elsewhere code, unless the value is in quotes. */
static bool follows_blank(struct scan *scan, const struct word *word, const struct secret_name *name)
{
	const bool is_compound = name_is_compound(word->text);

	if (name->traits & NAME_IN_QUERY && !is_compound)
		return false;
	if (is_option(word))
		return !name_is_switch(word->text) && start_operand(scan, name->kind, name->traits);
	if ((name->traits & NAME_IS_VAGUE && !is_compound) || word->before == '/')
		return false;

	const size_t sign = skip_blanks(scan, scan->at);

	if (ahead(scan, sign) != '=') {
		if (str_is(word->text, "PASSWORD") && ahead(scan, sign) == '\'')
			return start_operand(scan, name->kind, 0);
		return scan->tool && scan->tool->sets && is_compound &&
		       start_operand(scan, name->kind, name->traits);
	}

	const size_t from = skip_blanks(scan, sign + 1);

	return ahead(scan, from) != '=' && (word->from == scan->line_at || quote_size(scan, from)) &&
	       start_value(scan, (struct secret){ .reach = REACH_LINE, .kind = name->kind, .from = from },
			   name->traits);
}

static bool follows_name(struct scan *scan, const struct word *word, char next)
{
	const struct secret_name *name = secret_name_of(word->text);

	if (!name)
		return false;
	if (next == '=')
		return follows_equals(scan, word, name);
	if (next == ':')
		return follows_colon(scan, word, name);
	if (is_gap(next))
		return follows_blank(scan, word, name);

	const size_t quote = quote_size(scan, scan->at);

	return quote && (!(name->traits & NAME_IN_QUERY) || name_is_compound(word->text)) &&
	       follows_quoted_name(scan, name, scan->at + quote);
}

static bool takes_pair(const struct scan *scan, struct str option)
{
	const bool is_sure = scan->tool && scan->tool->pairs == PAIRS_SURE;

	if (scan->tool && scan->tool->pairs == PAIRS_NEVER)
		return false;
	if (str_is(option, "-u") || str_is(option, "--user") || str_is(option, "--proxy-user"))
		return true;
	return is_sure && option.len > 1 && option.data[1] != '-' &&
	       to_lower(option.data[option.len - 1]) == 'u';
}

static bool follows_user(struct scan *scan)
{
	size_t user_at = scan->pair_at;

	scan->pair_at = 0;
	if (scan->at - user_at > NAME_BYTES_MOST || user_at < scan->floor)
		return user_at < scan->floor &&
		       start_value(scan, within_word(scan, scan->at, scan->at + 1, "password"), 0);
	user_at += is_quote(ahead(scan, user_at));
	if (!(scan->tool && scan->tool->pairs == PAIRS_SURE) &&
	    (!is_letter(ahead(scan, user_at)) || pass_to(scan, scan->at + 1) == '/'))
		return false;
	return start_value(scan, within_word(scan, user_at, scan->at + 1, "password"), 0);
}

/* A path that ends in a tool's name is more often its folder. */
static void note_tool(struct scan *scan, const struct word *word)
{
	const struct tool *tool = tool_named(word->text);

	if (tool && (word->before != '/' || came(scan, word->from, "bin/") || came(scan, word->from, "./")) &&
	    !(scan->tool &&
	      (tool->sets ? *scan->tool->joined : scan->tool->pairs == PAIRS_SURE && !*tool->joined)))
		scan->tool = tool;
}

/* As in .netrc: login NAME password. */
static bool follows_login(const struct scan *scan, const struct word *word)
{
	size_t at = word->from;

	if (!str_is(word->text, "password"))
		return false;
	for (int run = 0; run < 3; run++)
		while (word->from - at < NAME_BYTES_MOST && at > scan->floor &&
		       is_gap(behind(scan, at)) == (run != 1))
			at--;
	return is_gap(word->before) && came(scan, at, "login");
}

static bool follows_word(struct scan *scan, char next)
{
	const bool is_apart = next == ' ' || next == '\t' || (!next && scan->form == SCAN_ARGUMENTS);

	if (!is_apart && !is_one_of(next, "=:\"'\\"))
		return false;

	const struct word word = last_word(scan);
	const struct tool *tool = scan->tool;

	if ((is_apart || next == '=') && is_option(&word) && takes_pair(scan, word.text))
		scan->pair_at = scan->at + 1;
	if (is_apart && tool &&
	    ((is_option(&word) && word.text.len == 2 && is_one_of(word.text.data[1], tool->apart)) ||
	     (tool->word && str_is(word.text, tool->word))))
		return start_operand(scan, "password", 0);
	if (is_apart && follows_login(scan, &word))
		return start_operand(scan, "password", 0);
	if (is_apart)
		note_tool(scan, &word);
	return word.text.len > 1 && follows_name(scan, &word, next);
}

/* The words are find's, in which a tool's name is an operand. */
static bool follows_letter(struct scan *scan)
{
	static const char *const not_passwords[] = { "rint", "rint0", "rintf", "erm", "ath", "rune" };
	const char letter = behind(scan, scan->at);
	const char before = behind(scan, scan->at - 2);

	if ((!is_gap(before) && !is_quote(before)) || is_gap(ahead(scan, scan->at)))
		return false;
	if (scan->tool->pairs == PAIRS_SURE && letter == 'u')
		scan->pair_at = scan->at;
	if (!is_one_of(letter, scan->tool->joined))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(not_passwords); i++)
		if (comes(scan, scan->at, not_passwords[i]) &&
		    ends_plain_value(scan, scan->at + strlen(not_passwords[i]), REACH_WORD))
			return false;
	return start_value(scan, within_word(scan, scan->at - 2, scan->at, "password"), 0);
}

bool value_follows(struct scan *scan)
{
	const char next = ahead(scan, scan->at);
	const char last = behind(scan, scan->at);

	if (scan->tool && is_letter(last) && behind(scan, scan->at - 1) == '-' && follows_letter(scan))
		return true;
	if (is_word_byte(next))
		return false;
	if (next == ':' && scan->pair_at && follows_user(scan))
		return true;
	/* In https://x-access-token:SECRET@host, the name is a user's. */
	return is_word_byte(last) && !(scan->authority_at && next == ':') && follows_word(scan, next);
}
