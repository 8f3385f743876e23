#include "lang/paste.h"

#include "lang/ascii.h"
#include "lang/limits.h"

static bool spend(struct pasted *pasted, size_t bytes, struct origin origin)
{
	struct loader *loader = pasted->loader;

	if (pasted->failed || loader->exhausted) {
		pasted->failed = true;
		return false;
	}
	pasted->cost += bytes;
	loader->pasted_bytes += bytes;
	if (pasted->cost > LIMIT_CONDITION_BYTES) {
		pasted->failed = true;
		report(&loader->reporter, CODE_ERR_LIMIT, origin_of(pasted->user->node),
		       "the condition comes to more than %d MiB with its lists pasted in",
		       LIMIT_CONDITION_BYTES >> 20);
	} else if (loader->pasted_bytes > LIMIT_PASTED_BYTES) {
		pasted->failed = loader->exhausted = true;
		report(&loader->reporter, CODE_ERR_LIMIT, origin,
		       "the conditions come to more than %d MiB in all with their lists pasted in",
		       LIMIT_PASTED_BYTES >> 20);
	}
	return !pasted->failed;
}

static void add(struct pasted *pasted, struct str text, struct origin origin, bool copied)
{
	size_t skipped = 0;

	if (!spend(pasted, text.len, origin))
		return;
	while (pasted->drop_comma && skipped < text.len && is_blank(text.data[skipped]))
		skipped++;
	if (pasted->drop_comma && skipped < text.len) {
		pasted->drop_comma = false;
		skipped = text.data[skipped] == ',' ? skipped + 1 : 0;
	} else {
		skipped = 0;
	}
	if (skipped == text.len)
		return;
	origin.at += copied ? skipped : 0;
	VEC_PUSH(&pasted->arena, &pasted->spans, (struct span){ pasted->text.len, origin, copied });
	buf_add_str(&pasted->text, str_slice(text, skipped, text.len));
}

void paste_plain(struct pasted *pasted, const struct node *node, size_t from, size_t to)
{
	add(pasted, str_slice(node->text, from, to), (struct origin){ node, from }, true);
}

void paste_glue(struct pasted *pasted, const char *glue, const struct node *near)
{
	add(pasted, str_of(glue), (struct origin){ near, near->text.len }, false);
}

static void take_comma(struct pasted *pasted, const struct node *near)
{
	size_t len = pasted->text.len;

	while (len && is_blank(pasted->text.data[len - 1]))
		len--;

	const bool before = len && pasted->text.data[len - 1] == ',';

	buf_cut(&pasted->text, len - before);
	while (pasted->spans.count && pasted->spans.items[pasted->spans.count - 1].start >= pasted->text.len)
		pasted->spans.count--;
	paste_glue(pasted, " ", near);
	pasted->drop_comma = !before;
}

static void add_words(struct pasted *pasted, const struct node *node, size_t depth);

static void add_value(struct pasted *pasted, const struct node *node, size_t depth)
{
	if (!str_has(node->text, ' ') || is_quote(node->text.data[0])) {
		add_words(pasted, node, depth);
		return;
	}
	spend(pasted, WORD_BYTES, origin_of(node));
	add(pasted, str_of("\""), origin_of(node), false);
	paste_plain(pasted, node, 0, node->text.len);
	paste_glue(pasted, "\"", node);
}

static void add_list(struct pasted *pasted, struct item *list, struct origin origin, size_t depth)
{
	if (depth == LIMIT_LIST_DEPTH) {
		pasted->failed = true;
		report(&pasted->loader->reporter, CODE_ERR_LIMIT, origin,
		       "lists are nested more than %d deep", LIMIT_LIST_DEPTH);
		return;
	}
	pasted->failed |= list->broken;
	if (!list->parts.count)
		take_comma(pasted, origin.node);
	list->unit->state = UNIT_BUSY;
	for (size_t i = 0; i < list->parts.count && !pasted->failed; i++) {
		if (i)
			paste_glue(pasted, ", ", list->parts.items[i - 1]);
		add_value(pasted, list->parts.items[i], depth + 1);
	}
	list->unit->state = UNIT_READY;
}

static bool is_delimiter(char byte)
{
	return is_blank(byte) || byte == '(' || byte == ')' || byte == ',' || byte == '=';
}

/* A quoted string is part of the word that it stands in. */
static size_t word_end(struct str text, size_t at)
{
	for (char quote = 0; at < text.len && (quote || !is_delimiter(text.data[at])); at++) {
		if (quote && text.data[at] == '\\' && at + 1 < text.len)
			at++;
		else if (quote && text.data[at] == quote)
			quote = 0;
		else if (!quote && is_quote(text.data[at]))
			quote = text.data[at];
	}
	return at;
}

static void add_words(struct pasted *pasted, const struct node *node, size_t depth)
{
	const struct str text = node->text;
	size_t done = 0;

	for (size_t at = 0; at < text.len; at++) {
		if (is_delimiter(text.data[at]))
			continue;

		const struct origin origin = { node, at };

		at = word_end(text, at);
		if (!spend(pasted, WORD_BYTES, origin))
			return;
		if (is_quote(text.data[origin.at]))
			continue;

		struct item *list =
			item_use(pasted->loader, ITEM_LIST, str_slice(text, origin.at, at), pasted->user);

		/* Within a list its own name is plain text, as in the list `docker` with the item `docker`.
		 */
		if (!list || list->unit->state == UNIT_BUSY)
			continue;
		spend(pasted, list->name.len, origin);
		paste_plain(pasted, node, done, origin.at);
		add_list(pasted, list, origin, depth);
		done = at;
	}
	paste_plain(pasted, node, done, text.len);
}

void paste_condition(struct pasted *pasted, const struct node *node)
{
	add_words(pasted, node, 0);
}

void paste_value(struct pasted *pasted, const struct node *node)
{
	add_value(pasted, node, 0);
}

struct origin pasted_origin(const struct pasted *pasted, size_t at)
{
	size_t low = 0;
	size_t high = pasted->spans.count;

	if (!high)
		return origin_of(pasted->user->node);
	while (high - low > 1) {
		const size_t middle = (low + high) / 2;

		*(pasted->spans.items[middle].start <= at ? &low : &high) = middle;
	}

	const struct span *span = &pasted->spans.items[low];

	return (struct origin){ span->origin.node, span->origin.at + (span->copied ? at - span->start : 0) };
}

void pasted_free(struct pasted *pasted)
{
	buf_free(&pasted->text);
	arena_free(&pasted->arena);
}
