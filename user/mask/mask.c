#include "mask/mask.h"

#include "mask/patterns.h"
#include "mask/scan.h"
#include "mask/tools.h"

enum {
	PASSES_MOST = 8,
};

/* A pattern that matches part of a mark takes the whole, so that masking twice changes nothing. */
static void add_marks(struct str text, span_list *spans, struct arena *arena)
{
	const struct str mark = str_of(MASK_MARK);
	const char *end = text.data + text.len;

	for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), mark.data, mark.len));
	     at += mark.len)
		VEC_PUSH(arena, spans, { (size_t)(at - text.data), (size_t)(at - text.data) + mark.len, "" });
}

/* Rules and alerts show arguments joined by spaces, so patterns are written for that. */
static struct window joined(const struct window *window, struct arena *arena)
{
	char *text = arena_copy(arena, window->text.data, window->text.len);

	for (size_t i = 0; i < window->text.len; i++)
		text[i] = (char)(text[i] ?: ' ');
	return (struct window){ .text = { text, window->text.len }, .end = window->end };
}

/* Each argument's share gets a mark of its own. */
static void put_marks(struct str secret, struct buf *out)
{
	for (size_t i = 0; i < secret.len; i++) {
		if (!secret.data[i])
			buf_add_char(out, 0);
		else if (!i || !secret.data[i - 1])
			buf_add_text(out, MASK_MARK);
	}
}

static struct str mask_once(const struct masker *masker, struct scan scan, const struct window *window,
			    struct arena *arena)
{
	AUTO(buf_free) struct buf out = { 0 };
	const struct str text = window->text;
	span_list spans = { 0 };
	size_t done = 0;

	if (!text.len)
		return text;
	scan_on(&scan, window, &spans, arena);

	const size_t built_in = spans.count;
	const struct window searched =
		masker && masker->count && scan.form == SCAN_ARGUMENTS ? joined(window, arena) : *window;

	for (size_t i = 0; masker && i < masker->count; i++)
		pattern_search_on(masker->patterns[i], &(struct pattern_search){ 0 }, &searched, &spans,
				  arena);
	if (!spans.count)
		return text;
	if (spans.count > built_in)
		add_marks(text, &spans, arena);
	spans_join(&spans);
	VEC_EACH(span, &spans) {
		buf_add_str(&out, str_slice(text, done, span->from));
		put_marks(str_slice(text, span->from, span->to), &out);
		done = span->to;
	}
	buf_add_str(&out, str_slice(text, done, text.len));
	return str_equal(buf_str(&out), text) ? text : arena_str(arena, buf_str(&out));
}

/* A mark can bring to light what the secret in its place hid. A text that never settles goes whole. */
static struct str mask_window(const struct masker *masker, struct scan scan, const struct window *window,
			      struct arena *arena)
{
	AUTO(buf_free) struct buf whole = { 0 };
	struct window last = *window;

	for (int pass = 0; pass < PASSES_MOST; pass++) {
		const struct str masked = mask_once(masker, scan, &last, arena);

		if (masked.data == last.text.data)
			return masked;
		last.text = masked;
	}
	put_marks(last.text, &whole);
	return arena_str(arena, buf_str(&whole));
}

struct str mask_text(const struct masker *masker, struct str text, struct arena *arena)
{
	return mask_window(masker, (struct scan){ 0 }, &(struct window){ .text = text }, arena);
}

const char *mask_string(const struct masker *masker, const char *text, struct arena *arena)
{
	return text ? mask_text(masker, str_of(text), arena).data : NULL;
}

static void mask_value(const struct masker *masker, struct scan scan, struct value *value,
		       struct arena *arena)
{
	if (value->presence != VALUE_PRESENT)
		return;

	const struct window window = { .text = value->text, .end = value->cut ? WINDOW_CUT : WINDOW_LAST };

	value->text = mask_window(masker, scan, &window, arena);
	value->masked |= value->text.data != window.text.data;
}

