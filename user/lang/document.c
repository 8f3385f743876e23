#include "lang/document.h"

#include "base/table.h"
#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/limits.h"

#include <yaml.h>

struct reader {
	struct arena *arena;
	const struct source *source;
	struct reporter *reporter;
	size_t weight;
	struct place cursor; /* only moves forward, so that finding every node's byte is one pass */
	struct table anchors;
	/* The collections that have not ended, below the sequence of documents. */
	struct node *open[LIMIT_YAML_DEPTH + 1];
	size_t depth;
};

static struct place seek(struct reader *reader, yaml_mark_t mark)
{
	struct place *at = &reader->cursor;

	while (at->line < mark.line || (at->line == mark.line && at->column < mark.column)) {
		/* Most of a file is printable ASCII on lines before the mark. */
		for (const char *text = reader->source->text.data;
		     at->line < mark.line && (signed char)text[at->offset] >= ' '; at->offset++)
			at->column++;
		if (!source_advance(reader->source, at))
			break;
	}
	return *at;
}

static struct node *new_node(struct reader *reader, enum node_kind kind, struct place start)
{
	struct node *node = NEW(reader->arena, struct node);

	*node = (struct node){ .kind = kind,
			       .source = reader->source,
			       .start = start,
			       .weight = YAML_NODE_BYTES,
			       .text = str_of("") };
	return node;
}

static struct origin origin_at(struct reader *reader, yaml_mark_t mark)
{
	return origin_of(new_node(reader, NODE_NULL, seek(reader, mark)));
}

/* A key that is not followed by a blank is noticed only on the next line. */
static bool near_no_break_space(struct str text, size_t offset)
{
	size_t from = offset;

	for (size_t breaks = 0; from && breaks < 2; from--)
		breaks += text.data[from - 1] == '\n';
	return memmem(text.data + from, offset - from + strcspn(text.data + offset, "\n"), "\u00a0", 2);
}

static const char *hint_at(const struct source *source, struct place place, const char *problem)
{
	const struct str rest = str_slice(source->text, place.offset, source->text.len);

	if (rest.data[0] == '\t')
		return "; indent with spaces, not tabs";
	if (rest.data[0] == '@')
		return "; quote a text that starts with '@'";
	if (place.offset && rest.data[0] == '{' && rest.data[-1] == '$')
		return "; quote a text that holds '${'";
	if (place.offset && rest.data[0] == ':' && is_one_of(rest.data[-1], "[]"))
		return "; quote a text that starts with '['";
	if (str_starts(rest, str_of("```")))
		return "; remove the lines of the Markdown code fence";
	if (near_no_break_space(source->text, place.offset))
		return "; this line or the one before has a no-break space (U+00A0), which YAML takes for text";
	if (!place.column && starts_with_key(rest))
		return "; indent each key of an item by two spaces, and each line of text below a '>' or '|' by four";
	return strstr(problem, "mapping values") ? "; check the indentation, and quote a text that holds ': '"
						 : "";
}

static bool report_syntax(struct reader *reader, const yaml_parser_t *parser)
{
	const char *problem = parser->problem ? parser->problem : "out of memory";

	if (parser->error == YAML_READER_ERROR) {
		size_t offset = MIN(parser->problem_offset, reader->source->text.len);

		/* The fault of a sequence that is cut short lies at its start. */
		if (offset && strstr(problem, "trailing"))
			offset--;
		return report(reader->reporter, CODE_ERR_YAML_PARSE,
			      source_origin(reader->arena, reader->source, offset),
			      "not YAML: %s; the file has to be UTF-8 text", problem);
	}
	reader->cursor = (struct place){ 0 };

	const struct origin origin = origin_at(reader, parser->problem_mark);
	const bool in_alias = parser->context && strstr(parser->context, "an alias");
	const char *hint = in_alias ? "; quote a text that starts with '*'"
				    : hint_at(reader->source, origin.node->start, problem);

	if (!parser->context)
		return report(reader->reporter, CODE_ERR_YAML_PARSE, origin, "not YAML: %s%s", problem, hint);
	return report(reader->reporter, CODE_ERR_YAML_PARSE, origin, "not YAML: %s %s from line %u%s",
		      problem, parser->context,
		      source_line(reader->source, (uint32_t)parser->context_mark.line), hint);
}

static bool spend(struct reader *reader, const struct node *node, const yaml_event_t *event)
{
	reader->weight += node->weight;
	if (reader->depth + node->height > LIMIT_YAML_DEPTH)
		return report(reader->reporter, CODE_ERR_LIMIT, origin_at(reader, event->start_mark),
			      "YAML is nested more than %d deep", LIMIT_YAML_DEPTH);
	if (reader->weight > LIMIT_YAML_BYTES)
		return report(reader->reporter, CODE_ERR_LIMIT, origin_at(reader, event->start_mark),
			      "the files come to more than %d MiB of YAML, with each alias written out",
			      LIMIT_YAML_BYTES >> 20);
	return true;
}

static void attach(struct reader *reader, const struct node *node)
{
	struct node *parent = reader->open[reader->depth];

	VEC_PUSH(reader->arena, &parent->children, node);
	parent->weight += node->weight;
	parent->height = MAX(parent->height, node->height + 1);
}

static void set_anchor(struct reader *reader, const yaml_char_t *anchor, struct node *node)
{
	if (anchor)
		*table_slot(reader->arena, &reader->anchors, str_of((const char *)anchor)) = node;
}

