/* Reads the constants of a test by the type of its left side. */
#include "lang/limits.h"
#include "lang/parser.h"
#include "lang/regex.h"

#include <arpa/inet.h>

enum {
	SHORTEST_DOUBTED_WORD = 5,
};

/* Built in, so that a rule means the same on every machine. */
static const struct {
	const char *name;
	uint16_t port;
} services[] = {
	{ "ftp-data", 20 },	{ "ftp", 21 },	    { "ssh", 22 },	    { "telnet", 23 },
	{ "smtp", 25 },		{ "whois", 43 },    { "domain", 53 },	    { "bootps", 67 },
	{ "bootpc", 68 },	{ "tftp", 69 },	    { "finger", 79 },	    { "http", 80 },
	{ "www", 80 },		{ "kerberos", 88 }, { "pop3", 110 },	    { "sunrpc", 111 },
	{ "nntp", 119 },	{ "ntp", 123 },	    { "imap", 143 },	    { "snmp", 161 },
	{ "bgp", 179 },		{ "ldap", 389 },    { "https", 443 },	    { "microsoft-ds", 445 },
	{ "submissions", 465 }, { "syslog", 514 },  { "submission", 587 },  { "ldaps", 636 },
	{ "domain-s", 853 },	{ "rsync", 873 },   { "ftps", 990 },	    { "imaps", 993 },
	{ "pop3s", 995 },	{ "socks", 1080 },  { "openvpn", 1194 },    { "nfs", 2049 },
	{ "mysql", 3306 },	{ "mdns", 5353 },   { "postgresql", 5432 }, { "amqp", 5672 },
	{ "x11", 6000 },	{ "redis", 6379 },  { "ircd", 6667 },	    { "http-alt", 8080 },
	{ "git", 9418 },
};

static bool read_number(struct str text, int64_t *number)
{
	const bool negative = text.data[0] == '-';
	uint64_t size;

	if (!read_decimal(str_slice(text, negative || text.data[0] == '+', text.len),
			  negative ? (uint64_t)INT64_MAX + 1 : UINT64_MAX, &size))
		return false;
	*number = (int64_t)(negative ? 0 - size : size);
	return true;
}

static bool read_port(struct str text, int64_t *port)
{
	if (read_number(text, port))
		return *port >= 0 && *port <= UINT16_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		if (str_is(text, services[i].name)) {
			*port = services[i].port;
			return true;
		}
	}
	return false;
}

static bool read_address(struct str text, struct address *address)
{
	char copy[INET6_ADDRSTRLEN] = { 0 };

	if (text.len >= sizeof(copy))
		return false;
	memcpy(copy, text.data, text.len);
	if (str_has(text, ':'))
		return inet_pton(AF_INET6, copy, address->bytes) == 1;
	address->bytes[10] = address->bytes[11] = 0xff;
	return inet_pton(AF_INET, copy, address->bytes + (IPV4_PREFIX / 8)) == 1;
}

static bool read_network(struct str text, struct value *value)
{
	const size_t slash = strcspn(text.data, "/");
	const unsigned before = str_has(text, ':') ? 0 : IPV4_PREFIX;
	uint64_t bits;

	if (slash == text.len || !read_address(str_slice(text, 0, slash), &value->address) ||
	    !read_decimal(str_slice(text, slash + 1, text.len), ADDRESS_BITS - before, &bits))
		return false;
	value->prefix = (uint8_t)(before + bits);
	for (unsigned bit = value->prefix; bit < ADDRESS_BITS; bit++)
		value->address.bytes[bit / 8] &= (uint8_t)~(0x80U >> (bit % 8));
	return true;
}

static bool read_hex(struct arena *arena, struct value *value)
{
	const struct str hex = value->text;
	char *bytes = arena_alloc(arena, 1, (hex.len / 2) + 1);

	for (size_t at = 0; at < hex.len; at += 2) {
		if (hex_value(hex.data[at]) < 0 || hex_value(hex.data[at + 1]) < 0)
			return false;
		bytes[at / 2] = (char)((hex_value(hex.data[at]) * 16) + hex_value(hex.data[at + 1]));
	}
	value->text = (struct str){ bytes, hex.len / 2 };
	return true;
}

