#include "exporters/alert.h"

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[OUTCOME_COUNT] = {
		[OUTCOME_ALLOWED] = "allowed",
		[OUTCOME_DENIED] = "denied",
		[OUTCOME_KILLED] = "killed",
		[OUTCOME_WOULD_DENY] = "would_deny",
	};

	return names[outcome];
}

void alert_headline(const struct alert *alert, struct arena *arena, struct buf *out)
{
	const struct event_view view = event_view(alert->event);

	buf_printf(out, "%s: %s ",
		   format_time(alert->event->time, alert->style.iso_time ? TIME_ISO8601 : TIME_OF_DAY, arena),
		   priority_name(alert->rule->priority));
	template_render(alert->rule->output, &view, arena, out);
}

const char *alert_extra_text(const struct alert *alert, const char *key)
{
	VEC_EACH(extra, &alert->extras)
		if (strcmp(extra->key, key) == 0)
			return extra->text;
	return NULL;
}
