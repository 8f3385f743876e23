/* The `output` of a rule. */
#pragma once

#include "base/buf.h"
#include "lang/interpret.h"

struct template_part {
	struct str literal;	       /* printed first */
	const struct operand *operand; /* or NULL */
	uint32_t width;		       /* pad or cut to this many bytes; 0 for neither */
};

struct template
{
	VEC(struct template_part) parts;
	/* Every plain field in it, once each: the keys of output_fields. */
	VEC(const struct field_ref *) fields;
};

/* Appends raw bytes: the caller escapes them. Missing and unknown values print as <NA>. */
void template_render(const struct template *template, const struct event_view *view, struct arena *arena,
		     struct buf *out);
/* Appends one field's value as a template would print it. */
void template_render_field(const struct field_ref *field, const struct value *value, struct buf *out);