const char *constant_convert(struct arena *arena, enum type type, bool hex, struct value *value)
{
	const struct str text = value->text;

	if (type != TYPE_BYTES && str_has(text, '\0'))
		return "free of NUL bytes";
	switch (type) {
	case TYPE_BYTES:
		return !hex || read_hex(arena, value) ? NULL : "pairs of hex digits";
	case TYPE_NUMBER:
		return read_number(text, &value->number) ? NULL : "a decimal integer that fits 64 bits";
	case TYPE_PORT:
		return read_port(text, &value->number) ? NULL
						       : "a port from 0 to 65535, or a well-known service";
	case TYPE_BOOL:
		value->number = str_is(text, "true");
		return value->number || str_is(text, "false") ? NULL : "true or false";
	case TYPE_ADDRESS:
		value->prefix = ADDRESS_BITS;
		if (read_address(text, &value->address))
			return NULL;
		return str_has(text, '/') ? "an address; a network needs a field such as fd.snet"
					  : "an address";
	case TYPE_NETWORK:
		return read_network(text, value) ? NULL : "a network such as 10.0.0.0/8";
	case TYPE_TEXT:
	case TYPE_LIST:
		break;
	}
	return NULL;
}

/* Where a byte of a constant stands. An escape shifts it, and then the start of the constant has to do. */
static size_t place_in(const struct parser *parser, size_t start, struct str text, size_t at)
{
	const size_t first = start + is_quote(parser->text.data[start]);

	return str_starts(str_slice(parser->text, first, parser->at), str_slice(text, 0, at)) ? first + at
											      : start;
}

static bool read_regex(struct parser *parser, size_t start, struct constant *constant)
{
	const struct str text = constant->value.text;
	const struct regex regex = regex_parse(parser->arena, text);

	if (regex.past_limit)
		parser_oversize(parser, place_in(parser, start, text, regex.error_at), "the regex has %s",
				regex.error);
	else if (regex.error)
		parser_fault(parser, place_in(parser, start, text, regex.error_at), "bad regex: %s",
			     regex.error);
	else if (!strpbrk(text.data, ".+*?^$()[]{}|\\"))
		parser_warn(parser, CODE_COMPILE_CONDITION, start,
			    "this regex has to match the whole value, so it only does what '=' does");
	constant->regex = regex.pattern;
	return parser_count(parser, MAX(regex.terms, text.len));
}

static bool may_be_list_name(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!is_name_byte(text.data[i]) && !is_one_of(text.data[i], "-."))
			return false;
	return text.len >= SHORTEST_DOUBTED_WORD;
}

static void doubt_text(struct parser *parser, size_t start, struct str text)
{
	const bool quoted = is_quote(parser->text.data[start]);
	const size_t field = quoted || !str_has(text, '.') ? 0 : field_prefix(text);

	if (field && (field == text.len || text.data[field] == '['))
		parser_warn(parser, CODE_COMPILE_CONDITION, start,
			    "'%s' is plain text here; to compare with that field, write val(%s)", text.data,
			    text.data);
	if (quoted && starts_with_transformer(text))
		parser_warn(parser, CODE_COMPILE_CONDITION, start,
			    "in quotes, '%s' is plain text and no transformer", text.data);
	if (!quoted && (str_starts(text, str_of("\u201c")) || str_starts(text, str_of("\u2018"))))
		parser_warn(parser, CODE_COMPILE_CONDITION, start,
			    "typographic quotes are part of the text; write straight ones");
	if (!quoted &&
	    (strstr(text.data, "\u00a0") || strstr(text.data, "\u200b") || strstr(text.data, "\ufeff")))
		parser_warn(parser, CODE_COMPILE_CONDITION, start,
			    "an unseen character, such as a no-break space, is part of this text");
	if (!quoted && may_be_list_name(text))
		VEC_PUSH(parser->arena, &parser->unit->words,
			 (struct word){ text, pasted_origin(parser->pasted, start) });
}

