/* The values of operands: fields, and what transformers make of them. */
#include "base/buf.h"
#include "lang/ascii.h"
#include "lang/interpret.h"
#include "lang/masked.h"

static const struct value missing = { .presence = VALUE_MISSING };

static struct value list_value(const struct value *items, size_t count)
{
	return (struct value){ .presence = VALUE_PRESENT, .items = items, .count = count };
}

static struct value change_case(struct str text, char (*change)(char), struct arena *arena)
{
	char *changed = arena_alloc(arena, 1, text.len + 1);

	for (size_t i = 0; i < text.len; i++)
		changed[i] = change(text.data[i]);
	return value_of_str((struct str){ changed, text.len });
}

static struct value decode_base64(struct str text, struct arena *arena)
{
	static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *decoded = arena_alloc(arena, 1, text.len + 1);
	size_t len = 0;
	uint32_t bits = 0;

	if (text.len % 4)
		return missing;
	for (int padding = 0; padding < 2 && text.len && text.data[text.len - 1] == '='; padding++)
		text.len--;
	for (size_t i = 0; i < text.len; i++) {
		if (!is_one_of(text.data[i], alphabet))
			return missing;
		bits = bits << 6 | (uint32_t)(strchr(alphabet, text.data[i]) - alphabet);
		if (i % 4)
			decoded[len++] = (char)(bits >> (6 - (2 * (i % 4))));
	}
	return value_of_str((struct str){ decoded, len });
}

static struct value base_name(struct str text)
{
	size_t from = text.len;

	while (from && text.data[from - 1] != '/')
		from--;
	return value_of_str(from ? str_slice(text, from, text.len) : text);
}

static struct value join(struct str separator, const struct value *items, size_t count, struct arena *arena)
{
	AUTO(buf_free) struct buf joined = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (i)
			buf_add_str(&joined, separator);
		buf_add_str(&joined, items[i].text);
	}
	return value_of_str(arena_str(arena, buf_str(&joined)));
}

struct options {
	struct str letters;
	char wanted;
	VEC(struct value) found;
	struct value last; /* of the wanted option */
};

static void add_option(struct options *options, struct str letter, const struct str *value,
		       struct arena *arena)
{
	VEC_PUSH(arena, &options->found, value_of_str(letter));
	if (value)
		VEC_PUSH(arena, &options->found, value_of_str(*value));
	if (letter.data[0] == options->wanted)
		options->last = value_of_str(value ? *value : letter);
}

/* Reads one word such as -ab or -bVALUE. True if it took `next`, which may be NULL, as a value. */
static bool read_cluster(struct options *options, struct str word, const struct str *next,
			 struct arena *arena)
{
	for (size_t at = 1; at < word.len; at++) {
		const struct str letter = str_slice(word, at, at + 1);
		const struct str rest = str_slice(word, at + 1, word.len);
		const char *known = memchr(options->letters.data, word.data[at], options->letters.len);
		const bool takes_value =
			known && known + 1 < options->letters.data + options->letters.len && known[1] == ':';

		if (!known || *known == ':' || (takes_value && !rest.len && !next)) {
			add_option(options, str_of("?"), NULL, arena);
		} else if (takes_value) {
			add_option(options, letter, rest.len ? &rest : next, arena);
			return !rest.len;
		} else {
			add_option(options, letter, NULL, arena);
		}
	}
	return false;
}

static struct value get_options(const struct value *list, struct str letters, char wanted,
				struct arena *arena)
{
	struct options options = { .letters = letters, .wanted = wanted, .last = missing };

	for (size_t i = 0; i < list->count; i++) {
		const struct str word = list->items[i].text;

		if (word.len < 2 || word.data[0] != '-' || str_is(word, "--"))
			break;
		if (word.data[1] != '-')
			i += read_cluster(&options, word,
					  i + 1 < list->count ? &list->items[i + 1].text : NULL, arena);
	}
	return wanted ? options.last : list_value(options.found.items, options.found.count);
}

static struct value transform(const struct operand *operand, const struct value *args, struct arena *arena)
{
	switch (operand->kind) {
	case OPERAND_LIST:
		return list_value(args, operand->args.count);
	case OPERAND_TOLOWER:
		return change_case(args[0].text, to_lower, arena);
	case OPERAND_TOUPPER:
		return change_case(args[0].text, to_upper, arena);
	case OPERAND_B64:
		return decode_base64(args[0].text, arena);
	case OPERAND_BASENAME:
		return base_name(args[0].text);
	case OPERAND_LEN:
		return (struct value){
			.presence = VALUE_PRESENT,
			.number = (int64_t)(operand->args.items[0]->type == TYPE_LIST ? args[0].count
										      : args[0].text.len),
		};
	case OPERAND_CONCAT:
		return join(str_of(""), args, operand->args.count, arena);
	case OPERAND_JOIN:
		return join(args[0].text, args[1].items, args[1].count, arena);
	case OPERAND_GETOPT:
		return get_options(&args[0], args[1].text, operand->option, arena);
	case OPERAND_FIELD:
	case OPERAND_TEXT:
		break;
	}
	return missing;
}

/* Marks survive a change of case and a join. A secret may hold a slash, so only a base name after it is sure.
 */
static struct value transform_masked(const struct operand *operand, const struct value *args,
				     struct arena *arena)
{
	struct value result = transform(operand, args, arena);

	result.masked = has_mark(result.text);
	if (operand->kind == OPERAND_B64 || operand->kind == OPERAND_GETOPT ||
	    (operand->kind == OPERAND_LEN && args[0].masked) ||
	    (operand->kind == OPERAND_BASENAME && result.masked))
		return (struct value){ .presence = VALUE_UNKNOWN };
	return result;
}

struct value interpret_operand(const struct operand *operand, const struct event_view *view,
			       struct arena *arena)
{
	if (operand->kind == OPERAND_FIELD)
		return view->get(view->event, &operand->field, arena);
	if (operand->kind == OPERAND_TEXT)
		return value_of_str(operand->text);

	struct value *args = NEW_ARRAY(arena, struct value, operand->args.count);
	enum presence presence = VALUE_PRESENT;
	bool masked = false;

	for (size_t i = 0; i < operand->args.count; i++) {
		args[i] = interpret_operand(operand->args.items[i], view, arena);
		presence = MIN(presence, args[i].presence);
		masked |= args[i].masked;
		if (args[i].presence != VALUE_PRESENT || operand->args.items[i]->type != TYPE_LIST)
			continue;
		for (size_t k = 0; k < args[i].count; k++) {
			presence = MIN(presence, args[i].items[k].presence);
			masked |= args[i].items[k].masked;
		}
	}
	if (presence != VALUE_PRESENT)
		return (struct value){ .presence = presence };
	return masked ? transform_masked(operand, args, arena) : transform(operand, args, arena);
}
