/* The `output` of a rule. */
#pragma once

#include "base/buf.h"
#include "lang/interpret.h"

struct node;
struct reporter;

struct template_part {
	struct str literal;	       /* printed first */
	const struct operand *operand; /* or NULL */
	uint32_t width;		       /* pad or cut to this many bytes; 0 for neither */
};

/* A key of output_fields whose value is a text. */
struct named_template {
	const char *key;
	const struct template *value;
};

struct template
{
	VEC(struct template_part) parts;
	/* Every plain field in it, once each: the keys of output_fields. */
	VEC(const struct field_ref *) fields;
	VEC(struct named_template) named;
};

/* unit.c: reads `prefix` and then a scalar, as a rule's output is read. NULL after an error. */
const struct template *template_read(struct arena *arena, const char *prefix, const struct node *text,
				     struct reporter *reporter);
/* Appends raw bytes: the caller escapes them. Missing and unknown values print as <NA>. */
void template_render(const struct template *template, const struct event_view *view, struct arena *arena,
		     struct buf *out);
/* Appends one field's value as a template would print it. */
void template_render_field(const struct field_ref *field, const struct value *value, struct buf *out);