static bool add_alias(struct reader *reader, const yaml_event_t *event)
{
	const struct str name = str_of((const char *)event->data.alias.anchor);
	const struct node *node = table_get(&reader->anchors, name);

	if (!node)
		return report(reader->reporter, CODE_ERR_YAML_PARSE, origin_at(reader, event->start_mark),
			      "no anchor '&%.*s' comes before this alias; quote a text that starts with '*'",
			      SHOW(name));
	for (size_t i = 1; i <= reader->depth; i++)
		if (reader->open[i] == node)
			return report(reader->reporter, CODE_ERR_YAML_PARSE,
				      origin_at(reader, event->start_mark),
				      "the alias '*%.*s' is inside its own anchor", SHOW(name));
	if (!spend(reader, node, event))
		return false;
	attach(reader, node);
	return true;
}

static enum node_style style_of(yaml_scalar_style_t style)
{
	switch (style) {
	case YAML_SINGLE_QUOTED_SCALAR_STYLE:
		return STYLE_SINGLE_QUOTED;
	case YAML_DOUBLE_QUOTED_SCALAR_STYLE:
		return STYLE_DOUBLE_QUOTED;
	case YAML_LITERAL_SCALAR_STYLE:
	case YAML_FOLDED_SCALAR_STYLE:
		return STYLE_BLOCK;
	default:
		return STYLE_PLAIN;
	}
}

static bool add_scalar(struct reader *reader, const yaml_event_t *event)
{
	static const char *const nulls[] = { "", "~", "null", "Null", "NULL" };
	const struct str text = { (const char *)event->data.scalar.value, event->data.scalar.length };
	const char *tag = (const char *)event->data.scalar.tag;
	struct node *node = new_node(reader, NODE_SCALAR, seek(reader, event->start_mark));

	if (text.len > LIMIT_SCALAR_BYTES)
		return report(reader->reporter, CODE_ERR_LIMIT, origin_of(node),
			      "a text is longer than %d KiB", LIMIT_SCALAR_BYTES >> 10);
	if (tag && tag[0] == '!')
		report(reader->reporter, CODE_WEAK_RULE, origin_of(node),
		       "YAML drops '%.*s' as a tag; quote a text that starts with '!'", SHOW(str_of(tag)));
	node->style = style_of(event->data.scalar.style);
	node->text = arena_str(reader->arena, text);
	node->weight += (uint32_t)text.len;
	if (!tag && node->style == STYLE_PLAIN &&
	    index_of(text, nulls, ARRAY_SIZE(nulls)) < ARRAY_SIZE(nulls))
		node->kind = NODE_NULL;
	if (!spend(reader, node, event))
		return false;
	set_anchor(reader, event->data.scalar.anchor, node);
	attach(reader, node);
	return true;
}

static bool open_collection(struct reader *reader, const yaml_event_t *event, enum node_kind kind,
			    const yaml_char_t *anchor)
{
	struct node *node = new_node(reader, kind, seek(reader, event->start_mark));

	node->height = 1;
	if (!spend(reader, node, event))
		return false;
	set_anchor(reader, anchor, node);
	reader->open[++reader->depth] = node;
	return true;
}

static bool take_event(struct reader *reader, const yaml_event_t *event)
{
	switch (event->type) {
	case YAML_DOCUMENT_START_EVENT:
		reader->anchors = (struct table){ 0 };
		return true;
	case YAML_ALIAS_EVENT:
		return add_alias(reader, event);
	case YAML_SCALAR_EVENT:
		return add_scalar(reader, event);
	case YAML_SEQUENCE_START_EVENT:
		return open_collection(reader, event, NODE_SEQUENCE, event->data.sequence_start.anchor);
	case YAML_MAPPING_START_EVENT:
		return open_collection(reader, event, NODE_MAPPING, event->data.mapping_start.anchor);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		if (reader->depth)
			attach(reader, reader->open[reader->depth--]);
		return true;
	default:
		return true;
	}
}

/* libyaml takes quadratic time over %TAG directives before it gives any event. */
static bool limit_tag_directives(struct reader *reader)
{
	const struct str text = reader->source->text;
	struct place place = { 0 };
	size_t count = 0;

	for (const char *at = text.data; (at = memmem(at, text.len - (size_t)(at - text.data), "%TAG", 4));
	     at++) {
		while (text.data + place.offset < at)
			source_advance(reader->source, &place);
		if (place.column == 0 && ++count > LIMIT_TAG_DIRECTIVES)
			return report(reader->reporter, CODE_ERR_LIMIT,
				      origin_of(new_node(reader, NODE_NULL, place)),
				      "more than %d %%TAG directives", LIMIT_TAG_DIRECTIVES);
	}
	return true;
}

const struct node *documents_read(struct arena *arena, const struct source *source, size_t *weight,
				  struct reporter *reporter)
{
	struct reader reader = { .arena = arena, .source = source, .reporter = reporter, .weight = *weight };
	AUTO(yaml_parser_delete) yaml_parser_t parser = { 0 };

	if (!limit_tag_directives(&reader))
		return NULL;
	if (!yaml_parser_initialize(&parser))
		abort();
	yaml_parser_set_input_string(&parser, (const unsigned char *)source->text.data, source->text.len);
	yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
	reader.open[0] = new_node(&reader, NODE_SEQUENCE, reader.cursor);
	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event = { 0 };

		if (!yaml_parser_parse(&parser, &event)) {
			report_syntax(&reader, &parser);
			return NULL;
		}
		if (event.type == YAML_STREAM_END_EVENT) {
			*weight = reader.weight;
			return reader.open[0];
		}
		if (!take_event(&reader, &event))
			return NULL;
	}
}
