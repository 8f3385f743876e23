#include "base/escape.h"
#include "exporters/format.h"

#include <inttypes.h>

static void add_field(const Feed__Record *record, const char *before, const char *key, struct buf *out)
{
	const char *text = record_field_text(record, key);

	if (!text)
		return;
	buf_add_text(out, before);
	buf_add_escaped(out, str_of(text));
}

void format_text(const Feed__Record *record, const struct framing *framing, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };

	buf_add_escaped(out, str_of(falco_headline(record, framing->style, &arena)));
	/* No text of a workload has a bare quote, so none can pass for this ending. */
	buf_add_text(out, " [");
	buf_add_escaped(out, str_of(record->outcome));
	buf_add_text(out, ": \"");
	buf_add_escaped(out, str_of(record->rule));
	buf_add_char(out, '"');
	add_field(record, " by ", "picket.route", out);
	add_field(record, "; to allow it: picket approve ", "picket.request", out);
	add_field(record, "; would escalate to ", "picket.would_escalate", out);
	add_field(record, "; the sandbox claims the tool call ", "picket.claimed.tool_use_id", out);
	if (record_field(record, "picket.uncertain"))
		buf_add_text(out, " may match; something that it tests is unknown");
	if (record->count > 1)
		buf_printf(out, "; %" PRIu64 " times", record->count);
	buf_add_char(out, ']');
	if (!framing->chain)
		return;
	buf_add_text(out, " picket.id=");
	buf_add_escaped(out, str_of(record->id));
	buf_printf(out, " picket.chain=%s", framing->chain);
}