/* Values are held with a sign. Equality only needs the same bits, but an order would be turned round. */
static void fit_unsigned(struct parser *parser, size_t start, enum op op, struct value *value)
{
	if (value->number >= 0 || value->text.data[0] == '-' || op < OP_LT || op > OP_GE)
		return;
	value->number = INT64_MAX;
	parser_warn(parser, CODE_COMPILE_CONDITION, start,
		    "numbers are ordered with a sign, so this one is read as 2^63 - 1");
}

static void refuse_constant(struct parser *parser, size_t start, struct str text, const char *wanted)
{
	if (item_find(parser->loader, ITEM_MACRO, text))
		parser_fault(
			parser, start,
			"'%.*s' is a macro, not a list of values; write just '%.*s' in place of this whole test, or define it with '- list:' and 'items:'",
			SHOW(text), SHOW(text));
	else
		parser_fault(parser, start, "'%.*s' is not %s%s", SHOW(text), wanted,
			     may_be_list_name(text) && is_letter(text.data[0])
				     ? item_suggest(parser->loader, ITEM_LIST, text)
				     : "");
}

static bool parse_string(struct parser *parser, struct str *text)
{
	const size_t start = parser->at;

	if (is_quote(parser_peek(parser)))
		return parse_quoted(parser, text);
	parser->at += strcspn(parser->text.data + start, "(),=\"' \t\n\v\f\r");
	*text = arena_str(parser->arena, parser_since(parser, start));
	return text->len || parser_expected(parser, "a value");
}

/* Falco resolves the constant, so neither its case nor a last dot counts. Answers are kept in this form. */
static struct str as_host_name(struct arena *arena, struct str text, enum op op)
{
	const bool is_start = op == OP_STARTSWITH || op == OP_CONTAINS || op == OP_ICONTAINS;
	const size_t len = text.len - (!is_start && text.len && text.data[text.len - 1] == '.');
	char *name = arena_copy(arena, text.data, len);

	for (size_t i = 0; i < len; i++)
		name[i] = to_lower(name[i]);
	return (struct str){ name, len };
}

bool parse_constant(struct parser *parser, const struct comparison *comparison, struct test *test)
{
	const size_t start = parser->at;
	const struct operand *left = test->left;
	struct constant constant = { .value.presence = VALUE_PRESENT };
	size_t type;

	if (!parse_string(parser, &constant.value.text) || !parser_count(parser, 1))
		return false;
	if (parser->unit->fault)
		return true;

	const struct str text = constant.value.text;
	const char *wanted = constant_convert(parser->arena, left->type, comparison->hex, &constant.value);

	if (constant.value.text.len > LIMIT_CONSTANT_BYTES)
		parser_fault(parser, start, "a constant has at most %d bytes, and this one has %zu",
			     LIMIT_CONSTANT_BYTES, constant.value.text.len);
	else if (wanted)
		refuse_constant(parser, start, text, wanted);
	else if (left->type == TYPE_NUMBER)
		fit_unsigned(parser, start, test->op, &constant.value);
	else if (left->kind == OPERAND_FIELD && left->field.id == FIELD_EVT_TYPE &&
		 !event_type_find(text, &type))
		parser_unknown(parser, start, event_type_unknown(parser->arena, text));
	else if (test->op == OP_REGEX && !read_regex(parser, start, &constant))
		return false;
	else if (test->op != OP_REGEX && (left->type == TYPE_TEXT || left->type == TYPE_LIST))
		doubt_text(parser, start, text);
	if (left->kind == OPERAND_FIELD && field_spread(&left->field) == SPREAD_NAMES && test->op != OP_REGEX)
		constant.value.text = as_host_name(parser->arena, text, test->op);
	/* Most tests have one constant, for which a first push would set four aside. */
	if (!comparison->takes_list) {
		test->constants.items = NEW(parser->arena, struct constant);
		test->constants.room = 1;
	}
	VEC_PUSH(parser->arena, &test->constants, constant);
	return true;
}
