#include "lang/report.h"

#include "lang/ascii.h"
#include "lang/limits.h"

bool report(struct reporter *reporter, enum code code, struct origin origin, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const bool error = code_severity(code) == SEVERITY_ERROR;
	const size_t limit = error ? LIMIT_ERRORS : LIMIT_WARNINGS;
	const size_t count = error ? ++reporter->errors : ++reporter->warnings;
	const struct subject *subject = &reporter->subject;
	va_list args;

	if (count > limit)
		return false;

	const struct location where = origin_locate(origin);

	va_start(args, format);
	const char *message = arena_vprintf(&arena, format, args);
	va_end(args);
	if (subject->kind)
		message = arena_printf(&arena, "%s '%.*s': %s", subject->kind, SHOW(subject->name), message);
	diagnose(reporter->out, code, &where, "%s", message);
	if (count == limit)
		diagnose(reporter->out, error ? CODE_ERR_LIMIT : CODE_WEAK_RULE,
			 &(struct location){ .file = where.file }, "no more than %zu %s are shown", limit,
			 error ? "errors" : "warnings");
	return false;
}

bool report_is_full(const struct reporter *reporter)
{
	return reporter->errors >= LIMIT_ERRORS;
}
