#include "lang/template.h"

#include <arpa/inet.h>
#include <inttypes.h>

static const char not_available[] = "<NA>";

static void render_address(const struct address *address, struct buf *out)
{
	char text[INET6_ADDRSTRLEN];

	if (address_is_ipv4(address))
		inet_ntop(AF_INET, address->bytes + (IPV4_PREFIX / 8), text, sizeof(text));
	else
		inet_ntop(AF_INET6, address->bytes, text, sizeof(text));
	buf_add_text(out, text);
}

static void render(enum type type, const struct value *value, struct buf *out);

static void render_items(enum type type, const struct value *value, char separator, struct buf *out)
{
	for (size_t i = 0; i < value->count; i++) {
		if (i)
			buf_add_char(out, separator);
		render(type, &value->items[i], out);
	}
}

static void render(enum type type, const struct value *value, struct buf *out)
{
	if (value->presence != VALUE_PRESENT) {
		buf_add_text(out, not_available);
		return;
	}
	switch (type) {
	case TYPE_TEXT:
	case TYPE_BYTES:
		buf_add_str(out, value->text);
		break;
	case TYPE_NUMBER:
	case TYPE_PORT:
		buf_printf(out, "%" PRId64, value->number);
		break;
	case TYPE_BOOL:
		buf_add_text(out, value->number ? "true" : "false");
		break;
	case TYPE_ADDRESS:
	case TYPE_NETWORK:
		render_address(&value->address, out);
		break;
	case TYPE_LIST:
		buf_add_char(out, '(');
		render_items(TYPE_TEXT, value, ',', out);
		buf_add_char(out, ')');
		break;
	}
}

void template_render_field(const struct field_ref *field, const struct value *value, struct buf *out)
{
	const enum spread spread = field_spread(field);

	if (spread == SPREAD_NONE)
		render(field_type(field), value, out);
	else if (spread != SPREAD_ENDS && value->presence == VALUE_PRESENT && value->count)
		render_items(field_type(field), value, spread == SPREAD_NAMES ? ',' : ' ', out);
	else
		buf_add_text(out, not_available);
}

void template_render(const struct template *template, const struct event_view *view, struct arena *arena,
		     struct buf *out)
{
	for (size_t i = 0; i < template->parts.count; i++) {
		const struct template_part *part = &template->parts.items[i];

		buf_add_str(out, part->literal);
		if (!part->operand)
			continue;

		const struct value value = interpret_operand(part->operand, view, arena);
		const size_t end = out->len + part->width;

		if (part->operand->kind == OPERAND_FIELD)
			template_render_field(&part->operand->field, &value, out);
		else
			render(part->operand->type, &value, out);
		if (part->width)
			buf_cut(out, end);
		while (out->len < end)
			buf_add_char(out, ' ');
	}
}
