/* Reads fields and transformers, and checks what each is given. */
#include "base/suggest.h"
#include "lang/limits.h"
#include "lang/parser.h"

#define TYPE_BIT(type) (1U << (type))

enum {
	TEXT = TYPE_BIT(TYPE_TEXT),
	BYTES = TYPE_BIT(TYPE_BYTES),
	LIST = TYPE_BIT(TYPE_LIST),
};

static const struct signature {
	const char *name;
	enum operand_kind kind;
	enum type result;
	size_t least, most;
	unsigned first, others; /* the types that the arguments may have */
	const char *usage;
} signatures[] = {
	{ "tolower", OPERAND_TOLOWER, TYPE_TEXT, 1, 1, TEXT, 0, "one text" },
	{ "toupper", OPERAND_TOUPPER, TYPE_TEXT, 1, 1, TEXT, 0, "one text" },
	{ "b64", OPERAND_B64, TYPE_TEXT, 1, 1, TEXT | BYTES, 0, "one text" },
	{ "basename", OPERAND_BASENAME, TYPE_TEXT, 1, 1, TEXT, 0, "one text" },
	{ "len", OPERAND_LEN, TYPE_NUMBER, 1, 1, TEXT | BYTES | LIST, 0, "one text or list" },
	{ "concat", OPERAND_CONCAT, TYPE_TEXT, 2, SIZE_MAX, TEXT, TEXT, "two or more texts" },
	{ "join", OPERAND_JOIN, TYPE_TEXT, 2, 2, TEXT, LIST, "a separator and a list" },
	{ "getopt", OPERAND_GETOPT, TYPE_LIST, 2, 2, LIST, TEXT,
	  "a list and a quoted constant of option letters" },
};

static const struct signature list_signature = {
	"a list in parentheses", OPERAND_LIST, TYPE_LIST, 0, SIZE_MAX, TEXT, TEXT, "only texts",
};

static bool starts_call(struct str text, const char *name)
{
	return str_starts(text, str_of(name)) && text.len > strlen(name) && text.data[strlen(name)] == '(';
}

static const struct signature *signature_at(struct str text)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (text.len && text.data[0] == signatures[i].name[0] &&
		    starts_call(text, signatures[i].name))
			return &signatures[i];
	return NULL;
}

static struct str rest(const struct parser *parser)
{
	return str_slice(parser->text, parser->at, parser->text.len);
}

bool starts_with_transformer(struct str text)
{
	return signature_at(text) || starts_call(text, "val");
}

bool parser_at_transformer(const struct parser *parser)
{
	return starts_with_transformer(rest(parser));
}

bool operand_combines(const struct operand *operand)
{
	return operand->kind != OPERAND_FIELD || (!(field_info(operand->field.id)->flags & FLAG_PLAIN) &&
						  field_spread(&operand->field) == SPREAD_NONE);
}

static struct operand *new_operand(struct parser *parser, enum operand_kind kind, enum type type)
{
	struct operand *operand = NEW(parser->arena, struct operand);

	operand->kind = kind;
	operand->type = type;
	return parser_count(parser, 1) ? operand : NULL;
}

/* After the '['. */
static bool parse_bracket(struct parser *parser, struct str *argument)
{
	const size_t start = parser->at;

	if (!is_quote(parser_peek(parser))) {
		parser->at += strcspn(parser->text.data + start, "[]\"' \t\n\v\f\r");
		*argument = parser_since(parser, start);
	} else if (!parse_quoted(parser, argument)) {
		return false;
	}
	return parser_take(parser, ']') || parser_expected(parser, "']'");
}

static void doubt_field(struct parser *parser, size_t at, const struct field_info *field)
{
	if (parser->code == CODE_ERR_COMPILE_OUTPUT)
		return;
	if (field->flags & FLAG_DEPRECATED)
		parser_warn(parser, CODE_DEPRECATED_ITEM, at,
			    "%s is deprecated, and has the same value on every event", field->name);
	if (field->flags & FLAG_RETIRED)
		parser_warn(parser, CODE_WEAK_RULE, at, "%s never has a value, so every test on it is false",
			    field->name);
}

/* After the name of the field. Labels have keys such as app.kubernetes.io/part-of, which end in a letter or
 * digit. */
static struct str parse_dotted_key(struct parser *parser, struct str name)
{
	const size_t start = ++parser->at;

	while (is_name_byte(parser_peek(parser)) || is_one_of(parser_peek(parser), "./-"))
		parser->at++;
	while (!is_name_byte(parser->text.data[parser->at - 1]))
		parser->at--;

	const struct str key = parser_since(parser, start);

	parser_warn(parser, CODE_SPELLING, start - 1 - name.len,
		    "Falco needs the key in brackets; write %.*s[%.*s]", SHOW(name), SHOW(key));
	return key;
}

