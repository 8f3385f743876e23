#include "lang/parser.h"

#include "lang/limits.h"
#include "lang/utf8.h"

struct parser parser_of(const struct pasted *pasted, enum code code)
{
	return (struct parser){
		.loader = pasted->loader,
		.arena = pasted->loader->arena,
		.unit = pasted->user->unit,
		.pasted = pasted,
		.text = buf_str(&pasted->text),
		.code = code,
	};
}

struct str parser_name(const struct parser *parser)
{
	size_t end = parser->at;

	while (is_name_byte(parser->text.data[end]) || parser->text.data[end] == '.')
		end++;
	return str_slice(parser->text, parser->at, end);
}

static PRINTF(4, 0) struct finding
	find(struct parser *parser, enum code code, size_t at, const char *format, va_list args)
{
	return (struct finding){
		.code = code,
		.origin = pasted_origin(parser->pasted, at),
		.subject = item_subject(parser->pasted->user),
		.message = arena_vprintf(parser->arena, format, args),
	};
}

bool parser_fail(struct parser *parser, size_t at, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const struct finding error = find(parser, parser->code, at, format, args);
	va_end(args);
	return report(&parser->loader->reporter, error.code, error.origin, "%s", error.message);
}

bool parser_limit(struct parser *parser, size_t at, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const struct finding error = find(parser, CODE_ERR_LIMIT, at, format, args);
	va_end(args);
	return report(&parser->loader->reporter, error.code, error.origin, "%s", error.message);
}

bool parser_expected(struct parser *parser, const char *what)
{
	struct str found = parser_name(parser);

	if (!parser_peek(parser))
		return parser_fail(parser, parser->at, "expected %s, but the text ends", what);
	/* An unseen character, such as a no-break space, is only recognised by its number. */
	if (!found.len && (uint8_t)parser_peek(parser) >= 0x80) {
		uint32_t point;

		utf8_decode(str_slice(parser->text, parser->at, parser->text.len), &point);
		return parser_fail(parser, parser->at, "expected %s, but found U+%04X", what, point);
	}
	found.len = MAX(found.len, (size_t)1);
	return parser_fail(parser, parser->at, "expected %s, but found '%.*s'", what, SHOW(found));
}

static PRINTF(4, 0) void keep_fault(struct parser *parser, enum code code, size_t at, const char *format,
				    va_list args)
{
	if (parser->unit->fault)
		return;
	parser->unit->fault = NEW(parser->arena, struct finding);
	*parser->unit->fault = find(parser, code, at, format, args);
}

void parser_fault(struct parser *parser, size_t at, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	keep_fault(parser, parser->code, at, format, args);
	va_end(args);
}

void parser_oversize(struct parser *parser, size_t at, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	keep_fault(parser, CODE_ERR_LIMIT, at, format, args);
	va_end(args);
}

void parser_unknown(struct parser *parser, size_t at, const char *cause)
{
	if (parser->unit->fault)
		return;
	parser_fault(parser, at, "%s%s",
		     parser->code == CODE_ERR_COMPILE_OUTPUT ? "unknown filter in the output: " : "", cause);
	parser->unit->fault->unknown_filter = true;
}

struct finding *parser_set_fault_aside(struct parser *parser)
{
	struct finding *earlier = parser->unit->fault;

	if (!earlier || parser->unit->terms > LIMIT_RULE_TERMS ||
	    ++parser->loader->later_faults > LIMIT_LATER_FAULTS)
		return NULL;
	parser->unit->fault = NULL;
	return earlier;
}

void parser_restore_fault(struct parser *parser, struct finding *earlier)
{
	if (!earlier)
		return;
	if (parser->unit->fault)
		VEC_PUSH(parser->arena, &parser->unit->later_faults, parser->unit->fault);
	parser->unit->fault = earlier;
}

void parser_warn(struct parser *parser, enum code code, size_t at, const char *format, ...)
{
	va_list args;

	if (parser->unit->warnings.count + parser->unit->doubts.count > LIMIT_WARNINGS)
		return;
	va_start(args, format);
	const struct finding warning = find(parser, code, at, format, args);
	va_end(args);
	if (code == CODE_WEAK_RULE)
		VEC_PUSH(parser->arena, &parser->unit->doubts, warning);
	else
		VEC_PUSH(parser->arena, &parser->unit->warnings, warning);
}

void parser_count_shared(struct parser *parser, size_t at, size_t terms)
{
	parser->unit->terms = MIN(parser->unit->terms + terms, LIMIT_RULE_TERMS + (size_t)1);
	if (parser->unit->terms > LIMIT_RULE_TERMS)
		parser_oversize(parser, at, "more than %d terms, with lists and macros written out",
				LIMIT_RULE_TERMS);
}

bool parser_count(struct parser *parser, size_t terms)
{
	parser_count_shared(parser, parser->at, terms);
	parser->loader->parsed_terms += terms;
	if (parser->loader->parsed_terms <= LIMIT_PARSED_TERMS)
		return true;
	parser->loader->exhausted = true;
	return parser_limit(parser, parser->at, "the conditions have more than %d terms in all",
			    LIMIT_PARSED_TERMS);
}

static bool parse_escape(struct parser *parser, char quote, struct buf *out)
{
	static const char letters[] = "bfnrt\\/ ";
	const size_t start = parser->at - 1;
	const char *next = parser->text.data + parser->at;

	if (next[0] == 'x' && hex_value(next[1]) >= 0 && hex_value(next[2]) >= 0) {
		buf_add_char(out, (char)((hex_value(next[1]) * 16) + hex_value(next[2])));
		parser->at += 2;
	} else if (next[0] == quote) {
		buf_add_char(out, quote);
	} else if (is_one_of(next[0], letters)) {
		/* Falco reads backslash and space as a backslash, and files end their strings in one that
		 * way. */
		buf_add_char(out, "\b\f\n\r\t\\/\\"[strchr(letters, next[0]) - letters]);
	} else {
		return parser_fail(parser, start,
				   "unknown escape in a quoted string; a backslash is written \\\\");
	}
	parser->at++;
	return true;
}

bool parse_quoted(struct parser *parser, struct str *text)
{
	AUTO(buf_free) struct buf decoded = { 0 };
	const size_t start = parser->at;
	const char quote = parser->text.data[parser->at++];

	while (!parser_take(parser, quote)) {
		if (!parser_peek(parser))
			return parser_fail(parser, start, "this quote is never closed");
		if (!parser_take(parser, '\\'))
			buf_add_char(&decoded, parser->text.data[parser->at++]);
		else if (!parse_escape(parser, quote, &decoded))
			return false;
	}
	*text = arena_str(parser->arena, buf_str(&decoded));
	return true;
}
