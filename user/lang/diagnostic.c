#include "lang/diagnostic.h"

#include "base/escape.h"

static const char *const code_names[] = {
	[CODE_ERR_FILE_READ] = "LOAD_ERR_FILE_READ",
	[CODE_ERR_YAML_PARSE] = "LOAD_ERR_YAML_PARSE",
	[CODE_ERR_YAML_VALIDATE] = "LOAD_ERR_YAML_VALIDATE",
	[CODE_ERR_VALIDATE] = "LOAD_ERR_VALIDATE",
	[CODE_ERR_COMPILE_CONDITION] = "LOAD_ERR_COMPILE_CONDITION",
	[CODE_ERR_COMPILE_OUTPUT] = "LOAD_ERR_COMPILE_OUTPUT",
	[CODE_ERR_LIMIT] = "LOAD_ERR_LIMIT",
	[CODE_ERR_ENFORCE] = "LOAD_ERR_ENFORCE",
	[CODE_UNKNOWN_SOURCE] = "LOAD_UNKNOWN_SOURCE",
	[CODE_UNKNOWN_ITEM] = "LOAD_UNKNOWN_ITEM",
	[CODE_UNKNOWN_KEY] = "LOAD_UNKNOWN_KEY",
	[CODE_UNKNOWN_FILTER] = "LOAD_UNKNOWN_FILTER",
	[CODE_NO_EVTTYPE] = "LOAD_NO_EVTTYPE",
	[CODE_UNUSED_MACRO] = "LOAD_UNUSED_MACRO",
	[CODE_UNUSED_LIST] = "LOAD_UNUSED_LIST",
	[CODE_DEPRECATED_ITEM] = "LOAD_DEPRECATED_ITEM",
	[CODE_APPEND_NO_VALUES] = "LOAD_APPEND_NO_VALUES",
	[CODE_EXCEPTION_NAME_NOT_UNIQUE] = "LOAD_EXCEPTION_NAME_NOT_UNIQUE",
	[CODE_INVALID_MACRO_NAME] = "LOAD_INVALID_MACRO_NAME",
	[CODE_INVALID_LIST_NAME] = "LOAD_INVALID_LIST_NAME",
	[CODE_COMPILE_CONDITION] = "LOAD_COMPILE_CONDITION",
	[CODE_WEAK_RULE] = "LOAD_WEAK_RULE",
	[CODE_SPELLING] = "LOAD_SPELLING",
};
_Static_assert(ARRAY_SIZE(code_names) == CODE_COUNT, "unnamed code");

const char *code_name(enum code code)
{
	return code_names[code];
}

enum severity code_severity(enum code code)
{
	return code <= CODE_ERR_ENFORCE ? SEVERITY_ERROR : SEVERITY_WARNING;
}

void diagnose(struct diagnostics *diagnostics, enum code code, const struct location *where,
	      const char *format, ...)
{
	struct arena *arena = &diagnostics->arena;
	struct diagnostic made = { .severity = code_severity(code), .code = code };
	va_list args;

	if (where)
		made.where = *where;
	if (made.where.file)
		made.where.file = arena_str(arena, str_of(made.where.file)).data;
	made.where.snippet = arena_str(arena, made.where.snippet);
	va_start(args, format);
	made.message = arena_vprintf(arena, format, args);
	va_end(args);
	VEC_PUSH(arena, &diagnostics->list, made);
	diagnostics->errors += made.severity == SEVERITY_ERROR;
}

static void add_snippet(const struct location *where, struct buf *out)
{
	AUTO(buf_free) struct buf before = { 0 };

	buf_add_printable(&before, str_slice(where->snippet, 0, MIN(where->caret, where->snippet.len)));
	buf_add_text(out, "    ");
	buf_add_printable(out, where->snippet);
	buf_add_text(out, "\n    ");
	for (size_t i = 0; i < before.len; i++)
		if ((before.data[i] & 0xc0) != 0x80)
			buf_add_char(out, ' ');
	buf_add_text(out, "^\n");
}

void diagnostic_format(const struct diagnostic *diagnostic, struct buf *out)
{
	const struct location *where = &diagnostic->where;

	if (where->file) {
		buf_add_printable(out, str_of(where->file));
		if (where->line)
			buf_printf(out, ":%u:%u", where->line, where->column);
		buf_add_text(out, ": ");
	}
	buf_add_text(out, diagnostic->severity == SEVERITY_ERROR ? "error: " : "warning: ");
	buf_add_printable(out, str_of(diagnostic->message));
	buf_add_char(out, '\n');
	if (where->snippet.len)
		add_snippet(where, out);
}

void diagnostics_free(struct diagnostics *diagnostics)
{
	arena_free(&diagnostics->arena);
	*diagnostics = (struct diagnostics){ 0 };
}

json_t *json_of_diagnostic(const struct diagnostic *diagnostic)
{
	const struct location *where = &diagnostic->where;

	return json_pack("{ss ss so sI sI so so}", "severity",
			 diagnostic->severity == SEVERITY_ERROR ? "error" : "warning", "code",
			 code_name(diagnostic->code), "file", json_of_text(where->file), "line",
			 (json_int_t)where->line, "column", (json_int_t)where->column, "snippet",
			 json_of_str(where->snippet), "message", json_of_text(diagnostic->message));
}