const struct operand *parse_field(struct parser *parser, size_t len, bool bracketed)
{
	const size_t start = parser->at;
	const size_t before_key = field_before_dotted_key(parser_name(parser));
	const struct str name = str_slice(parser->text, start, start + (before_key ? before_key : len));
	struct operand *operand = new_operand(parser, OPERAND_FIELD, TYPE_TEXT);
	struct str argument;
	const char *cause;

	parser->at += name.len;
	if (before_key)
		argument = parse_dotted_key(parser, name);
	bracketed = bracketed && !before_key && parser_take(parser, '[');
	if (!operand || (bracketed && !parse_bracket(parser, &argument)))
		return NULL;
	operand->field.text = arena_str(parser->arena, parser_since(parser, start)).data;
	/* Only the first fault counts, and near matches are slow. */
	if (parser->unit->fault)
		return operand;

	struct field_ref ref;

	switch (field_resolve(parser->arena, name, bracketed || before_key ? &argument : NULL, &ref,
			      &cause)) {
	case FIELD_MATCHED:
		ref.text = operand->field.text;
		operand->field = ref;
		operand->type = field_type(&ref);
		doubt_field(parser, start, field_info(ref.id));
		break;
	case FIELD_NO_SUCH_NAME:
		parser_unknown(parser, start, cause);
		break;
	case FIELD_BAD_ARGUMENT:
		parser_fault(parser, start, "%s", cause);
		break;
	}
	return operand;
}

static const struct operand *parse_text(struct parser *parser)
{
	const size_t start = parser->at;
	struct operand *operand = new_operand(parser, OPERAND_TEXT, TYPE_TEXT);

	if (!operand || !parse_quoted(parser, &operand->text))
		return NULL;
	if (operand->text.len > LIMIT_CONSTANT_BYTES || str_has(operand->text, '\0'))
		parser_fault(parser, start, "a constant has at most %d bytes, and no NUL",
			     LIMIT_CONSTANT_BYTES);
	return operand;
}

static const struct operand *parse_call(struct parser *parser, const struct signature *signature);

static bool parse_argument(struct parser *parser, const struct signature *signature, struct operand *call)
{
	const size_t start = parser->at;
	const unsigned types = call->args.count ? signature->others : signature->first;
	const struct operand *argument;

	if (is_quote(parser_peek(parser)))
		argument = parse_text(parser);
	else if (parser_peek(parser) == '(')
		argument = parse_call(parser, &list_signature);
	else
		argument = parse_operand(parser);
	if (!argument)
		return false;
	if (!operand_combines(argument))
		parser_fault(parser, start, "%s takes no transformer", field_name(argument->field.id));
	if (!(types & TYPE_BIT(argument->type)) || call->args.count == signature->most ||
	    (call->kind == OPERAND_GETOPT && call->args.count && argument->kind != OPERAND_TEXT))
		parser_fault(parser, start, "%s takes %s, but this is %s%s", signature->name,
			     signature->usage, type_name(argument->type),
			     call->args.count == signature->most ? " too many" : "");
	if (call->kind == OPERAND_B64)
		call->type = argument->type;
	VEC_PUSH(parser->arena, &call->args, argument);
	return true;
}

static bool parse_option(struct parser *parser, struct operand *call)
{
	const size_t start = parser->at;
	struct str option;

	if (!parse_bracket(parser, &option))
		return false;
	call->type = TYPE_TEXT;
	if (option.len != 1 || !option.data[0] || option.data[0] == ':' ||
	    (call->args.count == 2 && !str_has(call->args.items[1]->text, option.data[0])))
		parser_fault(parser, start, "getopt(...)[x] takes one of its option letters");
	else
		call->option = option.data[0];
	return true;
}

/* At the '('. */
static const struct operand *parse_call(struct parser *parser, const struct signature *signature)
{
	const size_t start = parser->at++;
	struct operand *call = new_operand(parser, signature->kind, signature->result);

	if (!call)
		return NULL;
	if (++parser->transformers > LIMIT_TRANSFORMER_DEPTH) {
		parser_limit(parser, start, "transformers are nested more than %d deep",
			     LIMIT_TRANSFORMER_DEPTH);
		return NULL;
	}
	for (parser_skip_blanks(parser); !parser_take(parser, ')'); parser_skip_blanks(parser)) {
		if (call->args.count && !parser_take(parser, ',')) {
			parser_expected(parser, "',' or ')'");
			return NULL;
		}
		parser_skip_blanks(parser);
		if (!parse_argument(parser, signature, call))
			return NULL;
	}
	parser->transformers--;
	if (call->args.count < signature->least)
		parser_fault(parser, start, "%s takes %s", signature->name, signature->usage);
	if (call->kind == OPERAND_GETOPT && parser_take(parser, '[') && !parse_option(parser, call))
		return NULL;
	return call;
}

static void refuse_call(struct parser *parser, struct str name)
{
	struct suggestion near = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		suggest_offer(&near, signatures[i].name);
	if (str_is(name, "val"))
		parser_fail(parser, parser->at,
			    "val() stands only on the right of an operator, and outermost");
	else
		parser_fail(parser, parser->at, "unknown transformer '%.*s'%s", SHOW(name),
			    suggest_phrase(parser->arena, &near));
}

const struct operand *parse_operand(struct parser *parser)
{
	const struct signature *signature = signature_at(rest(parser));
	const struct str name = parser_name(parser);

	if (signature) {
		parser->at += name.len;
		return parse_call(parser, signature);
	}
	if (is_letter(parser_peek(parser)) && str_has(name, '.'))
		return parse_field(parser, name.len, true);
	if (name.len && name.data[name.len] == '(')
		refuse_call(parser, name);
	else
		parser_expected(parser, "a field");
	return NULL;
}

const struct operand *parse_right_operand(struct parser *parser)
{
	if (!starts_call(rest(parser), "val"))
		return parse_operand(parser);
	parser->at += strlen("val(");
	parser_skip_blanks(parser);

	const struct operand *operand = parse_operand(parser);

	parser_skip_blanks(parser);
	return operand && (parser_take(parser, ')') || parser_expected(parser, "')'")) ? operand : NULL;
}
