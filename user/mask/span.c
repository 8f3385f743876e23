#include "mask/span.h"

/* The kind settles a tie, since qsort() does not. */
static int compare(const void *a, const void *b)
{
	const struct span *first = a, *second = b;

	return (first->from > second->from) - (first->from < second->from)
		       ?: strcmp(first->kind, second->kind);
}

void spans_join(span_list *spans)
{
	size_t count = 0;

	if (spans->count < 2)
		return;
	qsort(spans->items, spans->count, sizeof(spans->items[0]), compare);
	VEC_EACH(span, spans) {
		if (count && span->from <= spans->items[count - 1].to)
			spans->items[count - 1].to = MAX(spans->items[count - 1].to, span->to);
		else
			spans->items[count++] = *span;
	}
	spans->count = count;
}
