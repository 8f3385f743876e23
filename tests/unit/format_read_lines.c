/* Readers of JSON, CEF and text, as strict as their grammars allow. */
#include "unit/format_support.h"

#include <ctype.h>

static json_t *read_json(const char *text)
{
	json_error_t error;
	json_t *value = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);

	cr_assert(value, "%s in %s", error.text, text);
	return kept(value);
}

static void set_once(json_t *object, const char *key, json_t *value)
{
	cr_assert(value && !json_object_get(object, key), "%s is invalid, or is there twice", key);
	json_object_set(object, key, value);
}

/* Undoes the \uXXXX that picket adds to CEF. */
static json_t *without_codes(const char *text)
{
	AUTO(buf_free) struct buf plain = { 0 };

	while (*text) {
		if (strncmp(text, "\\u", 2) == 0 && isxdigit(text[2]) && isxdigit(text[3]) &&
		    isxdigit(text[4]) && isxdigit(text[5])) {
			buf_add_text(&plain, json_string_value(read_json(textf("\"%.6s\"", text))));
			text += 6;
		} else {
			buf_add_char(&plain, *text++);
		}
	}
	return kept(json_string(buf_str(&plain).data));
}

/* Up to the next bare `delimiter`, or the end. A backslash may stand only before one of `escapes`. */
static char *cef_until(const char **line, char delimiter, const char *escapes)
{
	char *text = arena_alloc(test_arena(), 1, strlen(*line) + 1), *end = text;
	const char *at = *line;

	for (; *at && *at != delimiter; at++) {
		*end = *at;
		if (*at == '\\') {
			at++;
			cr_assert(*at && strchr(escapes, *at), "an escape that CEF lacks in %s", *line);
			*end = *at;
			if (*at == 'n' || *at == 'r')
				*end = *at == 'n' ? '\n' : '\r';
		}
		end++;
	}
	*line = at;
	return text;
}

static bool holds_json(const char *key)
{
	return strstr(" PicketTags PicketLabels PicketFields PicketAncestors ", textf(" %s ", key));
}

static json_t *read_cef(const char *line)
{
	json_t *event = kept(json_object()), *header = kept(json_array());

	set_once(event, "header", header);
	for (int i = 0; i < 7; i++, line++) {
		json_array_append(header, without_codes(cef_until(&line, '|', "|\\")));
		cr_assert_eq(*line, '|');
	}
	/* Each bare = ends a key, and the space before that key ends the value before it. */
	for (const char *key = cef_until(&line, '=', ""); *line++ == '=';) {
		char *text = cef_until(&line, '=', "=\\nr");
		char *end = *line ? strrchr(text, ' ') : strchr(text, '\0');

		cr_assert(end, "a bare = in the value of %s", key);
		cr_assert(*line || (end > text && end[-1] != ' '),
			  "the last value is empty or ends in a space");
		cr_assert(*key);
		for (const char *letter = key; *letter; letter++)
			cr_assert(isalnum(*letter), "the key %s", key);
		*end = '\0';

		json_t *value = without_codes(text);

		set_once(event, key, holds_json(key) ? read_json(json_string_value(value)) : value);
		key = end + 1;
	}
	return event;
}

static const char *bare_quote(const char *text)
{
	for (; *text != '"'; text += *text == '\\' ? 2 : 1)
		cr_assert(*text);
	return text;
}

static json_t *unescaped(const char *text)
{
	return read_json(textf("\"%s\"", text));
}

/* Cuts the last `mark` and what follows off the text, and keeps what follows under `key`. */
static void take_last(json_t *object, const char *key, char *text, const char *mark)
{
	char *last = NULL;

	for (char *at = strstr(text, mark); at; at = strstr(at + 1, mark))
		last = at;
	if (!last)
		return;
	set_once(object, key, unescaped(last + strlen(mark)));
	*last = '\0';
}

static void cut_ending(char *text, const char *ending)
{
	const size_t len = strlen(text);

	cr_assert(len >= strlen(ending) && strcmp(text + len - strlen(ending), ending) == 0, "%s", text);
	text[len - strlen(ending)] = '\0';
}

static json_t *read_text(const char *line)
{
	json_t *event = kept(json_object()), *fields = kept(json_object()), *rest = kept(json_object());
	const char *opening = bare_quote(line), *closing = bare_quote(opening + 1);
	char *head = arena_copy(test_arena(), line, (size_t)(opening - line));
	char *tail = arena_printf(test_arena(), "%s", closing + 1);
	int time = 0, priority = 0;

	set_once(event, "fields", fields);
	set_once(event, "rule", read_json(textf("%.*s", (int)(closing + 1 - opening), opening)));
	cut_ending(head, ": ");
	take_last(event, "outcome", head, " [");
	(void)sscanf(head, "%*[0-9:.]%n %*[A-Za-z]%n", &time, &priority);
	cr_assert(priority && head[priority] == ' ', "%s", head);
	set_once(event, "time", unescaped(textf("%.*s", time - 1, head)));
	set_once(event, "priority", unescaped(textf("%.*s", priority - time - 1, head + time + 1)));
	set_once(event, "message", unescaped(head + priority + 1));

	take_last(event, "chain", tail, " picket.chain=");
	take_last(event, "id", tail, " picket.id=");
	cut_ending(tail, "]");
	if (strlen(tail) > 6 && strcmp(strchr(tail, '\0') - 6, " times") == 0) {
		cut_ending(tail, " times");
		take_last(event, "count", tail, "; ");
	}
	take_last(rest, "uncertain", tail, " may match; ");
	take_last(fields, "picket.claimed.tool_use_id", tail, "; the sandbox claims the tool call ");
	take_last(fields, "picket.would_escalate", tail, "; would escalate to ");
	take_last(fields, "picket.request", tail, "; to allow it: picket approve ");
	take_last(fields, "picket.route", tail, " by ");
	cr_assert_str_empty(tail);
	return event;
}

static void assert_printable(struct str line)
{
	for (size_t i = 0; i < line.len; i++) {
		const uint8_t *at = (const uint8_t *)line.data + i;

		/* C0, DEL, C1, and U+2028 to U+202E. */
		if (at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0) ||
		    (at[0] == 0xe2 && at[1] == 0x80 && at[2] >= 0xa8 && at[2] <= 0xae))
			cr_assert_fail("a control character at %zu of %s", i, line.data);
	}
}

json_t *read_back(enum format format, const Feed__Record *record, const struct framing *framing)
{
	/* A writer appends, whatever the buffer ends with. */
	static const char before[] = "before";
	AUTO(buf_free) struct buf out = { 0 };
	AUTO(buf_free) struct buf again = { 0 };

	buf_add_text(&out, before);
	format_writer(format)(record, framing, &out);
	format_writer(format)(record, framing, &again);

	const struct str bytes = str_slice(buf_str(&out), strlen(before), out.len);

	cr_assert(str_equal(bytes, buf_str(&again)), "%s gave other bytes the second time",
		  format_name(format));
	if (framing->chain)
		cr_assert(memmem(bytes.data, bytes.len, framing->chain, strlen(framing->chain)));
	if (format == FORMAT_OTLP)
		return read_otlp(bytes);
	assert_printable(bytes);
	if (format == FORMAT_CEF)
		return read_cef(bytes.data);
	return format == FORMAT_TEXT ? read_text(bytes.data) : read_json(bytes.data);
}
