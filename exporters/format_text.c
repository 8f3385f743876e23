#include "base/escape.h"
#include "event/names.h"
#include "exporters/alert.h"

void format_old_text(const struct alert *alert, struct buf *line)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf headline = { 0 };

	alert_headline(alert, &arena, &headline);
	buf_add_escaped(line, buf_str(&headline));
	/* No text of a workload has a bare quote, so none can pass for this ending. */
	buf_printf(line, " [%s: \"", outcome_name(alert->outcome));
	buf_add_escaped(line, str_of(alert->rule->name));
	buf_add_char(line, '"');
	if (alert->event->route != ROUTE_DIRECT)
		buf_printf(line, " by %s", route_name(alert->event->route));
	if (alert_extra_text(alert, "picket.request"))
		buf_printf(line, "; to allow it: picket approve %s",
			   alert_extra_text(alert, "picket.request"));
	if (alert_extra_text(alert, "picket.would_escalate"))
		buf_printf(line, "; would escalate to %s", alert_extra_text(alert, "picket.would_escalate"));
	buf_printf(line, "%s]\n", alert->certain ? "" : " may match; something that it tests is unknown");
}
