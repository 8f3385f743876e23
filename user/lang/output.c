/* Reads the output of a rule into a template. */
#include "lang/limits.h"
#include "lang/parser.h"

static const char container_info[] = "container.info";

struct builder {
	struct template *template;
	struct arena scratch;
	struct table listed; /* the fields so far, as written */
};

static void builder_free(struct builder *builder)
{
	arena_free(&builder->scratch);
}

static void list_fields(struct parser *parser, struct builder *builder, const struct operand *operand)
{
	for (size_t i = 0; i < operand->args.count; i++)
		list_fields(parser, builder, operand->args.items[i]);
	if (operand->kind != OPERAND_FIELD)
		return;

	void **slot = table_slot(&builder->scratch, &builder->listed, str_of(operand->field.text));

	if (!*slot)
		VEC_PUSH(parser->arena, &builder->template->fields, &operand->field);
	*slot = builder;
}

/* The longest text that is a field; the rest is literal. */
static const struct operand *parse_longest_field(struct parser *parser)
{
	struct str name = parser_name(parser);
	const enum field_id id = field_starting(name);

	if (id != FIELD_COUNT)
		return parse_field(parser, field_prefix(name), field_info(id)->takes != TAKES_NOTHING);
	while (name.len && name.data[name.len - 1] == '.')
		name.len--;
	if (name.len)
		return parse_field(parser, name.len, false);
	parser_unknown(parser, parser->at - 1, "a '%' has to start a field, and cannot be escaped");
	return NEW(parser->arena, struct operand);
}

/* Without an index, proc.apid prints the process's own id. */
static const struct operand *as_printed(struct parser *parser, const struct operand *operand)
{
	if (operand->kind != OPERAND_FIELD || operand->field.id != FIELD_PROC_APID ||
	    operand->field.argument != ARGUMENT_NONE)
		return operand;

	struct operand *own = arena_copy(parser->arena, operand, sizeof(*operand));

	own->field.argument = ARGUMENT_INDEX;
	return own;
}

/* After the '%'. */
static bool parse_placeholder(struct parser *parser, struct builder *builder, struct template_part *part)
{
	const size_t start = parser->at;
	uint64_t width = 0;

	if (str_starts(parser_name(parser), str_of(container_info))) {
		parser_warn(
			parser, CODE_DEPRECATED_ITEM, start - 1,
			"%%container.info is deprecated and prints nothing; the container's fields end every output");
		parser->at += strlen(container_info);
		return true;
	}
	while (is_digit(parser_peek(parser)))
		parser->at++;
	if (parser->at > start && !read_decimal(parser_since(parser, start), LIMIT_OUTPUT_WIDTH, &width))
		return parser_limit(parser, start, "a width is at most %d", LIMIT_OUTPUT_WIDTH);

	struct finding *earlier = parser_set_fault_aside(parser);
	const struct operand *operand =
		parser_at_transformer(parser) ? parse_operand(parser) : parse_longest_field(parser);

	parser_restore_fault(parser, earlier);
	if (!operand)
		return false;
	if (!parser->unit->fault) {
		part->width = (uint32_t)width;
		part->operand = as_printed(parser, operand);
		list_fields(parser, builder, part->operand);
	}
	return true;
}

const struct template *parse_output(struct parser *parser)
{
	AUTO(builder_free) struct builder builder = { .template = NEW(parser->arena, struct template) };

	parser_take(parser, '*');
	while (parser_peek(parser)) {
		const size_t start = parser->at;

		parser->at += strcspn(parser->text.data + start, "%");

		struct template_part part = { .literal =
						      arena_str(parser->arena, parser_since(parser, start)) };

		if (!parser_count(parser, 1) ||
		    (parser_take(parser, '%') && !parse_placeholder(parser, &builder, &part)))
			return NULL;
		VEC_PUSH(parser->arena, &builder.template->parts, part);
	}
	return builder.template;
}