static const struct tool *tool_at(struct str path)
{
	const char *slash = path.len ? memrchr(path.data, '/', path.len) : NULL;

	return tool_named(slash ? str_slice(path, (size_t)(slash + 1 - path.data), path.len) : path);
}

struct str mask_command(const struct masker *masker, struct str words, struct arena *arena)
{
	const struct tool *tool = tool_at(str_slice(words, 0, strnlen(words.data, words.len)));

	return mask_window(masker, (struct scan){ .form = SCAN_ARGUMENTS, .tool = tool },
			   &(struct window){ .text = words }, arena);
}

static const struct tool *tool_of(const struct kin *kin)
{
	const struct tool *tool = NULL;

	for (size_t source = TEXT_NAME; !tool && source <= TEXT_EXEPATH; source++)
		if (kin->texts[source].presence == VALUE_PRESENT)
			tool = tool_at(kin->texts[source].text);
	return tool;
}

void event_texts_mask(const struct masker *masker, struct value texts[static EVENT_TEXTS],
		      struct arena *arena)
{
	/* The kernel keeps only the start of a read or write, and does not say so. */
	texts[TEXT_BUFFER].cut |= texts[TEXT_BUFFER].text.len == BUFFER_ROOM;
	for (size_t source = 0; source < EVENT_TEXTS; source++)
		mask_value(masker, (struct scan){ 0 }, &texts[source], arena);
}

void kin_mask(const struct masker *masker, struct kin *kin, struct arena *arena)
{
	mask_value(masker, (struct scan){ .form = SCAN_ARGUMENTS, .tool = tool_of(kin) },
		   &kin->texts[TEXT_ARGS], arena);
	mask_value(masker, (struct scan){ .form = SCAN_ENVIRONMENT }, &kin->texts[TEXT_ENV], arena);
	for (size_t source = TEXT_NAME; source <= TEXT_EXEPATH; source++)
		mask_value(masker, (struct scan){ 0 }, &kin->texts[source], arena);
}

void event_mask(const struct masker *masker, const struct event *event, struct event *out,
		struct arena *arena)
{
	if (out != event) {
		const size_t after = offsetof(struct event, lineage_count);

		/* The unused places for ancestors are most of an event. */
		memcpy(out, event, offsetof(struct event, lineage[MAX(event->lineage_count, (size_t)1)]));
		memcpy((char *)out + after, (const char *)event + after, sizeof(*event) - after);
	}
	event_texts_mask(masker, out->texts, arena);
	for (size_t depth = 0; depth < out->lineage_count; depth++)
		kin_mask(masker, &out->lineage[depth], arena);
}

/* A label is read as a variable, so that its key can tell of a secret. */
static const char *mask_label(const struct masker *masker, const struct label *label, struct arena *arena)
{
	if (!label->key)
		return mask_string(masker, label->value, arena);

	const struct str key = str_of(arena_printf(arena, "%s=", label->key));
	const struct window pair = { .text = str_of(arena_printf(arena, "%s%s", key.data, label->value)) };
	const struct str masked = mask_window(NULL, (struct scan){ .form = SCAN_ENVIRONMENT }, &pair, arena);

	return mask_string(masker, str_starts(masked, key) ? masked.data + key.len : MASK_MARK, arena);
}

const struct identity *identity_mask(const struct masker *masker, const struct identity *identity,
				     struct arena *arena)
{
	struct identity *copy = arena_copy(arena, identity, sizeof(*identity));

	copy->arena = (struct arena){ 0 };
	copy->veil = mask_label;
	copy->masker = masker;
	copy->name = mask_string(masker, identity->name, arena);
	copy->labels = (__typeof__(copy->labels)){ 0 };
	VEC_EACH(label, &identity->labels)
		VEC_PUSH(arena, &copy->labels,
			 { mask_string(masker, label->key, arena), mask_label(masker, label, arena) });
	return copy;
}
